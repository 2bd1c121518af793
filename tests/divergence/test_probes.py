"""The probes keep up with the declared conventions."""

from dataclasses import replace
from itertools import combinations

import pytest

from mapdiff.divergence.conventions import SEEN, values_of
from mapdiff.divergence.observation import Observation
from mapdiff.divergence.probes import probes
from mapdiff.protocols import resolve


def values_told_alike(base, name):
    """The pairs of values of a convention that give the same AP on every one of its probes."""
    protocols = {value: replace(base, **{name: value}) for value in values_of(name)}
    groups = [scenes for names, scenes in probes([*protocols.values()]).items() if name in names]
    assert groups, f"{name} has no probe. Add one to probes.py, or a reason to conventions.UNSEEN."
    seen = [Observation(scene, {"AP50": None, "AP": None}) for scene in groups[0]]
    answers = {
        value: [number or 0 for each in seen for number in each.under(protocol).values()]
        for value, protocol in protocols.items()
    }
    pairs = combinations(answers, 2)
    return [(a, b) for a, b in pairs if answers[a] == pytest.approx(answers[b], abs=1e-6)]


@pytest.mark.parametrize("name", [name for name in SEEN if name != "iou"])
def test_every_value_of_a_convention_has_a_probe(name):
    """Live tools are held to the probes, so this is also what makes a wrong preset fail there."""
    assert len(values_of(name)) > 1
    for base in ("v1,iou=0.5:0.95,cap=20", "coco,cap=20"):
        alike = values_told_alike(resolve(base).protocol, name)
        assert not alike, f"A probe is missing: under {base}, these values of {name} look alike."
