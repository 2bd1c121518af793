"""Suspect labels: faults are planted in real labels, and must come to the top of the list."""

from dataclasses import replace

import numpy as np
import pytest

import mapdiff
from mapdiff.analysis.errors import suspect_columns
from mapdiff.divergence.probes import scene
from mapdiff.divergence.scene import FAR, SQUARE, Detection, Object
from tests.support import as_is

KINDS = ("missing label", "duplicate label", "wrong label")


def coco_pair(folder):
    labels, sizes = folder / "labels", folder / "image_sizes.csv"
    return mapdiff.to_coco(mapdiff.load(labels, folder / "predictions.json", image_sizes=sizes))


def plant(truth, kinds, each, seed):
    """The labels with faults in them, and the kind and the original label of each fault."""
    rng = np.random.default_rng(seed)
    labels = {label["id"]: label for label in truth["annotations"]}
    classes = sorted({label["category_id"] for label in labels.values()})
    chosen = rng.choice(list(labels), each * len(kinds), replace=False).tolist()
    planted = [(kind, labels[id_]) for kind, id_ in zip(kinds * each, chosen, strict=True)]
    for kind, label in planted:
        if kind == "missing label":
            del labels[label["id"]]
        elif kind == "wrong label":
            other = rng.choice([c for c in classes if c != label["category_id"]])
            labels[label["id"]] = label | {"category_id": int(other)}
        else:  # drawn again, so a few percent off
            box = label["bbox"] + rng.normal(0, 0.02, 4) * np.tile(label["bbox"][2:], 2)
            copy = 10**6 + label["id"]
            labels[copy] = label | {"id": copy, "bbox": box.tolist()}
    return truth | {"annotations": list(labels.values())}, planted


def iou(suspect, label):
    x, y, width, height = label["bbox"]
    across = min(suspect.x2, x + width) - max(suspect.x1, x)
    down = min(suspect.y2, y + height) - max(suspect.y1, y)
    shared = max(across, 0) * max(down, 0)
    return shared / (
        width * height + (suspect.x2 - suspect.x1) * (suspect.y2 - suspect.y1) - shared
    )


def share_planted(truth, detections, kinds, each, seed=0):
    faulty, planted = plant(truth, kinds, each, seed)
    names = {image["id"]: image["file_name"] for image in truth["images"]}
    top = mapdiff.suspect_labels(as_is((faulty, detections))).to_pandas()[: len(planted)]
    listed = sum(
        any(
            (row.suspect, row.image) == (kind, names[label["image_id"]]) and iou(row, label) >= 0.5
            for row in top.itertuples()
        )
        for kind, label in planted
    )
    return listed / len(planted)


@pytest.mark.parametrize("kinds", [KINDS, *[(kind,) for kind in KINDS]], ids="+".join)
def test_planted_faults_top_the_list(real_data, kinds):
    assert share_planted(*coco_pair(real_data / "teeth"), kinds, each=60 // len(kinds)) >= 0.8


@pytest.fixture
def one_of_each():
    """Twelve images that are right, then one with each fault, then three that only look faulty."""
    beside = (SQUARE[0] + 0.5, *SQUARE[1:])
    objects = [Object(SQUARE, image) for image in range(1, 13)]
    objects += [Object(FAR, 13), Object(SQUARE, 14), Object(beside, 14), Object(SQUARE, 15, 2)]
    detections = [Detection(SQUARE, 0.9, image) for image in range(1, 16)]
    detections.append(Detection(beside, 0.9, 13))  # a second one on the same unlabelled object
    objects += [Object(SQUARE, 16), Object(beside, 16)]  # the model sees two objects as well
    detections += [Detection(SQUARE, 0.9, 16), Detection(beside, 0.9, 16)]
    detections.append(Detection(FAR, 0.1, 16))  # not sure of it
    return as_is(scene(objects, detections).to_coco())


def test_each_kind_is_named_once_on_the_right_row(one_of_each):
    by_detection, by_annotation = suspect_columns(one_of_each)
    assert {row: word for row, word in enumerate(by_detection) if word} == {12: "missing label"}
    assert {row: word for row, word in enumerate(by_annotation) if word} == {
        14: "duplicate label",
        15: "wrong label",
    }


def test_a_label_of_a_class_that_is_left_out_is_not_missing(one_of_each):
    """Image 15's detection is on a label of the other class. Image 13's is on none."""
    names, first_class = one_of_each.images.names, one_of_each.classes[0]
    subsets = [
        one_of_each.subset(classes=[first_class]),
        one_of_each.subset(classes=[first_class], images=names[2:]),
        one_of_each.subset(classes=[first_class]).subset(images=names[2:]),
    ]
    for data in subsets:
        rows = mapdiff.suspect_labels(data).to_pandas()
        assert rows[rows.suspect == "missing label"].image.tolist() == [names[12]]


def test_the_scale_of_the_scores_does_not_matter(one_of_each):
    detections = one_of_each.detections
    logits = replace(one_of_each, detections=replace(detections, score=detections.score * 9 - 20))
    assert mapdiff.suspect_labels(logits).ranked == mapdiff.suspect_labels(one_of_each).ranked != []
