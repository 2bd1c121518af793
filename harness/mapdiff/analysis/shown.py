"""What every verb's result can do: print itself, draw itself and show itself in a notebook.

Results are plain values. This module is their one way to `mapdiff.render`, which it imports late.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, cast

from mapdiff.analysis.flat import flatten

if TYPE_CHECKING:
    from mapdiff.render.document import Document, Table
    from mapdiff.render.figures import Plot as Plot


class Views(dict[str, str]):
    """The function in `mapdiff.render` that makes each view of a result, as `module.function`.

    Every result has a `document`. Most have a `plot`, and some a `table`.
    """


class Shown(ABC):
    """The base of results. A subclass names its views, and gives its values in `to_dict`."""

    views: ClassVar[Views] = Views()

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""

    def to_flat(self, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """The result's numbers by name, for Lightning, MLflow, TensorBoard and W&B.

        Args:
            prefix: What every name begins with, such as `"val/"`.
            per_class: Add each class's metrics, as in `AP/car`.

        Returns:
            Finite floats only: an undefined value is left out. Names hold letters, digits and
            `_-./`, so `P@0.25` becomes `P_at_0.25`.

        Example:
            >>> mapdiff.compare(data, "coco").to_flat("val/")["val/coco/AP"]
            0.5275...
        """
        return flatten(self._logged_values(), prefix, per_class)

    def _logged_values(self) -> object:
        """The nested values that `to_flat` flattens."""
        return self.to_dict()

    def _view(self, name: str, **options: object) -> object:
        from mapdiff.render.dispatch import view

        return view(self, name, **options)

    def document(self, **options: object) -> "Document":
        """The tables and sentences that the terminal, Markdown and HTML show."""
        return cast("Document", self._view("document", **options))

    def table(self) -> "Table":
        """The main table, of a result that has one."""
        return cast("Table", self._view("table"))

    def plot(self) -> "Plot":
        """A Matplotlib figure, which shows in a notebook and has a `save(file)` method."""
        return cast("Plot", self._view("plot"))

    def to_markdown(self) -> str:
        """What `--markdown` prints."""
        return cast(str, self._view("markdown"))

    def __repr__(self) -> str:
        return cast(str, self._view("text"))

    def _repr_html_(self) -> str:
        return cast(str, self._view("html"))
