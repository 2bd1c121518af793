import copy
import re
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import mapdiff
from mapdiff.matching.overlaps import overlaps
from mapdiff.protocols import resolve
from mapdiff.protocols.protocol import Protocol
from mapdiff.references.tools import pycocotools
from tests.geometry.samples import sample
from tests.support import assert_close, codes


def all_pairs(data, protocol, least):
    rows = np.arange(len(data.detections)), np.arange(len(data.objects))
    return overlaps(data, protocol, *rows, least)


@pytest.mark.parametrize("geometry", ["mask", "keypoints"])
@settings(max_examples=40)
@given(st.integers(0, 2**32), st.booleans(), st.booleans())
def test_pycocotools_on_the_same_records(geometry, seed, with_boxes, own_sigmas):
    truth, found = sample(geometry, seed)
    for record in found if with_boxes else ():
        record["bbox"] = [0, 0, 200 * record["score"], 60]  # which then gives the area
    sigmas = np.linspace(0.02, 0.2, 17).tolist() if own_sigmas and geometry == "keypoints" else None
    data = mapdiff.load(truth, found, geometry=geometry, sigmas=sigmas, as_is=True)
    truth["info"] = {"geometry": geometry, "sigmas": sigmas}
    theirs = pycocotools.evaluate(*copy.deepcopy((truth, found))).metrics
    ours = mapdiff.evaluate(data).metrics
    assert list(ours) == list(theirs)
    assert_close(ours, theirs, 1e-12)


def test_sigmas_written_into_the_protocol_beat_those_given_with_the_data():
    truth, found = sample("keypoints", 1)
    data = mapdiff.load(truth, found, geometry="keypoints", sigmas=[0.01] * 17, as_is=True)
    truth["info"] = {"geometry": "keypoints", "sigmas": [0.2] * 17}
    theirs = pycocotools.evaluate(*copy.deepcopy((truth, found))).metrics
    result = mapdiff.evaluate(data, "coco,sigmas=" + "+".join(["0.2"] * 17))
    assert_close(result.metrics, theirs, 1e-12)
    assert "sigmas" in codes(result)
    assert mapdiff.evaluate(data, "coco").metrics["AP"] < theirs["AP"]
    assert resolve("crowdpose", data).protocol.sigmas == (0.01,) * 17  # a preset's own give way


@pytest.mark.parametrize(
    ("geometry", "tools"),
    [
        ("mask", ["pycocotools", "ultralytics", "hotcoco", "faster-coco-eval", "lvis"]),
        ("keypoints", ["pycocotools", "ultralytics", "hotcoco", "faster-coco-eval"]),
        ("rotated", ["ultralytics"]),
    ],
)
def test_verify_agrees_with_each_real_tool(geometry, tools):
    data = mapdiff.load(*sample(geometry, 1, images=60))
    checks = mapdiff.compare(data, tools, verify=True).verification.checks
    assert {check.tool: check.status for check in checks} == dict.fromkeys(tools, "agrees"), checks
    assert all(0.05 < check.metrics["AP"] < 0.95 for check in checks)


@pytest.mark.parametrize(
    ("geometry", "rules"),
    [
        ("mask", {"mask_grid": 160, "raster": "inclusive", "mask_layers": "flat"}),
        ("keypoints", {"oks": "box"}),
        ("rotated", {"rotated": "probiou"}),
    ],
)
@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sampled_from([0.05, 0.5]))
def test_every_overlap_is_the_one_that_ultralytics_computes(geometry, rules, seed, least):
    from mapdiff.references.tools import ultralytics_shapes

    truth, found = sample(geometry, seed, images=1, objects=8, special=False)
    for record in truth["annotations"] + found:
        record["category_id"] = 1
    if found:
        theirs = ultralytics_shapes.overlaps(
            {"geometry": geometry}, truth["images"][0], truth["annotations"], found
        ).numpy()
        pairs = all_pairs(mapdiff.load(truth, found, as_is=True), Protocol(**rules), least)
        ours = np.zeros(theirs.shape)
        ours[pairs.object, pairs.detection] = pairs.overlap
        clear = np.abs(theirs - least) > 2e-3
        # Its float32 shows most in probabilistic IoU, which takes a root near 0 and fits a rectangle.
        tolerance = 2e-3 if geometry == "rotated" else 1e-5
        assert np.abs(ours - theirs * (theirs >= least))[clear].max(initial=0) < tolerance


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_no_pair_of_rotated_boxes_is_lost(seed):
    truth, found = sample("rotated", seed, images=1, special=False)
    pairs = all_pairs(mapdiff.load(truth, found, geometry="rotated", as_is=True), Protocol(), 0.1)
    expected = {}
    for row, detection in enumerate(found):
        for other, annotation in enumerate(truth["annotations"]):
            a, b = (shapely.Polygon(np.reshape(r["poly"], (4, 2))) for r in (detection, annotation))
            if (a & b).area >= 0.1 * (a | b).area:
                expected[row, other] = (a & b).area / (a | b).area
    keys = zip(pairs.detection.tolist(), pairs.object.tolist(), strict=True)
    assert dict(zip(keys, pairs.overlap, strict=True)) == pytest.approx(expected)


def test_the_matcher_the_curves_and_the_backends_name_no_geometry():
    package = Path(mapdiff.__file__).parent
    paths = [package / "matching/matcher.py", package / "metrics/curves.py"]
    for path in [*paths, *package.glob("metrics/backends/*.py")]:
        assert not re.search(r"geometry|keypoint|rotated|\bmasks?\b", path.read_text()), path
