import json
import socket
import subprocess
import sys
from dataclasses import replace
from importlib import metadata

import pytest

import mapdiff
from mapdiff import demo_files
from mapdiff.analysis import verify
from mapdiff.data.subset import subset
from mapdiff.evaluation import Evaluation
from mapdiff.protocols.catalogue import BY_NAME
from mapdiff.references.reference import Reference, ToolFailed
from tests.support import FIXTURES, case


@pytest.fixture
def shadow(write, tmp_path, monkeypatch):
    """Puts code in the place of the installed Ultralytics."""

    def install(code):
        write({"shadow/ultralytics/__init__.py": code})
        monkeypatch.syspath_prepend(tmp_path / "shadow")
        monkeypatch.syspath_prepend(tmp_path)

    return install


def statuses(output):
    return {check["tool"]: check["status"] for check in output["references"]}


def test_both_tools_agree_on_a_real_run(run, real_data):
    teeth = real_data / "teeth"
    files = [
        teeth / "labels",
        teeth / "predictions.json",
        "--image-sizes",
        teeth / "image_sizes.csv",
    ]
    output = run("compare", *files, "-p", "coco", "-p", "voc07", "--verify", "--json")
    assert [check["status"] for check in output["references"][:2]] == ["agrees", "agrees"]
    assert "tied scores" in output["references"][1]["notes"][0]
    assert "voc07" in output["unchecked"]


@pytest.mark.parametrize("name", ["annotation-id-zero", "annotation-id-duplicate"])
def test_pycocotools_is_given_the_ids_of_the_file(run, monkeypatch, name):
    monkeypatch.setattr(verify, "ALWAYS", ["pycocotools"])
    folder = FIXTURES / "inputs" / name
    output = run(
        "compare", folder / "gt.json", folder / "dt.json", "-p", "coco", "--verify", "--json"
    )
    assert statuses(output) == {"pycocotools": "agrees"}
    assert output["references"][0]["metrics"]["AP"] < output["results"][0]["metrics"]["AP"] - 0.01
    assert output["unchecked"] == ["coco"]


def test_a_wrong_preset_is_caught(run, monkeypatch):
    monkeypatch.setattr(verify, "ALWAYS", ["pycocotools"])
    rules = BY_NAME["pycocotools"].rules
    monkeypatch.setitem(rules, "2.0.11", replace(rules["2.0.11"], pixel="1"))
    assert "DIFFERS" in run("compare", *demo_files(), "-p", "coco", "--verify", code=1)


def test_a_missing_tool_is_named_with_its_install_command(run, shadow):
    shadow("raise ModuleNotFoundError(name='ultralytics')")
    check = run("demo", "-p", "coco", "--verify", "--json")["references"][1]
    assert (check["status"], check["metrics"]) == ("not-installed", {})
    assert "pip install ultralytics" in check["notes"][0]


def test_a_tool_that_raises_is_reported(run, write, monkeypatch):
    monkeypatch.setattr(verify, "ALWAYS", ["pycocotools"])
    write({"gt.json": case("perfect")[0], "dt.json": []})
    assert "It raised IndexError" in run("compare", "gt.json", "dt.json", "-p", "coco", "--verify")


def test_a_tool_can_open_no_connection_and_start_no_program(shadow):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        attempts = [
            f"import socket; socket.socket().connect({server.getsockname()})",
            "import subprocess, sys; subprocess.run([sys.executable, '-V'])",
        ]
        for attempt in attempts:
            shadow(attempt)
            with (
                pytest.raises(ToolFailed, match="allows a reference tool no"),
                Reference("ultralytics"),
            ):
                pass
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("protocol", "code", "status"),
    [
        ("ultralytics", "raise ModuleNotFoundError(name='ultralytics')", "not-installed"),
        ("ultralytics", "raise RuntimeError('broken')", "failed"),
        ("ultralytics@8.0.1", "", "not-installed"),
    ],
)
def test_a_tool_that_was_asked_for_must_give_a_number(
    run, shadow, monkeypatch, tmp_path, protocol, code, status
):
    monkeypatch.setattr(verify, "ALWAYS", [])
    monkeypatch.setenv("MAPDIFF_CACHE", str(tmp_path / "empty"))
    shadow(code)
    output = run("compare", *demo_files(), "-p", protocol, "--verify", "--json", code=1)
    assert statuses(output) == {"ultralytics": status}


def pycocotools_check(data):
    return verify.run_check(Evaluation(data), Reference("pycocotools"))


