"""The former name of `findings_on`. It goes with its last caller."""

from mapdiff.doctor.findings import findings_on as notes_on

__all__ = ["notes_on"]
