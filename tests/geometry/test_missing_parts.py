"""Masks and poses whose records lack a box or a shape, or hold one that does not fit."""

import pytest

import mapdiff
from mapdiff.references.tools import pycocotools
from tests.geometry.samples import coded, sample
from tests.support import assert_close, codes, refusal


def metrics(truth, found, geometry):
    return mapdiff.evaluate(mapdiff.load(truth, found, geometry=geometry), "pycocotools").metrics


def expected(truth, found, geometry):
    return pycocotools.evaluate(truth | {"info": {"geometry": geometry}}, found).metrics


def findings(truth, found, geometry):
    return codes(mapdiff.compare(mapdiff.load(truth, found, geometry=geometry), "coco"))


@pytest.mark.parametrize("every", [1, 2])
def test_the_box_of_a_pose_is_around_its_labelled_points(every):
    truth, found = sample("keypoints", 2, images=8, special=False)
    for record in truth["annotations"]:
        points = record["keypoints"]
        for at in range(0, 51, 3):
            if not points[at + 2]:
                points[at : at + 2] = 0, 0
        xs, ys = ([value for value in points[axis::3] if value] for axis in (0, 1))
        record["bbox"] = [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]
        record["area"] = record["bbox"][2] * record["bbox"][3]
    bare = [dict(record) for record in truth["annotations"]]
    for record in bare[::every]:
        del record["bbox"], record["area"]
    ours = metrics(truth | {"annotations": bare}, found, "keypoints")
    assert_close(ours, expected(truth, found, "keypoints"), 1e-12)


def test_a_label_with_neither_a_box_nor_a_point():
    truth, found = sample("keypoints", 2, special=False)
    truth["annotations"][3].update(bbox=[], keypoints=[0] * 51, num_keypoints=0)
    assert "annotations[3]" in refusal(truth, found).message


def test_one_mask_without_a_box_leaves_the_others_theirs():
    truth, found = sample("mask", 2, images=8)
    found = [record | {"bbox": [0, 0, 50, 50]} for record in found]
    image = truth["images"][0]
    last = found[0] | {"segmentation": coded([[0, 0, 9, 0, 9, 9, 0, 9]], image), "score": 0.99}
    ours = metrics(truth, [*found, last | {"bbox": []}], "mask")
    assert_close(ours, expected(truth, [*found, last | {"bbox": [0, 0, 9, 9]}], "mask"), 1e-12)


def test_boxes_that_do_not_fit_their_masks():
    truth, found = sample("mask", 2, images=8)
    extents = mapdiff.load(truth, found).detections.boxes
    for boxes, is_apart in ((extents.xywh(), False), (extents.xyxy(), True)):
        boxed = [row | {"bbox": box} for row, box in zip(found, boxes.tolist(), strict=True)]
        assert ("boxes-apart" in findings(truth, boxed, "mask")) == is_apart


def test_labels_with_an_empty_mask():
    truth, found = sample("mask", 2, special=False)
    assert "unfindable-objects" not in findings(truth, found, "mask")
    truth["annotations"][3]["segmentation"] = []
    assert "unfindable-objects" in findings(truth, found, "mask")


def test_poses_that_pycocotools_would_size_by_their_masks():
    truth, found = sample("keypoints", 2)
    mask = coded([[0, 0, 9, 0, 9, 9]], truth["images"][0])
    assert "pose-size" in findings(truth, [row | {"segmentation": mask} for row in found], "pose")


@pytest.mark.parametrize(
    ("geometry", "unused"),
    [("keypoints", {"segmentation": [1, 2, 3, 4, 5, 6]}), ("mask", {"keypoints": [[1, 2, 2]]})],
)
def test_a_field_of_another_geometry_may_hold_anything(geometry, unused):
    truth, found = sample(geometry, 2)
    odd = truth | {"annotations": [record | unused for record in truth["annotations"]]}
    assert_close(metrics(odd, found, geometry), expected(truth, found, geometry), 1e-12)


def test_masks_alone_asked_for_as_boxes():
    assert "--geometry mask" in refusal(*sample("mask", 2), geometry="box").message


def test_boxes_that_come_after_a_very_long_first_mask(write):
    truth, found = sample("mask", 2)
    boxes = mapdiff.load(truth, found).detections.boxes.xywh().tolist()
    found = [row | {"bbox": box} for row, box in zip(found, boxes, strict=True)]
    found[0]["segmentation"] = [[1.0] * 30_000]
    write({"dt.json": found})
    assert len(mapdiff.load(truth, "dt.json", geometry="box").detections) == len(found)
