"""A protocol: one value for each convention on which evaluators differ.

This is the one place where a convention is declared. Each value has a sentence that says what an
evaluator with that value does, which `explain` and the manual both use.

Signatures leave out conventions that have their default. So a default here never changes, and a new
convention's default is the behaviour that existed before it.
"""

from dataclasses import dataclass, fields
from functools import cache
from typing import Any, cast

from mapdiff.protocols import convention as causes
from mapdiff.protocols import values
from mapdiff.protocols.class_lists import CLASS_LISTS
from mapdiff.protocols.convention import Convention, convention
from mapdiff.protocols.stages import Stage, upstream
from mapdiff.protocols.subsets import SUBSET_LISTS
from mapdiff.protocols.values import Cap


@dataclass(frozen=True)
class Protocol:
    """The rules under which detections are scored.

    Each keyword is a convention, as `mapdiff protocols` and the manual list them. A value is
    written as in a signature, or as the plain Python value.

    Raises:
        InputError: A value is not one that its convention takes.

    Example:
        >>> Protocol(iou=[0.5, 0.75], match="best-free", cap=100).iou
        (0.5, 0.75)
    """

    iou: tuple[float, ...] = convention(
        (0.5,),
        "The IoU thresholds",
        values.Thresholds(),
        stage=Stage.MATCHING,
        cause=causes.THRESHOLDS,
    )
    class_iou: tuple[tuple[str, float], ...] = convention(
        (),
        "Classes with a threshold of their own, which stands in for each of the others",
        values.ClassThresholds(),
        stage=Stage.MATCHING,
        cause=causes.THRESHOLDS,
    )
    grid: str = convention(
        "dec",
        "The last bits of the thresholds",
        {
            "dec": "has decimal thresholds",
            "lin": "has the thresholds of NumPy's linspace",
            "t32": "has float32 thresholds",
        },
        stage=Stage.MATCHING,
        cause=causes.ARITHMETIC,
    )
    passes: str = convention(
        "ge",
        "An IoU that is exactly on the threshold",
        {"ge": "passes an IoU equal to the threshold", "gt": "needs an IoU above the threshold"},
        stage=Stage.MATCHING,
        cause=causes.ARITHMETIC,
    )
    match: str = convention(
        "best-only",
        "How detections and objects are paired",
        {
            "best-free": "lets a detection whose best object is taken try the next",
            "best-only": "gives a detection no second choice",
            "once": "matches once, at the lowest threshold, and reuses that at the others",
            "by-object": "lets each object pick its best free detection, afresh at every score cut",
        },
        stage=Stage.MATCHING,
        cause=causes.MATCHING,
    )
    iou_tie: str = convention(
        "first",
        "Which of two equal IoUs wins, in the order of the file",
        {"first": "takes the first of equal IoUs", "last": "takes the last of equal IoUs"},
        stage=Stage.MATCHING,
        cause=causes.MATCHING,
    )
    pixel: str = convention(
        "0",
        "The length of a box's side",
        {
            "0": "measures a side as x2 - x1",
            "1": "adds a pixel to every side",
            "1-touching": "adds a pixel to every side of boxes that touch",
        },
        stage=Stage.OVERLAP,
        cause=causes.ARITHMETIC,
        on=("box",),
    )
    arithmetic: str = convention(
        "f64",
        "The number type in which IoU is computed",
        {
            "coco": "computes IoU in float64 from widths",
            "f64": "computes IoU in float64 from corners",
            "f64+eps": "computes IoU in float64 with 1e-6 added to the union",
            "f32": "computes IoU in float32",
            "f32+eps": "computes IoU in float32 with 1e-7 added to the union",
            "int32": "rounds corners, areas and the IoU itself to whole numbers",
        },
        stage=Stage.OVERLAP,
        cause=causes.ARITHMETIC,
        on=("box", "mask"),
    )
    mask_grid: int | None = convention(
        None,
        "The most cells along an image's longer side on which masks are compared",
        values.Count("compares masks at {} cells a side", "compares masks at full size", (160,)),
        stage=Stage.OVERLAP,
        cause=causes.OVERLAP,
        on=("mask",),
    )
    raster: str = convention(
        "coco",
        "How a labelled polygon becomes pixels",
        {
            "coco": "fills polygons as pycocotools does",
            "inclusive": "cuts a polygon's corners to whole pixels and counts its outline as inside",
        },
        stage=Stage.OVERLAP,
        cause=causes.OVERLAP,
        on=("mask",),
    )
    mask_layers: str = convention(
        "separate",
        "Labelled masks that overlap each other",
        {
            "separate": "lets objects share pixels",
            "flat": "gives each pixel to the smallest object on it",
        },
        stage=Stage.OVERLAP,
        cause=causes.OVERLAP,
        on=("mask",),
    )
    mask_overlap: str = convention(
        "iou",
        "What is compared of two masks",
        {
            "iou": "compares whole masks",
            "boundary": "takes the smaller of the masks' IoU and their boundaries' IoU",
        },
        stage=Stage.OVERLAP,
        cause=causes.OVERLAP,
        on=("mask",),
    )
    mask_area: str = convention(
        "box",
        "The size of a detected mask",
        {
            "box": "sizes a detected mask by the box that comes with it",
            "own": "sizes a detected mask by its own pixels",
        },
        stage=Stage.SELECTION,
        cause=causes.SIZES,
        on=("mask",),
    )
    oks: str = convention(
        "area",
        "The scale of keypoint distances",
        {
            "area": "scales distances by the annotated area",
            "box": "scales distances by 0.53 of the box's area, in Ultralytics' way",
            "coco-box": "scales distances by 0.53 of the box's area, and is otherwise COCO's",
        },
        stage=Stage.OVERLAP,
        cause=causes.OVERLAP,
        on=("keypoints",),
    )
    sigmas: tuple[float, ...] | None = convention(
        None,
        "Each keypoint's tolerance",
        values.Sigmas("has the sigmas {}", "has the data's sigmas, or else the usual ones"),
        stage=Stage.OVERLAP,
        cause=causes.OVERLAP,
        on=("keypoints",),
    )
    rotated: str = convention(
        "polygon",
        "How rotated boxes overlap",
        {
            "polygon": "takes the exact IoU of the corners' convex polygons",
            "drawn": "takes the exact IoU of the quadrilaterals as drawn, concave ones too",
            "probiou": "compares Gaussians in their place (probabilistic IoU)",
            "enclosing": "compares the smallest rectangles around them",
        },
        stage=Stage.OVERLAP,
        cause=causes.OVERLAP,
        on=("rotated",),
    )
    crowd: str = convention(
        "none",
        "Crowds and ignore regions",
        {
            "none": "deletes crowds, so that detections on them are false positives",
            "ordinary": "takes a crowd for one ordinary object",
            "ignore": "ignores unmatched detections that a crowd covers",
            "group": "counts a crowd as one object to find, and ignores further detections on it",
            "mask": "deletes every object and detection that lies half under the ignore regions",
        },
        stage=Stage.ANNOTATIONS,
        cause=causes.CROWDS,
    )
    difficult: str = convention(
        "none",
        "Objects flagged difficult",
        {
            "none": "counts difficult objects like any other",
            "removed": "deletes difficult objects",
            "competes": "ignores difficult objects and the detections that fit them best",
            "competes-last": "ignores difficult objects and the detections that fit them better than any other",
            "after": "ignores difficult objects and the detections that fit nothing else",
        },
        stage=Stage.ANNOTATIONS,
        cause=causes.CROWDS,
    )
    ignore: str = convention(
        "unused",
        "Objects flagged ignore",
        {
            "unused": "counts objects flagged ignore",
            "used": "leaves out objects flagged ignore, each with one detection",
            "crowd": "takes objects flagged ignore for crowds",
            "counted-crowd": "takes objects flagged ignore for crowds, yet counts each as missed",
        },
        stage=Stage.ANNOTATIONS,
        cause=causes.CROWDS,
    )
    min_score: float | None = convention(
        None,
        "The lowest score that is kept",
        values.Score("drops scores under {}", "keeps every score", (0.25, 0.5)),
        stage=Stage.METRICS,
        cause=causes.FLOOR,
    )
    cap: Cap | None = convention(
        None,
        "The most detections that are kept (max_dets)",
        values.CapValue("keeps {} detections", "has no cap", (Cap(100), Cap(300), Cap(1000))),
        stage=Stage.SELECTION,
        cause=causes.CAP,
    )
    cap_per: str = convention(
        "class",
        "What the cap applies to",
        {
            "class": "caps each class of an image",
            "image": "caps each image, across classes",
            "file": "caps each image by the order of its file, whatever the scores",
            "dataset": "caps each class over the whole data set",
        },
        stage=Stage.SELECTION,
        cause=causes.CAP,
    )
    headline_cap: int | None = convention(
        None,
        "A lower cap for the mean over thresholds alone",
        values.Count("keeps {} detections for AP itself", "has one cap for all APs", (100,)),
        stage=Stage.METRICS,
        cause=causes.CAP,
    )
    score_tie: str = convention(
        "stable",
        "The order of equal scores",
        {
            "stable": "ranks equal scores by image",
            "listed": "ranks equal scores as listed, whatever the image",
            "tp-first": "ranks true positives first among equal scores",
        },
        stage=Stage.RANKING,
        cause=causes.MATCHING,
    )
    judged: str = convention(
        "all",
        "The images on which detections count",
        {
            "all": "judges every detection",
            "with-objects": "skips images without objects",
            "federated": "judges only the classes that were verified on an image",
            "exhaustive": "judges only verified classes, and faults only fully annotated ones",
        },
        stage=Stage.SELECTION,
        cause=causes.COUNTED,
    )
    clip: str = convention(
        "no",
        "Boxes that reach past the image",
        {
            "no": "leaves boxes as they are",
            "yes": "clips boxes to the image",
            "detections": "clips detections to the image, but not objects",
            "inside": "clips boxes to the image, and starts them at its last pixel at the latest",
        },
        stage=Stage.OVERLAP,
        cause=causes.ARITHMETIC,
        on=("box",),
    )
    rounding: str = convention(
        "no",
        "Whether detections pass through text",
        {"no": "takes numbers as given", "yes": "rounds scores to 3 decimals and corners to 1"},
        stage=Stage.DETECTIONS,
        cause=causes.ARITHMETIC,
    )
    duplicates: str = convention(
        "keep",
        "Labels with the same class and box",
        {
            "keep": "counts a repeated label twice",
            "merge": "merges repeated labels",
            "merge-outlines": "merges repeated labels that were drawn as the same polygon",
            "drop-image": "drops images with repeated labels",
        },
        stage=Stage.ANNOTATIONS,
        cause=causes.COUNTED,
    )
    degenerate: str = convention(
        "count",
        "Boxes of impossible size",
        {
            "count": "counts boxes of impossible size",
            "ignore-objects": "ignores objects whose area is outside 0 to 1e10",
            "ignore": "ignores objects and detections whose area is outside 0 to 1e10",
            "drop": "drops objects and detections without area",
            "drop-detections": "drops detections without positive sides",
        },
        stage=Stage.ANNOTATIONS,
        cause=causes.COUNTED,
    )
    ids: str = convention(
        "unused",
        "The effect of annotation ids",
        {
            "unused": "pays no heed to annotation ids",
            "zero": "takes a match to annotation id 0 for a false positive",
            "repeats": "gives annotations that share an id the last one's box",
            "used": "trips over annotation ids that are 0 or shared, and sorts text image ids as text",
        },
        stage=(Stage.ANNOTATIONS, Stage.RANKING),
        cause=causes.COUNTED,
    )
    backend: str = convention(
        "allpoints",
        "How precision and recall become AP",
        values.BackendName(
            {
                "trapezoid": "takes trapezoids between 101 samples (a perfect curve scores 0.995)",
                "coco101": "averages precision at 101 recall levels",
                "voc11": "averages precision at only 11 recall levels",
                "allpoints": "takes the exact area",
                "coco101-f32": "averages precision at 101 float32 recall levels",
                "raw": "takes the area without smoothing the curve",
                "sklearn": "averages precision over the true positives alone",
                "coco101-all-f32": "averages precision at 101 recall levels, with recall in float32 too",
                "voc11-decimal": "averages precision at 11 exactly decimal recall levels",
                "raw-trapezoid": "takes trapezoids under the unsmoothed curve, from its first point",
                "cuts1000": "takes the area under 1,000 even cuts of the scores",
                "slots40": "averages precision at 40 score cuts that are spread by recall",
                "slots11": "averages precision at 11 score cuts that are spread by recall",
            }
        ),
        stage=Stage.METRICS,
        cause=causes.INTEGRATION,
    )
    tail: str = convention(
        "drop",
        "The curve past its final recall",
        {
            "drop": "gives nothing for objects that are never found",
            "ramp": "extends the curve in a line to recall 1 and counts the area under it",
            "short": "extends the curve by 0.01",
        },
        stage=Stage.METRICS,
        cause=causes.TAIL,
    )
    empty_classes: str = convention(
        "skip",
        "Classes with no counted object",
        {
            "skip": "leaves out classes without objects",
            "zero": "scores classes without objects as 0",
        },
        stage=Stage.METRICS,
        cause=causes.COUNTED,
    )
    extras: tuple[str, ...] = convention(
        (),
        "What is reported besides the headline metric",
        values.AnyOf(
            {
                "sizes": "reports APs, APm and APl",
                "recall": "reports average recall",
                "frequency": "reports APr, APc and APf",
                "pr": "reports P and R at the best F1",
                "ten": "follows COCO's ten keypoint figures: no small size, and recall by threshold",
                "miss-rate": "reports the log-average miss rate",
                "jaccard": "reports the Jaccard index",
            }
        ),
        stage=Stage.METRICS,
        cause=None,
    )
    headline: str = convention(
        "ap",
        "The metric that is quoted",
        {
            "ap": "quotes average precision",
            "miss-rate": "quotes the log-average miss rate",
            "lrp": "quotes the optimal LRP error",
        },
        stage=Stage.METRICS,
        cause=None,
    )
    fppi: str = convention(
        "at-most",
        "Where the miss rate is read at each number of false positives per image",
        {
            "at-most": "reads the miss rate at the last point within each FPPI",
            "at-least": "reads the miss rate at the first point that reaches each FPPI",
        },
        stage=Stage.METRICS,
        cause=causes.INTEGRATION,
    )
    class_mean: str = convention(
        "plain",
        "How classes become one number",
        {
            "plain": "weighs all classes alike",
            "by-images": "weighs each class by the number of images that contain it",
            "pooled": "pools all classes into one curve, where equal scores go by class",
        },
        stage=Stage.METRICS,
        cause=causes.CLASS_MEAN,
    )
    any_class: str = convention(
        "no",
        "Whether classes are disregarded (useCats=0, single_cls)",
        {
            "no": "matches within each class",
            "yes": "lets a detection match an object of any class",
        },
        stage=Stage.CLASSES,
        cause=causes.CLASSES,
    )
    class_list: str = convention(
        "all",
        "The classes that are scored",
        {name: classes.sentence for name, classes in CLASS_LISTS.items()},
        stage=Stage.ANNOTATIONS,
        cause=causes.CLASSES,
    )
    subsets: str = convention(
        "none",
        "The named subsets on which the headline metric is given",
        {name: subsets.sentence for name, subsets in SUBSET_LISTS.items()},
        stage=Stage.METRICS,
        cause=causes.SUBSET,
    )
    sizes: tuple[float, float] = convention(
        (32.0, 96.0),
        "The borders of small, medium and large",
        values.Borders(),
        stage=Stage.METRICS,
        cause=causes.SIZES,
    )
    geometry: str = convention(
        "any",
        "What is scored",
        {
            "any": "scores what the detections hold",
            "box": "scores boxes",
            "mask": "scores masks",
            "keypoints": "scores keypoints",
            "rotated": "scores rotated boxes",
        },
        stage=Stage.METRICS,
        cause=None,
    )

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            declared = CONVENTIONS[name]
            if value is not declared.default:
                object.__setattr__(self, name, declared.read(value))

    def does(self, name: str) -> str:
        """What this protocol does about one convention, as the rest of a sentence about it."""
        return CONVENTIONS[name].kind.sentence(getattr(self, name))


CONVENTIONS = {
    each.name: Convention(each.name, each.default, **each.metadata) for each in fields(Protocol)
}


@cache
def conventions_of(stage: Stage) -> tuple[str, ...]:
    """The conventions on which a stage's output depends."""
    stages = upstream(stage)
    return tuple(name for name, each in CONVENTIONS.items() if stages.intersection(each.stages))


class _StageRules:
    """Some of a protocol's conventions. Reading any other is an AttributeError."""

    def __init__(self, chosen: dict[str, Any]) -> None:
        vars(self).update(chosen)


def seen_by(stage: Stage, protocol: Protocol) -> Protocol:
    """The protocol as one stage may read it, so that it cannot use a later convention unnoticed."""
    chosen = {name: getattr(protocol, name) for name in conventions_of(stage)}
    return cast(Protocol, _StageRules(chosen))
