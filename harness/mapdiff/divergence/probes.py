"""Scenes that each depend on one convention, and on as few others as can be."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mapdiff.divergence.conventions import class_names_in
from mapdiff.divergence.scene import FAR, SIDE, SQUARE, Box, Detection, Object, Scene
from mapdiff.protocols.protocol import Protocol

Probes = dict[tuple[str, ...], list[Scene]]  # by the conventions that they tell apart

_EXACT = Detection(SQUARE)
PERFECT = Scene((Object(SQUARE),), (_EXACT,))
_BESIDE: Box = (100, 0, 20, 20)
_REGION: Box = (100, 100, 100, 100)
_CORNER: Box = (220, 220, 20, 20)  # no probe has a box here
LARGEST_CAP = 10_000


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


def anchored(probe: Scene) -> Scene:
    """The probe with one more true positive, which ranks first.

    KITTI's and CrowdHuman's AP give nothing for the first true positive. Without this one, they
    would score most probes as 0 under every convention.
    """
    objects = (*probe.objects, Object(_CORNER))
    return replace(probe, objects=objects, detections=(Detection(_CORNER, 1.0), *probe.detections))


def scored(score: float) -> Scene:
    """One true positive with this score."""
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
    # So small that an epsilon in the union outweighs a hair above the threshold.
    yield scene([(0, 0, 100 / 128, 1 / 4)], [(0, 0, width / 128 + 2**-22, 1 / 4)])
    yield scene([(0, 0, 4, 4)], [(0, 0, 4 * threshold - 0.25, 4)])


def slid(*offsets: float) -> list[Box]:
    """Equal boxes, moved to the right by these offsets."""
    return [(offset, 0, 100, 20) for offset in offsets]


def _curve_probes() -> list[Scene]:
    patterns = "+ +? +?? +-? -+ -++ +-++-+? +++?? +????".split()
    # Recalls on a grid value. A false positive after them shows the step even under a tail.
    for detected, objects in ((3, 10), (6, 10), (7, 20), (13, 20), (14, 20)):
        patterns += [("+" * detected + end).ljust(objects, "?") for end in ("", "-")]
    patterns += ["+" * 5 + "-+", "+++++" + "?" * 36 + "-+"]  # enough to fill a fifth slot
    # Two scores within one of 1,000 even cuts, and two that are a few cuts apart.
    close = [
        scene([SQUARE], [Detection(SQUARE, 0.99), Detection(FAR, score), Detection(FAR, 0.6)])
        for score in (0.9899, 0.988)
    ]
    return [*map(ranking, patterns), *close]


def _class_probes(names: int) -> list[Scene]:
    """Scenes of two classes. The second is in turn each of the named ones, and one without a name."""
    probes = [
        scene([SQUARE, Object(_BESIDE, 1, 2)], [Detection(SQUARE, 0.99, 1, 2)]),
        # The first class is on two images and has three objects, so each mean has its own value.
        scene(
            [SQUARE, _BESIDE, Object(SQUARE, 2), Object(SQUARE, 3, 2)],
            [SQUARE, _BESIDE, Detection(SQUARE, 0.9, 2)],
        ),
    ]
    for label in range(2, max(names + 2, 3)):
        other = Object(_BESIDE, 1, label)
        probes += [scene([SQUARE, other], [SQUARE]), scene([SQUARE, other], [_BESIDE, SQUARE])]
    return probes


def _cap_probes(cap: int) -> list[Scene]:
    """Scenes with one detection more than the cap, or just as many."""
    lost = buried(cap)
    *false_positives, true_positive = lost.detections
    elsewhere = [detection._replace(image=2) for detection in false_positives]
    probes = [
        lost,
        buried(cap, 2),
        buried(cap - 1),
        replace(lost, detections=(true_positive, *false_positives)),
        scene([SQUARE, Object(SQUARE, 2)], [*elsewhere, true_positive]),
    ]
    return [*probes, _crowded(cap + 1 + cap // 50)] if cap < 2000 else probes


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
        # The first object fits the second detection best, and the first fits only that object.
        scene(slid(0, 2 * step), slid(-step // 2, step - 1)),
        scene(slid(0, step + 4), [*slid(-step), FAR, *slid(4)]),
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
        scene([SQUARE, inside, flagged(_REGION)], [SQUARE, FAR, inside]),
        scene([SQUARE, flagged(_REGION)._replace(label=2)], [inside, SQUARE]),
        scene([far, flagged(near)], [near]),
        scene([flagged(slid(0)[0]), slid(8)[0]], slid(4)),
        scene([slid(8)[0], flagged(slid(0)[0])], slid(4)),
    ]


def _class_threshold_probes(protocols: Sequence[Protocol], names: tuple[str, ...]) -> list[Scene]:
    """For each class with a threshold of its own, an IoU just under it and one just above."""
    return [
        scene(
            [Object((0, 0, 100, 20), 1, names.index(name) + 1)],
            [Detection((0, 0, round(100 * threshold) + step, 20), 0.99, 1, names.index(name) + 1)],
        )
        for protocol in protocols
        for name, threshold in protocol.class_iou
        for step in (-2, 2)
    ]


def _size_probes(protocols: Sequence[Protocol]) -> list[Scene]:
    """If the protocols' size ranges differ: a missed object on either side of each border."""
    if len({protocol.sizes for protocol in protocols}) == 1:
        return []
    borders = sorted({side for protocol in protocols for side in protocol.sizes})
    # One object is found in each range, so that every range has a value.
    sides = [borders[0] / 2, *(sum(each.sizes) / 2 for each in protocols), borders[-1] * 2]
    found: list[Box] = [(0, 0, side, side) for side in dict.fromkeys(sides)]
    return [
        scene([*found, Object((0, 0, side + step, side + step), 2)], found)
        for side in borders
        for step in (-0.5, 0.5)
    ]


