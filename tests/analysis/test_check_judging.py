"""Which changes of a model fail a check: classes, thresholds, slices, directions and limits."""

import json
from collections import Counter
from xml.etree import ElementTree

import pytest

import mapdiff
from mapdiff.analysis.check.baseline import Record
from mapdiff.analysis.check.moves import Judge, Tolerances, moves_between
from mapdiff.evaluation import Evaluation
from tests.geometry.samples import sample
from tests.support import FIXTURES, as_is, case, clean_pair


@pytest.fixture
def against(tmp_path):
    """Records one data set and checks another. Only `recorded` options go to the recording."""

    def check(before, after, protocols=None, recorded=None, **options):
        path = tmp_path / "baseline.json"
        path.unlink(missing_ok=True)
        mapdiff.check(before, path, protocols, update=True, **recorded or {})
        return mapdiff.check(after, path, **options)

    return check


def failing(outcome):
    return [move for move in outcome.moves if move.fails]


def scene(detections, objects=(("cat", 4),)):
    """A row of objects for each class, and detections as (class, object or None, score)."""
    names = [name for name, _ in objects]

    def box(name, place):
        return [20 * (99 if place is None else place), 20 * names.index(name), 10, 10]

    annotations = [
        {"image_id": 1, "category_id": names.index(name) + 1, "bbox": box(name, place), "area": 100}
        for name, count in objects
        for place in range(count)
    ]
    truth = {
        "images": [{"id": 1, "file_name": "1.jpg", "width": 2000, "height": 2000}],
        "categories": [{"id": n + 1, "name": name} for n, name in enumerate(names)],
        "annotations": [{**row, "id": n + 1} for n, row in enumerate(annotations)],
    }
    rows = [
        {"image_id": 1, "category_id": names.index(name) + 1, "bbox": box(name, at), "score": score}
        for name, at, score in detections
    ]
    return as_is((truth, rows))


def hits(name, count):
    return [(name, place, 0.9 - place / 1000) for place in range(count)]


def test_a_better_yolact_passes_and_a_worse_one_or_one_without_cars_fails(real_data, against):
    truth, base, small = (
        json.loads((real_data / "yolact100" / f"{name}.json").read_text())
        for name in ("gt", "base", "resnet50")
    )
    no_cars = as_is((truth, [row for row in base if row["category_id"] != 3]))
    base, small = as_is((truth, base)), as_is((truth, small))
    assert against(small, base).passed
    reverse = against(base, small)
    assert not reverse.passed
    assert set(Counter(m.label for m in failing(reverse) if m.label).values()) <= {1}
    for baseline in (small, base):
        outcome = against(baseline, no_cars)
        assert [(m.label, m.objects) for m in failing(outcome) if m.label] == [("car", 24)]
        assert repr(outcome).count(" of car") == 1


@pytest.mark.parametrize(
    ("labels", "before", "after"),
    [
        ("yolact100/gt", "yolact100/base", "yolact100/im700"),  # VOC's AP50 falls by 1.2 points
        ("coco500/gt", "yolov8n500/pytorch_320", "yolov8n500/onnx_320"),  # one of voc07's 11 steps
    ],
)
def test_other_better_models_pass(real_data, against, labels, before, after):
    old, new = (
        mapdiff.load(real_data / f"{labels}.json", real_data / f"{name}.json")
        for name in (before, after)
    )
    assert against(old, new).passed


