"""Each file has one format, and a file that has none is told what it lacks."""

import contextlib
import os
from pathlib import Path

import pytest

import mapdiff
from mapdiff.io.formats import Source, formats_claiming
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import has_image_suffix
from tests.io import samples, scenes, writers
from tests.support import FIXTURES, refusal

ALIKE_FILES = 5  # of one folder and suffix: the rest of a folder of labels are more of the same


def sources_under(root):
    for folder, _, names in os.walk(root):
        yield Path(folder)
        by_suffix = {}
        for name in sorted(names):
            if not has_image_suffix(name):
                by_suffix.setdefault(Path(name).suffix, []).append(Path(folder, name))
        for paths in by_suffix.values():
            yield from paths if len(paths) <= 20 else paths[:ALIKE_FILES]


def claimants(root):
    """By path and side, the formats that take each file or folder for their own."""
    claims = {}
    for path in sources_under(root):
        for is_detections in (False, True):
            with contextlib.suppress(mapdiff.InputError):  # an empty file, or a model
                formats = formats_claiming(Source(path, is_detections, Options()))
                claims[path, is_detections] = [module.__name__ for module in formats]
    return claims


def assert_one_format_each(root):
    claims = claimants(root)
    assert any(claims.values())
    assert {
        key: names for key, names in claims.items() if len(names) > 1 and key[0].is_file()
    } == {}


def test_no_fixture_is_claimed_by_two_formats():
    assert_one_format_each(FIXTURES)


def test_no_real_file_is_claimed_by_two_formats(real_data):
    assert_one_format_each(real_data)


def test_no_written_format_is_claimed_by_two(write, tmp_path):
    written = [files for _, files in (*samples.LABELS.values(), *samples.DETECTIONS.values())]
    for known, boxes in zip((writers.LABELS, writers.DETECTIONS), scenes.scene(0), strict=True):
        written += [writer.write(scenes.SETTING, boxes) for writer in known.values()]
    for number, files in enumerate(written):
        write({f"{number}/{name}": content for name, content in files.items()})
    assert_one_format_each(tmp_path)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            {"x": "photo,kind,a,b,c,d\np,cat,1,2,3,4"},
            ["lacks a column for the image and four", "photo"],
        ),
        ({"x": "image,class,xmin,ymin\np,cat,1,2"}, ["four columns for the box", "xmin"]),
        ({"x": "p1 cat 1 2 3 4 0.5"}, ["2 words and 5 numbers, and no header", "p1 cat 1"]),
        ({"x": '{"a": 1}\n{"a": 2}\n'}, ["is JSON Lines in no layout", '{"a": 1}']),
        ({"x": '{"labels": [1], "scores": [1]}'}, ["To be MMDetection's", "lacks 'bboxes'"]),
        ({"x": "<doc><box/></doc>"}, ["is XML, but neither", "<doc>"]),
        ({"x": "Dear reader"}, ["without rows of boxes", "Dear reader"]),
        (
            {"x/a.txt": "0 3 Car 0 0 1 2 3 4 5 6 7 8 9 1 2 3"},
            ["a.txt, line 1", "KITTI's", "0 3 Car"],
        ),
        ({"x/a.jpg": "", "x/b.jpg": ""}, ["holds no files of boxes, but a.jpg, b.jpg"]),
    ],
)
def test_what_fits_no_format_is_described(write, files, words):
    write(files)
    error = refusal("x")
    assert error.code == "format"
    assert [word for word in words if word not in error.message] == []
    assert "image,class,xmin,ymin,xmax,ymax" in error.message


def test_a_training_run_without_predictions_says_how_to_get_them(write):
    write({"gt.json": scenes.coco(scenes.scene(0)[0])})
    write({"train/args.yaml": "task: detect\n", "train/results.csv": "epoch,time\n1,2\n"})
    assert "save_json=True" in refusal("gt.json", "train").message
