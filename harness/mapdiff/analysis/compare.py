"""One data set under several protocols, side by side."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import TYPE_CHECKING, Any

from mapdiff.analysis.evaluate import Result, score
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding
from mapdiff.doctor.notes import notes_on
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.backends import backend_names
from mapdiff.progress import track
from mapdiff.protocols import Named, Spec, resolve_all
from mapdiff.protocols.signature import choices

if TYPE_CHECKING:
    import pandas as pd

    from mapdiff.analysis.verify import Verification


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    """Results in the order asked for. Index it by position or by protocol name."""

    about: str
    results: list[Result]
    findings: tuple[Finding, ...]
    verification: "Verification | None" = None

    views = Views(document="results.comparison_document", plot="plots.plot_comparison")

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, key: int | str) -> Result:
        return self.results[key] if isinstance(key, int) else {r.protocol: r for r in self}[key]

    def widest_gap(self) -> tuple[Result, Result, str] | None:
        """The higher result, the lower, and the headline metric of which they are farthest apart."""
        gaps = [
            (high - low, one, other, metric)
            for metric in dict.fromkeys(result.headline for result in self)
            for one, other in permutations(self.results, 2)
            if (high := one.metrics.get(metric)) is not None
            and (low := other.metrics.get(metric)) is not None
            and high > low
        ]
        return max(gaps, key=lambda gap: gap[0])[1:] if gaps else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "results": [result.to_dict() for result in self],
            "findings": [finding.to_dict() for finding in self.findings],
            **(self.verification.to_dict() if self.verification else {}),
        }

    def to_pandas(self, per_class: bool = False) -> "pd.DataFrame":
        """Protocols (or protocols and classes) down, metrics across."""
        import pandas as pd

        names = pd.Index([result.protocol for result in self], name="protocol")
        if per_class:
            return pd.concat([result.to_pandas() for result in self], keys=names)
        return pd.DataFrame([result.metrics for result in self], index=names, dtype=float)


def compare(
    data: Dataset,
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    backends: bool = False,
    verify: bool = False,
    interval: bool = False,
    resamples: int = 1000,
    seed: int = 0,
) -> Comparison:
    """Score the data under each protocol, by default the five best known.

    With `backends`, each protocol (by default `coco` alone) is followed by its own points scored
    with every other backend. With `verify`, the real tools are run on the same data. With
    `interval`, each headline metric gets a 95% interval from resampling the images.
    """
    asked = resolve_all(protocols or ("coco" if backends else None), data.geometry)
    rows = [row for named in asked for row in with_each_backend(named)] if backends else asked
    evaluation = Evaluation(data)
    results = [score(evaluation, named) for named in track(rows, "Scoring")]
    if interval:
        from mapdiff.analysis.bootstrap import with_interval

        results = [with_interval(evaluation, result, resamples, seed) for result in results]
    findings = [*notes_on(evaluation, rows), *(f for result in results for f in result.findings)]
    verification = None
    if verify:
        from mapdiff.analysis.verify import verify_protocols

        verification = verify_protocols(evaluation, rows, chosen=bool(protocols))
        findings += verification.findings
    return Comparison(str(data), results, tuple(dict.fromkeys(findings)), verification)


def with_each_backend(named: Named) -> list[Named]:
    """The trapezoid comes with each tail. No tool gives another backend a tail."""
    own, rows = named.protocol, [named]
    for backend in backend_names():
        for tail in choices("tail") if backend == "trapezoid" else ["drop"]:
            tail_override = f",tail={tail}" * (backend == "trapezoid" or tail != own.tail)
            if (backend, tail) != (own.backend, own.tail):
                rows.append(named.with_override(f"backend={backend}{tail_override}"))
    return rows
