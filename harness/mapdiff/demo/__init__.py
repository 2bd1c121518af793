"""A small simulated data set, made by `fixtures/make_demo.py`."""

from pathlib import Path


def demo_files() -> tuple[Path, Path]:
    """The simulated ground truth and detections that ship with mapdiff, in COCO format."""
    return Path(__file__).with_name("gt.json"), Path(__file__).with_name("dt.json")
