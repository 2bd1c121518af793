"""Score one set of detections under every evaluator's exact conventions, side by side.

data = mapdiff.load("gt.json", "dt.json")
mapdiff.evaluate(data, "coco").metrics["AP"]
mapdiff.compare(data).to_pandas()
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mapdiff.version import __version__ as __version__

# Names load on first use, so that `mapdiff --help` does not wait for NumPy.
_HOMES = {
    "Comparison": "analysis.compare",
    "Curve": "metrics.curves",
    "Dataset": "data.dataset",
    "Finding": "data.messages",
    "InputError": "data.messages",
    "InputWarning": "data.messages",
    "Protocol": "protocols.protocol",
    "Result": "analysis.evaluate",
    "compare": "analysis.compare",
    "demo_files": "demo",
    "evaluate": "analysis.evaluate",
    "matches": "analysis.matches",
    "diverge": "divergence.diverge",
    "fingerprint": "divergence.fingerprint",
    "evaluator": "divergence.evaluators",
    "explain": "analysis.explain.explain",
    "identify": "analysis.identify.identify",
    "rank": "analysis.rank.rank",
    "rank_datasets": "analysis.rank.datasets",
    "examine": "analysis.examine",
    "to_coco": "io.to_coco",
    "check": "analysis.check.check",
    "Accumulator": "integrations.accumulator",
    "compare_shards": "integrations.cluster",
    "watch_ultralytics": "integrations.ultralytics_callback",
    "errors": "analysis.errors",
    "suspect_labels": "analysis.errors",
    "confusion": "analysis.errors",
    "operating_points": "analysis.errors",
    "calibration": "analysis.errors",
    "report": "analysis.report",
    "predict": "integrations.models.predict",
    "sweep": "integrations.models.predict",
    "load": "loading",
    "register_backend": "metrics.backends",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from mapdiff.analysis.check.check import check as check
    from mapdiff.analysis.compare import Comparison as Comparison
    from mapdiff.analysis.compare import compare as compare
    from mapdiff.analysis.errors import calibration as calibration
    from mapdiff.analysis.errors import confusion as confusion
    from mapdiff.analysis.errors import errors as errors
    from mapdiff.analysis.errors import operating_points as operating_points
    from mapdiff.analysis.errors import suspect_labels as suspect_labels
    from mapdiff.analysis.evaluate import Result as Result
    from mapdiff.analysis.evaluate import evaluate as evaluate
    from mapdiff.analysis.examine import examine as examine
    from mapdiff.analysis.explain.explain import explain as explain
    from mapdiff.analysis.identify.identify import identify as identify
    from mapdiff.analysis.matches import matches as matches
    from mapdiff.analysis.rank.datasets import rank_datasets as rank_datasets
    from mapdiff.analysis.rank.rank import rank as rank
    from mapdiff.analysis.report import report as report
    from mapdiff.data.dataset import Dataset as Dataset
    from mapdiff.data.messages import Finding as Finding
    from mapdiff.data.messages import InputError as InputError
    from mapdiff.data.messages import InputWarning as InputWarning
    from mapdiff.demo import demo_files as demo_files
    from mapdiff.divergence.diverge import diverge as diverge
    from mapdiff.divergence.evaluators import evaluator as evaluator
    from mapdiff.divergence.fingerprint import fingerprint as fingerprint
    from mapdiff.integrations.accumulator import Accumulator as Accumulator
    from mapdiff.integrations.cluster import compare_shards as compare_shards
    from mapdiff.integrations.models.predict import predict as predict
    from mapdiff.integrations.models.predict import sweep as sweep
    from mapdiff.integrations.ultralytics_callback import watch_ultralytics as watch_ultralytics
    from mapdiff.io.to_coco import to_coco as to_coco
    from mapdiff.loading import load as load
    from mapdiff.metrics.backends import register_backend as register_backend
    from mapdiff.metrics.curves import Curve as Curve
    from mapdiff.protocols.protocol import Protocol as Protocol


def __getattr__(name: str) -> Any:
    if name in ("compat", "models", "testing"):
        return import_module(f"mapdiff.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'mapdiff' has no attribute {name!r}")
    return getattr(import_module(f"mapdiff.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
