"""Whether the detections are where the objects are: in layout, units and scale."""

from dataclasses import replace

from mapdiff.doctor.boxes import Proposal, fractions_as_pixels, other_format
from mapdiff.doctor.objection import Case, Objection
from mapdiff.doctor.sizes import has_stated_sizes, other_scale, wrong_stated_sizes
from mapdiff.doctor.turns import shifted, turned
from mapdiff.doctor.weighing import fits_well

_CLEAR_LEAD = 0.03  # in mean IoU


def misplaced(case: Case) -> Objection | None:
    """The layout, units or image size under which the two sides fit decisively better."""
    if not len(case.sample) or fits_well(case.sample):
        return None
    if in_fractions := fractions_as_pixels(case):
        proposal = other_format(replace(case, is_stopped=True))
        return proposal.objection if proposal else in_fractions
    proposal = _likelier(case, other_format(case), other_scale(case))
    # A format that fits only in part would be a false repair, so its rivals have their say.
    for rival in (turned(case), shifted(case) if proposal else None):
        if rival and (not proposal or rival.sample.fit > proposal.sample.fit):
            proposal = rival
    if proposal:
        # A shift that leaves most detections on their objects may be a model's bias: it is a finding.
        is_slight = proposal.objection.code == "box-shifted" and case.sample.share() >= 0.5
        return None if is_slight else proposal.objection
    return wrong_stated_sizes(case) if has_stated_sizes(case) else None


def _likelier(case: Case, by_format: Proposal | None, by_scale: Proposal | None) -> Proposal | None:
    """Stretched detections and a wrong image size look alike.

    A size that was typed is likelier the fault. Otherwise a known format is likelier than a scale
    that was fitted.
    """
    if not (by_format and by_scale):
        return by_format or by_scale
    margin = _CLEAR_LEAD if has_stated_sizes(case) else -_CLEAR_LEAD
    return by_format if by_format.sample.fit > by_scale.sample.fit + margin else by_scale
