"""Ground truth and detections as immutable columns, on one dense numbering of images and classes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import numpy as np

from mapdiff.data.arrays import Flags, Floats, Ints, sort_stably
from mapdiff.data.attributes import Attributes
from mapdiff.data.boxes import Boxes
from mapdiff.data.messages import Finding, counted
from mapdiff.data.reading import UNSIZED_SIDE, Reading
from mapdiff.data.shapes import PLURALS, Geometry, Shapes

Rows = TypeVar("Rows", bound="BoxRows")


@dataclass(frozen=True, eq=False)
class BoxRows:
    """Row-aligned columns. `position` is a row's place in its source, which some tools go by."""

    image: Ints
    label: Ints
    boxes: Boxes
    position: Ints
    shapes: Shapes | None = field(default=None, kw_only=True)  # what overlaps, if not the boxes

    def __post_init__(self) -> None:
        for column in vars(self).values():
            if isinstance(column, np.ndarray):
                column.flags.writeable = False

    def __len__(self) -> int:
        return len(self.image)

    def __getitem__(self: Rows, rows: Ints | slice) -> Rows:
        columns = {f.name: getattr(self, f.name) for f in fields(self)}
        picked: dict[str, Any] = {
            name: column.take(rows) if isinstance(column, Attributes) else column[rows]
            for name, column in columns.items()
            if column is not None
        }
        return replace(self, **picked)

    def where(self: Rows, keep: Flags) -> Rows:
        return self if keep.all() else self[np.flatnonzero(keep)]

    def by_image(self: Rows) -> Rows:
        """The rows in order of image, and as they stand within an image."""
        ordered = (self.image[1:] >= self.image[:-1]).all()
        return self if ordered else self[sort_stably(self.image)[1]]

    def span(self, images: range) -> slice:
        """The rows of consecutive images."""
        return slice(*np.searchsorted(self.image, [images.start, images.stop]).tolist())


@dataclass(frozen=True, eq=False)
class Objects(BoxRows):
    area: Floats  # as annotated: it decides the size range, and may be a mask's
    crowd: Flags
    difficult: Flags
    ignore: Flags
    id: Ints  # the annotation id
    last_with_id: Ints  # the position of the source's last annotation with that id
    outline: Ints  # equal for boxes drawn around the same polygon; 0 for a plain box
    attributes: Attributes = field(default_factory=Attributes, kw_only=True)


@dataclass(frozen=True, eq=False)
class Detections(BoxRows):
    score: Floats
    # Where a caller of pycocotools' interface gives areas, they decide the size ranges.
    stated_area: Floats | None = field(default=None, kw_only=True)

    @property
    def area(self) -> Floats:
        if self.stated_area is not None:
            return self.stated_area
        return (self.shapes or self.boxes).area


@dataclass(frozen=True, eq=False)
class Images:
    names: tuple[str, ...]
    size: Floats  # two rows, width and height; infinite where unknown
    ids: tuple[int, ...]  # the source's own if they are all whole numbers, or else from 1
    id_rank: Ints  # place among the sorted ids as spelled, where "10" comes before "9"
    attributes: Attributes = field(default_factory=Attributes)
    files: Sequence[str | None] = ()  # where the labels' reader found each image, if it found any

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True, eq=False)
class Federation:
    """What a federated data set (LVIS, Open Images) says about its own coverage."""

    listed: Flags  # by image: it names the classes that were checked on it
    verified: Ints  # groups that were checked, besides those that have objects
    partial: Ints  # groups in which some objects are not annotated
    frequency: tuple[str, ...]  # by class: "r", "c", "f", or "" where not given


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What every verb works on. Objects and detections are in order of image."""

    images: Images
    classes: tuple[str, ...]
    class_ids: tuple[int, ...]
    objects: Objects
    detections: Detections
    federation: Federation
    findings: tuple[Finding, ...] = ()
    geometry: Geometry = "box"
    reading: Reading = Reading()
    benchmark: str = ""  # the preset of the benchmark that the files belong to, such as "kitti"
    # Left out of a subset, but kept because KITTI's rules read them when they score the others.
    unscored_classes: tuple[str, ...] = ()
    # The labels of the classes that subsets removed. Nothing scores them, and `label` means nothing.
    removed_objects: tuple[Objects, ...] = ()
    # Left out of a subset, and gone. A protocol may still give one of them a threshold.
    dropped_classes: tuple[str, ...] = ()

    @property
    def scored_classes(self) -> Flags:
        """By class: False for one of `unscored_classes`."""
        return np.array([name not in self.unscored_classes for name in self.classes], bool)

    def group(self, rows: BoxRows) -> Ints:
        """One number for each image and class: matching never crosses groups."""
        return rows.image * len(self.classes) + rows.label

    def crowd_regions(self) -> int:
        """The number of crowds. An ignore region is a crowd of each class, but counts once."""
        crowds = self.objects.where(self.objects.crowd)
        return len(set(zip(crowds.image.tolist(), *crowds.boxes.values.tolist(), strict=True)))

    def in_user_units(self, boxes: Boxes) -> Boxes:
        """Some of its boxes for showing: in pixels, or in fractions if no image's size is known."""
        if self.reading.has_pixels:
            return boxes
        return Boxes(boxes.values / UNSIZED_SIDE, boxes.has_corners)

    def objects_by_image(self) -> Ints:
        """The counts that users are shown: a benchmark's ignore region is one, not one a class."""
        objects = self.objects
        is_counted = self.scored_classes[objects.label]
        if self.benchmark:
            crowds = np.flatnonzero(is_counted & objects.crowd)
            regions = np.vstack([objects.image[crowds], objects.boxes[crowds].values])
            is_counted[crowds] = False
            is_counted[crowds[np.unique(regions, axis=1, return_index=True)[1]]] = True
        return np.bincount(objects.image[is_counted], minlength=len(self.images))

    def subset(
        self, images: Iterable[Any] | None = None, classes: Iterable[Any] | None = None
    ) -> "Dataset":
        """The same data with only some images or classes, as pycocotools' `imgIds` and `catIds` give.

        Args:
            images: File names, stems or ids; or a boolean for each image. By default, all.
            classes: Names; or a boolean for each class. By default, all.

        Returns:
            A new Dataset, with a finding that says what was left out.

        Raises:
            InputError: A name is unknown, or nothing is left.

        Example:
            >>> len(load(*demo_files()).subset(classes=["car", "bus"]).classes)
            2
        """
        from mapdiff.data.subset import subset

        return subset(self, images=images, classes=classes)

    def __str__(self) -> str:
        parts = {
            "image": len(self.images),
            "class": int(self.scored_classes.sum()),
            "object": int(self.objects_by_image().sum()),
            "detection": int(self.scored_classes[self.detections.label].sum()),
        }
        counts = ", ".join(counted(count, noun) for noun, count in parts.items())
        return counts if self.geometry == "box" else f"{counts}, as {PLURALS[self.geometry]}"

    def __repr__(self) -> str:
        return f"<Dataset: {self}>"
