"""One plain sentence for each cause of a gap: what this data has, and what each side does with it."""

import numpy as np

from mapdiff.analysis.explain.flips import Flips
from mapdiff.data.messages import counted
from mapdiff.evaluation import Evaluation
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.signature import spell

DOES = {
    "tail": {
        "drop": "gives nothing for objects that are never found",
        "ramp": "extends the curve in a line to recall 1 and counts the area under it",
        "short": "extends the curve by 0.01",
    },
    "backend": {
        "coco101": "averages precision at 101 recall levels",
        "coco101-f32": "averages precision at 101 float32 recall levels",
        "voc11": "averages precision at only 11 recall levels",
        "allpoints": "takes the exact area",
        "trapezoid": "takes trapezoids between 101 samples (a perfect curve scores 0.995)",
        "raw": "takes the area without smoothing the curve",
        "sklearn": "averages precision over the hits alone",
    },
    "match": {
        "best-free": "lets a detection whose best object is taken try the next",
        "best-only": "gives a detection no second choice",
        "once": "matches once and reuses that at every threshold",
    },
    "iou_tie": {"first": "takes the first of equal IoUs", "last": "takes the last of equal IoUs"},
    "score_tie": {
        "stable": "ranks equal scores by image",
        "listed": "ranks equal scores as listed",
    },
    "crowd": {
        "none": "deletes crowds and so calls detections on them false",
        "ordinary": "takes a crowd for one ordinary object",
        "ignore": "excuses detections on crowds",
        "group": "counts a crowd as one object to find",
    },
    "difficult": {
        "none": "counts difficult objects like any other",
        "removed": "deletes difficult objects",
        **dict.fromkeys(
            ["competes", "competes-last"],
            "neither requires difficult objects nor faults finding them",
        ),
        "after": "excuses detections that fit only a difficult object",
    },
    "ignore": {
        "unused": "counts objects flagged ignore",
        "used": "leaves out objects flagged ignore",
    },
    "pixel": {
        "0": "measures a side as x2 - x1",
        **dict.fromkeys(["1", "1-touching"], "adds a pixel to every side"),
    },
    "clip": {"no": "leaves boxes as they are", "yes": "clips boxes to the image"},
    "rounding": {"no": "takes numbers as given", "yes": "rounds scores and corners"},
    "passes": {
        "ge": "passes an IoU equal to the threshold",
        "gt": "needs an IoU above the threshold",
    },
    "arithmetic": {
        "coco": "computes IoU in float64 from widths",
        "f64": "computes IoU in float64 from corners",
        "f32": "computes IoU in float32",
        "f32+eps": "computes IoU in float32 with an epsilon",
    },
    "raster": {
        "coco": "fills polygons as pycocotools does",
        "inclusive": "counts a polygon's outline as inside it",
    },
    "mask_layers": {
        "separate": "lets objects share pixels",
        "flat": "gives each pixel to the smallest object on it",
    },
    "oks": {
        "area": "scales distances by the annotated area",
        "box": "scales distances by 0.53 of the box's area",
    },
    "rotated": {
        "polygon": "takes the exact IoU of the polygons",
        "probiou": "compares Gaussians in their place (probabilistic IoU)",
    },
    "grid": {
        "dec": "has decimal thresholds",
        "lin": "has linspace thresholds",
        "t32": "has float32 thresholds",
    },
    "empty_classes": {
        "skip": "leaves out classes without objects",
        "zero": "scores classes without objects as 0",
    },
    "judged": {
        "all": "judges every detection",
        "with-objects": "skips images without objects",
        "federated": "judges only verified classes",
        "exhaustive": "faults detections only where their class is fully annotated",
    },
    "duplicates": {
        "keep": "counts a repeated label twice",
        **dict.fromkeys(["merge", "merge-outlines"], "merges repeated labels"),
        "drop-image": "drops images with repeated labels",
    },
    "degenerate": {
        "count": "counts boxes of impossible size",
        "ignore-objects": "ignores objects of impossible area",
        "ignore": "ignores boxes of impossible area",
        "drop": "drops boxes without area",
        "drop-detections": "drops detections without area",
    },
    "ids": {
        "unused": "pays no heed to annotation ids",
        "zero": "takes a match to id 0 for a miss",
        "repeats": "confuses annotations that share an id",
        "used": "trips over zero or repeated annotation ids",
    },
}


