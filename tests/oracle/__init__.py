"""Every convention in slow, obvious loops, straight from COCO dicts. It shares no code with the core."""

from tests.oracle.metrics import evaluate

__all__ = ["evaluate"]
