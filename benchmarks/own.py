"""mapdiff beside itself: each verb, each format, and ten times the data."""

import json
import sys
from copy import copy
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from timing import BENCH, MAPDIFF

import mapdiff


def second_model(bench, dt):
    """Results that are a little worse: a twentieth is missing, and the scores are shaken."""
    rng, path = np.random.default_rng(bench.seed), bench.folder / "second.json"
    kept = [record for record in json.loads(dt.read_text()) if rng.random() < 0.95]
    path.write_text(json.dumps([r | {"score": r["score"] * rng.uniform(0.8, 1)} for r in kept]))
    return path


def verbs(bench):
    (gt, dt), out = bench.workload("coco"), bench.folder / "out"
    second, claims = second_model(bench, dt), ["AP50=0.55", "AP=0.30"]
    baseline, table, groups = (bench.folder / n for n in ("base.json", "m.parquet", "groups.csv"))
    data, other = mapdiff.load(gt, dt), mapdiff.load(gt, second)
    rows = (f"{name},{index % 10}\n" for index, name in enumerate(data.images.names))
    groups.write_text("image,camera\n" + "".join(rows))

    def two(data):
        return {"first": data, "second": copy(other)}

    jobs = {
        "`compare -p coco`": (["compare", "-p", "coco"], lambda d: mapdiff.compare(d, "coco")),
        "`compare`, five protocols": (["compare"], mapdiff.compare),
        "`compare -p coco --threshold`": (
            ["compare", "-p", "coco", "--threshold", 0.25],
            lambda d: mapdiff.compare(d, "coco", threshold=0.25),
        ),
        "`compare -p coco --by`, ten slices": (
            ["compare", "-p", "coco", "--by", "camera", "--image-attributes", groups],
            lambda d: mapdiff.compare(d, "coco", by="camera", image_attributes=groups),
        ),
        "`doctor`": (["doctor"], mapdiff.examine),
        "`check`": (
            ["check", "--baseline", baseline, "--update"],
            lambda d: mapdiff.check(d, baseline, update=True),
        ),
        "`sweep`": (["sweep"], mapdiff.sweep),
        "`explain`": (
            ["explain", "--from", "ultralytics@8.3.0", "--to", "coco"],
            lambda d: mapdiff.explain(d, "ultralytics@8.3.0", "coco"),
        ),
        "`matches`, to Parquet": (
            ["matches", "--out", table],
            lambda d: mapdiff.matches(d).to_pandas().to_parquet(table),
        ),
        "`convert`": (["convert", "--out", out], mapdiff.to_coco),
        "`identify`": (
            ["identify", *(f"--claim={claim}" for claim in claims)],
            lambda d: mapdiff.identify(d, claims),
        ),
        "`report`": (["report", "--out", out], lambda d: mapdiff.report(d).save(out)),
        "`report` of two models": (
            ["report", second, "--out", out],
            lambda d: mapdiff.report(two(d)).save(out),
        ),
        "`rank -p coco`, two models and 1,000 resamples": (
            ["rank", second, "-p", "coco"],
            lambda d: mapdiff.rank(two(d), "coco"),
        ),
        "`rank`, five protocols": (["rank", second], lambda d: mapdiff.rank(two(d))),
    }
    commands, calls = {}, {}
    for name, ((verb, *words), call) in jobs.items():
        commands[name] = bench.command(verb, gt, dt, *words, "--json")
        calls[name] = lambda call=call: call(copy(data))  # a copy has no matches yet
    whole, loaded = bench.best(commands, 3), bench.best(calls, 3)
    unit, *rest = jobs
    yield f"Time over that of {unit}", "Command line", "Python, loaded"
    yield "Its own time", f"{whole[unit]:.2f} s", f"{loaded[unit]:.2f} s"
    for name in rest:
        yield name, whole[name] / whole[unit], loaded[name] / loaded[unit]


def tenfold(gt, dt):
    """Files with ten copies of each image. Generating as many would take gigabytes."""
    truth, results = json.loads(gt.read_text()), json.loads(dt.read_text())
    images, annotations, records = [], [], []
    for turn in range(10):
        shift = turn * len(truth["images"])
        for image in truth["images"]:
            images.append(image | {"id": image["id"] + shift, "file_name": f"{len(images)}.jpg"})
        for row in truth["annotations"]:
            annotations.append(
                row | {"id": len(annotations) + 1, "image_id": row["image_id"] + shift}
            )
        moved = [
            row | {"image_id": row["image_id"] + shift, "score": row["score"] * (1 - turn / 1000)}
            for row in results
        ]
        records += b",", msgspec.json.encode(moved)[1:-1]
    files = gt.with_stem("gt10"), dt.with_stem("dt10")
    files[0].write_text(json.dumps(truth | {"images": images, "annotations": annotations}))
    with files[1].open("wb") as file:
        file.writelines([b"[", *records[1:], b"]"])
    return files


def scaling(bench):
    yield "Ten times the images, over the usual", "Loaded", "From files", "Peak memory"
    for shape, geometry in (("coco", "box"), ("masks", "mask"), ("poses", "keypoints")):
        figures = []
        for files in (bench.workload(shape), tenfold(*bench.workload(shape))):
            words = ["compare", *files, "-p", "coco", "--geometry", geometry, "--json"]
            data = mapdiff.load(*files, geometry=geometry)
            jobs = {"loaded": lambda data=data: mapdiff.evaluate(copy(data))}
            times = bench.best(jobs | {"files": bench.command(*words)}, 3)
            figures.append([*times.values(), bench.peak_memory(MAPDIFF, *words)])
        yield f"`{shape}`", *np.divide(figures[1], figures[0])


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
    yield "Time over that for COCO JSON", "`compare -p coco`", "`mapdiff.load`"
    for name in list(sources)[1:]:
        yield name, whole[name] / whole["COCO JSON"], loaded[name] / loaded["COCO JSON"]


def small(bench):
    jobs = {
        "`--help`": (["--help"], None),
        "`demo`": (["demo"], lambda: mapdiff.compare(mapdiff.load(*mapdiff.demo_files()))),
        "`diverge coco ultralytics`": (
            ["diverge", "coco", "ultralytics"],
            partial(mapdiff.diverge, "coco", "ultralytics"),
        ),
        "`fingerprint` of pycocotools": (
            ["fingerprint", "live:pycocotools"],
            partial(mapdiff.fingerprint, "live:pycocotools"),
        ),
    }
    whole = bench.best({name: bench.command(*words) for name, (words, _) in jobs.items()}, 3)
    called = bench.best({name: call for name, (_, call) in jobs.items() if call}, 3)
    start = bench.best({"start": partial(bench.run, sys.executable, "-c", "import numpy")})["start"]
    yield "Time over that of starting Python with NumPy", "Command line", "Python"
    for name in jobs:
        yield name, whole[name] / start, called[name] / start if name in called else ""
