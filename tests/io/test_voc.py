import pytest

import mapdiff
from tests.support import refusal


def xml(*objects):
    items = "".join(
        f"<object><name>{name}</name><difficult>{difficult}</difficult>"
        "<part><name>head</name><bndbox><xmin>1</xmin></bndbox></part>"
        f"<bndbox><xmin>{x}</xmin><ymin>10</ymin><xmax>{x + 20}</xmax><ymax>30</ymax></bndbox></object>"
        for name, x, difficult in objects
    )
    return f"<annotation><size><width>0</width><height>0</height></size>{items}</annotation>"


@pytest.fixture
def devkit(write):
    write(
        {
            "VOC/Annotations/001.xml": xml(("traffic_light", 10, 0), ("traffic_light", 50, 1)),
            "VOC/Annotations/002.xml": xml(("traffic_light", 10, 0)),
            "VOC/Annotations/003.xml": xml(("traffic_light", 10, 0), ("cat", 10, 0)),
            "VOC/ImageSets/Main/val.txt": "001\n002\n",
            "VOC/ImageSets/Main/cat_val.txt": "001 -1\n002 -1\n",
            "VOC/ImageSets/Main/train.txt": "003\n",
            "VOC/ImageSets/Main/trainval.txt": "001\n002\n003\n",
            "out/comp4_det_test_traffic_light.txt": "001 0.9 50 10 70 30\n001 0.8 10 10 30 30\n",
        }
    )


@pytest.mark.parametrize(
    ("flag", "ap"), [("1", 1), ("true", 1), ("True", 1), ("0", 0.5), ("False", 0.5), ("", 0.5)]
)
def test_the_spellings_of_difficult(write, flag, ap):
    """One of two cats is found. The other counts unless it is difficult."""
    write({"gt/001.xml": xml(("cat", 10, 0), ("cat", 50, flag))})
    write({"out/comp4_det_test_cat.txt": "001 0.9 10 10 30 30\n"})
    assert mapdiff.evaluate(mapdiff.load("gt", "out"), "voc12").metrics == {"AP50": ap}


@pytest.mark.parametrize("labels", ["VOC", "VOC/Annotations"])
def test_the_split_is_the_smallest_that_has_the_detections(devkit, labels):
    data = mapdiff.load(labels, "out")
    assert data.images.names == ("001", "002")
    # The first detection is on a difficult object; the second finds one of the other two.
    assert mapdiff.evaluate(data, "voc12").per_class == {"traffic_light": {"AP50": 0.5}}


def test_a_split_by_name_by_file_or_by_the_results_file_name(devkit, write):
    write({"mine.txt": "001.jpg\n"})
    assert len(mapdiff.load("VOC", "out", split="mine.txt").images) == 1
    assert len(mapdiff.load("VOC", "out", split="trainval").images) == 3
    assert "train, trainval, val" in refusal("VOC", "out", split="dev").message
    write({"all/comp4_ab12_det_trainval_cat.txt": "001 0.9 1 1 5 5"})
    assert len(mapdiff.load("VOC", "all").images) == 3


def test_json_detections_with_indices_meet_the_classes_in_alphabetical_order(devkit):
    found = [{"image_id": 3, "category_id": 0, "bbox": [10, 10, 20, 20], "score": 1}]
    # One number cannot show whether the two classes count from 0 or from 1.
    assert ["--classes", "alphabetical0"] in map(list, refusal("VOC", found).choices)
    found.append({"image_id": 3, "category_id": 1, "bbox": [70, 70, 5, 5], "score": 0.5})
    result = mapdiff.evaluate(mapdiff.load("VOC", found), "voc12")
    assert result.per_class == {"cat": {"AP50": 1.0}, "traffic_light": {"AP50": 0.0}}


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("VOC/Annotations/002.xml", "<annotation>\n<object>", "line 2"),
        ("VOC/Annotations/002.xml", xml(("a", 1, 0)).replace("ymax", "y"), "object 1"),
        ("VOC/Annotations/002.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation/>', "entities"),
        ("out/comp4_det_test_traffic_light.txt", "001 0.9 1 1 5 5\n\n001 0.9 1 1 5", "line 3"),
        ("out/comp4_det_val_traffic_light.txt", "001 0.9 1 1 5 5", "Keep one run"),
    ],
)
def test_faults_are_named_with_their_place(devkit, write, name, text, words):
    write({name: text})
    message = refusal("VOC", "out").message
    assert name.rpartition("/")[2] in message
    assert words in message
