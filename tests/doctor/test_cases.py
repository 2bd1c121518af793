"""Each kind of trouble that users of these evaluators report."""

import json

import pytest

import mapdiff
from tests.support import FIXTURES, assert_close, codes

INPUTS = sorted((FIXTURES / "inputs").iterdir())


def test_all_the_cases_are_here():
    assert len(INPUTS) == 29


@pytest.mark.parametrize("folder", INPUTS, ids=lambda folder: folder.name)
def test_case(folder, run):
    case = json.loads((folder / "case.json").read_text())
    command = ["compare", folder / "gt.json", folder / "dt.json", "-p", "coco", "--json"]
    if case["kind"] == "stop":
        error = run(*command, code=2)["error"]
        assert error["code"] == case["finding"]
        assert bool(error["repair"]) == ("repaired" in case)
        if error["repair"]:
            assert_close(
                run(*command, *error["repair"])["results"][0]["metrics"], case["repaired"], 1e-9
            )
    else:
        output = run(*command)
        assert_close(output["results"][0]["metrics"], case["expect"], 1e-9)
        assert case["kind"] == "same" or case["finding"] in codes(output)
        assert folder.name != "clean" or not codes(output)
    if "AP" in case["pycocotools"] and folder.name != "nan-score":
        faithful = run(*command[:4], "pycocotools", "--json", "--as-is")["results"][0]["metrics"]
        assert_close(faithful, case["pycocotools"], 1e-9)


@pytest.mark.parametrize(
    ("name", "code"), [("image-subset", "images-without-detections"), ("crowd-region", "crowd")]
)
def test_the_doctor_sizes_a_finding_as_doing_otherwise_would_move_ap(name, code, run):
    folder = FIXTURES / "inputs" / name
    truth, found = (json.loads((folder / file).read_text()) for file in ("gt.json", "dt.json"))
    images = {row["image_id"] for row in found}
    truth["annotations"] = [
        a for a in truth["annotations"] if a["image_id"] in images and not a["iscrowd"]
    ]
    with mapdiff.evaluator("live:pycocotools") as real:
        expected = real(truth, found)["AP"]
    expected -= json.loads((folder / "case.json").read_text())["expect"]["AP"]
    finding = run("doctor", folder / "gt.json", folder / "dt.json", "--json")["findings"][0]
    assert (finding["code"], finding["delta"]) == (code, pytest.approx(expected, abs=1e-9))
    assert f"{100 * expected:+.2f} points" in finding["message"]


def test_the_doctor_on_labels_alone(run):
    assert run("doctor", FIXTURES / "inputs/clean/gt.json", "--json")["findings"] == []
    error = run("doctor", FIXTURES / "inputs/box-xyxy-both-files/gt.json", "--json", code=2)[
        "error"
    ]
    assert error["repair"] == ["--gt-boxes", "xyxy"]
