"""Mistakes planted in random scenes are named and repaired, and models without one are never stopped."""

import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mapdiff
from tests.support import codes, refusal

EXAMPLES = int(os.environ.get("MAPDIFF_PLANTED", 100))
SIZES = [(640, 480), (1280, 720), (480, 640), (1920, 1080), (500, 375), (800, 600)]
NAMES = "zebra mouse cat yak dog ant owl bee".split()


def simulate(
    seed,
    error=0.05,
    found=0.85,
    confused=0.05,
    stray=0.5,
    classes=None,
    sizes=None,
    gaps=False,
    top_score=1,
):
    """Rows of image, class index and box, for 50 to 150 objects; and for detections a score too."""
    rng = np.random.default_rng(seed)
    count, images = rng.integers(50, 150), rng.integers(6, 40)
    classes = classes or rng.integers(3, 9)
    sizes = sizes or (SIZES if rng.random() < 0.5 else [SIZES[rng.integers(len(SIZES))]])
    size, scale = np.array(sizes)[rng.integers(len(sizes), size=images)], rng.uniform(0.08, 0.35)
    odds = rng.dirichlet([4] * classes)

    def scattered(count):
        image = rng.integers(images, size=count)
        sides = np.minimum(scale * rng.lognormal(0, 0.45, (count, 2)), 0.9) * size[image]
        boxes = np.hstack([rng.random((count, 2)) * (size[image] - sides), sides])
        return image, rng.choice(classes, count, p=odds), boxes

    image, label, boxes = scattered(count)
    seen = np.flatnonzero(rng.random(count) < found)
    said = np.where(
        rng.random(len(seen)) < confused, rng.integers(classes, size=len(seen)), label[seen]
    )
    near = boxes[seen] + rng.normal(0, error, (len(seen), 4)) * np.tile(boxes[seen, 2:], 2)
    near[:, 2:] = np.maximum(near[:, 2:], 1)
    rows = [
        np.concatenate(parts)
        for parts in zip((image[seen], said, near), scattered(int(stray * count)), strict=True)
    ]
    score = np.concatenate([rng.beta(5, 2, len(seen)), rng.beta(1.5, 5, int(stray * count))])
    ids = np.cumsum(rng.integers(2, 4, classes) if gaps else np.ones(classes, int))
    truth = {
        "images": [{"id": i, "width": w, "height": h} for i, (w, h) in enumerate(size.tolist())],
        "categories": [
            {"id": i, "name": name} for i, name in zip(ids.tolist(), NAMES, strict=False)
        ],
        "annotations": records(image, ids[label], boxes),
    }
    return truth, (rows[0], rows[1], rows[2], top_score * score), ids, size[rows[0]]


def records(image, ids, boxes, score=None):
    rows = [
        {"image_id": i, "category_id": c, "bbox": b}
        for i, c, b in zip(image, ids, boxes, strict=True)
    ]
    return (
        rows if score is None else [{**row, "score": s} for row, s in zip(rows, score, strict=True)]
    )


def corners(boxes, size=None):
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def letterboxed(side):
    def plant(boxes, size):
        gain = side / size.max(axis=1, keepdims=True)
        return np.hstack([boxes[:, :2] * gain + (side - size * gain) / 2, boxes[:, 2:] * gain])

    return plant


BOX_MISTAKES = {
    None: (None, lambda boxes, size: boxes),
    "corners": ("box-xyxy", corners),
    "corners in both": ("box-xyxy", corners),
    "centres": ("box-centre", lambda b, size: np.hstack([b[:, :2] + b[:, 2:] / 2, b[:, 2:]])),
    "fractions": ("box-normalised", lambda b, size: b / np.tile(size, 2)),
    "corner fractions": ("box-normalised", lambda b, size: corners(b) / np.tile(size, 2)),
    "letterbox 640": ("box-letterbox", letterboxed(640)),
    "letterbox 416": ("box-letterbox", letterboxed(416)),
    "stretch": ("box-stretch", lambda b, size: b / np.tile(size, 2) * 512),
    "swapped": ("box-swapped", lambda b, size: b[:, [1, 0, 3, 2]]),
    "swapped corners": ("box-swapped", lambda b, size: corners(b)[:, [1, 0, 3, 2]]),
}
CLASS_MISTAKES = {
    None: lambda label, ids: ids[label],
    "category-offset": lambda label, ids: ids[label] - 1,
    "category-contiguous": lambda label, ids: label,
    "category-permuted": lambda label, ids: ids[np.array([1, 2, 0, *range(3, len(ids))])[label]],
}


def options_of(repair):
    return {
        flag[2:].replace("-", "_"): value
        for flag, value in zip(repair[::2], repair[1::2], strict=True)
    }


