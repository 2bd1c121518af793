"""Which class of the ground truth each of a model's classes is."""

from typing import NamedTuple

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.annotations import Annotations, Category
from mapdiff.io.joining.assemble import whole_ids
from mapdiff.io.names import CLASS_SPELLINGS, find_ids, find_names


class ClassMap(NamedTuple):
    names: list[str]  # of the model's classes
    categories: list[Category | None]  # the ground truth's for each, or None if it has none
    by: str  # how they were joined, for the printed settings


def keeps_model_numbers(how: str | None) -> bool:
    """Whether this value of --classes says what the model's numbers mean, and so needs them."""
    return how not in (None, "names", "anycase")


def map_classes(
    stated: list[str] | None, declared: list[str] | None, truth: Annotations, how: str | None
) -> ClassMap:
    """Join by name where both sides have names, and otherwise by position.

    Args:
        stated: The names from --class-names.
        declared: The names in the model's file.
        truth: The ground truth.
        how: The value of --classes.
    """
    names = stated or declared or [str(index) for index in range(len(truth.classes))]
    if keeps_model_numbers(how):
        return ClassMap(names, [Category(index) for index in range(len(names))], f"--classes {how}")
    truth_names = [category.name for category in truth.classes]
    labels, by = find_names(names, truth_names, CLASS_SPELLINGS), "name"
    is_named = not _are_placeholders(names) and not _are_placeholders(truth_names)
    if not (stated or declared) or not (is_named or (labels >= 0).all()):
        labels, by = _by_position(len(names), bool(stated or declared), truth), "position"
    elif (labels < 0).all():
        raise InputError(
            "category-unknown",
            f"No class of the model ({examples(names)}) is in {truth.source}"
            f" ({examples(truth_names)}). Give the model's classes in order, under the labels'"
            " names, with --class-names.",
        )
    # A class that has no id gets the one that `convert` would give it, for the saved file.
    categories = [
        category._replace(id=number) if category.id is None else category
        for category, number in zip(truth.classes, whole_ids(list(truth.classes)), strict=True)
    ]
    return ClassMap(names, [categories[label] if label >= 0 else None for label in labels], by)


def _are_placeholders(names: list[str] | list[str | None]) -> bool:
    """Whether these are missing, or are what Ultralytics calls classes that were given no names."""
    return names == ["item"] or all(
        name in (None, str(index), f"class{index}") for index, name in enumerate(names)
    )


def _by_position(count: int, is_count_known: bool, truth: Annotations) -> Ints:
    # YOLO labels without a list of names show only the classes that occur, under their numbers.
    if is_count_known and truth.class_numbers == "positions" and not truth.lists_classes:
        return find_ids(range(count), [category.id for category in truth.classes])
    if count != len(truth.classes):
        raise InputError(
            "category-unknown",
            f"The model has {counted(count, 'class')} and {truth.source} has {len(truth.classes)},"
            " with no names to join them by. Say which is which with --class-names or --classes.",
        )
    return np.arange(count)
