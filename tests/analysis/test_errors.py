from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mapdiff
from mapdiff.analysis.errors import error_columns
from mapdiff.analysis.errors.thresholds import Threshold
from mapdiff.data.boxes import Boxes
from mapdiff.divergence.probes import ranking, scene
from mapdiff.divergence.scene import FAR, SQUARE, Detection, Object
from mapdiff.divergence.strategies import scenes
from mapdiff.metrics import backends
from tests.matching.test_against_oracle import as_a_benchmark, mixtures
from tests.support import as_is, case

TIDE_NAMES = {
    "Cls": "wrong class",
    "Loc": "loose box",
    "Both": "both",
    "Dupe": "duplicate",
    "Bkg": "background",
    "Miss": "missed",
}


def real_set(real_data, name):
    if name == "yolact100":
        return mapdiff.load(real_data / name / "gt.json", real_data / name / "base.json")
    folder = real_data / name
    return mapdiff.load(
        folder / "labels", folder / "predictions.json", image_sizes=folder / "image_sizes.csv"
    )


def untied(data):
    """TIDE puts errors first among equal scores, and wants a crowd to cover more than half."""
    found = data.detections
    boxes = Boxes(found.boxes.values + np.array([[1e-6], [2e-6], [0], [0]]))
    return replace(
        data, detections=replace(found, boxes=boxes, score=found.score - found.position * 1e-12)
    )


@pytest.mark.parametrize("name", ["yolact100", "teeth", "surveillance"])
def test_errors_equal_tidecv(real_data, name, monkeypatch):
    from tidecv import TIDE, Data

    data = untied(real_set(real_data, name))
    truth, found = Data("truth"), Data("found")
    for image, title in enumerate(data.images.names):
        truth.add_image(image, title)
    objects, detections = data.objects, data.detections
    for image, label, box, crowd in zip(
        objects.image, objects.label, objects.boxes.xywh().tolist(), objects.crowd, strict=True
    ):
        (truth.add_ignore_region if crowd else truth.add_ground_truth)(int(image), int(label), box)
    for image, label, box, score in zip(
        detections.image,
        detections.label,
        detections.boxes.xywh().tolist(),
        detections.score,
        strict=True,
    ):
        found.add_detection(int(image), int(label), float(score), box)
    truth.classes = dict(enumerate(data.classes))
    theirs = TIDE().evaluate(truth, found, mode=TIDE.BOX)

    def on_hundredths(curve):
        envelope = np.append(np.maximum.accumulate(curve.precision[::-1])[::-1], 0)
        return envelope[np.searchsorted(curve.recall, np.arange(101) / 100)].mean()

    monkeypatch.setattr(backends, "registered", {})
    mapdiff.register_backend("tide", on_hundredths)
    ours = mapdiff.errors(data, "coco,cap_per=image,iou_tie=first,backend=tide")
    for kind, gain in theirs.fix_main_errors().items():
        curves = ours.curves[TIDE_NAMES[kind.short_name]]
        mended = backends.find_backend("tide")(curves, "drop")[
            curves.objects + curves.ranked > 0
        ].mean()
        assert max(mended - theirs.ap / 100, 0) == pytest.approx(gain / 100, abs=1e-12), kind
        if not objects.crowd.any():
            assert ours.costs[TIDE_NAMES[kind.short_name]] == pytest.approx(gain / 100, abs=1e-12)
            assert ours.counts[TIDE_NAMES[kind.short_name]] == len(theirs.error_dict[kind])


@pytest.mark.parametrize("name", ["yolact100", "teeth", "ppe"])
def test_the_confusion_matrix_equals_ultralytics(real_data, name):
    import torch
    from ultralytics.utils.metrics import ConfusionMatrix

    data = real_set(real_data, name)
    theirs = ConfusionMatrix(names=dict(enumerate(data.classes)))
    for image in range(len(data.images)):
        truth = data.objects.where((data.objects.image == image) & ~data.objects.crowd)
        found = data.detections.where(data.detections.image == image)
        sides = [
            {"bboxes": torch.tensor(r.boxes.xyxy()).float(), "cls": torch.tensor(r.label)}
            for r in (found, truth)
        ]
        theirs.process_batch({**sides[0], "conf": torch.tensor(found.score)}, sides[1])
    assert np.array_equal(mapdiff.confusion(data, "ultralytics").matrix, theirs.matrix.T)


def test_one_error_of_each_kind():
    objects = [Object(SQUARE, image) for image in range(1, 6)] + [Object(SQUARE, 6, 2)]
    loose = (10, 0, 20, 20)
    found = [
        (SQUARE, 1, 1),
        (SQUARE, 1, 1),
        (SQUARE, 2, 2),
        (loose, 3, 1),
        (loose, 4, 2),
        (FAR, 5, 1),
        (SQUARE, 6, 2),
    ]
    detections = [
        Detection(box, 0.9 - place / 10, image, label)
        for place, (box, image, label) in enumerate(found)
    ]
    errors = mapdiff.errors(as_is(scene(objects, detections).to_coco()), "voc12")
    assert errors.counts == {
        "wrong class": 1,
        "loose box": 1,
        "both": 1,
        "duplicate": 1,
        "background": 1,
        "missed": 2,
    }
    # Class 1 has 1 of 5 at precision 1; class 2 has its one object at precision 1/3.
    assert errors.value == pytest.approx((1 / 5 + 1 / 3) / 2)
    assert errors.costs["missed"] == pytest.approx((1 / 3 - 1 / 5) / 2)
    assert errors.costs["loose box"] == pytest.approx(2 / 3 / 5 / 2)


