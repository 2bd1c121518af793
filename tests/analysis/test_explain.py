import json
import shlex
from dataclasses import replace

import pytest
from hypothesis import Phase, assume, given, settings

import mapdiff
from mapdiff.analysis.explain import mixtures as walk
from mapdiff.analysis.measurer import Measurer
from mapdiff.divergence.strategies import scenes
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import metrics_of
from mapdiff.protocols.convention import CAUSES, COUNTED, CROWDS
from mapdiff.protocols.protocol import CONVENTIONS
from tests import oracle
from tests.cases import cases_in
from tests.geometry.samples import sample
from tests.matching.test_against_oracle import as_a_benchmark, mixtures
from tests.support import FIXTURES, as_is, case, clean_pair

# Shrinking two whole protocols and a scene takes many minutes.
unshrunk = {"phases": [Phase.generate]}


def deltas(explanation):
    return {cause.name: cause.delta for cause in explanation.causes}


def test_every_convention_that_can_move_a_number_has_a_cause():
    without = {name for name, each in CONVENTIONS.items() if each.cause not in CAUSES}
    assert without == {"extras", "headline", "geometry"}


@settings(max_examples=15, **unshrunk)
@given(scenes(), mixtures, mixtures)
def test_causes_sum_to_the_gap_and_swapping_negates_them(scene, start, end):
    data = as_is(as_a_benchmark(scene.to_coco(), 0))
    values = [(r := mapdiff.evaluate(data, side)).metrics[r.headline] for side in (start, end)]
    assume(None not in values)
    there, back = mapdiff.explain(data, start, end), mapdiff.explain(data, end, start)
    assert [there.start.value, there.end.value] == values
    assert sum(deltas(there).values()) == pytest.approx(values[1] - values[0], abs=1e-12)
    assert deltas(back) == pytest.approx({k: -v for k, v in deltas(there).items()}, abs=1e-12)
    assert all(cause.sentence.endswith(".") for cause in there.causes)


@settings(max_examples=10, **unshrunk)
@given(scenes({"ties", "ids", "negative"}), mixtures, mixtures)
def test_a_convention_with_nothing_to_act_on_gets_exactly_zero(scene, start, end):
    assume(scene.has_counted_object)
    plain = {"subsets": "none", "class_list": "all", "empty_classes": "zero", "headline": "ap"}
    plain["class_iou"] = ()
    start = replace(start, crowd="ignore", difficult="competes", **plain)
    counted = {n: getattr(start, n) for n, each in CONVENTIONS.items() if each.cause == COUNTED}
    end = replace(end, crowd="none", difficult="removed", **plain | counted)
    assert deltas(mapdiff.explain(as_is(scene.to_coco()), start, end))[CROWDS] == 0


@settings(max_examples=250, **unshrunk)
@given(scenes(), mixtures)
def test_dropping_conventions_with_nothing_to_act_on_changes_no_value(scene, protocol):
    data = as_is(as_a_benchmark(scene.to_coco(), 0))
    measurer, metrics = Measurer(Evaluation(data)), metrics_of(protocol)
    alone = [measurer.measure(measurer.task(protocol, [metric]))[0].value for metric in metrics]
    assert alone == pytest.approx(
        list(mapdiff.evaluate(data, protocol).metrics.values()), abs=1e-14
    )


def test_two_interacting_causes_worked_by_hand():
    """One of two found: 51/101 and 0.495 without the ramp, 75.5/101 and 0.75 with it."""
    explanation = mapdiff.explain(
        as_is(case("half-found")), "coco", "coco,backend=trapezoid,tail=ramp"
    )
    assert deltas(explanation) == pytest.approx(
        {
            "curve tail": ((75.5 - 51) / 101 + (0.75 - 0.495)) / 2,
            "integration": ((0.495 - 51 / 101) + (0.75 - 75.5 / 101)) / 2,
        }
    )
    assert explanation.causes[0].sentence.startswith("1 of 1 class")
    assert explanation.to_pandas()["delta"].sum() == pytest.approx(0.75 - 51 / 101)
    assert explanation.plot().png().startswith(b"\x89PNG")


def test_a_matching_cause_lists_the_detection_that_flips():
    data = as_is(case("second-best-match"))
    (cause,) = mapdiff.explain(data, "ultralytics@8.4.175", "ultralytics@8.4.176").causes
    (flip,) = cause.to_dict()["detections"]
    assert (flip["index"], flip["from"], flip["to"]) == (1, "false positive", "true positive")


