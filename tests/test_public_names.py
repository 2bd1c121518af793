"""All that mapdiff exports is documented, and the examples in its docstrings are true."""

import doctest
import inspect
import re
import runpy

import numpy as np
import pytest

import mapdiff
from mapdiff.metrics import backends
from tests.support import ROOT

MAKER = runpy.run_path(str(ROOT / "docs" / "make_python.py"))
PUBLIC = {
    name: value for group in MAKER["public_names"]().values() for name, value in group.items()
}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]


def test_the_page_is_current_and_has_every_name():
    assert set(mapdiff.__all__) <= set(PUBLIC)
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert page == MAKER["page"](), "run `make docs`"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_spelled_out_and_documented(name):
    arguments = re.search(r"^Args:\n((?: .*\n?)+)", inspect.getdoc(PUBLIC[name]), re.M)
    documented = re.findall(r"^    \**(\w+):", arguments[1], re.M) if arguments else []
    parameters = inspect.signature(PUBLIC[name]).parameters
    assert sorted(documented) == sorted(parameters)


@pytest.mark.parametrize("name", PUBLIC)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(backends, "registered", {})
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(
        PUBLIC[name], name, globs={**PUBLIC, "mapdiff": mapdiff, "np": np}
    ):
        assert not runner.run(example).failed
