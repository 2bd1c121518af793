import json

import numpy as np
import pytest

import mapdiff
from tests.io.samples import CLASSES, EXPECTED, FOUND, IMAGES, OBJECTS, coco, frame, on
from tests.support import refusal


def values(*arguments, **options):
    result = mapdiff.evaluate(mapdiff.load(*arguments, **options), "voc12")
    return [metrics["AP50"] for metrics in result.per_class.values()]


def array(image, rows):
    table = [[*row[2:], CLASSES.index(row[1]) + 1] for row in on(image, rows)]
    return np.array(table, float).reshape(-1, len(rows[0]) - 1)


def test_frames_and_arrays():
    expected = list(EXPECTED.values())
    assert (
        values(
            frame(OBJECTS),
            frame(FOUND).set_index("image"),
            image_sizes=dict.fromkeys(IMAGES, (200, 100)),
        )
        == expected
    )
    assert values(coco(OBJECTS), {image: array(image, FOUND) for image in IMAGES}) == expected
    assert (
        values([array(i, OBJECTS) for i in IMAGES], [array(i, FOUND) for i in IMAGES]) == expected
    )
    rows = [
        [r["image_id"], *r["bbox"], r["score"], r["category_id"]]
        for r in coco(FOUND)["annotations"]
    ]
    assert values(coco(OBJECTS), np.array(rows)) == expected


def test_pycocotools_objects(write):
    from pycocotools.coco import COCO

    dataset = coco(OBJECTS) | {"info": {}}
    for place, row in enumerate(dataset["annotations"], 1):
        row["id"] = place
    write({"gt.json": json.dumps(dataset)})
    truth = COCO("gt.json")
    assert values(truth, truth.loadRes(coco(FOUND)["annotations"])) == list(EXPECTED.values())


def test_torch_ultralytics_and_supervision():
    import supervision
    import torch
    from ultralytics.engine.results import Results

    expected = list(EXPECTED.values())
    truth = [torch.tensor(array(image, OBJECTS)) for image in IMAGES]
    found = [
        torch.tensor(array(image, FOUND), dtype=torch.bfloat16, requires_grad=True)
        for image in IMAGES
    ]
    targets = [{"boxes": t[:, :4], "labels": t[:, 4].long()} for t in truth]
    predictions = [{"boxes": t[:, :4], "scores": t[:, 4], "labels": t[:, 5].long()} for t in found]
    assert values(targets, predictions) == expected

    # The model counts its classes the other way round: only the names say which is which.
    picture, names = np.zeros((100, 200, 3), np.uint8), {2: "dog", 1: "cat", 0: "bird"}
    results = [
        Results(picture, f"/data/{i}.jpg", names, boxes=torch.tensor(array(i, FOUND)))
        for i in IMAGES
    ]
    reversed_ids = coco(OBJECTS, class_ids=(2, 1))
    assert values(reversed_ids, iter(results)) == expected[::-1]
    detections = dict(
        zip(IMAGES, map(supervision.Detections.from_ultralytics, results), strict=True)
    )
    assert values(reversed_ids, detections) == expected[::-1]


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (np.zeros((3, 6)), "6 columns"),
        ([{"boxes": np.zeros((2, 4)), "labels": [1, 1]}], "[0]: it lacks 'scores'"),
        (
            {"007": {"boxes": np.zeros((2, 4)), "labels": [1], "scores": [1, 1]}},
            "2 boxes but 1 labels",
        ),
        ([array(image, FOUND) for image in IMAGES], "by image"),
        (3, "holds no boxes"),
    ],
)
def test_values_that_cannot_be_read(found, words):
    assert words in refusal(coco(OBJECTS), found).message


def test_lists_of_different_lengths_are_not_lined_up():
    truth, found = ([array(image, rows) for image in IMAGES] for rows in (OBJECTS, FOUND))
    assert "3 images" in refusal(truth, found[:2]).message