@settings(max_examples=60)
@given(scenes(), mixtures)
def test_under_any_protocol_the_analyses_agree_with_the_curves(scene, protocol):
    data = as_is(as_a_benchmark(scene.to_coco(), 0))
    lowest = replace(protocol, iou=protocol.iou[:1])
    if (
        protocol.headline != "ap"
    ):  # errors are those of the headline's matches, which are not capped
        lowest = replace(lowest, headline="ap", headline_cap=None)
    errors, points = mapdiff.errors(data, protocol), mapdiff.operating_points(data, protocol)
    assert errors.value == pytest.approx(
        mapdiff.evaluate(data, lowest).metrics[errors.metric], abs=1e-12
    )
    assert sum(errors.counts.values()) - errors.counts["missed"] == (~points.pooled.hit).sum()
    assert mapdiff.confusion(data, protocol).matrix[:-1].sum() == points.pooled.objects


@pytest.mark.parametrize(
    ("goal", "kept"),
    [
        ({}, 4),  # F1 is 2/7, 4/8, 4/9, 6/10, 6/11, 6/12 at the six cuts
        ({"precision": 0.9}, 2),
        ({"precision": 0.7}, 4),
        ({"recall": 0.3}, 2),
        ({"recall": 0.6}, None),
        ({"costs": (2, 1)}, 2),  # the third hit saves 1 and comes after a false alarm that costs 2
        ({"costs": (1, 2)}, 4),
    ],
)
def test_thresholds_for_each_goal(goal, kept):
    points = mapdiff.operating_points(as_is(ranking("++-+--").to_coco()), **goal)
    assert points.overall == points.per_class["c1"]
    assert (points.overall and points.overall.threshold) == (kept and 1 - kept / 1000)
    if kept == 4:
        assert points.overall[1:] == (3 / 4, 3 / 6, 6 / 10, 1, 3)


def test_a_threshold_cannot_part_equal_scores_and_calibration_bins_them():
    data = as_is(
        scene(
            [SQUARE], [Detection(SQUARE, 0.95), Detection(FAR, 0.95), Detection(FAR, 0.15)]
        ).to_coco()
    )
    assert mapdiff.operating_points(data).overall[:3] == (0.95, 0.5, 1.0)
    calibration = mapdiff.calibration(data)
    assert calibration.bins == [("0.1 to 0.2", 1, 0.15, 0.0), ("0.9 to 1", 2, 0.95, 0.5)]
    assert calibration.error == pytest.approx((0.15 + 2 * 0.45) / 3)


@pytest.mark.parametrize("goal", [{"precision": 3 / 4}, {"recall": 3 / 6}])
def test_a_goal_that_is_met_exactly_is_met(goal):
    """The best four detections find three of the six objects."""
    point = mapdiff.operating_points(as_is(ranking("++-+--").to_coco()), **goal).overall
    assert (point.precision, point.recall) == (3 / 4, 3 / 6)


def test_too_much_and_too_little_confidence_do_not_cancel():
    """A false positive at 0.75 and a true positive at 0.25 are each off by 0.75."""
    data = as_is(scene([SQUARE], [Detection(FAR, 0.75), Detection(SQUARE, 0.25)]).to_coco())
    assert mapdiff.calibration(data).error == pytest.approx(0.75)


def test_a_class_with_a_threshold_of_its_own(run, write):
    write(dict(zip(["gt.json", "dt.json"], case("random-1"), strict=True)))

    def by_class(*options):
        results = run("compare", "gt.json", "dt.json", *options, "--json")["results"]
        return [next(iter(metrics.values())) for metrics in results[0]["per_class"].values()]

    usual, strict = by_class("-p", "voc12"), by_class("-p", "voc12,iou=0.8")
    assert by_class("-p", "voc12", "--class-iou", "C1=0,8") == [strict[0], *usual[1:]] != usual
    assert "No class is called cat" in run(
        "compare", "gt.json", "dt.json", "--class-iou", "cat=0.7", code=2
    )


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=2, unique=True))
def test_a_printed_threshold_keeps_its_score_and_no_lower_one(scores):
    lower, score = sorted(scores)
    assert lower < float(str(Threshold(score, lower))) <= score


def test_a_printed_threshold_is_short():
    assert [str(Threshold(0.105199, lower)) for lower in (0.1, 0.105, 0.1051)] == [
        "0.105",
        "0.1051",
        "0.10519",
    ]


def test_the_words_of_each_row():
    objects = [Object(SQUARE, image) for image in range(1, 5)] + [Object(FAR, 4, 2)]
    found = [(SQUARE, 1, 1), (SQUARE, 1, 1), (SQUARE, 2, 2), ((10, 0, 20, 20), 3, 1), (FAR, 4, 2)]
    detections = [Detection(box, 0.9, image, label) for box, image, label in found]
    by_detection, by_annotation = error_columns(as_is(scene(objects, detections).to_coco()))
    assert by_detection.tolist() == ["", "duplicate", "wrong class", "loose box", ""]
    assert by_annotation.tolist() == ["", "misclassified", "mislocated", "missed", ""]


def test_an_iou_in_percent_is_refused():
    with pytest.raises(mapdiff.InputError, match="fraction"):
        mapdiff.confusion(mapdiff.load(*mapdiff.demo_files()), iou=50)
