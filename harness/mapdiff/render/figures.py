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
from mapdiff.render.document import printable

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
YELLOW, GREY, DARK = "#F0E442", "#777777", "#333333"
COLOURS = {
    "coco": BLUE,
    "ultralytics": ORANGE,
    "ultralytics@8.3.0": RED,
    "voc07": GREEN,
    "voc12": PINK,
}


@cache
def font_families() -> list[str]:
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
            text.set_fontfamily(font_families())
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


def colour_of(protocol: str) -> str:
    return COLOURS.get(protocol.partition(",class_iou")[0], GREY)


def as_text(name: str, most: int = 44) -> str:
    """A user's name for a label: short, and never read as a formula."""
    name = printable(name)
    return (name if len(name) <= most else name[: most - 1] + "…").replace("$", r"\$")
