"""Conventions that have nothing to act on in a data set. Protocols that differ only in those are one."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mapdiff.data.dataset import BoxRows, Dataset
from mapdiff.matching.lanes import POSSIBLE_AREA
from mapdiff.matching.prepare import merge_duplicates
from mapdiff.protocols.protocol import MEASURES, Protocol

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
        return len(self.data.objects) - len(
            merge_duplicates(self.data.objects, by_outline=False)[0]
        )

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
        objects, found = self.data.objects, self.data.detections
        odd = (
            (found.boxes.sides <= 0).any(axis=0)
            | (found.area <= 0)
            | (found.area > POSSIBLE_AREA[1])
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
        """The protocol with each inert convention at its default. It gives the same AP."""
        federation, cap, floor = self.data.federation, protocol.cap, protocol.min_score
        as_given = protocol.rounding == "no"
        no_copies = not self.repeated_ids or protocol.ids in ("unused", "zero")
        is_inert = {
            "crowd": lambda: not self.crowds,
            "difficult": lambda: not self.difficult,
            "ignore": lambda: not self.ignored,
            "ids": lambda: not (self.zero_ids or self.repeated_ids or self.ids_sort_otherwise),
            "cap": lambda: not cap or cap.limit >= self.most_detections,
            "cap_per": lambda: not cap or cap.limit >= self.most_detections,
            "min_score": lambda: as_given and floor is not None and floor <= self.lowest_score,
            "judged": lambda: (
                protocol.judged != "with-objects"
                and not (federation.listed.any() or len(federation.partial))
            ),
            "duplicates": lambda: no_copies and not self.duplicates,
            "degenerate": lambda: as_given and not self.degenerate,
            "clip": lambda: as_given and no_copies and not self.clipped,
        }
        is_inert |= {
            name: lambda: True for name, on in MEASURES.items() if self.data.geometry not in on
        }
        default = Protocol()
        changed = [name for name in is_inert if getattr(protocol, name) != getattr(default, name)]
        return replace(
            protocol, **{name: getattr(default, name) for name in changed if is_inert[name]()}
        )
