"""Numbers in text, by one set of rules for every format.

A number is whatever Python reads as one, or that with a decimal comma, with its thousands grouped,
with `px` after it, or as a percentage. `1,234` alone is not enough to say what the comma marks, and
`1.234` among whole numbers may be a thousand too: only a column can tell, see `parse_column`.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from mapdiff.data.arrays import Floats
from mapdiff.data.messages import InputError

_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
# Of two kinds of mark, the first groups thousands. So does a space, or a mark that comes twice.
_GROUPED = re.compile(
    r"-?\d{1,3}(?:([ .,'])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+|([ '])\d{3}|([ .,'])\d{3}(?:\3\d{3})+)"
)
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_WORDS = {"": np.nan, "true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def parse_number(text: str | None) -> float | None:
    """The number that the text is, or None."""
    if not text:
        return None
    try:
        return float(text)
    except ValueError:
        text = unicodedata.normalize("NFKC", text).replace("−", "-").strip()
    digits = text.removesuffix("px").removesuffix("%").strip()
    if grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped[1] or grouped[2] or grouped[3], "")
    try:
        return float(with_point(digits) + ("e-2" if text.endswith("%") else ""))
    except ValueError:
        return None


def is_number(text: str) -> bool:
    return parse_number(text) is not None


def with_point(text: str) -> str:
    """A number's decimal comma as a point. Other text stays as it is."""
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text


def parse_column(texts: Sequence[str], place: Callable[[int], str], name: str) -> Floats:
    """The numbers of one column. An empty cell is NaN, and yes or true is 1.

    Raises:
        InputError: A cell is no number, or its mark may stand for thousands as well as decimals.
    """
    try:
        numbers = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        numbers = np.array([_cell(text, place, row, name) for row, text in enumerate(texts)])
        _refuse_doubtful_commas(texts, place, name)
    _refuse_doubtful_points(texts, numbers, place, name)
    return numbers


def _cell(text: str, place: Callable[[int], str], row: int, name: str) -> float:
    number = _WORDS.get(text.strip().lower(), parse_number(text))
    if number is None:
        raise InputError(
            "malformed", f"{place(row)}: {name} is {text.strip()[:40]!r}, not a number."
        )
    return number


def _refuse_doubtful_commas(texts: Sequence[str], place: Callable[[int], str], name: str) -> None:
    """A comma marks decimals only if some cell shows that it can do nothing else."""
    rows = [row for row, text in enumerate(texts) if "," in text]
    if any(re.search(r",(\d{1,2}|\d{4,})\D*$|^\s*-?(0|\d{4,}),|\..*,", texts[row]) for row in rows):
        return
    for row in rows:
        if _MAYBE_THOUSANDS.fullmatch(texts[row].strip()):
            doubt = (
                f"{name} is {texts[row].strip()}, where the comma may mark thousands or decimals"
            )
            raise InputError("malformed", f"{place(row)}: {doubt}. Save it with a point.")


def _refuse_doubtful_points(
    texts: Sequence[str], numbers: Floats, place: Callable[[int], str], name: str
) -> None:
    """Among whole numbers of up to three digits, 1.234 is likelier a thousand than a decimal."""
    if not len(numbers) or not 10 <= np.nanmax(numbers, initial=0) < 1000:
        return
    first = None
    for row, text in enumerate(texts):
        if "." in text:
            if not _MAYBE_THOUSANDS.fullmatch(text.strip()) or abs(numbers[row]) >= 100:
                return
            first = row if first is None else first
    if first is not None and any(
        "." not in t and n >= 10 for t, n in zip(texts, numbers, strict=True)
    ):
        doubt = (
            f"{name} is {texts[first].strip()} among whole numbers, so the point may mark thousands"
        )
        raise InputError("malformed", f"{place(first)}: {doubt}. Save it without grouping digits.")
