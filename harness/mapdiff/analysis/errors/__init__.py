"""What kinds of mistakes a model makes, and which labels look wrong.

Every analysis here starts from `scored.Scored`: the MatchTable at the lowest IoU threshold.
"""

from mapdiff.analysis.errors.columns import error_columns, suspect_columns
from mapdiff.analysis.errors.confusion_matrix import Confusion, confusion
from mapdiff.analysis.errors.costs import Errors, errors
from mapdiff.analysis.errors.kinds import MEANINGS, Kind
from mapdiff.analysis.errors.reliability import Calibration, calibration
from mapdiff.analysis.errors.suspects import Suspects, suspect_labels
from mapdiff.analysis.errors.thresholds import OperatingPoints, operating_points

__all__ = [
    "MEANINGS",
    "Calibration",
    "Confusion",
    "Errors",
    "Kind",
    "OperatingPoints",
    "Suspects",
    "calibration",
    "confusion",
    "error_columns",
    "errors",
    "operating_points",
    "suspect_columns",
    "suspect_labels",
]
