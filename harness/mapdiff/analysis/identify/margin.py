"""How far a YOLO validator's printed figure can be from what its saved detections give.

It scores its boxes first. Saving then rounds and clips them, which flips a verdict or two. Before
Ultralytics 8.4.124 it also divided x by the gain of y, although a resized side is rounded up to a whole
pixel, so saved boxes are slightly stretched on most images that are not square.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mapdiff.analysis.identify.search import Scorer, Trial
from mapdiff.data.arrays import Floats
from mapdiff.data.dataset import Dataset, Detections
from mapdiff.evaluation import Evaluation
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.evidence import confident_sample
from mapdiff.protocols import Named
from mapdiff.protocols.catalogue import release_number

_LEAST_MARGIN = 3e-4
_FLIPPED_VERDICTS = 0.2  # two, each at one of ten thresholds
_STRETCH_ALLOWANCE = 1.25  # times what undoing the stretch changes
_USUAL_SIDE = 640


def saving_margins(data: Dataset, trials: Sequence[Trial], stated: float | None) -> Floats:
    """How far each trial may be from each claim, beyond its digits. Trials down, claims across.

    Only YOLO validators get a margin, and unless one is `stated`, only on files that one saved.
    """
    margins = np.zeros((len(trials), len(trials[0].values)))
    tools = [trial.candidate.named.tool for trial in trials]
    is_yolo = np.array([bool(tool and tool.scores_before_saving) for tool in tools])
    if stated is not None:
        margins[is_yolo] = stated
    elif data.reading.saved_by_yolo:
        margins[is_yolo] = max(_LEAST_MARGIN, _FLIPPED_VERDICTS / max(len(data.objects), 50))
        stretches = np.array([_saves_stretched(trial.candidate.named) for trial in trials])
        if stretches.any() and (mended := _unstretched(data)):
            first = trials[int(stretches.argmax())]
            shift = Scorer(Evaluation(mended)).values(first.candidate) - first.values
            margins[stretches] += _STRETCH_ALLOWANCE * np.nan_to_num(np.abs(shift))
    return margins


def _saves_stretched(named: Named) -> bool:
    if not named.tool or not named.tool.scores_before_saving:
        return False
    mended_in, release = named.tool.saves_unstretched_from, named.release
    return not mended_in or bool(release and release_number(release) < release_number(mended_in))


def _unstretched(data: Dataset) -> Dataset | None:
    """The data as the validator saw it: at the input size that clearly fits best, or the usual one."""
    size = data.images.size
    if data.geometry != "box" or np.isinf(size).any() or (size[0] == size[1]).all():
        return None
    sample = confident_sample(data)

    def at_side(side: int, detections: Detections) -> Detections:
        saved_as = BoxFormat("xyxy" if detections.boxes.has_corners else "xywh", f"val:{side}")
        boxes = saved_as.boxes(detections.boxes.values, size[:, detections.image])
        return replace(detections, boxes=boxes)

    def gain(side: int) -> float:
        """The IoU that this size gains in all, or 0 unless that is over two standard errors."""
        boxes = at_side(side, sample.data.detections).boxes
        change = sample.with_boxes(sample.data.objects.boxes, boxes).best_iou - sample.best_iou
        return float(change.sum()) if change.sum() > 2 * np.sqrt((change**2).sum()) else 0.0

    best = max(range(64, 1281, 32), key=gain)
    side = best if gain(best) > 0 else _USUAL_SIDE
    return replace(data, detections=at_side(side, data.detections))
