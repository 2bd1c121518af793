"""Time mapdiff beside its peers, interleaved, and print the ratios as Markdown.

    python benchmarks/run.py [SECTION]... [--seed N] [--runs N]

The workloads and versus.py are read from ../shared/bench, or from $MAPDIFF_BENCH.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import mapdiff

BENCH = Path(
    os.environ.get("MAPDIFF_BENCH", Path(__file__).absolute().parents[2] / "shared" / "bench")
)
MAPDIFF = str(Path(sys.executable).with_name("mapdiff"))
sys.path[:0] = [str(BENCH), str(Path(__file__).absolute().parents[1])]


class Bench:
    def __init__(self, folder, seed, runs):
        self.folder, self.seed, self.runs = Path(folder), seed, runs
        self.workload = cache(self.write_workload)

    def write_workload(self, shape, scale=1):
        out = self.folder / f"{shape}-{scale}"
        self.run(
            sys.executable, BENCH / "workload.py", shape, out, "--seed", self.seed, "--scale", scale
        )
        return out / "gt.json", out / "dt.json"

    def run(self, *command):
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode > 1 or "Traceback" in done.stderr:
            raise SystemExit(f"{command} failed:\n{done.stderr}")
        return done.stdout

    def command(self, *arguments):
        return lambda: self.run(MAPDIFF, *arguments)

    def best(self, jobs, runs=None):
        """Each job's least time in seconds, with the jobs taking turns."""
        times = {name: [] for name in jobs}
        for _ in range(runs or self.runs):
            for name, job in jobs.items():
                start = time.perf_counter()
                job()
                times[name].append(time.perf_counter() - start)
        return {name: min(values) for name, values in times.items()}


def rust(bench):
    yield "Best Rust peer / mapdiff", "loaded", "from files", "peak memory"
    for shape in ("small", "coco", "dense", "longtail"):
        options = [shape, "--seed", bench.seed, "--runs", bench.runs, "--json"]
        ratio = json.loads(bench.run(sys.executable, BENCH / "versus.py", *options))["ratio"]
        yield shape, ratio["loaded"], ratio["files"], ratio["memory"]


def verbs(bench):
    files, out = bench.workload("coco"), bench.folder / "out"
    claims, baseline = ["AP50=0.55", "AP=0.30"], bench.folder / "baseline.json"
    jobs = {
        "compare -p coco": (["compare", "-p", "coco"], lambda data: mapdiff.compare(data, "coco")),
        "compare, without the doctor": (
            ["compare", "-p", "coco", "--as-is"],
            lambda data: mapdiff.evaluate(data),
        ),
        "compare, five protocols": (["compare"], mapdiff.compare),
        "explain": (
            ["explain", "--from", "ultralytics@8.3.0", "--to", "coco"],
            lambda data: mapdiff.explain(data, "ultralytics@8.3.0", "coco"),
        ),
        "identify": (
            ["identify", *(f"--claim={c}" for c in claims)],
            lambda data: mapdiff.identify(data, claims),
        ),
        "doctor": (["doctor"], mapdiff.examine),
        "check": (
            ["check", "--baseline", baseline, "--update"],
            lambda data: mapdiff.check(data, baseline, update=True),
        ),
        "report": (["report", "--out", out], lambda data: mapdiff.report(data).save(out)),
        "sweep": (["sweep"], mapdiff.sweep),
        "convert": (["convert", "--out", out], mapdiff.to_coco),
    }
    data = mapdiff.load(*files)
    whole = bench.best(
        {
            name: bench.command(words[0], *files, *words[1:], "--json")
            for name, (words, _) in jobs.items()
        }
    )
    loaded = bench.best({name: lambda call=call: call(data) for name, (_, call) in jobs.items()})
    yield "Time / that of `compare -p coco`", "command line", "Python, loaded"
    for name in list(jobs)[1:]:
        yield name, whole[name] / whole["compare -p coco"], loaded[name] / loaded["compare -p coco"]


def resampling(bench):
    import peer

    files = list(map(str, bench.workload("coco")))
    data, loaded = mapdiff.load(*files), [peer.load("hotcoco", *files) for _ in range(2)]
    jobs = {"ours": lambda: mapdiff.compare(data, "coco", interval=True, resamples=400)}
    times = bench.best(jobs | {"hotcoco": lambda: peer.evaluate("hotcoco", *loaded.pop())}, 2)
    yield "Peer / mapdiff", "ratio"
    yield "one hotcoco evaluation against one resample", times["hotcoco"] / (times["ours"] / 400)


def batches_of(files, size=16):
    import numpy as np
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


def heads_of(rng):
    """As a trained YOLOv3 gives them at 416: nearly all background, and a patch of cells on each object."""
    import numpy as np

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
    import numpy as np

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


SECTIONS = {
    section.__name__: section for section in (rust, verbs, shapes, resampling, training, decoding)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder, arguments.seed, arguments.runs)
        for name in arguments.sections or SECTIONS:
            for index, (label, *cells) in enumerate(SECTIONS[name](bench)):
                row = " | ".join(
                    [label, *(f"{c:.2f}" if isinstance(c, float) else c for c in cells)]
                )
                print(
                    f"\n| {row} |\n|{'---|' * (len(cells) + 1)}" if index == 0 else f"| {row} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
