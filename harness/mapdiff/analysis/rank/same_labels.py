"""Models can be compared only if they were scored against the same ground truth."""

from collections.abc import Mapping

from mapdiff.analysis.digest import differing_parts, label_digests
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import PLURALS


def require_same_labels(models: Mapping[str, Dataset]) -> None:
    """Check that each model has the first one's ground truth, row for row.

    Raises:
        InputError: The geometry, the images, an object or its class differs. The message says which.
    """
    (first_name, first), *others = models.items()
    first_digests = label_digests(first)
    for name, data in others:
        if data.geometry != first.geometry:
            raise InputError(
                "geometry",
                f"{first_name} is scored as {PLURALS[first.geometry]} and {name} as"
                f" {PLURALS[data.geometry]}. Give --geometry.",
            )
        parts = differing_parts(first_digests, label_digests(data))
        if not parts and _list_other_images(first, data):
            parts = ["images"]
        if parts:
            what = "the objects or their classes" if parts == ["objects"] else ", ".join(parts)
            raise InputError(
                "split",
                f"{first_name} and {name} are not scored on the same objects and images. Their"
                f" ground truth differs in: {what}. Load both with the same labels and split.",
            )


def _list_other_images(one: Dataset, other: Dataset) -> bool:
    """Whether the labels differ in images without objects, which the digests leave out."""
    if not (one.reading.lists_images and other.reading.lists_images):
        return False  # the detections brought some in
    return one.images.names != other.images.names
