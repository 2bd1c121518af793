import subprocess
import sys

import pytest

import mapdiff
from mapdiff import testing
from tests.divergence import black_boxes


def test_the_real_pycocotools_matches_coco(assert_matches):
    with mapdiff.evaluator("live:pycocotools") as real:
        assert assert_matches(real.function, "coco", scenes=250) is None


def test_a_failure_has_the_scene_and_the_convention():
    with pytest.raises(
        AssertionError, match=r"(?s)scene of 3 boxes.*judged: with-objects against all"
    ):
        testing.assert_matches(
            black_boxes.blind_on_empty_images, "v1,arithmetic=coco,crowd=ordinary,score_tie=listed"
        )


def test_raising_is_failing():
    def fragile(dataset, results):
        return black_boxes.home_made(dataset, results) | {"spare": 1 / (len(results) - 2)}

    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        testing.assert_matches(fragile, "v1,arithmetic=coco,crowd=ordinary,score_tie=listed")


def test_the_plugin_loads_nothing_in_a_run_that_does_not_use_it(write):
    test = "import sys\ndef test(): assert [m for m in sys.modules if m.startswith(('mapdiff', 'numpy'))] == {}"
    write(
        {
            "test_other.py": test.format(
                [
                    "mapdiff.version",
                    "mapdiff",
                    "mapdiff.integrations",
                    "mapdiff.integrations.pytest_plugin",
                ]
            )
        }
    )
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "-p", "mapdiff"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
