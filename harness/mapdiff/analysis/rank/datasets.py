"""The same models on several data sets, and their mean, as ODinW and RF100 papers report it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mapdiff.analysis.bootstrap import RESAMPLES, Draws
from mapdiff.analysis.rank.leaderboard import Leaderboard, Part
from mapdiff.analysis.rank.models import (
    Models,
    findings_about,
    first_run,
    merged_findings,
    runs_of,
)
from mapdiff.analysis.rank.ordering import (
    Runs,
    Scores,
    criteria_of,
    rankings_of,
    require_values,
    score_runs,
)
from mapdiff.analysis.rank.run_file import read_run_file
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import PLURALS
from mapdiff.progress import track
from mapdiff.protocols import Spec, geometry_asked, resolve, resolve_all


def rank_datasets(
    datasets: Mapping[str, Models] | str | os.PathLike[str],
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    metrics: str | Iterable[str] | None = None,
    threshold: float | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
) -> Leaderboard:
    """Rank models on each of several data sets, and by their unweighted mean over all.

    Args:
        datasets: For each data set's name, its models as `rank` takes them. Or the path of a TOML
            file with the tables `[datasets]` and `[models]`, whose data sets are read one at a time.
        protocols: Presets, presets with overrides, or signatures. By default `coco`.
        metrics: What to rank by. By default each protocol's headline.
        threshold: A score. The models are also ranked by precision, recall and F1 from that score up.
        resamples: How often each data set's images are drawn for the intervals. With 0 there are none.
        seed: The seed of those draws.
        options: Keywords of `mapdiff.load` for every data set of the file. A data set's own win.

    Returns:
        A leaderboard whose `datasets` hold each data set's rankings, and whose `rankings` are those
        of the mean. A metric that is undefined on one data set has no mean.

    Raises:
        InputError: The file is faulty, or a model lacks a run on some data set.

    Example:
        >>> data = load(*demo_files())
        >>> sets = {"cars": data.subset(classes=["car"]), "buses": data.subset(classes=["bus"])}
        >>> board = rank_datasets({name: {"ours": own} for name, own in sets.items()}, resamples=0)
        >>> [part.name for part in board.datasets]
        ['cars', 'buses']
    """
    if isinstance(protocols, Spec) or not isinstance(protocols, Iterable | None):
        protocols = [protocols]
    # None is optional: a benchmark's files among the data sets must not bring in a protocol of their own.
    rows = [replace(resolve(spec), optional=False) for spec in list(protocols or ()) or ["coco"]]
    metrics = metrics if isinstance(metrics, str | None) else list(metrics)
    if isinstance(datasets, str | os.PathLike):
        shared = dict(options or {})
        shared["geometry"] = shared.get("geometry") or geometry_asked(rows)
        datasets = read_run_file(Path(datasets), shared)
    elif options:
        raise InputError("usage", "`options` apply to a TOML file. These data sets are loaded.")
    if not isinstance(datasets, Mapping) or not datasets:
        raise InputError("usage", 'Give the data sets by name, as in {"pets": {"ours": data}}.')

    parts, all_scores, findings, layouts = [], [], {}, {}
    for number, name in enumerate(track(list(datasets), "Scoring data sets")):
        runs = runs_of(datasets[name])
        data = first_run(runs).data
        layouts[name] = _layout(runs)
        _require_same_layout(layouts)
        own_rows = resolve_all(rows, data)
        criteria = criteria_of(own_rows, metrics, threshold)
        # Two data sets of one size must not share their draws.
        scores = score_runs(runs, criteria, resamples, seed + number)
        rankings = rankings_of(criteria, scores, seed)
        parts.append(
            Part(str(name), len(data.images), int(data.objects_by_image().sum()), rankings)
        )
        all_scores.append(scores)
        findings[str(name)] = findings_about(runs, own_rows, threshold)

    means = [_mean_over_datasets(scores) for scores in zip(*all_scores, strict=True)]
    require_values([ranking for part in parts for ranking in part.rankings])
    return Leaderboard(
        models=list(runs),
        rankings=rankings_of(criteria, means, seed),
        resamples=resamples,
        seed=seed,
        findings=merged_findings(findings),
        datasets=parts,
    )


def _layout(runs: Runs) -> str:
    """What all data sets must share for their mean to make sense, in words."""
    counts = ", ".join(f"{len(runs[name])} of {name}" for name in sorted(runs))
    return f"{PLURALS[first_run(runs).data.geometry]} and the runs {counts}"


def _require_same_layout(layouts: Mapping[str, str]) -> None:
    (first, expected), *others = layouts.items()
    for name, layout in others:
        if layout != expected:
            message = f"{first} has {expected}, but {name} has {layout}. A mean needs the same."
            raise InputError("usage", message)


def _mean_over_datasets(by_dataset: Sequence[Scores]) -> Scores:
    """Each run's mean, for the models that have a value on every data set."""
    return {
        model: [Draws.mean(run) for run in zip(*(own[model] for own in by_dataset), strict=True)]
        for model in by_dataset[0]
        if all(model in own for own in by_dataset)
    }