@pytest.mark.parametrize(("objects", "fails"), [(2, False), (40, True)])
def test_a_class_fails_only_by_more_than_its_objects_explain(against, objects, fails):
    """From 1 to 0.5. Two classes are tested, so z is 1.96, and the standard error is
    sqrt(2 * 0.75 * 0.25 / n): 0.85 is allowed for 2 objects, and 0.19 for 40."""
    classes = (("cat", objects), ("dog", 10))
    before = scene(hits("cat", objects) + hits("dog", 1), classes)
    after = scene(hits("cat", objects // 2) + hits("dog", 10), classes)
    outcome = against(before, after, "voc12")
    (move,) = (move for move in outcome.moves if move.label == "cat")
    assert move.allowed == pytest.approx(1.959964 * (0.375 / objects) ** 0.5)
    assert (move.fails, outcome.passed) == (fails, not fails)
    assert not against(before, after, "voc12", class_tolerance=0.4).passed


@pytest.mark.parametrize(("found", "fails"), [(4, False), (5, True)])
def test_a_class_that_has_vanished_fails_from_five_lost_objects(against, found, fails):
    classes = (("cat", 90), ("dog", 10), *((f"other{n}", 1) for n in range(20)))
    before = scene(hits("cat", found) + hits("dog", 1), classes)
    assert against(before, scene(hits("dog", 10), classes), "voc12").passed != fails


def test_precision_and_recall_at_the_best_f1_may_fall(against):
    """The new model finds three of four, with one false positive ahead of the third."""
    before = scene(hits("cat", 1))
    after = scene([*hits("cat", 2), ("cat", None, 0.5), ("cat", 2, 0.4), ("cat", None, 0.1)])
    outcome = against(before, after, "ultralytics", tolerance=0.9)
    (precision,) = (move for move in outcome.moves if move.metric == "P")
    assert precision.after < precision.before == 1
    assert (precision.allowed, outcome.passed) == (None, True)


def test_a_value_that_is_no_longer_defined_fails(against):
    """No score reaches 0.5 any more, so precision goes from 1 / 1 to 0 / 0."""
    before, after = (scene([("cat", 0, score)], (("cat", 4),)) for score in (0.9, 0.1))
    outcome = against(before, after, "voc12", {"threshold": 0.5}, tolerance=0.5)
    # Recall falls by 1/4 and F1 by 2/5, which the tolerance allows.
    failed = [(move.metric, move.before, move.after) for move in failing(outcome) if not move.label]
    assert failed == [("P@0.5", 1, None)]


def test_a_second_mean_may_fall_by_chance_only_if_the_headline_rose():
    data = scene([], (("cat", 50),))
    before = Record("coco", "", {"AP": 0.5, "AP75": 0.5}, {})
    protocol = mapdiff.evaluate(data).conventions
    judge = Judge(Evaluation(data), protocol, before, [], Tolerances(0.001, None))

    def fails(ap, ap75):
        moves = moves_between(before, Record("coco", "", {"AP": ap, "AP75": ap75}, {}))
        return any(move.fails for move in judge.judged(list(moves)))

    assert [fails(0.5, 0.49), fails(0.52, 0.49), fails(0.52, 0.2)] == [True, False, True]


@pytest.mark.parametrize("geometry", ["box", "mask", "keypoints", "rotated"])
def test_scaled_scores_fail_a_baseline_with_a_threshold(against, geometry):
    truth, rows = clean_pair() if geometry == "box" else sample(geometry, 1)
    before = as_is((truth, rows))
    after = as_is((truth, [{**row, "score": row["score"] * 0.27} for row in rows]))
    assert against(before, after, "coco").passed
    outcome = against(before, after, "coco", {"threshold": 0.25})
    assert "R@0.25" in [move.metric for move in failing(outcome)]
    assert not against(
        before, after, "coco", {"threshold": 0.25}, interval=True, resamples=20
    ).passed


@pytest.mark.parametrize("option", [{"threshold": 0.5}, {"by": "width"}])
def test_what_a_baseline_lacks_is_not_passed_in_silence(against, option):
    data = as_is(clean_pair())
    with pytest.raises(mapdiff.InputError, match="--update"):
        against(data, data, "coco", **option)
    assert against(data, data, "coco", minimum="R=0.01", **option).passed


def test_a_slice_that_collapses_fails_and_is_named(run, write):
    truth, rows = clean_pair()
    ids = [image["id"] for image in truth["images"]]
    for image in truth["images"]:
        image["light"] = "night" if image["id"] in ids[::3] else "day"
    by_day = [
        {key: label[key] for key in ("image_id", "category_id", "bbox")} | {"score": 0.9}
        for label in truth["annotations"]
        if label["image_id"] not in ids[::3]
    ]
    command = ["check", "gt.json", "dt.json", "--baseline", "b.json", "-p", "coco"]
    write({"gt.json": truth, "dt.json": rows})
    run(*command, "--by", "light", "--update")
    write({"dt.json": by_day})
    moves = run(*command, "--tolerance", 1, "--json", code=1)["moves"]
    assert [move["slice"] for move in moves if move["fails"] and move["slice"]] == ["night"]
    assert " in night" in run(*command, code=1)


@pytest.mark.parametrize(
    ("folder", "files", "protocol"),
    [
        ("citypersons", ("val_gt.json", "val_dt.json"), "citypersons"),
        ("lrp", ("gt.json", "dt.json"), "lrp"),
    ],
)
def test_a_lower_error_is_better(against, folder, files, protocol):
    scene = FIXTURES / "leaderboards" / folder / "scene1"
    truth, rows = (json.loads((scene / name).read_text()) for name in files)
    better = as_is((truth, rows))
    worse = as_is((truth, sorted(rows, key=lambda row: -row["score"])[len(rows) // 3 :]))
    for options in ({}, {"interval": True, "resamples": 50}):
        assert against(worse, better, protocol, **options).passed
        headline = mapdiff.evaluate(better, protocol).headline
        moves = failing(against(better, worse, protocol, **options))
        assert any(m.metric == headline and m.after > m.before for m in moves)


@pytest.fixture
def half_found(write, run):
    """One of two objects is found, by the only detection: recall 0.5 and precision 1."""
    write(dict(zip(["gt.json", "dt.json"], case("half-found"), strict=True)))
    return lambda *words, code=0: run("check", "gt.json", "dt.json", "--as-is", *words, code=code)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["--min", "R@0.25=0.5"], 0),
        (["--min", "R@0.25=0.51"], 1),
        (["--min", "recall=51%", "--threshold", 0.25], 1),
        (["--max", "P@0.25=0.99"], 1),
        (["--min", "P@0.999=0"], 1),  # undefined
        (["--max", "MR=0.5", "--min", "mAP=50"], 0),
        (["--min", "AP50=0.52", "-p", "voc07"], 0),  # 6/11
        (["--min", "AP50=0.52", "-p", "voc07", "-p", "voc12"], 1),
    ],
)
def test_limits_without_a_baseline(half_found, words, code):
    output = half_found(*words, "--json", code=code)
    assert output["passed"] == (not code) == (not any(held["fails"] for held in output["limits"]))
    suite = ElementTree.fromstring(half_found(*words, "--junit", code=code))[0]
    assert suite.get("failures") == str(code)


def test_a_limit_on_a_class_and_on_each_slice():
    data = scene(hits("cat", 4) + hits("dog", 1), (("cat", 4), ("dog", 4)))
    limits = {"AP50 of cat": 1, "AP50 of dog": 0.3}
    outcome = mapdiff.check(data, protocols="voc12", minimum=limits, by={"all": [1]})
    assert [(held.label, held.slice, held.value, held.fails) for held in outcome.limits] == [
        ("cat", None, 1, False),
        ("cat", "all", 1, False),
        ("dog", None, 0.25, True),
        ("dog", "all", 0.25, True),
    ]


def test_limits_beside_a_baseline(half_found, tmp_path):
    half_found("--baseline", "b.json", "--update", "--min", "AP=0.9", code=1)
    assert not (tmp_path / "b.json").exists()
    half_found("--baseline", "b.json", "--update", "--min", "AP=0.5")
    assert "every limit is met" in half_found("--baseline", "b.json", "--min", "AP=0.5")
    assert " 50.5 " in half_found("--baseline", "b.json", "--min", "AP=0.9", "--percent", code=1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "nothing to check"),
        (["--min", "AO50=0.5"], "Nearest: AP50"),
        (["--min", "AP50 of c2=0.5"], "c2"),
        (["--min", "AP=high"], "not a metric and a number"),
        (["--min", "AP=0.5", "-p", "voc07"], "voc07,iou=0.5:0.95"),
        (["--min", "AP=0.5", "--update"], "needs --baseline"),
    ],
)
def test_a_limit_that_cannot_be_used(half_found, words, message):
    assert message in half_found(*words, code=2)


def test_a_better_miss_rate_is_not_called_a_worse_model(real_data, against):
    """The papers give 8.13 for MBNet and 7.58 for MLPD, whose COCO AP is the lower."""
    mbnet, mlpd = (
        mapdiff.load(
            real_data / "kaist/KAIST_annotation.json", real_data / f"kaist/{name}_result.txt"
        )
        for name in ("MBNet", "MLPD")
    )
    outcome = against(mbnet, mlpd)
    assert "though MR/reasonable improved" in str(outcome)
    (ap,) = (m for m in outcome.moves if m.is_overall and (m.protocol, m.metric) == ("coco", "AP"))
    assert ap.allowed > 0.01
    assert "the model got worse" in str(against(mlpd, mbnet))


def test_a_limit_holds_under_the_first_protocol_that_reports_its_metric():
    data = mapdiff.load(*mapdiff.demo_files())
    outcome = mapdiff.check(data, minimum=["P=0.1", "AP50=0.1", "R@0.25=0.1"])
    assert [held.protocol for held in outcome.limits] == ["ultralytics", "coco", "coco"]
