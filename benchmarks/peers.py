"""mapdiff beside other tools that do the same job."""

import json
import os
import sys
from copy import copy
from functools import partial

import numpy as np
from timing import BENCH, MAPDIFF

import mapdiff

WORKLOADS = {
    "coco": "5,000 images, 80 classes, 500,000 boxes",
    "dense": "600 images, 150 objects each, one class",
    "longtail": "2,000 images, 1,203 classes, 600,000 boxes",
    "masks": "2,000 images, 200,000 masks",
    "poses": "5,000 images, 100,000 poses",
    "small": "100 images, 10,000 boxes",
}


def rust(bench):
    def ratios(*words):
        options = ["--seed", bench.seed, "--runs", bench.runs, "--scale", bench.scale, "--json"]
        output = bench.run(sys.executable, BENCH / "versus.py", *words, *options)
        return [json.loads(output)["ratio"][key] for key in ("loaded", "files", "memory")]

    yield "The better Rust peer over mapdiff", "Loaded", "From files", "Peak memory"
    for shape, content in WORKLOADS.items():
        yield f"`{shape}`: {content}", *ratios(shape)
    yield "`coco` through `mapdiff.compat`", *ratios("coco", "--compat")


def protocols(bench):
    files = bench.workload("masks")
    commands = {
        "ours": [MAPDIFF, "compare", *files, "--geometry", "mask", "--json"],
        "theirs": [sys.executable, BENCH / "peer.py", "ultrafast", *files, "mask"],
    }
    times = bench.best({name: partial(bench.run, *words) for name, words in commands.items()})
    ours, theirs = (bench.peak_memory(*words) for words in commands.values())
    yield "mapdiff over ultrafast-pycocotools", "Time", "Peak memory"
    label = "`compare` on `masks`: its three default protocols against the peer's one"
    yield label, times["ours"] / times["theirs"], ours / theirs


def jobs(bench):
    yield "The peer over mapdiff", "Time"
    yield "An evaluation by hotcoco, against one resample", resampling(bench)
    yield from training(bench)
    yield "NumPy and OpenCV, against `decode` and `nms`", decoding(bench)


def resampling(bench):
    import peer

    files = list(map(str, bench.workload("coco")))
    data, loaded = mapdiff.load(*files), [peer.load("hotcoco", *files) for _ in range(2)]
    jobs = {"ours": lambda: mapdiff.compare(copy(data), "coco", interval=True, resamples=400)}
    times = bench.best(jobs | {"hotcoco": lambda: peer.evaluate("hotcoco", *loaded.pop())}, 2)
    return times["hotcoco"] / (times["ours"] / 400)


def batches_of(files, size=16):
    import torch

    data = mapdiff.load(*files)

    def split(rows, **columns):
        cuts = np.searchsorted(rows.image, np.arange(1, len(data.images)))
        columns |= {"boxes": rows.boxes.xyxy().astype(np.float32), "labels": rows.label}
        parts = zip(*(np.split(column, cuts) for column in columns.values()), strict=True)
        return [dict(zip(columns, map(torch.tensor, part), strict=True)) for part in parts]

    found = split(data.detections, scores=data.detections.score.astype(np.float32))
    truth = split(data.objects, iscrowd=data.objects.crowd.astype(int))
    return data.classes, [
        (found[i : i + size], truth[i : i + size]) for i in range(0, len(found), size)
    ]


def training(bench):
    from torchmetrics.detection import MeanAveragePrecision

    from mapdiff import compat

    classes, batches = batches_of(bench.workload("coco"))

    def epoch(metric):
        for batch in batches:
            metric.update(*batch)
        return metric.compute()

    jobs = {
        "theirs": lambda: epoch(MeanAveragePrecision(backend="faster_coco_eval")),
        "`Accumulator`": lambda: epoch(mapdiff.Accumulator(classes, "coco")),
        "`compat.MeanAveragePrecision`": lambda: epoch(compat.MeanAveragePrecision()),
    }
    times = bench.best(jobs, 2)
    theirs = times.pop("theirs")
    for name, ours in times.items():
        yield f"torchmetrics with faster-coco-eval, against {name}", theirs / ours


