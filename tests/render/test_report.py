import csv
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

import mapdiff
from tests.support import case

NAMES = [
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    "../../行人",
    "$a$",
    "__proto__",
    "a/b\\c:d\x00",
]


@pytest.fixture
def hostile(write):
    truth, found = (json.loads(path.read_text()) for path in mapdiff.demo_files())
    for category, name in zip(truth["categories"], NAMES, strict=True):
        category["name"] = name
    for image in truth["images"]:
        image["file_name"] = f"../<b>{image['id']}.jpg"
    write({"gt.json": truth, "dt.json": found, "out/mine.txt": "kept"})


def test_the_files_stay_inside_and_names_stay_text(hostile, run):
    run("report", "gt.json", "dt.json", "--out", "out")
    assert sorted(path.name for path in Path().iterdir()) == ["dt.json", "gt.json", "out"]
    assert Path("out/mine.txt").read_text() == "kept"
    assert "行人" in Path("out/mAP_summary.txt").read_text(encoding="utf-8")
    assert len(list(Path("out/pr_curves").iterdir())) == len(NAMES)
    texts = {
        text
        for path in Path("out").rglob("*.svg")
        for text in ElementTree.parse(path).getroot().itertext()
    }
    assert set(NAMES[:5]) <= texts
    for path in Path("out").rglob("*.csv"):
        cells = [
            cell
            for row in csv.reader(io.StringIO(path.read_text(encoding="utf-8")))
            for cell in row
        ]
        assert "=1+1" not in cells
    assert "'=1+1" in Path("out/classes.csv").read_text(encoding="utf-8")


def test_a_link_in_the_folder_leads_nothing_out(hostile, run, tmp_path):
    Path("elsewhere").mkdir()
    Path("out/pr_curves").symlink_to(tmp_path / "elsewhere")
    assert "is a link" in run("report", "gt.json", "dt.json", "--out", "out", code=2)
    assert not list(Path("elsewhere").iterdir())
    assert not Path("out/index.html").exists()


def test_mistakes_are_drawn_on_the_images(write, run):
    truth, found = case("false-first")
    write(
        {
            "gt.json": {**truth, "images": [{**truth["images"][0], "file_name": "a.jpg"}]},
            "dt.json": found,
        }
    )
    Path("images").mkdir()
    Image.new("RGB", (256, 256), (200, 0, 0)).save("images/a.png")
    for options, is_red in (([], False), (["--images", "images"], True)):
        run("report", "gt.json", "dt.json", "--out", "out", *options)
        red, green, _ = Image.open("out/error_analysis/false_positives_01.jpg").getpixel((200, 150))
        assert (red > 3 * green) == is_red
    assert "none of the images" in run(
        "report", "gt.json", "dt.json", "--out", "out", "--images", "out", code=2
    )


@pytest.mark.parametrize("side", [0, 1])
def test_a_report_with_nothing_on_one_side(side, tmp_path):
    truth, found = case("perfect")
    made = mapdiff.report(mapdiff.load(*[({**truth, "annotations": []}, found), (truth, [])][side]))
    made.save(tmp_path)
    assert "nothing to diagnose" in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_the_diagnosis_names_a_score_floor_and_loose_boxes():
    truth, found = (json.loads(path.read_text()) for path in mapdiff.demo_files())
    wide = [
        {**r, "bbox": [*r["bbox"][:2], r["bbox"][2] * 1.4, r["bbox"][3]]}
        for r in found
        if r["score"] > 0.5
    ]
    diagnosis = " ".join(mapdiff.report(mapdiff.load(truth, wide), "coco").diagnosis)
    assert "score floor of 0.5" in diagnosis
    assert "Boxes are loose" in diagnosis
