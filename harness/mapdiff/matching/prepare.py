"""What evaluators do to a whole data set before they match anything."""

from dataclasses import replace

import numpy as np

from mapdiff.data.arrays import Floats, Ints, run_starts
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Dataset, Detections, Objects
from mapdiff.protocols.protocol import Protocol


def prepare_objects(data: Dataset, protocol: Protocol) -> tuple[Objects, Ints]:
    """The objects that the evaluator sees, and the images that it throws out."""
    objects = data.objects
    if protocol.crowd == "none":
        objects = objects.where(~objects.crowd)
    if protocol.crowd == "ordinary":
        objects = replace(objects, crowd=np.zeros(len(objects), bool))
    if protocol.difficult == "removed":
        objects = objects.where(~objects.difficult)
    listed = objects  # one that is dropped for its area can still be looked up by its id
    if protocol.degenerate == "drop":
        objects = objects.where(objects.area > 0)
    if protocol.ids in ("repeats", "used"):
        objects = looked_up_by_id(objects, listed, data, protocol.ids == "repeats")
    if protocol.duplicates == "keep":
        return objects, np.arange(0)
    merged, affected = merge_duplicates(objects, protocol.duplicates == "merge-outlines")
    if protocol.duplicates == "drop-image":
        return objects.where(~np.isin(objects.image, affected)), affected
    return merged, np.arange(0)


def looked_up_by_id(objects: Objects, listed: Objects, data: Dataset, in_place: bool) -> Objects:
    """Each annotation replaced by the last listed one that has its id."""
    if (objects.last_with_id == objects.position).all():
        return objects
    row_at = np.full(int(listed.last_with_id.max()) + 1, -1)
    backwards = np.argsort(-listed.position)
    latest = backwards[np.unique(listed.last_with_id[backwards], return_index=True)[1]]
    # If the last is on an image or of a class that is not declared, its copies are lost with it.
    latest = latest[np.isin(listed.last_with_id[latest], data.objects.position)]
    row_at[listed.last_with_id[latest]] = latest
    visited = objects[np.argsort(data.images.id_rank[objects.image], kind="stable")]
    rows = row_at[visited.last_with_id]
    copies = listed[rows[rows >= 0]]
    if in_place:
        copies = replace(copies, image=visited.image[rows >= 0], label=visited.label[rows >= 0])
    return copies.by_image()


def merge_duplicates(objects: Objects, by_outline: bool) -> tuple[Objects, Ints]:
    """Objects without repeats, and the images that had some. Those images end up sorted by box."""
    sides = objects.boxes.sides
    shape = np.vstack([objects.boxes.near + sides / 2, sides]).astype(np.float32) + np.float32(0)
    keys = [objects.image, objects.label, *shape, *[objects.outline][:by_outline]]

    # Sorting on all those keys is slow, so a hash first finds the few images that need it.
    digest = np.zeros(len(objects), np.int64)
    for column in (objects.image, objects.label, *shape.view(np.int32)):
        digest = digest * 1_000_003 + column
    ordered = np.sort(digest)
    if run_starts(ordered).all():
        return objects, np.arange(0)
    suspect = objects.image[np.isin(digest, ordered[~run_starts(ordered)])]
    rows = np.flatnonzero(np.isin(objects.image, suspect))

    rows = rows[np.lexsort([key[rows] for key in reversed(keys)])]
    distinct = np.any([run_starts(key[rows]) for key in keys], axis=0)
    affected = np.unique(objects.image[rows[~distinct]])
    if not len(affected):
        return objects, affected
    touched = np.isin(objects.image, affected)
    kept = np.concatenate([np.flatnonzero(~touched), rows[distinct & touched[rows]]])
    return objects[kept].by_image(), affected


def prepare_detections(data: Dataset, protocol: Protocol) -> Detections:
    """The same rows as the data set's, with the values that the evaluator sees."""
    detections = data.detections
    if protocol.rounding == "no":
        return detections
    corners = np.vstack([detections.boxes.near, detections.boxes.far])
    boxes = Boxes(as_printed(corners, 1), has_corners=True)
    return replace(detections, boxes=boxes, score=as_printed(detections.score, 3))


def as_printed(values: Floats, decimals: int) -> Floats:
    """Round as text formatting does. NumPy scales first, which can tip a value near a half."""
    rounded = np.round(values, decimals)
    close = np.abs(np.abs(values - rounded) * 10**decimals - 0.5) < 1e-6
    rounded[close] = [round(value, decimals) for value in values[close].tolist()]
    return rounded
