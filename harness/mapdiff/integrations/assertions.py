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

    Args:
        function: It takes a COCO data set and a results list, and returns {"AP50": ...} and perhaps
            "AP". It may raise on empty results, as pycocotools does.
        protocol: What it must agree with: a protocol, or any other side that `diverge` takes.
        scenes: The most scenes to try.
        seconds: The longest time to search for.
        seed: The seed of the random scenes.
        tolerance: The largest difference to allow. By default 1e-9, or 1e-6 for float32 results.
        features: What the scenes may contain. By default, all that a sound COCO file can.

    Raises:
        AssertionError: They differ. The message has the scene, and a test that keeps it.

    Example:
        >>> assert_matches(my_map, "voc12")  # doctest: +SKIP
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
