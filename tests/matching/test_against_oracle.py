"""The fast path equals the slow one, for presets and for any mixture of conventions."""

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
from mapdiff.protocols.presets import DEFAULTS, TEN
from mapdiff.protocols.protocol import CONVENTIONS, Protocol
from mapdiff.protocols.signature import choices
from mapdiff.protocols.values import Cap, stepped
from tests import oracle
from tests.support import CASES, as_is, assert_close, case

OPEN_ENDED = {
    "iou": [(0.5,), TEN, (0.3,), (0.05, 0.5), (0.75, 1.0), stepped(0.1, 0.95)],
    "class_iou": [(), (), (("c1", 0.3),), (("c1", 0.75),)],
    "min_score": [None, 0.5, 0.9],
    "cap": [None, Cap(1), Cap(2), Cap(1, grows=True), Cap(100)],
    "mask_grid": [None, 160],
    "backend": list(BUILT_IN),
    "extras": [(), ("sizes", "recall")],
}
VALUES = {name: choices(name) or OPEN_ENDED[name] for name in CONVENTIONS}
mixtures = st.builds(Protocol, **{name: st.sampled_from(values) for name, values in VALUES.items()})


def assert_equals_oracle(pair, result):
    for name, expected in oracle.evaluate(*pair, result.conventions).items():
        assert_close(result.per_class[name], expected, 1e-12, (name, result.signature))


@settings(max_examples=1500)
@given(scenes(), mixtures)
def test_any_mixture(scene, protocol):
    pair = scene.to_coco()
    assert_equals_oracle(pair, mapdiff.evaluate(as_is(pair), protocol))


@settings(max_examples=200)
@given(scenes())
def test_default_presets_sharing_their_stages(scene):
    pair = scene.to_coco()
    for result in mapdiff.compare(as_is(pair)):
        assert_equals_oracle(pair, result)


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("random")])
@settings(max_examples=15)
@given(protocol=mixtures)
def test_small_shards_and_blocks_on_threads(name, protocol):
    data = as_is(case(name))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shard, "FEWEST_DETECTIONS", 8)
        patch.setattr(pairs, "PAIRS_PER_BLOCK", 5)
        patch.setattr(matcher, "CLAIMS_PER_BLOCK", 7)
        evaluation = Evaluation(data, workers=3)
        assert len(evaluation.image_ranges) > 1
        result = score(evaluation, protocol)
    assert_equals_oracle(case(name), result)
    assert result.per_class == mapdiff.evaluate(data, protocol).per_class


@pytest.mark.parametrize("preset", DEFAULTS)
def test_one_pipeline_serves_every_single_change_of_a_preset(preset):
    base = resolve(preset).protocol
    for name in ("random-crowds", "random-difficult"):
        evaluation = Evaluation(as_is(case(name)))
        for convention, values in VALUES.items():
            for value in values:
                protocol = replace(base, **{convention: value})
                fresh = mapdiff.evaluate(evaluation.data, protocol)
                assert score(evaluation, protocol).metrics == fresh.metrics


@pytest.mark.parametrize("name", CASES)
def test_the_oracle_itself_gives_the_real_tools_values(name):
    for tool in (
        "pycocotools@2.0.11",
        "ultralytics@8.3.0",
        "yolov7",
        "darknet",
        "openimages",
        "lvis",
    ):
        if expected := CASES[name]["expected"].get(tool):
            values = [
                c["AP50"] for c in oracle.evaluate(*case(name), resolve(tool).protocol).values()
            ]
            values = [value for value in values if value is not None]
            mean = sum(values) / max(len(values), 1)
            assert mean == pytest.approx(expected["AP50"], abs=1e-6), tool
