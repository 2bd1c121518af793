"""Hypothesis strategies for scenes, aimed at the edges where evaluators differ.

Random floats never land on a threshold, so a scene is put together from motifs: small arrangements
that each build one kind of edge exactly.
"""

from collections.abc import Callable, Collection

from hypothesis import strategies as st

from mapdiff.divergence.scene import (
    FAR,
    FEATURES,
    SIDE,
    SQUARE,
    Box,
    Detection,
    Feature,
    Object,
    Scene,
    moved,
)

Motif = tuple[list[Box], list[Box]]  # objects and detections

_THRESHOLDS = [50, 75, 55, 60, 65, 70, 80, 85, 90, 95, 30]  # in percent


def scores(ties: bool = True) -> st.SearchStrategy[float]:
    """A few round scores, which often tie, among some that tie only once rounded.

    Args:
        ties: Whether to include the round scores.
    """
    fine = st.integers(1, 9999).map(lambda number: number / 10_000)
    return st.sampled_from([0.9, 0.8, 0.7, 0.5, 0.3, 0.1, 0.9004, 1.0]) | fine if ties else fine


def boxes(least_side: int = 0) -> st.SearchStrategy[Box]:
    """Boxes on a coarse grid, so that they overlap, coincide and sometimes have no area.

    Args:
        least_side: The shortest side, in cells of 10 pixels.
    """
    corner, side = st.integers(0, 3), st.integers(least_side, 5)
    return st.tuples(corner, corner, side, side).map(lambda box: _scaled(box, 10))


def _scaled(box: Box, factor: float) -> Box:
    return box[0] * factor, box[1] * factor, box[2] * factor, box[3] * factor


@st.composite
def _on_threshold(draw: st.DrawFn) -> Motif:
    """An IoU exactly on a threshold or a hair off it, with or without VOC's extra pixel."""
    share, pixel = draw(st.sampled_from(_THRESHOLDS)), draw(st.integers(0, 1))
    hair = draw(st.sampled_from([0, 0, 0, -0.04, 0.04, -1e-6, 1e-6]))
    whole: Box = (0, 0, 100 - pixel, 20 - pixel)
    part: Box = (0, 0, share - pixel + hair, 20 - pixel)
    scale = 1 if pixel else draw(st.sampled_from([1, 2, 1 / 128]))
    whole, part = _scaled(whole, scale), _scaled(part, scale)
    return ([part], [whole]) if draw(st.booleans()) else ([whole], [part])


@st.composite
def _neighbours(draw: st.DrawFn) -> Motif:
    """Boxes slid along a line, so that detections compete, have second choices and tie in IoU."""
    slid: st.SearchStrategy[Box] = st.integers(0, 6).map(lambda step: (4 * step, 0, 40, 20))
    some = st.lists(slid, min_size=1, max_size=3)
    return draw(some), draw(some)


@st.composite
def _region(draw: st.DrawFn) -> Motif:
    """A large object with small detections inside it and half on it: a crowd, if it is flagged."""
    inside = st.sampled_from([0, 40, 90]).map(lambda x: (x, 0, 20, 20))
    objects: list[Box] = [(0, 0, 100, 100)]
    if draw(st.integers(0, 1)):
        objects.append(SQUARE)
    return objects, draw(st.lists(inside, max_size=3))


@st.composite
def _sized(draw: st.DrawFn) -> Motif:
    """Areas around the bounds of COCO's size ranges."""
    side = draw(st.sampled_from([32, 96]))
    box = st.integers(-2, 2).map(lambda change: (0, 0, side + change, side))
    return draw(st.lists(box, max_size=2)), draw(st.lists(box, max_size=2))


@st.composite
def _recall_on_grid(draw: st.DrawFn) -> Motif:
    """A recall that is a round decimal, which a grid in floating point may or may not reach."""
    count = draw(st.sampled_from([10, 5, 20]))
    cells: list[Box] = [(index % 5 * 30, index // 5 * 30, 20, 20) for index in range(count)]
    return cells, cells[: draw(st.integers(1, count))]


def _motifs(features: Collection[Feature]) -> st.SearchStrategy[Motif]:
    fixed: list[Motif] = [
        ([SQUARE], [SQUARE]),
        ([SQUARE], []),
        ([], [FAR]),
        ([SQUARE, SQUARE], [SQUARE]),
        ([(SIDE - 20, 0, 20, 20)], [(SIDE - 20, 0, 60, 20)]),
        ([(0, 0, 0.25, 4)], [(0.3, 0, 0.05, 4)]),  # apart by less than a pixel
    ]
    if "negative" in features:
        fixed += [([SQUARE], [(20, 0, -20, 20)]), ([(20, 0, -20, 20)], [(20, 20, -20, -20)])]
    loose = st.tuples(st.lists(boxes(), max_size=2), st.lists(boxes(), max_size=3))
    kinds = [st.sampled_from(fixed), _on_threshold(), _neighbours(), loose, _region(), _sized()]
    if "many" in features:
        kinds.append(_recall_on_grid())
    return st.one_of(*kinds)


@st.composite
def scenes(draw: st.DrawFn, features: Collection[Feature] = FEATURES) -> Scene:
    """A Hypothesis strategy for scenes of up to three images and classes.

    Args:
        features: What a scene may contain. Leave out what a tool cannot be given. "ties" allows
            equal scores, "ids" annotation ids that are 0 or repeated, "negative" boxes of negative
            size, and "many" enough boxes to reach a cap or a point of a recall grid. The others are
            "crowds", "difficult", "ignore", "federated" and "outlines".

    Returns:
        Scenes, whose `to_coco()` gives a COCO data set and a results list.
    """

    def chance(feature: Feature, one_in: int) -> Callable[[], bool]:
        """Most scenes have none of a feature, and the rest have it often."""
        active = feature in features and draw(st.integers(1, one_in)) == one_in
        return lambda: active and draw(st.booleans())

    crowd, difficult, ignore = chance("crowds", 3), chance("difficult", 3), chance("ignore", 6)
    odd_id, polygon = chance("ids", 6), chance("outlines", 6)
    number = st.sampled_from([1, 1, 1, 2, 3])
    shift = st.sampled_from([0, 0, 10, 100, 0.1, 33.3, -10])
    score = scores("ties" in features)
    objects, detections = [], []
    for truth, predicted in draw(st.lists(_motifs(features), min_size=1, max_size=4)):
        image, label, x, y = draw(number), draw(number), draw(shift), draw(shift)
        for box in truth:
            flags = (crowd(), difficult(), ignore()) if len(truth) < 5 else (False,) * 3
            identity = draw(st.integers(0, 1)) if odd_id() else None
            start = draw(st.integers(0, 1)) if polygon() else None
            objects.append(Object(moved(box, x, y), image, label, *flags, identity, start))
        detections += [Detection(moved(box, x, y), draw(score), image, label) for box in predicted]
    if chance("many", 6)():
        count, label = draw(st.sampled_from([100, 300, 99, 299])), draw(number)
        detections += [Detection(FAR, round(0.999 - i / 10_000, 4), 1, label) for i in range(count)]
    if "ties" not in features:
        detections = list({detection.score: detection for detection in detections}.values())
    unused = draw(st.sampled_from([0, 0, 0, 1]))
    federated = chance("federated", 3)
    return Scene(tuple(objects), tuple(detections), unused, federated(), federated())
