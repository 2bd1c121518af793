"""Evaluation a batch at a time, in one process or many."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from mapdiff.analysis.compare import Comparison, compare
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError, counted
from mapdiff.integrations.batches import (
    ImageDicts,
    KeptImage,
    LoopFormat,
    check_lists,
    frame_of,
    in_order,
)
from mapdiff.integrations.parts import Part, comparison_of, match_part
from mapdiff.integrations.warning import misreading_of, warn
from mapdiff.io.annotations import Category, Key
from mapdiff.io.box_format import LAYOUTS
from mapdiff.io.geometries import stated_geometry
from mapdiff.io.options import Options
from mapdiff.io.python_shapes import as_array
from mapdiff.protocols import Spec, resolve_all

# Batches wait until there are this many boxes: matching has a fixed cost that many can share.
WAITING_BOXES = 50_000


class Accumulator:
    """Scores a validation loop's batches, which are in torchmetrics' format.

    Any split into batches, merged in any order, gives the result of scoring all at once. Input that
    `mapdiff.load` would stop as misread is scored, with an `InputWarning`.

    Args:
        classes: A list of names, where label i is the i-th; a list of labels; or a dict from label
            to name. Without it, the classes are the labels that occur, and the boxes are kept.
        protocols: The rules to score under. By default, those of `compare`.
        geometry: What to score: `box`, `mask`, `keypoints` or `rotated`.
        sigmas: Each keypoint's tolerance in OKS. By default COCO's.
        box_format: The layout of the boxes on both sides, in pixels: `xyxy`, `xywh`, `cxcywh`,
            `yxyx` or `yxhw`. torchvision's `BoundingBoxes` state their own.
        keep_boxes: Keep the boxes, so that it can be passed to `explain`, `report` and the other
            verbs. Otherwise only match results are kept.

    Raises:
        InputError: An argument is not one of those above.

    Example:
        >>> metric = Accumulator(["cat"], "coco", box_format="xywh")
        >>> target = {"boxes": [[10, 10, 40, 40]], "labels": [0]}
        >>> metric.update([{**target, "scores": [0.9]}], [target])
        >>> metric.compute()["coco"].metrics["AP"]
        1.0
    """

    def __init__(
        self,
        classes: Sequence[str] | Sequence[int] | Mapping[int, str] | None = None,
        protocols: Spec | Iterable[Spec] | None = None,
        *,
        geometry: str = "box",
        sigmas: Sequence[float] | None = None,
        box_format: str = "xyxy",
        keep_boxes: bool = False,
    ) -> None:
        if box_format not in list(LAYOUTS):
            message = f"box_format is one of {', '.join(LAYOUTS)}, not {box_format!r}."
            raise InputError("usage", message)
        self._format = LoopFormat(
            classes=None if classes is None else _categories_of(classes),
            geometry=stated_geometry(Options(geometry=geometry)) or "box",
            box_format=box_format,
            sigmas=None if sigmas is None else tuple(np.ravel(sigmas).tolist()),
        )
        self._keeps_boxes = keep_boxes or classes is None
        # Ties go by image id here, whatever order the batches came in.
        self._protocols = [
            replace(named, protocol=replace(named.protocol, score_tie="stable"))
            for named in resolve_all(protocols, self._format.geometry)
        ]
        self.reset()

    def reset(self) -> None:
        """Forget all batches, as between epochs."""
        self._parts: list[Part] = []
        self._kept: list[KeptImage] = []  # those that are in no part
        self._waiting_boxes = 0
        self._images = 0
        self._has_ids: bool | None = None
        self._label_digests: dict[Key, int] = {}  # by image_id

    def update(self, predictions: ImageDicts, targets: ImageDicts) -> None:
        """Take one batch.

        Args:
            predictions: A dict for each image, with `boxes`, `labels` and `scores` as arrays, lists
                or tensors on any device. Other geometries take `masks`, `keypoints` or `corners`,
                and may do without `boxes`.
            targets: The same, without scores. A target may also have `image_id`, `size` (height,
                width), `iscrowd`, `difficult` and `area`.

        Raises:
            InputError: The batch is malformed, has an unknown label, or uses an `image_id` for a
                second image. Nothing of it is kept.
        """
        check_lists(predictions, targets)
        if not len(targets):
            return
        ids = [target.get("image_id") for target in targets]
        has_ids = ids[0] is not None if self._has_ids is None else self._has_ids
        if any((image_id is not None) != has_ids for image_id in ids):
            raise InputError("malformed", "Either every target has an image_id, or none has.")
        keys: Sequence[Key] = range(self._images, self._images + len(targets))
        if has_ids:
            keys = list(map(_key_of, ids))
            _refuse_other_order(predictions, keys)
        batch = self._format.read(predictions, targets, keys)
        if has_ids:
            self._note_images((image.key, image.label_digest) for image in batch)
        self._kept += batch
        self._waiting_boxes += sum(image.boxes for image in batch)
        self._images += len(targets)
        self._has_ids = has_ids
        if self._waiting_boxes >= WAITING_BOXES:
            self._match_waiting()

    def merge(self, *others: "Accumulator") -> "Accumulator":
        """Take in what the others have seen, and return this one.

        Raises:
            InputError: They were made with other arguments, their targets had no `image_id`, or two
                images have the same one.
        """
        for other in others:
            if not isinstance(other, Accumulator) or other._settings != self._settings:
                message = "Accumulators merge only if their classes and protocols are the same"
                raise InputError("usage", f"{message}, and their other arguments too.")
            if False in (self._has_ids, other._has_ids):
                message = "Merging needs an image_id in every target, to tell images apart."
                raise InputError("usage", message)
        self._note_images(pair for other in others for pair in other._label_digests.items())
        # Of an image that comes twice the first counts, so nothing may wait behind later parts.
        for each in (self, *others):
            each._match_waiting()
        for other in others:
            self._parts += other._parts
            self._kept += other._kept
            self._images += other._images
            self._has_ids = self._has_ids or other._has_ids
        return self

    def interleaved_with(self, *others: "Accumulator") -> "Accumulator":
        """A new accumulator with an image of each in turn, as a DistributedSampler deals them out.

        For accumulators that keep their boxes. Ids play no part, so a repeated image counts twice.
        """
        everyone = (self, *others)
        if not all(each._keeps_boxes for each in everyone):
            raise InputError("usage", "Only accumulators with keep_boxes=True can be interleaved.")
        turns = zip_longest(*(each._kept for each in everyone))
        images = [image for turn in turns for image in turn if image is not None]
        merged = copy(self)
        merged._kept = [image._replace(key=place) for place, image in enumerate(images)]
        merged._images, merged._has_ids, merged._label_digests = len(images), False, {}
        return merged

    def compute(self, gather: bool = True) -> Comparison:
        """The results so far, one for each protocol.

        Args:
            gather: Under `torch.distributed`, get the result of all ranks. Every rank must then
                make this call. False keeps to this rank's images.
        """
        distributed: Any = sys.modules.get("torch.distributed")
        if gather and distributed and distributed.is_available() and distributed.is_initialized():
            everyone: list[Any] = [None] * distributed.get_world_size()
            distributed.all_gather_object(everyone, self)
            return everyone[0].merge(*everyone[1:]).compute(gather=False)
        self._match_waiting()
        if self._keeps_boxes:
            data = self.to_dataset()
            self._ask_doctor(data)
            comparison = compare(data, self._protocols)
        else:
            keys = in_order(key for part in self._parts for key in part.keys)
            data = frame_of(keys, self._format.classes or ())
            parts = self._parts or [match_part(data, self._protocols, range(0), [])]
            comparison = comparison_of(data, parts, keys)
        if repeats := self._images - len(data.images):
            message = f"Counted once: {counted(repeats, 'image')} given again."
            finding = Finding("image-repeated", f"{message} Call reset() between epochs.", repeats)
            comparison = replace(comparison, findings=(*comparison.findings, finding))
            if repeats >= len(data.images):  # more than a sampler's padding
                warn(f"{finding.message} [{finding.code}]")
        return comparison

    def to_dataset(self) -> Dataset:
        """This process's batches as a Dataset. The verbs call this when given an accumulator.

        Raises:
            InputError: It was made without `keep_boxes=True`.
        """
        if not self._keeps_boxes:
            message = "This accumulator keeps only match results. To pass it to other verbs,"
            raise InputError("usage", f"{message} make it with keep_boxes=True.")
        return self._format.dataset_of(self._kept)

    @property
    def _settings(self) -> tuple[object, ...]:
        protocols = [named.protocol for named in self._protocols]
        return self._format, protocols, self._keeps_boxes

    def _note_images(self, digests: Iterable[tuple[Key, int]]) -> None:
        """An id that comes again is left out, so it must be the same image."""
        new: dict[Key, int] = {}
        for key, digest in digests:
            if new.setdefault(key, self._label_digests.get(key, digest)) != digest:
                raise InputError(
                    "id-repeated",
                    f"Two targets with different labels have the image_id {key!r}. Each image needs"
                    " an id of its own, across all batches and ranks. Call reset() between epochs.",
                )
        self._label_digests |= new

    def _match_waiting(self) -> None:
        if self._keeps_boxes or not self._kept:
            return
        data = self._format.dataset_of(self._kept)
        keys = in_order(image.key for image in self._kept)
        part = match_part(data, resolve_all(self._protocols, data), range(len(keys)), keys)
        self._parts.append(part)
        self._kept, self._waiting_boxes = [], 0
        if len(self._parts) == 1:
            self._ask_doctor(data)

    def _ask_doctor(self, data: Dataset) -> None:
        hint = f"Both sides are read as box_format={self._format.box_format!r}, in pixels."
        if message := misreading_of(data, hint):
            warn(message)

    def __copy__(self) -> "Accumulator":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _parts=list(self._parts), _kept=list(self._kept))
        twin._label_digests = dict(self._label_digests)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        self._match_waiting()
        return vars(self)


def _categories_of(classes: Any) -> tuple[Category, ...]:
    """The classes in order of label."""
    try:
        if isinstance(classes, str):
            raise TypeError(classes)
        if not isinstance(classes, Mapping):
            listed = classes.tolist() if hasattr(classes, "tolist") else classes
            classes = {i if isinstance(item, str) else item: item for i, item in enumerate(listed)}
        return tuple(sorted(Category(int(key), str(name)) for key, name in classes.items()))
    except (TypeError, ValueError):
        wanted = "a list of names, a list of labels, or a dict from label to name"
        raise InputError("usage", f"classes takes {wanted}, not {classes!r:.60}.") from None


def _refuse_other_order(predictions: ImageDicts, keys: Sequence[Key]) -> None:
    """The two lists pair up by position, which the predictions' own ids must not contradict."""
    for index, (prediction, key) in enumerate(zip(predictions, keys, strict=True)):
        if not isinstance(prediction, Mapping) or prediction.get("image_id") is None:
            continue
        stated = as_array(prediction["image_id"])
        if stated.size == 1 and (own := _key_of(stated)) != key and own in keys:
            message = (
                f"predictions[{index}] has the image_id {own!r}, and targets[{index}] {key!r}."
            )
            raise InputError("malformed", f"{message} Give both lists in the same order.")


def _key_of(image_id: Any) -> Key:
    key = image_id.item() if hasattr(image_id, "item") else image_id
    return key if isinstance(key, int) else str(key)
