"""A shard: consecutive images, which are matched apart from all others."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mapdiff.data.dataset import Dataset, Detections
from mapdiff.matching.annotations import Annotations

# Large enough to hide Python's share of each NumPy call, small enough to stay in cache.
MOST_DETECTIONS = 1 << 17
FEWEST_DETECTIONS = 1 << 14


@dataclass(frozen=True, eq=False)
class Shard:
    data: Dataset  # the whole, for its images, classes and groups
    annotations: Annotations
    detections: Detections


def split_images(data: Dataset, workers: int) -> list[range]:
    """Ranges of images with about as many detections each, to keep every worker busy."""
    image = data.detections.image
    count = workers * -(-len(image) // (workers * MOST_DETECTIONS))
    count = max(1, min(count, len(image) // FEWEST_DETECTIONS))
    cuts = sorted({0, *image[np.arange(1, count) * len(image) // count].tolist()})
    return [range(*bounds) for bounds in pairwise([*cuts, len(data.images)])]
