"""The match table as users get it: a row for each detection and each missed annotation."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from mapdiff.analysis.match_rows import COUNTED, MatchRows, arrow_rows, arrow_summary, match_rows
from mapdiff.analysis.shown import Shown, Views
from mapdiff.analysis.slices import AttributeTable, By, Slice, slices_of
from mapdiff.data.arrays import Ints
from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError
from mapdiff.doctor.findings import findings_on
from mapdiff.evaluation import evaluation_of
from mapdiff.io.writing import Inputs, check_writable, write_files
from mapdiff.matching.status import Status
from mapdiff.protocols import Named, Spec, resolve, resolve_all
from mapdiff.protocols.signature import signature

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_FILE_TYPES = (".csv", ".parquet")


@dataclass(frozen=True, eq=False, repr=False)
class Matches(Shown):
    """What became of each detection and annotation, at a protocol's lowest IoU threshold."""

    data: Dataset
    named: Named
    rows: MatchRows
    threshold: float | None
    slices: list[Slice]

    views = Views(document="matches.matches_document", file="matches.file_content")

    @cached_property
    def counts_by_image(self) -> Ints:
        """Images down, and the statuses across in the order of `Status`."""
        cell = self.rows.image * len(Status) + self.rows.status
        counts = np.bincount(cell, minlength=len(self.data.images) * len(Status))
        return counts.reshape(-1, len(Status))

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows with each status: `tp`, `fp`, `fn`, `ignored` and `dropped`."""
        return _by_word(self.counts_by_image)

    @property
    def counts_by_slice(self) -> dict[str, dict[str, int]]:
        """The same for each slice."""
        return {each.name: _by_word(self.counts_by_image[each.keep]) for each in self.slices}

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What is valid in the input, but bends the number."""
        about_data = findings_on(evaluation_of(self.data), [self.named])
        return tuple(dict.fromkeys([*about_data, *self.data.findings, *self.named.findings]))

    def to_arrow(self) -> "pa.Table":
        """The rows as a PyArrow table, image by image."""
        return arrow_rows(self.data, self.named, self.rows, self.slices)

    def to_pandas(self) -> "pd.DataFrame":
        """The rows, image by image: its detections from the most confident, then its misses."""
        import pandas as pd
        import pyarrow as pa

        return self.to_arrow().to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)

    def by_image(self) -> "pd.DataFrame":
        """TP, FP and FN of every image, with the image's name as the index."""
        return self._summary().to_pandas().set_index("image")

    def _summary(self) -> "pa.Table":
        return arrow_summary(self.data, self.counts_by_image[:, COUNTED], self.slices)

    def save(self, path: str | Path, *, inputs: Inputs = ()) -> list[Path]:
        """Write the rows to a file, and the summary by image beside it.

        Args:
            path: A `.csv` or `.parquet` file. For `matches.csv`, the summary is
                `matches.by-image.csv`.
            inputs: Files that must not be replaced, besides the labels and the detections.

        Returns:
            The two paths.

        Raises:
            InputError: It would replace an input, or a file that `matches` did not write.
        """
        rows_file, summary_file = files_for(path)
        tables = {rows_file.name: self.to_arrow(), summary_file.name: self._summary()}
        suffix = rows_file.suffix.lower()
        files = {
            name: cast(bytes, self._view("file", table=table, suffix=suffix))
            for name, table in tables.items()
        }
        read = [*self.data.reading.sources, *inputs]
        return write_files(rows_file.parent, files, by="matches", inputs=read)

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints: the counts, without the rows."""
        values = {
            "protocol": self.named.name,
            "signature": signature(self.named.protocol),
            "iou": self.named.protocol.iou[0],
            "threshold": self.threshold,
            "counts": self.counts,
            "findings": [finding.to_dict() for finding in self.findings],
        }
        if self.slices:
            values["slices"] = [
                {"name": each.name, "images": each.images, "counts": counts}
                for each, counts in zip(self.slices, self.counts_by_slice.values(), strict=True)
            ]
        return values


def _by_word(counts_by_image: Ints) -> dict[str, int]:
    totals = counts_by_image.sum(axis=0).tolist()
    return {status.word: totals[status] for status in Status}


def files_for(path: str | Path) -> tuple[Path, Path]:
    """The file of the rows, and that of the summary by image."""
    path = Path(path)
    if path.suffix.lower() not in _FILE_TYPES:
        raise InputError("usage", f"{path} must end in {' or '.join(_FILE_TYPES)}.")
    return path, path.with_suffix(f".by-image{path.suffix}")


def check_files_for(path: str | Path, inputs: Inputs) -> None:
    """Raise what `Matches.save` would, before the data is read."""
    for file in files_for(path):
        check_writable(file, by="matches", inputs=inputs)


def matches(
    data: Dataset,
    protocol: Spec | None = None,
    *,
    threshold: float | None = None,
    by: By | None = None,
    image_attributes: "AttributeTable | None" = None,
) -> Matches:
    """List every true positive, false positive and missed object.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.
        protocol: The rules to match by, at their lowest IoU threshold. By default `coco`, or for a
            benchmark's files its own. Where it has several subsets, the quoted one is used.
        threshold: A score. Detections under it are dropped, and the objects that they found missed.
        by: An image attribute to slice by, as in `compare`. It adds the column `slice`.
        image_attributes: A CSV file or a DataFrame with a column `image`, and the one `by` names.

    Returns:
        The rows (`to_pandas`, `save`), their `counts`, and the counts `by_image`.

    Raises:
        InputError: The protocol or the attribute is unknown.

    Example:
        >>> rows = matches(load(*demo_files()), "coco").to_pandas()
        >>> false_positives = rows[rows.status == "fp"].sort_values("score", ascending=False)
    """
    data = as_dataset(data)
    named = resolve_all(None, data)[0] if protocol is None else resolve(protocol, data)
    slices = slices_of(data, by, image_attributes)
    return Matches(data, named, match_rows(data, named, threshold), threshold, slices)
