"""The gap between two protocols, split into causes that add up to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mapdiff.analysis.evaluate import score
from mapdiff.analysis.explain.causes import Cause, describe_causes
from mapdiff.analysis.explain.mixtures import Shares, shares_of
from mapdiff.analysis.named_metrics import ANY_HEADLINE, metric_name, metric_under
from mapdiff.analysis.shown import Shown, Views
from mapdiff.analysis.slices import AttributeTable, By, Slice, slices_of
from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError
from mapdiff.evaluation import Evaluation, evaluation_of
from mapdiff.metrics.catalogue import headline_of, metrics_at_score
from mapdiff.metrics.metric import Metric
from mapdiff.metrics.names import read_name
from mapdiff.protocols import Named, Spec, resolve
from mapdiff.protocols.signature import signature

if TYPE_CHECKING:
    import pandas as pd

_LONGEST_NAME = 39  # a protocol with a longer name is "the first" or "the second" in sentences


class Side(NamedTuple):
    """One end of a gap."""

    protocol: str
    signature: str
    metric: str
    value: float


class Gap(NamedTuple):
    """A further gap between the same protocols: on one slice, or in another metric."""

    name: str
    start: float | None
    end: float | None
    causes: dict[str, float]  # each one's share, the largest first; none if a side is undefined
    images: int | None = None  # of a slice
    objects: int | None = None

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""
        size = {} if self.images is None else {"images": self.images, "objects": self.objects}
        causes = [{"name": name, "delta": delta} for name, delta in self.causes.items()]
        return {"name": self.name, **size, "from": self.start, "to": self.end, "causes": causes}


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Shown):
    """Why two protocols give different values on the same data.

    Attributes:
        start: The protocol that the gap is measured from, with its value.
        end: The one that it is measured to.
        causes: Their deltas add up to `gap`.
        findings: What may bend either number.
        slices: The gap on each slice, if `by` was given.
        at_threshold: The gaps in P, R and F1, if `threshold` was given.
        also_differ: Where the headlines are equal, the other metrics that are not.
    """

    start: Side
    end: Side
    causes: list[Cause]
    findings: tuple[Finding, ...]
    slices: tuple[Gap, ...] = ()
    at_threshold: tuple[Gap, ...] = ()
    also_differ: tuple[str, ...] = ()

    views = Views(document="explanation.explanation_document", plot="waterfall.plot_waterfall")

    @property
    def metric(self) -> str:
        """The metric's name, or both sides' as in "AP50 to AP"."""
        return " to ".join(dict.fromkeys([self.start.metric, self.end.metric]))

    @property
    def gap(self) -> float:
        """The end's value less the start's."""
        return self.end.value - self.start.value

    @property
    def acting(self) -> list[Cause]:
        """The causes whose share is not 0."""
        return [cause for cause in self.causes if cause.delta]

    def to_dict(self) -> dict[str, Any]:
        values = {
            "metric": self.metric,
            "from": self.start._asdict(),
            "to": self.end._asdict(),
            "causes": [cause.to_dict() for cause in self.causes],
            "findings": [finding.to_dict() for finding in self.findings],
        }
        further = {
            "slices": [gap.to_dict() for gap in self.slices],
            "at_threshold": [gap.to_dict() for gap in self.at_threshold],
            "also_differ": list(self.also_differ),
        }
        return values | {name: items for name, items in further.items() if items}

    def _logged_values(self) -> object:
        causes = {cause.name: cause.delta for cause in self.causes}
        return {"from": self.start.value, "to": self.end.value, "gap": self.gap, "causes": causes}

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each cause. `pd.DataFrame(cause.flips.records())` has a cause's detections."""
        import pandas as pd

        rows = [
            (
                cause.name,
                cause.delta,
                None if cause.flips is None else len(cause.flips),
                cause.sentence,
            )
            for cause in self.causes
        ]
        table = pd.DataFrame(rows, columns=["cause", "delta", "flipped", "sentence"])
        return table.set_index("cause")


def explain(
    data: Dataset,
    start: Spec,
    end: Spec,
    metric: str | None = None,
    *,
    threshold: float | None = None,
    by: By | None = None,
    image_attributes: "AttributeTable | None" = None,
) -> Explanation:
    """Split the gap between two protocols' values into causes that add up to it.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.
        start: A preset, a preset with overrides, a signature or a `Protocol`.
        end: The other one. The gap is its value less that of `start`.
        metric: Such as `"AP50"`, `"APs"`, `"MR"` or `"R@0.25"`. By default, each side's headline.
        threshold: A score. The gaps in precision, recall and F1 from that score up are added.
        by: An attribute of the images, as in `compare`. The gap on each slice is added.
        image_attributes: A CSV file or a DataFrame with a column `image`, and the one `by` names.

    Returns:
        Both values, and each cause with its share, a sentence and the detections that it flips.

    Raises:
        InputError: A protocol or the metric is unknown, or is undefined on this data.

    Example:
        >>> gap = explain(load(*demo_files()), "ultralytics@8.3.0", "coco")
        >>> round(gap.gap, 4), gap.causes[0].name
        (-0.0641, 'curve tail')
    """
    evaluation = evaluation_of(as_dataset(data))
    first, second = resolve(start, evaluation.data), resolve(end, evaluation.data)
    first, second = _with_sigmas(evaluation, first, second), _with_sigmas(evaluation, second, first)
    at_threshold = () if threshold is None else _gaps_at(evaluation, first, second, threshold)
    name = None if metric is None else metric_name(metric, threshold)
    slices = slices_of(evaluation.data, by, image_attributes)
    explanation = explain_with(evaluation, first, second, name, slices)
    if metric is None and not explanation.acting:
        explanation = replace(explanation, also_differ=_differing(evaluation, first, second))
    return replace(explanation, at_threshold=at_threshold)


