import json
import pickle
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import mapdiff
from mapdiff.divergence.strategies import scenes
from mapdiff.integrations import accumulator
from mapdiff.protocols.presets import DEFAULTS
from tests.matching.test_against_oracle import mixtures
from tests.support import CASES, ROOT, case, codes

ABOUT_NO_BENCHMARK = {"class_iou": (), "class_list": "all", "subsets": "none"}


def per_image(dataset, results):
    """Predictions and a target for each image."""

    def columns(rows, image, **keys):
        rows = [row for row in rows if row["image_id"] == image["id"]]
        boxes = np.array([row["bbox"] for row in rows], float).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        values = {name: np.array([row.get(key, 0) for row in rows]) for name, key in keys.items()}
        return {"boxes": boxes, "image_id": image["id"], **values}

    flags = {name: name for name in ("iscrowd", "difficult", "ignore", "area")}
    return [
        (
            columns(results, image, labels="category_id", scores="score"),
            columns(dataset["annotations"], image, labels="category_id", **flags)
            | {"size": (256, 256)},
        )
        for image in dataset["images"]
    ]


def fed(dataset, images, protocols=None, **keywords):
    classes = {c["id"]: c["name"] for c in dataset["categories"]}
    metric = mapdiff.Accumulator(classes, protocols, **keywords)
    for batch in images:
        metric.update([found for found, _ in batch], [truth for _, truth in batch])
    return metric


def one_shot(dataset, images, protocols=None):
    found, truth = zip(*images, strict=True)
    data = mapdiff.load(truth, found, as_is=True)
    names = {str(c["id"]): c["name"] for c in dataset["categories"]}
    return [
        {names[label]: values for label, values in result.per_class.items()}
        for result in mapdiff.compare(data, protocols)
    ]


@pytest.mark.filterwarnings("ignore::mapdiff.InputWarning")
@settings(max_examples=100, phases=[Phase.generate])
@given(
    scenes({"ties", "crowds", "difficult", "ignore", "negative", "many"}),
    mixtures,
    st.integers(0, 999),
)
def test_any_split_merged_in_any_order_is_exactly_the_one_shot_result(scene, protocol, seed):
    dataset, results = scene.to_coco()
    images, rng = per_image(dataset, results), random.Random(seed)
    protocols = [
        replace(protocol, score_tie="stable", empty_classes="skip", **ABOUT_NO_BENCHMARK),
        "coco",
        "ultralytics",
    ]
    expected = one_shot(dataset, images, protocols)
    images += rng.sample(images, rng.randint(0, 1))  # as a sampler pads
    rng.shuffle(images)
    cut, other_cut = sorted(rng.randint(0, len(images)) for _ in range(2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(accumulator, "WAITING_BOXES", rng.choice([0, 1000]))
        keep = rng.choice([False, False, True])
        parts = [
            fed(dataset, [images[:cut], images[cut:other_cut]], protocols, keep_boxes=keep),
            fed(dataset, [images[other_cut:]], protocols, keep_boxes=keep),
        ]
    rng.shuffle(parts)
    merged = pickle.loads(pickle.dumps(parts[0])).merge(parts[1]).compute()
    for result, by_class in zip(merged, expected, strict=True):
        assert {name: result.per_class[name] for name in by_class} == by_class


def test_batches_give_the_real_tools_values_and_reset_forgets_them():
    dataset, results = case("random-crowds")
    metric = fed(dataset, [[image] for image in per_image(dataset, results)])
    for tool, row in (("pycocotools@2.0.11", "coco"), ("ultralytics@8.3.0", "ultralytics@8.3.0")):
        expected = CASES["random-crowds"]["expected"][tool]["AP"]
        assert metric.compute()[row].metrics["AP"] == pytest.approx(expected, abs=1e-9)
    metric.reset()
    assert metric.compute()["coco"].metrics["AP"] is None


@pytest.mark.parametrize("keep_boxes", [False, True])
def test_reset_forgets_a_batch_that_was_never_computed(keep_boxes):
    """A warm-up batch misses its cat, and the epoch finds its own: AP is 1, not a half."""
    cat = {"boxes": np.array([[0.0, 0, 50, 50]]), "labels": [0]}
    metric = mapdiff.Accumulator(["cat"], "voc12", keep_boxes=keep_boxes)
    metric.update([{"boxes": np.zeros((0, 4)), "labels": [], "scores": []}], [cat])
    metric.reset()
    metric.update([{**cat, "scores": [0.9]}], [cat])
    assert metric.compute()[0].metrics == {"AP50": 1}


def test_it_keeps_no_boxes_and_counts_a_repeated_image_once():
    box = {"boxes": np.array([[1234.5, 0, 2000, 10]]), "labels": [0]}
    metric = mapdiff.Accumulator(["cat"], "coco")
    metric.update([{**box, "scores": [0.5]}] * 2, [{**box, "image_id": "a.jpg"}] * 2)
    assert np.float64(1234.5).tobytes() not in pickle.dumps(metric)
    with pytest.warns(mapdiff.InputWarning):
        comparison = metric.compute()
    assert (comparison[0].metrics["AP"], codes(comparison)) == (1, ["image-repeated"])


def test_what_it_refuses():
    found, truth = (
        {"boxes": [[0, 0, 5, 5]], "labels": [0], "scores": [1]},
        {"boxes": [[0, 0, 5, 5]], "labels": [0]},
    )
    metric = mapdiff.Accumulator(["cat"], "coco")
    metric.update([found], [truth])
    for call, words in (
        (lambda: metric.merge(mapdiff.Accumulator(["cat"], "coco")), "needs an image_id"),
        (lambda: metric.merge(mapdiff.Accumulator(["dog"], "coco")), "classes and protocols"),
        (lambda: metric.update([found], [{**truth, "image_id": 1}]), "every target"),
        (
            lambda: metric.update([{**found, "labels": [1]}], [truth]),
            r"predictions\[0\], box 0: the label 1",
        ),
        (lambda: metric.update([{**found, "scores": [np.nan]}], [truth]), "NaN"),
        (
            lambda: mapdiff.Accumulator().update([found] * 2, [truth, {**truth, "labels": [0.5]}]),
            r"targets\[1\], box 0: the label 0.5 is not a whole number",
        ),
        (lambda: metric.update(found, truth), "a list with a dict for each image"),
        (lambda: metric.update([found], [[0, 0, 5, 5, 0]]), r"targets\[0\] must be a dict"),
        (lambda: mapdiff.evaluate(metric, "coco"), "keep_boxes=True"),
        (lambda: mapdiff.Accumulator(80), "a list of names"),
        (lambda: mapdiff.Accumulator({"cat": 0}), "a dict from label to name"),
        (lambda: mapdiff.Accumulator(["cat"], box_format="yolo"), "one of xywh, xyxy"),
    ):
        with pytest.raises(mapdiff.InputError, match=words):
            call()
    assert metric.compute()[0].metrics["AP"] == 1


def demo():
    return [json.loads(path.read_text()) for path in mapdiff.demo_files()]


def with_boxes(images, change, sides=(0, 1)):
    """The images with `change` applied to the corners of the predictions (0) or targets (1)."""
    return [
        [
            item | {"boxes": change(item["boxes"])} if n in sides else item
            for n, item in enumerate(pair)
        ]
        for pair in images
    ]


def as_xywh(corners):
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def as_cxcywh(corners):
    return np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])


