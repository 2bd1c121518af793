"""Valid inputs that are easy to stop wrongly: every kind of picture, model and form together.

    python -m tests.doctor.study [COUNT [FIRST_SEED]]

prints each false stop and the totals, and exits 1 if there is one. The tests run the first few.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import mapdiff
from tests.doctor.scenes import Model, World, as_input, simulate

WORLDS = {
    "ordinary": World(),
    "tiny set": World(images=(1, 4), objects=(1, 10)),
    "one class": World(classes=(1, 1)),
    "two classes": World(classes=(2, 2)),
    "one class dominates": World(balance=0.3),
    "small and dense": World(images=(2, 8), objects=(150, 300), scale=(0.015, 0.05)),
    "large and overlapping": World(scale=(0.4, 0.7)),
    "mostly background": World(images=(40, 60), objects=(5, 20)),
    "single object": World(images=(10, 60), layout="one-an-image"),
    "single centred object": World(images=(10, 60), layout="centred"),
    "fixed camera": World(layout="fixed"),
    "fixed camera, single object": World(objects=(1, 1), layout="fixed"),
    "video": World(layout="video"),
    "nested classes": World(objects=(25, 70), layout="nested"),
}
MODELS = {
    "good": Model(),
    "no scores": Model(scores="none"),
    "scores in percent": Model(scores="percent"),
    "loose": Model(error=0.15),
    "boxes too large": Model(bias=1.3),
    "boxes too small": Model(bias=0.8),
    "boxes to one side": Model(shift=0.1),
    "knows some classes": Model(knows=0.3),
    "weak": Model(error=0.2, found=0.4, confused=0.4, stray=3),
    "weak and confident": Model(error=0.1, found=0.4, confused=0.2, stray=2, scores="confident"),
    "low recall": Model(found=0.15, stray=0.1),
    "poor at classes": Model(confused=0.5),
    "unsuppressed": Model(error=0.1, copies=8, confused=0.2),
    "untrained": Model(found=0, stray=5, scores="untrained"),
    "barely trained": Model(error=0.25, found=0.5, confused=0.9, stray=5, scores="untrained"),
}
FORMS = ["box", "box", "yolo", "yolo-json", "table", "mask", "keypoints", "rotated"]


def trial(seed):
    """What the input of this seed is, and the error that stops it, or None."""
    worlds, models = list(WORLDS), list(MODELS)
    # The two counts share no factor, so consecutive seeds go through every pair.
    world, model = worlds[seed % len(worlds)], models[seed % len(models)]
    form = str(np.random.default_rng([seed, 1]).choice(FORMS))
    if (form, model) == ("yolo", "scores in percent"):  # no YOLO tool writes that
        form = "box"
    scene = simulate(seed, WORLDS[world], MODELS[model])
    with tempfile.TemporaryDirectory() as folder:
        truth, detections, options = as_input(scene, form, Path(folder))
        try:
            data = mapdiff.load(truth, detections, **options)
        except mapdiff.InputError as error:
            return (world, model, form), error
    assert len(data.detections) == len(scene.detections), (seed, world, model, form)
    return (world, model, form), None


def is_fair_question(error):
    """COCO results against YOLO labels may count classes from 0 or from 1, and a few boxes cannot tell."""
    return error.code == "class-numbering" and ["--classes", "from1"] in [
        error.repair,
        *error.choices,
    ]


def main(count=2940, first_seed=0):
    stops = questions = 0
    for seed in range(first_seed, first_seed + count):
        about, error = trial(seed)
        if error:
            questions += is_fair_question(error)
            stops += not is_fair_question(error)
            print(f"seed {seed} ({'; '.join(about)}): {error.code}: {error}")
    print(
        f"Of {count:,} valid inputs, {stops} were stopped, and {questions} had to be asked about."
    )
    return bool(stops)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
