"""The annotations as an evaluator sees them: which it deletes, and which it does not count."""

from dataclasses import dataclass, replace

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, run_starts, sort_stably
from mapdiff.data.dataset import Dataset, Objects
from mapdiff.matching.classes import region_rows, scored_classes, stand_in_classes
from mapdiff.matching.conditions import Columns, box_columns, within
from mapdiff.matching.regions import under_regions
from mapdiff.matching.status import Reason
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.subsets import Subset

POSSIBLE_AREA = (0, 1e10)


@dataclass(frozen=True, eq=False)
class Annotations:
    """The annotations that take part in matching.

    In `objects`, `crowd` marks those that are measured by how much of a detection they cover, and
    `difficult` those that ignore any number of detections by IoU.
    """

    objects: Objects
    row: Ints  # in the data set
    reason: Ints  # why it is not one to be found, or Reason.NONE
    group_of: Flags  # a crowd that counts as one object

    def __getitem__(self, rows: slice) -> "Annotations":
        return Annotations(
            self.objects[rows], self.row[rows], self.reason[rows], self.group_of[rows]
        )

    @property
    def columns(self) -> Columns:
        objects = self.objects
        needed = self.reason == Reason.NONE
        return box_columns(objects.boxes, objects.area, objects.attributes, needed)


@dataclass(frozen=True, eq=False)
class Deletions:
    reason: Ints  # by row of the data set: why it is deleted, or Reason.NONE
    images: Ints  # thrown out together with their detections


def prepare_annotations(
    data: Dataset, protocol: Protocol, subset: Subset
) -> tuple[Annotations, Deletions]:
    """`subset` is one that is matched alone, or else the subset of everything."""
    stands_for = stand_in_classes(data, protocol)
    objects, row, deletions = _after_deletions(data, protocol, stands_for)
    if protocol.crowd == "ignore" and len(regions := region_rows(data, protocol)):
        objects, row = _with_regions(objects, row, regions, data, protocol)
        deletions.reason[regions] = Reason.NONE
    is_crowd = objects.crowd & (protocol.crowd != "ordinary")
    is_difficult = objects.difficult & ~is_crowd & (protocol.difficult not in ("none", "removed"))

    # Where several reasons hold, the last one here is given.
    reason = np.zeros(len(objects), np.uint8)
    if protocol.degenerate in ("ignore", "ignore-objects", "drop"):
        reason[~is_possible(objects.area)] = Reason.IMPOSSIBLE_SIZE
    reason[stands_for[objects.label] != objects.label] = Reason.NEIGHBOUR_CLASS
    if protocol.ignore in ("used", "crowd"):
        reason[objects.ignore] = Reason.IGNORE_FLAG
    reason[is_difficult] = Reason.DIFFICULT
    if protocol.crowd == "ignore":
        reason[is_crowd] = Reason.CROWD

    group_of = is_crowd & (protocol.crowd == "group")
    if protocol.ignore in ("crowd", "counted-crowd"):
        is_crowd = is_crowd | (objects.ignore & ~is_difficult)
    if subset.other_annotations != "ignored":
        columns = Annotations(objects, row, reason, group_of).columns
        outside = (reason == Reason.NONE) & ~within(columns, subset.annotations, len(objects))
        reason[outside] = Reason.OUTSIDE_SUBSET
        if subset.other_annotations == "crowd":
            is_crowd = is_crowd | outside
        else:
            is_difficult = is_difficult | (outside & ~is_crowd)
    seen = replace(objects, label=stands_for[objects.label], crowd=is_crowd, difficult=is_difficult)
    return Annotations(seen, row, reason, group_of), deletions


def is_possible(area: Floats) -> Flags:
    """Whether each area lies in the range that pycocotools calls "all"."""
    return (POSSIBLE_AREA[0] <= area) & (area <= POSSIBLE_AREA[1])


