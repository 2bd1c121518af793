import os
import random

import pytest

import mapdiff
from mapdiff.divergence.conventions import SEEN, values_of
from mapdiff.protocols import resolve
from mapdiff.protocols.presets import TEN
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.values import Cap
from tests.divergence import black_boxes


@pytest.mark.parametrize("tool", ["pycocotools", "ultralytics"])
def test_real_tools_are_recognised(tool):
    found = mapdiff.fingerprint(f"live:{tool}", scenes=20)
    assert (found.exact, found.nearest.name, found.differences, found.open) == (True, tool, [], [])


@pytest.mark.parametrize(
    ("hidden", "nearest"),
    [
        ("kitti,class_iou=none,class_list=all,subsets=none", "kitti"),
        ("crowdhuman,extras=none", "crowdhuman"),
        ("visdrone,extras=none,cap=20,headline_cap=5,any_class=yes", "visdrone"),
    ],
)
def test_a_benchmarks_rules_are_recognised(hidden, nearest):
    found = mapdiff.fingerprint(black_boxes.from_oracle(resolve(hidden).protocol), scenes=10)
    assert (found.exact, found.nearest.name) == (True, nearest)
    overrides = set(hidden.split(",")[1:]) - {"extras=none"}
    assert set(found.differences) == overrides


@pytest.mark.parametrize("seed", range(int(os.environ.get("MAPDIFF_MIXTURES", 1))))
def test_a_random_mixture_is_reproduced(seed):
    rng = random.Random(seed)
    values = {name: values_of(name) for name in SEEN}
    values |= {
        "iou": [(0.5,), TEN],
        "min_score": [None, None, 0.25],
        "cap": [None, Cap(10), Cap(37), Cap(100), Cap(30, grows=True)],
    }
    hidden = black_boxes.from_oracle(Protocol(**{n: rng.choice(own) for n, own in values.items()}))
    found = mapdiff.fingerprint(hidden, scenes=60)
    assert (found.exact, found.open) == (True, []), found
    assert mapdiff.diverge(hidden, found.signature, scenes=300, seed=1).scene is None


def test_a_home_made_script_from_the_command_line(run):
    output = run("fingerprint", "tests.divergence.black_boxes:home_made", "--scenes", 20, "--json")
    assert output["exact"]
    assert {"crowd=ordinary", "score_tie=listed"} <= set(output["differences"])
    assert output["conventions"]["backend"] == "allpoints"
    # With one threshold, matching once is matching at each.
    assert output["also_fits"]["match"] == ["once"]
    assert {"subsets", "mask_overlap"} <= set(output["not_probed"])


@pytest.mark.parametrize(("bug", "boxes"), [("matched_twice", 3), ("unsorted", 3)])
def test_a_bug_defeats_every_signature_on_a_small_scene(bug, boxes, run, tmp_path):
    output = run("fingerprint", f"tests.divergence.black_boxes:{bug}", "--out", tmp_path, "--json")
    case = output["counterexample"]
    assert (output["exact"], case["boxes"]) == (False, boxes)
    ours = mapdiff.evaluate(
        mapdiff.load(tmp_path / "gt.json", tmp_path / "dt.json"), output["signature"]
    )
    assert ours.metrics["AP50"] != getattr(black_boxes, bug)(case["gt"], case["dt"])["AP50"]


def test_dropping_false_positives_on_empty_images_is_named():
    found = mapdiff.fingerprint(black_boxes.blind_on_empty_images, scenes=5)
    assert found.protocol.judged == "with-objects"
    assert "judged=with-objects" in found.differences or found.nearest.name == "keras-yolo3"


def test_an_unstable_sort_is_left_open_and_not_called_a_bug():
    def shuffled(dataset, results):
        return black_boxes.home_made(
            dataset, random.Random(len(results)).sample(results, len(results))
        )

    found = mapdiff.fingerprint(shuffled, scenes=30)
    assert (found.exact, found.open) == (True, ["score_tie"])
