"""The rules that a published figure may have come from: presets, and presets with one change."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from mapdiff.analysis.identify.claims import Claim
from mapdiff.analysis.identify.scopes import Scope
from mapdiff.analysis.named_metrics import ANY_HEADLINE, metric_under
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.metrics.catalogue import metrics_of
from mapdiff.metrics.metric import Metric
from mapdiff.metrics.names import MetricName, read_name
from mapdiff.protocols import Named, all_presets, resolve
from mapdiff.protocols.presets import DEFAULTS
from mapdiff.protocols.protocol import CONVENTIONS
from mapdiff.protocols.signature import spell
from mapdiff.protocols.subsets import EVERYTHING, SUBSET_LISTS, Subset

FLOORS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7)
# Values that people set, besides those that each convention declares.
_FURTHER_VALUES = {
    "cap": ("10", "1"),
    "iou": ("0.25", "0.4", "0.45", "0.6", "0.7"),
}
# Floors are tried apart, and the other two mean nothing outside their benchmark.
_NOT_SETTINGS = ("min_score", "class_list", "subsets")


@dataclass(frozen=True, eq=False)
class Candidate:
    """One way in which the claimed figures may have been computed.

    Attributes:
        named: The protocol.
        metrics: What each claim means under it.
        subset: A benchmark's subset that the claims are taken to be on, if not its main one.
        scope: The images and classes that were scored, if not all.
        base: The simpler candidate that this one varies. A preset has none.
    """

    named: Named
    metrics: tuple[Metric, ...]
    subset: str = ""
    scope: Scope | None = None
    base: "Candidate | None" = None

    @property
    def settings(self) -> int:
        """How many things it assumes beyond a figure that a plain preset prints."""
        overrides = self.named.name.count(",")
        ranks_classes_apart = self.named.protocol.class_list != "all"
        if self.scope is None or (self.scope.is_official and ranks_classes_apart):
            return overrides
        return overrides + 1

    @property
    def label(self) -> str:
        """The protocol's name, with the subset and the scope."""
        label = f"{self.named.name} ({self.subset})" if self.subset else self.named.name
        return f"{label} on {self.scope.name}" if self.scope else label


def presets_for(data: Dataset, claims: Sequence[Claim]) -> list[Candidate]:
    """Each preset that prints the claimed metrics, at the claimed thresholds or cap if need be."""
    presets = []
    for preset in all_presets(data):
        for overrides in ["", *_overrides_that_claims_imply(claims)]:
            candidate = _candidate(data, preset.name + overrides, claims)
            if candidate and all(_is_printed(candidate.named, m) for m in candidate.metrics):
                presets.append(candidate)
                break
    return presets


def usual_presets(data: Dataset, presets: Sequence[Candidate]) -> list[Candidate]:
    """Those whose settings are worth trying one by one: the defaults and the benchmark's own."""
    usual = (*DEFAULTS, data.benchmark)
    return [p for p in presets if p.named.name.partition(",")[0] in usual] or list(presets[:1])


def settings_of(data: Dataset, preset: Candidate) -> Iterator[str]:
    """Every other value of every convention that acts on this geometry, as `name=value`."""
    protocol = preset.named.protocol
    for name, convention in CONVENTIONS.items():
        if (
            convention.cause
            and name not in _NOT_SETTINGS
            and data.geometry in convention.geometries
        ):
            declared = map(convention.kind.spell, convention.kind.examples)
            for value in [*declared, *_FURTHER_VALUES.get(name, ())]:
                if value != spell(protocol, name):
                    yield f"{name}={value}"


def with_setting(
    data: Dataset, base: Candidate, setting: str, claims: Sequence[Claim]
) -> Candidate | None:
    """None if the claims have no meaning under the changed protocol."""
    candidate = _candidate(data, f"{base.named.name},{setting}", claims)
    return candidate and replace(candidate, base=base)


def on_other_subsets(preset: Candidate, claims: Sequence[Claim]) -> Iterator[Candidate]:
    """The preset with the claims that name no subset taken to be on each of its others."""
    listed = SUBSET_LISTS[preset.named.protocol.subsets]
    for subset in listed.subsets:
        metrics = tuple(
            _on(metric, subset)
            if metric.subset == listed.main_subset and not _name_of(claim).subset
            else metric
            for metric, claim in zip(preset.metrics, claims, strict=True)
        )
        if subset != listed.main_subset and metrics != preset.metrics:
            yield Candidate(preset.named, metrics, subset.name, base=preset)
    # In papers on KAIST, "All" beside "Day" and "Night" is the main subset, not the one of that name.
    main = listed.main_subset
    metrics = tuple(_on(m, main) if m.subset.name == "all" else m for m in preset.metrics)
    if main.name and metrics != preset.metrics:
        yield Candidate(preset.named, metrics, main.name, base=preset)


def _on(metric: Metric, subset: Subset) -> Metric:
    return replace(metric, name=f"{metric.name.partition('/')[0]}/{subset.name}", subset=subset)


def _candidate(data: Dataset, name: str, claims: Sequence[Claim]) -> Candidate | None:
    with suppress(InputError):
        named = resolve(name, data)
        return Candidate(named, tuple(metric_under(named, claim.metric) for claim in claims))
    return None


def _name_of(claim: Claim) -> MetricName:
    name = None if claim.metric == ANY_HEADLINE else read_name(claim.metric)
    return name or MetricName("")


def _overrides_that_claims_imply(claims: Sequence[Claim]) -> list[str]:
    """AP30 needs `iou=0.3` of a preset that has other thresholds, and AR300 needs `cap=300`."""
    names = [_name_of(claim) for claim in claims]
    thresholds = [name.number / 100 for name in names if name.number and name.family == "AP"]
    counts = [name.number for name in names if name.number and name.family == "AR"]
    overrides = []
    if any(name.base == "AP" for name in names):
        overrides.append(",iou=0.5:0.95")
    elif thresholds:
        overrides.append(",iou=" + "+".join(f"{threshold:.10g}" for threshold in thresholds))
    if counts:
        overrides.append(f",cap={max(counts):.0f}")
    return overrides


def _is_printed(named: Named, metric: Metric) -> bool:
    """Whether the tool prints figures of this kind. Any tool can be run at a score threshold."""
    if metric.min_score is not None:
        return True
    return any(
        _kind(printed) == _kind(metric) and metric.subset in (printed.subset, EVERYTHING)
        for printed in metrics_of(named.protocol)
    )


def _kind(metric: Metric) -> object:
    """A reducer is a function, or an object whose fields vary within one kind."""
    return getattr(metric.reducer, "__name__", type(metric.reducer))
