"""The doctor's findings as text."""

from mapdiff.analysis.examine import Examination
from mapdiff.render.document import Document, Findings, Text


def examination_document(examination: Examination) -> Document:
    verdict = (
        f"Points are under {examination.protocol}."
        if any(f.delta is not None for f in examination.findings)
        else ""
    )
    verdict = verdict if examination.findings else "Nothing to report."
    return [Text(f"{examination.about}. {verdict}"), Findings(examination.findings).items()]
