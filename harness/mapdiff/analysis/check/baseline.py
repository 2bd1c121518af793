"""The baseline file: what was measured, on what data, and with exactly which rules."""

import hashlib
import json
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from mapdiff.data.dataset import BoxRows, Dataset
from mapdiff.data.messages import InputError
from mapdiff.io.parsing import json_files
from mapdiff.io.writing import update_file
from mapdiff.protocols import resolve

FORMAT, VERSION = "mapdiff baseline", 1
Values = dict[str, Annotated[float, Meta(ge=0, le=1.000001)] | None]


class Header(Struct):
    format: str
    version: Annotated[int, Meta(ge=1)]


class Record(Struct):
    """The values of a protocol, or of a real tool that follows the signature."""

    protocol: str
    signature: str
    metrics: Annotated[Values, Meta(min_length=1)]
    per_class: dict[str, Values]


class Baseline(Header):
    ground_truth: str
    detections: str
    results: Annotated[list[Record], Meta(min_length=1)]
    tools: list[Record]


def digest(data: Dataset, rows: BoxRows) -> str:
    """Of the rows by image and class name, so that it does not depend on the format or on ids."""
    hashed = hashlib.sha256()
    for names, codes in ((data.images.names, rows.image), (data.classes, rows.label)):
        used, code = np.unique(codes, return_inverse=True)
        hashed.update(json.dumps([names[index] for index in used.tolist()]).encode())
        hashed.update(code.astype("<i8").tobytes())
    columns: list[Any] = [rows.boxes.xywh()]
    if rows is data.detections:
        columns.append(data.detections.score)
    else:
        objects = data.objects
        columns += [objects.area, objects.crowd, objects.difficult, objects.ignore, objects.id == 0]
        columns += [objects.last_with_id == objects.position, data.images.size[:, objects.image]]
        columns += np.divmod(data.federation.verified, max(len(data.classes), 1))
    for column in columns:
        hashed.update(np.ascontiguousarray(column, "<f8").tobytes())
    if rows.shapes:
        hashed.update(json.dumps([rows.shapes.records(), rows.shapes.about()]).encode())
    return f"sha256:{hashed.hexdigest()}"


def read_baseline(path: Path) -> Baseline:
    try:
        header = json_files.decode(path, Header)
        if header.format != FORMAT:
            raise InputError("baseline", f"{path} says that it is a {header.format[:40]!r}.")
        if header.version <= VERSION:
            baseline = json_files.decode(path, Baseline)
            for record in baseline.results + baseline.tools:
                resolve(record.signature)
            return baseline
    except InputError as error:
        if error.code == "not-found":
            raise InputError("not-found", f"{error.message} Make it with --update.") from None
        raise InputError(
            "baseline", f"The baseline cannot be used, and is left as it is. {error}"
        ) from None
    versions = f"format {header.version}, and this mapdiff knows up to {VERSION}"
    raise InputError("baseline", f"{path} is a baseline of {versions}. Upgrade mapdiff.")


def write_baseline(path: Path, baseline: Baseline) -> None:
    """With a line for each class, so that a diff shows which moved."""
    text = json.dumps(msgspec.to_builtins(baseline), indent=1, ensure_ascii=False)
    text = re.sub(
        r"(?m)(?<=\{)\n {5}.*(\n {5}.*)*\n {4}(?=\})", lambda f: " ".join(f[0].split()), text
    )
    update_file(path, text + "\n")