@pytest.mark.filterwarnings("error::mapdiff.InputWarning")
@pytest.mark.parametrize(("box_format", "change"), [("xywh", as_xywh), ("cxcywh", as_cxcywh)])
def test_box_format_gives_pycocotools_number_without_a_warning(box_format, change):
    dataset, results = case("random-crowds")
    images = with_boxes(per_image(dataset, results), change)
    result = fed(dataset, [images], "coco", box_format=box_format).compute()[0]
    expected = CASES["random-crowds"]["expected"]["pycocotools@2.0.11"]["AP"]
    assert result.metrics["AP"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("keep_boxes", [False, True])
@pytest.mark.parametrize(
    ("change", "sides"),
    [
        (as_xywh, (0, 1)),
        (as_xywh, (0,)),
        (as_xywh, (1,)),
        (as_cxcywh, (0, 1)),
        (lambda corners: corners / 1280, (0,)),
        (lambda corners: corners / 1280, (0, 1)),
    ],
)
def test_boxes_in_another_layout_or_in_fractions_get_a_warning(change, sides, keep_boxes):
    dataset, results = demo()
    images = per_image(dataset, results)
    for _, target in images:
        del target["size"], target["area"]
    metric = fed(dataset, [with_boxes(images, change, sides)], "coco", keep_boxes=keep_boxes)
    with pytest.warns(mapdiff.InputWarning, match="box_format='xyxy', in pixels") as caught:
        assert metric.compute()[0].metrics["AP"] is not None
    assert [warning.filename for warning in caught] == [__file__]


def test_with_its_boxes_it_is_taken_by_the_verbs_and_needs_no_classes():
    dataset, results = case("random-crowds")
    metric = mapdiff.Accumulator()
    for found, truth in per_image(dataset, results):
        metric.update([found], [truth])
    expected = CASES["random-crowds"]["expected"]["pycocotools@2.0.11"]["AP"]
    assert mapdiff.evaluate(metric, "coco").metrics["AP"] == pytest.approx(expected, abs=1e-9)
    assert metric.compute()["coco"].metrics["AP"] == pytest.approx(expected, abs=1e-9)


def test_its_results_flatten_to_floats_that_loggers_take():
    box = {"boxes": [[0, 0, 10, 10]], "labels": [0]}
    metric = mapdiff.Accumulator(["cat"], ["coco", "ultralytics@8.3.0"])
    metric.update([{**box, "scores": [0.5]}], [box])
    flat = metric.compute().to_flat("val/")
    assert flat["val/coco/AP"] == flat["val/coco/APs"] == 1
    assert "val/coco/APl" not in flat  # undefined, since no object is large
    assert all(type(value) is float and "@" not in name for name, value in flat.items())


def test_evaluate_has_the_findings_of_compare():
    dataset, results = demo()
    half = {image["id"] for image in dataset["images"][::2]}
    data = mapdiff.load(dataset, [row for row in results if row["image_id"] in half])
    assert codes(mapdiff.evaluate(data, "coco")) == codes(mapdiff.compare(data, "coco"))
    assert len(half) in [finding.count for finding in mapdiff.evaluate(data, "coco").findings]


RANK = """
import pickle, sys
import torch.distributed as dist
from torch.utils.data import DistributedSampler
from tests.integrations.test_accumulator import case, fed, per_image

rank, folder = int(sys.argv[1]), sys.argv[2]
dist.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=2)
dataset, results = case("random-1")
images = per_image(dataset, results)
images = images[: len(images) - 1 + len(images) % 2]  # an odd number, so that the sampler pads
comparison = fed(dataset, [[images[index]] for index in DistributedSampler(images)]).compute()
with open(f"{folder}/{rank}", "wb") as file:
    pickle.dump((len(images), comparison), file)
dist.destroy_process_group()
"""


def test_two_real_ranks_each_get_the_single_process_result(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    ranks = [
        subprocess.Popen([sys.executable, "-c", RANK, str(rank), tmp_path], cwd=ROOT)
        for rank in (0, 1)
    ]
    assert [rank.wait(120) for rank in ranks] == [0, 0]
    dataset, results = case("random-1")
    for rank in "01":
        count, comparison = pickle.loads((tmp_path / rank).read_bytes())
        expected = one_shot(dataset, per_image(dataset, results)[:count], DEFAULTS)
        assert [result.per_class for result in comparison] == expected
        assert codes(comparison) == ["image-repeated"]


CAT = {"boxes": [[0, 0, 5, 5]], "labels": [0]}
DOG = {"boxes": [[0, 0, 5, 5]], "labels": [1]}
NOTHING = {"boxes": [], "labels": [], "scores": []}


def test_two_images_with_one_id_are_refused():
    def given(*targets):
        metric = mapdiff.Accumulator(["cat", "dog"], "coco")
        metric.update([NOTHING] * len(targets), [{**each, "image_id": 0} for each in targets])
        return metric

    for call in (
        lambda: given(CAT, DOG),
        lambda: given(CAT).update([NOTHING], [{**DOG, "image_id": 0}]),
        lambda: pickle.loads(pickle.dumps(given(CAT))).merge(given(DOG)),
    ):
        with pytest.raises(mapdiff.InputError, match="different labels have the image_id 0"):
            call()
    resized = {**CAT, "boxes": [[0, 0, 9, 9]]}
    with pytest.warns(mapdiff.InputWarning, match=r"reset\(\).*image-repeated"):
        given(CAT, resized).compute()


def test_an_id_of_none_is_no_id():
    metric = mapdiff.Accumulator(["cat"], "voc12")
    metric.update([{**CAT, "scores": [1]}, NOTHING], [{**CAT, "image_id": None}] * 2)
    assert metric.compute()[0].metrics["AP50"] == 0.5  # one of two is found


def test_predictions_in_another_order_are_refused():
    targets = [{**CAT, "image_id": 1}, {**DOG, "image_id": 2}]
    with pytest.raises(mapdiff.InputError, match=r"predictions\[0\] has the image_id 2"):
        mapdiff.Accumulator().update([{**each, "scores": [1]} for each in targets[::-1]], targets)


def test_examine_and_sweep_take_it_and_its_report_can_be_pickled():
    metric = mapdiff.Accumulator(["cat", "dog"], keep_boxes=True)
    metric.update([{**CAT, "scores": [0.3]}, NOTHING], [CAT, DOG])
    assert "class-without-detections" in codes(mapdiff.examine(metric))
    swept = mapdiff.sweep(metric, protocols="voc12", confidences=[0.1, 0.5])
    assert list(swept.to_flat().values()) == [0.5, 0]  # the cat is found, and then nothing
    report = mapdiff.report(metric)
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


def test_padding_rows_are_warned_of_where_no_list_of_classes_refuses_them():
    accumulator = mapdiff.Accumulator(protocols="coco")
    prediction = {"boxes": [[0, 0, 50, 50]], "labels": [0], "scores": [0.9]}
    accumulator.update([prediction], [{"boxes": [[0, 0, 50, 50], [0] * 4], "labels": [0, -1]}])
    with pytest.warns(mapdiff.InputWarning, match="padding"):
        accumulator.compute()


def test_scores_as_a_list_of_tensors_and_the_accumulator_as_coco():
    torch = pytest.importorskip("torch")
    boxes, scores = [[10.0, 10, 50, 50]], torch.tensor([0.5], requires_grad=True)
    for listed in (list(scores), list(scores.bfloat16())):
        metric = mapdiff.Accumulator(["a"], "coco", keep_boxes=True)
        target = {"boxes": boxes, "labels": [0]}
        metric.update([target | {"scores": listed}], [target])
        assert [row["score"] for row in mapdiff.to_coco(metric)[1]] == [0.5]
