"""A seeded walk through Hypothesis' scenes, within a budget."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings, target

from mapdiff.divergence.scene import FEATURES, Feature, Scene
from mapdiff.divergence.strategies import scenes
from mapdiff.progress import track


class Stop(BaseException):
    """Ends a search. Hypothesis would take an Exception for a failure, and start to shrink."""


def explore(
    visit: Callable[[Scene], float | None],
    count: int,
    seconds: float,
    random_seed: int,
    features: Collection[Feature] = FEATURES,
    climb: bool = False,
) -> None:
    """Visit `count` usable scenes, or until the time is up or `visit` raises Stop.

    `visit` gives None for a scene that it cannot use. With `climb`, Hypothesis steers toward higher
    values.
    """
    deadline = time.monotonic() + seconds
    steps, seen = track(range(count), "Searching scenes"), set()

    @seed(random_seed)
    @settings(
        max_examples=3 * count + 10,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate, Phase.target],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(scenes(features))
    def walk(scene: Scene) -> None:
        if time.monotonic() > deadline:
            raise Stop
        if scene in seen:
            return
        seen.add(scene)
        if (value := visit(scene)) is not None:
            if next(steps) == count - 1:
                raise Stop
            if climb:
                target(value)

    with suppress(Stop):
        if count > 0:
            walk()
    steps.close()
