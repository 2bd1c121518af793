"""The formats of `writers`, as people save them again and as they get damaged."""

import random
import re

import pytest

import mapdiff
from tests.io import scenes, writers
from tests.io.test_every_format import mutated

OBJECTS, PREDICTED = (
    [b._replace(label=0) for b in boxes if b.image < 3] for boxes in scenes.scene(0)
)
SETTING = scenes.ONE_CLASS._replace(stems=scenes.FRAMES[:3])
every_format = pytest.mark.parametrize(
    ("is_labels", "writer"),
    [pytest.param(True, writer, id=f"{name} labels") for name, writer in writers.LABELS.items()]
    + [pytest.param(False, writer, id=name) for name, writer in writers.DETECTIONS.items()],
)


def files_and_loader(write, is_labels, writer):
    """The files of the format under test, and a function that loads them beside COCO's."""
    write(writers.coco(SETTING, PREDICTED if is_labels else OBJECTS))
    paths = (writer.path, "dt.json") if is_labels else ("gt.json", writer.path)
    files = writer.write(SETTING, OBJECTS if is_labels else PREDICTED)
    return files, lambda: mapdiff.load(*paths)


AS_SAVED = [
    lambda text: "\ufeff" + text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\n" + text.replace("\n", "\n\n"),
    lambda text: re.sub("\n", " \n", text),
    str.rstrip,
]


@every_format
def test_files_as_people_save_them_give_the_same_boxes(write, is_labels, writer):
    files, load = files_and_loader(write, is_labels, writer)
    expected = sorted([box.x, box.y, box.w, box.h] for box in (OBJECTS if is_labels else PREDICTED))
    for change in AS_SAVED:
        write({name: change(c) if isinstance(c, str) else c for name, c in files.items()})
        rows = load().objects if is_labels else load().detections
        assert sorted(rows.boxes.xywh().round(6).tolist()) == expected


@every_format
def test_damaged_files_give_a_result_or_a_message(write, is_labels, writer, request):
    files, load = files_and_loader(write, is_labels, writer)
    files = {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
    rng, refused = random.Random(writer.write.__name__), 0
    for _ in range(request.config.getoption("--mutations") // 3):
        name = rng.choice(list(files))
        write(files | {name: mutated(files[name], rng)})
        try:
            mapdiff.evaluate(load())
        except mapdiff.InputError as error:
            assert error.message.endswith((".", "?", ")")), error
            refused += 1
    assert refused
