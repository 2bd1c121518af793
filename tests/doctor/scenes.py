"""Random ground truth with a simulated model's detections, and the forms in which users have them."""

import json
from dataclasses import dataclass, replace

import numpy as np

SIZES = [(640, 480), (1280, 720), (480, 640), (1920, 1080), (500, 375), (800, 600)]
NAMES = "zebra mouse cat yak dog ant owl bee".split()


@dataclass(frozen=True)
class Rows:
    image: np.ndarray
    label: np.ndarray
    boxes: np.ndarray  # a row of x, y, width and height for each
    angle: np.ndarray  # used where the boxes are written as rotated ones
    score: np.ndarray

    def __len__(self):
        return len(self.image)

    def __getitem__(self, rows):
        return Rows(*(column[rows] for column in vars(self).values()))

    def __add__(self, other):
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Rows(*map(np.concatenate, pairs))


@dataclass(frozen=True)
class World:
    """What the pictures are like. A range is drawn from anew for each scene."""

    images: tuple = (6, 40)
    objects: tuple = (50, 150)
    classes: tuple = (3, 8)
    scale: tuple = (0.08, 0.35)  # a typical side, as a share of the image
    balance: float = 4  # of the classes' frequencies; under 1, one class dominates
    layout: str = "scattered"  # or one-an-image, centred, fixed, video, nested
    sizes: tuple = ()  # of the images; by default one or all of SIZES


@dataclass(frozen=True)
class Model:
    found: float = 0.85  # the share of objects that it detects
    error: float = 0.05  # in each coordinate, as a share of the side
    confused: float = 0.05  # the share of detections whose class is a guess
    stray: float = 0.5  # detections of nothing, for each object
    copies: int = 1  # detections of each object that it finds
    scores: str = "calibrated"  # or untrained, confident, percent, none
    bias: float = 1.0  # the factor by which its boxes are too large
    shift: float = 0.0  # how far its boxes are to the right, as a share of the typical side
    knows: float = 1.0  # the share of the classes that it detects


@dataclass(frozen=True)
class Scene:
    size: np.ndarray  # a row of width and height for each image
    classes: int
    objects: Rows
    detections: Rows

    def with_detections(self, **columns):
        return replace(self, detections=replace(self.detections, **columns))


def simulate(seed, world=World(), model=Model()):
    rng = np.random.default_rng(seed)
    images, count, classes = (
        int(rng.integers(low, high + 1))
        for low, high in (world.images, world.objects, world.classes)
    )
    is_one_camera = world.layout in ("fixed", "video") or rng.random() < 0.5
    sizes = world.sizes or ([SIZES[rng.integers(len(SIZES))]] if is_one_camera else SIZES)
    size = np.array(sizes)[rng.integers(len(sizes), size=images)]
    scale, odds = rng.uniform(*world.scale), rng.dirichlet([world.balance] * classes)

    def scattered(image):
        sides = np.minimum(scale * rng.lognormal(0, 0.45, (len(image), 2)), 0.9) * size[image]
        boxes = np.hstack([rng.random((len(image), 2)) * (size[image] - sides), sides])
        label, angle = rng.choice(classes, len(image), p=odds), rng.uniform(-1.5, 1.5, len(image))
        return Rows(image, label, boxes, angle, np.ones(len(image)))

    objects = _laid_out(world.layout, scattered, count, size, classes, rng)
    stray = scattered(rng.integers(images, size=int(model.stray * len(objects))))
    return Scene(size, classes, objects, _detected(objects, stray, classes, model, rng))