def explain_with(
    evaluation: Evaluation,
    start: Named,
    end: Named,
    metric: str | None,
    slices: Sequence[Slice] = (),
) -> Explanation:
    """As `explain`, for protocols that are resolved already."""
    asked = None if metric in (None, ANY_HEADLINE) else _metrics_called(str(metric), start, end)
    metrics = asked or (headline_of(start.protocol), headline_of(end.protocol))
    keeps = [each.keep for each in slices]
    shares = shares_of(evaluation, start.protocol, end.protocol, asked, keeps)

    sides = []
    for named, own, value in zip((start, end), metrics, shares.values, strict=True):
        if value is None:
            message = f"{own.name} is undefined under {named.name}: nothing counts towards it."
            raise InputError("undefined", message)
        sides.append(Side(named.name, signature(named.protocol), own.name, value))
    names = (start.name, end.name)
    if max(map(len, names)) > _LONGEST_NAME:
        names = ("the first", "the second")
    return Explanation(
        start=sides[0],
        end=sides[1],
        causes=describe_causes(evaluation, shares, names),
        findings=tuple(dict.fromkeys([*evaluation.data.findings, *start.findings, *end.findings])),
        slices=tuple(_gap_on(each, place, shares) for place, each in enumerate(slices)),
    )


def _with_sigmas(evaluation: Evaluation, side: Named, other: Named) -> Named:
    """The side, with the other's sigmas if it has none that fit these keypoints."""
    if side.protocol.sigmas is not None or other.protocol.sigmas is None:
        return side
    try:
        evaluation.matches(side.protocol)
    except InputError as error:
        if error.code != "sigmas":
            raise
        message = f"{side.name} has no sigmas for these keypoints, and takes those of {other.name}."
        protocol = replace(side.protocol, sigmas=other.protocol.sigmas)
        return replace(
            side, protocol=protocol, findings=(*side.findings, Finding("sigmas", message))
        )
    return side


def _metrics_called(name: str, start: Named, end: Named) -> tuple[Metric, Metric]:
    """The metric on either side. A side without named subsets gives it on all its objects."""
    sides = (start, end)
    with_subsets = [side for side in sides if side.protocol.subsets != "none"]
    if len(with_subsets) != 1:
        return metric_under(start, name), metric_under(end, name)
    on_subset = metric_under(with_subsets[0], name)
    whole = read_name(on_subset.name)
    assert whole is not None

    def on_everything(side: Named) -> Metric:
        if whole.base == "AP":  # at the side's own thresholds, as the benchmark's is at its own
            return headline_of(replace(side.protocol, headline="ap"))
        return metric_under(side, whole.base)

    first, second = (on_subset if s is with_subsets[0] else on_everything(s) for s in sides)
    return first, second


def _largest_first(causes: dict[str, float]) -> dict[str, float]:
    return dict(sorted(causes.items(), key=lambda cause: -abs(cause[1])))


def _gap_on(part: Slice, place: int, shares: Shares) -> Gap:
    start, end = (None if np.isnan(v) else float(v) for v in shares.slice_values[:, place])
    causes = {}
    if start is not None and end is not None:
        causes = {cause: float(by_slice[place]) for cause, by_slice in shares.by_slice.items()}
    return Gap(part.name, start, end, _largest_first(causes), part.images, part.objects)


def _gaps_at(evaluation: Evaluation, start: Named, end: Named, threshold: float) -> tuple[Gap, ...]:
    gaps = []
    first, second = (metrics_at_score(side.protocol, threshold) for side in (start, end))
    for metrics in zip(first, second, strict=True):
        shares = shares_of(evaluation, start.protocol, end.protocol, metrics)
        causes = {} if None in shares.values else _largest_first(shares.overall)
        gaps.append(Gap(metrics[0].name, *shares.values, causes))
    return tuple(gaps)


def _differing(evaluation: Evaluation, start: Named, end: Named) -> tuple[str, ...]:
    """The metrics that both protocols report, with different values."""
    before, after = score(evaluation, start).metrics, score(evaluation, end).metrics
    return tuple(name for name, value in before.items() if after.get(name, value) != value)
