"""Reading the ground truth and the detections, each from a file, a folder or a Python value."""

from os import PathLike
from pathlib import Path
from typing import Any

from mapdiff.io.annotations import Annotations
from mapdiff.io.formats import Source, read_source
from mapdiff.io.geometries import stated_geometry
from mapdiff.io.options import Options


def read(
    source: Any, detections: bool, options: Options, found: Annotations | None = None
) -> Annotations:
    geometry = stated_geometry(options)
    if isinstance(source, str | PathLike):
        annotations = read_source(Source(Path(source), detections, options, geometry, found))
    else:
        from mapdiff.io.python_values import read_value

        name = "<detections>" if detections else "<ground truth>"
        annotations = read_value(source, name, detections, geometry)
    annotations.check_numbers()
    return annotations
