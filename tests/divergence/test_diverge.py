import sys
from itertools import combinations

import pytest

import mapdiff
from mapdiff.divergence.conventions import neighbours
from mapdiff.divergence.evaluators import of_protocol
from mapdiff.divergence.observation import observe
from mapdiff.divergence.probes import all_probes
from mapdiff.divergence.search import explore
from mapdiff.protocols import all_presets, resolve
from mapdiff.protocols.presets import DEFAULTS
from mapdiff.protocols.signature import differences
from tests.divergence import black_boxes

HOME_MADE = "v1,arithmetic=coco,crowd=ordinary,score_tie=listed"


@pytest.mark.parametrize("half", [0, 1])
def test_any_two_presets_that_differ_are_separated_by_a_small_scene(half):
    distinct = {named.protocol: named for named in all_presets()}.values()
    for a, b in list(combinations(distinct, 2))[half::2]:
        case = mapdiff.diverge(a, b)
        assert case.scene, (a.name, b.name)
        assert case.causes, (a.name, b.name)
        assert len(case.scene) <= 5 or {c.convention for c in case.causes} & {"cap", "backend"}
        if len(case.scene) <= 5:
            for side, value in ((a, case.gap.a), (b, case.gap.b)):
                expected = black_boxes.from_oracle(side.protocol)(*case.scene.to_coco())
                assert value == pytest.approx(expected[case.gap.metric], abs=1e-12)


def test_the_command_writes_a_case_that_reproduces(run, tmp_path):
    pair = "ultralytics@8.4.175", "ultralytics@8.4.176"
    output = run("diverge", *pair, "--out", tmp_path, "--json", code=1)
    assert output["conventions"] == [{"convention": "match", "a": "best-only", "b": "best-free"}]
    assert all(value == int(value) for row in output["dt"] for value in row["bbox"])
    data = mapdiff.load(tmp_path / "gt.json", tmp_path / "dt.json")
    # The second detection finds its best object taken: one of two found, against two of two.
    assert [r.metrics["AP50"] for r in mapdiff.compare(data, pair)] == pytest.approx([0.495, 0.995])
    assert (tmp_path / "case.png").read_bytes().startswith(b"\x89PNG")
    pasted = {}
    exec((tmp_path / "test_case.py").read_text(), pasted)
    pasted["test_they_differ"]()


def test_no_difference_is_reported_as_none_found(run, tmp_path):
    output = run("diverge", "voc12", "cartucho", "--scenes", 150, "--out", tmp_path / "case")
    assert "none found in 150 scenes" in output
    assert "equal" not in output
    assert not (tmp_path / "case").exists()


def test_a_users_function_gets_a_test_that_fails_until_it_is_mended(run, tmp_path):
    side = "tests.divergence.black_boxes:matched_twice"
    output = run("diverge", side, HOME_MADE, "--out", tmp_path, "--json", code=1)
    assert (output["boxes"], output["conventions"]) == (3, [])
    pasted = {}
    exec((tmp_path / "test_case.py").read_text(), pasted)
    with pytest.raises(AssertionError):
        pasted["test_they_agree"]()
    assert not mapdiff.diverge(black_boxes.home_made, HOME_MADE, scenes=300).scene


def test_a_users_convention_is_named():
    case = mapdiff.diverge(HOME_MADE, black_boxes.blind_on_empty_images)
    assert case.causes == [("judged", "all", "with-objects")]


def test_another_metric_and_the_widest_gap():
    assert mapdiff.diverge("coco", "coco,cap=5", metric="ar1", scenes=200).scene is None
    assert mapdiff.diverge("coco", "coco,iou=0.5:0.9", metric="AP").gap.size > 0
    first, widest = (
        mapdiff.diverge("voc12", "voc12,tail=ramp", maximise=flag, scenes=300)
        for flag in (False, True)
    )
    # The ramp adds (1 - recall) / 2: 1/4 with one object of two found, and more with more missed.
    assert first.gap.size == 0.25
    assert widest.gap.size >= 0.4


def test_the_search_is_seeded_and_keeps_to_its_budget():
    def walk(seed, seconds=60):
        visited = []
        explore(lambda scene: visited.append(scene) or 0.0, 40, seconds, seed)
        return visited

    assert len(walk(1)) == 40
    assert walk(1) == walk(1) != walk(2)
    assert walk(1, seconds=0) == []


def test_a_command_is_a_side(write):
    write(
        {
            "my eval.py": 'import sys; open(sys.argv[2]); print("log line"); print(\'{"mAP@0.5": 0.25}\')'
        }
    )
    case = mapdiff.diverge(f"{sys.executable} 'my eval.py'", "voc12", seconds=0.5)
    assert (case.gap.metric, case.gap.a) == ("AP50", 0.25)


@pytest.mark.parametrize(
    ("side", "words"),
    [
        ("absent:function", "cannot be imported"),
        ("json:loads", "fails on one object"),
        (lambda dataset, results: {"AP50": 100}, "not percentages"),
        (lambda dataset, results: {"score": 1}, "must return a dict"),
        ("live:voc07", "no tool that mapdiff can run"),
        ("voc12,iou=0.3", "No metric is on both sides"),
    ],
)
def test_a_side_that_cannot_be_used_says_why(side, words):
    with pytest.raises(mapdiff.InputError, match=words):
        mapdiff.diverge(side, "voc12")


@pytest.mark.parametrize("preset", DEFAULTS)
def test_flipping_any_convention_of_a_default_preset_shows_on_a_probe(preset):
    """So the live tools, which are held to these probes, would catch the flip."""
    protocol = resolve(preset).protocol
    seen = [observe(of_protocol(protocol), probe, 1e-9) for probe in all_probes([protocol])]
    unseen = {
        name
        for other in neighbours(protocol)
        if other.cap == protocol.cap and all(o.fits(other) for o in seen if o)
        for name in differences(protocol, other)
    }
    # These change nothing at the one threshold 0.5 with no cap (match: `once` is best-only there).
    assert unseen <= ({"grid", "cap_per", "match"} if "voc" in preset else set())
