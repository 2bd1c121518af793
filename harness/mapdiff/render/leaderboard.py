"""A leaderboard as text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mapdiff.data.messages import counted, in_points
from mapdiff.render.document import (
    Cell,
    Document,
    Figures,
    Findings,
    Items,
    Joined,
    Points,
    Table,
    Text,
)
from mapdiff.render.paper_table import paper_table, value_cell
from mapdiff.render.results import signature_items

if TYPE_CHECKING:
    from mapdiff.analysis.rank.changes import Changes
    from mapdiff.analysis.rank.leaderboard import Breakdown, Flip, Leaderboard, Part, Place, Ranking

_CLASSES_SHOWN = 4  # at each end
_IMAGES_SHOWN = 3  # at each end
_KINDS_SHOWN = 3  # of objects in one image


def leaderboard_document(
    board: "Leaderboard", per_class: bool = False, signatures: bool = False
) -> Document:
    """All that `mapdiff rank` prints."""
    document: Document = []
    protocols = {ranking.protocol for ranking in board.rankings}
    if len(board.rankings) > len(protocols):
        document.append(paper_table(replace(board, slices=(), datasets=())))
    for place, ranking in enumerate(board.rankings):
        if board.datasets:
            document.append(_parts_table(board, "data set", board.datasets, place))
        document.append(_ranking_table(ranking, board))
        if board.slices:
            document.append(_parts_table(board, "slice", board.slices, place))
    if method := _method(board):
        document.append(Text(method))
    if len(protocols) > 1 and len(board.models) > 1 and not board.datasets:
        flips = [("", _flip_text(flip)) for flip in board.flips] or [("", "No pair changes order.")]
        title = "Between protocols"
        if len(board.rankings) > len(protocols):
            title += f", by {board.rankings[0].metric}"
        document.append(Items(title, flips))
    if board.breakdown and board.changes:
        document.append(_breakdown_items(board.breakdown))
        document += _class_table(board.breakdown, board.changes, per_class)
        document += _changes_document(board.changes)
    if signatures:
        rankings = [*board.rankings, *(r for part in board.datasets for r in part.rankings)]
        document += signature_items(
            list(dict.fromkeys((r.protocol, r.citation, r.signature) for r in rankings))
        )
    return [*document, Findings(board.findings)]


def _metric_heading(ranking: "Ranking") -> str:
    return ranking.metric if ranking.higher_is_better else f"{ranking.metric} (lower is better)"


def _chance(place: "Place") -> Cell:
    return "" if place.leads_next is None else Figures(f"{place.leads_next:.1%}")


def _ranking_table(ranking: "Ranking", board: "Leaderboard") -> Table:
    heading = _metric_heading(ranking)
    columns = [ranking.protocol, f"mean {heading}" if board.datasets else heading]
    if board.resamples:
        columns.append("95% interval")
    if board.resamples and len(board.models) > 1:
        columns += ["lead, in points", "leads next"]
    rows = []
    for place in ranking.models:
        interval = Joined(place.interval[0], "to", place.interval[1]) if place.interval else ""
        lead = Figures(" to ".join(map(in_points, place.lead_interval or ())))
        rows.append([place.name, value_cell(place), interval, lead, _chance(place)])
    rows += [[model, None, "", "", ""] for model in board.models if not ranking.place_of(model)]
    return Table(columns, [row[: len(columns)] for row in rows])


def _parts_table(board: "Leaderboard", kind: str, parts: Sequence["Part"], place: int) -> Table:
    """One ranking on each slice or data set: parts down, and models across."""
    columns = [kind, "images", "objects", *board.models]
    has_chance = board.resamples > 0 and len(board.models) > 1
    rows = []
    for part in parts:
        ranking = part.rankings[place]
        row = [
            part.name,
            part.images,
            part.objects,
            *map(value_cell, map(ranking.place_of, board.models)),
        ]
        if has_chance:
            row.append(_chance(ranking.models[0]) if ranking.models else "")
        rows.append(row)
    overall = board.rankings[place]
    title = f"{overall.metric} by {kind}, under {overall.protocol}"
    return Table([*columns, "best leads next"] if has_chance else columns, rows, title)


def _method(board: "Leaderboard") -> str:
    has_runs = any(len(place.runs) > 1 for ranking in board.rankings for place in ranking.models)
    sentences = ["± is the standard deviation over a model's runs."] if has_runs else []
    if any(place.interval for ranking in board.rankings for place in ranking.models):
        drawn = "the images and the runs" if has_runs else "the images"
        sentences.append(
            f"Intervals are from {counted(board.resamples, 'resample')} of {drawn} (seed {board.seed})."
        )
    return " ".join(sentences)


def _flip_text(flip: "Flip") -> str:
    (ahead, behind), (first, second), (lead, reversed_lead) = (
        flip.models,
        flip.protocols,
        flip.leads,
    )
    return (
        f"{ahead} leads {behind} by {100 * lead:.2f} under {first}, but trails by"
        f" {-100 * reversed_lead:.2f} under {second}. Cause: {flip.cause}"
        f" ({', '.join(flip.conventions)})."
    )


def _breakdown_items(breakdown: "Breakdown") -> Items:
    first, second = breakdown.models
    sizes = ", ".join(f"{size} {in_points(lead)}" for size, lead in breakdown.by_size.items())
    ious = ", ".join(f"at {iou} {in_points(lead)}" for iou, lead in breakdown.by_iou.items())
    return Items(
        f"The lead of {first} over {second} in {breakdown.metric} under {breakdown.protocol}, in points",
        [(label, text) for label, text in (("by size", sizes), ("by IoU", ious)) if text],
    )


def _class_table(breakdown: "Breakdown", changes: "Changes", per_class: bool) -> Document:
    """Each class's lead, beside the number of objects that it rests on."""
    classes = list(breakdown.by_class)
    if len(classes) < 2 and not (classes and per_class):
        return []
    title = f"The lead of {breakdown.models[0]} by class"
    if len(classes) > 2 * _CLASSES_SHOWN and not per_class:
        title += f": the two ends of {len(classes):,} (--per-class for all)"
        classes[_CLASSES_SHOWN:-_CLASSES_SHOWN] = []
    found = Counter((each.found_by, each.class_name) for each in changes.objects)
    rows = []
    for name in classes:
        row: list[Cell] = [name, breakdown.objects_by_class[name], Points(breakdown.by_class[name])]
        rows.append([*row, *(found[model, name] for model in changes.models)])
    columns = ["class", "objects", "lead", *(f"only {model} found" for model in changes.models)]
    return [Table(columns, rows, title)]


