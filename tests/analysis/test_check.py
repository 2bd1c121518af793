import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from mapdiff.protocols.catalogue import BY_NAME
from mapdiff.references.releases import install
from tests.support import FIXTURES, ROOT, case, clean_pair, program

CHECK = ["check", "gt.json", "dt.json", "--baseline", "b.json"]


@pytest.fixture
def recorded(write, run):
    truth, found = clean_pair()
    write({"gt.json": truth, "dt.json": found})
    run(*CHECK, "--update")
    return truth, found


def worse(found):
    return sorted(found, key=lambda row: -row["score"])[5:]


def test_the_same_data_passes_in_another_spelling(recorded, run, write):
    write({"dt.json": "\n".join(map(json.dumps, recorded[1]))})
    output = run(*CHECK, "--json")
    assert (output["passed"], output["changed"], output["moves"]) == (True, [], [])
    assert re.search(
        r'(?m)^ {4}"\w+": \{"AP": [\d.]+, "AP50": [\d.]+\},$', Path("b.json").read_text()
    )


def test_a_worse_model_fails_and_a_better_one_passes(recorded, run, write):
    write({"dt.json": worse(recorded[1])})
    assert run(*CHECK, "--json", code=1)["changed"] == ["detections"]
    assert "the model got worse" in run(*CHECK, "--markdown", code=1)
    suite = ElementTree.fromstring(run(*CHECK, "--junit", code=1))[0]
    assert (suite.get("tests"), suite.get("failures"), len(suite.findall("*/failure"))) == (
        "5",
        "5",
        5,
    )
    run(*CHECK, "--tolerance", 0.5, code=1)  # a class still falls too far
    run(*CHECK, "--tolerance", 0.5, "--class-tolerance", 0.5)
    run(*CHECK, "--update")
    write({"dt.json": recorded[1]})
    assert run(*CHECK, "--json")["moves"]


def test_the_interval_allows_a_small_fall_and_not_a_large_one(recorded, run, write):
    best_first = sorted(recorded[1], key=lambda row: -row["score"])
    write({"dt.json": best_first[1:]})
    run(*CHECK, code=1)
    run(*CHECK, "--interval", "--resamples", 100)
    write({"dt.json": best_first[60:]})
    run(*CHECK, "--interval", "--resamples", 100, code=1)


def test_easier_labels_fail_although_every_value_rose(write, run):
    truth, found = case("half-found")
    write({"gt.json": truth, "dt.json": found})
    run(*CHECK, "--update", "-p", "voc12")
    write({"gt.json": {**truth, "annotations": truth["annotations"][:1]}})
    output = run(*CHECK, "--json", code=1)
    assert output["changed"] == ["ground truth"]
    assert {(move["before"], move["after"]) for move in output["moves"]} == {(0.5, 1.0)}


def test_a_new_meaning_of_a_name_does_not_move_a_baseline(recorded, run, monkeypatch):
    rules = BY_NAME["ultralytics"].rules
    monkeypatch.setitem(rules, "9.0.0", replace(rules["8.4.176"], tail="ramp"))
    run(*CHECK)
    output = run(*CHECK, "-p", "ultralytics", "--json", code=1)
    assert (output["changed"], output["explanations"][0]["causes"][0]["name"]) == (
        ["evaluator"],
        "curve tail",
    )


def test_a_real_upgrade_is_blamed_on_the_tail(real_data, run, tmp_path, monkeypatch):
    ppe = real_data / "ppe"
    command = [
        "check",
        ppe / "labels",
        ppe / "predictions.json",
        "--image-sizes",
        ppe / "image_sizes.csv",
    ]
    command += ["--baseline", tmp_path / "b.json", "--verify"]
    for release, more, code in (("8.4.36", ["--update"], 0), ("8.4.37", ["--json"], 1)):
        with monkeypatch.context() as patch:
            patch.setattr(
                sys, "path", [sys.path[0], str(install(f"ultralytics@{release}")), *sys.path[1:]]
            )
            output = run(*command, *more, code=code)
    assert output["changed"] == ["evaluator"]
    assert [cause["name"] for cause in output["explanations"][0]["causes"]] == ["curve tail"]
    (move,) = (move for move in output["moves"] if move["metric"] == "AP")
    # What the real 8.3.0 and 8.4.175 give, whose rules these two share on this data.
    assert (move["before"], move["after"]) == pytest.approx((0.62528, 0.60936), abs=5e-5)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:200],
        lambda text: "",
        lambda text: text.replace('"version": 1', '"version": 2'),
        lambda text: text.replace("best-free", "best"),
        lambda text: text.replace('"AP": 0.', '"AP": 7.'),
        lambda text: json.dumps({**json.loads(text), "results": []}),
    ],
)
def test_a_damaged_or_newer_baseline_is_refused_and_left(recorded, run, write, damage):
    write({"b.json": (text := damage(Path("b.json").read_text()))})
    for more in ([], ["--update"]):
        assert run(*CHECK, *more, "--json", code=2)["error"]["code"] == "baseline"
    assert Path("b.json").read_text() == text


def test_a_failed_write_leaves_the_old_baseline_and_nothing_else(recorded, run, monkeypatch):
    before = Path("b.json").read_text()

    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", disk_full)
    assert "No space" in run(*CHECK, "--update", "-p", "voc12", code=2)
    assert (Path("b.json").read_text(), sorted(os.listdir())) == (
        before,
        ["b.json", "dt.json", "gt.json"],
    )


def test_a_version_1_baseline_opens_whole(run):
    """Never regenerate this fixture. Its coco values are pycocotools' for the clean case."""
    clean, stored = FIXTURES / "inputs" / "clean", FIXTURES / "baseline-v1.json"
    output = run("check", clean / "gt.json", clean / "dt.json", "--baseline", stored, "--json")
    assert (output["changed"], output["moves"], len(output["protocols"])) == ([], [], 5)
    expected = json.loads((clean / "case.json").read_text())["expect"]["AP"]
    assert json.loads(stored.read_text())["results"][0]["metrics"]["AP"] == expected


@pytest.mark.parametrize("regressed", [False, True])
def test_the_actions_script(recorded, write, regressed):
    name = "-$(touch pwned); dt.json"
    write({name: worse(recorded[1]) if regressed else recorded[1]})
    env = {
        "GROUND_TRUTH": "gt.json",
        "DETECTIONS": name,
        "BASELINE": "b.json",
        "OPTIONS": "--tolerance '0.002'",
    }
    env |= {"GITHUB_STEP_SUMMARY": "summary", "GITHUB_OUTPUT": "output"}
    done = subprocess.run(
        [sys.executable, ROOT / "action" / "check.py"], env=os.environ | env, capture_output=True
    )
    assert (done.returncode, Path("output").read_text()) == (
        regressed,
        f"passed={str(not regressed).lower()}\n",
    )
    assert ("Failed" if regressed else "Passed") in Path("summary").read_text()
    assert not Path("pwned").exists()
    assert not re.search(r"run:.*\$\{\{", (ROOT / "action.yml").read_text())


def test_the_documented_workflow_passes_actionlint(write):
    (workflow,) = re.findall("```yaml\n(.*?)```", (ROOT / "docs" / "check.md").read_text(), re.S)
    write({"mapdiff/action.yml": (ROOT / "action.yml").read_text(), ".git/HEAD": ""})
    for text, code in ((workflow, 0), (workflow.replace("baseline:", "base-line:"), 1)):
        write({".github/workflows/map.yml": text})
        done = subprocess.run([program("actionlint")], capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
