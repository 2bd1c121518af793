import json
import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from mapdiff.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def real_data():
    """Other people's labels and detections, which are read in place and never committed."""
    folder = Path(os.environ.get("MAPDIFF_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the real data sets are not at {folder}; set MAPDIFF_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def cache_of_our_own(tmp_path_factory):
    """Releases that the tests fetch stay with the environment, out of the user's cache."""
    os.environ.setdefault("MAPDIFF_CACHE", str(Path(sys.prefix, "mapdiff-cache")))
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    os.environ["YOLO_CONFIG_DIR"] = str(tmp_path_factory.mktemp("yolo"))


@pytest.fixture
def run():
    """Runs the command line and checks its exit code. With --json, gives the parsed output."""

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert code in (None, result.exit_code), result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return invoke


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files under a fresh working directory. Lists and dicts become JSON."""
    monkeypatch.chdir(tmp_path)

    def write_files(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = json.dumps(content) if isinstance(content, list | dict) else content
            path.write_bytes(text.encode() if isinstance(text, str) else text)

    return write_files


def pytest_addoption(parser):
    parser.addoption("--mutations", type=int, default=60, help="of each format's files")
