"""mapdiff beside itself: each verb, each format, and ten times the data."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import BENCH

import mapdiff


def verbs(bench):
    files, out = bench.workload("coco"), bench.folder / "out"
    claims, baseline = ["AP50=0.55", "AP=0.30"], bench.folder / "baseline.json"
    twin = shutil.copy(files[1], bench.folder / "twin.json")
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
        "rank, two models": (
            ["rank", twin, "-p", "coco"],
            lambda data: mapdiff.rank({"a": data, "b": data}, "coco"),
        ),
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


def scaling(bench):
    versus = [
        sys.executable,
        BENCH / "versus.py",
        "coco",
        "--seed",
        bench.seed,
        "--runs",
        2,
        "--json",
    ]
    runs = (bench.run(*versus, "--peers", "ultrafast", "--scale", scale) for scale in (1, 10))
    best = [json.loads(output)["best"]["mapdiff"] for output in runs]
    yield "Ten times the data", "loaded", "from files", "peak memory"
    yield "coco", *(best[1][key] / best[0][key] for key in ("loaded", "files", "memory"))


def formats(bench):
    gt, dt = bench.workload("coco")
    data, labels, voc = mapdiff.load(gt), bench.folder / "labels", BENCH.parent / "data" / "voc2007"
    labels.mkdir()
    for image, name in enumerate(data.images.names):
        rows = data.objects[data.objects.span(range(image, image + 1))]
        boxes = np.vstack([rows.boxes.near + rows.boxes.sides / 2, rows.boxes.sides]).T
        table = np.c_[rows.label, boxes / np.tile(data.images.size[:, image], 2)]
        np.savetxt(labels / f"{Path(name).stem}.txt", table, "%.6g")
    sources = {
        "COCO JSON": (gt, dt, {}),
        "5,000 YOLO label files, the same results": (
            labels,
            dt,
            {"image_sizes": "640x480", "classes": "from1"},
        ),
    }
    if voc.is_dir():
        sources["VOC2007: 4,952 XML files and their results"] = (
            voc / "Annotations",
            voc / "results",
            {},
        )
    commands, calls = {}, {}
    for name, (*files, options) in sources.items():
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
        commands[name] = bench.command("compare", *files, *flags, "-p", "coco", "--json")
        calls[name] = partial(mapdiff.load, *files, **options)
    whole, loaded = bench.best(commands), bench.best(calls)
    yield "Time / that for COCO JSON", "`compare -p coco`", "`mapdiff.load`"
    for name in list(sources)[1:]:
        yield name, whole[name] / whole["COCO JSON"], loaded[name] / loaded["COCO JSON"]


def small(bench):
    jobs = {
        "--help": bench.command("--help"),
        "demo": bench.command("demo"),
        "diverge coco ultralytics": bench.command("diverge", "coco", "ultralytics"),
    }
    times = bench.best(jobs | {"start": partial(bench.run, sys.executable, "-c", "import numpy")})
    yield "Time / that of starting Python with NumPy", "command line"
    yield from ((name, times[name] / times["start"]) for name in jobs)
