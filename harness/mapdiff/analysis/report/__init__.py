"""Every analysis of one model, or of two, for a page to send to a colleague."""

from mapdiff.analysis.report.assemble import Report, report
from mapdiff.analysis.report.model import ModelReport

__all__ = ["ModelReport", "Report", "report"]
