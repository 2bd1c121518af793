"""Making a framework's own imports get mapdiff's classes."""

from importlib import import_module
from importlib.util import find_spec

from mapdiff.compat.coco import COCO
from mapdiff.compat.cocoeval import COCOeval


def init_as_pycocotools() -> None:
    """Make later imports of pycocotools' `COCO` and `COCOeval` get mapdiff's, in this process.

    Call it before importing the framework. If faster-coco-eval is installed, its `COCOeval_faster`,
    which Ultralytics uses, is matched by mapdiff too. `pycocotools.mask` stays as it is, and
    `verify` still runs the real tools, since each has a process of its own.

    Example:
        >>> init_as_pycocotools()  # doctest: +SKIP
        >>> from pycocotools.cocoeval import COCOeval  # doctest: +SKIP
    """
    vars(import_module("pycocotools.coco"))["COCO"] = COCO
    vars(import_module("pycocotools.cocoeval"))["COCOeval"] = COCOeval
    if find_spec("faster_coco_eval"):
        from mapdiff.compat.faster import COCOeval_faster

        vars(import_module("faster_coco_eval"))["COCOeval_faster"] = COCOeval_faster
