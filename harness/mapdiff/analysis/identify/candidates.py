"""The protocols that a published figure may have come from: presets, then common settings."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from mapdiff.analysis.identify.claims import ANY_HEADLINE, Claim
from mapdiff.data.arrays import Floats
from mapdiff.evaluation import Evaluation
from mapdiff.progress import track
from mapdiff.protocols import Named, all_presets
from mapdiff.protocols.presets import DEFAULTS
from mapdiff.protocols.protocol import Protocol
from mapdiff.transitional import (
    by_class,
    extras_for,
    headline,
    mean_over_classes,
    reporting,
    reports,
    threshold_of,
)

FLOORS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7)
CAPS = ("100", "300", "1000", "none", "10", "1")
THRESHOLDS = (0.25, 0.3, 0.4, 0.45, 0.6, 0.7, 0.75)
NEIGHBOURHOOD = 0.01


@dataclass(frozen=True, eq=False)
class Candidate:
    named: Named
    values: Floats  # one a claim; NaN where undefined

    @property
    def settings(self) -> int:
        return self.named.name.count(",")


@dataclass
class Search:
    evaluation: Evaluation
    claims: list[Claim]
    known: dict[Protocol, Floats] = field(default_factory=dict)

    def reduced(self, protocol: Protocol) -> Protocol:
        """With only the work that the claims need."""
        metrics = [claim.metric for claim in self.claims]
        protocol = reporting(protocol, metrics)
        if {threshold_of(metric) for metric in metrics} == {protocol.iou[0]}:
            protocol = replace(protocol, iou=protocol.iou[:1])
        return protocol if "recall" in protocol.extras else self.evaluation.facts.simplest(protocol)

    def score(self, named: Named) -> Candidate:
        protocol = self.reduced(named.protocol)
        if protocol not in self.known:
            metrics = by_class(self.evaluation, protocol)
            metrics[ANY_HEADLINE] = metrics[headline(protocol)]
            found = [metrics.get(claim.metric, np.zeros(0)) for claim in self.claims]
            self.known[protocol] = np.array(list(map(mean_over_classes, found)), float)
        return Candidate(named, self.known[protocol])

    def presets(self) -> Iterator[Named]:
        """Each that prints the claimed metrics, at the claimed thresholds if it has others."""
        metrics = [claim.metric for claim in self.claims if claim.metric != ANY_HEADLINE]
        thresholds = "+".join(str(t) for t in map(threshold_of, metrics) if t)
        for preset in all_presets(self.evaluation.data.geometry):
            named = preset
            if not all(reports(preset.protocol, metric) for metric in metrics):
                named = preset.with_override(f"iou={'0.5:0.95' if 'AP' in metrics else thresholds}")
            prints = set(extras_for(metrics)) <= set(named.protocol.extras)
            if prints and all(reports(named.protocol, metric) for metric in metrics):
                yield named

    def settings(self, preset: Named) -> Iterator[str]:
        """Those that need a new matching are tried on the default presets alone."""
        if preset.name.partition(",")[0] not in DEFAULTS:
            return
        yield from (f"difficult={rule}" for rule in ("removed", "none"))
        yield from (f"cap={cap}" for cap in CAPS)
        if [claim.metric for claim in self.claims] == [ANY_HEADLINE]:
            yield from (f"iou={threshold}" for threshold in (0.5, *THRESHOLDS))

    def with_floors(self, base: Candidate) -> Iterator[Candidate]:
        """Without a tail, a higher floor can only lower AP, so those far below the claim are not tried."""
        protocol, latest = base.named.protocol, base
        falls = protocol.tail == "drop" and protocol.backend != "sklearn"
        limits = [
            c.value - c.slack - NEIGHBOURHOOD if c.metric not in ("P", "R") else 0
            for c in self.claims
        ]
        for floor in FLOORS:
            if falls and (latest.values < limits).any():
                return
            yield (latest := self.score(base.named.with_override(f"min_score={floor}")))

    def candidates(self) -> list[Candidate]:
        """Every preset, and each setting that changes what its preset gives."""
        presets = [self.score(named) for named in track(list(self.presets()), "Trying presets")]
        found, tried = list(presets), set()
        for preset in track(presets, "Trying settings"):
            variants = (
                preset.named.with_override(setting) for setting in self.settings(preset.named)
            )
            for base in [preset, *map(self.score, variants)]:
                if base.values.tobytes() not in tried:
                    tried.add(base.values.tobytes())
                    takes_floors = base is preset or base.named.name.endswith("removed")
                    found += [base, *(self.with_floors(base) if takes_floors else ())]
        distinct: dict[bytes, Candidate] = {}
        for candidate in sorted(found, key=lambda candidate: candidate.settings):
            distinct.setdefault(candidate.values.tobytes(), candidate)
        varied = [candidate for candidate in distinct.values() if candidate not in presets]
        return [candidate for candidate in presets + varied if not np.isnan(candidate.values).any()]
