"""The formats of `writers`, as people save them again and as they get damaged."""

import random
import re

import pytest

import mapdiff
from tests.io import scenes, writers
from tests.io.test_every_format import mutated
from tests.support import refusal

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


PERSON = {"fbox": [1, 2, 30, 40]}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("gt/a.txt", "#REF!,1,9,9,1,4,0,0\n" + "5,5,9,9,1,4,0,0\n" * 2, "line 1: a coordinate"),
        ("gt.csv", "image,x,y,w,h\n" + "a,1,2,3,4\n" * 3 + "Total,3,6,9,12", "line 5: this row"),
        ("gt.odgt", {"ID": "a", "gtboxes": [PERSON | {"tag": "Person"}]}, "its tag is 'Person'"),
        ("gt.odgt", '// mine\n{"ID": "a", "gtboxes": []}', "line 1, column 1: this is not valid"),
    ],
)
def test_what_would_be_misread_is_named(write, name, content, words):
    write({name: content})
    assert words in refusal(name.partition("/")[0]).message


def test_a_code_fence_is_no_image(write):
    write({"gt.csv": "```\nimage,x,y,w,h\na,1,2,3,4\n```\n"})
    assert mapdiff.load("gt.csv").images.names == ("a",)


def test_names_that_look_alike_are_one_class(write):
    box = {"x": 5, "y": 5, "width": 4, "height": 4}
    objects = [{"label": name, "coordinates": box} for name in ("caf\xe9", "cafe\u0301 ")]
    write({"gt.json": [{"image": "a.jpg", "annotations": objects}]})
    assert mapdiff.load("gt.json").classes == ("caf\xe9",)
