"""The two things mapdiff says about input: an error stops the run, a finding goes with the number."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import SupportsIndex


class InputError(ValueError):
    """Input that cannot be scored.

    Attributes:
        code: The kind of fault, for programs.
        message: The cause, with the file and the place.
        repair: Command-line words that undo the mistake, if some were found to.
        choices: Where the input can be read in several ways, the words that pick each.
    """

    def __init__(
        self,
        code: str,
        message: str,
        repair: Sequence[str] = (),
        choices: Sequence[Sequence[str]] = (),
    ) -> None:
        super().__init__(code, message, repair, choices)
        self.choices = [list(words) for words in choices]
        self.code = code
        self.message = message
        self.repair = list(repair)

    def __str__(self) -> str:
        return self.message


class InputWarning(UserWarning):
    """Inside a training loop: the input seems misread, or a tool's fault has changed the number."""


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    count: int | None = None
    delta: float | None = None  # what it is worth in the headline metric, where that was measured

    def to_dict(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if value is not None}


def counted(count: SupportsIndex, noun: str) -> str:
    """'1 class', '1,203 classes'."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun[-1] in "sx" else "s")


def examples(items: Iterable[object], most: int = 3) -> str:
    """The first few items, for a message."""
    shown = [str(item)[:80] for item in items]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def in_points(difference: float) -> str:
    """A difference between two metrics in signed points: 0.0123 gives '+1.23'."""
    return f"{100 * difference:+.2f}" if round(100 * difference, 2) else "0.00"
