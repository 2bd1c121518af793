"""Everything that the doctor has to say about a data set, with what each thing is worth."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mapdiff.analysis.shown import Shown, Views
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding
from mapdiff.doctor.notes import notes_on
from mapdiff.evaluation import Evaluation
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

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.findings, columns=["code", "message", "count", "delta"]).set_index(
            "code"
        )


def examine(data: Dataset, protocol: Spec = "coco") -> Examination:
    """The findings, the largest first. Mistakes have already stopped `load`."""
    named = resolve(protocol, data.geometry)
    notes = notes_on(Evaluation(data), [named], sized=bool(len(data.detections)))
    findings = sorted([*notes, *data.findings, *named.findings], key=lambda f: -abs(f.delta or 0))
    return Examination(str(data), named.name, findings)
