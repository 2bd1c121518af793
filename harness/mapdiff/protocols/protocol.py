"""A protocol: one value for each convention on which evaluators differ.

Signatures leave out conventions that have their default, so a default here never changes, and a new
convention's default is the behaviour that existed before it.
"""

import re
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple


class Cap(NamedTuple):
    limit: int
    grows: bool = False  # to the most objects on any one image


Extra = Literal["sizes", "recall", "frequency", "pr", "ten"]


def convention(default: Any, about: str) -> Any:
    return field(default=default, metadata={"about": about})


@dataclass(frozen=True)
class Protocol:
    iou: tuple[float, ...] = convention((0.5,), "The IoU thresholds, rising.")
    class_iou: tuple[tuple[str, float], ...] = convention(
        (), "Classes with a threshold of their own, which stands in for each of the others."
    )
    grid: Literal["dec", "lin", "t32"] = convention(
        "dec", "Thresholds are the nearest float64, NumPy's linspace, or the nearest float32."
    )
    passes: Literal["ge", "gt"] = convention(
        "ge", "An IoU passes when it is at least the threshold, or only when it is above it."
    )
    match: Literal["best-free", "best-only", "once"] = convention(
        "best-only",
        "A detection takes the best object still free; or its best object or nothing; or does"
        " that once, at the lowest threshold, for all thresholds.",
    )
    iou_tie: Literal["first", "last"] = convention(
        "first", "Which of two objects with equal IoU is taken, in annotation order."
    )
    pixel: Literal["0", "1", "1-touching"] = convention(
        "0", "Added to every side. With 1-touching, boxes with any gap between them do not overlap."
    )
    arithmetic: Literal["coco", "f64", "f32", "f32+eps"] = convention(
        "f64",
        "IoU from float64 widths and heights; or from corners in float64, in float32, or in"
        " float32 with 1e-7 added to the union.",
    )
    mask_grid: int | None = convention(
        None,
        "Masks are compared on a grid with at most so many cells along the image's longer side.",
    )
    raster: Literal["coco", "inclusive"] = convention(
        "coco",
        "A labelled polygon becomes pixels as in pycocotools; or with its corners cut to whole"
        " pixels and its outline counted as inside.",
    )
    mask_layers: Literal["separate", "flat"] = convention(
        "separate",
        "Objects' masks may overlap, or each pixel belongs to the smallest object on it.",
    )
    oks: Literal["area", "box"] = convention(
        "area", "Keypoint distances are scaled by the annotated area, or by 0.53 of the box's."
    )
    rotated: Literal["polygon", "probiou"] = convention(
        "polygon", "Rotated boxes overlap as polygons, or as Gaussians (probabilistic IoU)."
    )
    crowd: Literal["none", "ordinary", "ignore", "group"] = convention(
        "none",
        "Crowd regions are deleted; or are ordinary objects; or excuse the detections that they"
        " cover; or do that and count as one object each.",
    )
    difficult: Literal["none", "removed", "competes", "competes-last", "after"] = convention(
        "none",
        "Difficult objects are ordinary; or deleted; or excuse detections whose best object they"
        " are (competes-last: listed after the others); or only those that no ordinary object fits.",
    )
    ignore: Literal["unused", "used"] = convention(
        "unused", "Whether an object flagged `ignore` is left uncounted and excuses one detection."
    )
    min_score: float | None = convention(None, "Detections that score less are dropped.")
    cap: Cap | None = convention(
        None,
        "Only so many of the best detections are kept. With +, the cap rises to the most objects"
        " on any one image.",
    )
    cap_per: Literal["class", "image"] = convention(
        "class", "The cap holds for each class of an image, or for the whole image."
    )
    score_tie: Literal["stable", "listed"] = convention(
        "stable", "Equal scores rank by image and then as listed, or as listed whatever the image."
    )
    judged: Literal["all", "with-objects", "federated", "exhaustive"] = convention(
        "all",
        "Detections count on every image; only on images with objects; only where their class was"
        " verified; or as federated, with false positives excused where it is not exhaustive.",
    )
    clip: Literal["no", "yes"] = convention("no", "Whether boxes are clamped to the image.")
    rounding: Literal["no", "yes"] = convention(
        "no", "Whether detections pass through text: scores to 3 decimals, corners to 1."
    )
    duplicates: Literal["keep", "merge", "merge-outlines", "drop-image"] = convention(
        "keep",
        "Objects of one class and box stay; become one; do so only if drawn as the same polygon;"
        " or remove their whole image.",
    )
    degenerate: Literal["count", "ignore-objects", "ignore", "drop", "drop-detections"] = (
        convention(
            "count",
            "Boxes of impossible size count as any other. Or an area outside 0 to 1e10 gets objects"
            " ignored, or detections too. Or boxes without positive area, or detections without"
            " positive sides, are dropped.",
        )
    )
    ids: Literal["unused", "zero", "repeats", "used"] = convention(
        "unused",
        "Annotation ids have no effect. Or a match to id 0 is no hit. Or annotations that share an id"
        " become the last of them, each in its own image and class. Or both, with the copies in the"
        " last one's, and text image ids sorted as text.",
    )
    backend: str = convention("allpoints", "How precision/recall points become a number.")
    tail: Literal["drop", "ramp", "short"] = convention(
        "drop",
        "Past the final recall, precision is 0; or falls in a line to 0 at recall 1; or does so"
        " within 0.01.",
    )
    empty_classes: Literal["skip", "zero"] = convention(
        "skip", "A class with no counted object is left out of the mean, or counts as 0."
    )
    extras: tuple[Extra, ...] = convention(
        (),
        "What is reported besides AP: APs, APm and APl; average recall; APr, APc and APf; P and R at"
        " the best F1. With ten, the small range is left out and recall goes by IoU, not by cap.",
    )


CONVENTIONS = {f.name: f for f in fields(Protocol)}
# Those that say how overlap is measured, and the geometries on which each acts.
MEASURES = {
    "pixel": ("box",),
    "clip": ("box",),
    "arithmetic": ("box", "mask"),
    "mask_grid": ("mask",),
    "raster": ("mask",),
    "mask_layers": ("mask",),
    "oks": ("keypoints",),
    "rotated": ("rotated",),
}
SHAPE_MEASURES = tuple(name for name, geometries in MEASURES.items() if "box" not in geometries)


def class_key(name: str) -> str:
    """How a protocol spells a class."""
    return re.sub(r"[\W_]", "", name.casefold())
