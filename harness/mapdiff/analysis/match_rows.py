"""The rows and columns of `mapdiff matches`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mapdiff.analysis.errors import error_columns, suspect_columns
from mapdiff.analysis.slices import Slice
from mapdiff.data.arrays import Ints
from mapdiff.data.dataset import Dataset
from mapdiff.evaluation import evaluation_of
from mapdiff.matching.outcomes import Outcomes
from mapdiff.matching.status import Reason, Status
from mapdiff.metrics.catalogue import metrics_at_score
from mapdiff.protocols import Named

if TYPE_CHECKING:
    import pyarrow as pa

COUNTED = [Status.TP, Status.FP, Status.FN]


@dataclass(frozen=True, eq=False)
class MatchRows:
    """Every detection of a data set in its order, and then every missed annotation."""

    matched_under: Named  # with the score threshold as its floor
    outcomes: Outcomes
    image: Ints
    status: Ints


def match_rows(data: Dataset, named: Named, threshold: float | None) -> MatchRows:
    """The rows behind the headline metric, or behind precision and recall at a score threshold."""
    if threshold is not None:
        floored = metrics_at_score(named.protocol, threshold)[0].under(named.protocol)
        named = replace(named, protocol=replace(floored, headline_cap=None))
    outcomes = evaluation_of(data).matches(named.protocol).at(0)
    return MatchRows(
        named,
        outcomes,
        image=np.concatenate([data.detections.image, data.objects.image[outcomes.misses]]),
        status=np.concatenate([outcomes.status, np.full(len(outcomes.misses), Status.FN)]),
    )


def arrow_rows(data: Dataset, named: Named, rows: MatchRows, slices: Sequence[Slice]) -> "pa.Table":
    """The table for users. A cell that does not apply to its row is null."""
    import pyarrow as pa

    detections, objects, outcomes = data.detections, data.objects, rows.outcomes
    misses = outcomes.misses

    def stacked(of_detections: NDArray[Any], of_misses: ArrayLike) -> NDArray[Any]:
        return np.concatenate([of_detections, np.broadcast_to(of_misses, len(misses))])

    score = stacked(detections.score, np.nan)
    order = np.lexsort((-score, rows.image))  # NaN sorts last
    image, status = rows.image[order], rows.status[order]
    annotation = stacked(outcomes.annotation, misses)[order]
    errors, suspects = error_columns(data, rows.matched_under), suspect_columns(data, named)
    error = stacked(errors.by_detection, errors.by_annotation[misses])[order]
    # A label can be suspect though it was found, so a detection's row also shows its annotation's.
    suspect = stacked(suspects.by_detection, "")[order]
    suspect = np.where(suspect == "", np.append(suspects.by_annotation, "")[annotation], suspect)
    columns = {
        **_image_columns(data, image, slices),
        "class": _words(data.classes, stacked(detections.label, objects.label[misses])[order]),
        "status": _words([each.word for each in Status], status),
        "reason": _words([each.word for each in Reason], stacked(outcomes.reason, 0)[order]),
        "detection": pa.array(stacked(detections.position, 0)[order], mask=status == Status.FN),
        "annotation_id": pa.array(objects.id).take(pa.array(annotation, mask=annotation < 0)),
        "score": pa.array(score[order], from_pandas=True),
        "iou": pa.array(stacked(outcomes.iou, np.nan)[order], from_pandas=True),
        "error": pa.array(error, pa.string(), mask=error == ""),
        "suspect": pa.array(suspect, pa.string(), mask=suspect == ""),
    }
    boxes = detections.boxes, objects.boxes[misses]
    corners = np.concatenate([data.in_user_units(each).xyxy() for each in boxes])
    for place, name in enumerate(("x1", "y1", "x2", "y2")):
        columns[name] = pa.array(corners[order, place])
    return pa.table(columns)


def arrow_summary(data: Dataset, counts: Ints, slices: Sequence[Slice]) -> "pa.Table":
    """A row for each image. `counts` has a column for each status in `COUNTED`."""
    import pyarrow as pa

    by_status = {status.word: column for status, column in zip(COUNTED, counts.T, strict=True)}
    return pa.table(_image_columns(data, np.arange(len(data.images)), slices) | by_status)


def _image_columns(data: Dataset, image: Ints, slices: Sequence[Slice]) -> dict[str, "pa.Array"]:
    import pyarrow as pa

    columns = {
        "image": _words(data.images.names, image),
        "image_id": pa.array(data.images.ids, pa.int64()).take(image),
    }
    if slices:
        names_by_image: list[list[str]] = [[] for _ in range(len(data.images))]
        for each in slices:
            for inside in np.flatnonzero(each.keep):
                names_by_image[inside].append(each.name)
        columns["slice"] = _words([", ".join(names) for names in names_by_image], image)
    return columns


def _words(words: Sequence[str], index: Ints) -> "pa.Array":
    """`words[index]`, with null for an empty word."""
    import pyarrow as pa

    # A file name that is not valid Unicode cannot be stored as it is.
    valid = [word.encode(errors="replace").decode() or None for word in words]
    return pa.array(valid, pa.string()).take(index)
