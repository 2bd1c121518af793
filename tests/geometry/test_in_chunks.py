"""Files of shapes are read a chunk at a time, and usual files of poses by a shortcut."""

import json

import numpy as np
import pytest

import mapdiff
from mapdiff.io.formats.coco_poses import read_plain_poses
from mapdiff.io.parsing import json_files
from mapdiff.references.tools import pycocotools
from tests.geometry.samples import sample
from tests.support import assert_close, refusal


@pytest.fixture(autouse=True)
def a_few_records_in_each_chunk(monkeypatch):
    monkeypatch.setattr(json_files, "CHUNK_BYTES", 1500)


def assert_as_pycocotools(truth, found, geometry):
    """Of gt.json and dt.json, given what pycocotools needs in their place."""
    ours = mapdiff.evaluate(mapdiff.load("gt.json", "dt.json", geometry=geometry), "pycocotools")
    expected = pycocotools.evaluate(truth | {"info": {"geometry": geometry}}, found).metrics
    assert 0.05 < expected["AP"] < 0.95
    assert_close(ours.metrics, expected, 1e-12)


def takes_the_shortcut(found):
    return read_plain_poses([bytearray(json.dumps(found).encode())], "dt.json") is not None


@pytest.mark.parametrize("geometry", ["mask", "keypoints"])
def test_labels_and_results_in_many_chunks(geometry, write):
    truth, found = sample(geometry, 3, images=12)
    write({"gt.json": truth, "dt.json": found})
    assert_as_pycocotools(truth, found, geometry)


def test_whole_chunks_of_objects_that_list_no_keypoints(write):
    truth, found = sample("keypoints", 3, images=12)
    blank = truth["annotations"][:25]
    for record in blank:
        record["keypoints"] = []
    write({"gt.json": truth, "dt.json": found})
    for record in blank:
        record.update(keypoints=[0] * 51, num_keypoints=0)
    assert_as_pycocotools(truth, found, "keypoints")


@pytest.mark.parametrize(
    "extra",
    [{}, {"bbox": [1, 2, 50.5, 60]}, {"center": [1, 2], "note": None}, {"file_name": None}],
    ids=["bare", "with boxes", "with further fields", "with null"],
)
def test_the_shortcut_for_usual_poses(extra, write):
    truth, found = sample("keypoints", 4, images=12)
    found = [record | extra for record in found]
    write({"gt.json": truth, "dt.json": found})
    assert takes_the_shortcut(found)
    assert_as_pycocotools(truth, found, "keypoints")


@pytest.mark.parametrize(
    "extra", [{"note": 1}, {"unused": float("nan")}, {"parts": [{"a": 1}, {"b": 2}]}]
)
def test_one_unusual_pose_changes_nothing(extra, write):
    truth, found = sample("keypoints", 4, images=12)
    found[30] |= extra
    write({"gt.json": truth, "dt.json": found})
    assert not takes_the_shortcut(found)
    assert_as_pycocotools(truth, found, "keypoints")


@pytest.mark.parametrize(
    "change",
    [
        {"keypoints": [1.0] * 48},
        {"keypoints": [1.0] * 50 + [None]},
        {"keypoints": [1.0] * 50 + [True]},
        {"keypoints": [1.0] * 50 + [float("nan")]},
        {"keypoints": []},
        {"keypoints": None},
        {"keypoints": "none"},
        {"score": None},
        {"score": True},
        {"score": [0.5]},
        {"image_id": 1.5},
        {"category_id": [1]},
    ],
    ids=lambda change: str(change)[-16:],
)
def test_a_fault_among_poses_has_its_place(change, write):
    truth, found = sample("keypoints", 4, images=12)
    found[30] |= change
    write({"gt.json": truth, "dt.json": found})
    assert "dt.json, at [30]" in refusal("gt.json", "dt.json").message


def test_poses_of_nested_points_are_refused(write):
    truth, found = sample("keypoints", 4)
    found = [record | {"keypoints": [[1, 2, 1]] * 17} for record in found]
    write({"gt.json": truth, "dt.json": found})
    assert "dt.json, at [0].keypoints" in refusal("gt.json", "dt.json").message


@pytest.mark.parametrize("rounded", [0, 40], ids=["all", "all but some chunks"])
def test_poses_that_float32_holds_exactly(rounded, write):
    truth, found = sample("keypoints", 4, images=12)
    for record in found[rounded:]:
        record["keypoints"] = np.float32(record["keypoints"]).tolist()
    write({"gt.json": truth, "dt.json": found})
    from_file, from_values = (
        mapdiff.matches(mapdiff.load(truth, source)).to_pandas() for source in ("dt.json", found)
    )
    assert from_file.equals(from_values)  # with each OKS to its last bit
    assert_as_pycocotools(truth, found, "keypoints")
