"""The evaluators of benchmarks and frameworks outside the COCO, YOLO and VOC families, as data."""

from dataclasses import replace
from typing import Any

from mapdiff.protocols.presets import COCO, LVIS, PYCOCOTOOLS, TEN, VOC12
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.tool import Tool
from mapdiff.protocols.values import Cap

_WIDERFACE = Protocol(pixel="1", judged="with-objects", subsets="widerface", backend="cuts1000")
_KITTI = Protocol(
    class_iou=(("car", 0.7),),
    passes="gt",
    match="by-object",
    crowd="ignore",
    class_list="kitti",
    subsets="kitti",
    backend="slots40",
)
_VISDRONE = Protocol(
    iou=TEN,
    match="best-free",
    iou_tie="last",
    arithmetic="coco",
    crowd="mask",
    ignore="counted-crowd",
    cap=Cap(500),
    cap_per="file",
    class_mean="by-images",
    extras=("recall",),
)
_CITYPERSONS = Protocol(
    match="best-free",
    iou_tie="last",
    arithmetic="coco",
    crowd="ordinary",
    ignore="crowd",
    cap=Cap(1000),
    class_list="id-1",
    subsets="citypersons",
    headline="miss-rate",
)
_KAIST = replace(_CITYPERSONS, subsets="kaist", extras=("recall",))
_CROWDHUMAN = Protocol(
    passes="gt",
    match="best-free",
    arithmetic="f64+eps",
    crowd="ignore",
    clip="inside",
    backend="raw-trapezoid",
    fppi="at-least",
    extras=("miss-rate", "jaccard"),
)
_DOTA = Protocol(
    passes="gt",
    rotated="drawn",
    difficult="competes",
    backend="voc11",
    empty_classes="zero",
    geometry="rotated",
)
_MMROTATE = Protocol(rotated="enclosing", backend="voc11", geometry="rotated")
_CROWDPOSE = replace(
    COCO,
    oks="coco-box",
    # Left and right shoulder, elbow, wrist, hip, knee and ankle; then head and neck.
    sigmas=(0.079, 0.079, 0.072, 0.072, 0.062, 0.062, 0.107, 0.107, 0.087, 0.087, 0.089, 0.089, 0.079, 0.079),
    cap=Cap(20),
    ignore="used",
    extras=("recall", "ten"),
    subsets="crowdpose",
    geometry="keypoints",
)  # fmt: skip
_BOUNDARY = replace(PYCOCOTOOLS, mask_overlap="boundary", ignore="used", geometry="mask")
_LVIS_FIXED = replace(LVIS, cap=Cap(10_000), cap_per="dataset")
_TF_PASCAL = Protocol(
    arithmetic="f32", difficult="competes", cap=Cap(10_000), degenerate="drop-detections"
)
_PADDLE = replace(VOC12, passes="gt", pixel="1-touching")
_SUPERGRADIENTS = Protocol(
    iou=TEN,
    grid="t32",
    passes="gt",
    match="best-free",
    arithmetic="f32",
    crowd="ignore",
    cap=Cap(100),
    clip="detections",
    backend="coco101-all-f32",
)
_FIFTYONE = replace(COCO, grid="dec", degenerate="count", score_tie="tp-first", extras=("recall",))


def _recorded(name: str, about: str, rules: Protocol, **facts: Any) -> Tool:
    return Tool(name, about, {"": rules}, "recorded", **facts)


LEADERBOARDS = (
    _recorded(
        "widerface", "WIDER FACE, as its Python ports score it", _WIDERFACE, file_order="cuts"
    ),
    _recorded(
        "widerface-matlab", "WIDER FACE's MATLAB toolkit", replace(_WIDERFACE, arithmetic="int32")
    ),
    _recorded("kitti", "KITTI's 2D devkit, R40 (since October 2019)", _KITTI),
    _recorded("kitti-r11", "KITTI's 2D devkit, R11", replace(_KITTI, backend="slots11")),
    _recorded("visdrone", "The VisDrone-DET toolkit", _VISDRONE, file_order="cap"),
    _recorded("citypersons", "CityPersons' miss rates", _CITYPERSONS),
    _recorded("kaist", "KAIST multispectral's miss rates", _KAIST),
    _recorded("crowdhuman", "Megvii's CrowdHuman toolkit", _CROWDHUMAN),
    _recorded("dota", "DOTA's devkit, task 1", _DOTA, open_ties=True),
    _recorded(
        "mmrotate", "mmrotate 0.3's DOTA evaluation", _MMROTATE, float32=True, open_ties=True
    ),
    _recorded("bdd100k", "The BDD100K toolkit", COCO),
    Tool(
        "lvis-fixed",
        "LVIS with a cap for each class",
        {"": _LVIS_FIXED},
        "recorded",
        shapes={"mask": {}},
    ),
    _recorded("crowdpose", "The CrowdPose API", _CROWDPOSE),
    _recorded("boundary", "Boundary AP", _BOUNDARY),
    Tool(
        "lrp",
        "The optimal LRP error, beside COCO's figures",
        {"": replace(PYCOCOTOOLS, headline="lrp")},
        "recorded",
        shapes={"mask": {}},
    ),
    _recorded("tf-pascal", "TensorFlow's Object Detection API, pascal", _TF_PASCAL),
    _recorded(
        "tf-weighted-pascal",
        "TensorFlow's Object Detection API, weighted pascal",
        replace(_TF_PASCAL, class_mean="pooled"),
    ),
    _recorded(
        "paddle-11point",
        "PaddleDetection, 11point",
        replace(_PADDLE, backend="voc11-decimal"),
        file_order="matching",
    ),
    _recorded(
        "paddle-integral",
        "PaddleDetection, integral",
        replace(_PADDLE, backend="raw"),
        file_order="matching",
    ),
    _recorded(
        "supergradients",
        "SuperGradients' DetectionMetrics",
        _SUPERGRADIENTS,
        float32=True,
        open_ties=True,
    ),
    _recorded("fiftyone", "FiftyOne's COCO evaluation", _FIFTYONE),
)
