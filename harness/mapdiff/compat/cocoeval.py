"""pycocotools' COCOeval, on mapdiff's matcher and curves."""

from copy import copy
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
from pycocotools.coco import COCO as RealCOCO
from pycocotools.cocoeval import COCOeval as RealCOCOeval

from mapdiff.compat import summary
from mapdiff.compat.arrays import Arrays
from mapdiff.compat.coco import unread_of
from mapdiff.compat.datasets import Scope, read_scope, whole_dataset
from mapdiff.compat.eval_images import Entry, all_entries, entries_of, tables_of
from mapdiff.compat.faults import matching_fault
from mapdiff.compat.run import GEOMETRIES, Run, thresholds_of
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.integrations.batches import frame_of
from mapdiff.integrations.warning import misreading_of, warn
from mapdiff.io.annotations import Category

_STEPS = ("_prepare", "computeIoU", "computeOks", "evaluateImg")
_LOOKUPS = ("getAnnIds", "loadAnns", "annToRLE")  # by which `_prepare` reads a COCO object
_BUILT_ON_USE = ("evalImgs", "ious", "eval", "_gts", "_dts")
_ABOUT_BOXES = "COCO's boxes are x, y, width and height, in the original image's pixels."
_REMEDIES = {
    "--geometry box": 'iouType="bbox"',
    "--geometry rotated": "each bbox as four numbers",
    "--sigmas": "params.kpt_oks_sigmas",
    "--image-sizes": "each image a width and a height",
}
_NO_AREAS = (
    "Some annotations have no area, on which pycocotools fails. That of the box or mask stands in,"
    " and decides size ranges and OKS. [area-missing]"
)


