"""Valid input that bends the number gets a finding, with what it is worth."""

import contextlib
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import mapdiff
from mapdiff.doctor.findings import findings_on
from mapdiff.doctor.ties import ap_range_at_most, tie_range
from mapdiff.evaluation import Evaluation
from mapdiff.protocols import resolve
from tests.doctor.scenes import Model, World, as_coco, simulate
from tests.support import FIXTURES, codes

SCENE = simulate(0, World(images=(20, 20), classes=(3, 3), sizes=[(640, 480)]))


def finding(code, pair, protocol="coco"):
    findings = mapdiff.examine(mapdiff.load(*pair), protocol).findings
    return next((each for each in findings if each.code == code), None)


def pycocotools_ap(truth, detections):
    annotations = [a | {"id": n + 1, "iscrowd": 0} for n, a in enumerate(truth["annotations"])]
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO()
        labels.dataset = truth | {"annotations": annotations, "info": {}}
        labels.createIndex()
        evaluation = COCOeval(labels, labels.loadRes([dict(d) for d in detections]), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[0]


def in_a_row(objects, detections):
    """One image with squares at these x, and detections as pairs of x and a score."""
    truth = {
        "images": [{"id": 1, "width": 2000, "height": 100}],
        "categories": [{"id": 1, "name": "face"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [x, 0, 50, 50]} for x in objects],
    }
    return truth, [
        {"image_id": 1, "category_id": 1, "bbox": [x, 0, 50, 50], "score": score}
        for x, score in detections
    ]


@pytest.mark.parametrize("geometry", ["box", "mask", "keypoints", "rotated"])
def test_copies_are_counted(geometry):
    truth, detections = as_coco(SCENE, geometry)
    assert finding("duplicate-detections", (truth, detections)) is None
    copies = finding("duplicate-detections", (truth, detections + detections[:30]))
    assert copies.count == 30
    if geometry == "box":
        cost = pycocotools_ap(truth, detections) - pycocotools_ap(
            truth, detections + detections[:30]
        )
        assert copies.delta == pytest.approx(cost, abs=1e-9)


def test_one_box_under_two_classes_is_no_copy():
    truth, (face,) = in_a_row([0], [(0, 0.9)])
    truth["categories"].append({"id": 2, "name": "head"})
    assert finding("duplicate-detections", (truth, [face, face | {"category_id": 2}])) is None
    assert finding("duplicate-detections", (truth, [face, face])).count == 1


def test_different_masks_with_one_score_are_no_copies():
    scene = SCENE.with_detections(score=np.ones(len(SCENE.detections)))
    assert finding("duplicate-detections", as_coco(scene, "mask")) is None


@pytest.mark.parametrize("offset", [1, -1])
def test_a_pixel_offset(offset):
    scene = simulate(0, World(scale=(0.04, 0.04), sizes=[(640, 480)]), Model(error=0.03))
    assert finding("pixel-offset", as_coco(scene)) is None
    moved = scene.with_detections(boxes=scene.detections.boxes + np.array([offset, offset, 0, 0]))
    cost = pycocotools_ap(*as_coco(scene)) - pycocotools_ap(*as_coco(moved))
    assert finding("pixel-offset", as_coco(moved)).delta == pytest.approx(cost, abs=1e-9)


@pytest.mark.parametrize("area", [lambda w, h: 0, lambda w, h: w + h, lambda w, h: 640 * 480])
def test_areas_that_put_objects_in_other_size_ranges(area):
    truth, detections = as_coco(SCENE)
    assert finding("area-field", (truth, detections)) is None
    for annotation in truth["annotations"]:
        annotation["area"] = area(*annotation["bbox"][2:])
    assert finding("area-field", (truth, detections))
    assert finding("area-field", (truth, detections), "voc12") is None


def test_a_padding_that_was_not_taken_off():
    padded = SCENE.with_detections(boxes=SCENE.detections.boxes + np.array([0, 8, 0, 0]))
    assert re.search(r"\+[789] in y", finding("pixel-offset", as_coco(padded)).message)


def test_a_poor_fit_that_the_last_guard_lets_pass():
    detections = SCENE.detections
    assert finding("poor-fit", as_coco(SCENE)) is None
    elsewhere = (detections.image + 7) % 20
    unsure = SCENE.with_detections(image=elsewhere, score=0.4 * detections.score)
    assert "untrained" in finding("poor-fit", as_coco(unsure)).message
    in_part = SCENE.with_detections(
        image=np.where(detections.image < 10, detections.image, 29 - detections.image)
    )
    assert "the same pictures" in finding("poor-fit", as_coco(in_part)).message


def test_poses_without_areas():
    truth, detections = as_coco(SCENE, "keypoints")
    assert finding("area-field", (truth, detections)) is None
    for annotation in truth["annotations"]:
        del annotation["area"]
    assert finding("area-field", (truth, detections)).delta < 0


@pytest.mark.parametrize(("floor", "is_named"), [(0.05, False), (0.1, True), (0.25, True)])
def test_a_score_floor_above_those_of_papers_is_named(floor, is_named):
    """Detectron2 evaluates from 0.05 up. Ultralytics predicts from 0.25 up."""
    places = range(0, 1800, 60)
    pair = in_a_row(places, [(x, floor + x / 4000) for x in places])
    assert (finding("score-floor", pair) is not None) == is_named


def test_a_class_without_detections():
    truth, detections = as_coco(SCENE)
    detections = [row for row in detections if row["category_id"] != 2]
    absent = finding("class-without-detections", (truth, detections))
    assert absent.count == 1
    assert absent.delta == pytest.approx(pycocotools_ap(truth, detections) / 2)  # 3 classes to 2


def test_the_range_over_ties_by_hand():
    # A TP, then a tie of FP, TP and FP. The second TP has rank 2, 3 or 4, and there are 2 objects.
    pair = in_a_row([0, 100], [(0, 0.9), (500, 0.5), (100, 0.5), (600, 0.5)])
    ends = tie_range(Evaluation(mapdiff.load(*pair)), resolve("voc12").protocol)
    assert ends == pytest.approx(((1 + 2 / 4) / 2, 1))
    assert "between 0.7500 and 1.0000" in finding("score-ties", pair, "voc12").message
    assert finding("score-ties", pair, "voc12,score_tie=tp-first") is None


@pytest.mark.parametrize(
    "protocol", ["coco", "voc07", "ultralytics", "crowdhuman", "paddle-integral"]
)
def test_the_range_is_that_of_sorting_each_curve(protocol):
    truth, detections = as_coco(SCENE.with_detections(score=SCENE.detections.score.round(1)))
    for annotation in truth["annotations"][::9]:
        annotation["iscrowd"] = 1
    evaluation, rules = Evaluation(mapdiff.load(truth, detections)), resolve(protocol).protocol
    low, high = tie_range(evaluation, rules)
    assert low < evaluation.measure(rules).value < high
    assert high - low <= ap_range_at_most(evaluation.matches(rules))
    tp_first = evaluation.measure(replace(rules, score_tie="tp-first")).value
    assert high == pytest.approx(tp_first, abs=1e-9)


def test_ties_on_dota(real_data):
    pair = real_data / "dota4/labelTxt", real_data / "dota4/results"
    low, high = re.findall(r"0\.\d{4}", finding("score-ties", pair, "voc07").message)[:2]
    assert float(low) <= 0.7149 <= float(high)  # what DOTA's devkit prints


def test_a_tool_that_matches_in_the_order_of_the_file():
    # In file order the 0.3 takes the object, so the 0.9 is a false positive ahead of it: AP is 1/2.
    unsorted, in_order = (
        in_a_row([0], rows) for rows in ([(1, 0.3), (0, 0.9)], [(0, 0.9), (1, 0.3)])
    )
    assert finding("unsorted", unsorted, "paddle-integral").delta == pytest.approx(-0.5)
    assert finding("unsorted", in_order, "paddle-integral") is None
    assert finding("unsorted", unsorted, "voc12") is None
    harmless = in_a_row([0, 100], [(100, 0.3), (0, 0.9)])
    assert finding("unsorted", harmless, "paddle-integral") is None


def test_a_cap_that_keeps_the_first_lines():
    pair = in_a_row([0], [(500, 0.1), (0, 0.9)])
    assert finding("unsorted", pair, "visdrone,cap=1").delta == pytest.approx(1)
    assert finding("unsorted", pair, "visdrone") is None


def test_score_cuts_that_count_every_line_up_to_the_last_that_passes():
    # The false positive stands before the true one, so no cut has the true one alone: AP is 1/2.
    truth, detections = in_a_row([0], [(500, 0.1), (900, 0.2), (0, 0.9)])
    rules = "widerface,subsets=none"
    assert finding("unsorted", (truth, detections[1:]), rules).delta == pytest.approx(-0.5)


def test_a_finding_names_the_metric_that_it_was_measured_in():
    truth, detections = as_coco(SCENE)
    evaluation = Evaluation(mapdiff.load(truth, detections))
    findings = findings_on(evaluation, [resolve("voc12"), resolve("coco,cap=1")], sized=True)
    (cap,) = (each for each in findings if each.code == "cap-reached")
    assert "moves AP under coco,cap=1 by" in cap.message


def test_ignore_regions_under_another_protocol(run, monkeypatch):
    monkeypatch.chdir(FIXTURES / "leaderboards/kitti/scene1")
    labels, results = "label_2", "results"
    regions = sum(
        f.read_text().count("DontCare")
        for f in (FIXTURES / "leaderboards/kitti/scene1" / labels).iterdir()
    )
    findings = run("compare", labels, results, "-p", "coco", "--json")["findings"]
    assert {f["code"]: f.get("count") for f in findings}["ignore-regions"] == regions
    own = codes(run("compare", labels, results, "-p", "kitti", "--json"))
    assert not {"ignore-regions", "crowd"} & set(own)


def test_findings_are_few_and_difficult_objects_come_with_the_other_number(real_data):
    folder = real_data / "voc2007"
    data = mapdiff.load(folder / "Annotations", folder / "results")
    comparison = mapdiff.compare(data, ["ultralytics", "ultralytics,difficult=removed"])
    assert len(codes(comparison)) <= 4
    assert comparison[1].metrics["AP50"] == pytest.approx(0.534, abs=5e-4)  # the real Ultralytics'
    (difficult,) = (f for f in comparison.findings if f.code == "difficult")
    assert difficult.count == 14_976 - 12_032  # the test set's objects, less those that VOC counts
    assert f"{comparison[1].metrics['AP']:.4f}" in difficult.message