def _changes_document(changes: "Changes") -> Document:
    first, second = changes.models
    totals = Counter(each.found_by for each in changes.objects)
    iou = "each class's IoU" if changes.iou is None else f"IoU {changes.iou:g}"
    score = "any score" if changes.threshold is None else f"scores from {changes.threshold:g}"
    summary = (
        f"Both found {changes.both:,}, only {first} {totals[first]:,}, only {second}"
        f" {totals[second]:,}, and neither {changes.neither:,}."
    )
    document: Document = [Items(f"Objects found, at {iou} and {score}", [("", summary)])]
    if not changes.images:
        return document

    images = list(changes.images)
    title = "The images that differ"
    if len(images) > 2 * _IMAGES_SHOWN:
        title += f": the two ends of {len(images):,} (--json for all)"
        images[_IMAGES_SHOWN:-_IMAGES_SHOWN] = []
    rows = [
        [each.image, *(_objects_text(changes, model, each.image) for model in changes.models)]
        for each in images
    ]
    return [*document, Table(["image", *(f"only {m} found" for m in changes.models)], rows, title)]


def _objects_text(changes: "Changes", model: str, image: str) -> str:
    """What only this model found in one image, as in `3 person, 1 dog`."""
    kinds = Counter(
        o.class_name for o in changes.objects if (o.found_by, o.image) == (model, image)
    )
    commonest = dict(kinds.most_common(_KINDS_SHOWN))
    words = [f"{count:,} {name}" for name, count in commonest.items()]
    if others := kinds.total() - sum(commonest.values()):
        words.append(f"{others:,} more")
    return ", ".join(words)
