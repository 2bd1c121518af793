"""A resample equals scoring the copies from scratch, under any mixture of conventions."""

from dataclasses import replace

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from mapdiff.divergence.scene import FEATURES
from mapdiff.divergence.strategies import scenes
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.catalogue import metrics_of
from tests.matching.test_against_oracle import mixtures
from tests.support import as_is


def with_copies(dataset, results, copies):
    """Each image so many times, with each detection's copies listed together."""
    ids = {
        image["id"]: range(10 * image["id"], 10 * image["id"] + count)
        for image, count in zip(dataset["images"], copies, strict=True)
    }

    def copied(rows):
        return [row | {"image_id": new} for row in rows for new in ids[row["image_id"]]]

    images = [image | {"id": new} for image in dataset["images"] for new in ids[image["id"]]]
    annotations = [row | {"id": n} for n, row in enumerate(copied(dataset["annotations"]), 1)]
    return dataset | {"images": images, "annotations": annotations}, copied(results)


@settings(max_examples=100, phases=[Phase.generate])
@given(scenes(set(FEATURES) - {"ids"}), mixtures, st.integers(0, 999))
def test_every_metric_of_every_resample(scene, protocol, seed):
    # Caps that depend on the whole data set stay as they were before the images were drawn.
    protocol = replace(
        protocol,
        score_tie="listed",
        cap=protocol.cap and protocol.cap._replace(grows=False),
        cap_per=protocol.cap_per.replace("dataset", "class"),
        class_iou=(),
        class_list="all",
        subsets="none",
    )
    dataset, results = scene.to_coco()
    copies = np.random.default_rng(seed).integers(0, 4, (2, len(dataset["images"])), np.uint8)
    copies[:, 0] += 1
    metrics = metrics_of(protocol)
    evaluation = Evaluation(as_is((dataset, results)))
    ours = evaluation.resample([(protocol, metric) for metric in metrics], copies)
    for index, drawn in enumerate(copies.tolist()):
        scratch = Evaluation(as_is(with_copies(dataset, results, drawn))).measure_all(protocol)
        for metric, resampled in zip(metrics, ours, strict=True):
            expected = scratch[metric.name]
            np.testing.assert_allclose(
                [resampled.value[index], *resampled.by_class[index]],
                np.array([expected.value, *expected.by_class], float),
                rtol=0,
                atol=1e-12,
                err_msg=metric.name,
            )
