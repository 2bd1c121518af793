from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.matching.test_against_oracle import mixtures

import mapdiff
from mapdiff.cli.rank import model_names
from mapdiff.divergence.probes import scene as scene_of
from mapdiff.divergence.scene import FEATURES, SQUARE, Detection, Object
from mapdiff.divergence.strategies import scenes
from mapdiff.evaluation import Evaluation
from mapdiff.metrics.backends import find_backend
from mapdiff.metrics.resample import Resampler
from mapdiff.transitional import by_threshold
from tests.support import as_is, case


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


@settings(max_examples=400)
@given(
    scenes(set(FEATURES) - {"ids"}), mixtures, st.lists(st.integers(0, 3), min_size=3, max_size=3)
)
def test_a_resample_equals_scoring_the_copies_from_scratch(scene, protocol, copies):
    protocol = replace(
        protocol, score_tie="listed", cap=protocol.cap and protocol.cap._replace(grows=False)
    )
    dataset, results = scene.to_coco()
    curves = Resampler(Evaluation(as_is((dataset, results))), protocol).curves(np.array(copies))
    ours = by_threshold(
        find_backend(protocol.backend)(curves, protocol.tail), curves, protocol
    ).mean(axis=0)
    scratch = mapdiff.evaluate(as_is(resampled(dataset, results, copies)), protocol)
    np.testing.assert_allclose(ours, scratch.by_class[scratch.headline], rtol=0, atol=1e-12)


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
    covered = []
    for trial in range(200):
        leader = (
            mapdiff.rank(simulated(rng, 100), "voc12", resamples=120, seed=trial)
            .rankings[0]
            .models[0]
        )
        low, high = leader.lead_interval
        covered.append(low <= (b - a if leader.name == "b" else a - b) <= high)
    # Three standard errors of 200 trials at 95% are 4.6 points.
    assert np.mean(covered) == pytest.approx(0.95, abs=0.046)


def test_the_four_yolact_models(run, real_data):
    files = [
        real_data / "yolact100" / f"{n}.json"
        for n in ("gt", "base", "im700", "resnet50", "darknet53")
    ]
    output = run("rank", *files, "-p", "coco", "-p", "voc12", "--resamples", 200, "--json")
    models = output["rankings"][0]["models"]
    assert [model["name"] for model in models] == ["im700", "base", "darknet53", "resnet50"]
    for model in models:  # uncorrected, the middle is 0.011 to 0.018 too high
        assert sum(model["interval"]) / 2 == pytest.approx(model["value"], abs=0.008)
    assert [(flip["models"], flip["cause"]) for flip in output["flips"]] == [
        (["im700", "base"], "IoU thresholds"),
        (["darknet53", "resnet50"], "IoU thresholds"),
    ]


def test_the_tail_flips_two_models_and_the_lead_is_broken_down():
    objects = [Object(SQUARE, image) for image in range(1, 5)]
    hits = [Detection(SQUARE, 0.9, image) for image in range(1, 3)]
    false = [Detection((99, 99, 5, 5), 0.1)] * 6
    # Timid: 1 of 4 at precision 1, which the ramp takes to 0.625. Noisy: 2 of 4, ending at
    # precision 1/4, which it takes to 0.5625.
    models = {"timid": hits[:1], "noisy": hits + false}
    board = mapdiff.rank(
        {k: as_is(scene_of(objects, v).to_coco()) for k, v in models.items()},
        ["voc12", "voc12,tail=ramp"],
        resamples=20,
    )
    (flip,) = board.flips
    assert (flip.models, flip.cause, flip.leads) == (
        ("noisy", "timid"),
        "curve tail",
        (0.25, -0.0625),
    )
    assert (board.breakdown.by_class, board.breakdown.by_size) == ({"c1": 0.25}, {"small": 0.25})
    assert set(board.breakdown.by_iou.values()) == {0.25}
    assert board.to_pandas().loc[("voc12", "noisy"), "place"] == 1
    assert board.plot().png().startswith(b"\x89PNG")


def test_equal_models_tie_and_other_labels_are_refused():
    data = as_is(case("random-1"))
    leader = mapdiff.rank({"a": data, "b": data}, "coco", resamples=10).rankings[0].models[0]
    assert (leader.leads_next, leader.lead_interval) == (0.5, (0, 0))
    with pytest.raises(mapdiff.InputError, match="same objects"):
        mapdiff.rank({"a": data, "b": as_is(case("random-2"))})


def test_models_with_one_stem_are_named_by_their_folders():
    assert model_names(("r/val/p.json", "r/val2/p.json")) == ["val/p", "val2/p"]


def test_an_interval_for_one_model_is_seeded(run):
    first, again, other = (
        run("demo", "-p", "coco", "--interval", "--resamples", 50, "--seed", seed, "--json")[
            "results"
        ][0]
        for seed in (1, 1, 2)
    )
    assert first["interval"] == again["interval"] != other["interval"]
    assert first["interval"][0] < first["metrics"]["AP"] < first["interval"][1]