def test_pycocotools_reads_the_users_files_and_so_catches_a_misreading(monkeypatch):
    check = pycocotools_check(mapdiff.load(*demo_files()))
    assert (check.status, check.own_files) == ("agrees", True)

    def misread(*arguments, **options):
        data = mapdiff.load(*arguments, **options)
        return replace(data, detections=replace(data.detections, score=1 - data.detections.score))

    monkeypatch.setattr(verify, "load", misread)
    assert pycocotools_check(misread(*demo_files())).status == "differs"


def test_pycocotools_gets_a_copy_of_data_that_is_not_just_the_files():
    data = mapdiff.load(*demo_files())
    reread = mapdiff.load(*demo_files(), boxes="cxcywh", as_is=True)
    for changed in (subset(data, classes=data.classes[:1]), reread):
        check = pycocotools_check(changed)
        assert (check.status, check.own_files) == ("agrees", False)


def test_pycocotools_gets_a_copy_of_files_that_it_cannot_read(write):
    dataset, results = case("perfect")[:2]
    for annotation in dataset["annotations"]:
        del annotation["area"]
    write({"gt.json": dataset, "dt.json": results})
    check = pycocotools_check(mapdiff.load("gt.json", "dt.json"))
    assert (check.status, check.own_files) == ("agrees", False)
    assert "KeyError: 'area'" in check.notes[0]


def test_the_real_pycocotools_runs_where_a_stand_in_has_its_name(write, tmp_path, monkeypatch):
    replacing = (
        "import sys, json; sys.modules['pycocotools'] = sys.modules['pycocotools.coco'] = json"
    )
    write({"start/sitecustomize.py": replacing})
    monkeypatch.syspath_prepend(tmp_path / "start")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "pycocotools", mapdiff)
    check = pycocotools_check(mapdiff.load(*demo_files()))
    assert (check.status, check.version) == ("agrees", metadata.version("pycocotools"))


@pytest.mark.parametrize(
    ("files", "protocols", "settings", "unchecked"),
    [
        (
            ("yolact100/gt.json", "yolact100/base.json"),
            ["coco,any_class=yes,sizes=48+80,cap=20", "detectron2", "voc12"],
            ["cap=20,any_class=yes,sizes=48+80"],
            ["voc12"],
        ),
        # With useCats=0, pycocotools matches no keypoints at all.
        (
            ("keypoints4/gt.json", "keypoints4/dt.json"),
            ["coco,any_class=yes"],
            [],
            ["coco,any_class=yes"],
        ),
    ],
)
def test_pycocotools_is_set_up_for_each_protocol_that_it_can_compute(
    real_data, monkeypatch, files, protocols, settings, unchecked
):
    monkeypatch.setattr(verify, "ALWAYS", ["pycocotools"])
    data = mapdiff.load(*(real_data / file for file in files))
    verification = mapdiff.compare(data, protocols, verify=True).verification
    plain, *set_up = verification.checks
    assert [check.protocol.partition(",")[2] for check in set_up] == settings
    assert {check.status for check in verification.checks} == {"agrees"}
    assert all(check.metrics["APs"] != plain.metrics["APs"] for check in set_up)
    assert verification.unchecked == unchecked
    assert "no real tool at hand" in " ".join(repr(verification).split())


def test_pycocotools_is_called_as_mmdetection_calls_it(real_data, write, monkeypatch):
    monkeypatch.setattr(verify, "ALWAYS", ["pycocotools"])
    masks = json.loads((real_data / "yolact100/masks_base.json").read_text())
    write({"dt.json": [{**mask, "bbox": [0, 0, 200, 200]} for mask in masks]})  # all large
    data = mapdiff.load(
        real_data / "yolact100/masks_gt.json", "dt.json", geometry="mask", as_is=True
    )
    verification = mapdiff.compare(data, ["mmdet", "boundary"], verify=True).verification
    plain, as_mmdet = verification.checks
    assert (plain.status, as_mmdet.status) == ("agrees", "agrees")
    assert plain.metrics["APs"] > as_mmdet.metrics["APs"]  # no false positive is small by its box
    assert "AR1000" in as_mmdet.metrics
    assert verification.unchecked == ["boundary"]


def test_the_real_pycocotools_runs_after_mapdiff_has_taken_its_place():
    """mapdiff's scoring is then broken on purpose. Only the real tool can still differ from it."""
    program = """
import mapdiff, mapdiff.compat
from mapdiff.analysis import verify
from mapdiff.metrics import backends

mapdiff.compat.init_as_pycocotools()
backends.BUILT_IN["coco101"] = backends.BUILT_IN["voc11"]
verify.ALWAYS = ["pycocotools"]
data = mapdiff.load(*mapdiff.demo_files())
(check,) = mapdiff.compare(data, "coco", verify=True).verification.checks
print(check.status, round(check.metrics["AP"], 4))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "differs 0.5275\n", done.stderr