def does(protocol: Protocol, convention: str) -> str:
    value = spell(protocol, convention)
    if convention == "iou":
        several = (
            f"averages {len(protocol.iou)} thresholds from {protocol.iou[0]} to {protocol.iou[-1]}"
        )
        return several if len(protocol.iou) > 1 else f"asks only for an IoU of {value}"
    if convention == "class_iou":
        return (
            f"has the thresholds {value}"
            if protocol.class_iou
            else "has the same thresholds for all classes"
        )
    if convention == "mask_grid":
        return f"compares masks at {f'{value} cells a side' if protocol.mask_grid else 'full size'}"
    if convention == "min_score":
        return "keeps every score" if protocol.min_score is None else f"drops scores under {value}"
    if convention in ("cap", "cap_per"):
        scope = "each image" + " and class" * (protocol.cap_per == "class")
        return (
            f"keeps the best {spell(protocol, 'cap')} of {scope}" if protocol.cap else "has no cap"
        )
    return DOES[convention].get(value, f"uses {convention}={value}")


def data_has(
    evaluation: Evaluation, sides: tuple[Protocol, Protocol], convention: str
) -> str | None:
    """What a convention acts on here, where a count of flipped verdicts would not say it."""
    facts = evaluation.facts
    counts = {
        "crowd": lambda: counted(facts.crowds, "crowd region"),
        "difficult": lambda: counted(facts.difficult, "difficult object"),
        "ignore": lambda: f"{counted(facts.ignored, 'object')} flagged ignore",
        "duplicates": lambda: counted(facts.duplicates, "repeated label"),
    }
    if convention in counts:
        return f"The labels have {counts[convention]()}"
    if convention not in ("iou", "tail", "backend", "empty_classes"):
        return None
    widest = max(sides, key=lambda side: (side.iou[-1], len(side.iou)))
    curves = evaluation.curves(facts.simplest(widest))
    hits, objects = (c.reshape(len(widest.iou), -1) for c in (curves.tp, curves.objects))
    present = objects[0][objects[0] > 0]
    if convention == "iou":
        shares = hits.sum(axis=1) / max(present.sum(), 1)
        ends = dict.fromkeys([0, len(shares) // 2, len(shares) - 1])
        return "Of the objects, " + ", ".join(
            f"{shares[end]:.0%}{' are found' * (end == 0)} at IoU {widest.iou[end]}" for end in ends
        )
    if convention == "tail":
        short = ((hits > 0) & (hits < objects)).any(axis=0).sum()
        where = " at some threshold" * (len(widest.iou) > 1)
        return f"{short} of {counted(len(present), 'class')} stop{'s' * int(short == 1)} short of full recall{where}"
    if convention == "backend":
        steps = int(np.median(present)) if len(present) else 0
        return f"The median class's curve is a staircase of up to {counted(steps, 'step')}"
    return f"No object belongs to {objects.shape[1] - len(present)} of the classes"


def reason(
    evaluation: Evaluation,
    sides: tuple[Protocol, Protocol],
    names: tuple[str, str],
    conventions: list[str],
    flips: Flips | None,
) -> str:
    """`conventions` are those that have something to act on, the likeliest to matter first."""
    if not conventions:
        return "Nothing in this data is affected."
    facts = [data_has(evaluation, sides, conventions[0])]
    if flips is not None:
        facts.append(f"the verdict changes for {counted(len(flips), 'detection')}")
    start = ", and ".join(filter(None, facts)) or "the rules differ"
    first, second = (
        f"{name} {' and '.join(dict.fromkeys(does(side, c) for c in conventions[:2]))}"
        for name, side in zip(names, sides, strict=True)
    )
    return f"{start[0].upper()}{start[1:]}: {first}, while {second}."
