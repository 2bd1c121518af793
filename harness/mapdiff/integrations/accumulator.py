"""Evaluation a batch at a time, in one process or many."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mapdiff.analysis.compare import Comparison
from mapdiff.analysis.evaluate import Result
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError, counted
from mapdiff.evaluation import Evaluation, MatchedImages, measure_merged
from mapdiff.io.annotations import Annotations, Category, Image, Key, concatenate
from mapdiff.io.formats.coco import id_order
from mapdiff.io.geometries import made_comparable, stated_geometry
from mapdiff.io.joining.assemble import assemble
from mapdiff.io.options import Options
from mapdiff.io.python_values import read_images
from mapdiff.protocols import Named, Spec, resolve_all
from mapdiff.protocols.protocol import Protocol

# Batches wait until there are this many boxes: matching has a fixed cost that many can share.
WAITING_BOXES = 50_000


@dataclass(frozen=True, eq=False)
class Part:
    """Some images, matched under each protocol."""

    keys: Sequence[Key]
    first_image: int  # in the data that was matched
    matched: list[MatchedImages]


def part_of(
    data: Dataset, protocols: Sequence[Protocol], images: range, keys: Sequence[Key]
) -> Part:
    evaluation = Evaluation(data)
    keep = None if len(images) == len(data.images) else np.isin(np.arange(len(data.images)), images)
    matched = [evaluation.matched_images(protocol, images=keep) for protocol in protocols]
    return Part(keys, images.start, matched)


def comparison_of(
    frame: Dataset, rows: list[Named], parts: Sequence[Part], keys: Sequence[Key]
) -> Comparison:
    """`frame` has an image for each key. An image that several parts have counts once."""
    unplaced = {key: place for place, key in enumerate(keys)}
    places = [
        np.array([-1] * part.first_image + [unplaced.pop(key, -1) for key in part.keys], int)
        for part in parts
    ]
    results = []
    for index, named in enumerate(rows):
        shards = [part.matched[index] for part in parts]
        measurements = measure_merged(frame, named.protocol, shards, places)
        results.append(
            Result(named, frame.classes, measurements, (*frame.findings, *named.findings))
        )
    findings = [finding for result in results for finding in result.findings]
    if repeats := sum(len(part.keys) for part in parts) - len(keys):
        message = (
            f"Counted once: {counted(repeats, 'image')} given again. Call reset() between epochs."
        )
        findings.append(Finding("image-repeated", message, repeats))
    about = f"{counted(len(keys), 'image')}, {counted(len(frame.classes), 'class')}"
    return Comparison(about, results, tuple(dict.fromkeys(findings)))


class Accumulator:
    """Takes batches in torchmetrics' format and keeps only their match results.

    `classes` is a list of names, where label i is the i-th; or a list of labels; or a dict of both.
    """

    def __init__(
        self,
        classes: Sequence[str] | Sequence[int] | Mapping[int, str],
        protocols: Spec | Iterable[Spec] | None = None,
        *,
        geometry: str = "box",
        sigmas: Sequence[float] | None = None,
    ) -> None:
        self.options = Options(geometry=geometry, sigmas=None if sigmas is None else tuple(sigmas))
        self.geometry = stated_geometry(self.options) or "box"
        names: Any = classes
        if not isinstance(names, Mapping):
            names = {index if isinstance(c, str) else int(c): c for index, c in enumerate(names)}
        self.classes = [Category(int(key), str(name)) for key, name in sorted(names.items())]
        self.protocols = resolve_all(protocols, self.geometry)
        self.reset()

    def reset(self) -> None:
        self.parts: list[Part] = []
        self.waiting: list[tuple[Annotations, Annotations]] = []
        self.keys_waiting: list[Key] = []
        self.images = self.boxes_waiting = 0
        self.has_ids: bool | None = None

    def update(
        self, predictions: Sequence[Mapping[str, Any]], targets: Sequence[Mapping[str, Any]]
    ) -> None:
        """A dict for each image, of `boxes` (corners in pixels), `labels`, and `scores` if predicted.

        A target may also have `image_id`, `size` (height, width), `iscrowd`, `difficult` and `area`.
        Other geometries take `masks`, `keypoints` or `corners`, and may do without `boxes`.
        """
        if len(predictions) != len(targets):
            raise InputError(
                "malformed", f"There are {len(predictions)} predictions for {len(targets)} targets."
            )
        if not len(targets):
            return
        has_ids = {"image_id" in target for target in targets} | {self.has_ids} - {None}
        if len(has_ids) > 1:
            raise InputError("malformed", "Either every target has an image_id, or none has.")
        # Images go by their place here, since a sampler may put one twice into a batch.
        truth = self.read(enumerate(targets), "targets", False)
        found = self.read(enumerate(predictions), "predictions", True)
        numbers = range(self.images, self.images + len(targets))
        keys = [key_of(t.get("image_id", n)) for n, t in zip(numbers, targets, strict=True)]
        images = [image._replace(id=n) for n, image in zip(numbers, truth.images, strict=True)]
        truth, found = replace(truth, images=images), replace(found, images=images)
        if self.geometry == "box":
            self.waiting.append((truth, found))
            self.keys_waiting += keys
            self.boxes_waiting += len(truth.image) + len(found.image)
        else:  # shapes are checked as they are matched, and a fault belongs to this call
            self.match(truth, found, keys)
        self.images, self.has_ids = self.images + len(targets), has_ids.pop()
        if self.boxes_waiting >= WAITING_BOXES:
            self.match_waiting()

    def read(self, items: Iterable[tuple[int, Any]], source: str, detections: bool) -> Annotations:
        sheet = read_images(items, source, detections, self.geometry)
        sheet.check_numbers()
        label_of = {category.id: label for label, category in enumerate(self.classes)}
        labels = np.array([label_of.get(category.id, -1) for category in sheet.classes], int)[
            sheet.label
        ]
        for row in np.flatnonzero(labels < 0)[:1]:
            label = sheet.classes[sheet.label[row]]
            message = (
                f"{sheet.place(row)}: the label {label.name or label.id} is not one of the classes."
            )
            raise InputError("category-unknown", message)
        return replace(sheet, classes=self.classes, label=labels)

    def match(self, truth: Annotations, found: Annotations, keys: Sequence[Key]) -> None:
        data = assemble(*made_comparable(truth, found, self.options), np.arange(len(keys)))
        self.parts.append(part_of(data, self.rules, range(len(keys)), keys))

    def match_waiting(self) -> None:
        if self.waiting:
            truth, found = (concatenate(side) for side in zip(*self.waiting, strict=True))
            self.match(truth, found, self.keys_waiting)
            self.waiting, self.keys_waiting, self.boxes_waiting = [], [], 0

    @property
    def rules(self) -> list[Protocol]:
        """Ties go by image id here, whatever order the batches came in."""
        return [replace(named.protocol, score_tie="stable") for named in self.protocols]

    def merge(self, *others: "Accumulator") -> "Accumulator":
        """Take in what the others have seen, and return this one."""
        for other in others:
            if (other.classes, other.rules, other.options) != (
                self.classes,
                self.rules,
                self.options,
            ):
                raise InputError(
                    "usage", "Accumulators merge only if their classes and protocols are the same."
                )
            if False in (self.has_ids, other.has_ids):
                raise InputError(
                    "usage", "Merging needs an image_id in every target, to tell images apart."
                )
        for other in others:
            other.match_waiting()
            self.parts = [*self.parts, *other.parts]
            self.images, self.has_ids = self.images + other.images, self.has_ids or other.has_ids
        return self

    def compute(self, gather: bool = True) -> Comparison:
        """Under torch.distributed every rank must call it, and gets the result of all, unless not `gather`."""
        distributed: Any = sys.modules.get("torch.distributed")
        if gather and distributed and distributed.is_available() and distributed.is_initialized():
            everyone: list[Any] = [None] * distributed.get_world_size()
            distributed.all_gather_object(everyone, self)
            return everyone[0].merge(*everyone[1:]).compute(gather=False)
        self.match_waiting()
        keys = sorted(
            {key for part in self.parts for key in part.keys}, key=lambda k: (id_order(k), str(k))
        )
        nothing = replace(self.read([], "", True), images=[Image(key) for key in keys])
        frame = assemble(nothing, nothing, np.arange(len(keys)))
        rows = [
            replace(named, protocol=rules)
            for named, rules in zip(self.protocols, self.rules, strict=True)
        ]
        return comparison_of(
            frame, rows, self.parts or [part_of(frame, self.rules, range(0), [])], keys
        )

    def __getstate__(self) -> dict[str, Any]:
        self.match_waiting()
        return vars(self)


def key_of(image_id: Any) -> Key:
    key = image_id.item() if hasattr(image_id, "item") else image_id
    return key if isinstance(key, int) else str(key)
