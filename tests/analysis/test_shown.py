"""What every verb's result can do: give floats to a logger, and print on any console."""

import io
import math
import re
import sys

import pytest

import mapdiff
from mapdiff.analysis.flat import flatten
from mapdiff.analysis.sweep import sweep_over


def checked(data):
    mapdiff.check(data, "baseline.json", update=True)
    return mapdiff.check(data, "baseline.json")


# Each verb, and one of the names that a logger gets from it.
VERBS = {
    "evaluate": (lambda data: mapdiff.evaluate(data, threshold=0.25), "R_at_0.25"),
    "compare": (mapdiff.compare, "ultralytics_at_8.3.0/AP"),
    "rank": (
        lambda data: mapdiff.rank({"a": data, "b": data}, "coco", resamples=5),
        "a/coco/AP/interval/low",
    ),
    "explain": (lambda data: mapdiff.explain(data, "voc07", "voc12"), "causes/integration"),
    "identify": (lambda data: mapdiff.identify(data, "AP=0.5275"), "candidates"),
    "check": (checked, "passed"),
    "examine": (mapdiff.examine, "crowd/count"),
    "matches": (mapdiff.matches, "counts/fp"),
    "errors": (mapdiff.errors, "errors/duplicate/count"),
    "confusion": (mapdiff.confusion, "cells/car/car/count"),
    "operating_points": (mapdiff.operating_points, "overall/f1"),
    "calibration": (mapdiff.calibration, "error"),
    "suspect_labels": (mapdiff.suspect_labels, "suspect_labels"),
    "report": (lambda data: mapdiff.report(data, "coco"), "coco/AP"),
    "sweep": (
        lambda data: sweep_over({0.7: data}, "coco", [0.25]),
        "coco/AP/nms_0.7/confidence_0.25",
    ),
}


@pytest.fixture(scope="module")
def demo():
    return mapdiff.load(*mapdiff.demo_files())


@pytest.mark.parametrize("verb", VERBS)
def test_every_result_gives_named_floats_and_prints_in_cp1252(verb, demo, write, monkeypatch):
    make, expected_name = VERBS[verb]
    result = make(demo)
    flat = result.to_flat("val/", per_class=True)
    assert f"val/{expected_name}" in flat
    assert all(type(value) is float and math.isfinite(value) for value in flat.values())
    assert all(re.fullmatch(r"val(/[\w.-]+)+", name) for name in flat)  # what MLflow accepts
    assert not [name for name in flat if re.search(r"/\d+/|_2$", name)], "named by position"

    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    print(result, flush=True)
    printed = console.buffer.getvalue().decode("cp1252")
    assert printed.strip()
    assert printed.count("?") <= result.to_markdown().count("?")


def test_undefined_values_are_left_out_and_names_never_collide():
    per_class = {"a b": {"AP": 0.1}, "a+b": {"AP": 0.2}, "..": {"AP": 0.3}, "none": {"AP": None}}
    values = {"metrics": {"AP": 0.2, "APs": None, "APm": math.nan}, "per_class": per_class}
    assert flatten(values) == {"AP": 0.2}
    assert flatten(values, per_class=True) == {
        "AP": 0.2,
        "AP/a_b": 0.1,
        "AP/a_b_2": 0.2,
        "AP/_": 0.3,
    }
