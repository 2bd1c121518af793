"""What each evaluator of the COCO, YOLO and VOC families does, as data."""

from dataclasses import replace
from typing import Any

from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.tool import Tool
from mapdiff.protocols.values import Cap, stepped

TEN = stepped(0.5, 0.95)

COCO = Protocol(
    iou=TEN,
    grid="lin",
    match="best-free",
    iou_tie="last",
    arithmetic="coco",
    crowd="ignore",
    cap=Cap(100),
    degenerate="ignore-objects",
    backend="coco101",
    extras=("sizes", "recall"),
)
PYCOCOTOOLS = replace(COCO, degenerate="ignore", ids="used")
COCO_SHAPES: dict[str, dict[str, Any]] = {
    "mask": {},
    "keypoints": {"cap": Cap(20), "ignore": "used", "extras": ("sizes", "recall", "ten")},
}

YOLO = Protocol(
    iou=TEN,
    grid="t32",
    iou_tie="last",
    arithmetic="f32+eps",
    cap=Cap(300),
    cap_per="image",
    clip="yes",
    duplicates="merge",
    backend="trapezoid",
    tail="ramp",
    extras=("pr",),
)


def _history(
    first: str, rules: Protocol, changes: dict[str, dict[str, object]]
) -> dict[str, Protocol]:
    """The rules from each release that changed them."""
    releases = {first: rules}
    for release, change in changes.items():
        releases[release] = rules = replace(rules, **change)  # type: ignore[arg-type]
    return releases


ULTRALYTICS = _history(
    "8.0.0",
    YOLO,
    {
        "8.3.168": {"clip": "no"},
        "8.4.37": {"tail": "drop"},
        "8.4.135": {"cap": Cap(300, grows=True)},
        "8.4.165": {"duplicates": "merge-outlines"},
        "8.4.176": {"match": "best-free", "iou_tie": "first"},
    },
)

ULTRALYTICS_SHAPES: dict[str, dict[str, Any]] = {
    "mask": {"mask_grid": 160, "raster": "inclusive", "mask_layers": "flat"},
    "keypoints": {"oks": "box"},
    "rotated": {"rotated": "probiou"},
}

VOC12 = Protocol(pixel="1", difficult="competes")

TORCHMETRICS = replace(PYCOCOTOOLS, grid="t32", ids="unused", backend="coco101-f32")
SUPERVISION = replace(PYCOCOTOOLS, ids="unused", arithmetic="f64")
FASTER_COCO_EVAL = replace(PYCOCOTOOLS, ids="zero")
HOTCOCO = replace(PYCOCOTOOLS, ids="repeats")
LVIS = replace(
    PYCOCOTOOLS,
    crowd="none",
    ignore="used",
    cap=Cap(300),
    cap_per="image",
    judged="exhaustive",
    degenerate="drop",
    extras=("sizes", "recall", "frequency"),
)
DETECTRON2 = replace(PYCOCOTOOLS, mask_area="own")
# It asks for 100, 300 and 1,000 detections, and pycocotools' summary then takes AP itself at 100.
MMDET = replace(DETECTRON2, cap=Cap(1000), headline_cap=100)
YOLOV5 = {"6.1": replace(YOLO, match="once", arithmetic="f32"), "6.2": YOLO}
YOLOV7 = replace(YOLOV5["6.1"], passes="gt", iou_tie="first", duplicates="drop-image", tail="short")
CHAINERCV = replace(VOC12, arithmetic="f32")
DETECTRON2_VOC = replace(VOC12, iou=TEN, passes="gt", rounding="yes", empty_classes="zero")
MMDET_VOC = replace(CHAINERCV, difficult="competes-last")
PADILLA = Protocol(pixel="1-touching")
KERAS_YOLO3 = Protocol(judged="with-objects", empty_classes="zero")
DARKNET = Protocol(passes="gt", arithmetic="f32", difficult="after", empty_classes="zero")
OPENIMAGES = Protocol(
    crowd="group", cap=Cap(10_000), judged="federated", degenerate="drop-detections"
)


def _eleven_and_all(
    names: tuple[str, str], about: str, release: str, rules: Protocol, **more: Any
) -> list[Tool]:
    """A VOC-style tool in its two modes."""
    modes = {"11 points": replace(rules, backend="voc11"), "all points": rules}
    return [
        Tool(name, f"{about}, {mode}", {release: protocol}, "recorded", **more)
        for name, (mode, protocol) in zip(names, modes.items(), strict=True)
    ]


