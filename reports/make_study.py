"""Write reports/study.md and its figure from the real data sets, at ../shared/data or $MAPDIFF_DATA."""

import os
from pathlib import Path

import numpy as np

import mapdiff
from mapdiff.render.document import Points, Table
from mapdiff.render.figures import GREY, colour_of, new_plot
from mapdiff.render.markup import markdown

DATA = Path(
    os.environ.get("MAPDIFF_DATA", Path(__file__).absolute().parents[2] / "shared" / "data")
)
ERAS = {
    "ultralytics@8.3.0": ("to 8.3.167", colour_of("ultralytics@8.3.0"), "-"),
    "ultralytics@8.4.36": ("to 8.4.36", "black", ":"),
    "ultralytics@8.4.175": ("to 8.4.175", GREY, "--"),
    "ultralytics": ("from 8.4.176", colour_of("ultralytics"), "-"),
}
FLOORS = [0, 0.01, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7]
# For each benchmark's set: its files, how to load them, and the protocols and metrics to show.
LEADERBOARDS = {
    "widerface": (
        ("ground_truth", "results"),
        {},
        {"widerface": "AP/hard", "widerface-matlab": "AP/hard", "coco": "AP50"},
    ),
    "kitti": (
        ("labels", "results"),
        {},
        {"kitti": "AP/moderate", "kitti-r11": "AP/moderate", "coco,iou=0.7": "AP70"},
    ),
    "kaist": (
        ("KAIST_annotation.json", "MLPD_result.txt"),
        {},
        {
            "kaist": "MR/reasonable",
            "kaist,fppi=at-least": "MR/reasonable",
            "kaist,subsets=none": "MR",
        },
    ),
    "dota4": (
        ("labelTxt", "results"),
        {},
        {"dota,empty_classes=skip": "AP50", "mmrotate": "AP50", "coco": "AP50"},
    ),
    "bdd100k": (("gt.json", "dt.json"), {}, {"bdd100k": "AP", "ultralytics": "AP"}),
    "crowdpose": (
        ("gt.json", "dt.json"),
        {"geometry": "keypoints"},
        {"crowdpose": "AP", "crowdpose,oks=area": "AP"},
    ),
}
PAGE = """\
# How far apart are the evaluators?

<!-- Written by `make reports`. -->

{count} sets of real labels and saved detections, each scored by mapdiff's presets. Columns named after
releases are Ultralytics' four eras. Gaps are in points, from `coco`.

{gaps}
## Is YOLO's mAP always 1 to 3 points above COCO's?

No. Up to 8.3.167 the gap in AP runs from {old_low:+.1f} to {old_high:+.1f} points, and lies between 1 and 3 on {within} of
the {count} sets. From 8.4.176 it runs from {new_low:+.1f} to {new_high:+.1f}. The old gap is mostly the curve's tail, a line to
recall 1 that grows with the objects that a model misses and with the precision at which its list ends. On
voc2007, whose saved boxes are not clipped, the clipping that ended with 8.3.167 matters more. The detections of
yolov8n500 and cartucho85 were saved from a score of 0.25 up, which lengthens the tail.

## Can raising the confidence cut-off raise mAP?

Under `coco` and from 8.4.37, no: across {steps} steps of the floor, AP rose {rises} times. Up to 8.4.36, yes. A higher floor
ends the curve at a higher precision, and the tail starts from there.

{floors}
![The gap against the score floor, for each era](study.png)

## What do the other leaderboards make of the same boxes?

Each set is scored by its own benchmark's rules first, and then by a port, a variant or another evaluator. The
last column is the distance from the set's first row, in points. KITTI's figures are for cars.
A miss rate (MR) is better when lower.

{leaderboards}
`mapdiff explain --from PROTOCOL --to PROTOCOL` divides any of these gaps among its causes.

## Sources

| Set | From | Labels |
|---|---|---|
| teeth | basu404/Tooth-Detection-Model (MIT) | Its authors' |
| ppe | HJayashan/PPE-Detection-for-Construction-safety | PPE Detection on Roboflow Universe, by sdp-lfigk (CC BY 4.0) |
| surveillance | ShivamSingh0005/yolo_trained_model_surveillance_system (MIT) | Surveillance System on Roboflow Universe (CC BY 4.0) |
| voc2007 | Detections from qfdong/darknet2caffe | PASCAL VOC's annotators |
| cocoapi100 | cocodataset/cocoapi, whose example boxes are made up | COCO's annotators (CC BY 4.0) |
| yolact100 | dbolya/yolact (MIT), the base model | COCO's annotators |
| cartucho85 | Cartucho/mAP | Its authors' |
| yolov8n500 | siromermer/object-detection-benchmark, YOLOv8n at 640 | COCO's annotators (CC BY 4.0) |
| widerface | derronqi/yolov7-face (GPL-3.0) | WIDER FACE's annotators |
| kitti | MarvinTeichmann/KittiBox (MIT), which detects cars | KITTI's annotators |
| kaist | sejong-rcv/MLPD-Multi-Label-Pedestrian-Detection, the MLPD model | The KAIST benchmark's annotators |
| dota4 | hukaixuan19970627/DOTA_devkit_YOLO | DOTA's annotators |
| bdd100k | bdd100k/bdd100k, the toolkit's own test | BDD100K's annotators |
| crowdpose | MiXaiLL76/faster_coco_eval, a test case | CrowdPose's annotators |
"""