def ap(*arguments, **options):
    return mapdiff.evaluate(mapdiff.load(*arguments, **options)).metrics["AP"]


@settings(max_examples=EXAMPLES)
@given(
    st.integers(0, 10**6),
    st.sampled_from(list(BOX_MISTAKES)),
    st.sampled_from(list(CLASS_MISTAKES)),
)
def test_a_planted_mistake_is_named_and_repaired(seed, box_mistake, class_mistake):
    truth, (image, label, boxes, score), ids, size = simulate(
        seed, gaps=class_mistake == "category-contiguous"
    )
    clean = ap(truth, records(image, ids[label], boxes, score))
    code, plant = BOX_MISTAKES[box_mistake]
    found = records(image, CLASS_MISTAKES[class_mistake](label, ids), plant(boxes, size), score)
    if box_mistake == "corners in both":
        for row in truth["annotations"]:
            row["bbox"] = corners(row["bbox"][None])[0]
    if box_mistake or class_mistake:
        error = refusal(truth, found)
        assert error.code in (code, class_mistake), error
        assert ap(truth, found, **options_of(error.repair)) == pytest.approx(clean, abs=1e-9), error


WITHOUT_MISTAKE = {
    "weak": {"error": 0.25, "found": 0.4, "confused": 0.5, "stray": 3},
    "loose": {"error": 0.15},
    "bad at classes": {"confused": 0.6},
    "untrained": {"found": 0, "stray": 5, "top_score": 0.3},
    "one class in all": {"classes": 1, "error": 0.2},
    "finds one class": {},
}


@settings(max_examples=EXAMPLES)
@given(st.integers(0, 10**6), st.sampled_from(list(WITHOUT_MISTAKE)), st.booleans())
def test_a_poor_model_is_no_mistake(seed, kind, gaps):
    truth, (image, label, boxes, score), ids, _ = simulate(seed, gaps=gaps, **WITHOUT_MISTAKE[kind])
    found = records(image, ids[label], boxes, score)
    found = [row for row in found if kind != "finds one class" or row["category_id"] == ids[0]]
    assert len(mapdiff.load(truth, found).detections) == len(found)


def as_yolo(truth, ids, write):
    lines = {f"labels/{image['id']}.txt": "" for image in truth["images"]}
    for row in truth["annotations"]:
        image, (x, y, w, h) = truth["images"][row["image_id"]], row["bbox"]
        box = np.array([x + w / 2, y + h / 2, w, h]) / ([image["width"], image["height"]] * 2)
        lines[f"labels/{image['id']}.txt"] += (
            " ".join(map(str, [ids.tolist().index(row["category_id"]), *box])) + "\n"
        )
    write(lines)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("seed", range(3))
def test_imgsz_given_for_the_image_size(write, size, seed):
    truth, (image, label, boxes, score), ids, _ = simulate(seed, sizes=[size])
    as_yolo(truth, ids, write)
    error = refusal("labels", records(image, ids[label], boxes, score), image_sizes="640x640")
    assert (error.code, error.repair) == ("image-size", ["--image-sizes", "{}x{}".format(*size)])


@pytest.mark.parametrize("seed", range(5))
def test_one_size_given_for_images_of_many_has_no_repair(write, seed):
    truth, (image, label, boxes, score), ids, _ = simulate(seed, sizes=SIZES)
    as_yolo(truth, ids, write)
    error = refusal("labels", records(image, ids[label], boxes, score), image_sizes="640x640")
    assert (error.code, error.repair) == ("image-size", [])


@pytest.mark.parametrize("kind", ["weak", "loose", "untrained"])
@pytest.mark.parametrize("seed", range(5))
def test_the_right_size_is_never_doubted(write, kind, seed):
    truth, (image, label, boxes, score), ids, _ = simulate(
        seed, sizes=[(800, 600)], **WITHOUT_MISTAKE[kind]
    )
    as_yolo(truth, ids, write)
    data = mapdiff.load("labels", records(image, ids[label], boxes, score), image_sizes="800x600")
    assert len(data.detections) == len(score)


def test_findings_are_few_and_difficult_objects_come_with_the_other_number(real_data):
    folder = real_data / "voc2007"
    data = mapdiff.load(folder / "Annotations", folder / "results")
    comparison = mapdiff.compare(data, ["ultralytics", "ultralytics,difficult=removed"])
    assert len(codes(comparison)) <= 4
    assert comparison[1].metrics["AP50"] == pytest.approx(0.534, abs=5e-4)  # the real Ultralytics'
    (finding,) = (f for f in comparison.findings if f.code == "difficult")
    assert finding.count == 14_976 - 12_032  # the test set's objects, less those that VOC counts
    assert f"{comparison[1].metrics['AP']:.4f}" in finding.message