def test_thresholds_come_first_and_a_floor_is_a_cause(run):
    files = mapdiff.demo_files()
    output = run("explain", *files, "--from", "voc07", "--to", "coco,min_score=0.7", "--json")
    names = [cause["name"] for cause in output["causes"]]
    assert (names[0], output["from"]["metric"], output["to"]["metric"]) == (
        "IoU thresholds",
        "AP50",
        "AP",
    )
    assert "score floor" in names
    at_50 = run(
        "explain", *files, "--from", "voc07", "--to", "coco", "--metric", "mAP@0.5", "--json"
    )
    assert "IoU thresholds" not in [cause["name"] for cause in at_50["causes"]]
    error = run("explain", *files, "--from", "voc07", "--to", "coco", "--metric", "AP", code=2)
    assert "voc07,iou=0.5:0.95" in error


def test_cocos_example_is_nine_points_of_tail(run, real_data):
    files = [real_data / "cocoapi100" / name for name in ("gt.json", "boxes.json")]
    output = run("explain", *files, "--from", "ultralytics@8.3.0", "--to", "coco", "--json")
    assert output["from"]["value"] == pytest.approx(0.595, abs=1e-3)
    assert "tail" in output["causes"][0]["name"]
    assert output["causes"][0]["delta"] < -0.085


def test_compare_ends_with_a_command_that_runs(run, write):
    write(dict(zip(["my gt.json", "dt.json"], case("half-found"), strict=True)))
    command = run("compare", "my gt.json", "dt.json", "--as-is").splitlines()[-1]
    # 0.75 under the ramp and 0.495 without.
    assert "25.50 points apart" in run(*shlex.split(command)[1:])


BOARDS = [board for board in cases_in(FIXTURES / "leaderboards") if "scene2" not in board.name]


@pytest.mark.parametrize("board", BOARDS, ids=str)
def test_a_leaderboards_gap_to_coco_is_accounted_for(board, run, monkeypatch):
    monkeypatch.chdir(board.folder)
    words = ["--from" if word == "-p" else word for word in board.spec["args"]]
    output = run("explain", *words, "--to", "coco", "--json")
    start, end = output["from"], output["to"]
    if start["metric"] in board.spec["expect"]:
        expected = board.spec["expect"][start["metric"]]
        assert start["value"] == pytest.approx(expected, abs=board.spec.get("tolerance", 1e-6))
    total = sum(cause["delta"] for cause in output["causes"])
    assert total == pytest.approx(end["value"] - start["value"], abs=1e-12)
    for cause in output["causes"]:
        assert not cause["delta"] or ", while coco " in cause["sentence"], cause


def test_visdrones_gap_is_mostly_its_weighted_mean():
    """With the toolkit's own code, equal class weights cost 0.049 to 0.065 on these scenes."""
    folder = FIXTURES / "leaderboards" / "visdrone" / "scene1"
    data = mapdiff.load(folder / "annotations", folder / "results")
    first, second, *_ = mapdiff.explain(data, "visdrone", "coco").causes
    assert (first.name, second.name) == ("class mean", CROWDS)
    assert -0.065 < first.delta < -0.049
    assert "weighs each class by the number of images" in first.sentence
    regions = sum(
        line.split(",")[5] == "0"
        for file in (folder / "annotations").iterdir()
        for line in file.read_text().split()
    )
    assert f"have {regions} ignore regions" in second.sentence


def test_a_miss_rate_against_ap_has_the_metric_as_its_first_cause():
    folder = FIXTURES / "leaderboards" / "citypersons" / "scene1"
    data = mapdiff.load(folder / "val_gt.json", folder / "val_dt.json")
    assert mapdiff.explain(data, "citypersons", "coco").causes[0].name == "metric"
    alike = mapdiff.explain(data, "citypersons", "coco", "MR_heavy")
    assert (alike.metric, "metric" in deltas(alike)) == ("MR/heavy to MR", False)
    assert (
        alike.start.value == json.loads((folder / "case.json").read_text())[0]["expect"]["MR/heavy"]
    )


@pytest.mark.parametrize("tool", ["detectron2", "mmdet"])
def test_sizing_a_mask_by_its_own_area_is_a_cause(tool, run, monkeypatch):
    monkeypatch.chdir(FIXTURES / "options" / "mask-size-by-shape")
    command = ["explain", "gt.json", "coco_instances_results.json", "--geometry", "mask"]
    command += ["--from", "pycocotools", "--to", tool]
    assert "Add --metric APs" in " ".join(run(*command).split())
    output = run(*command, "--metric", "APm", "--json")
    assert output["to"]["value"] == pytest.approx(0.3704950495)  # the real Detectron2's
    cause = output["causes"][0]
    assert cause["delta"] == pytest.approx(output["to"]["value"] - output["from"]["value"])
    assert (cause["conventions"], cause["flipped"] > 0) == ({"mask_area": ["box", "own"]}, True)


