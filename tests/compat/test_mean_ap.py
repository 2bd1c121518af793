import copy
import pickle

import numpy as np
import pytest
import torch
import torchmetrics
from pycocotools import mask as coco_mask
from torchmetrics.detection import MeanAveragePrecision as Original
from torchvision.ops import box_convert

import mapdiff
from mapdiff.compat import MeanAveragePrecision
from tests.compat.scenes import HEIGHT, WIDTH, coded, pick, polygon_in, scene
from tests.support import CASES, case

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


def tensors(dataset, results, box_format="xyxy", dtype=torch.float32, masks=False, more=()):
    """Predictions and targets, with a dict for each image."""

    def columns(records, image, names):
        own = [record for record in records if record["image_id"] == image["id"]]
        boxes = torch.tensor([r["bbox"] for r in own], dtype=torch.float64).view(-1, 4)
        item = {
            "boxes": box_convert(boxes, "xywh", box_format).to(dtype),
            "labels": torch.tensor([r["category_id"] for r in own], dtype=torch.int64),
        }
        for name in names:
            item[name] = torch.tensor([r[name.removesuffix("s")] for r in own])
        if masks:
            bitmaps = [coco_mask.decode(coded(polygon_in(r["bbox"]))) for r in own]
            item["masks"] = torch.tensor(np.reshape(bitmaps, (-1, HEIGHT, WIDTH))).bool()
        return item

    return (
        [columns(results, image, ["scores"]) for image in dataset["images"]],
        [columns(dataset["annotations"], image, more) for image in dataset["images"]],
    )


def assert_same(ours, theirs, context=None):
    assert list(ours) == list(theirs), context
    for key, expected in theirs.items():
        if key.endswith("ious"):
            assert list(ours[key]) == list(expected), context
            for pair, iou in expected.items():
                assert np.array_equal(ours[key][pair], iou), (context, pair)
        else:
            message = f"{key}, {context}: {ours[key]} for {expected}"
            torch.testing.assert_close(ours[key], expected, rtol=0, atol=1e-12, msg=message)


def random_arguments(rng):
    options = {
        "box_format": ["xywh", "cxcywh"],
        "iou_type": ["segm", ("bbox", "segm"), ("segm", "bbox")],
        "iou_thresholds": [[0.5], [0.75, 0.3, 0.5], [0.0, 0.1, 1.0]],
        "rec_thresholds": [[0.0, 0.5, 1.0], np.sort(rng.random(9)).tolist()],
        "max_detection_thresholds": [[1, 2, 3], [300, 1, 100], [1, 100, 100]],
        "class_metrics": [True],
        "extended_summary": [True],
        "average": ["micro"],
        "backend": ["faster_coco_eval"],
    }
    return {name: pick(rng, values) for name, values in options.items() if rng.random() < 0.4}


def test_random_arguments_give_the_originals_keys_and_values(examples=40):
    for seed in range(examples):
        rng = np.random.default_rng(seed)
        arguments = random_arguments(rng)
        preds, target = tensors(
            *scene(rng),
            arguments.get("box_format", "xyxy"),
            pick(rng, [torch.float32] * 3 + [torch.float64, torch.float16, torch.bfloat16]),
            masks="iou_type" in arguments,
            more=pick(rng, [(), ("iscrowd", "area")]),
        )
        for item in target[::2]:
            item["area"] = torch.zeros(len(item["labels"]))
        metrics = MeanAveragePrecision(**arguments), Original(**arguments)
        for metric in metrics:
            metric.update(preds[:2], target[:2])
            metric.update(preds[2:], target[2:])
        assert_same(*(metric.compute() for metric in metrics), (seed, arguments))


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_nothing_at_all_and_nothing_on_one_side(iou_type):
    preds, target = tensors(*scene(np.random.default_rng(0)), masks=True)
    no_preds, no_target = ([{k: v[:0] for k, v in i.items()} for i in s] for s in (preds, target))
    for batch in ([], []), (no_preds, target), (preds, no_target), (no_preds, no_target):
        metrics = [
            m(iou_type=iou_type, class_metrics=True) for m in (MeanAveragePrecision, Original)
        ]
        assert_same(*(metric(*batch) for metric in metrics))


def test_forward_reset_clone_pickle_and_a_collection():
    preds, target = tensors(*scene(np.random.default_rng(2), images=8))

    def values(kind):
        both = {"all": kind(), "loose": kind(iou_thresholds=[0.3])}
        collection = torchmetrics.MetricCollection(both, prefix="val/").clone().to("cpu")
        collection.update(preds, target)
        collection.reset()
        steps = [collection(preds[:4], target[:4]), collection(preds[4:], target[4:])]
        return [*steps, pickle.loads(pickle.dumps(collection)).compute()]

    for ours, theirs in zip(values(MeanAveragePrecision), values(Original), strict=True):
        assert_same(ours, theirs)


