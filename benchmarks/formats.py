"""Each format beside the same boxes in COCO JSON, and two leaderboards beside `coco`.

Every figure is the time of a whole `mapdiff compare` process, divided by that of the reference.
"""

import json
import shutil
from typing import NamedTuple

from timing import BENCH

from tests.io import writers


class Box(NamedTuple):
    image: int
    label: int
    x: float
    y: float
    w: float
    h: float
    score: float | None


def _scene(bench, scale=1, classes=None):
    """The `coco` workload's setting, objects and detections, perhaps with other classes."""
    truth, results = (json.loads(path.read_text()) for path in bench.workload("coco", scale))
    classes = classes or [f"kind{category['id']:02}" for category in truth["categories"]]

    def boxes(records):
        return [
            Box(
                r["image_id"] - 1, (r["category_id"] - 1) % len(classes), *r["bbox"], r.get("score")
            )
            for r in records
        ]

    stems = [f"{image['id']:06}" for image in truth["images"]]
    size = truth["images"][0]["width"], truth["images"][0]["height"]
    return writers.Setting(stems, classes, *size), boxes(truth["annotations"]), boxes(results)


def _written(folder, writer, setting, boxes):
    for name, content in writer.write(setting, boxes).items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / writer.path


def against_coco(bench):
    """5,000 images and 500,000 detections. A side that a format lacks stays COCO JSON."""
    yield "Format", "sides in it", "time / that of COCO JSON"
    for one_class in (False, True):
        setting, objects, detections = _scene(bench, classes=["pedestrian"] if one_class else None)
        folder = bench.folder / "coco-json"
        reference = {
            "labels": _written(folder, writers.Writer("gt.json", writers.coco), setting, objects),
            "detections": _written(
                folder, writers.Writer("dt.json", writers.coco), setting, detections
            ),
        }
        sides = {
            "labels": (writers.LABELS, objects),
            "detections": (writers.DETECTIONS, detections),
        }
        for name, example in (writers.LABELS | writers.DETECTIONS).items():
            if example.one_class != one_class:
                continue
            folder = bench.folder / "format"
            paths = {
                side: _written(folder, known[name], setting, boxes)
                for side, (known, boxes) in sides.items()
                if name in known
            }
            times = bench.best(
                {
                    name: bench.command("compare", *(reference | paths).values(), "-p", "coco"),
                    "COCO": bench.command("compare", *reference.values(), "-p", "coco"),
                }
            )
            shutil.rmtree(folder)
            yield name, " and ".join(paths), times[name] / times["COCO"]


def leaderboards(bench):
    """WIDER FACE's validation set, and KITTI's files for 7,500 images with 20 detections each."""
    setting, objects, detections = _scene(bench, 1.5, ["Car", "Pedestrian", "Cyclist"])
    kitti = (
        _written(bench.folder / "kitti", writers.LABELS["KITTI"], setting, objects),
        _written(bench.folder / "kitti", writers.DETECTIONS["KITTI"], setting, detections[::5]),
    )
    faces = BENCH.parent / "data" / "widerface"
    jobs = {
        "kitti": bench.command("compare", *kitti, "-p", "kitti"),
        "widerface": bench.command(
            "compare", faces / "ground_truth", faces / "results", "-p", "widerface"
        ),
    }
    coco = bench.command("compare", *bench.workload("coco"), "-p", "coco")
    times = bench.best(jobs | {"coco": coco})
    yield "Leaderboard", "time / that of `compare -p coco` on the coco workload"
    yield from ((name, times[name] / times["coco"]) for name in jobs)
