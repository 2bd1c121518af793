import sys
from dataclasses import replace

import pytest

import mapdiff
from mapdiff.divergence.search import explore
from tests.divergence import black_boxes

HOME_MADE = "v1,arithmetic=coco,crowd=ordinary,score_tie=listed"


@pytest.mark.parametrize(
    ("a", "b", "convention"),
    [
        ("voc07", "voc12", "backend"),
        ("coco", "pycocotools", "ids"),
        ("hotcoco", "faster-coco-eval", "ids"),
        ("widerface", "widerface-matlab", "arithmetic"),
        ("kitti", "kitti-r11", "backend"),
        ("kitti", "kitti,class_iou=none", "class_iou"),
        ("kitti", "kitti,class_list=all", "class_list"),
        ("crowdhuman", "crowdhuman,clip=no", "clip"),
        ("tf-pascal", "tf-weighted-pascal", "class_mean"),
        ("coco", "coco,any_class=yes", "any_class"),
    ],
)
def test_close_protocols_are_separated_by_a_small_scene(a, b, convention):
    case = mapdiff.diverge(a, b)
    assert [cause.convention for cause in case.causes] == [convention]
    assert len(case.scene) <= 6
    for side, value in ((case.a, case.gap.a), (case.b, case.gap.b)):
        oracle = black_boxes.from_oracle(replace(side.protocol, extras=()))
        assert value == pytest.approx(oracle(*case.scene.to_coco())[case.gap.metric], abs=1e-12)


def test_what_scenes_cannot_show_is_named(run):
    output = run("diverge", "citypersons", "kaist", "--scenes", 5)
    assert "kaist,subsets=none: none found" in output
    assert "subsets: The scenes have no benchmark's attributes" in output
    assert mapdiff.diverge("pycocotools", "detectron2", scenes=5).not_compared == ["mask_area"]


@pytest.mark.parametrize(
    ("base", "override", "metric"),
    [("coco", "sizes=16+32", "APs"), ("crowdhuman", "fppi=at-most", "MR")],
)
def test_conventions_of_other_metrics_show_on_those(base, override, metric):
    (cause,) = mapdiff.diverge(base, f"{base},{override}", metric=metric).causes
    assert f"{cause.convention}={cause.b}" == override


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
    output = run("diverge", "voc12", "cartucho", "--scenes", 50, "--out", tmp_path / "case")
    assert "none found in 50 scenes" in output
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
    assert not mapdiff.diverge(black_boxes.home_made, HOME_MADE, scenes=250).scene


def test_a_users_convention_is_named():
    case = mapdiff.diverge(HOME_MADE, black_boxes.blind_on_empty_images)
    assert case.causes == [("judged", "all", "with-objects")]


def test_another_metric_and_the_widest_gap():
    assert mapdiff.diverge("coco", "coco,cap=5", metric="ar1", scenes=60).scene is None
    assert mapdiff.diverge("coco", "coco,iou=0.5:0.9", metric="AP").gap.size > 0
    first, widest = (
        mapdiff.diverge("voc12", "voc12,tail=ramp", maximise=flag, scenes=150)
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
        ("dota", "scenes have only boxes"),
        ("voc12,iou=0.3", "No metric is on both sides"),
    ],
)
def test_a_side_that_cannot_be_used_says_why(side, words):
    with pytest.raises(mapdiff.InputError, match=words):
        mapdiff.diverge(side, "voc12")
