"""The assertion of `mapdiff.testing` and of the pytest plugin."""

from collections.abc import Collection

from mapdiff.divergence.diverge import diverge
from mapdiff.divergence.evaluators import Side
from mapdiff.divergence.scene import FEATURES, Feature

# Without what a sound COCO file never has.
SOUND = frozenset(FEATURES) - {"ids", "negative", "outlines"}


def assert_matches(
    function: Side,
    protocol: Side = "coco",
    *,
    scenes: int = 500,
    seconds: float = 60,
    seed: int = 0,
    tolerance: float | None = None,
    features: Collection[Feature] = SOUND,
) -> None:
    """Fail with the smallest scene on which `function` differs from the protocol, or raises.

    It takes a COCO data set and a results list, and returns {"AP50": ...} and perhaps "AP". It may
    raise on empty results, as pycocotools does.
    """
    __tracebackhide__ = True
    case = diverge(
        function,
        protocol,
        scenes=scenes,
        seconds=seconds,
        seed=seed,
        tolerance=tolerance,
        features=features,
        strict=True,
    )
    if case.scene:
        raise AssertionError(f"{case!r}\n\nTo keep it as a test:\n\n{case.test()}")
