"""Scenes that each depend on one convention, and on as few others as can be."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from mapdiff.divergence.scene import FAR, SIDE, SQUARE, Box, Detection, Object, Scene
from mapdiff.protocols.protocol import Protocol

Probes = dict[tuple[str, ...], list[Scene]]  # by the conventions that they tell apart

_EXACT = Detection(SQUARE)
PERFECT = Scene((Object(SQUARE),), (_EXACT,))
_BESIDE: Box = (100, 0, 20, 20)
_REGION: Box = (100, 100, 100, 100)


def scene(objects: Iterable[Object | Box], detections: Iterable[Detection | Box]) -> Scene:
    """Plain boxes are ordinary objects, or detections with falling scores."""
    return Scene(
        tuple(item if isinstance(item, Object) else Object(item) for item in objects),
        tuple(
            item if isinstance(item, Detection) else Detection(item, round(0.99 - place / 100, 2))
            for place, item in enumerate(detections)
        ),
    )


def ranking(pattern: str) -> Scene:
    """From the best score down, true positives (+) and false positives (-); and missed objects (?).

    Each is on an image of its own that has an object, so that no cap or matching rule has a say.
    """
    objects = [Object(SQUARE, image) for image in range(1, len(pattern) + 1)]
    detections = [
        Detection(SQUARE if mark == "+" else FAR, round(1 - image / 1000, 3), image)
        for image, mark in enumerate(pattern, 1)
        if mark != "?"
    ]
    return scene(objects, detections)


def scored(score: float) -> Scene:
    return scene([SQUARE], [Detection(SQUARE, score)])


def buried(count: int, label: int = 1) -> Scene:
    """One true positive, ranked below `count` false positives of the given class."""
    false_positives = [Detection(FAR, 0.999 - index * 1e-7, 1, label) for index in range(count)]
    return scene([SQUARE], [*false_positives, Detection(SQUARE, 0.99)])


def _crowded(count: int) -> Scene:
    """So many objects on one image, all detected after a false positive."""
    boxes: list[Box] = [(index % 120 * 2, index // 120 * 2, 1, 1) for index in range(count)]
    return scene(
        boxes, [Detection(box, 0.999 - index * 1e-7) for index, box in enumerate([FAR, *boxes])]
    )


def _overlapping(threshold: float) -> Iterator[Scene]:
    """IoUs on a threshold and around it, under each way of counting pixels and of rounding."""
    width = round(100 * threshold, 6)
    for pixel, hair in (
        (0, 0),
        (1, 0),
        (0, -0.25),
        (0, 0.25),
        (1, -0.25),
        (0, -(2**-22)),
        (0, 2**-22),
    ):
        yield scene([(0, 0, 100 - pixel, 20 - pixel)], [(0, 0, width - pixel + hair, 20 - pixel)])
    yield scene([(0, 0, 100 / 128, 1 / 4)], [(0, 0, width / 128, 1 / 4)])
    yield scene([(0, 0, 4, 4)], [(0, 0, 4 * threshold - 0.25, 4)])


def slid(*offsets: float) -> list[Box]:
    """Equal boxes, moved to the right by these offsets."""
    return [(offset, 0, 100, 20) for offset in offsets]


def _curve_probes() -> list[Scene]:
    patterns = "+ +? +?? +-? -+ -++ +-++-+? +++?? +????".split()
    # Recalls on a grid value. A false positive after them shows the step even under a tail.
    for detected, objects in ((3, 10), (6, 10), (7, 20), (13, 20), (14, 20)):
        patterns += [("+" * detected + end).ljust(objects, "?") for end in ("", "-")]
    return list(map(ranking, patterns))


def _overlap_probes(thresholds: set[float]) -> list[Scene]:
    lowest, *others = sorted(thresholds)
    probes = list(_overlapping(lowest))
    for threshold in others:
        probes += list(_overlapping(threshold))[:2]
    for threshold in sorted(thresholds):  # one float64 short of it
        probes.append(scene([(0, 0, 1, 1)], [(0, 0, math.nextafter(threshold, 0), 1)]))
        probes.append(scene([(0, 0, 100, 1)], [(0, 0, math.nextafter(100 * threshold, 0), 1)]))
    probes.append(scene([(0, 0, 0.0625, 20)], [(0.125, 0, 0.0625, 20)]))
    # Decimal corners, where x + w - x is not w.
    for x, side in (
        (0.1, 1),
        (0.3, 1),
        (33.3, 1),
        (12.7, 0.3),
        (0.7, 0.1),
        (60.1, 0.7),
        (0.2, 0.9),
    ):
        for pixel in (0, 1):
            whole, part = round(100 * side - pixel, 6), round(100 * lowest * side - pixel, 6)
            probes.append(scene([(x, x, whole, 20)], [(x, x, part, 20)]))
    return probes


def _matching_probes(lowest: float) -> list[Scene]:
    # The offset at which the IoU falls to the threshold.
    reach = round(100 * (1 - lowest) / (1 + lowest))
    step = max(1, round(reach * 0.7))
    return [
        scene(slid(0, 4), slid(0, 1)),
        scene(slid(0, 4), [FAR, *slid(0, 1)]),  # for an evaluator that does not see misses
        scene(slid(0), slid(step, 0)),
        scene(slid(0), slid(0, 0)),
        scene(slid(0, 2 * step), slid(step, 0)),
        scene(slid(0, 2 * step), slid(step, 2 * step)),
        *(scene(slid(0, 2 * step), [*slid(step), FAR, *slid(x)]) for x in (0, 2 * step)),
    ]


def _flag_probes(flag: str) -> list[Scene]:
    def flagged(box: Box) -> Object:
        return Object(box)._replace(**{flag: True})  # type: ignore[arg-type]

    inside: Box = (110, 110, 20, 20)
    near, far = slid(0, 4)
    return [
        scene([SQUARE, flagged(_REGION)], [SQUARE]),
        scene([SQUARE, flagged(_REGION)], [inside, SQUARE]),
        scene([SQUARE, flagged(_REGION)], [_REGION, SQUARE]),
        scene([SQUARE, flagged(_REGION)], [_REGION, _REGION, SQUARE]),
        scene([far, flagged(near)], [near]),
        scene([flagged(slid(0)[0]), slid(8)[0]], slid(4)),
        scene([slid(8)[0], flagged(slid(0)[0])], slid(4)),
    ]


def probes(protocols: Iterable[Protocol] = (Protocol(),)) -> Probes:
    """Return the groups of probes, in an order in which each depends only on those before it.

    Thresholds, score floors and caps are probed at the values that the protocols have.
    """
    protocols = list(protocols)
    thresholds = {threshold for protocol in protocols for threshold in protocol.iou}
    floors = {p.min_score for p in protocols if p.min_score is not None}
    caps = sorted({protocol.cap.limit for protocol in protocols if protocol.cap})
    caps = [cap for cap in caps if cap <= 10_000]
    tied = [Detection(FAR, 0.99), Detection(SQUARE, 0.99)]
    later = Detection(SQUARE, 0.99, 2)
    two_images = [Object(SQUARE), Object(SQUARE, 2)]
    other_class = [Object(SQUARE), Object(SQUARE, 2, 2)]
    backwards: Box = (120, 0, -20, 20)
    return {
        ("backend", "tail"): _curve_probes(),
        ("min_score",): [
            scored(score) for floor in floors for score in (floor, round(floor - 1e-4, 9))
        ],
        ("cap", "cap_per"): [
            probe for cap in caps for probe in (buried(cap), buried(cap, 2), buried(cap - 1))
        ]
        + [_crowded(cap + 1 + cap // 50) for cap in caps if cap < 2000],
        ("empty_classes",): [replace(PERFECT, unused_classes=1)],
        ("rounding",): [
            scene([SQUARE], [Detection(FAR, 0.9901), Detection(SQUARE, 0.9904)]),
            scene(two_images, [Detection(SQUARE, 0.9904, 2), Detection(FAR, 0.9901)]),
            scene([(0, 0, 0.04, 200)], [(0, 0, 0.04, 200)]),
        ],
        ("pixel", "passes", "arithmetic", "grid"): _overlap_probes(thresholds),
        ("match", "iou_tie"): _matching_probes(min(thresholds)),
        ("crowd",): _flag_probes("crowd"),
        ("difficult",): _flag_probes("difficult"),
        ("ignore",): _flag_probes("ignore")[:4],
        ("judged",): [
            scene([SQUARE], [Detection(FAR, 0.999, 2), _EXACT]),
            replace(scene(other_class, [Detection(FAR, 0.999, 2), _EXACT]), federated=True),
            replace(scene([SQUARE], [FAR, SQUARE]), federated=True, partial=True),
        ],
        ("clip",): [scene([(SIDE - 20, 0, 20, 20)], [(SIDE - 20, 0, 200, 20)])],
        ("duplicates",): [
            scene([Object(SQUARE), Object(SQUARE, 2), Object(SQUARE, 2)], [_EXACT]),
            scene([Object(SQUARE), Object(SQUARE, 2), Object(SQUARE, 2)], [_EXACT, later]),
            scene([Object(SQUARE, polygon_from=corner) for corner in (0, 1)], [_EXACT]),
            scene([SQUARE, SQUARE], [SQUARE, FAR, SQUARE]),
            scene(
                [Object(SQUARE, polygon_from=corner) for corner in (0, 1)], [SQUARE, FAR, SQUARE]
            ),
            scene([SQUARE, *[Object(_REGION, crowd=True)] * 2], [FAR, _REGION, _REGION, SQUARE]),
        ],
        ("degenerate",): [
            scene([SQUARE, backwards], [SQUARE]),
            scene([SQUARE], [backwards, SQUARE]),
            scene([SQUARE], [(120, 20, -20, -20), SQUARE]),
            scene([SQUARE], [(100, 0, 0, 20), SQUARE]),
            scene([SQUARE, (100, 0, 0, 20)], [SQUARE]),
        ],
        ("ids",): [
            scene([Object(SQUARE, id=0)], [SQUARE]),
            scene([Object(SQUARE, id=1), Object(_BESIDE, id=1)], [SQUARE]),
            scene([Object(SQUARE, id=1), Object(_BESIDE, 2, id=1)], [_BESIDE]),
            scene([Object(SQUARE, id=1), Object(_BESIDE, 2, id=1)], [SQUARE]),
            # With a class that stays defined if the copies cost it their image.
            scene([Object(SQUARE, id=1), Object(_BESIDE, id=1), Object(SQUARE, 2, id=2)], [SQUARE]),
        ],
        ("score_tie",): [
            scene([SQUARE], tied),
            scene([SQUARE], tied[::-1]),
            scene(two_images, [later, tied[0]]),
            scene(two_images, [tied[0], later]),
        ],
    }


def all_probes(protocols: Iterable[Protocol] = (Protocol(),)) -> list[Scene]:
    """List every probe, small before large, and plain before those that turn on a last bit."""
    scenes = dict.fromkeys(probe for group in probes(protocols).values() for probe in group)
    return sorted(scenes, key=lambda probe: (len(probe) > 5, not probe.is_exact, len(probe)))
