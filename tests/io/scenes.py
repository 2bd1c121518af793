"""Random scenes, and a writer of their labels and detections for each of the common formats."""

import random
from functools import partial
from typing import NamedTuple

from tests.io import writers

WIDTH, HEIGHT = 640, 512
CLASSES = ["bolt", "nut", "washer"]
STEMS = [f"im{index:02}" for index in range(12)]


class Box(NamedTuple):
    image: int
    label: int
    x: int
    y: int
    w: int
    h: int
    score: float | None = None

    @property
    def corners(self):
        return [self.x, self.y, self.x + self.w, self.y + self.h]

    @property
    def fractions(self):
        centre = (self.x + self.w / 2) / WIDTH, (self.y + self.h / 2) / HEIGHT
        return [*centre, self.w / WIDTH, self.h / HEIGHT]


def random_box(rng, image, label, score=None):
    w, h = rng.randint(30, 150), rng.randint(30, 150)
    return Box(
        image, label, rng.randint(8, WIDTH - w - 8), rng.randint(8, HEIGHT - h - 8), w, h, score
    )


def scene(seed):
    """Objects, and detections: four in five objects found a little off, and a stray an image."""
    rng = random.Random(seed)
    objects = [random_box(rng, image, label) for image in range(len(STEMS)) for label in range(3)]
    scores = iter(rng.sample(range(500, 9999), 2 * len(objects)))
    detections = [
        box._replace(
            x=box.x + rng.randint(-6, 6), y=box.y + rng.randint(-6, 6), score=next(scores) / 1e4
        )
        for box in objects
        if rng.random() < 0.8
    ]
    detections += [random_box(rng, i, i % 3, next(scores) / 2e4 + 1e-5) for i in range(len(STEMS))]
    return objects, sorted(detections)


def _lines(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def _file_an_image(folder, suffix, boxes, content):
    return {
        f"{folder}/{stem}{suffix}": content([box for box in boxes if box.image == image])
        for image, stem in enumerate(STEMS)
    }


def _records(boxes, image_id, first_class):
    return [
        {"image_id": image_id(b.image), "category_id": b.label + first_class, "bbox": list(b[2:6])}
        | ({"id": number} if b.score is None else {"score": b.score})
        for number, b in enumerate(boxes, 1)
    ]


def coco(boxes):
    return {
        "images": [
            {"id": index + 1, "file_name": f"{stem}.jpg", "width": WIDTH, "height": HEIGHT}
            for index, stem in enumerate(STEMS)
        ],
        "categories": [{"id": index + 1, "name": name} for index, name in enumerate(CLASSES)],
        "annotations": _records(boxes, lambda image: image + 1, 1),
    }


def results(boxes):
    return _records(boxes, lambda image: image + 1, 1)


def _yolo(folder, boxes):
    def row(box):
        return [box.label, *box.fractions, *([] if box.score is None else [box.score])]

    return _file_an_image(folder, ".txt", boxes, lambda own: _lines(map(row, own)))


def _text(folder, boxes):
    def row(box):
        return [CLASSES[box.label], *([] if box.score is None else [box.score]), *box.corners]

    return _file_an_image(folder, ".txt", boxes, lambda own: _lines(map(row, own)))


def _table(boxes):
    header = ["image", "class", "xmin", "ymin", "xmax", "ymax", "score"]
    rows = [[f"{STEMS[b.image]}.jpg", CLASSES[b.label], *b.corners, b.score] for b in boxes]
    return _lines((row[:-1] if boxes[0].score is None else row for row in [header, *rows]), ",")


def _voc(boxes):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(
        f"<object><name>{CLASSES[b.label]}</name><bndbox>{corners.format(*b.corners)}</bndbox></object>"
        for b in boxes
    )
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation>{size}{objects}</annotation>"


def _cvat(boxes):
    shape = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'
    images = "".join(
        f'<image name="{stem}.jpg" width="{WIDTH}" height="{HEIGHT}">'
        + "".join(shape.format(CLASSES[b.label], *b.corners) for b in boxes if b.image == image)
        + "</image>"
        for image, stem in enumerate(STEMS)
    )
    return f"<annotations>{images}</annotations>"


def _labelme(boxes):
    shapes = [
        {
            "label": CLASSES[b.label],
            "shape_type": "rectangle",
            "points": [b.corners[:2], b.corners[2:]],
        }
        for b in boxes
    ]
    return {"shapes": shapes, "imageWidth": WIDTH, "imageHeight": HEIGHT}


def _voc_results(boxes):
    return {
        f"dt/comp4_det_test_{name}.txt": _lines(
            [STEMS[b.image], b.score, *b.corners] for b in boxes if b.label == label
        )
        for label, name in enumerate(CLASSES)
    }


# By format: the path to give, and a function from boxes to files.
LABEL_WRITERS = {
    "coco": ("gt.json", lambda boxes: {"gt.json": coco(boxes)}),
    "yolo": ("gt", lambda boxes: _yolo("gt", boxes) | {"gt/classes.txt": "\n".join(CLASSES)}),
    "text": ("gt", lambda boxes: _text("gt", boxes)),
    "table": ("gt.csv", lambda boxes: {"gt.csv": _table(boxes)}),
    "voc": ("gt", lambda boxes: _file_an_image("gt", ".xml", boxes, _voc)),
    "cvat": ("gt.xml", lambda boxes: {"gt.xml": _cvat(boxes)}),
    "labelme": ("gt", lambda boxes: _file_an_image("gt", ".json", boxes, _labelme)),
}
DETECTION_WRITERS = {
    "results": ("dt.json", lambda boxes: {"dt.json": _records(boxes, STEMS.__getitem__, 1)}),
    "data set": ("dt.json", lambda boxes: {"dt.json": coco(boxes)}),
    "yolo": ("dt", lambda boxes: _yolo("dt", boxes)),
    "text": ("dt", lambda boxes: _text("dt", boxes)),
    "table": ("dt.csv", lambda boxes: {"dt.csv": _table(boxes)}),
    "voc results": ("dt", _voc_results),
}

SETTING = writers.Setting(STEMS, CLASSES, WIDTH, HEIGHT)
FRAMES = [f"{number:06}" for number in range(1, len(STEMS) + 1)]
ONE_CLASS = writers.Setting(FRAMES, ["pedestrian"], WIDTH, HEIGHT)
for _known, _more in ((LABEL_WRITERS, writers.LABELS), (DETECTION_WRITERS, writers.DETECTIONS)):
    _known |= {
        name: (writer.path, partial(writer.write, SETTING))
        for name, writer in _more.items()
        if not writer.one_class
    }
