import shlex
from dataclasses import replace

import pytest
from hypothesis import assume, given, settings

import mapdiff
from mapdiff.analysis.explain.mixtures import CAUSES
from mapdiff.divergence.strategies import scenes
from mapdiff.matching.facts import Facts
from mapdiff.protocols.protocol import CONVENTIONS
from tests.matching.test_against_oracle import mixtures
from tests.support import as_is, case


def deltas(explanation):
    return {cause.name: cause.delta for cause in explanation.causes}


def test_every_convention_belongs_to_one_cause():
    assert sorted([*(name for own in CAUSES.values() for name in own), "extras"]) == sorted(
        CONVENTIONS
    )


@settings(max_examples=60)
@given(scenes(), mixtures, mixtures)
def test_causes_sum_to_the_gap_and_swapping_negates_them(scene, start, end):
    data = as_is(scene.to_coco())
    values = [(r := mapdiff.evaluate(data, side)).metrics[r.headline] for side in (start, end)]
    assume(None not in values)
    there, back = mapdiff.explain(data, start, end), mapdiff.explain(data, end, start)
    assert [there.start.value, there.end.value] == values
    assert len(there.causes) <= 7
    assert sum(deltas(there).values()) == pytest.approx(values[1] - values[0], abs=1e-12)
    assert deltas(back) == pytest.approx({k: -v for k, v in deltas(there).items()}, abs=1e-12)
    assert all(cause.sentence.endswith(".") for cause in there.causes)


@settings(max_examples=40)
@given(scenes({"ties", "ids", "negative"}), mixtures, mixtures)
def test_a_convention_with_nothing_to_act_on_gets_exactly_zero(scene, start, end):
    assume(scene.has_counted_object)
    start = replace(start, crowd="ignore", difficult="competes", empty_classes="zero")
    end = replace(end, crowd="none", difficult="removed", empty_classes="zero")
    end = replace(end, **{name: getattr(start, name) for name in CAUSES["what is counted"]})
    assert (
        deltas(mapdiff.explain(as_is(scene.to_coco()), start, end))["crowds and difficult objects"]
        == 0
    )


@settings(max_examples=600)
@given(scenes(), mixtures)
def test_dropping_inert_conventions_changes_no_value(scene, protocol):
    data, protocol = as_is(scene.to_coco()), replace(protocol, extras=("sizes",))
    simplest = Facts(data).simplest(protocol)
    assert mapdiff.evaluate(data, simplest).per_class == mapdiff.evaluate(data, protocol).per_class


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
    assert (flip["index"], flip["from"], flip["to"]) == (1, "false positive", "hit")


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
