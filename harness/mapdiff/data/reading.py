"""How the ground truth and the detections were understood and joined."""

from dataclasses import dataclass, field
from pathlib import Path

from mapdiff.data.messages import counted
from mapdiff.data.shapes import PLURALS

# What `--classes` takes, besides pairs such as 0=cat,1=dog.
CLASS_JOINS = {
    "names": "by name",
    "anycase": "by name, in any letter case",
    "any": "as one class",
    "ids": "by id",
    "from0": "counted from 0",
    "from1": "counted from 1",
    "ids+1": "by id, plus 1",
    "ids-1": "by id, minus 1",
    "coco91": "by COCO's ids, with their gaps",
    "coco80": "counted from 0 over COCO's 80",
    "voc0": "counted from 0 over VOC's 20",
    "voc1": "counted from 1 over VOC's 20",
    "alphabetical0": "counted from 0 in alphabetical order",
    "alphabetical1": "counted from 1 in alphabetical order",
}
# What fractions are scaled by where no image's size is known. It is a power of two, so that scaling
# rounds nothing, and small enough for COCO's range of all areas.
UNSIZED_SIDE = 2.0**16
_IMAGE_JOINS = {"names": "by name", "ids": "by id"}


@dataclass(frozen=True)
class Reading:
    """Decided once by `mapdiff.load`, shown with every result, and stored in a baseline.

    Each text field is the value of the option of that name, or empty where it does not apply.
    All are empty in a Dataset that `load` did not make.
    """

    geometry: str = ""
    split: str = ""
    join_images: str = ""
    classes: str = ""
    boxes: str = ""
    units: str = ""
    gt_boxes: str = ""
    gt_units: str = ""
    score_column: str = ""
    angles: str = ""
    gt_angles: str = ""
    # `classes` in one form for each map from numbers to classes, whatever --class-names was.
    class_map: str = ""
    # Detections on an image that the labels lack are false positives, and are not left out.
    background_images: bool = False
    # What a subset has kept, if not all: the classes' names, and the number of images.
    only_classes: tuple[str, ...] = ()
    only_images: int = 0

    # Facts about the input, which are no decisions.
    saved_by_yolo: bool = field(default=False, compare=False)  # only YOLO tools write that form
    lists_images: bool = field(default=True, compare=False)  # the detections added no image
    lists_classes: bool = field(default=True, compare=False)  # the detections added no class
    has_pixels: bool = field(default=True, compare=False)  # False: no size or area is meaningful
    boxes_by_request: bool = field(default=False, compare=False)  # unasked, outlines are scored
    plain_coco: bool = field(default=False, compare=False)  # two COCO files, taken as written
    sources: tuple[Path | None, Path | None] = field(default=(None, None), compare=False)

    @property
    def words(self) -> tuple[str, ...]:
        """The options that pin this Reading. Added to the command, they change nothing."""
        options = {
            "--geometry": self.geometry,
            "--split": self.split,
            "--join-images": self.join_images,
            "--classes": self.classes,
            "--boxes": self.boxes,
            "--units": self.units,
            "--gt-boxes": self.gt_boxes,
            "--gt-units": self.gt_units,
            "--score-column": self.score_column,
            "--angles": self.angles,
            "--gt-angles": self.gt_angles,
        }
        return tuple(word for pair in options.items() if pair[1] for word in pair)

    def to_dict(self) -> dict[str, str]:
        """Each decision by name. Baselines store this, so its keys and values never change."""
        if not self.geometry:
            return {}
        decisions = {
            "geometry": self.geometry,
            "split": self.split,
            "images": self.join_images,
            "unknown_images": "background" if self.background_images else "skipped",
            "classes": self.class_map,
            "boxes": self.boxes,
            "units": self.units,
            "gt_boxes": self.gt_boxes,
            "gt_units": self.gt_units,
            "score_column": self.score_column,
            "angles": self.angles,
            "gt_angles": self.gt_angles,
            "only_classes": ",".join(sorted(self.only_classes)),
            "only_images": counted(self.only_images, "image") if self.only_images else "",
        }
        return {name: value for name, value in decisions.items() if value}

    def __str__(self) -> str:
        """One line for the terminal."""
        if not self.geometry:
            return ""
        own = f"{self.boxes or PLURALS[self.geometry]} in {self.units}"
        labels = f"{self.gt_boxes or PLURALS[self.geometry]} in {self.gt_units}"
        parts = [f"split {self.split}"] if self.split else []
        parts.append(f"images {_IMAGE_JOINS.get(self.join_images, f'by {self.join_images}')}")
        pairs = f"as {self.classes}" if len(self.classes) < 40 else "by pairs"
        parts.append(f"classes {CLASS_JOINS.get(self.classes, pairs)}")
        parts.append(own if own == labels else f"labels {labels}, detections {own}")
        for side, unit in (("labels'", self.gt_angles), ("detections'", self.angles)):
            if unit not in ("", "radians"):
                parts.append(f"{side} angles in {unit}")
        return "; ".join(parts)
