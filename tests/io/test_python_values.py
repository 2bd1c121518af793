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


def ap(truth, found, **options):
    return mapdiff.evaluate(mapdiff.load(truth, found, **options), "coco").metrics


@pytest.mark.parametrize("formats", [["XYWH"] * 2, ["CXCYWH"] * 2, ["XYWH", "XYXY"]])
def test_torchvisions_bounding_boxes_say_their_format(formats):
    import torch
    from torchvision import ops, tv_tensors

    corners = torch.tensor([[10.0, 20, 70, 90], [30, 5, 90, 60]])
    targets = [
        {
            "boxes": tv_tensors.BoundingBoxes(
                ops.box_convert(corners, "xyxy", name.lower()), format=name, canvas_size=(100, 200)
            ),
            "labels": [0, 1],
        }
        for name in formats
    ]
    found = [{"boxes": corners, "labels": [0, 1], "scores": [0.9, 0.8]}] * 2
    assert ap(targets, found)["AP"] == 1
    assert mapdiff.load(targets, found).images.size[:, 0].tolist() == [200, 100]


def test_torchvisions_rotated_boxes_turn_by_degrees_anticlockwise():
    from torchvision import tv_tensors

    boxes = tv_tensors.BoundingBoxes(
        [[50.0, 50, 60, 10, 45]], format="CXCYWHR", canvas_size=(99, 99)
    )
    along, across = np.array([30, -30]) / 2**0.5, np.array([5, 5]) / 2**0.5  # y points down
    corners = 50 + np.array([along + across, along - across, -along - across, across - along])
    found = [{"corners": corners[None], "labels": [0], "scores": [0.9]}]
    assert ap([{"boxes": boxes, "labels": [0]}], found)["AP"] == 1


@pytest.mark.parametrize("letterboxed", [False, True])
def test_ultralytics_masks_are_read_as_pixels_so_a_ring_keeps_its_hole(letterboxed):
    import torch
    from ultralytics.engine.results import Results

    ring = torch.zeros(1, 100, 200)
    ring[:, 20:80, 40:120] = 1
    ring[:, 30:70, 50:110] = 0
    # Half the size, with 7 rows of padding above and below.
    masks = torch.nn.functional.pad(ring[:, ::2, ::2], (0, 0, 7, 7)) if letterboxed else ring
    boxes = torch.tensor([[40, 20, 120, 80, 0.9, 0]])
    picture = np.zeros((100, 200, 3), np.uint8)
    result = Results(picture, "a.jpg", {0: "ring"}, boxes=boxes, masks=masks)
    assert ap({"a.jpg": {"masks": ring, "labels": [0]}}, [result], geometry="mask")["AP"] == 1


def test_an_area_of_zero_is_not_given():
    box = {"boxes": [[0, 0, 100, 100]], "labels": [0]}
    metrics = ap([{**box, "area": [0]}], [{**box, "scores": [1]}])
    assert (metrics["APs"], metrics["APl"]) == (None, 1)


@pytest.mark.parametrize("names", [{2: "cat", 0: "dog"}, {"0": "dog", "2": "cat"}])
def test_class_names_may_be_a_dict_by_index(names):
    boxes = [[0, 0, 10, 10], [50, 50, 90, 90]]
    truth = [{"boxes": boxes, "labels": ["cat", "dog"]}]
    found = [{"boxes": boxes, "labels": [2, 0], "scores": [1, 1]}]
    assert ap(truth, found, class_names=names)["AP"] == 1


@pytest.mark.parametrize(
    ("found", "options", "words"),
    [
        (None, {}, "of type NoneType"),
        (np.float64(3), {}, "Give a path"),
        (["a.json", "b.json"], {}, "of type str"),
        ([None], {}, "a dict with boxes and labels"),
        ([{"boxes": [[0, 0, 1, 1]], "labels": [1], "scores": ["high"]}], {}, "high"),
        (coco(FOUND), {"class_names": 3}, "a list of names"),
        (coco(FOUND), {"class_names": {"cat": 0}}, "a dict from index to name"),
        (coco(FOUND), {"box_format": "xywh"}, "no keyword box_format"),
        (coco(FOUND), {"boxes": 4}, "boxes takes text"),
        (coco(FOUND), {"image_sizes": 640}, "image"),
        (coco(FOUND), {"only_classes": 3}, "classes"),
        (coco(FOUND), {"sigmas": 3, "geometry": 3}, "geometry takes text"),
    ],
)
def test_a_wrong_type_or_keyword_says_what_is_wanted(found, options, words):
    assert words in refusal(coco(OBJECTS), found, **options).message


def test_two_lists_of_dicts_pair_up_where_only_the_targets_have_ids():
    boxes = [{"boxes": [[x, 0, x + 5, 5]], "labels": [0]} for x in (0, 20)]
    targets = [{**each, "image_id": key} for each, key in zip(boxes, (9, 4), strict=True)]
    predictions = [{**each, "scores": [0.9]} for each in boxes]
    assert values(targets, predictions) == [1]
    with pytest.raises(mapdiff.InputError, match="The other side names its images"):
        mapdiff.load(targets, predictions[:1])


@pytest.mark.parametrize(
    ("truth", "found", "words"),
    [
        ([[0, 0, 5, 5, 0], [0, 0, 0, 0, -1]], [[0, 0, 5, 5, 0.9, 0]], "box 1 is padding"),
        ([[0, 0, 5, 5, 0], [-1] * 5], [[0, 0, 5, 5, 0.9, 0]], "box 1 is padding"),
        ([[0, 0, 5, 5, 0]], [[0, 0, 5, 5, 0, 0.9]], "score, class, but its last is not whole"),
    ],
)
def test_arrays_with_padding_or_other_columns_are_refused(truth, found, words):
    with pytest.raises(mapdiff.InputError, match=words):
        mapdiff.load([np.array(truth)], [np.array(found)])
