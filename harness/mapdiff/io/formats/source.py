"""A file or folder that is to be read, and what its format may need to know."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from mapdiff.data.messages import InputError
from mapdiff.data.shapes import Geometry
from mapdiff.io.annotations import Annotations
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import is_folder, opening_of, plain_name

Kind = Literal["folder", "json", "xml", "parquet", "text"]

_UNREADABLE = {
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF": "a picture",
    rb"PK\x03\x04": "a zip archive, a workbook or a model. Unpack or export it first",
    rb"\x80[\x02-\x05]": "a pickle, which mapdiff never opens. Load it in Python and pass the values",
    rb"\x93NUMPY": "a NumPy file. Load it in Python and pass the array",
    rb"%PDF": "a PDF document",
}


@dataclass(frozen=True)
class Source:
    path: Path
    is_detections: bool
    options: Options
    geometry: Geometry | None = None  # what is to be scored, or None for whatever the source holds
    detections: Annotations | None = None  # for labels: the other side, whose images tell the split

    @cached_property
    def kind(self) -> Kind:
        """Judged by the content, so that only the formats of this kind need to be imported."""
        if is_folder(self.path):
            return "folder"
        suffix = plain_name(self.path).suffix.lower()
        if self.opening.startswith(b"PAR1"):
            return "parquet"
        if self.opening.startswith(b"<"):
            return "xml"
        looks_like_json = re.match(rb'\[\s*([\[{\]]|$)|\{\s*(["}]|$)', self.opening)
        return "json" if looks_like_json and suffix not in (".yaml", ".yml") else "text"

    @cached_property
    def opening(self) -> bytes:
        """The first 64 KiB of a file, unpacked, without a byte order mark or leading space."""
        opening = opening_of(self.path)
        for magic, what in _UNREADABLE.items():
            if re.match(magic, opening):
                raise InputError("format", f"{self.path} is {what}.")
        text = opening.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
        if not text:
            raise InputError("empty", f"{self.path} is empty.")
        return text

    def has_key(self, *keys: str) -> bool:
        """Whether the opening of a JSON file has one of these keys, at any depth."""
        return re.search(rb'"(%b)"\s*:' % "|".join(keys).encode(), self.opening) is not None
