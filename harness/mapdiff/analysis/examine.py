"""Everything that the doctor has to say about a data set, with what each thing is worth."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.as_dataset import as_dataset
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding
from mapdiff.doctor.findings import findings_on
from mapdiff.evaluation import evaluation_of
from mapdiff.protocols import Spec, resolve

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Examination(Shown):
    about: str
    protocol: str
    findings: list[Finding]

    views = Views(document="examination.examination_document")

    def to_dict(self) -> dict[str, Any]:
        return {"findings": [finding.to_dict() for finding in self.findings]}

    def _logged_values(self) -> object:
        """The number of findings, and each one's count and worth, as in `crowd/count`."""
        return {"finding_count": len(self.findings), "": self.to_dict()["findings"]}

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.findings, columns=["code", "message", "count", "delta"]).set_index(
            "code"
        )


def examine(data: Dataset, protocol: Spec = "coco") -> Examination:
    """Find what is valid in the input but bends the number, and measure what each is worth.

    Args:
        data: Ground truth and detections from `mapdiff.load`, which has stopped any misreading.
        protocol: The rules under which each finding is measured.

    Returns:
        The findings, those with the largest `delta` first.

    Raises:
        InputError: The protocol is unknown, or has no meaning for this data.

    Example:
        >>> from mapdiff import load
        >>> from mapdiff.demo import demo_files
        >>> "crowd" in [finding.code for finding in examine(load(*demo_files())).findings]
        True
    """
    data = as_dataset(data)
    named = resolve(protocol, data)
    findings = findings_on(evaluation_of(data), [named], sized=bool(len(data.detections)))
    findings += [*data.findings, *named.findings]
    findings.sort(key=lambda finding: -abs(finding.delta or 0))
    return Examination(str(data), named.name, findings)
