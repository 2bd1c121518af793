"""A benchmark's figure must survive other spellings of its files, and options on top of its preset."""

import json

import numpy as np
import pytest

import mapdiff
from tests.support import FIXTURES, assert_close, codes

SCENES = FIXTURES / "leaderboards"
KITTI = SCENES / "kitti" / "scene1"


def read(path):
    return json.loads(path.read_text())


def recorded(benchmark):
    """What the benchmark's own code gave for its first scene."""
    return read(SCENES / benchmark / "scene1" / "case.json")[0]


def kitti_as_coco(without=None):
    names, annotations, results = [], [], []
    files = sorted((KITTI / "label_2").glob("*.txt"))
    for image, file in enumerate(files):
        for path, rows in ((file, annotations), (KITTI / "results/data" / file.name, results)):
            for name, *fields in map(str.split, path.read_text().splitlines()):
                if name == without:
                    continue
                names += [name.lower()] * (name.lower() not in names)
                truncation, occlusion, _, x1, y1, x2, y2, *_, last = map(float, fields)
                row = {"truncation": truncation, "occlusion": occlusion}
                if rows is results:
                    row = {"score": last}
                row |= {"image_id": image, "category_id": names.index(name.lower())}
                rows.append(row | {"bbox": [x1, y1, x2 - x1, y2 - y1]})
    truth = {
        "images": [{"id": image} for image in range(len(files))],
        "categories": [{"id": label, "name": name} for label, name in enumerate(names)],
        "annotations": annotations,
    }
    return mapdiff.load(truth, results)


def test_dont_care_is_a_region_in_converted_labels():
    data, devkit = kitti_as_coco(), recorded("kitti")
    result = mapdiff.evaluate(data, "kitti")
    assert_close(result.metrics, devkit["expect"], 1e-9)
    assert "ignore-regions" not in codes(result)
    assert f"{devkit['expect']['AP/moderate']:.4f}" in str(mapdiff.explain(data, "kitti", "coco"))
    cars = mapdiff.evaluate(data.subset(classes=["car"]), "kitti")
    assert_close(cars.metrics, devkit["per_class"]["Car"], 1e-9)


def test_converted_labels_without_dont_care_get_a_finding():
    assert "ignore-regions" in codes(mapdiff.evaluate(kitti_as_coco(without="DontCare"), "kitti"))


@pytest.mark.parametrize("protocol", [[], ["-p", "kitti"]])
def test_cars_keep_their_threshold_when_another_class_gets_one(protocol, run):
    options = [*protocol, "--class-iou", "Pedestrian=0.5", "--json"]
    printed = run("compare", KITTI / "label_2", KITTI / "results", *options)
    assert_close(printed["results"][0]["metrics"], recorded("kitti")["expect"], 1e-9)


@pytest.mark.parametrize(
    ("text", "thresholds"),
    [
        ("kitti,class_iou=car:0.5", (("car", 0.5),)),
        ("kitti,class_iou=none", ()),
        ("kitti,class_iou=none,class_iou=cyclist:0.3", (("cyclist", 0.3),)),
        ("coco,class_iou=bus:0.6,class_iou=car:0.3", (("bus", 0.6), ("car", 0.3))),
    ],
)
def test_class_iou_changes_the_classes_that_it_names(text, thresholds):
    assert mapdiff.protocols.resolve(text).protocol.class_iou == thresholds


def test_a_class_that_a_subset_leaves_out_may_have_a_threshold():
    data = mapdiff.load(*mapdiff.demo_files()).subset(classes=["car"])
    plain = mapdiff.evaluate(data, "coco").metrics
    assert mapdiff.evaluate(data, "coco,class_iou=bus:0.3").metrics == plain
    with pytest.raises(mapdiff.InputError, match="No class is called buss"):
        mapdiff.evaluate(data, "coco,class_iou=buss:0.3")


@pytest.mark.parametrize("shift", [1, -1455])
def test_kaists_day_and_night_do_not_depend_on_the_ids(shift, real_data):
    folder = real_data / "kaist"
    truth = read(folder / "KAIST_annotation.json")
    for image in truth["images"]:
        image["id"] += shift
    for annotation in truth["annotations"]:
        annotation["image_id"] += shift
    results = [
        {"image_id": int(image) - 1 + shift, "category_id": 1, "bbox": box, "score": score}
        for image, *box, score in np.loadtxt(folder / "MLPD_result.txt", delimiter=",").tolist()
    ]
    result = mapdiff.evaluate(mapdiff.load(truth, results), "kaist")
    assert_close(result.metrics, read(folder / "case.json")[0]["expect"], 1e-9)


def citypersons():
    folder = SCENES / "citypersons" / "scene1"
    return read(folder / "val_gt.json"), read(folder / "val_dt.json")


def test_pedestrians_with_another_id_are_not_passed_over():
    truth, results = citypersons()
    for category in truth["categories"]:
        category["id"] -= 1
    for row in truth["annotations"] + results:
        row["category_id"] -= 1
    data = mapdiff.load(truth, results)
    with pytest.raises(mapdiff.InputError, match="--only-classes pedestrian"):
        mapdiff.compare(data)
    result = mapdiff.compare(data.subset(classes=["pedestrian"]))["citypersons"]
    assert_close(result.metrics, recorded("citypersons")["expect"], 1e-9)


def test_ignore_regions_that_are_marked_as_crowds():
    truth, results = citypersons()
    for annotation in truth["annotations"]:
        annotation["iscrowd"] = annotation.pop("ignore")
    data = mapdiff.load(truth, results)
    findings = mapdiff.evaluate(data, "citypersons").findings
    assert any("Add crowd=ignore" in finding.message for finding in findings)
    result = mapdiff.evaluate(data, "citypersons,crowd=ignore")
    assert_close(result.metrics, recorded("citypersons")["expect"], 1e-9)


def test_crowdposes_files_need_no_option():
    folder = SCENES / "crowdpose" / "scene1"
    (result,) = mapdiff.compare(mapdiff.load(folder / "gt.json", folder / "dt.json"))
    assert_close(result.metrics, recorded("crowdpose")["expect"], 1e-9)


def test_other_protocols_point_to_crowdpose(run):
    folder = SCENES / "crowdpose" / "scene1"
    assert "-p crowdpose" in run("doctor", folder / "gt.json", folder / "dt.json", code=2)


def test_thresholds_from_arange_have_ap75():
    data = mapdiff.load(*mapdiff.demo_files())
    ten = mapdiff.evaluate(data, mapdiff.Protocol(iou=np.arange(0.5, 1, 0.05)))
    assert ten.metrics["AP75"] == mapdiff.evaluate(data, mapdiff.Protocol(iou=0.75)).metrics["AP75"]


def test_the_papers_table_refuses_per_class(run):
    truth, detections = mapdiff.demo_files()
    printed = run("rank", truth, detections, detections, "--latex", "--per-class", code=2)
    assert "--only-classes" in printed
