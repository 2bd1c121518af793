import csv
import io

import pytest

import mapdiff
from tests.support import case, codes

HOSTILE = "=cmd|<b>[red]x[/]\x1b[2J$a$"


@pytest.fixture
def half_found(write):
    truth, found = case("half-found")
    write({"gt.json": {**truth, "categories": [{"id": 1, "name": HOSTILE}]}, "dt.json": found})
    return "gt.json", "dt.json"


def test_the_table_has_each_protocol_its_distance_and_its_signature(run, half_found):
    lines = [line.split() for line in run("compare", *half_found).splitlines()]
    # 51/101 under coco and 0.75 under the ramp: 24.50 points apart.
    row = ["ultralytics@8.3.0", *["0.7500"] * 3, "1.0000", "0.5000", "+24.50", "+24.50"]
    assert row in lines
    assert ["voc07", "v1,iou=0.5,match=best-only,pixel=1,difficult=competes,backend=voc11"] in lines


def test_json_keeps_the_order_of_the_options(run, half_found):
    output = run("compare", *half_found, "-p", "voc12,iou=0.3", "-p", "coco", "--json")
    assert [result["protocol"] for result in output["results"]] == ["voc12,iou=0.3", "coco"]
    assert output["results"][0]["per_class"] == {HOSTILE: {"AP30": 0.5}}
    assert output["results"][1]["metrics"]["APl"] is None


def test_class_names_stay_text_in_every_format(run, half_found):
    arguments = ["compare", *half_found, "-p", "voc12", "--per-class"]
    assert "=cmd|<b>[red]x[/] [2J$a$" in run(*arguments)
    assert r"| =cmd\|\<b\>\[red\]x\[/\] \[2J\$a\$ | 0.5000 |" in run(*arguments, "--markdown")
    rows = list(csv.reader(io.StringIO(run(*arguments, "--csv"))))
    assert rows[0] == ["protocol", "class", "AP50", "signature"]
    assert rows[2][1:3] == ["'=cmd|<b>[red]x[/] [2J$a$", "0.5"]


def test_errors_exit_2_in_text_and_in_json(run, half_found):
    assert run("compare", "absent", "dt.json", code=2) == "Error: absent does not exist.\n"
    error = run("compare", *half_found, "-p", "cocco", "--json", code=2)["error"]
    assert (error["code"], error["repair"]) == ("protocol", [])
    assert run("compare", "gt.json", "--json", code=2)["error"]["code"] == "usage"


def test_a_negative_size_is_a_false_positive_but_pycocotools_ignores_it(run, write):
    truth, found = case("perfect")
    write({"gt.json": truth, "dt.json": [*found, {**found[0], "bbox": [9, 9, -5, 5], "score": 1}]})
    output = run("compare", "gt.json", "dt.json", "-p", "coco", "-p", "pycocotools", "--json")
    assert [result["metrics"]["AP"] for result in output["results"]] == [0.5, 1.0]
    assert {"negative-size", "pycocotools-differs"} <= set(codes(output))


def test_protocols_lists_presets_and_marks_differences(run):
    listed = {entry["name"] for entry in run("protocols", "--json")["protocols"]}
    assert {"coco", "pycocotools", "voc07", "voc12", "ultralytics", "ultralytics@8.0.0"} <= listed
    marked = [
        line.split()[0] for line in run("protocols", "voc07", "voc12").splitlines() if " * " in line
    ]
    assert marked == ["backend"]
    assert "best-free, best-only" in run("protocols", "--conventions", "--markdown")


def test_frames_plots_and_notebook_display(half_found):
    comparison = mapdiff.compare(mapdiff.load(*half_found))
    assert comparison.to_pandas().loc["voc07", "AP50"] == pytest.approx(6 / 11)
    assert comparison.to_pandas(per_class=True).loc[("voc12", HOSTILE), "AP50"] == 0.5
    assert '">0.7500</td>' in comparison._repr_html_()
    assert [bar.get_width() for bar in comparison["voc12"].plot().axes[0].patches] == [0.5]
    for shown in (comparison, comparison["coco"]):
        assert shown.plot()._repr_png_().startswith(b"\x89PNG")
