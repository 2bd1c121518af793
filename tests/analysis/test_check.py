import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import mapdiff
from mapdiff.protocols.catalogue import BY_NAME
from mapdiff.references.releases import install
from tests.geometry.samples import sample
from tests.support import ROOT, as_is, case, clean_pair, program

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
    run(*CHECK, "--tolerance", 0.5, "--class-tolerance", 0.01, code=1)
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
    run(*CHECK, "--interval", "--resamples", 100, "--tolerance", 1, "--class-tolerance", 1)


def test_easier_labels_fail_although_every_value_rose(write, run):
    truth, found = case("half-found")
    write({"gt.json": truth, "dt.json": found})
    run(*CHECK, "--update", "-p", "voc12")
    write({"gt.json": {**truth, "annotations": truth["annotations"][:1]}})
    output = run(*CHECK, "--json", code=1)
    assert output["changed"] == ["ground truth"]
    assert {(move["before"], move["after"]) for move in output["moves"]} == {(0.5, 1.0)}


@pytest.mark.parametrize(
    ("section", "change", "protocol"),
    [
        ("annotations", {"difficult": 1}, "voc12"),
        ("annotations", {"ignore": 1}, "lvis"),
        ("images", {"not_exhaustive_category_ids": [1]}, "lvis"),
    ],
)
def test_labels_made_easier_by_a_flag_fail_beside_a_new_model(tmp_path, section, change, protocol):
    truth, rows = case("half-found")
    rows = [*rows, {**rows[0], "bbox": [300, 300, 9, 9], "score": 0.99}]
    mapdiff.check(as_is((truth, rows)), tmp_path / "b.json", protocol, update=True)
    easier = {**truth, section: [*truth[section][:-1], truth[section][-1] | change]}
    rows[-1]["score"] = 0.98
    outcome = mapdiff.check(as_is((easier, rows)), tmp_path / "b.json")
    assert (outcome.passed, outcome.changed) == (False, ["detections", "ground truth"])
    assert f"the ground truth ({outcome.label_changes[0]}" in " ".join(repr(outcome).split())


def test_class_numbers_that_shift_fail_and_are_named(write, run):
    """Both numberings are read rightly, so no value moves. What is deployed would break."""
    places = [(f"im{n}", n % 3, 0.2 + n / 100) for n in range(30)]
    write({f"labels/{name}.txt": f"{label} {x} 0.5 0.2 0.2\n" for name, label, x in places})
    command = ["check", "labels", "dt.json", "--image-sizes", "100x100", "--baseline", "b.json"]

    def counted_from(first):
        return [
            {
                "image_id": name,
                "category_id": label + first,
                "bbox": [100 * x - 10, 40, 20, 20],
                "score": 0.9,
            }
            for name, label, x in places
        ]

    write({"dt.json": counted_from(0)})
    run(*command, "--update")
    write({"dt.json": counted_from(1)})
    output = run(*command, "--json", code=1)
    assert (output["changed"], output["moves"]) == (["reading"], [])
    assert [change["name"] for change in output["reading_changes"]] == ["classes"]
    assert "counted from 1" in run(*command, code=1)
    assert ElementTree.fromstring(run(*command, "--junit", code=1))[0].get("failures") == "1"
    run(*command, "--update")
    run(*command, *output["reading"])


def test_a_baseline_brings_back_its_geometry(write, run):
    truth, rows = sample("mask", 1)
    write({"gt.json": truth, "dt.json": [{**row, "bbox": [9, 9, 90, 90]} for row in rows]})
    for geometry in ("box", "mask"):
        run(*CHECK, "--as-is", "--geometry", geometry, "-p", "coco", "--update")
        assert run(*CHECK, "--as-is", "--json")["changed"] == []


