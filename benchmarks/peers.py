"""mapdiff beside other tools that do the same job."""

import json
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import BENCH

import mapdiff


def rust(bench):
    yield "Best Rust peer / mapdiff", "loaded", "from files", "peak memory"
    for shape in ("small", "coco", "dense", "longtail"):
        options = [shape, "--seed", bench.seed, "--runs", bench.runs, "--json"]
        ratio = json.loads(bench.run(sys.executable, BENCH / "versus.py", *options))["ratio"]
        yield shape, ratio["loaded"], ratio["files"], ratio["memory"]


def shapes(bench):
    from tests.geometry.samples import sample

    yield (
        "Peer / mapdiff",
        "hotcoco, loaded",
        "from files",
        "faster-coco-eval, loaded",
        "from files",
    )
    for geometry, kind, images in (("mask", "segm", 1500), ("keypoints", "keypoints", 3000)):
        files = [str(bench.folder / f"{geometry}-{side}.json") for side in ("gt", "dt")]
        for path, content in zip(files, sample(geometry, bench.seed, images, 7, 4), strict=True):
            Path(path).write_text(json.dumps(content))
        whole = {"mapdiff": bench.command("compare", *files, "-p", "coco", "--json")}
        loaded = {"mapdiff": partial(mapdiff.evaluate, mapdiff.load(*files))}
        for tool, name in (("hotcoco", "COCOeval"), ("faster_coco_eval", "COCOeval_faster")):
            load = f"import {tool}; gt = {tool}.COCO({files[0]!r}); dt = gt.loadRes({files[1]!r})"
            score = f"run = {tool}.{name}(gt, dt, {kind!r}); run.evaluate(); run.accumulate()"
            exec(load, held := {})
            whole[tool] = partial(
                bench.run, sys.executable, "-c", f"{load}; {score}; run.summarize()"
            )
            loaded[tool] = partial(exec, score, held)
        times = bench.best(loaded), bench.best(whole)
        yield geometry, *(t[tool] / t["mapdiff"] for tool in list(whole)[1:] for t in times)


def resampling(bench):
    import peer

    files = list(map(str, bench.workload("coco")))
    data, loaded = mapdiff.load(*files), [peer.load("hotcoco", *files) for _ in range(2)]
    jobs = {"ours": lambda: mapdiff.compare(data, "coco", interval=True, resamples=400)}
    times = bench.best(jobs | {"hotcoco": lambda: peer.evaluate("hotcoco", *loaded.pop())}, 2)
    yield "Peer / mapdiff", "ratio"
    yield "one hotcoco evaluation against one resample", times["hotcoco"] / (times["ours"] / 400)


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

    classes, batches = batches_of(bench.workload("coco"))

    def epoch(metric):
        for batch in batches:
            metric.update(*batch)
        return metric.compute()

    jobs = {"ours": lambda: epoch(mapdiff.Accumulator(classes, "coco"))}
    times = bench.best(
        jobs | {"theirs": lambda: epoch(MeanAveragePrecision(backend="faster_coco_eval"))}, 2
    )
    yield "Peer / mapdiff", "ratio"
    yield (
        "update and compute, against torchmetrics with faster-coco-eval",
        times["theirs"] / times["ours"],
    )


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
    yield "Peer / mapdiff", "ratio"
    yield "decode and NMS, against NumPy and OpenCV", times["plain"] / times["ours"]


def others(bench):
    """The slow ones take minutes at COCO's size, so all get a fifth of it."""
    import peer
    from tidecv import TIDE, Data

    from mapdiff.io.to_coco import for_a_tool
    from mapdiff.references.tools import ultralytics

    files = list(map(str, bench.workload("coco", 0.2)))
    data, ours = mapdiff.load(*files), bench.command("compare", *files, "-p", "coco", "--json")
    truth, found = for_a_tool(data, False)

    def ratio(theirs, own):
        times = bench.best({"theirs": theirs, "own": own}, 2)
        return times["theirs"] / times["own"]

    yield "Peer / mapdiff, on 1,000 images", "loaded", "from files"
    for name in ("pycocotools", "faster-coco-eval"):
        loaded = partial(peer.evaluate, name, *peer.load(name, *files))
        whole = partial(bench.run, sys.executable, BENCH / "peer.py", name, *files)
        yield name, ratio(loaded, partial(mapdiff.evaluate, data)), ratio(whole, ours)

    # It has no loaded form of the detections short of arrays for each image.
    script = "import sys, vernier.instance as v; v.Evaluator().evaluate(*(open(p, 'rb').read() for p in sys.argv[1:]))"
    yield "vernier", "", ratio(partial(bench.run, sys.executable, "-c", script, *files), ours)

    os.environ.update(
        YOLO_OFFLINE="true",
        YOLO_AUTOINSTALL="false",
        YOLO_CONFIG_DIR=str(bench.folder),
        YOLO_VERBOSE="false",
    )
    scenes, scores = ultralytics.scenes_of(truth, found)
    own = partial(mapdiff.evaluate, data, "ultralytics")
    yield (
        "Ultralytics' matching and AP",
        ratio(partial(ultralytics.metrics_of, scenes, scores), own),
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
    yield "tidecv, against `errors`", ratio(tide, partial(mapdiff.errors, data)), ""
