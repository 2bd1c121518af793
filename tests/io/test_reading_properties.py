"""The format does not change the number, and the detections' quality does not change the Reading."""

import contextlib
import io
import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import mapdiff
from mapdiff.io.joining import join
from mapdiff.io.options import Options
from mapdiff.io.sides import read_both
from tests.cases import FIXTURES, cases_in
from tests.io import scenes, writers
from tests.io.scenes import DETECTION_WRITERS, LABEL_WRITERS

SIZE = (scenes.WIDTH, scenes.HEIGHT)
PAIRS = [(labels, detections) for labels in LABEL_WRITERS for detections in DETECTION_WRITERS]
every_pair = pytest.mark.parametrize(("labels", "detections"), PAIRS)
# Every format against one with class ids and one without.
many_pairs = pytest.mark.parametrize(
    ("labels", "detections"),
    [pair for pair in PAIRS if pair[0] in ("coco", "voc") or pair[1] in ("results", "yolo")],
)


def load(write, labels, detections, objects, predicted, **options):
    (gt, write_labels), (dt, write_detections) = (
        LABEL_WRITERS[labels],
        DETECTION_WRITERS[detections],
    )
    write(write_labels(objects) | write_detections(predicted))
    return mapdiff.load(gt, dt, image_sizes=SIZE, **options)


@cache
def by_pycocotools(seed, use_classes=True):
    objects, predicted = scenes.scene(seed)
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = scenes.coco(objects) | {"info": {}}
        for record in truth.dataset["annotations"]:
            record.update(area=record["bbox"][2] * record["bbox"][3], iscrowd=0)
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(scenes.results(predicted)), "bbox")
        evaluation.params.useCats = use_classes
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[0]


@every_pair
def test_a_scene_in_any_two_formats_gives_one_number(write, labels, detections):
    seed = PAIRS.index((labels, detections)) % 3
    data = load(write, labels, detections, *scenes.scene(seed))
    assert mapdiff.evaluate(data).metrics["AP"] == pytest.approx(by_pycocotools(seed), abs=1e-9)


def worse_models(predicted, rng):
    """Detections on the same images whose boxes, scores and classes are noise, in several ways."""
    yield [scenes.random_box(rng, b.image, rng.randrange(3), rng.random()) for b in predicted]
    yield [box._replace(label=2 - box.label) for box in predicted]
    yield [box._replace(label=(box.label + 1) % 3) for box in predicted]
    for kept in ({0}, {1}, {2}, {0, 1}, {1, 2}):
        yield [box for box in predicted if box.label in kept]


@many_pairs
def test_a_worse_model_is_read_the_same_or_stopped(write, labels, detections):
    objects, predicted = scenes.scene(0)
    # Evidence may pick among the ways in which YOLO tools count classes in COCO results.
    may_differ = (
        {"classes"} if labels in ("yolo", "keras-yolo3") and detections == "results" else set()
    )
    expected = load(write, labels, detections, objects, predicted, as_is=True).reading.to_dict()
    compared = 0
    for worse in worse_models(predicted, random.Random(1)):
        with contextlib.suppress(mapdiff.InputError):
            reading = load(write, labels, detections, objects, worse, as_is=True).reading.to_dict()
            assert {name for name in expected if reading[name] != expected[name]} <= may_differ
            compared += 1
    assert compared >= 3


def load_one_class(write, labels, detections, objects, predicted, **options):
    for writer, boxes in ((labels, objects), (detections, predicted)):
        write(writer.write(scenes.ONE_CLASS, [box._replace(label=0) for box in boxes]))
    return mapdiff.load(labels.path, detections.path, **options)


def one_class_pairs():
    """KAIST's detections name images by COCO's ids, so they pair with no other labels."""
    labels, detections = (
        {name: writer for name, writer in known.items() if writer.one_class}
        for known in (writers.LABELS, writers.DETECTIONS)
    )
    labels["coco"] = writers.Writer("gt.json", writers.coco)
    return [
        pytest.param(labels[one], detections[other], id=f"{one}-{other}")
        for one in labels
        for other in detections
        if other != "KAIST" or one == "coco"
    ]


@pytest.mark.parametrize(("labels", "detections"), one_class_pairs())
def test_one_class_in_any_two_formats_gives_one_number_and_reading(write, labels, detections):
    objects, predicted = scenes.scene(0)
    data = load_one_class(write, labels, detections, objects, predicted)
    expected = by_pycocotools(0, use_classes=False)
    assert mapdiff.evaluate(data, "coco").metrics["AP"] == pytest.approx(expected, abs=1e-9)
    noise = next(worse_models(predicted, random.Random(1)))
    worse = load_one_class(write, labels, detections, objects, noise, as_is=True)
    assert worse.reading.to_dict() == data.reading.to_dict()


@pytest.mark.parametrize(
    "case",
    [
        case
        for folder in ("readings", "layouts")
        if (FIXTURES / folder).is_dir()
        for case in cases_in(FIXTURES / folder)
        if case.spec["kind"] == "same"
    ],
    ids=str,
)
def test_noise_leaves_the_reading_of_every_case_or_stops(case, monkeypatch):
    monkeypatch.chdir(case.folder)
    gt, dt, *words = case.spec["args"]
    options = Options(as_is=True).with_words(words[: words.index("-p")])
    labels, detections = read_both(gt, dt, options)
    expected = join(labels, detections, options).data.reading.to_dict()
    may_differ = (
        {"classes"}
        if (labels.class_numbers, detections.class_numbers) == ("positions", "coco")
        else set()
    )
    if "xyxy" in detections.open_layouts:
        may_differ |= {"boxes"}

    rng = np.random.default_rng(0)
    noise = replace(
        detections,
        numbers=rng.permuted(detections.numbers, axis=1),
        score=rng.random(len(detections.image)),
        label=rng.choice(detections.label, len(detections.image)),
    )
    try:
        joined = join(labels, noise, options)
    except mapdiff.InputError as error:
        assert error.choices
        return
    reading = joined.data.reading.to_dict()
    assert (
        joined.stop or {name for name in expected if reading[name] != expected[name]} <= may_differ
    )