def probes(protocols: Sequence[Protocol] = (Protocol(),), anchor: bool = False) -> Probes:
    """Return the groups of probes, in an order in which each depends only on those before it.

    Thresholds, score floors and caps are probed at the values that the protocols have. With
    `anchor`, every probe is `anchored`, but for those of the curve, whose recalls it would move.
    """
    names = class_names_in(protocols)
    first_class = Scene(class_names=names).class_name(1)
    thresholds = {dict(p.class_iou).get(first_class, each) for p in protocols for each in p.iou}
    floors = {p.min_score for p in protocols if p.min_score is not None}
    caps = {protocol.cap.limit for protocol in protocols if protocol.cap}
    caps |= {protocol.headline_cap for protocol in protocols if protocol.headline_cap}
    tied = [Detection(FAR, 0.99), Detection(SQUARE, 0.99)]
    later = Detection(SQUARE, 0.99, 2)
    two_images = [Object(SQUARE), Object(SQUARE, 2)]
    other_class = [Object(SQUARE), Object(SQUARE, 2, 2)]
    backwards: Box = (120, 0, -20, 20)
    groups: Probes = {
        ("any_class", "class_list", "class_mean"): _class_probes(len(names)),
        ("min_score",): [
            scored(score) for floor in floors for score in (floor, round(floor - 1e-4, 9))
        ],
        ("cap", "cap_per", "headline_cap"): [
            probe
            for cap in sorted(caps)
            if cap <= LARGEST_CAP
            for probe in _cap_probes(cap) + (_cap_probes(cap - 1) if anchor else [])
        ],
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
        ("clip",): [
            scene([(SIDE - 20, 0, 20, 20)], [(SIDE - 20, 0, 200, 20)]),
            scene([(SIDE - 20, 0, 200, 20)], [(SIDE - 20, 0, 20, 20)]),
            *(scene([(SIDE - side, 0, side, 20)], [(SIDE + 20, 0, 20, 20)]) for side in (1, 2)),
        ],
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
        ("class_iou",): _class_threshold_probes(protocols, names),
        ("sizes",): _size_probes(protocols),
        ("fppi",): [ranking("+-+"), ranking("-+")],
    }
    if anchor:
        groups = {key: list(map(anchored, group)) for key, group in groups.items()}
    groups = {("backend", "tail"): _curve_probes(), **groups}
    return {
        key: [replace(probe, class_names=names) for probe in group] for key, group in groups.items()
    }


def all_probes(protocols: Sequence[Protocol] = (Protocol(),), anchor: bool = False) -> list[Scene]:
    """List every probe, small before large, and plain before those that turn on a last bit.

    With `anchor`, each is there both as it is and `anchored`.
    """
    groups = list(probes(protocols).values())
    if anchor:
        groups += probes(protocols, anchor=True).values()
    scenes = dict.fromkeys(probe for group in groups for probe in group)
    return sorted(scenes, key=lambda probe: (len(probe) > 5, not probe.is_exact, len(probe)))
