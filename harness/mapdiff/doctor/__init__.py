"""Objections to how the input is being read, and findings about input that bends the number.

Other packages may import:

    check(joined)        Raises the InputError for a misread input. `mapdiff.load` calls it.
    objection_to(data)   The same verdict from a Dataset alone, returned instead of raised.
    doctor.findings      `findings_on`: valid input that bends the number.
    doctor.ties          `tie_range`: how far the order of equal scores can move a metric.
"""

from mapdiff.doctor.diagnosis import check, objection_to

__all__ = ["check", "objection_to"]
