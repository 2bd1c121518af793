"""Valid input is never stopped. `python -m tests.doctor.study` runs many more of these."""

import numpy as np
import pytest

import mapdiff
from mapdiff.doctor import objection_to
from tests.doctor import study


@pytest.mark.parametrize("world", range(len(study.WORLDS)), ids=list(study.WORLDS))
def test_no_model_is_stopped_on_any_kind_of_picture(world):
    for seed in range(world, len(study.WORLDS) * len(study.MODELS), len(study.WORLDS)):
        about, error = study.trial(seed)
        assert error is None, (seed, about)


@pytest.mark.parametrize(
    "files",
    [
        ("coco500/gt.json", "yolov8n500/onnx_320.json"),
        ("yolact100/gt.json", "yolact100/darknet53.json"),
        ("cartucho85/ground-truth", "cartucho85/detection-results"),
        ("yolact100/masks_gt.json", "yolact100/masks_base.json"),
    ],
    ids=lambda files: files[1],
)
def test_no_part_of_a_real_set_is_stopped(real_data, files):
    data = mapdiff.load(*(real_data / name for name in files))
    rng = np.random.default_rng(0)
    for length in (1, 2, 3, 5, 8, 15, len(data.images) // 2) * 3:
        first = rng.integers(len(data.images) - length)
        is_kept = np.isin(np.arange(len(data.images)), range(first, first + length))
        if is_kept[data.objects.image].any():
            assert objection_to(data.subset(images=is_kept)) is None, (first, length)
