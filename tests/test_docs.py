"""The manual's code runs, and the output that it shows is what comes out."""

import re
import runpy
import shlex
import shutil

import pytest

from mapdiff import demo_files
from mapdiff.metrics import backends
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(block, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, block in enumerate(
            re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)
        )
    ]


@pytest.fixture(autouse=True)
def demo_folder(tmp_path, monkeypatch):
    for path in demo_files():
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(backends, "registered", {})


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code):
    names = {}
    exec(code, names)
    assert len(names) > 1


@pytest.mark.parametrize("session", blocks("console"))
def test_shown_output_is_real(session, run):
    for step in session.split("$ mapdiff ")[1:]:
        command, _, shown = step.partition("\n")
        printed = " ".join(run(*shlex.split(command), code=None).split())
        for part in shown.split("...\n"):
            assert " ".join(part.split()) in printed


def test_the_protocols_page_is_current():
    page = runpy.run_path(str(ROOT / "docs" / "make_protocols.py"))["page"]()
    assert (ROOT / "docs" / "protocols.md").read_text() == page, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_atlas_is_current_and_has_its_pictures():
    page, pictures = runpy.run_path(str(ROOT / "reports" / "make_atlas.py"))["atlas"]()
    assert (ROOT / "reports" / "atlas.md").read_text() == page, "run `make atlas`"
    assert {f"atlas/{path.name}" for path in (ROOT / "reports" / "atlas").iterdir()} == set(
        pictures
    )


def test_the_study_is_current(real_data):
    page, _ = runpy.run_path(str(ROOT / "reports" / "make_study.py"))["study"]()
    assert (ROOT / "reports" / "study.md").read_text() == page, "run `make reports`"
