"""Presets against values recorded from the real tools."""

import json

import pytest

import mapdiff
from mapdiff.divergence.probes import scene
from mapdiff.divergence.scene import Detection
from tests.support import CASES, as_is, assert_close, case, codes

FLOAT32 = ("torchmetrics", "supervision", "mmdet", "darknet")
STAND_INS = {"voc07": "chainercv-voc07@0.13.1", "voc12": "chainercv-voc12@0.13.1"}
STAND_INS["ultralytics"] = "ultralytics@8.4.190"


@pytest.mark.parametrize("name", CASES)
def test_convention_case(name):
    expected = dict(CASES[name]["expected"])
    expected |= {ours: expected[tool] for ours, tool in STAND_INS.items() if tool in expected}
    if not name.startswith("annotation-id"):
        expected["coco"] = expected["pycocotools@2.0.11"]
    for result in mapdiff.compare(as_is(case(name)), list(expected)):
        values = {
            key: value for key, value in expected[result.protocol].items() if value is not None
        }
        tolerance = 1e-6 if result.protocol.startswith(FLOAT32) else 1e-9
        assert_close(result.metrics, values, tolerance, result.protocol)
        assert ("AP" in result.metrics) == ("AP" in values)


@pytest.mark.parametrize("topic", ["core", "protocols", "formats", "geometry"])
def test_real_data(topic, real_data, run, monkeypatch):
    monkeypatch.chdir(real_data)
    rows = [r for r in json.loads((real_data / "expected.json").read_text()) if r["topic"] == topic]
    assert rows
    for row in rows:
        output = run(
            "compare", row["gt"], row["dt"], "-p", row["protocol"], *row["options"], "--json"
        )
        assert_close(output["results"][0]["metrics"], row["metrics"], row["tolerance"], row)


def test_voc2007_gives_the_published_value_of_each_class(real_data):
    folder = real_data / "voc2007"
    result = mapdiff.evaluate(mapdiff.load(folder / "Annotations", folder / "results"), "voc07")
    ours = {name: metrics["AP50"] for name, metrics in result.per_class.items()}
    # The publication ordered tied scores its own way, which may move the mean of twenty by 1e-5.
    assert_close(ours, json.loads((folder / "published.json").read_text())["per_class"], 20 * 1e-5)


def test_where_a_tool_fails_a_finding_says_so_and_nowhere_else():
    for name, recorded in CASES.items():
        for tool in ("cartucho", "detectron2-voc12"):
            said = "tool-fails" in codes(mapdiff.compare(as_is(case(name)), tool))
            assert said == (tool in recorded.get("fails", {})), (name, tool)


def test_sklearn_on_flags_and_scores_worked_by_hand():
    # Hits at 0.9 and 0.5, a false positive tied at 0.5, and a miss: precisions 1 and 2/3.
    boxes = [(x, 0, 10, 10) for x in (0, 20, 40, 60)]
    found = [Detection(boxes[0], 0.9), Detection(boxes[1], 0.5), Detection(boxes[3], 0.5)]
    result = mapdiff.evaluate(as_is(scene(boxes[:3], found).to_coco()), "sklearn")
    assert result.metrics["AP50"] == pytest.approx((1 + 2 / 3) / 2)
