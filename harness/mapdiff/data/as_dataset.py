"""What the verbs accept as data."""

import os

from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError


def as_dataset(data: object) -> Dataset:
    """The Dataset itself, or that of an object with a `to_dataset()` method.

    Raises:
        InputError: It is neither. The message says how to make one.
    """
    if isinstance(data, Dataset):
        return data
    convert = getattr(data, "to_dataset", None)
    if callable(convert) and isinstance(converted := convert(), Dataset):
        return converted
    if isinstance(data, str | os.PathLike):
        given = f"the path {os.fspath(data)!r}"
    else:
        given = f"a value of type {type(data).__name__}"
    raise InputError(
        "usage",
        f"A Dataset is needed here, not {given}. Make one with"
        " mapdiff.load(ground_truth, detections).",
    )
