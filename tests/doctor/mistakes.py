"""Ways in which a valid scene is saved so that it would be misread."""

from dataclasses import replace

import numpy as np


def _on_boxes(change, side="detections"):
    """A mistake from a function of a side's boxes and their images' sizes."""

    def plant(scene):
        rows = getattr(scene, side)
        boxes = change(rows.boxes, scene.size[rows.image])
        return replace(scene, **{side: replace(rows, boxes=boxes)})

    return plant


def _corners(boxes, size=None):
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def _centres(boxes, size):
    return np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]])


def _fractions(boxes, size):
    return boxes / np.tile(size, 2)


def _stretched(boxes, size):
    return _fractions(boxes, size) * 512


def _letterboxed(boxes, size):
    gain = 416 / size.max(axis=1, keepdims=True)
    return np.hstack([boxes[:, :2] * gain + (416 - size * gain) / 2, boxes[:, 2:] * gain])


def _sides_exchanged(boxes, size):
    return _fractions(boxes, size) * np.tile(size[:, ::-1], 2)


def _turned(boxes, size):
    x, y, w, h = boxes.T
    return np.column_stack([size[:, 1] - y - h, x, h, w])


def _mirrored(boxes, size):
    return np.column_stack([size[:, 0] - boxes[:, 0] - boxes[:, 2], boxes[:, 1:]])


def _on_classes(change):
    return lambda scene: scene.with_detections(label=change(scene.detections.label, scene.classes))


def _on_next_image(scene):
    return scene.with_detections(image=(scene.detections.image + 1) % len(scene.size))


# Each with the code of the error that names it.
LAYOUTS = {
    "corners": (_on_boxes(_corners), "box-xyxy"),
    "corners in both": (lambda s: _on_boxes(_corners, "objects")(_on_boxes(_corners)(s)), "box-xyxy"),
    "labels as corners": (_on_boxes(_corners, "objects"), "box-xyxy"),
    "centres": (_on_boxes(_centres), "box-centre"),
    "y first": (_on_boxes(lambda boxes, size: boxes[:, [1, 0, 3, 2]]), "box-swapped"),
    "height first": (_on_boxes(lambda boxes, size: boxes[:, [0, 1, 3, 2]]), "box-swapped"),
    "corners, y first": (_on_boxes(lambda b, size: _corners(b)[:, [1, 0, 3, 2]]), "box-swapped"),
    "corners in fractions": (_on_boxes(lambda b, size: _fractions(_corners(b), size)), "box-normalised"),
}  # fmt: skip
UNITS = {
    "fractions": (_on_boxes(_fractions), "box-normalised"),
    "letterbox": (_on_boxes(_letterboxed), "box-letterbox"),
    "stretch": (_on_boxes(_stretched), "box-stretch"),
    "thousandths": (_on_boxes(lambda boxes, size: _fractions(boxes, size) * 1000), "box-stretch"),
    "sides exchanged": (_on_boxes(_sides_exchanged), "size-swapped"),
    "labels letterboxed": (_on_boxes(_letterboxed, "objects"), "box-letterbox"),
    "labels stretched": (_on_boxes(_stretched, "objects"), "box-stretch"),
}
WITHOUT_REPAIR = {
    "turned": (_on_boxes(_turned), "box-turned"),
    "mirrored": (_on_boxes(_mirrored), "box-turned"),
    "padded": (_on_boxes(lambda boxes, size: boxes + np.array([0, 40, 0, 0])), "box-shifted"),
}
IMAGES = {
    "ids from 0": (lambda s: s.with_detections(image=s.detections.image - 1), "image-offset"),
    "on the next image": (_on_next_image, "image-offset"),
}
CLASSES = {
    "classes rotated": (_on_classes(lambda label, count: (label + 1) % count), "category-permuted"),
    "two classes exchanged": (
        _on_classes(lambda label, count: np.where(label < 2, 1 - label, label)),
        "category-permuted",
    ),
}