@pytest.mark.parametrize("more", [["--verify"], ["--update"], ["--update", "--verify"]])
def test_a_pinned_tool_that_gives_no_number_fails(recorded, run, write, more):
    baseline = json.loads(Path("b.json").read_text())
    tool = {"protocol": "pycocotools@2.0.1 (real)", "release": "2.0.1", "per_class": {}}
    write({"b.json": (pinned := baseline | {"tools": [baseline["results"][0] | tool]})})
    assert "real pycocotools gave no number" in run(*CHECK, *more, code=2)
    assert json.loads(Path("b.json").read_text()) == pinned


def test_a_tool_that_is_named_but_gives_no_number_is_not_left_out(recorded, run):
    words = ["--update", "--verify", "-p", "pycocotools@2.0.1"]
    assert "real pycocotools gave no number" in run(*CHECK, *words, code=2)


def test_an_override_is_held_to_its_preset(recorded, run):
    output = run(*CHECK, "-p", "coco,any_class=yes", "--json", code=1)
    assert (output["changed"], output["moves"][0]["protocol"]) == (
        ["evaluator"],
        "coco to coco,any_class=yes",
    )
    assert output["explanations"][0]["causes"][0]["name"] == "classes"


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
        lambda text: text.replace('"version": 2', '"version": 3'),
        lambda text: text.replace('"version": 2', '"version": 1'),
        lambda text: text.replace('"reading"', '"read"'),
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


def test_the_action_with_limits_alone(recorded):
    env = {"GROUND_TRUTH": "gt.json", "DETECTIONS": "dt.json", "BASELINE": ""}
    env |= {"OPTIONS": "--min AP=0.99", "GITHUB_STEP_SUMMARY": "summary", "GITHUB_OUTPUT": "output"}
    script = [sys.executable, ROOT / "action" / "check.py"]
    assert subprocess.run(script, env=os.environ | env, capture_output=True).returncode == 1
    assert "past its limit" in Path("summary").read_text()


def test_the_documented_workflow_passes_actionlint(write):
    (workflow,) = re.findall("```yaml\n(.*?)```", (ROOT / "docs" / "check.md").read_text(), re.S)
    write({"mapdiff/action.yml": (ROOT / "action.yml").read_text(), ".git/HEAD": ""})
    for text, code in ((workflow, 0), (workflow.replace("baseline:", "base-line:"), 1)):
        write({".github/workflows/map.yml": text})
        done = subprocess.run([program("actionlint")], capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr


def test_labels_in_another_order_do_not_fail_a_better_model(recorded, run, write):
    truth, found = recorded
    write({"dt.json": worse(found)})
    run(*CHECK, "--update")
    backwards = truth["annotations"][::-1]
    write({"gt.json": {**truth, "annotations": backwards}})
    assert run(*CHECK, "--json")["label_changes"] == ["order"]
    write({"dt.json": found})
    assert run(*CHECK, "--json")["changed"] == ["detections"]
    write({"gt.json": {**truth, "annotations": [{**backwards[0], "iscrowd": 1}, *backwards[1:]]}})
    assert "ground truth" in run(*CHECK, "--json", code=1)["changed"]


@pytest.mark.parametrize("option", ["only_classes", "only_images"])
def test_a_forgotten_subset_is_named(tmp_path, option):
    data, path = mapdiff.load(*mapdiff.demo_files()), tmp_path / "b.json"
    picks = {"only_classes": ["car", "bus"], "only_images": data.images.names[:30]}
    part = mapdiff.load(*mapdiff.demo_files(), **{option: picks[option]})
    mapdiff.check(part, path, "coco", update=True)
    assert mapdiff.check(part, path).changed == []
    outcome = mapdiff.check(data, path)
    assert [change.name for change in outcome.reading_changes] == [option]
    assert "Now: all." in str(outcome)


def test_a_failed_check_is_false():
    data = as_is(case("half-found"))  # one of two objects is found
    assert mapdiff.check(data, minimum={"AP50": 0.4})
    assert not mapdiff.check(data, minimum={"AP50": 0.6})
