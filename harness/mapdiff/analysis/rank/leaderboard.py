"""What `rank` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, cast

from mapdiff.analysis.rank.changes import Changes
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.messages import Finding

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Place:
    """One model in one ranking.

    Attributes:
        name: The model's name.
        value: Its metric, or the mean over its runs.
        interval: The 95% interval of that value. None without resamples.
        leads_next: The share of resamples in which it is better than the next model.
        lead_interval: The 95% interval of that lead, which is positive where it is better.
        runs: The value of each run.
        sd: Their sample standard deviation, or None for a single run.
    """

    name: str
    value: float
    interval: tuple[float, float] | None
    leads_next: float | None
    lead_interval: tuple[float, float] | None
    runs: list[float]
    sd: float | None


@dataclass(frozen=True)
class Ranking:
    """The models by one metric under one protocol, best first. One without a value is left out."""

    protocol: str
    signature: str
    citation: str
    metric: str
    higher_is_better: bool
    models: list[Place]

    def place_of(self, model: str) -> Place | None:
        """The model's entry, or None if the metric is undefined for it."""
        return next((place for place in self.models if place.name == model), None)


@dataclass(frozen=True)
class Part:
    """The rankings on one slice of the images, or on one of several data sets."""

    name: str
    images: int
    objects: int
    rankings: list[Ranking]


@dataclass(frozen=True)
class Flip:
    """The first model leads under the first protocol, and the second under the second.

    Attributes:
        models: The two models.
        protocols: The two protocols.
        leads: The first model's lead under each, so a positive number and a negative one.
        cause: The difference between the protocols that takes most from that lead.
        conventions: The conventions behind that cause.
    """

    models: tuple[str, str]
    protocols: tuple[str, str]
    leads: tuple[float, float]
    cause: str
    conventions: tuple[str, ...]


@dataclass(frozen=True)
class Breakdown:
    """The first model's lead over the second, part by part. It is negative where it is worse.

    Attributes:
        models: The two models, the better first.
        protocol: The first protocol.
        metric: The first metric.
        by_class: The lead in each class, the greatest first.
        by_size: The lead on small, medium and large objects, unless the metric has its own subset.
        by_iou: For AP, the lead at each IoU threshold.
        objects_by_class: The number of objects that each class's lead rests on.
    """

    models: tuple[str, str]
    protocol: str
    metric: str
    by_class: dict[str, float]
    by_size: dict[str, float]
    by_iou: dict[str, float]
    objects_by_class: dict[str, int]


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard(Shown):
    """Models in order of merit.

    Attributes:
        models: Their names, in the order given.
        rankings: One for each protocol and metric. With several data sets, of the mean over them.
        resamples: How often the images were drawn for the intervals.
        seed: The seed of those draws.
        findings: What bends a number. One that not all runs share begins with its model's name.
        flips: The pairs whose order by the first metric differs between protocols.
        breakdown: For two models, where the lead comes from.
        changes: For two models, the objects that only one of them found.
        slices: The rankings for each value of the attribute `by`.
        datasets: The rankings on each data set, from `rank_datasets`.
    """

    models: list[str]
    rankings: list[Ranking]
    resamples: int
    seed: int
    findings: list[Finding]
    flips: Sequence[Flip] = ()
    breakdown: Breakdown | None = None
    changes: Changes | None = None
    slices: Sequence[Part] = ()
    datasets: Sequence[Part] = ()

    views = Views(
        document="leaderboard.leaderboard_document",
        plot="plots.plot_leaderboard",
        table="paper_table.paper_table",
        csv="paper_table.paper_csv",
        latex="paper_table.paper_latex",
    )

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""
        values = {
            "rankings": [asdict(ranking) for ranking in self.rankings],
            "flips": [asdict(flip) for flip in self.flips],
            "breakdown": asdict(self.breakdown) if self.breakdown else None,
            "changes": self.changes.to_dict() if self.changes else None,
            "resamples": self.resamples,
            "seed": self.seed,
            "findings": [finding.to_dict() for finding in self.findings],
        }
        for key, parts in (("slices", self.slices), ("datasets", self.datasets)):
            if parts:
                values[key] = [asdict(part) for part in parts]
        return values

    def to_latex(self, decimals: int = 1) -> str:
        """The paper's table, as `--latex` prints it. It needs the package booktabs.

        Args:
            decimals: The decimals of its percentages.
        """
        return cast(str, self._view("latex", decimals=decimals))

    def to_csv(self, percent: bool = False) -> str:
        """The paper's table, as `--csv` prints it.

        Args:
            percent: Give percentages with one decimal, in place of fractions in full.
        """
        return cast(str, self._view("csv", percent=percent))

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each protocol, model and metric, and each slice or data set if there are any."""
        import pandas as pd

        part_column = "dataset" if self.datasets else "slice"
        rows = []
        for part, rankings in self._by_part():
            for ranking in rankings:
                for number, place in enumerate(ranking.models, 1):
                    low, high = place.interval or (None, None)
                    numbers = (place.value, low, high, place.leads_next, place.sd)
                    rows.append(
                        (ranking.protocol, place.name, number, *numbers, ranking.metric, part)
                    )
        number_columns = ["value", "low", "high", "leads_next", "sd"]
        frame = pd.DataFrame(
            rows, columns=["protocol", "model", "place", *number_columns, "metric", part_column]
        ).astype(dict.fromkeys(number_columns, float))
        if not (self.slices or self.datasets):
            frame = frame.drop(columns=part_column)
        return frame.set_index(["protocol", "model"])

    def _by_part(self) -> list[tuple[str, list[Ranking]]]:
        """The overall rankings, under an empty name, and then each part's."""
        return [
            ("", self.rankings),
            *((p.name, p.rankings) for p in [*self.slices, *self.datasets]),
        ]

    def _logged_values(self) -> object:
        """Named as in `ours/coco/AP`, and for a slice as in `ours/coco/night/AP`."""
        values = {}
        for part, rankings in self._by_part():
            for ranking in rankings:
                for place in ranking.models:
                    name = f"{place.name}/{ranking.protocol}/{part}/{ranking.metric}"
                    values[name] = {"": place.value, "sd": place.sd, "interval": place.interval}
        return values
