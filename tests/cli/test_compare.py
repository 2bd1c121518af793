import csv
import io

import pytest

import mapdiff
from tests.geometry.samples import sample
from tests.support import FIXTURES, case, codes
from tests.ten_objects import LABELS, finding

HOSTILE = "=cmd|<b>[red]x[/]\x1b[2J$a$"


@pytest.fixture
def half_found(write):
    truth, found = case("half-found")
    write({"gt.json": {**truth, "categories": [{"id": 1, "name": HOSTILE}]}, "dt.json": found})
    return "gt.json", "dt.json"


def test_the_table_has_each_protocol_its_distance_and_its_signature(run, half_found):
    lines = [line.split() for line in run("compare", *half_found, "--signatures").splitlines()]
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
    assert "best-only" in run("protocols", "--conventions", "--markdown")


def test_frames_plots_and_notebook_display(half_found):
    comparison = mapdiff.compare(mapdiff.load(*half_found))
    assert comparison.to_pandas().loc["voc07", "AP50"] == pytest.approx(6 / 11)
    assert comparison.to_pandas(per_class=True).loc[("voc12", HOSTILE), "AP50"] == 0.5
    assert '">0.7500</td>' in comparison._repr_html_()
    assert [bar.get_width() for bar in comparison["voc12"].plot().axes[0].patches] == [0.5]
    for shown in (comparison, comparison["coco"]):
        assert shown.plot()._repr_png_().startswith(b"\x89PNG")


def words_of(output):
    return [line.split() for line in output.splitlines()]


@pytest.fixture
def pets(write):
    """Three cats are found at 0.9 and two dogs at 0.1. A false cat at 0.5 lies on a night image."""
    false_cat = {**finding([9], score=0.5)[0], "category_id": 1}
    write(
        {
            "gt.json": LABELS,
            "dt.json": [*finding([0, 1, 2]), false_cat, *finding([5, 6], score=0.1)],
        }
    )
    return "compare", "gt.json", "dt.json"


def test_the_default_answer_has_the_reading_and_no_signatures(run, pets):
    output = run(*pets)
    assert output.startswith("Read as: images by id; classes by id; xywh in pixels\n")
    assert "v1," not in output
    assert f"voc12,mapdiff={mapdiff.__version__}" in run(*pets, "--signatures")


def test_a_threshold_adds_precision_recall_and_f1_overall_and_by_class(run, pets):
    arguments = [*pets, "-p", "voc12", "--threshold", "0,5", "--per-class"]
    lines = words_of(run(*arguments, "--percent"))
    assert ["voc12", "75.0", "30.0", "42.9"] in lines  # 3 of 4, 3 of 10, and 6 / 14
    assert ["cat", "60.0", "75.0", "60.0", "66.7"] in lines
    assert ["dog", "40.0", "-", "0.0", "0.0"] in lines
    assert run(*arguments, "--percent", "--json")["results"][0]["metrics"]["P@0.5"] == 0.75
    assert "The highest is 0.9." in run(*pets, "--threshold", "25")
    assert "nan is not a number" in run(*pets, "--threshold", "nan", code=2)


def test_slices_show_their_sizes_in_every_form(run, pets):
    arguments = [*pets, "-p", "voc12", "--by", "light"]
    assert ["night", "5", "5", "0.4000"] in words_of(run(*arguments))
    assert ["day", "5", "5", "0.6000", "0.6000"] in words_of(run(*arguments, "-p", "voc12,pixel=0"))
    rows = list(csv.reader(io.StringIO(run(*arguments, "--csv"))))
    assert rows[0] == ["protocol", "slice", "images", "objects", "AP50", "signature"]
    assert [row[1:5] for row in rows[1:4:2]] == [["", "", "", "0.5"], ["night", "5", "5", "0.4"]]
    day, _ = run(*arguments, "--interval", "--resamples", 20, "--json")["slices"]
    assert (day["name"], day["images"], len(day["results"][0]["interval"])) == ("day", 5, 2)
    assert "Nearest: light" in run(*pets, "--by", "ligth", code=2)

    comparison = mapdiff.compare(mapdiff.load(*pets[1:]), "voc12", by="light")
    expected = {"val/voc12/AP50": 0.5, "val/voc12/day/AP50": 0.6, "val/voc12/night/AP50": 0.4}
    assert comparison.to_flat("val/") == pytest.approx(expected)
    assert [bar.get_width() for bar in comparison.plot().axes[0].patches] == pytest.approx(
        [0.5, 0.6, 0.4]
    )
    assert comparison.to_pandas(slices=True).loc[("night", "voc12"), "AP50"] == 0.4


def test_a_subset_says_what_it_left_out_and_an_empty_one_is_an_error(run, pets, write):
    assert "Only 1 of 2 classes are scored" in run(*pets, "--only-classes", "cat")
    write({"night.txt": "5.jpg\n6.jpg\n"})
    error = run(*pets, "--only-classes", "cat", "--only-images", "night.txt", "--json", code=2)
    assert error["error"]["code"] == "empty-subset"


def test_a_signature_alone_brings_its_geometry_back(run, write):
    truth, found = sample("mask", 1)
    write({"gt.json": truth, "dt.json": [{**row, "bbox": [0, 0, 9, 9]} for row in found]})
    arguments = ["compare", "gt.json", "dt.json", "--as-is", "--json"]
    (masks,) = run(*arguments, "-p", "coco", "--geometry", "mask")["results"]
    assert masks["metrics"]["AP"] > 0.1
    for protocol in (masks["signature"], masks["citation"]):
        assert run(*arguments, "-p", protocol)["results"][0]["metrics"] == masks["metrics"]


def test_a_benchmarks_metrics_come_first_in_a_table_of_their_own(run):
    scene = FIXTURES / "leaderboards" / "kitti" / "scene1"
    headers = [
        w[:4]
        for w in words_of(run("compare", scene / "label_2", scene / "results"))
        if w[:1] == ["protocol"]
    ]
    assert headers[:2] == [
        ["protocol", "AP/easy", "AP/moderate", "AP/hard"],
        ["protocol", "AP", "AP50", "AP75"],
    ]
