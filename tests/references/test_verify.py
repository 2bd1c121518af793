import socket
from dataclasses import replace

import pytest

from mapdiff import demo_files
from mapdiff.analysis import verify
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
