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
    """Each block, with the folder that a comment above it names, as in `<!-- in data/kitti -->`."""
    pattern = f"(?:<!-- in (\\S+) -->\\s*)?```{language}\n(.*?)```"
    return [
        pytest.param(*block, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, block in enumerate(re.findall(pattern, page.read_text(), re.S))
    ]


@pytest.fixture
def enter(tmp_path, monkeypatch, request):
    """Starts in a scratch folder that has the named folder's files, or else the demo's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(backends, "registered", {})

    def link_files(folder):
        if not folder:
            for path in demo_files():
                shutil.copy(path, tmp_path)
            return
        root, _, rest = folder.partition("/")
        source = request.getfixturevalue("real_data") / rest if root == "data" else ROOT / folder
        for path in source.iterdir():
            (tmp_path / path.name).symlink_to(path)

    return link_files


@pytest.mark.parametrize(("folder", "code"), blocks("python"))
def test_python_examples_run(folder, code, enter):
    enter(folder)
    names = {}
    exec(code, names)
    assert len(names) > 1


@pytest.mark.parametrize(("folder", "session"), blocks("console"))
def test_shown_output_is_real(folder, session, enter, run):
    enter(folder)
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
