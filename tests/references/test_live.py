"""Presets against the real tools, on scenes aimed at the edges."""

import pytest
from hypothesis import assume, given, settings

import mapdiff
from mapdiff.divergence.scene import FEATURES
from mapdiff.divergence.strategies import scenes
from mapdiff.references.reference import Reference
from tests.support import CASES, as_is, assert_close, case


@pytest.fixture(scope="module")
def pycocotools():
    with Reference("pycocotools") as reference:
        yield reference


@pytest.fixture(scope="module")
def ultralytics():
    with Reference("ultralytics") as reference:
        yield reference


@settings(max_examples=150)
@given(scenes())
def test_pycocotools_gives_all_twelve_numbers_of_the_real_one(pycocotools, scene):
    assume(scene.detections)  # it raises on an empty list
    theirs = pycocotools.evaluate(*scene.to_coco()).metrics
    assert len(theirs) == 12
    assert_close(mapdiff.evaluate(as_is(scene.to_coco()), "pycocotools").metrics, theirs, 1e-12)


@settings(max_examples=50)
@given(scenes(set(FEATURES) - {"ids", "negative"}))
def test_coco_is_pycocotools_away_from_its_faults(pycocotools, scene):
    assume(scene.detections)
    theirs = pycocotools.evaluate(*scene.to_coco()).metrics
    assert_close(mapdiff.evaluate(as_is(scene.to_coco()), "coco").metrics, theirs, 1e-12)


@settings(max_examples=150)
@given(scenes())
def test_ultralytics_gives_the_ap_p_and_r_of_the_real_one(ultralytics, scene):
    theirs = ultralytics.evaluate(*scene.to_coco()).metrics
    assert set(theirs) == {"AP", "AP50", "AP75", "P", "R"}
    assert_close(mapdiff.evaluate(as_is(scene.to_coco()), "ultralytics").metrics, theirs, 1e-12)


def test_the_adapter_gives_what_the_whole_validation_loop_gave(ultralytics):
    for name, recorded in CASES.items():
        if expected := recorded["expected"].get(f"ultralytics@{ultralytics.version}"):
            assert_close(ultralytics.evaluate(*case(name)).metrics, expected, 1e-9, name)


@pytest.mark.parametrize("cap", [50, 300])
def test_another_cap_equals_the_real_precision_table(cap):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    dataset, results = case("cap-100")
    truth = COCO()
    truth.dataset = {
        "info": {},
        **dataset,
        "annotations": [dict(a) for a in dataset["annotations"]],
    }
    truth.createIndex()
    real = COCOeval(truth, truth.loadRes([dict(row) for row in results]), "bbox")
    real.params.maxDets = [1, 10, cap]
    real.evaluate()
    real.accumulate()
    precision, recall = real.eval["precision"][..., 0, 2], real.eval["recall"][..., 0, 2]
    expected = {"AP": precision[precision >= 0].mean(), f"AR{cap}": recall[recall >= 0].mean()}
    assert_close(
        mapdiff.evaluate(as_is(case("cap-100")), f"coco,cap={cap}").metrics, expected, 1e-12
    )
