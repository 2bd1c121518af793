"""Ignore regions as one mask over an image, which deletes the boxes that lie under it."""

import numpy as np

from mapdiff.data.arrays import Flags, Floats
from mapdiff.data.dataset import BoxRows, Dataset
from mapdiff.data.messages import InputError
from mapdiff.matching.overlap import round_half_away

MOST_REGIONS = 1000  # on one image
_DELETED_SHARE = 0.5


def under_regions(rows: BoxRows, data: Dataset) -> Flags:
    """The rows that the crowds of their image, of any class, cover by half or more."""
    regions = data.objects.where(data.objects.crowd)
    covered = np.zeros(len(rows), bool)
    for image in np.intersect1d(regions.image, rows.image).tolist():
        only = range(image, image + 1)
        painted = np.unique(_whole_pixels(regions.boxes[regions.span(only)].xywh()), axis=0)
        if len(painted) > MOST_REGIONS:
            what = f"{len(painted):,} ignore regions. The limit is {MOST_REGIONS:,}."
            raise InputError("limit", f"The image {data.images.names[image]} has {what}")
        boxes = _whole_pixels(rows.boxes[rows.span(only)].xywh())
        share = _painted_share(boxes, painted, data.images.size[:, image])
        covered[rows.span(only)] = share >= _DELETED_SHARE
    return covered


def _whole_pixels(xywh: Floats) -> Floats:
    return np.maximum(round_half_away(xywh), 1)


def _painted_share(boxes: Floats, regions: Floats, size: Floats) -> Floats:
    """Of each box's pixels. The regions' edges cut the image into cells, so nothing is rasterised.

    A region covers the pixels x to x + w, counted from 1, and a box x + 1 to x + w.
    """
    spans, widths = [], []
    for axis in (0, 1):
        first = np.minimum(regions[:, axis] - 1, size[axis])
        last = np.minimum(regions[:, axis] + regions[:, axis + 2], size[axis])
        edges = np.union1d(first, last)
        spans.append((first[:, None] <= edges[:-1]) & (edges[1:] <= last[:, None]))
        start = boxes[:, axis, None]
        stop = start + boxes[:, axis + 2, None]
        widths.append(np.maximum(np.minimum(stop, edges[1:]) - np.maximum(start, edges[:-1]), 0))
    is_painted = (spans[0].T.astype(float) @ spans[1]) > 0
    return ((widths[0] @ is_painted) * widths[1]).sum(axis=1) / (boxes[:, 2] * boxes[:, 3])
