"""pycocotools' `evalImgs`: writing them from MatchTables, and reading them back into one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mapdiff.compat.run import RangeTable, Run, Thresholds
from mapdiff.data.arrays import Flags, Ints, rank_in_run
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.matching.recorded import RecordedAnnotations, RecordedDetections, table_of_records

Entry = dict[str, Any]  # what became of one image's objects and detections of one class


class _Pairs(NamedTuple):
    """Thresholds down. A row is that of the Dataset, or -1."""

    annotation: Ints  # by place in the queue: the row that the detection took
    ignored: Flags  # by place in the queue: whether that row is ignored
    place: Ints  # by annotation: the place in the queue of the last detection to take it


def entries_of(run: Run, area: int) -> dict[int, Entry]:
    """The entries of one area range, by group: `image * classes + class`. Empty groups have none."""
    table, subset = run.tables[area][0]
    objects, detections, queue = run.data.objects, run.data.detections, run.queue
    pairs = _pairs_of(run, area)

    positions = detections.position[queue.row]
    detection_id = positions + 1 if run.detection_ids is None else run.detection_ids[positions]
    detection_matches = np.append(objects.id, 0).astype(float)[pairs.annotation]
    is_outside = table.detections.fp_unless_matched[queue.row] >> subset & 1 == 0
    detection_ignored = pairs.ignored | ((detection_matches == 0) & is_outside)

    ignored = (table.annotations.counted >> subset & 1 == 0).astype(int)
    order = np.lexsort((ignored, run.data.group(objects)))
    object_group, ignored = run.data.group(objects)[order], ignored[order]
    object_matches = np.append(detection_id, 0).astype(float)[pairs.place[:, order]]

    groups = np.union1d(object_group, run.data.group(detections))
    object_ids, detection_ids = objects.id[order].tolist(), detection_id.tolist()
    scores = detections.score[queue.row].tolist()
    (image_ids, class_ids), area_range = run.keys, run.params.areaRng[area]
    return {
        group: {
            "image_id": image_ids[group // len(class_ids)],
            "category_id": class_ids[group % len(class_ids)],
            "aRng": area_range,
            "maxDet": run.cap,
            "dtIds": detection_ids[found],
            "gtIds": object_ids[labelled],
            "dtMatches": detection_matches[:, found],
            "gtMatches": object_matches[:, labelled],
            "dtScores": scores[found],
            "gtIgnore": ignored[labelled],
            "dtIgnore": detection_ignored[:, found],
        }
        for group, found, labelled in zip(
            groups.tolist(), _spans(queue.group, groups), _spans(object_group, groups), strict=True
        )
    }


def all_entries(run: Run) -> list[Entry | None]:
    """`evalImgs`: by class, then by area range, then by image."""
    images, classes, areas = len(run.data.images), len(run.data.classes), len(run.params.areaRng)
    entries: list[Entry | None] = [None] * (classes * areas * images)
    for area in range(areas):
        for group, entry in entries_of(run, area).items():
            image, label = divmod(group, classes)
            entries[(label * areas + area) * images + image] = entry
    return entries


def _spans(sorted_group: Ints, groups: Ints) -> list[slice]:
    starts, stops = (np.searchsorted(sorted_group, groups, side) for side in ("left", "right"))  # type: ignore[call-overload]
    return list(map(slice, starts.tolist(), stops.tolist()))


def _pairs_of(run: Run, area: int) -> _Pairs:
    queued = len(run.queue.row)
    place_of = np.full(len(run.data.detections), -1)
    place_of[run.queue.row] = np.arange(queued)
    passes = []
    for table, subset in run.tables[area]:
        matches, count = table.matches, len(table.protocol.iou)
        lanes = np.array([table.lane(threshold, subset) for threshold in range(count)])
        paired = matches.tp | matches.ignored | (0 if matches.wasted is None else matches.wasted)
        paired *= matches.rank < run.cap
        threshold, match = np.nonzero(paired & lanes[:, None])
        place, annotation = place_of[matches.detection[match]], matches.annotation[match]
        own = _Pairs(
            np.full((count, queued), -1),
            np.zeros((count, queued), bool),
            np.full((count, len(run.data.objects)), -1),
        )
        own.annotation[threshold, place] = annotation
        own.ignored[threshold, place] = matches.ignored[match] & lanes[threshold] != 0
        np.maximum.at(own.place, (threshold, annotation), place)
        passes.append(own)
    columns = zip(*passes, strict=True)
    return _Pairs._make(np.concatenate(column)[run.thresholds.place] for column in columns)


def tables_of(
    frame: Dataset, by_class: Sequence[Sequence[Entry | None]], thresholds: Thresholds
) -> list[RangeTable]:
    """One area range's entries, by class and then by image, as a table for each pass.

    `frame` has that many classes and images.
    """
    listed = [
        (image, label, entry)
        for image, of_image in enumerate(zip(*by_class, strict=True))
        for label, entry in enumerate(of_image)
        if entry is not None
    ]
    image, label = np.array([each[:2] for each in listed], np.int64).reshape(-1, 2).T
    entries = [entry for _, _, entry in listed]
    count = len(thresholds.place)
    if entries and len(entries[0]["dtMatches"]) != count:
        raise InputError("usage", "params.iouThrs has changed since these evalImgs were made.")

    def rows_of(key: str) -> Ints:
        return np.repeat(np.arange(len(entries)), [len(entry[key]) for entry in entries])

    def flags(key: str) -> Flags:
        return np.concatenate([np.zeros((count, 0), bool), *(e[key] for e in entries)], axis=1) != 0

    found, labelled = rows_of("dtScores"), rows_of("gtIgnore")
    score = np.array([value for entry in entries for value in entry["dtScores"]], np.float64)
    counted = np.concatenate([np.zeros(0), *(entry["gtIgnore"] for entry in entries)]) == 0
    annotations = RecordedAnnotations(image[labelled], label[labelled], counted)
    distinct = np.unique(thresholds.place, return_index=True)[1]
    is_matched, counts = flags("dtMatches")[distinct], ~flags("dtIgnore")[distinct]

    tables, first = [], 0
    for protocol in thresholds.protocols:
        own = slice(first, first + len(protocol.iou))
        tp, fp = is_matched[own] & counts[own], ~is_matched[own] & counts[own]
        rows = RecordedDetections(image[found], label[found], score, rank_in_run(found), tp, fp)
        tables.append(RangeTable(table_of_records(frame, protocol, rows, annotations), 0))
        first = own.stop
    return tables
