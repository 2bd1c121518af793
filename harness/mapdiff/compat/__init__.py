"""mapdiff behind pycocotools' and torchmetrics' interfaces: change the import, keep the numbers.

from mapdiff.compat import COCO, COCOeval
from mapdiff.compat import MeanAveragePrecision
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use, so that only MeanAveragePrecision imports torch.
_HOMES = {
    "COCO": "coco",
    "COCOeval": "cocoeval",
    "MeanAveragePrecision": "mean_ap",
    "init_as_pycocotools": "replacing",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from mapdiff.compat.coco import COCO as COCO
    from mapdiff.compat.cocoeval import COCOeval as COCOeval
    from mapdiff.compat.mean_ap import MeanAveragePrecision as MeanAveragePrecision
    from mapdiff.compat.replacing import init_as_pycocotools as init_as_pycocotools


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mapdiff.compat' has no attribute {name!r}")
    return getattr(import_module(f"mapdiff.compat.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