def _laid_out(layout, scattered, count, size, classes, rng):
    images = len(size)
    if layout in ("one-an-image", "centred"):
        objects = scattered(np.arange(images))
        if layout == "one-an-image":
            return objects
        sides = size * rng.uniform(0.45, 0.8, (images, 2))
        corner = (size - sides) * rng.uniform(0.4, 0.6, (images, 2))
        return replace(objects, boxes=np.hstack([corner, sides]))
    if layout in ("fixed", "video"):
        slots = max(count // images, 1)
        objects = scattered(np.zeros(slots, int))[np.tile(np.arange(slots), images)]
        step = rng.normal(0, 0.02 if layout == "fixed" else 0.06, (images, slots, 2))
        moved = (step if layout == "fixed" else step.cumsum(axis=0)).reshape(-1, 2)
        sides = objects.boxes[:, 2:]
        corner = np.clip(objects.boxes[:, :2] + moved * sides, 0, size[0] - sides)
        image = np.repeat(np.arange(images), slots)
        objects = replace(objects, image=image, boxes=np.hstack([corner, sides]))
        return objects[(rng.random(len(objects)) < 0.85) | (image == 0)]
    objects = scattered(rng.integers(images, size=count))
    if layout == "nested":  # as a rider is on a bicycle
        inner = objects.boxes * [1, 1, 0.9, 0.8]
        return objects + replace(objects, boxes=inner, label=(objects.label + 1) % classes)
    return objects


def _detected(objects, stray, classes, model, rng):
    seen = objects[np.repeat(np.flatnonzero(rng.random(len(objects)) < model.found), model.copies)]
    count, sides = len(seen), seen.boxes[:, 2:]
    boxes = seen.boxes + np.hstack([sides * (1 - model.bias) / 2, sides * (model.bias - 1)])
    boxes += rng.normal(0, model.error, (count, 4)) * np.tile(sides, 2)
    boxes[:, 0] += model.shift * (np.median(sides) if count else 0)
    boxes[:, 2:] = np.maximum(boxes[:, 2:], 1)
    guessed = rng.random(count) < model.confused
    label = np.where(guessed, rng.integers(classes, size=count), seen.label)
    angle = seen.angle + rng.normal(0, model.error, count)
    rows = Rows(seen.image, label, boxes, angle, rng.beta(5, 2, count))
    rows += replace(stray, score=rng.beta(1.5, 5, len(stray)))
    score = {
        "calibrated": rows.score,
        "percent": 100 * rows.score,
        "untrained": rng.uniform(0.001, rng.uniform(0.01, 0.3), len(rows)),
        "confident": rng.uniform(0.5, 1, len(rows)),
        "none": np.ones(len(rows)),
    }[model.scores]
    return replace(rows, score=score)[rows.label < model.knows * classes]


def _shape(geometry, box, angle):
    """A COCO record's keys for one shape that fills the box."""
    x, y, w, h = box.tolist()
    if geometry == "mask":
        diamond = [x + w / 2, y, x + w, y + h / 2, x + w / 2, y + h, x, y + h / 2]
        return {"segmentation": [diamond]}
    if geometry == "keypoints":
        points = np.random.default_rng(0).random((17, 2)) * [w, h] + [x, y]
        return {"keypoints": np.hstack([points, np.full((17, 1), 2)]).ravel().tolist()}
    if geometry == "rotated":
        return {"rbox": [x + w / 2, y + h / 2, w, h, float(angle)]}
    return {"bbox": [x, y, w, h]}


def as_coco(scene, geometry="box", ids=None):
    """A data set and results, as Python values. `ids` are the classes', by default from 1."""
    ids = np.arange(1, scene.classes + 1) if ids is None else ids

    def records(rows, extra):
        return [
            {"image_id": int(image) + 1, "category_id": int(ids[label])}
            | _shape(geometry, box, angle)
            | extra(box, score)
            for image, label, box, angle, score in zip(*vars(rows).values(), strict=True)
        ]

    def of_object(box, score):
        return {"bbox": box.tolist(), "area": float(box[2] * box[3] / 2)}

    truth = {
        "images": [
            {"id": i + 1, "file_name": f"im{i:03}.jpg", "width": w, "height": h}
            for i, (w, h) in enumerate(scene.size.tolist())
        ],
        "categories": [{"id": int(i), "name": name} for i, name in zip(ids, NAMES, strict=False)],
        "annotations": records(scene.objects, of_object),
    }
    return truth, records(scene.detections, lambda box, score: {"score": float(score)})


def _yolo_folder(folder, scene, rows, with_scores):
    folder.mkdir(parents=True)
    size = np.tile(scene.size[rows.image], 2)
    fractions = np.hstack([rows.boxes[:, :2] + rows.boxes[:, 2:] / 2, rows.boxes[:, 2:]]) / size
    numbers = np.column_stack([fractions, rows.score]) if with_scores else fractions
    for image in range(len(scene.size)):
        own = np.flatnonzero(rows.image == image)
        lines = [" ".join(map(str, [rows.label[r], *numbers[r].tolist()])) + "\n" for r in own]
        (folder / f"im{image:03}.txt").write_text("".join(lines))
    return folder


def write_table(path, rows, with_scores):
    lines = ["image,class,xmin,ymin,xmax,ymax" + (",score" if with_scores else "")]
    for image, label, (x, y, w, h), _, score in zip(*vars(rows).values(), strict=True):
        cells = [f"im{image:03}.jpg", NAMES[label], x, y, x + w, y + h]
        lines.append(",".join(map(str, [*cells, score] if with_scores else cells)))
    path.write_text("\n".join(lines) + "\n")
    return path


def as_input(scene, form, folder):
    """The ground truth, the detections and the keywords for `mapdiff.load`."""
    if form in ("box", "mask", "keypoints", "rotated"):
        return *as_coco(scene, form), {}
    if form == "table":
        truth = folder / "gt.json"
        truth.write_text(json.dumps(as_coco(scene)[0]))
        return truth, write_table(folder / "dt.csv", scene.detections, with_scores=True), {}

    labels = _yolo_folder(folder / "labels", scene, scene.objects, with_scores=False)
    (labels / "classes.txt").write_text("\n".join(NAMES[: scene.classes]))
    sizes = {f"im{i:03}.jpg": tuple(size) for i, size in enumerate(scene.size.tolist())}
    if form == "yolo":
        detections = _yolo_folder(folder / "pred", scene, scene.detections, with_scores=True)
    else:
        assert form == "yolo-json"
        results = as_coco(scene)[1]
        detections = [row | {"image_id": f"im{row['image_id'] - 1:03}"} for row in results]
    return labels, detections, {"image_sizes": sizes}
