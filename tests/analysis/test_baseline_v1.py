"""Baselines that mapdiff 0.1.0 wrote. Never regenerate these fixtures."""

import json
from pathlib import Path

import pytest

from tests.support import FIXTURES

STORED = [
    (path, ["--sigmas", ",".join(["0.05"] * 17)] if "sigmas" in path.name else [])
    for path in sorted((FIXTURES / "baselines-v1").glob("*/baseline*.json"))
]
each_stored = pytest.mark.parametrize(
    ("stored", "options"), STORED, ids=[f"{path.parent.name}-{path.stem}" for path, _ in STORED]
)


def test_a_version_1_baseline_opens_whole(run):
    """Its coco values are pycocotools' for the clean case."""
    clean, stored = FIXTURES / "inputs" / "clean", FIXTURES / "baseline-v1.json"
    output = run("check", clean / "gt.json", clean / "dt.json", "--baseline", stored, "--json")
    assert (output["changed"], output["moves"], len(output["protocols"])) == ([], [], 5)
    expected = json.loads((clean / "case.json").read_text())["expect"]["AP"]
    assert json.loads(stored.read_text())["results"][0]["metrics"]["AP"] == expected


def test_there_is_one_for_each_geometry():
    assert {path.parent.name for path, _ in STORED} >= {"box", "mask", "keypoints", "rotated"}


@each_stored
def test_its_digests_and_values_still_hold(run, stored, options):
    files, text = [stored.with_name("gt.json"), stored.with_name("dt.json")], stored.read_text()
    output = run("check", *files, "--baseline", stored, *options, "--json")
    assert (output["changed"], output["moves"]) == ([], [])
    assert output["protocols"] == [record["protocol"] for record in json.loads(text)["results"]]
    assert stored.read_text() == text


@each_stored
def test_it_tells_a_worse_model_from_other_labels_and_can_be_upgraded(run, write, stored, options):
    truth, rows = (json.loads(stored.with_name(n).read_text()) for n in ("gt.json", "dt.json"))
    command = ["check", "gt.json", "dt.json", "--baseline", "b.json", "--as-is", *options, "--json"]
    write({"gt.json": truth, "dt.json": rows[:1], "b.json": stored.read_text()})
    assert run(*command, code=1)["changed"] == ["detections"]
    write({"gt.json": {**truth, "annotations": truth["annotations"][:2]}, "dt.json": rows})
    assert run(*command, code=1)["changed"] == ["ground truth"]

    write({"gt.json": truth})
    run(*command, "--update")
    old, new = (json.loads(path.read_text()) for path in (stored, Path("b.json")))
    assert new["version"] == 2
    assert [r["metrics"] for r in new["results"]] == [r["metrics"] for r in old["results"]]
    assert run(*command)["changed"] == []
