"""Score one set of detections under every evaluator's exact conventions, side by side.

data = mapdiff.load("gt.json", "dt.json")
mapdiff.evaluate(data, "coco").metrics["AP"]
mapdiff.compare(data).to_pandas()
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `mapdiff --help` does not wait for NumPy.
_HOMES = {
    "Comparison": "analysis.compare",
    "Curve": "core.curves",
    "Dataset": "core.dataset",
    "Finding": "core.messages",
    "InputError": "core.messages",
    "Protocol": "core.protocol",
    "Result": "analysis.evaluate",
    "compare": "analysis.compare",
    "demo_files": "demo",
    "evaluate": "analysis.evaluate",
    "diverge": "divergence.diverge",
    "fingerprint": "divergence.fingerprint",
    "evaluator": "divergence.evaluators",
    "explain": "analysis.explain",
    "identify": "analysis.identify",
    "rank": "analysis.rank",
    "examine": "analysis.examine",
    "to_coco": "readers.to_coco",
    "check": "tracking.check",
    "Accumulator": "tracking.accumulator",
    "compare_shards": "tracking.cluster",
    "watch_ultralytics": "tracking.ultralytics_callback",
    "errors": "analysis.errors",
    "confusion": "analysis.confusion",
    "operating_points": "analysis.operating",
    "calibration": "analysis.operating",
    "report": "analysis.report",
    "predict": "models.predict",
    "sweep": "models.predict",
    "load": "loading",
    "register_backend": "backends",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from mapdiff.analysis.compare import Comparison as Comparison
    from mapdiff.analysis.compare import compare as compare
    from mapdiff.analysis.confusion import confusion as confusion
    from mapdiff.analysis.errors import errors as errors
    from mapdiff.analysis.evaluate import Result as Result
    from mapdiff.analysis.evaluate import evaluate as evaluate
    from mapdiff.analysis.examine import examine as examine
    from mapdiff.analysis.explain import explain as explain
    from mapdiff.analysis.identify import identify as identify
    from mapdiff.analysis.operating import calibration as calibration
    from mapdiff.analysis.operating import operating_points as operating_points
    from mapdiff.analysis.rank import rank as rank
    from mapdiff.analysis.report import report as report
    from mapdiff.backends import register_backend as register_backend
    from mapdiff.core.curves import Curve as Curve
    from mapdiff.core.dataset import Dataset as Dataset
    from mapdiff.core.messages import Finding as Finding
    from mapdiff.core.messages import InputError as InputError
    from mapdiff.core.protocol import Protocol as Protocol
    from mapdiff.demo import demo_files as demo_files
    from mapdiff.divergence.diverge import diverge as diverge
    from mapdiff.divergence.evaluators import evaluator as evaluator
    from mapdiff.divergence.fingerprint import fingerprint as fingerprint
    from mapdiff.loading import load as load
    from mapdiff.models.predict import predict as predict
    from mapdiff.models.predict import sweep as sweep
    from mapdiff.readers.to_coco import to_coco as to_coco
    from mapdiff.tracking.accumulator import Accumulator as Accumulator
    from mapdiff.tracking.check import check as check
    from mapdiff.tracking.cluster import compare_shards as compare_shards
    from mapdiff.tracking.ultralytics_callback import watch_ultralytics as watch_ultralytics


def __getattr__(name: str) -> Any:
    if name in ("models", "testing"):
        return import_module(f"mapdiff.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'mapdiff' has no attribute {name!r}")
    return getattr(import_module(f"mapdiff.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
