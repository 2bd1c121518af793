from copy import deepcopy
from dataclasses import fields

import pytest

import mapdiff
from mapdiff.analysis.digest import detections_digest, differing_parts, label_digests
from mapdiff.data.dataset import Dataset, Federation, Images
from tests.support import as_is

TRUTH = {
    "images": [
        {"id": 1, "file_name": "a.jpg", "width": 90, "height": 90, "neg_category_ids": [2]},
        {"id": 2, "file_name": "b.jpg", "width": 90, "height": 90},
        {"id": 3, "file_name": "empty.jpg", "width": 90, "height": 90},
    ],
    "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}, {"id": 3, "name": "owl"}],
    "annotations": [
        {"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 10, 20, 20], "area": 400},
        {"id": 2, "image_id": 2, "category_id": 2, "bbox": [30, 30, 20, 20], "area": 400},
    ],
}
DETECTION = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 20, 20], "score": 0.9}


def changed_parts(truth):
    before, after = (label_digests(as_is((labels, [DETECTION]))) for labels in (TRUTH, truth))
    return differing_parts(before, after)


@pytest.mark.parametrize(
    ("section", "change", "part"),
    [
        ("annotations", {"difficult": 1}, "difficult"),
        ("annotations", {"ignore": 1}, "ignore"),
        ("annotations", {"iscrowd": 1}, "crowd"),
        ("annotations", {"area": 100}, "area"),
        ("annotations", {"bbox": [11, 10, 20, 20]}, "boxes"),
        ("annotations", {"category_id": 2}, "objects"),
        ("annotations", {"id": 0}, "annotation ids"),
        ("annotations", {"occlusion": 2}, "occlusion of objects"),
        ("images", {"not_exhaustive_category_ids": [1]}, "not exhaustive classes"),
        ("images", {"neg_category_ids": [3]}, "verified classes"),
        ("images", {"width": 25}, "image sizes"),
        ("images", {"crowdIndex": 0.9}, "crowdIndex of images"),
        ("categories", {"frequency": "r"}, "classes"),
    ],
)
def test_each_field_of_the_labels_is_in_the_digest(section, change, part):
    truth = deepcopy(TRUTH)
    truth[section][0].update(change)
    assert part in changed_parts(truth)


@pytest.mark.parametrize(("section", "part"), [("images", "images"), ("categories", "classes")])
def test_so_is_a_declared_image_or_class_without_objects(section, part):
    assert part in changed_parts({**TRUTH, section: TRUTH[section][:2]})


def test_other_ids_for_the_same_labels_are_the_same_labels():
    truth = deepcopy(TRUTH)
    for annotation in truth["annotations"]:
        annotation["id"] += 50
    assert changed_parts(truth) == []


def test_what_only_the_detections_bring_is_no_part_of_the_labels(write):
    labels = {f"gt/{name}.txt": "cat 10 10 30 30\n" for name in "abc"}
    detections = {f"dt/{name}.txt": "cat 0.9 10 10 30 30\n" for name in "abc"}
    write(labels | detections)
    before = mapdiff.load("gt", "dt")
    write({"dt/background.txt": "ant 0.5 10 10 30 30\n"})
    after = mapdiff.load("gt", "dt")
    assert (len(after.images), len(after.classes)) == (4, 2)
    assert label_digests(after) == label_digests(before)
    assert detections_digest(after) != detections_digest(before)


def test_no_field_of_a_dataset_is_overlooked():
    """A new field must be hashed in analysis/digest.py, unless it cannot move a number."""
    hashed = {"images", "classes", "objects", "detections", "federation", "names", "size"}
    hashed |= {"id_rank", "attributes", "listed", "verified", "partial", "frequency"}
    hashed |= {"unscored_classes"}
    without_effect = {"class_ids", "ids", "files", "findings", "geometry", "reading", "benchmark"}
    without_effect |= {"removed_objects"}
    without_effect |= {"dropped_classes"}
    names = {field.name for kind in (Dataset, Images, Federation) for field in fields(kind)}
    assert names == hashed | without_effect