def test_it_copies_the_callers_tensors():
    preds, target = tensors(*scene(np.random.default_rng(2)), "xywh", torch.float64)
    expected = Original("xywh")(copy.deepcopy(preds), target)
    metric = MeanAveragePrecision("xywh")
    metric.update(preds, target)
    for item in preds:
        item["boxes"].zero_(), item["labels"].zero_()
    assert_same(metric.compute(), expected)


@pytest.mark.parametrize(
    ("protocol", "tool"), [("ultralytics@8.3.0",) * 2, ("coco", "pycocotools@2.0.11")]
)
def test_a_protocol_gives_its_real_tools_number_under_the_same_keys(protocol, tool):
    batch = tensors(*case("random-crowds"), dtype=torch.float64, more=("iscrowd", "area"))
    values = MeanAveragePrecision(protocol=protocol, class_metrics=True)(*batch)
    expected = CASES["random-crowds"]["expected"][tool]
    assert list(values) == list(Original(class_metrics=True)(*batch))
    assert values["map"] == pytest.approx(expected["AP"], abs=1e-7)
    assert values["map_50"] == pytest.approx(expected["AP50"], abs=1e-7)
    by_class = values["map_per_class"]
    assert by_class[by_class >= 0].mean() == pytest.approx(expected["AP"], abs=1e-6)


def test_a_protocol_with_one_threshold_has_its_ap_as_map():
    target = {"boxes": torch.tensor([[0.0, 0, 10, 10], [50, 50, 60, 60]]), "labels": [0, 0]}
    found = {"boxes": target["boxes"][:1], "labels": [0], "scores": [0.9]}
    values = MeanAveragePrecision(protocol="voc07")([found], [target])
    assert values["map"] == values["map_50"] == pytest.approx(6 / 11)  # recall 0, 0.1, ... 0.5
    assert values["map_75"] == -1


@pytest.mark.parametrize(
    "arguments",
    [
        {"box_format": "yolo"},
        {"iou_type": "keypoints"},
        {"iou_thresholds": 0.5},
        {"max_detection_thresholds": [100]},
        {"average": "weighted"},
        {"class_metric": True},
        {"protocol": "cocoa"},
        {"protocol": "coco", "iou_thresholds": [0.5]},
    ],
)
def test_bad_arguments_are_value_errors(arguments):
    with pytest.raises(ValueError, match=r"\w"):
        MeanAveragePrecision(**arguments)


def test_misread_boxes_and_the_originals_faults_get_warnings():
    dataset, results = scene(np.random.default_rng(2), images=12)
    for arguments, batch, words in (
        ({}, tensors(dataset, results, "xywh"), "box_format='xyxy'"),
        ({"iou_type": "segm"}, tensors(dataset, results, masks=True), "images-skipped"),
        ({"max_detection_thresholds": [1, 1, 2]}, tensors(dataset, results), "summary-cap"),
        ({"max_detection_thresholds": [1, 1, 2]}, tensors(dataset, results), "over-cap"),
    ):
        metric = MeanAveragePrecision(**arguments)
        with pytest.warns(mapdiff.InputWarning) as caught:
            metric(*batch), metric(*batch)
        assert sum(words in str(warning.message) for warning in caught) == 1


def test_its_files_give_the_original_the_same_number(write):
    batch = tensors(*scene(np.random.default_rng(2)))
    metric = MeanAveragePrecision()
    metric.update(*batch)
    metric.tm_to_coco("saved")
    data = mapdiff.load("saved_target.json", "saved_preds.json", as_is=True)
    expected = Original()(*batch)["map"].item()
    assert mapdiff.evaluate(data, "torchmetrics").metrics["AP"] == pytest.approx(expected, abs=1e-7)
    assert len(metric.coco_to_tm("saved_preds.json", "saved_target.json")[1]) > 0


def test_a_compute_group_is_refused():
    metrics = {"a": MeanAveragePrecision(), "b": MeanAveragePrecision(iou_thresholds=[0.3])}
    collection = torchmetrics.MetricCollection(metrics, compute_groups=[["a", "b"]])
    collection.update(*tensors(*scene(np.random.default_rng(5))))
    with pytest.raises(mapdiff.InputError, match="compute_groups"):
        collection.compute()


def test_labels_may_be_booleans():
    batch = tensors(*scene(np.random.default_rng(5)))
    for item in (*batch[0], *batch[1]):
        item["labels"] = item["labels"] % 2 == 0
    assert MeanAveragePrecision()(*batch)["map"] == pytest.approx(Original()(*batch)["map"].item())
