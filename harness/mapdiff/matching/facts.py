"""What a data set has for each convention to act on. Protocols that differ only in idle ones are one."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mapdiff.data.dataset import BoxRows, Dataset
from mapdiff.matching.annotations import POSSIBLE_AREA, without_duplicates
from mapdiff.matching.classes import region_rows
from mapdiff.protocols.protocol import CONVENTIONS, Protocol

ROWS_PER_BLOCK = 1 << 14


class Facts:
    """Counts of what conventions act on, each taken when first asked for."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.crowds = int(data.objects.crowd.sum())
        self.difficult = int(data.objects.difficult.sum())
        self.ignored = int(data.objects.ignore.sum())
        self.zero_ids = int((data.objects.id == 0).sum())
        self.repeated_ids = int((data.objects.last_with_id != data.objects.position).sum())
        self.ids_sort_otherwise = bool((np.diff(data.images.id_rank) < 0).any())

    @cached_property
    def duplicates(self) -> int:
        kept, _ = without_duplicates(self.data.objects, by_outline=False)
        return len(self.data.objects) - len(kept)

    @cached_property
    def most_detections(self) -> int:
        """On one image."""
        bounds = np.searchsorted(self.data.detections.image, np.arange(len(self.data.images) + 1))
        return int(np.diff(bounds).max(initial=0))

    @cached_property
    def lowest_score(self) -> float:
        return float(self.data.detections.score.min(initial=np.inf))

    @cached_property
    def degenerate(self) -> int:
        objects, detections = self.data.objects, self.data.detections
        odd = (
            (detections.boxes.sides <= 0).any(axis=0)
            | (detections.area <= 0)
            | (detections.area > POSSIBLE_AREA[1])
        )
        return int(odd.sum() + ((objects.area <= 0) | (objects.area > POSSIBLE_AREA[1])).sum())

    def outside(self, rows: BoxRows, by: float = 0) -> int:
        """Boxes that reach past their image's edge."""
        limit, count = self.data.images.size + by, 0
        for start in range(0, len(rows), ROWS_PER_BLOCK):
            block = slice(start, start + ROWS_PER_BLOCK)
            boxes, size = rows.boxes[block], limit.take(rows.image[block], axis=1)
            near, far = boxes.near, boxes.far
            beyond = (near < -by) | (far < -by) | (near > size) | (far > size)
            count += int(np.count_nonzero(beyond[0] | beyond[1]))
        return count

    @cached_property
    def clipped(self) -> int:
        return self.outside(self.data.objects) + self.outside(self.data.detections)

    def simplest(self, protocol: Protocol) -> Protocol:
        """The protocol with each convention that has nothing to act on at its default.

        Every metric has the same value under both.
        """
        idle = {
            name: convention.default
            for name, convention in CONVENTIONS.items()
            if getattr(protocol, name) != convention.default and self._is_idle(name, protocol)
        }
        return replace(protocol, **idle) if idle else protocol

    def _is_idle(self, name: str, protocol: Protocol) -> bool:
        """False is always safe: it only costs work that could have been shared."""
        if self.data.geometry not in CONVENTIONS[name].geometries:
            return True
        unrounded = protocol.rounding == "no"
        uncopied = not self.repeated_ids or protocol.ids in ("unused", "zero")
        if name == "crowd":
            return not self.crowds and not len(region_rows(self.data, protocol))
        if name == "difficult":
            return not self.difficult and protocol.subsets == "none"
        if name == "ignore":
            return not self.ignored
        if name == "ids":
            return not (self.zero_ids or self.repeated_ids or self.ids_sort_otherwise)
        if name in ("cap", "cap_per"):
            return self._is_cap_idle(protocol)
        if name == "min_score":
            floor = protocol.min_score
            return unrounded and floor is not None and floor <= self.lowest_score
        if name == "judged":
            federation = self.data.federation
            is_federated = federation.listed.any() or len(federation.partial) > 0
            return protocol.judged != "with-objects" and not is_federated
        if name == "duplicates":
            plain_classes = protocol.any_class == "no"
            return uncopied and plain_classes and not self.duplicates
        if name == "degenerate":
            return unrounded and protocol.mask_area == "box" and not self.degenerate
        if name == "clip":
            return unrounded and uncopied and protocol.clip != "inside" and not self.clipped
        return False

    def _is_cap_idle(self, protocol: Protocol) -> bool:
        # Metrics with a lower cap of their own still need to know what it applies to.
        if protocol.cap_per == "file" or protocol.headline_cap is not None:
            return False
        if protocol.cap_per == "dataset":
            return protocol.cap is not None and protocol.cap.limit >= len(self.data.detections)
        return protocol.cap is None or protocol.cap.limit >= self.most_detections
