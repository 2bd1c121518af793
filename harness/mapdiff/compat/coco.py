"""pycocotools' COCO class, with its dictionaries built on first use."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools.coco import COCO as RealCOCO

from mapdiff.compat.unread import Unread, UnreadLabels, UnreadResults
from mapdiff.data.messages import InputError, examples
from mapdiff.parallel import available_workers, run_all

_DICTIONARIES = ("dataset", "anns", "cats", "imgs", "imgToAnns", "catToImgs")


class ForeignResults(InputError, AssertionError):
    """Results on images that the ground truth lacks, for which pycocotools fails an assertion."""


class COCO(RealCOCO):  # type: ignore[misc]
    """A subclass of `pycocotools.coco.COCO` that builds `dataset`, `anns` and the rest on first use.

    A script that only loads and evaluates never pays for them. Once they are built, `COCOeval`
    reads them, so edits count as they do in pycocotools.

    Args:
        annotation_file: A COCO data set in JSON. Without it the object is empty.

    Example:
        >>> from mapdiff.compat import COCO
        >>> labels, results = demo_files()
        >>> len(COCO(labels).loadRes(results).anns) > 0
        True
    """

    def __init__(self, annotation_file: str | PathLike[str] | None = None) -> None:
        if annotation_file is None:
            super().__init__()
        else:
            _make_unread(self, UnreadLabels(Path(annotation_file)))

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        unread = unread_of(self)
        if isinstance(unread, UnreadLabels) and _is_empty(imgIds) and _is_empty(catIds):
            return unread.image_ids()
        return super().getImgIds(imgIds, catIds)

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        unread = unread_of(self)
        if isinstance(unread, UnreadLabels) and all(map(_is_empty, (catNms, supNms, catIds))):
            return unread.category_ids()
        return super().getCatIds(catNms, supNms, catIds)

    def loadRes(self, resFile: Any) -> "COCO":
        """The results as a COCO object: from a file, a list of dicts, or an N x 7 array.

        Raises:
            InputError: A result is on an image that this object lacks. It is an AssertionError too.
        """
        # torchvision and DETR call this as a function, so `self` may be pycocotools' own class.
        if isinstance(resFile, np.ndarray):
            with redirect_stdout(io.StringIO()):
                resFile = self.loadNumpyAnnotations(resFile)
        if not isinstance(resFile, str | PathLike | list):
            wanted = "loadRes takes a path, a list of dicts or an N x 7 array"
            raise InputError("usage", f"{wanted}, not a value of type {type(resFile).__name__}.")
        source, labels = resFile if isinstance(resFile, list) else Path(resFile), unread_of(self)
        tasks: list[Callable[[], Any]] = [partial(UnreadResults, source, self)]
        if labels and isinstance(source, Path):  # decoded while the file comes off the disk
            tasks.append(partial(labels.columns, "box"))
        unread = run_all(tasks, available_workers())[0]
        results = COCO()
        _make_unread(results, unread)
        columns = unread.columns(unread.held[0]) if unread.held else None
        if columns is None:
            _build_dictionaries(results)
        else:
            _refuse_foreign([image.id for image in columns.images], self)
            if labels:
                labels.columns(columns.geometry)
        return results

    def __getattr__(self, name: str) -> Any:
        if name in _DICTIONARIES and unread_of(self):
            _build_dictionaries(self)
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _DICTIONARIES and unread_of(self):
            _build_dictionaries(self)
        super().__setattr__(name, value)


def unread_of(coco: Any) -> Unread | None:
    """What a COCO object holds in place of its dictionaries, unless it has them."""
    return getattr(coco, "__dict__", {}).get("_unread")


def _make_unread(coco: COCO, unread: Unread) -> None:
    for name in _DICTIONARIES:
        coco.__dict__.pop(name, None)
    coco.__dict__["_unread"] = unread
    if type(coco).createIndex is not RealCOCO.createIndex:  # a subclass has more to build
        _build_dictionaries(coco)


def _build_dictionaries(coco: COCO) -> None:
    """Do what pycocotools would have done on loading, without its progress messages."""
    unread = coco.__dict__["_unread"]
    value = unread.value()
    with redirect_stdout(io.StringIO()):
        if isinstance(unread, UnreadResults):
            built = _loaded_results(value, unread.ground_truth)
            coco.__dict__.update({name: getattr(built, name) for name in _DICTIONARIES})
            del coco.__dict__["_unread"]
            return
        if not isinstance(value, dict):
            raise InputError("format", "COCO takes a data set. Results are read by its loadRes.")
        del coco.__dict__["_unread"]
        RealCOCO.__init__(coco)
        coco.dataset = value
        coco.createIndex()


def _loaded_results(records: Any, ground_truth: Any) -> Any:
    if not isinstance(records, list) or not all(isinstance(each, dict) for each in records):
        raise InputError("format", "loadRes takes results: a list with a dict for each detection.")
    if not records:  # pycocotools fails on these
        empty = RealCOCO()
        empty.dataset = {**ground_truth.dataset, "annotations": []}
        empty.createIndex()
        return empty
    _refuse_foreign([record.get("image_id") for record in records], ground_truth)
    return RealCOCO.loadRes(ground_truth, records)


def _refuse_foreign(image_ids: list[Any], ground_truth: Any) -> None:
    if foreign := set(image_ids) - set(ground_truth.getImgIds()):
        message = "Results do not correspond to current coco set: it has no image with the id"
        raise ForeignResults("image-unknown", f"{message} {examples(sorted(map(repr, foreign)))}.")


def _is_empty(value: Any) -> bool:
    return isinstance(value, list | tuple) and not value
