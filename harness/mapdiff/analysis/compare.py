"""One data set under several protocols, side by side."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from typing import TYPE_CHECKING, Any, NamedTuple

from mapdiff.analysis.evaluate import Result, score
from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding
from mapdiff.data.reading import Reading
from mapdiff.doctor.findings import findings_on
from mapdiff.evaluation import Evaluation, evaluation_of
from mapdiff.metrics.backends import backend_names
from mapdiff.parallel import run_all
from mapdiff.progress import track
from mapdiff.protocols import Named, Spec, resolve_all
from mapdiff.protocols.signature import choices

if TYPE_CHECKING:
    import pandas as pd

    from mapdiff.analysis.slices import AttributeTable, By, Slice
    from mapdiff.analysis.verify import Verification


@dataclass(frozen=True)
class ScoredSlice:
    """The results on the images that share one value of an attribute, one for each protocol."""

    name: str
    images: int
    objects: int
    results: list[Result]

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""
        return vars(self) | {"results": [result.to_dict() for result in self.results]}


class Gap(NamedTuple):
    """Two results that differ in one metric."""

    higher: Result
    lower: Result
    metric: str


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    """Results in the order asked for. Index it by position or by protocol name.

    Attributes:
        about: The numbers of images, classes, objects and detections, in words.
        results: One for each protocol.
        findings: What is valid in the input, but bends a number.
        verification: The real tools' numbers, if they were run.
        slices: The results for each value of the attribute `by`, if one was given.
        reading: How `compare_shards` understood its input. Elsewhere the Dataset has that.
    """

    about: str
    results: list[Result]
    findings: tuple[Finding, ...]
    verification: "Verification | None" = None
    slices: Sequence[ScoredSlice] = ()
    reading: Reading | None = None

    views = Views(document="results.comparison_document", plot="plots.plot_comparison")

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, key: int | str) -> Result:
        return self.results[key] if isinstance(key, int) else {r.protocol: r for r in self}[key]

    def widest_gap(self) -> Gap | None:
        """The two results that are farthest apart in a headline metric, or None if all agree."""
        widest, distance = None, 0.0
        for metric in dict.fromkeys(result.headline for result in self):
            for higher, lower in permutations(self.results, 2):
                high, low = higher.metrics.get(metric), lower.metrics.get(metric)
                if high is not None and low is not None and high - low > distance:
                    widest, distance = Gap(higher, lower, metric), high - low
        return widest

    def to_dict(self) -> dict[str, Any]:
        """The values that `--json` prints."""
        values = {
            "results": [result.to_dict() for result in self],
            "findings": [finding.to_dict() for finding in self.findings],
        }
        if self.slices:
            values["slices"] = [part.to_dict() for part in self.slices]
        if self.verification:
            values |= self.verification.to_dict()
        return values

    def _logged_values(self) -> object:
        """Named as in `coco/AP`, and for a slice as in `coco/night/AP`."""
        entries = [result.to_dict() for result in self]
        for part in self.slices:
            entries += [result.to_dict() | {"slice": part.name} for result in part.results]
        return entries

    def to_pandas(self, per_class: bool = False, *, slices: bool = False) -> "pd.DataFrame":
        """A table with a row for each protocol and a column for each metric.

        Args:
            per_class: Give a row for each protocol and class.
            slices: Give those rows for each slice, in place of those for all images.
        """
        import pandas as pd

        if slices:
            if not self.slices:
                raise ValueError("There are no slices. Give compare an attribute, as by='weather'.")
            tables = [replace(self, results=p.results).to_pandas(per_class) for p in self.slices]
            return pd.concat(tables, keys=pd.Index([p.name for p in self.slices], name="slice"))
        names = pd.Index([result.protocol for result in self], name="protocol")
        if per_class:
            return pd.concat([result.to_pandas() for result in self], keys=names)
        return pd.DataFrame([result.metrics for result in self], index=names, dtype=float)


def compare(
    data: Dataset,
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    threshold: float | None = None,
    by: "By | None" = None,
    image_attributes: "AttributeTable | None" = None,
    backends: bool = False,
    verify: bool = False,
    interval: bool = False,
    resamples: int = 1000,
    seed: int = 0,
) -> Comparison:
    """Score detections under several evaluators' rules, side by side.

    Args:
        data: Ground truth and detections, from `mapdiff.load`.
        protocols: Presets, presets with overrides, or signatures. By default the five best known,
            or for a benchmark's files its own preset and `coco`.
        threshold: A score. Precision, recall and F1 of the detections from that score up are added,
            as `P@0.25`, `R@0.25` and `F1@0.25`.
        by: Also score each group of images that share this attribute: a field of the labels'
            images, a column of `image_attributes`, or `folder`. A dict of names and lists of
            images gives the groups itself.
        image_attributes: A CSV file or a DataFrame, with a column `image` and the column `by`.
        backends: Follow each protocol with its own matches scored by every other AP backend.
            Without `protocols`, only the first default is used.
        verify: Run the real tools on the same data, and compare their numbers.
        interval: Give each headline metric a 95% interval, by resampling the images.
        resamples: How often the images are drawn for that.
        seed: The seed of those draws.

    Returns:
        A result for each protocol, with the findings about the input and any slices.

    Raises:
        InputError: A protocol or the attribute is unknown, or has no meaning for this data.

    Example:
        >>> comparison = compare(load(*demo_files()), ["coco", "voc12"])
        >>> round(comparison["coco"].metrics["AP"], 4)
        0.5275
    """
    evaluation = evaluation_of(as_dataset(data))
    rows = resolve_all(protocols, evaluation.data)
    are_defaults = all(row.optional for row in rows)
    if backends:
        asked = rows[:1] if are_defaults else rows
        rows = [row for named in asked for row in _with_each_backend(named)]
    parts: list[Slice] = []
    if by is not None or image_attributes is not None:
        from mapdiff.analysis.slices import slices_of

        parts = slices_of(evaluation.data, by, image_attributes)

    results = [score(evaluation, named, threshold) for named in track(rows, "Scoring")]
    slices = score_slices(evaluation, rows, parts, threshold)
    if interval:
        from mapdiff.analysis.bootstrap import with_intervals

        results = with_intervals(evaluation, results, resamples, seed)
        slices = [
            replace(
                own, results=with_intervals(evaluation, own.results, resamples, seed, part.keep)
            )
            for own, part in zip(slices, track(parts, "Resampling slices"), strict=True)
        ]
    findings = [*(f for result in results for f in result.findings), *findings_on(evaluation, rows)]
    verification = None
    if verify:
        from mapdiff.analysis.verify import verify_protocols

        verification = verify_protocols(evaluation, rows, chosen=not are_defaults)
        findings += verification.findings
    about = str(evaluation.data)
    return Comparison(about, results, tuple(dict.fromkeys(findings)), verification, slices)


def score_slices(
    evaluation: Evaluation,
    protocols: Sequence[Named],
    slices: "Sequence[Slice]",
    threshold: float | None = None,
) -> list[ScoredSlice]:
    """Score each slice under each protocol, from the matches of the whole data set."""
    if not slices:
        return []
    by_protocol = []
    for named in track(protocols, "Scoring slices"):
        first, *others = (partial(score, evaluation, named, threshold, s.keep) for s in slices)
        # The first goes alone, so that the threads find the matches made.
        by_protocol.append([first(), *run_all(others, evaluation.workers)])
    return [
        ScoredSlice(part.name, part.images, part.objects, list(results))
        for part, results in zip(slices, zip(*by_protocol, strict=True), strict=True)
    ]


def _with_each_backend(named: Named) -> list[Named]:
    """The protocol, then with each other backend. Only the trapezoid is used with several tails."""
    own, rows = named.protocol, [named]
    for backend in backend_names():
        for tail in choices("tail") if backend == "trapezoid" else ["drop"]:
            if (backend, tail) == (own.backend, own.tail):
                continue
            override = f"backend={backend}"
            if backend == "trapezoid" or tail != own.tail:
                override += f",tail={tail}"
            rows.append(named.with_override(override))
    return rows
