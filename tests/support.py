import json
import os
import shutil
from pathlib import Path

import pytest

import mapdiff

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "fixtures"
CASES = {c["name"]: c for c in json.loads((FIXTURES / "conventions.json").read_text())["cases"]}


def case(name):
    return CASES[name]["gt"], CASES[name]["detections"]


def clean_pair():
    folder = FIXTURES / "inputs" / "clean"
    return [json.loads((folder / name).read_text()) for name in ("gt.json", "dt.json")]


def as_is(pair):
    return mapdiff.load(*pair, as_is=True)


def assert_close(ours, expected, tolerance, context=None):
    """Every expected metric, with None only where None is expected."""
    assert expected
    shared = {name: ours[name] for name in expected}
    assert shared == pytest.approx(expected, abs=tolerance), context


def codes(found):
    findings = found["findings"] if isinstance(found, dict) else map(vars, found.findings)
    return [finding["code"] for finding in findings]


def refusal(*arguments, **options):
    with pytest.raises(mapdiff.InputError) as caught:
        mapdiff.load(*arguments, **options)
    return caught.value


def program(name):
    """Its path. Without it the test is skipped, but never in CI."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