def real_sets():
    for name in ("teeth", "ppe", "surveillance"):
        folder = DATA / name
        yield (
            name,
            mapdiff.load(
                folder / "labels",
                folder / "predictions.json",
                image_sizes=folder / "image_sizes.csv",
            ),
        )
    for name, labels, found in (
        ("voc2007", "Annotations", "results"),
        ("cocoapi100", "gt.json", "boxes.json"),
        ("yolact100", "gt.json", "base.json"),
        ("cartucho85", "ground-truth", "detection-results"),
        ("yolov8n500", "../coco500/gt.json", "pytorch_640.json"),
    ):
        yield name, mapdiff.load(DATA / name / labels, DATA / name / found)


def by_floor(data):
    """AP, with `coco` and the eras down and the floors across."""
    rows = [f"{name},min_score={floor}" for name in ("coco", *ERAS) for floor in FLOORS]
    return np.reshape(
        [result.metrics["AP"] for result in mapdiff.compare(data, rows)], (-1, len(FLOORS))
    )


def leaderboard_rows():
    for name, (files, options, metrics) in LEADERBOARDS.items():
        data = mapdiff.load(*(DATA / name / file for file in files), **options)
        values = []
        for protocol, metric in metrics.items():
            result = mapdiff.evaluate(data, protocol)
            values.append((result.per_class["Car"] if name == "kitti" else result.metrics)[metric])
            gap = Points(values[-1] - values[0]) if len(values) > 1 else ""
            yield [name, protocol, metric, values[-1], gap]


def figure_of(sweeps):
    figure, _ = new_plot(11, 6, 0)
    for index, (name, values) in enumerate(sweeps.items(), 1):
        axes = figure.add_subplot(2, 4, index, title=name, xlabel="score floor")
        axes.spines[["top", "right"]].set_visible(False)
        axes.axhline(0, color=colour_of("coco"), linewidth=1, label="coco")
        for (label, colour, line), own in zip(ERAS.values(), values[1:], strict=True):
            axes.plot(
                FLOORS, 100 * (own - values[0]), line, color=colour, label=f"Ultralytics {label}"
            )
    figure.supylabel("points of AP above coco at the same floor", fontsize=11)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return figure


def study():
    sweeps, gaps, floors = {}, [], []
    for name, data in real_sets():
        sweeps[name] = values = by_floor(data)
        coco, *voc = (
            result.metrics["AP50"] for result in mapdiff.compare(data, ["coco", "voc07", "voc12"])
        )
        eras = map(Points, values[1:, 0] - values[0, 0])
        gaps.append(
            [name, float(values[0, 0]), *eras, coco, *(Points(value - coco) for value in voc)]
        )
        best = values[1].argmax()
        changes = (Points(values[row, best] - values[row, 0]) for row in (1, 0))
        floors.append([name, float(values[1, 0]), f"{FLOORS[best]:g}", *changes])
    old, new = (100 * np.array([row[column] for row in gaps]) for column in (2, 5))
    steps = np.diff([values[[0, 3, 4]] for values in sweeps.values()])
    eras = [label for label, *_ in ERAS.values()]
    page = PAGE.format(
        count=len(gaps),
        gaps=markdown([Table(["set", "coco AP", *eras, "coco AP50", "voc07", "voc12"], gaps)]),
        floors=markdown(
            [
                Table(
                    ["set", "AP to 8.3.167", "best floor", "its gain", "the same under coco"],
                    floors,
                )
            ]
        ),
        leaderboards=markdown(
            [Table(["set", "protocol", "metric", "value", "gap"], list(leaderboard_rows()))]
        ),
        old_low=old.min(),
        old_high=old.max(),
        new_low=new.min(),
        new_high=new.max(),
        within=((old >= 1) & (old <= 3)).sum(),
        steps=steps.size,
        rises=(steps > 1e-12).sum(),
    )
    return page, figure_of(sweeps)


if __name__ == "__main__":
    page, figure = study()
    Path(__file__).with_name("study.png").write_bytes(figure.png())
    Path(__file__).with_name("study.md").write_text(page, encoding="utf-8")
