"""For people who maintain metric code: one assertion, and the strategies behind it."""

from mapdiff.divergence.scene import FEATURES, Detection, Object, Scene
from mapdiff.divergence.strategies import boxes, scenes, scores
from mapdiff.integrations.assertions import SOUND, assert_matches

__all__ = [
    "FEATURES",
    "SOUND",
    "Detection",
    "Object",
    "Scene",
    "assert_matches",
    "boxes",
    "scenes",
    "scores",
]