class COCOeval(RealCOCOeval):  # type: ignore[misc]
    """A subclass of `pycocotools.cocoeval.COCOeval` with the same numbers, its faults included.

    `params`, `evaluate`, `accumulate`, `summarize` and `stats` are used as there. `eval`, `evalImgs`
    and `ious` are built when they are first read. An `InputWarning` says when the input seems
    misread, or when a fault has changed the number. mapdiff's verbs take the object as their data.

    Args:
        cocoGt: The ground truth: mapdiff's `COCO` or pycocotools' own.
        cocoDt: The results, from its `loadRes`.
        iouType: `bbox`, `segm` or `keypoints`.

    Example:
        >>> from mapdiff.compat import COCO, COCOeval
        >>> labels, results = demo_files()
        >>> ground_truth = COCO(labels)
        >>> run = COCOeval(ground_truth, ground_truth.loadRes(results), "bbox")
        >>> run.evaluate()
        >>> run.accumulate()
        >>> run.summarize()
         Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = 0.528
        ...
    """

    _looks_up_ids = True
    _run: Run | None = None  # None before `evaluate`, and where pycocotools' own steps are taken
    _arrays: Arrays | None = None  # None before `accumulate`
    _is_joined = False  # whether the `evalImgs` that were accumulated are the caller's own
    _has_warned_of_fault = False
    _objects_examined: float = (
        0  # the most that the doctor has seen at once; infinite once it objects
    )

    def __init__(self, cocoGt: Any = None, cocoDt: Any = None, iouType: str = "segm") -> None:
        if iouType not in GEOMETRIES:
            raise InputError(
                "usage", f"iouType is one of {', '.join(GEOMETRIES)}, not {iouType!r}."
            )
        if cocoGt is not None:
            _require_coco("cocoGt", cocoGt)
        super().__init__(cocoGt, cocoDt, iouType)

    def evaluate(self) -> None:
        """Match the results to the ground truth, under `params`."""
        if self._has_own_steps():
            super().evaluate()
            return
        params = self.params
        if getattr(params, "useSegm", None) is not None:
            params.iouType = "segm" if params.useSegm == 1 else "bbox"
        params.imgIds = _distinct(params.imgIds)
        if params.useCats:
            params.catIds = _distinct(params.catIds)
        params.maxDets = sorted(params.maxDets)
        self._prepare()
        self._paramsEval = _copy_of(params)

    def accumulate(self, p: Any = None) -> None:
        """Trace the curves: of the last `evaluate`, or of `evalImgs` if those were read or set."""
        params, run = self.params if p is None else p, self._run
        if not self._paramsEval:
            raise InputError("usage", "Call evaluate() before accumulate().")
        if not params.useCats:
            params.catIds = [-1]
        if run and "evalImgs" not in vars(self) and _same_layout(params, run.params):
            place = run.thresholds.place
            self._arrays = Arrays(run.tables, place, params.recThrs, params.maxDets, run.cap)
        else:
            self._arrays = self._arrays_from_entries(params)
            self._is_joined = run is not None and list(self._paramsEval.imgIds) != run.params.imgIds
        sizes = (params.iouThrs, params.recThrs, params.catIds, params.areaRng, params.maxDets)
        date = datetime.now().isoformat(" ", "seconds")
        self._about = {"params": params, "counts": list(map(len, sizes)), "date": date}
        self.__dict__.pop("eval", None)

    def summarize(self) -> None:
        """Print pycocotools' summary, and keep its numbers in `stats`."""
        arrays = vars(self).get("eval", self._arrays)
        if not arrays:
            raise InputError("usage", "Call accumulate() before summarize().")
        if self._paramsEval and not set(self.params.maxDets) <= set(self._paramsEval.maxDets):
            arrays = self.eval  # which has -1 for the caps that were not evaluated
        lines = summary.lines_of(self.params)
        self.stats = summary.stats_of(lines, self.params, arrays)
        for line, value in zip(lines, self.stats, strict=True):
            print(line.text(self.params, value))
        for message in summary.faults_of(lines, self.params, arrays):
            warn(message)

    def to_dataset(self) -> Dataset:
        """The images and classes of `params` as a Dataset. The verbs call this.

        Raises:
            InputError: There are no results, or only those of a loop's last batch.
        """
        _require_coco("cocoGt", self.cocoGt)
        _require_coco("cocoDt", self.cocoDt)
        if self._is_joined:
            raise InputError(
                "usage",
                "This COCOeval was fed a batch at a time, and holds only the last one's boxes. Feed"
                " the batches to mapdiff.Accumulator(keep_boxes=True) too, and pass that.",
            )
        # Under useCats=0, `accumulate` overwrites the list of classes.
        is_overwritten = self._run and not self.params.useCats and self.params.catIds == [-1]
        params = self._run.params if self._run and is_overwritten else self.params
        return whole_dataset(self.cocoGt, self.cocoDt, _scope_of(params))

    @cached_property
    def eval(self) -> dict[str, Any]:
        """`precision`, `recall` and `scores`, with the `params` that they are for."""
        if self._arrays is None:
            return {}
        classes, areas, caps = self._about["counts"][2:]
        return self._about | self._arrays.in_full(classes, areas, caps)

    @cached_property
    def evalImgs(self) -> list[Entry | None]:
        """What became of each object and detection: by class, then area range, then image."""
        return all_entries(self._run) if self._run else []

    @cached_property
    def ious(self) -> dict[tuple[Any, Any], Any]:
        """For each image id and class id, the IoU of each detection with each object."""
        return self._all_ious() if self._run else {}

    # The steps below are those that DETR's evaluator and others call one by one.

    def _prepare(self) -> None:
        self._run = self._arrays = None
        if self._has_own_steps():
            super()._prepare()
            return
        _require_coco("cocoGt", self.cocoGt)
        _require_coco("cocoDt", self.cocoDt)
        params = _copy_of(self.params)
        try:
            scored = read_scope(self.cocoGt, self.cocoDt, _scope_of(params), self._looks_up_ids)
        except InputError as error:
            raise InputError(error.code, _in_pycocotools_words(error.message)) from None
        self._run = Run(scored.data, params, scored.detection_ids)
        self._memo: dict[Any, Any] = {}
        self._is_joined = False
        for name in _BUILT_ON_USE:
            self.__dict__.pop(name, None)
        if scored.lacks_areas:
            warn(_NO_AREAS)
        self._warn_of_input(self._run)

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        if self._run is None:
            return super().computeIoU(imgId, catId)
        return self._all_ious().get((imgId, catId), [])

    def computeOks(self, imgId: Any, catId: Any) -> Any:
        if self._run is None:
            return super().computeOks(imgId, catId)
        return self._all_ious().get((imgId, catId), [])

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: int) -> Entry | None:
        if self._run is None:
            return super().evaluateImg(imgId, catId, aRng, maxDet)
        key = (*aRng, maxDet)
        if key not in self._memo:
            run, ranges = self._run, list(map(tuple, self._run.params.areaRng))
            if tuple(aRng) not in ranges or maxDet != run.cap:
                params = copy(run.params)
                params.areaRng, params.maxDets, ranges = [aRng], [maxDet], [tuple(aRng)]
                run = Run(run.data, params, run.detection_ids)
            entries = entries_of(run, ranges.index(tuple(aRng))).values()
            self._memo[key] = {(each["image_id"], each["category_id"]): each for each in entries}
        return self._memo[key].get((imgId, catId))

    @cached_property
    def _gts(self) -> Any:
        return self._records()._gts

    @cached_property
    def _dts(self) -> Any:
        return self._records()._dts

    def _records(self) -> Any:
        """pycocotools' lists of annotations by image and class, for subclasses that read them."""
        if self._run is None:
            return RealCOCOeval()
        if "records" not in self._memo:
            real = self._memo["records"] = RealCOCOeval()
            real.cocoGt, real.cocoDt, real.params = self.cocoGt, self.cocoDt, self._run.params
            real._prepare()
        return self._memo["records"]

    def _all_ious(self) -> dict[tuple[Any, Any], Any]:
        assert self._run is not None
        if "ious" not in self._memo:
            self._memo["ious"] = self._run.ious()
        return self._memo["ious"]

    def _has_own_steps(self) -> bool:
        """Whether a subclass or a patch changes matching, which only pycocotools' loops honour."""
        if _has_own_lookups(self.cocoGt) or _has_own_lookups(self.cocoDt):
            return True
        steps = (getattr(getattr(self, name), "__func__", None) for name in _STEPS)
        return any(own is not usual for own, usual in zip(steps, _USUAL_STEPS, strict=True))

    def _warn_of_input(self, run: Run) -> None:
        """Each warning at most once, since a loop evaluates every one of its batches."""
        if not self._has_warned_of_fault:
            as_listed = None
            if self._looks_up_ids and (_shares_ids(self.cocoGt) or _shares_ids(self.cocoDt)):
                as_listed = read_scope(self.cocoGt, self.cocoDt, _scope_of(run.params), False).data
            if fault := matching_fault(run, as_listed):
                self._has_warned_of_fault = True
                warn(fault)
        if len(run.data.objects) > self._objects_examined:
            self._objects_examined = len(run.data.objects)
            if message := misreading_of(run.data, _ABOUT_BOXES):
                self._objects_examined = np.inf
                warn(message)

    def _arrays_from_entries(self, params: Any) -> Arrays:
        """As in pycocotools, an item of `params` that was evaluated stands for its place."""
        evaluated, entries = self._paramsEval, self.evalImgs
        labels = _places(params.catIds, evaluated.catIds if evaluated.useCats else [-1])
        areas = _places(map(tuple, params.areaRng), map(tuple, evaluated.areaRng))
        images = _places(params.imgIds, evaluated.imgIds)
        caps = [cap for cap in params.maxDets if cap in evaluated.maxDets]
        frame = frame_of(images, [Category(label) for label in labels])
        thresholds, tables = thresholds_of(params.iouThrs), []
        for area in areas:
            starts = [(k * len(evaluated.areaRng) + area) * len(evaluated.imgIds) for k in labels]
            by_class = [[entries[start + image] for image in images] for start in starts]
            tables.append(tables_of(frame, by_class, thresholds))
        return Arrays(tables, thresholds.place, params.recThrs, caps, None)

    def __str__(self) -> str:
        lines = summary.lines_of(self.params) if len(self.stats) else []
        texts = (line.text(self.params, v) for line, v in zip(lines, self.stats, strict=False))
        return "\n".join(texts) or repr(self)


