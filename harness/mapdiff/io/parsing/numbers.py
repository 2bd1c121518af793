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
# A cell in which the mark can only be a decimal one: 1.5, 1.2345, 0.123, 1234.567 or 1,234.567.
_DECIMAL_MARKS = {
    mark: re.compile(
        rf"[{mark}](\d{{1,2}}|\d{{4,}})([eE].*|\D*)$|^\s*-?(0?|\d{{4,}})[{mark}]\d|[{other}].*[{mark}]"
    )
    for mark, other in (".,", ",.")
}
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
        return _with_marks_settled(texts, numbers, place, name)
    # Only a column that mixes whole numbers with small broken ones can be in doubt.
    points = "".join(texts).count(".")
    if points in (0, len(texts)) or (np.abs(numbers[numbers != np.round(numbers)]) >= 100).any():
        return numbers
    return _with_marks_settled(texts, numbers, place, name)


def refuse_grouped_thousands(numbers: Floats, place: Callable[[int], str]) -> None:
    """For the 4 x N coordinates of text in any format: 1.108 among whole pixels may be 1108."""
    for part in (numbers[:, :100], numbers):  # the first rows clear nearly every source
        broken = part[part != np.round(part)]
        if (part >= 1000).any() or ((broken < 1) | (broken >= 20)).any():
            return
    thousandths = broken * 1000
    if not np.allclose(thousandths, np.round(thousandths), rtol=0, atol=1e-6):
        return
    if (np.round(thousandths) % 10).any() and (numbers >= 20).any():
        row = int(np.argmax((numbers != np.round(numbers)).any(axis=0)))
        value = next(number for number in numbers[:, row] if number != round(number))
        raise _doubtful_mark(place(row), "a coordinate", f"{value:.3f}")


def _cell(text: str, place: Callable[[int], str], row: int, name: str) -> float:
    number = _WORDS.get(text.strip().lower(), parse_number(text))
    if number is None:
        raise InputError(
            "malformed", f"{place(row)}: {name} is {text.strip()[:40]!r}, not a number."
        )
    return number


def _with_marks_settled(
    texts: Sequence[str], numbers: Floats, place: Callable[[int], str], name: str
) -> Floats:
    """Reads 1.234 and 1,234 by what the column's other cells show their mark to be."""
    if any(map(_DECIMAL_MARKS["."].search, texts[:20])) and "," not in "".join(texts):
        return numbers
    doubtful = [row for row, text in enumerate(texts) if _MAYBE_THOUSANDS.fullmatch(text.strip())]
    for mark, other in (".,", ",."):
        rows = [row for row in doubtful if mark in texts[row]]
        if not rows or any(map(_DECIMAL_MARKS[mark].search, texts)):
            continue
        if any(map(_DECIMAL_MARKS[other].search, texts)):
            numbers[rows] = [float(texts[row].replace(mark, "")) for row in rows]
            continue
        whole = np.abs(np.delete(numbers, rows))
        is_among_smaller = 10 <= np.nanmax(whole, initial=0) < 1000 and numbers[rows].max() < 100
        if mark == "," or is_among_smaller:
            raise _doubtful_mark(place(rows[0]), name, texts[rows[0]].strip())
    return numbers


def _doubtful_mark(place: str, name: str, text: str) -> InputError:
    doubt = f"{name} is {text}, where the mark may stand for thousands or for decimals"
    advice = "Save the numbers with a decimal point and without grouping their digits."
    return InputError("malformed", f"{place}: {doubt}. {advice}")
