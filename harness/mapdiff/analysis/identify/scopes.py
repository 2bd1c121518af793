"""The parts of a data set that a paper may have scored without saying so."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from mapdiff.analysis.slices import Slice
from mapdiff.data.arrays import Flags
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import counted
from mapdiff.protocols import resolve
from mapdiff.protocols.class_lists import CLASS_LISTS
from mapdiff.protocols.values import class_key


@dataclass(frozen=True, eq=False)
class Scope:
    """Some images and classes, each marked by a flag."""

    name: str  # such as "the 17 classes with detections"
    images: Flags
    classes: Flags
    is_official: bool = False  # the benchmark itself gives figures for it

    def selection(self, data: Dataset) -> dict[str, list[str]]:
        """The values of `--only-images` and `--only-classes` that pick the same."""
        options = {
            "only_images": (data.images.names, self.images),
            "only_classes": (data.classes, self.classes),
        }
        return {
            option: list(compress(names, keep))
            for option, (names, keep) in options.items()
            if not keep.all()
        }


def scopes_of(data: Dataset, slices: Sequence[Slice]) -> list[Scope]:
    """The classes and images that have detections, a benchmark's single classes, and the slices."""
    every_image, every_class = np.ones(len(data.images), bool), np.ones(len(data.classes), bool)
    images = np.bincount(data.detections.image, minlength=len(data.images)) > 0
    classes = np.bincount(data.detections.label, minlength=len(data.classes)) > 0
    scopes = [
        Scope(f"the class {name}", every_image, keep, is_official=True)
        for name, keep in _benchmark_classes(data)
    ]
    some_images, some_classes = counted(images.sum(), "image"), counted(classes.sum(), "class")
    scopes += [
        Scope(f"the {some_classes} with detections", every_image, classes),
        Scope(f"the {some_images} with detections", images, every_class),
        Scope(f"the {some_classes} and {some_images} with detections", images, classes),
    ]
    scopes += [Scope(f"the slice {each.name}", each.keep, every_class) for each in slices]

    # A scope is worth trying if it has objects, and others than the whole and each earlier scope.
    objects = data.objects
    seen = {np.full(len(objects), flag).tobytes() for flag in (True, False)}
    distinct = []
    for scope in scopes:
        kept = (scope.images[objects.image] & scope.classes[objects.label]).tobytes()
        if kept not in seen:
            seen.add(kept)
            distinct.append(scope)
    return distinct


def _benchmark_classes(data: Dataset) -> list[tuple[str, Flags]]:
    """Each class that the benchmark ranks on its own."""
    if not data.benchmark:
        return []
    ranked = CLASS_LISTS[resolve(data.benchmark).protocol.class_list].names
    names = np.array(data.classes)
    return [(name, names == name) for name in data.classes if class_key(name) in ranked]
