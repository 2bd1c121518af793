"""The size ranges and each benchmark's subsets, as tests on one row."""

import math
from collections.abc import Callable
from typing import NamedTuple


def anything(row):
    return True


class Subset(NamedTuple):
    has_object: Callable = anything
    has_detection: Callable = anything
    has_image: Callable = anything
    other_objects: str = "uncounted"
    drops_other_detections: bool = False


def sizes(protocol):
    small, large = (side * side for side in protocol.sizes)

    def between(low, high):
        def has(row):
            return low <= row["area"] <= high

        return Subset(has, has)

    return {
        "s": between(-math.inf, small),
        "m": between(small, large),
        "l": between(large, math.inf),
    }


def kitti(height, occlusion, truncation):
    def has_object(row):
        is_clear = row["occlusion"] <= occlusion and row["truncation"] <= truncation
        return row["sides"][1] > height and is_clear

    return Subset(has_object, lambda row: row["sides"][1] >= height)


def citypersons(shortest, tallest, least_visible, most_visible):
    def has_object(row):
        is_visible = least_visible <= row["vis_ratio"] <= most_visible
        return shortest <= row["height"] <= tallest and is_visible

    def has_detection(row):
        return shortest / 1.25 <= row["sides"][1] < tallest * 1.25

    return Subset(has_object, has_detection, other_objects="crowd", drops_other_detections=True)


def kaist(shortest, tallest, occlusions, has_image=anything):
    def has_object(row):
        x1, y1, x2, y2 = row["corners"]
        is_inside = x1 >= 5 and y1 >= 5 and x2 <= 635 and y2 <= 507
        return shortest <= row["height"] <= tallest and row["occlusion"] in occlusions and is_inside

    return Subset(has_object, has_image=has_image, other_objects="crowd")


def crowding(low, high):
    return Subset(has_image=lambda image: low <= image["crowdIndex"] < high)


def listed_faces(level):
    return Subset(lambda row: row[level] == 1, other_objects="difficult")


NAMED = {
    "none": {},
    "widerface": {level: listed_faces(level) for level in ("easy", "medium", "hard")},
    "kitti": {"easy": kitti(40, 0, 0.15), "moderate": kitti(25, 1, 0.3), "hard": kitti(25, 2, 0.5)},
    "citypersons": {
        "reasonable": citypersons(50, math.inf, 0.65, math.inf),
        "small": citypersons(50, 75, 0.65, math.inf),
        "heavy": citypersons(50, math.inf, 0.2, 0.65),
        "all": citypersons(20, math.inf, 0.2, math.inf),
    },
    "csp": {
        "reasonable": citypersons(50, math.inf, 0.65, math.inf),
        "bare": citypersons(50, math.inf, 0.9, math.inf),
        "partial": citypersons(50, math.inf, 0.65, 0.9),
        "heavy": citypersons(50, math.inf, 0, 0.65),
    },
    "kaist": {
        "reasonable": kaist(55, math.inf, (0, 1)),
        "day": kaist(55, math.inf, (0, 1), lambda image: image["id"] < 1455),
        "night": kaist(55, math.inf, (0, 1), lambda image: image["id"] >= 1455),
        "small": kaist(50, 75, (0, 1)),
        "heavy": kaist(50, math.inf, (2,)),
        "all": kaist(20, math.inf, (0, 1, 2)),
    },
    "crowdpose": {
        "easy": crowding(-math.inf, 0.2),
        "medium": crowding(0.2, 0.8),
        "hard": crowding(0.8, math.inf),
    },
}
QUOTED = {
    "widerface": "hard",
    "kitti": "moderate",
    "citypersons": "reasonable",
    "csp": "reasonable",
    "kaist": "reasonable",
}
