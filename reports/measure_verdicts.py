"""Print how often `identify` and `check` are wrong on the real data sets.

    measure_verdicts.py [identify|check]

The data sets are at ../shared/data or $MAPDIFF_DATA. docs/identify.md and docs/check.md quote this.
"""

import json
import os
import sys
from collections import Counter
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import mapdiff

DATA = Path(
    os.environ.get("MAPDIFF_DATA", Path(__file__).absolute().parents[2] / "shared" / "data")
)
FAMILIES = {
    "yolact100/gt.json": ["yolact100/" + n for n in ("base", "darknet53", "im700", "resnet50")],
    "coco500/gt.json": [f"yolov8n500/{r}_{s}" for r in ("pytorch", "onnx") for s in (640, 320)],
}
FIGURES = 40
REACH = 0.03  # made-up figures lie within this of coco's
CLAIMS = {
    "AP50 with 3 digits": (["AP50"], 3),
    "AP50 with 4 digits": (["AP50"], 4),
    "AP and AP50 with 3 digits": (["AP", "AP50"], 3),
}


def read(name: str) -> list[dict]:
    return json.loads((DATA / name).with_suffix(".json").read_text())


def measure_identify() -> None:
    data = mapdiff.load(DATA / "yolact100/gt.json", DATA / "yolact100/base.json")
    true, rng = mapdiff.evaluate(data).metrics, np.random.default_rng(0)
    for kind, (metrics, digits) in CLAIMS.items():
        verdicts: Counter[str] = Counter()
        for _ in range(FIGURES):
            claims = {m: f"{true[m] + rng.uniform(-REACH, REACH):.{digits}f}" for m in metrics}
            verdicts[mapdiff.identify(data, claims).verdict] += 1
        print(f"Made-up {kind}: {dict(verdicts)}", flush=True)


def measure_check() -> None:
    with TemporaryDirectory() as folder:
        for labels, names in FAMILIES.items():
            truth = read(labels)
            models = {name: mapdiff.load(truth, read(name)) for name in names}
            baselines = {name: Path(folder, Path(name).name) for name in names}
            for name, data in models.items():
                mapdiff.check(data, baselines[name], update=True)
            ap = {name: mapdiff.evaluate(data).metrics["AP"] for name, data in models.items()}
            for old, new in permutations(names, 2):
                passed = mapdiff.check(models[new], baselines[old]).passed
                print(f"{old} to {new}: {100 * (ap[new] - ap[old]):+.2f} points, passed={passed}")

            # The best model loses one class, and is still held to the worst model's baseline.
            best, worst = max(ap, key=ap.get), min(ap, key=ap.get)
            rows = read(best)
            objects = Counter(a["category_id"] for a in truth["annotations"] if not a["iscrowd"])
            for least, most in ((5, 9), (10, 19), (20, 10_000)):
                lost = [label for label, count in objects.items() if least <= count <= most][:12]
                passed = sum(
                    mapdiff.check(
                        mapdiff.load(truth, [r for r in rows if r["category_id"] != label]),
                        baselines[worst],
                    ).passed
                    for label in lost
                )
                print(f"{best} without a class of {least}+ objects: {passed} of {len(lost)} passed")


if __name__ == "__main__":
    for verb in sys.argv[1:] or ["check", "identify"]:
        {"identify": measure_identify, "check": measure_check}[verb]()
