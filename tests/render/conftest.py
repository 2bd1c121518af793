from pathlib import Path

import pytest

from tests.support import program

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def context():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        yield browser.new_context()


@pytest.fixture
def visit(context):
    """Opens the page in a folder. The test fails if a script does, or if anything is fetched."""
    pages, problems = [], []

    def open_page(folder, selection="", width=1024, color_scheme="light"):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 400})  # low, since painting is slow
        page.emulate_media(color_scheme=color_scheme)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        local = ("file:", "data:")
        page.on("request", lambda sent: sent.url.startswith(local) or problems.append(sent.url))
        page.goto(f"{Path(folder, 'index.html').absolute().as_uri()}#{selection}")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems
