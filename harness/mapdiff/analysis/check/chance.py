"""How far a value that rests on few objects can differ between two equally good models.

AP, recall and miss rate vary roughly as a proportion of the objects does. So two values are held to
the one-sided test of two proportions, at a level that all the values of their kind share.
"""

from math import sqrt
from statistics import NormalDist

import numpy as np

from mapdiff.data.arrays import Ints

FALSE_ALARMS = 0.05  # the chance that any one of the classes of an equally good model fails
# Of a class that has no detections left. To lose five objects and win none has a chance of 1 in 32.
MOST_LOST_BY_CHANCE = 4
# With so few recall levels, one object more or less can move a class's AP by a whole level.
STEP_OF_BACKEND = {"voc11": 1 / 11, "voc11-decimal": 1 / 11, "slots11": 1 / 11, "slots40": 1 / 40}


def explained_by_chance(before: float, after: float, objects: float, tests: int) -> float:
    """The largest difference that so few objects explain, where `tests` values are looked at."""
    pooled = min((before + after) / 2, 1)
    standard_error = sqrt(2 * pooled * (1 - pooled) / max(objects, 1))
    return NormalDist().inv_cdf(1 - FALSE_ALARMS / max(tests, 1)) * standard_error


def effective_objects(objects_by_class: Ints) -> float:
    """The number of objects whose proportion would vary as much as the mean over these classes."""
    counts = objects_by_class[objects_by_class > 0]
    return float(len(counts) ** 2 / np.sum(1 / counts)) if len(counts) else 0.0
