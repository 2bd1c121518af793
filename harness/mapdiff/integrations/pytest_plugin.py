"""The pytest plugin. Every pytest run imports it, so it imports nothing until its fixture is used."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pytest


def pytest_addoption(parser: Any) -> None:
    """Add the options that the `assert_matches` fixture follows."""
    group = parser.getgroup("mapdiff")
    group.addoption(
        "--mapdiff-scenes", type=int, default=500, help="scenes for each assert_matches"
    )
    group.addoption("--mapdiff-seed", type=int, default=0, help="of those scenes")


@pytest.fixture
def assert_matches(pytestconfig: Any) -> Callable[..., None]:
    """`mapdiff.testing.assert_matches`, with the budget and the seed of the command line."""
    from mapdiff.integrations import assertions

    settings = {name: pytestconfig.getoption(f"mapdiff_{name}") for name in ("scenes", "seed")}
    return partial(assertions.assert_matches, **settings)
