"""Protocols: the conventions on which evaluators differ, the presets, and signatures.

`protocol` declares the conventions, `presets` and `leaderboards` give each evaluator's values, and
the names here turn what a user wrote into a Protocol.
"""

from mapdiff.protocols.resolving import (
    Named,
    Spec,
    all_presets,
    defaults,
    geometry_asked,
    resolve,
    resolve_all,
)

__all__ = ["Named", "Spec", "all_presets", "defaults", "geometry_asked", "resolve", "resolve_all"]
