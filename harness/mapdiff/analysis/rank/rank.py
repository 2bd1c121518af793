"""Several models on one ground truth, in order of merit under each protocol."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mapdiff.analysis.bootstrap import RESAMPLES
from mapdiff.analysis.rank.breakdown import breakdown_of
from mapdiff.analysis.rank.changes import changes_between
from mapdiff.analysis.rank.flips import flips_among
from mapdiff.analysis.rank.leaderboard import Leaderboard, Part
from mapdiff.analysis.rank.models import Models, findings_about, first_run, runs_of
from mapdiff.analysis.rank.ordering import (
    Criterion,
    Runs,
    criteria_of,
    rankings_of,
    require_values,
    score_runs,
)
from mapdiff.analysis.slices import slices_of
from mapdiff.data.arrays import Flags
from mapdiff.data.messages import InputError
from mapdiff.protocols import Spec, resolve_all

if TYPE_CHECKING:
    from mapdiff.analysis.slices import AttributeTable, By, Slice


def rank(
    models: Models,
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    metrics: str | Iterable[str] | None = None,
    threshold: float | None = None,
    by: "By | None" = None,
    image_attributes: "AttributeTable | None" = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Leaderboard:
    """Put models in order under each protocol, and say how firm each place is.

    Args:
        models: Each model's name and its data from `mapdiff.load`, all with the same ground truth.
            A list of data sets is several runs of one model, which give a mean and a standard
            deviation.
        protocols: Presets, presets with overrides, or signatures. By default the five best known,
            or for a benchmark's files its own preset and `coco`.
        metrics: What to rank by, such as `["AP", "AP50", "APs"]` or `"MR/night"`. By default each
            protocol's headline. For an error, such as a miss rate, the lowest comes first.
        threshold: A score. The models are also ranked by precision, recall and F1 from that score up.
        by: Also rank on each group of images that share this attribute, as in `compare`.
        image_attributes: A CSV file or a DataFrame, with a column `image` and the column `by`.
        resamples: How often the images are drawn for the intervals. With 0 there are none.
        seed: The seed of those draws.

    Returns:
        A ranking for each protocol and metric, and the pairs that change order between protocols.
        For two models, also where the lead comes from and which objects only one of them found.
        `to_latex()` and `to_csv()` give the paper's table.

    Raises:
        InputError: The models differ in their ground truth, or a protocol, metric or attribute is
            unknown.

    Example:
        >>> data = load(*demo_files())
        >>> rank({"a": data, "b": data}, "coco", resamples=10).rankings[0].models[0].leads_next
        0.5
    """
    runs = runs_of(models)
    if sum(map(len, runs.values())) < 2:
        raise InputError("usage", "Ranking takes two models or more, or several runs of one.")
    criteria = criteria_of(resolve_all(protocols, first_run(runs).data), metrics, threshold)
    slices = _slices_by_run(runs, by, image_attributes)

    rankings = rankings_of(criteria, score_runs(runs, criteria, resamples, seed), seed)
    require_values(rankings)
    parts = []
    for part, images in slices:
        scores = score_runs(runs, criteria, resamples, seed, images)
        parts.append(
            Part(part.name, part.images, part.objects, rankings_of(criteria, scores, seed))
        )
    used = list(dict.fromkeys(criterion.named for criterion in criteria))
    board = Leaderboard(
        models=list(runs),
        rankings=rankings,
        resamples=resamples,
        seed=seed,
        findings=findings_about(runs, used, threshold),
        flips=flips_among(runs, criteria, rankings),
        slices=parts,
    )
    if len(runs) == len(rankings[0].models) == 2:
        better_first = {place.name: runs[place.name] for place in rankings[0].models}
        return _with_two_compared(board, better_first, criteria[0], threshold)
    return board


def _with_two_compared(
    board: Leaderboard, runs: Runs, criterion: Criterion, threshold: float | None
) -> Leaderboard:
    metric = criterion.metric
    if threshold is not None and metric.min_score is None:
        metric = replace(metric, min_score=float(threshold))
    changes = changes_between(runs, criterion.named.protocol, metric)
    return replace(board, breakdown=breakdown_of(runs, criterion), changes=changes)


def _slices_by_run(
    runs: Runs, by: "By | None", image_attributes: "AttributeTable | None"
) -> "list[tuple[Slice, Sequence[Flags]]]":
    """Each slice, with its images in each run. These differ if detections add background images."""
    datasets = [run.data for own in runs.values() for run in own]
    by_images: dict[tuple[str, ...], dict[str, Slice]] = {}
    for data in datasets:
        if data.images.names not in by_images:
            slices = slices_of(data, by, image_attributes)
            by_images[data.images.names] = {part.name: part for part in slices}

    largest = sorted(by_images.values(), key=len, reverse=True)
    result: list[tuple[Slice, Sequence[Flags]]] = []
    for name in dict.fromkeys(name for slices in largest for name in slices):
        own = [by_images[data.images.names].get(name) for data in datasets]
        if len({part.objects if part else 0 for part in own}) > 1:
            message = (
                "The models' images give different slices. Name the borders, as in NAME:0.3+0.6."
            )
            raise InputError("usage", message)
        images = [
            part.keep if part else np.zeros(len(data.images), bool)
            for part, data in zip(own, datasets, strict=True)
        ]
        result.append((max(filter(None, own), key=lambda part: part.images), images))
    return result