GENERAL_TOOLS = (
    Tool(
        "coco",
        "COCO's protocol, without the faults of pycocotools",
        {"": COCO},
        "live",
        shapes=COCO_SHAPES | {"rotated": {}},
    ),
    Tool(
        "ultralytics",
        "Ultralytics YOLO's val",
        ULTRALYTICS,
        "live",
        newest="8.4.190",
        saves_unstretched_from="8.4.124",
        open_ties=True,
        scores_before_saving=True,
        shapes=ULTRALYTICS_SHAPES,
    ),
    # On rotated boxes, these are the rules of DOTA's devkit.
    *_eleven_and_all(
        ("voc07", "voc12"),
        "The PASCAL VOC devkit",
        "",
        VOC12,
        open_ties=True,  # in its Python ports
        shapes={"rotated": {"pixel": "0", "passes": "gt"}},
    ),
    Tool(
        "pycocotools",
        "pycocotools, faults included",
        {"2.0.11": PYCOCOTOOLS},
        "live",
        shapes=COCO_SHAPES,
    ),
    Tool(
        "torchmetrics",
        "torchmetrics' MeanAveragePrecision",
        {"1.9": TORCHMETRICS},
        "live",
        float32=True,
    ),
    Tool(
        "supervision",
        "supervision's MeanAveragePrecision",
        {"0.34.4": SUPERVISION},
        "live",
        float32=True,
    ),
    Tool(
        "faster-coco-eval",
        "faster-coco-eval",
        {"1.8.1": FASTER_COCO_EVAL},
        "live",
        shapes=COCO_SHAPES,
    ),
    Tool("hotcoco", "hotcoco", {"1.3.0": HOTCOCO}, "live", shapes=COCO_SHAPES),
    Tool("lvis", "The LVIS API", {"0.5.3": LVIS}, "live", shapes={"mask": {}}),
    Tool(
        "detectron2",
        "pycocotools as Detectron2's COCOEvaluator calls it",
        {"": DETECTRON2},
        "recorded",
        shapes=COCO_SHAPES,
    ),
    Tool(
        "mmdet",
        "pycocotools as MMDetection's CocoMetric calls it",
        {"3.3.0": MMDET},
        "source",
        shapes={"mask": {}},
    ),
    Tool(
        "yolov5",
        "YOLOv5's val.py",
        YOLOV5,
        "recorded",
        newest="7.0",
        open_ties=True,
        scores_before_saving=True,
    ),
    Tool(
        "yolov7",
        "YOLOv7's test.py",
        {"": YOLOV7},
        "recorded",
        open_ties=True,
        scores_before_saving=True,
    ),
    *_eleven_and_all(
        ("chainercv-voc07", "chainercv-voc12"), "ChainerCV", "0.13.1", CHAINERCV, open_ties=True
    ),
    *_eleven_and_all(
        ("detectron2-voc07", "detectron2-voc12"),
        "Detectron2's VOC",
        "",
        DETECTRON2_VOC,
        open_ties=True,
    ),
    *_eleven_and_all(
        ("mmdet-11points", "mmdet-area"),
        "MMDetection's VOCMetric",
        "3.3.0",
        MMDET_VOC,
        open_ties=True,
        float32=True,
    ),
    Tool("cartucho", "Cartucho/mAP", {"": VOC12}, "recorded"),
    *_eleven_and_all(
        ("padilla-11points", "padilla-allpoints"), "Object-Detection-Metrics", "", PADILLA
    ),
    Tool("keras-yolo3", "experiencor/keras-yolo3", {"": KERAS_YOLO3}, "recorded", open_ties=True),
    Tool(
        "darknet",
        "AlexeyAB/darknet's detector map",
        {"": DARKNET},
        "recorded",
        open_ties=True,
        float32=True,
    ),
    Tool("openimages", "The Open Images challenge", {"": OPENIMAGES}, "recorded", open_ties=True),
    Tool(
        "sklearn",
        "average_precision_score on the flags of a plain matcher",
        {"1.9.1": Protocol(backend="sklearn")},
        "source",
    ),
)

DEFAULTS = ("coco", "ultralytics", "ultralytics@8.3.0", "voc07", "voc12")
