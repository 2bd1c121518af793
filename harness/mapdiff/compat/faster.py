"""faster-coco-eval's evaluator with mapdiff's matching. Its summary and its other methods stay."""

from copy import deepcopy
from typing import Any

from faster_coco_eval.core import COCOeval_faster as RealEvaluator

from mapdiff.compat.cocoeval import COCOeval
from mapdiff.compat.run import GEOMETRIES


class _Evaluator(COCOeval):
    _looks_up_ids = False


class COCOeval_faster(RealEvaluator):  # type: ignore[misc]
    """Options that pycocotools lacks, such as `lvis_style`, are left to the real class."""

    _evaluator: _Evaluator | None = None

    def evaluate(self) -> None:
        self._evaluator = None
        if not self._is_plain():
            super().evaluate()
            return
        self._evaluator = evaluator = _Evaluator(None, self.cocoDt, self.params.iouType)
        evaluator.cocoGt, evaluator.params = self.cocoGt, self.params
        evaluator.evaluate()
        evaluator.accumulate()
        self.eval, self._paramsEval = evaluator.eval, deepcopy(self.params)

    @property
    def ious(self) -> Any:
        return self._ious if self._evaluator is None else self._evaluator.ious

    @ious.setter
    def ious(self, ious: Any) -> None:
        self._ious = ious

    # These three read `eval["matched"]`, which only the real class makes.

    @property
    def extended_metrics(self) -> Any:
        self._match_for_real()
        return super().extended_metrics

    def compute_mIoU(self) -> Any:
        self._match_for_real()
        return super().compute_mIoU()

    def math_matches(self) -> None:
        self._match_for_real()
        super().math_matches()

    def _match_for_real(self) -> None:
        if self._evaluator is not None:
            self._evaluator = None
            super().evaluate()
            super().accumulate()

    def _is_plain(self) -> bool:
        has_options = self.lvis_style or self.extra_calc or self.separate_eval or not self.use_area
        is_known = self.params.iouType in GEOMETRIES and self.params.useCats
        return bool(is_known and not has_options and type(self) is COCOeval_faster)
