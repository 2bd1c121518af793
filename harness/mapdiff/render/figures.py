"""What all plots share."""

import io
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mapdiff.core.messages import InputError
from mapdiff.render.document import printable
from mapdiff.writing import write_files

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
GREY = "#777777"
COLOURS = {
    "coco": BLUE,
    "ultralytics": ORANGE,
    "ultralytics@8.3.0": RED,
    "voc07": GREEN,
    "voc12": PINK,
}


class Plot(Figure):
    """A figure that shows in a notebook without pyplot, and so without its global state."""

    def encoded(self, form: str) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format=form, metadata={"png": {"Software": None}}.get(form))
        return picture.getvalue()

    def png(self) -> bytes:
        return self.encoded("png")

    _repr_png_ = png

    def save(self, file: str | Path) -> None:
        path = Path(file)
        if (form := path.suffix[1:].lower()) not in ("png", "svg", "pdf"):
            raise InputError("usage", f"A plot is saved as .png, .svg or .pdf, not as {path.name}.")
        write_files(path.parent, {path.name: self.encoded(form)})


def new_plot(width: float, height: float, columns: int = 1) -> tuple[Plot, list[Axes]]:
    figure = Plot(figsize=(width, height), dpi=110, layout="constrained")
    panels = [figure.add_subplot(1, columns, index + 1) for index in range(columns)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def colour_of(protocol: str) -> str:
    return COLOURS.get(protocol, GREY)


def as_text(name: str, most: int = 44) -> str:
    """A user's name for a label: short, and never read as a formula."""
    name = printable(name)
    return (name if len(name) <= most else name[: most - 1] + "…").replace("$", r"\$")
