"""torchmetrics' MeanAveragePrecision, on mapdiff's accumulator."""

import json
import pickle
from collections.abc import Mapping, Sequence
from copy import copy
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchmetrics import Metric

from mapdiff.compat.mean_ap_values import Settings, values_of, values_under
from mapdiff.compat.run import GEOMETRIES
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.integrations.accumulator import Accumulator
from mapdiff.integrations.batches import ImageDicts, check_lists
from mapdiff.integrations.warning import misreading_of, warn
from mapdiff.io.python_shapes import stated_layout
from mapdiff.io.to_coco import to_coco
from mapdiff.protocols import Spec, resolve

_SHAPE_KEYS = {"bbox": "boxes", "segm": "masks"}
_CHOICES = {
    "box_format": ("xyxy", "xywh", "cxcywh"),
    "average": ("macro", "micro"),
    "backend": ("pycocotools", "faster_coco_eval"),
    "class_metrics": (False, True),
    "extended_summary": (False, True),
}


class MeanAveragePrecision(Metric):  # type: ignore[misc]
    """A `torchmetrics.Metric` with the arguments, keys and values of torchmetrics' own.

    Batches are copied to the CPU as they come. An `InputWarning` says when they seem misread.
    mapdiff's verbs take the object as their data.

    Args:
        box_format: The boxes' layout on both sides: `xyxy`, `xywh` or `cxcywh`, in pixels.
        iou_type: `bbox`, `segm`, or a tuple of both.
        iou_thresholds: By default 0.5 to 0.95, in steps of 0.05.
        rec_thresholds: The levels of recall. By default 0 to 1, in steps of 0.01.
        max_detection_thresholds: Three caps on the detections of an image and class. By default
            1, 10 and 100.
        class_metrics: Fill `map_per_class` and `mar_100_per_class`.
        extended_summary: Add `ious`, `precision`, `recall` and `scores`.
        average: `macro`, or `micro` to disregard classes.
        backend: Whose summary to give. `pycocotools` takes `map` at 100 detections whatever the
            caps, and `faster_coco_eval` at the highest cap. Neither is run.
        protocol: Other rules, such as `"ultralytics"` or `"voc12"`. `map` is then their main AP.
            Thresholds and caps are written into it, as in `"coco,iou=0.3,cap=300"`.
        kwargs: Those of `torchmetrics.Metric`, such as `sync_on_compute`.

    Raises:
        InputError: An argument has no such value. It is a ValueError, as the original raises.

    Example:
        >>> import torch
        >>> from mapdiff.compat import MeanAveragePrecision
        >>> metric = MeanAveragePrecision()
        >>> target = {"boxes": torch.tensor([[10.0, 10, 50, 50]]), "labels": torch.tensor([0])}
        >>> metric.update([{**target, "scores": torch.tensor([0.9])}], [target])
        >>> metric.compute()["map"]
        tensor(1.)
    """

    is_differentiable = False
    higher_is_better = True
    full_state_update = True
    plot_lower_bound, plot_upper_bound = 0.0, 1.0
    warn_on_many_detections = True
    _accumulators: dict[str, Accumulator]  # by iou_type

    def __init__(
        self,
        box_format: str = "xyxy",
        iou_type: str | Sequence[str] = "bbox",
        iou_thresholds: list[float] | None = None,
        rec_thresholds: list[float] | None = None,
        max_detection_thresholds: list[int] | None = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: str = "macro",
        backend: str = "pycocotools",
        *,
        protocol: Spec | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.box_format, self.average, self.backend = box_format, average, backend
        self.class_metrics, self.extended_summary = class_metrics, extended_summary
        self.iou_type = (iou_type,) if isinstance(iou_type, str) else tuple(iou_type)
        self.protocol = protocol
        self._check_arguments(
            iou_thresholds=iou_thresholds,
            rec_thresholds=rec_thresholds,
            max_detection_thresholds=max_detection_thresholds,
        )
        # In float32, as the original's are.
        self.iou_thresholds = iou_thresholds or torch.linspace(0.5, 0.95, 10).tolist()
        self.rec_thresholds = rec_thresholds or torch.linspace(0, 1, 101).tolist()
        self.max_detection_thresholds = sorted(map(int, max_detection_thresholds or [1, 10, 100]))
        self._warned: set[str] = set()
        self.reset()

    def update(self, preds: ImageDicts, target: ImageDicts) -> None:
        """Take one batch: a dict of tensors for each image.

        Args:
            preds: Each has `boxes` or `masks`, `labels` and `scores`.
            target: Each has `boxes` or `masks`, and `labels`. It may have `iscrowd` and `area`.
        """
        check_lists(preds, target)
        accumulators = {}
        for kind, accumulator in self._accumulators.items():
            sides = self._side(preds, kind, "preds"), self._side(target, kind, "target")
            # With two kinds, a fault in the second must not leave the batch in the first.
            accumulators[kind] = copy(accumulator) if len(self.iou_type) > 1 else accumulator
            accumulators[kind].update(*sides)
        self._accumulators, self._was_updated = accumulators, True

    def compute(self) -> dict[str, Any]:
        """The original's dict of tensors: `map`, `map_50`, `mar_100`, `classes` and the rest."""
        if self.update_count and not self._was_updated:
            cause = "This metric cannot share its batches with another in a compute group."
            raise InputError("usage", f"{cause} Give MetricCollection no compute_groups.")
        datasets = {kind: each.to_dataset() for kind, each in self._accumulators.items()}
        first = datasets[self.iou_type[0]]
        hint = f"Both sides are read as box_format={self.box_format!r}, in pixels."
        if message := misreading_of(first, hint):
            self._warn_once(message)
        attributes = (getattr(self, name) for name in Settings._fields if name != "warn")
        settings = Settings._make([*attributes, self._warn_once])
        if self.protocol is None:
            values = values_of(datasets, settings)
        else:
            values = values_under(self.protocol, datasets, settings)
        return values | {"classes": torch.tensor(first.class_ids, dtype=torch.int32)}

    def reset(self) -> None:
        super().reset()
        self._was_updated = False
        layout = "xywh" if self.protocol is None else self.box_format
        self._accumulators = {
            kind: Accumulator(None, "coco", geometry=GEOMETRIES[kind], box_format=layout)
            for kind in self.iou_type
        }

    def to_dataset(self, iou_type: str | None = None) -> Dataset:
        """This process's batches as a Dataset, by default of the first `iou_type`."""
        if iou_type not in (None, *self.iou_type):
            raise InputError("usage", f"This metric has no iou_type {iou_type!r}.")
        return self._accumulators[iou_type or self.iou_type[0]].to_dataset()

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        """Plot one result or several, by default that of `compute`, as torchmetrics does."""
        return self._plot(val, ax)

    def tm_to_coco(self, name: str = "tm_map_input") -> None:
        """Write this process's batches as `NAME_target.json` and `NAME_preds.json`."""
        dataset, results = to_coco(self.to_dataset("segm" if "segm" in self.iou_type else "bbox"))
        Path(f"{name}_target.json").write_text(json.dumps(dataset))
        Path(f"{name}_preds.json").write_text(json.dumps(results))

    @staticmethod
    def coco_to_tm(*arguments: Any, **keywords: Any) -> Any:
        """Two COCO files as the arguments of `update`. The original does the work."""
        original = import_module("torchmetrics.detection").MeanAveragePrecision()
        return original.coco_to_tm(*arguments, **keywords)

    def _warn_once(self, message: str) -> None:
        """Once for each code, since `forward` computes at every step."""
        code = message.rpartition(" ")[2]
        if code not in self._warned:
            self._warned.add(code)
            warn(message)

    def _check_arguments(self, **lists: Any) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError("usage", f"{name} is one of {choices}, not {value!r}.")
        if not self.iou_type or not set(self.iou_type) <= _SHAPE_KEYS.keys():
            raise InputError("usage", f"iou_type is bbox, segm or both, not {self.iou_type}.")
        given = {name: value for name, value in lists.items() if value is not None}
        for name, value in given.items():
            if not isinstance(value, list):
                raise InputError("usage", f"{name} takes a list of numbers, not {value!r:.60}.")
        if len(given.get("max_detection_thresholds", [1, 10, 100])) != 3:
            raise InputError("usage", "max_detection_thresholds takes three numbers.")
        if self.protocol is None:
            return
        for kind in self.iou_type:
            resolve(self.protocol, GEOMETRIES[kind])
        if self.extended_summary:
            raise InputError(
                "usage", "extended_summary is pycocotools', and goes without protocol."
            )
        if given:
            example = 'Write thresholds and caps into it, as in protocol="coco,iou=0.3,cap=300".'
            raise InputError("usage", f"protocol goes without {' and '.join(given)}. {example}")

    def _side(self, items: ImageDicts, kind: str, name: str) -> list[dict[str, Any]]:
        """The items with only what counts. As in the original, an `image_id` does not."""
        shape_key = _SHAPE_KEYS[kind]
        keys = [shape_key, "labels", "scores", "iscrowd", "area"]
        if self.protocol is not None:
            keys += ["size", "difficult", "ignore"]
        for index, item in enumerate(items):
            if not isinstance(item, Mapping) or shape_key not in item:
                raise InputError("malformed", f"{name}[{index}] must be a dict with {shape_key!r}.")
        side = [{key: item[key] for key in keys if key in item} for item in items]
        if kind == "bbox" and self.protocol is None:
            for item in side:
                item["boxes"] = _as_xywh(item["boxes"], self.box_format)
        return side

    # The state is not tensors, so these two take the place of `add_state`.

    def _copy_state_dict(self) -> dict[str, Any]:
        return {"_accumulators": {kind: copy(each) for kind, each in self._accumulators.items()}}

    def _sync_dist(self, dist_sync_fn: Any = None, process_group: Any = None) -> None:
        group = process_group or self.process_group
        if self.dist_sync_fn is None:
            ranks: list[Any] = [None] * torch.distributed.get_world_size(group)
            torch.distributed.all_gather_object(ranks, self._accumulators, group)
        else:
            own = torch.frombuffer(bytearray(pickle.dumps(self._accumulators)), dtype=torch.uint8)
            gathered = self.dist_sync_fn(own.to(self.device), group=group)
            ranks = [pickle.loads(each.cpu().numpy().tobytes()) for each in gathered]
        self._accumulators = {
            kind: Accumulator.interleaved_with(*(rank[kind] for rank in ranks))
            for kind in self.iou_type
        }


def _as_xywh(boxes: Any, box_format: str) -> Any:
    """In the tensor's own precision and by way of corners, so that the last bit is the original's."""
    layout = stated_layout(boxes) or box_format
    if isinstance(boxes, torch.Tensor) and boxes.dtype != torch.bfloat16:
        boxes = boxes.numpy(force=True)
    elif not isinstance(boxes, torch.Tensor):
        boxes = np.asarray(boxes)
    if layout == "xywh" or boxes.ndim != 2 or boxes.shape[1] != 4:
        return boxes
    near, far = boxes[:, :2], boxes[:, 2:]
    if layout == "cxcywh":
        near, far = near - 0.5 * far, near + 0.5 * far
    join = torch.hstack if isinstance(boxes, torch.Tensor) else np.hstack
    return join((near, far - near))