def _after_deletions(
    data: Dataset, protocol: Protocol, stands_for: Ints
) -> tuple[Objects, Ints, Deletions]:
    """The objects that are left, and the row of the data set that each one comes from."""
    objects = data.objects
    deleted = np.zeros(len(objects), np.uint8)
    if protocol.crowd == "mask":
        deleted[under_regions(objects, data)] = Reason.IN_IGNORE_REGION
    if protocol.crowd in ("none", "mask"):
        deleted[objects.crowd] = Reason.CROWD
    if protocol.difficult == "removed":
        deleted[objects.difficult] = Reason.DIFFICULT
    deleted[~scored_classes(data, protocol)[stands_for[objects.label]]] = Reason.UNSCORED_CLASS
    listed = np.flatnonzero(deleted == 0)  # one that is dropped for its area keeps its id
    if protocol.degenerate == "drop":
        deleted[(objects.area <= 0) & (deleted == 0)] = Reason.IMPOSSIBLE_SIZE
    row: Ints = np.flatnonzero(deleted == 0)
    left = objects.where(deleted == 0)

    if protocol.ids in ("repeats", "used") and (left.last_with_id != left.position).any():
        deleted[row] = Reason.SHARED_ID
        left, row = _looked_up_by_id(left, listed, data, in_place=protocol.ids == "repeats")
        deleted[row] = Reason.NONE

    dropped_images: Ints = np.arange(0)
    if protocol.duplicates != "keep":
        kept, affected = without_duplicates(left, protocol.duplicates == "merge-outlines")
        if protocol.duplicates == "drop-image":
            kept, dropped_images = np.flatnonzero(~np.isin(left.image, affected)), affected
        if len(affected):
            deleted[row] = Reason.REPEATED_LABEL
            left, row = left[kept], row[kept]
            deleted[row] = Reason.NONE
    return left, row, Deletions(deleted, dropped_images)


def _with_regions(
    objects: Objects, row: Ints, regions: Ints, data: Dataset, protocol: Protocol
) -> tuple[Objects, Ints]:
    """The objects and their rows, with each of the `regions` as a crowd of every scored class."""
    scored = np.flatnonzero(scored_classes(data, protocol))
    row = np.concatenate([row, np.repeat(regions, len(scored))])
    label = np.concatenate([objects.label, np.tile(scored, len(regions))])
    crowd = np.concatenate([objects.crowd, np.ones(len(row) - len(objects), bool)])
    image = np.concatenate([objects.image, data.objects.image[row[len(objects) :]]])
    joined = replace(data.objects[row], image=image, label=label, crowd=crowd)
    order = sort_stably(image)[1]
    return joined[order], row[order]


def _looked_up_by_id(
    objects: Objects, listed: Ints, data: Dataset, in_place: bool
) -> tuple[Objects, Ints]:
    """Each annotation replaced by the last of the `listed` rows that has its id."""
    last_with_id = data.objects.last_with_id
    backwards = listed[np.argsort(-data.objects.position[listed])]
    latest = backwards[np.unique(last_with_id[backwards], return_index=True)[1]]
    # If the last is on an image or of a class that is not declared, its copies are lost with it.
    latest = latest[np.isin(last_with_id[latest], data.objects.position)]
    row_at = np.full(int(last_with_id.max()) + 1, -1)
    row_at[last_with_id[latest]] = latest

    visited = objects[np.argsort(data.images.id_rank[objects.image], kind="stable")]
    row = row_at[visited.last_with_id]
    visited, row = visited.where(row >= 0), row[row >= 0]
    copies = data.objects[row]
    if in_place:
        copies = replace(copies, image=visited.image, label=visited.label)
    order = sort_stably(copies.image)[1]
    return copies[order], row[order]


def without_duplicates(objects: Objects, by_outline: bool) -> tuple[Ints, Ints]:
    """The rows that are left without repeats, and the images that had some.

    Those images' rows end up sorted by class and box, as in Ultralytics.
    """
    everything = np.arange(len(objects)), np.arange(0)
    sides = objects.boxes.sides
    # Adding 0 turns -0.0 into 0.0, so that equal numbers have equal bits.
    shape = np.vstack([objects.boxes.near + sides / 2, sides]).astype(np.float32) + np.float32(0)
    keys = [objects.image, objects.label, *shape]
    if by_outline:
        keys.append(objects.outline)

    # Sorting on all those keys is slow, so a hash first finds the few images that need it.
    digest = np.zeros(len(objects), np.int64)
    for column in (objects.image, objects.label, *shape.view(np.int32)):
        digest = digest * 1_000_003 + column
    ordered = np.sort(digest)
    if run_starts(ordered).all():
        return everything
    suspect = objects.image[np.isin(digest, ordered[~run_starts(ordered)])]
    rows = np.flatnonzero(np.isin(objects.image, suspect))

    rows = rows[np.lexsort([key[rows] for key in reversed(keys)])]
    distinct = np.any([run_starts(key[rows]) for key in keys], axis=0)
    affected = np.unique(objects.image[rows[~distinct]])
    if not len(affected):
        return everything
    touched = np.isin(objects.image, affected)
    kept = np.concatenate([np.flatnonzero(~touched), rows[distinct & touched[rows]]])
    return kept[sort_stably(objects.image[kept])[1]], affected
