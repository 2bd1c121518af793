"""Intervals: a resample is the data drawn afresh, and 95% of the intervals hold the truth."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mapdiff
from mapdiff.analysis.bootstrap import bootstrap
from mapdiff.analysis.evaluate import reported_metrics
from mapdiff.divergence.scene import FEATURES
from mapdiff.divergence.strategies import scenes
from mapdiff.evaluation import Evaluation
from mapdiff.protocols import resolve
from tests.support import as_is, case

# Between them these have every kind of metric. Ties go as listed, so copies rank together.
PROTOCOLS = [
    "coco",
    "ultralytics,cap=300",
    "voc07",
    "crowdhuman",
    "lrp",
    "visdrone",
    "voc12,headline=miss-rate",
]


def resampled(dataset, results, copies):
    """Each image so many times, with each detection's copies listed together."""
    ids = {
        image["id"]: range(10 * image["id"], 10 * image["id"] + n)
        for image, n in zip(dataset["images"], copies, strict=False)
    }
    annotations = [
        {**row, "image_id": i} for row in dataset["annotations"] for i in ids[row["image_id"]]
    ]
    return {
        "images": [{**image, "id": i} for image in dataset["images"] for i in ids[image["id"]]],
        "categories": dataset["categories"],
        "annotations": [{**row, "id": place} for place, row in enumerate(annotations, 1)],
    }, [{**row, "image_id": i} for row in results for i in ids[row["image_id"]]]


@settings(max_examples=70)
@given(scenes(set(FEATURES) - {"ids"}), st.sampled_from(PROTOCOLS), st.integers(0, 99))
def test_a_resample_of_any_metric_equals_scoring_the_copies_from_scratch(scene, name, seed):
    protocol = resolve(f"{name},score_tie=listed").protocol
    labels, detections = scene.to_coco()
    assume(len(labels["images"]) > 1)
    metrics = reported_metrics(protocol, threshold=0.5)
    (ours,) = bootstrap([Evaluation(as_is((labels, detections)))], protocol, metrics, 1, seed)

    count = len(labels["images"])
    copies = np.bincount(np.random.default_rng(seed).integers(count, size=count), minlength=count)
    scratch = mapdiff.evaluate(
        as_is(resampled(labels, detections, copies)), protocol, threshold=0.5
    )
    for metric in metrics:
        values, expected = ours[metric.name].resampled, scratch.measurements[metric.name]
        np.testing.assert_allclose(
            values.value, np.array([expected.value], float), atol=1e-12, err_msg=metric.name
        )
        np.testing.assert_allclose(
            values.by_class[0], expected.by_class, atol=1e-12, err_msg=metric.name
        )


def test_a_slice_has_the_interval_of_its_images_alone():
    data = mapdiff.load(*mapdiff.demo_files())
    few = np.arange(len(data.images)) % 6 == 0
    options = {"interval": True, "resamples": 40, "seed": 3}
    whole = mapdiff.compare(data, "coco", by={"few": few}, **options)
    (alone,) = mapdiff.compare(data.subset(images=few), "coco", **options)
    low, high = whole.slices[0].results[0].interval
    assert (low, high) == pytest.approx(alone.interval, abs=1e-12)
    assert high - low > whole[0].interval[1] - whole[0].interval[0]


@pytest.mark.parametrize(
    "options", [{"resamples": 0}, {"resamples": 10**9}, {"resamples": 1.5}, {"seed": -1}]
)
def test_unusable_resampling_is_refused(options):
    with pytest.raises(mapdiff.InputError, match="whole number"):
        mapdiff.compare(as_is(case("perfect")), "coco", interval=True, **options)


def simulated(rng, images):
    """Two models on the same images. The second is a little better, and they err together."""
    count = rng.poisson(3, images)
    image = np.repeat(np.arange(images), count)
    label = rng.choice(6, len(image), p=[0.45, 0.25, 0.12, 0.08, 0.06, 0.04])
    hardness = rng.normal(0, 0.7, images)[image] + rng.normal(0, 0.7, len(image))
    rows = [
        {"image_id": i, "category_id": c, "bbox": [30 * place, 0, 20, 20]}
        for place, (i, c) in enumerate(zip(image.tolist(), label.tolist(), strict=True))
    ]
    truth = {
        "images": [{"id": i} for i in range(images)],
        "categories": [{"id": c} for c in range(6)],
        "annotations": rows,
    }
    models = {}
    for name, skill in (("a", 0.8), ("b", 1.1)):
        merit = skill - hardness + rng.normal(0, 0.7, len(rows))
        found = [
            {**row, "score": m} for row, m in zip(rows, merit.tolist(), strict=True) if m > -0.5
        ]
        found += [{**row, "bbox": [0, 99, 9, 9], "score": rng.normal()} for row in rows[::2]]
        models[name] = as_is((truth, found))
    return models


def test_intervals_for_a_difference_cover_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(0)
    a, b = (
        mapdiff.evaluate(data, "voc12").metrics["AP50"] for data in simulated(rng, 60_000).values()
    )
    covered, voc12 = [], resolve("voc12").protocol
    for trial in range(200):
        models = [Evaluation(data) for data in simulated(rng, 100).values()]
        first, second = bootstrap(models, voc12, reported_metrics(voc12, None), 120, trial)
        low, high = (second["AP50"].overall - first["AP50"].overall).interval(low=-1)
        covered.append(low <= b - a <= high)
    # Three standard errors of 200 trials at 95% are 4.6 points.
    assert np.mean(covered) == pytest.approx(0.95, abs=0.046)


def test_an_interval_for_one_model_is_seeded(run):
    first, again, other = (
        run("demo", "-p", "coco", "--interval", "--resamples", 50, "--seed", seed, "--json")[
            "results"
        ][0]
        for seed in (1, 1, 2)
    )
    assert first["interval"] == again["interval"] != other["interval"]
    assert first["interval"][0] < first["metrics"]["AP"] < first["interval"][1]


def one_object_on_each(images, found):
    labels = [np.array([[10, 10, 50, 50, 0]])] * images
    detections = [np.array([[10, 10, 50, 50, 0.9, 0]])[: int(n < found)] for n in range(images)]
    return mapdiff.load(labels, detections)


def test_resamples_in_which_two_models_tie_count_half():
    models = {"all": one_object_on_each(20, 20), "one less": one_object_on_each(20, 19)}
    first = mapdiff.rank(models, "voc12", resamples=2000).rankings[0].models[0]
    ties = (19 / 20) ** 20  # the one image that parts them is not drawn
    assert first.leads_next == pytest.approx(1 - ties / 2, abs=0.02)
    assert first.lead_interval[0] == 0


def test_one_image_gives_no_interval():
    models = {"finds": one_object_on_each(1, 1), "misses": one_object_on_each(1, 0)}
    first = mapdiff.rank(models, "coco").rankings[0].models[0]
    assert (first.interval, first.leads_next) == (None, None)
    assert mapdiff.compare(models["finds"], "coco", interval=True).results[0].interval is None
    assert mapdiff.report(models).to_dict()["change"]["interval"] is None
