"""The models that a caller gave, checked, and the findings about them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from mapdiff.analysis.evaluate import threshold_findings
from mapdiff.analysis.rank.ordering import Runs
from mapdiff.analysis.rank.same_labels import require_same_labels
from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError, examples
from mapdiff.doctor.findings import findings_on
from mapdiff.evaluation import Evaluation, evaluation_of
from mapdiff.protocols import Named

Models: TypeAlias = Mapping[str, Dataset | Sequence[Dataset]]


def runs_of(models: Models) -> Runs:
    """Each model's runs.

    Raises:
        InputError: A model has no run, or the runs differ in their ground truth.
    """
    if not isinstance(models, Mapping) or not models:
        raise InputError("usage", 'Give the models by name, as in {"base": a, "ours": [b, c]}.')
    runs = {}
    for name, given in models.items():
        datasets = given if isinstance(given, list | tuple) else [given]
        if not datasets:
            raise InputError("usage", f"{name} has no runs.")
        runs[str(name)] = [evaluation_of(as_dataset(data)) for data in datasets]
    require_same_labels({name: run.data for name, run in _by_run(runs).items()})
    return runs


def first_run(runs: Runs) -> Evaluation:
    """The first model's first run. Its ground truth is that of all."""
    return next(iter(runs.values()))[0]


def findings_about(
    runs: Runs, protocols: Sequence[Named], threshold: float | None
) -> list[Finding]:
    """The findings of all runs, each once."""
    rows = list(protocols)
    by_run = {
        name: [
            *run.data.findings,
            *threshold_findings(run.data, threshold),
            *findings_on(run, rows),
        ]
        for name, run in _by_run(runs).items()
    }
    return [*merged_findings(by_run), *dict.fromkeys(f for named in rows for f in named.findings)]


def merged_findings(by_owner: Mapping[str, Sequence[Finding]]) -> list[Finding]:
    """Each finding once. One that not all owners share begins with the names of those who have it."""
    owners: dict[Finding, list[str]] = {}
    for name, findings in by_owner.items():
        for finding in dict.fromkeys(findings):
            owners.setdefault(finding, []).append(name)
    shared, own = [], []
    for finding, names in owners.items():
        if len(names) == len(by_owner):
            shared.append(finding)
        else:
            own.append(replace(finding, message=f"{examples(names, most=6)}: {finding.message}"))
    return shared + own


def _by_run(runs: Runs) -> dict[str, Evaluation]:
    return {
        name if len(own) == 1 else f"{name} (run {number})": run
        for name, own in runs.items()
        for number, run in enumerate(own, 1)
    }
