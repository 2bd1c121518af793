"""What every verb's result can do: print itself, and show itself in a notebook."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from mapdiff.render.document import Document

if TYPE_CHECKING:
    from mapdiff.render.figures import Plot


class Shown(ABC):
    @abstractmethod
    def document(self) -> Document: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    def plot(self) -> "Plot":
        raise NotImplementedError(f"A {type(self).__name__} has no plot.")

    def to_markdown(self) -> str:
        from mapdiff.render.markup import markdown

        return markdown(self.document())

    def __repr__(self) -> str:
        from mapdiff.render.terminal import plain_text

        return plain_text(self.document())

    def _repr_html_(self) -> str:
        from mapdiff.render.markup import html

        return html(self.document())
