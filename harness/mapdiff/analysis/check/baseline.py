"""The baseline file: what was measured, on what data, how that was read, and under which rules."""

import json
import re
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from mapdiff.data.messages import InputError
from mapdiff.io.parsing import json_files
from mapdiff.io.writing import update_file
from mapdiff.protocols import resolve

FORMAT, VERSION = "mapdiff baseline", 2

Values = dict[str, Annotated[float, Meta(ge=0, le=1.000001)] | None]


class _Header(Struct):
    format: str
    version: Annotated[int, Meta(ge=1)]


class Record(Struct, omit_defaults=True):
    """The values of a protocol, or of a real tool that follows the signature."""

    protocol: str
    signature: str
    metrics: Annotated[Values, Meta(min_length=1)]
    per_class: dict[str, Values]
    per_slice: dict[str, Values] = {}
    release: str | None = None  # of a real tool that was asked for by release


class Baseline(_Header, kw_only=True, omit_defaults=True):
    """The file's content.

    Version 1 has none of the fields with a default, and one digest for all the ground truth.
    """

    reading: dict[str, str] | None = None
    threshold: float | None = None
    by: str | None = None  # what the slices go by; empty if they were given as lists of images
    ground_truth: str | dict[str, str]
    detections: str
    results: Annotated[list[Record], Meta(min_length=1)]
    tools: list[Record]


def read_baseline(path: Path) -> Baseline:
    """Read a baseline of any version up to this release's, or raise an InputError."""
    try:
        header = json_files.decode(path, _Header)
        if header.format != FORMAT:
            raise InputError("baseline", f"{path} says that it is a {header.format[:40]!r}.")
        if header.version <= VERSION:
            return _checked(json_files.decode(path, Baseline), path)
    except InputError as error:
        if error.code == "not-found":
            raise InputError("not-found", f"{error.message} Make it with --update.") from None
        raise InputError(
            "baseline", f"The baseline cannot be used, and is left as it is. {error}"
        ) from None
    versions = f"format {header.version}, and this mapdiff knows up to {VERSION}"
    raise InputError("baseline", f"{path} is a baseline of {versions}. Upgrade mapdiff.")


def _checked(baseline: Baseline, path: Path) -> Baseline:
    for record in baseline.results + baseline.tools:
        resolve(record.signature)
    if baseline.version == 1:
        is_whole = isinstance(baseline.ground_truth, str)
    else:
        is_whole = isinstance(baseline.ground_truth, dict) and baseline.reading is not None
    if not is_whole:
        raise InputError("baseline", f"{path} lacks the fields of format {baseline.version}.")
    return baseline


def write_baseline(path: Path, baseline: Baseline) -> None:
    """Write one line for each class and slice, so that a diff shows which of them moved."""
    text = json.dumps(msgspec.to_builtins(baseline), indent=1, ensure_ascii=False)
    innermost = r"(?m)(?<=\{)\n {5}.*(\n {5}.*)*\n {4}(?=\})"
    update_file(path, re.sub(innermost, lambda row: " ".join(row[0].split()), text) + "\n")
