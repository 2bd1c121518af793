"""A leaderboard as the table of a paper: models down, and metrics, slices or data sets across."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from mapdiff.data.messages import InputError
from mapdiff.render.document import Cell, Joined, Table, percent_table, printable
from mapdiff.render.markup import csv_text

if TYPE_CHECKING:
    from mapdiff.analysis.rank.leaderboard import Leaderboard, Place, Ranking

MOST_DECIMALS = 6

# In LaTeX's default font encoding, < > | and " would print as other signs.
_LATEX_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': "''",
        "[": "{[}",  # at the start of a row, [ and * would be read as arguments of the \\ before
        "]": "{]}",
        "*": "{*}",
    }
)


class _Column(NamedTuple):
    group: str  # a heading over several columns, or ""
    heading: str
    ranking: "Ranking"

    @property
    def name(self) -> str:
        return f"{self.group} {self.heading}".strip()


def value_cell(place: "Place | None") -> Cell:
    """A model's value, with the standard deviation of its runs if it has several."""
    if place is None:
        return None
    return place.value if place.sd is None else Joined(place.value, "±", place.sd)


def paper_table(board: "Leaderboard") -> Table:
    """A row for each model, in the order given."""
    columns = _columns(board)
    rows = [
        [model, *(value_cell(c.ranking.place_of(model)) for c in columns)] for model in board.models
    ]
    return Table(["model", *(column.name for column in columns)], rows)


def paper_csv(board: "Leaderboard", percent: bool = False) -> str:
    """The same, with standard deviations in columns of their own and the signatures last."""
    columns = _columns(board)
    has_runs = _has_runs(columns)
    headings = ["model"]
    for column in columns:
        headings += [column.name, f"{column.name} sd"] if has_runs else [column.name]
    rows = []
    for model in board.models:
        row: list[Cell] = [model]
        for place in (column.ranking.place_of(model) for column in columns):
            value, sd = (place.value, place.sd) if place else (None, None)
            row += [value, sd] if has_runs else [value]
        rows.append([*row, " ".join(dict.fromkeys(c.ranking.signature for c in columns))])
    table = Table([*headings, "signature"], rows)
    return csv_text(percent_table(table) if percent else table)


def paper_latex(board: "Leaderboard", decimals: int = 1) -> str:
    """A booktabs `tabular` of percentages, after comments that say how they were scored."""
    if not isinstance(decimals, int) or not 0 <= decimals <= MOST_DECIMALS:
        raise InputError("usage", f"decimals is a whole number from 0 to {MOST_DECIMALS}.")
    columns = _columns(board)
    headings = [
        _escaped(column.heading) + ("" if column.ranking.higher_is_better else r" $\downarrow$")
        for column in columns
    ]
    rows = [
        _latex_row([_escaped(model), *(_latex_cell(c.ranking, model, decimals) for c in columns)])
        for model in board.models
    ]
    lines = [
        *(f"% {printable(comment)}" for comment in _comments(board, columns)),
        rf"\begin{{tabular}}{{l{'c' * len(columns)}}}",
        r"\toprule",
        *_group_lines(columns),
        _latex_row(["Model", *headings]),
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _columns(board: "Leaderboard") -> list[_Column]:
    has_protocols = len({ranking.protocol for ranking in board.rankings}) > 1
    parts = [(part.name, part.rankings) for part in [*board.datasets, *board.slices]]
    if not parts:
        return [_Column(r.protocol if has_protocols else "", r.metric, r) for r in board.rankings]
    if board.datasets:
        parts.append(("Mean", board.rankings))
    else:
        parts.insert(0, ("All", board.rankings))
    columns = []
    for place, ranking in enumerate(board.rankings):
        group = f"{ranking.protocol} {ranking.metric}" if has_protocols else ranking.metric
        columns += [_Column(group, name, rankings[place]) for name, rankings in parts]
    return columns


def _has_runs(columns: Sequence[_Column]) -> bool:
    return any(place.sd is not None for column in columns for place in column.ranking.models)


def _comments(board: "Leaderboard", columns: Sequence[_Column]) -> list[str]:
    comments = [r"Needs \usepackage{booktabs}. Percentages; the best of each column is in bold."]
    for citation, signature in dict.fromkeys(
        (c.ranking.citation, c.ranking.signature) for c in columns
    ):
        comments += [f"Protocol: {citation}", f"Signature: {signature}"]
    runs = {
        place.name: len(place.runs)
        for c in columns
        for place in c.ranking.models
        if place.sd is not None
    }
    if runs:
        counts = ", ".join(f"{count} of {name}" for name, count in runs.items())
        comments.append(f"Mean and sample standard deviation over runs: {counts}.")
    return comments + [finding.message for finding in board.findings if finding.code == "subset"]


def _group_lines(columns: Sequence[_Column]) -> list[str]:
    """The headings that span several columns, and the rules under them."""
    if not any(column.group for column in columns):
        return []
    cells, rules, first = [""], [], 2
    for group, members in groupby(column.group for column in columns):
        count = len(list(members))
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_escaped(group)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + count - 1}}}")
        first += count
    return [_latex_row(cells), " ".join(rules)]


def _latex_cell(ranking: "Ranking", model: str, decimals: int) -> str:
    """Every value that prints as the best one does is bold: a reader could not tell them apart."""
    place = ranking.place_of(model)
    if place is None:
        return "--"
    text, best = (f"{100 * each.value:.{decimals}f}" for each in (place, ranking.models[0]))
    if text == best and len(ranking.models) > 1:
        text = rf"\textbf{{{text}}}"
    return text if place.sd is None else rf"{text} $\pm$ {100 * place.sd:.{decimals}f}"


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escaped(text: str) -> str:
    return printable(text).translate(_LATEX_ESCAPES)
