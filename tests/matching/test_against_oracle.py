"""The fast path equals the slow one, for presets and for any mixture of conventions."""

import random
from copy import deepcopy
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mapdiff
from mapdiff.analysis.evaluate import score
from mapdiff.divergence.strategies import scenes
from mapdiff.evaluation import Evaluation
from mapdiff.matching import matcher, pairs, shard
from mapdiff.metrics.backends import BUILT_IN
from mapdiff.protocols import resolve
from mapdiff.protocols.leaderboards import LEADERBOARDS
from mapdiff.protocols.presets import DEFAULTS, TEN
from mapdiff.protocols.protocol import CONVENTIONS, Protocol
from mapdiff.protocols.values import Cap, stepped
from tests import oracle
from tests.support import CASES, as_is, assert_close, case

CLASSES = ("car", "van", "pedestrian", "bus", "person_sitting")
OPEN_ENDED = {
    "iou": [(0.5,), TEN, (0.3,), (0.05, 0.5), (0.75, 1.0), stepped(0.1, 0.95)],
    "class_iou": [(), (), (("car", 0.3),), (("car", 0.75),)],
    "min_score": [None, 0.5, 0.9],
    "cap": [None, Cap(1), Cap(2), Cap(1, grows=True), Cap(100), Cap(1000)],
    "headline_cap": [None, None, 1],
    "backend": list(BUILT_IN),
    "extras": [(), ("sizes", "recall"), ("miss-rate",)],
    "sizes": [(32.0, 96.0), (20.0, 40.0)],
    "geometry": ["any"],
}
# A new convention for boxes joins by itself, and fails here until the oracle has its rule.
VALUES = {
    name: OPEN_ENDED.get(name, convention.choices)
    for name, convention in CONVENTIONS.items()
    if "box" in convention.geometries
}
# Each of these leaves little of a small scene, so most mixtures go without.
RARER = ("subsets", "class_list", "any_class")
mixtures = st.builds(
    Protocol,
    **{
        name: st.sampled_from([*values[:1] * (len(values) if name in RARER else 0), *values])
        for name, values in VALUES.items()
    },
)
BOX_LEADERBOARDS = [tool.name for tool in LEADERBOARDS if tool.scores("box")]


def as_a_benchmark(pair, seed):
    """The same boxes, with the classes and attributes that the benchmarks' subsets go by."""
    (dataset, results), choose = deepcopy(pair), random.Random(seed).choice
    for category, name in zip(dataset["categories"], CLASSES, strict=False):
        category["name"] = name
    for image in dataset["images"]:
        image.update(id=image["id"] + 1453, crowdIndex=choose([0, 0.2, 0.5, 0.8]))
    for row in dataset["annotations"] + results:
        row["image_id"] += 1453
    for row in dataset["annotations"]:
        row.update({level: choose([0, 1, 1]) for level in ("easy", "medium", "hard")})
        row.update(occlusion=choose([0, 0, 1, 2, 3]), truncation=choose([0, 0, 0.15, 0.3, 0.6]))
        row.update(height=choose([20, 50, 55, 75, 80]), vis_ratio=choose([0.2, 0.65, 0.9, 1]))
    return dataset, results


def assert_equals_oracle(pair, result):
    protocol = result.conventions
    if protocol.match == "by-object" and protocol.headline == "lrp":
        return  # which IoU a true positive has changes from cut to cut
    expected = oracle.evaluate(*pair, protocol)
    not_in_the_oracle = ("oLRP_", "JI", "P", "R", "APr", "APc", "APf")
    reported = {name for name in result.metrics if not name.startswith(not_in_the_oracle)}
    assert reported == set(expected.metrics), result.signature
    assert_close(result.metrics, expected.metrics, 1e-12, result.signature)
    for name, metrics in expected.per_class.items():
        assert_close(result.per_class[name], metrics, 1e-12, (name, result.signature))


@settings(max_examples=1500)
@given(scenes(), mixtures, st.integers(0, 99))
def test_any_mixture(scene, protocol, seed):
    pair = as_a_benchmark(scene.to_coco(), seed)
    assert_equals_oracle(pair, mapdiff.evaluate(as_is(pair), protocol))


@settings(max_examples=200)
@given(scenes())
def test_default_presets_sharing_their_stages(scene):
    pair = scene.to_coco()
    for result in mapdiff.compare(as_is(pair)):
        assert_equals_oracle(pair, result)


@settings(max_examples=60)
@given(scenes(), st.integers(0, 99))
def test_the_leaderboards_presets_sharing_their_stages(scene, seed):
    pair = as_a_benchmark(scene.to_coco(), seed)
    data = as_is(pair)
    for name in BOX_LEADERBOARDS:
        assert_equals_oracle(pair, mapdiff.evaluate(data, name))


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("random")])
@settings(max_examples=15)
@given(protocol=mixtures)
def test_small_shards_and_blocks_on_threads(name, protocol):
    pair = as_a_benchmark(case(name), 0)
    data = as_is(pair)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shard, "FEWEST_DETECTIONS", 8)
        patch.setattr(pairs, "PAIRS_PER_BLOCK", 5)
        patch.setattr(matcher, "CLAIMS_PER_BLOCK", 7)
        assert len(shard.split_images(data, 3)) > 1
        result = score(Evaluation(data, workers=3), protocol)
    assert_equals_oracle(pair, result)
    assert result.per_class == mapdiff.evaluate(data, protocol).per_class


@pytest.mark.parametrize("preset", [*DEFAULTS, "kitti", "visdrone", "citypersons"])
def test_one_evaluation_serves_every_single_change_of_a_preset(preset):
    base = resolve(preset).protocol
    for name in ("random-crowds", "random-difficult"):
        data = as_is(as_a_benchmark(case(name), 0))
        shared = Evaluation(data)
        for convention, values in VALUES.items():
            for value in values:
                protocol = replace(base, **{convention: value})
                assert score(shared, protocol).metrics == score(Evaluation(data), protocol).metrics


@pytest.mark.parametrize("name", CASES)
def test_the_oracle_itself_gives_the_real_tools_values(name):
    tools = ("pycocotools@2.0.11", "ultralytics@8.3.0", "yolov7", "darknet", "openimages", "lvis")
    for tool in tools:
        if expected := CASES[name]["expected"].get(tool):
            value = oracle.evaluate(*case(name), resolve(tool).protocol).metrics["AP50"]
            assert (value or 0) == pytest.approx(expected["AP50"], abs=1e-6), tool