def heads_of(rng):
    """As a trained YOLOv3 gives them at 416: nearly all background, and a patch of cells on each object."""

    heads = [rng.normal(0, 0.5, (side, side, 3, 85)).astype(np.float32) for side in (13, 26, 52)]
    for head in heads:
        head[..., 4], head[..., 5:] = (
            rng.normal(-12, 2, head.shape[:3]),
            rng.normal(-6, 1.5, (*head.shape[:3], 80)),
        )
        for x, y in rng.integers(0, len(head) - 2, (3, 2)):
            head[y : y + 3, x : x + 3, :, 4] = rng.normal(-2, 2, (3, 3, 3))
            head[y : y + 3, x : x + 3, :, 5 + rng.integers(80)] = 3
    return heads


def decoding(bench):
    import cv2

    from mapdiff.models import decode, nms

    rng = np.random.default_rng(bench.seed)
    images = [heads_of(rng) for _ in range(50)]
    anchors = np.array(
        [10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326]
    ).reshape(3, 3, 2)

    def ours(heads):
        found = decode(heads, 80, anchors)
        return len(nms(found.boxes, found.scores, 0.45, found.classes))

    def plain(heads):
        boxes, scores = [], []
        for head, own in zip(heads, anchors[::-1], strict=True):
            cells = np.stack(np.meshgrid(*[range(len(head))] * 2), axis=-1)[:, :, None]
            squashed, size = 1 / (1 + np.exp(-head)), np.exp(head[..., 2:4]) * own
            corner = (squashed[..., :2] + cells) * 416 / len(head) - size / 2
            boxes.append(np.concatenate([corner, size], axis=-1).reshape(-1, 4))
            scores.append((squashed[..., 4:5] * squashed[..., 5:]).reshape(-1, 80))
        boxes, scores = np.concatenate(boxes), np.concatenate(scores)
        row, label = np.nonzero(scores >= 0.001)
        return len(
            cv2.dnn.NMSBoxesBatched(boxes[row], scores[row, label], label.astype(np.int32), 0, 0.45)
        )

    assert abs(ours(images[0]) / plain(images[0]) - 1) < 0.01
    times = bench.best(
        {job.__name__: lambda job=job: list(map(job, images)) for job in (ours, plain)}
    )
    return times["plain"] / times["ours"]


def others(bench):
    """The slow ones take minutes at COCO's size, so all get a fifth of it."""
    import peer
    from tidecv import TIDE, Data

    from mapdiff.io.to_coco import for_a_tool
    from mapdiff.references.tools import ultralytics

    files = list(map(str, bench.workload("coco", 0.2)))
    data, ours = mapdiff.load(*files), bench.command("compare", *files, "-p", "coco", "--json")
    truth, found = for_a_tool(data, False)

    def on_copy(verb, *arguments):
        return lambda: verb(copy(data), *arguments)  # a copy has no matches yet

    def ratio(theirs, own):
        times = bench.best({"theirs": theirs, "own": own}, 2)
        return times["theirs"] / times["own"]

    yield "The peer over mapdiff, on a fifth of `coco`", "Loaded", "From files"
    for name in ("pycocotools", "faster-coco-eval"):
        loaded = partial(peer.evaluate, name, *peer.load(name, *files))
        whole = partial(bench.run, sys.executable, BENCH / "peer.py", name, *files)
        yield name, ratio(loaded, on_copy(mapdiff.evaluate)), ratio(whole, ours)

    # It has no loaded form of the detections short of arrays for each image.
    script = "import sys, vernier.instance as v; v.Evaluator().evaluate(*(open(p, 'rb').read() for p in sys.argv[1:]))"
    yield "vernier", "", ratio(partial(bench.run, sys.executable, "-c", script, *files), ours)

    os.environ.update(
        YOLO_OFFLINE="true",
        YOLO_AUTOINSTALL="false",
        YOLO_CONFIG_DIR=str(bench.folder),
        YOLO_VERBOSE="false",
    )
    scenes, scores = ultralytics._scenes_of(truth, found)
    own = on_copy(mapdiff.evaluate, "ultralytics")
    yield (
        "Ultralytics' matching and AP",
        ratio(partial(ultralytics._metrics_of, scenes, scores), own),
        "",
    )

    labels, detections = Data("truth"), Data("found")
    for record in truth["annotations"]:
        labels.add_ground_truth(record["image_id"], record["category_id"], record["bbox"])
    for record in found:
        detections.add_detection(
            record["image_id"], record["category_id"], record["score"], record["bbox"]
        )
    tide = lambda: TIDE().evaluate(labels, detections, mode=TIDE.BOX).fix_main_errors()  # noqa: E731
    yield "tidecv, against `errors`", ratio(tide, on_copy(mapdiff.errors)), ""