_USUAL_STEPS = [getattr(COCOeval, name) for name in _STEPS]


def _has_own_lookups(coco: Any) -> bool:
    """Whether a subclass of COCO, or a patch, changes which annotations are scored."""
    return isinstance(coco, RealCOCO) and any(
        getattr(getattr(coco, name), "__func__", None) is not getattr(RealCOCO, name)
        for name in _LOOKUPS
    )


def _require_coco(name: str, value: Any) -> None:
    if not hasattr(value, "getImgIds"):
        wanted = f"{name} takes a COCO object, from COCO(file) or its loadRes"
        raise InputError("usage", f"{wanted}, not a value of type {type(value).__name__}.")


def _in_pycocotools_words(message: str) -> str:
    """A reader's message, with what to do here in place of the command line's options."""
    for option, remedy in _REMEDIES.items():
        message = message.replace(option, remedy)
    return message


def _distinct(ids: Any) -> list[Any]:
    """Sorted, as NumPy's scalars. Asked for nothing more, `unique` takes 15 ms to import a module."""
    return list(np.unique(ids, return_counts=True)[0])


def _copy_of(params: Any) -> Any:
    """Deep enough that no later change reaches it, and far quicker than `deepcopy`."""
    twin = copy(params)
    vars(twin).update({name: copy(value) for name, value in vars(params).items()})
    twin.areaRng = [list(each) for each in params.areaRng]
    return twin


def _scope_of(params: Any) -> Scope:
    if params.iouType not in GEOMETRIES:
        message = f"iouType is one of {', '.join(GEOMETRIES)}, not {params.iouType!r}."
        raise InputError("usage", message)
    image_ids, class_ids = (np.asarray(ids).tolist() for ids in (params.imgIds, params.catIds))
    sigmas = params.kpt_oks_sigmas if params.iouType == "keypoints" else None
    return Scope(GEOMETRIES[params.iouType], image_ids, class_ids, bool(params.useCats), sigmas)


def _same_layout(params: Any, evaluated: Any) -> bool:
    """Whether `params` still lists what was evaluated. Its levels of recall are free to change."""
    names = ["imgIds", "iouThrs", "areaRng", "maxDets", "useCats"]
    if params.useCats:
        names.append("catIds")
    return all(np.array_equal(getattr(params, name), getattr(evaluated, name)) for name in names)


def _shares_ids(coco: Any) -> bool:
    unread = unread_of(coco)
    return unread is None and len(coco.anns) < len(coco.dataset.get("annotations", ()))


def _places(items: Any, evaluated: Any) -> list[int]:
    known = set(evaluated)
    return [place for place, item in enumerate(items) if item in known]