@pytest.mark.parametrize(
    ("override", "metric", "name"),
    [("any_class=yes", "AP", "classes"), ("sizes=48+80", "APm", "object sizes")],
)
def test_classes_and_size_borders_are_causes(override, metric, name):
    pair = case("random-crowds")
    explanation = mapdiff.explain(as_is(pair), "coco", f"coco,{override}", metric)
    before, after = (
        oracle.evaluate(*pair, mapdiff.evaluate(as_is(pair), side).conventions).metrics[metric]
        for side in ("coco", f"coco,{override}")
    )
    assert before != after
    assert deltas(explanation) == pytest.approx({name: after - before})


def test_the_sentence_names_the_convention_that_acts():
    data = mapdiff.load(*mapdiff.demo_files())
    causes = {
        cause.name: cause for cause in mapdiff.explain(data, "voc12,iou=0.5:0.95", "coco").causes
    }
    assert len(causes["box arithmetic"].conventions) == 3
    assert causes["box arithmetic"].sentence.endswith(
        "voc12,iou=0.5:0.95 adds a pixel to every side, while coco measures a side as x2 - x1."
    )


def test_on_large_data_the_smallest_causes_get_nearly_their_shapley_values(monkeypatch):
    data = mapdiff.load(*mapdiff.demo_files())
    in_full = deltas(mapdiff.explain(data, "ultralytics@8.3.0", "voc07"))
    monkeypatch.setattr(walk, "_MOST_DETECTIONS_SCORED", 1)
    quick = deltas(mapdiff.explain(data, "ultralytics@8.3.0", "voc07"))
    assert quick != in_full
    assert quick == pytest.approx(in_full, abs=0.005)
    assert sum(quick.values()) == pytest.approx(sum(in_full.values()), abs=1e-12)


@pytest.mark.parametrize("geometry", ["box", "mask", "keypoints", "rotated"])
def test_each_slices_gap_is_that_of_its_images_alone(geometry):
    data = as_is(clean_pair() if geometry == "box" else sample(geometry, 1))
    halves = {"odd": data.images.names[::2], "even": data.images.names[1::2]}
    sides = ("ultralytics@8.3.0", "coco")
    for gap in mapdiff.explain(data, *sides, by=halves).slices:
        alone = mapdiff.explain(data.subset(images=halves[gap.name]), *sides)
        assert (gap.start, gap.end) == pytest.approx((alone.start.value, alone.end.value))
        assert gap.causes == pytest.approx(deltas(alone))


def test_the_gaps_at_a_threshold(run, write):
    """Of two objects and two detections, the older rules find one and the newer both."""
    write(dict(zip(["gt.json", "dt.json"], case("second-best-match"), strict=True)))
    command = ["explain", "gt.json", "dt.json", "--as-is", "--threshold", 0.25]
    command += ["--from", "ultralytics@8.4.175", "--to", "ultralytics@8.4.176"]
    gaps = run(*command, "--json")["at_threshold"]
    assert [(gap["name"], gap["from"], gap["to"]) for gap in gaps] == [
        (name, 0.5, 1.0) for name in ("P@0.25", "R@0.25", "F1@0.25")
    ]
    assert gaps[1]["causes"] == [{"name": "matching rule", "delta": 0.5}]
    assert "gives R@0.25 50.0 and" in run(*command, "--metric", "recall", "--percent")


def test_a_mistyped_metric_gets_the_nearest_names():
    with pytest.raises(mapdiff.InputError, match="Nearest: AP50"):
        mapdiff.explain(as_is(case("half-found")), "coco", "voc07", "AO50")


def test_signatures_alone_bring_back_their_geometry_and_sigmas(run, write):
    write(dict(zip(["gt.json", "dt.json"], sample("keypoints", 2), strict=True)))
    files = ["gt.json", "dt.json", "--as-is"]
    options = (["--sigmas", ",".join(["0.05"] * 17)], ["--sigmas", ",".join(["0.2"] * 17)])
    tight, loose = (
        run("compare", *files, "-p", "coco", *o, "--json")["results"][0] for o in options
    )
    sides = ["--from", tight["signature"], "--to", loose["signature"]]
    output = run("explain", *files, *sides, "--json")
    assert output["from"]["value"] == tight["metrics"]["AP"] < loose["metrics"]["AP"]
    assert output["to"]["value"] == loose["metrics"]["AP"]
    assert [list(cause["conventions"]) for cause in output["causes"]] == [["sigmas"]]
