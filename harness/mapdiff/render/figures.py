"""What all plots share."""

import io
import re
import warnings
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from mapdiff.data.messages import InputError
from mapdiff.io.writing import write_file
from mapdiff.render.colours import (
    BLUE,
    COLOURS,
    DARK,
    GREEN,
    GREY,
    ORANGE,
    RED,
    SKY,
    YELLOW,
    colour_of,
)
from mapdiff.render.document import printable

__all__ = [
    "BLUE",
    "COLOURS",
    "DARK",
    "GREEN",
    "GREY",
    "ORANGE",
    "RED",
    "SKY",
    "YELLOW",
    "Plot",
    "as_text",
    "colour_of",
    "new_plot",
]


@cache
def _font_families() -> list[str]:
    """Matplotlib's own font, then any that is installed for Chinese, Japanese and Korean."""
    wide = re.compile("Sans CJK|YaHei|PingFang|Hiragino Sans|Malgun|WenQuanYi|Source Han Sans")
    return [
        "DejaVu Sans",
        *sorted({f.name for f in fontManager.ttflist if wide.search(f.name)})[:2],
        "sans-serif",
    ]


class Plot(Figure):
    """A figure that shows in a notebook without pyplot, and so without its global state."""

    def encoded(self, form: str) -> bytes:
        """In SVG, text stays text, which the viewer sets in fonts of its own."""
        picture, metadata = (
            io.BytesIO(),
            {"png": {"Software": None}, "svg": {"Date": None, "Creator": None}},
        )
        for text in self.findobj(Text):
            text.set_fontfamily(_font_families())
        with (
            matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore" if form == "svg" else "default", "Glyph .* missing")
            self.savefig(picture, format=form, metadata=metadata.get(form))
        return picture.getvalue()

    def png(self) -> bytes:
        return self.encoded("png")

    _repr_png_ = png

    def save(self, file: str | Path) -> None:
        path = Path(file)
        if (form := path.suffix[1:].lower()) not in ("png", "svg", "pdf"):
            raise InputError("usage", f"A plot is saved as .png, .svg or .pdf, not as {path.name}.")
        write_file(path, self.encoded(form), by="plot")


def new_plot(width: float, height: float, columns: int = 1) -> tuple[Plot, list[Axes]]:
    figure = Plot(figsize=(width, height), dpi=110, layout="constrained")
    panels = [figure.add_subplot(1, columns, index + 1) for index in range(columns)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def as_text(name: str, most: int = 44) -> str:
    """A user's name for a label: short, and never read as a formula."""
    name = printable(name)
    return (name if len(name) <= most else name[: most - 1] + "…").replace("$", r"\$")
