import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import mapdiff
from mapdiff.io.parsing import json_files
from mapdiff.references.tools import pycocotools
from tests.geometry.samples import sample
from tests.support import FIXTURES, assert_close, clean_pair, codes, refusal

CLEAN = json.loads((FIXTURES / "inputs/clean/case.json").read_text())["expect"]


def assert_clean(*pair, **options):
    assert_close(mapdiff.evaluate(mapdiff.load(*pair, **options)).metrics, CLEAN, 1e-11)


@pytest.mark.parametrize(
    "extra",
    [{}, {"note": "a},{b"}, {"parts": [{"a": 1}, {"b": 2}]}, {"unused": float("nan")}],
    ids=["flat", "cut in a string", "cut in a nested record", "NaN in an unused field"],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_results_read_in_chunks_lose_and_repeat_nothing(write, monkeypatch, extra, indent):
    truth, found = clean_pair()
    found[40:] = [{**extra, **row} for row in found[40:]]
    write({"dt.json": json.dumps(found, indent=indent)})
    monkeypatch.setattr(json_files, "CHUNK_BYTES", 50)
    assert len(mapdiff.load(truth, "dt.json").detections) == len(found)
    assert_clean(truth, "dt.json")


def test_numbers_as_text_floats_and_numpy_values():
    truth, found = clean_pair()
    for row in found[::2]:
        row.update(score=str(row["score"]), category_id=float(row["category_id"]))
    for row in found[1::2]:
        row.update(score=np.float64(row["score"]), bbox=np.array(row["bbox"]))
        row.update(image_id=np.int64(row["image_id"]))
    assert_clean(truth, found)


def test_file_names_win_over_ids():
    truth, found = clean_pair()
    names = {image["id"]: image["file_name"] for image in truth["images"]}
    other_id = dict(zip(names, reversed(names), strict=True))
    rows = [
        {**r, "image_id": other_id[r["image_id"]], "file_name": names[r["image_id"]]} for r in found
    ]
    assert_clean(truth, rows)


def test_numeric_stems_that_are_also_ids_are_ids_unless_the_user_says_so():
    truth, found = clean_pair()
    ids = [image["id"] for image in truth["images"]]
    stem = dict(zip(ids, reversed(ids), strict=True))
    for image in truth["images"]:
        image["file_name"] = f"{stem[image['id']]:06}.jpg"
    assert_clean(truth, found)
    assert_clean(
        truth, [{**row, "image_id": stem[row["image_id"]]} for row in found], join_images="names"
    )


def test_text_ids_order_ties_as_numbers_but_pycocotools_sorts_them_as_text():
    box = {"category_id": 1, "bbox": [0, 0, 10, 10]}
    truth = {
        "images": [{"id": "9"}, {"id": "10"}],
        "categories": [{"id": 1}],
        "annotations": [{"id": 1, "image_id": "9", **box}],
    }
    data = mapdiff.load(truth, [{"image_id": key, "score": 0.5, **box} for key in ("9", "10")])
    comparison = mapdiff.compare(data, ["coco", "pycocotools"], verify=True)
    # The hit first gives precision 1, and the hit second 1/2.
    assert [result.metrics["AP"] for result in comparison] == [1.0, 0.5]
    assert comparison.verification.checks[0].status == "agrees"
    assert "pycocotools-differs" in codes(comparison)


def test_two_categories_with_one_name_stay_apart():
    truth, found = clean_pair()
    for category in truth["categories"][:2]:
        category["name"] = "same"
    assert list(mapdiff.load(truth, found).classes[:2]) == ["same (id 1)", "same (id 2)"]
    assert_clean(truth, found)


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("", "empty", "is empty"),
        ('[{"image_id": 127, "category_id": 1, "bbox": [1, 2', "truncated", "cut short"),
        ('[\n{"image_id": 127,, }]', "malformed", "line 2, column 18"),
        ('[{"image_id": 127, "category_id": 1, "bbox": [1, 2, 3], "score": 1}]', "malformed", "[0].bbox"),
        ('[{"image_id": 127, "category_id": 1, "bbox": [1, 2, 3, 4]}]', "malformed", "score"),
        ('[{"image_id": 127, "category_id": 1, "bbox": [1, 2, 3, 4], "score": NaN}]', "not-finite", "NaN"),
        ('[{"image_id": 1, "category_id": 1, "bbox": [1,Infinity,3,4], "score": 1}]', "not-finite", "inf"),
        ("[" * 100_000, "limit", "nests deeper"),
        (b"\x89PNG\r\n", "format", "is a picture"),
    ],
    ids=range(9),
)  # fmt: skip
def test_bad_results_are_named_with_their_place(write, text, code, words):
    write({"dt.json": text})
    error = refusal(clean_pair()[0], "dt.json")
    assert error.code == code
    assert "dt.json" in error.message
    assert words in error.message


def test_swapped_missing_and_contradictory_files():
    truth, found = clean_pair()
    assert refusal(found, truth).code == "swapped"
    assert refusal(truth, truth).code == "no-scores"
    assert refusal(truth, "absent.json").code == "not-found"
    truth["images"].append({**truth["images"][0], "file_name": "another.jpg"})
    assert refusal(truth, found).code == "id-repeated"


def test_the_callers_data_is_left_alone_and_ours_cannot_be_changed():
    pair = clean_pair()
    data = mapdiff.load(*pair)
    mapdiff.compare(data)
    assert pair == clean_pair()
    with pytest.raises(ValueError, match="read-only"):
        data.detections.score[0] = 0


def test_further_fields_become_attributes_and_outlive_the_file(write):
    box = {"category_id": 1, "bbox": [0, 0, 9, 9]}
    annotations = [
        box | {"id": "b", "image_id": 7, "weather": "fog", "attributes": {"occluded": True}},
        box | {"id": "a", "image_id": 2, "height": 40, "vis_bbox": [0, 0, 5, 5]},
    ]
    images = [{"id": 7, "width": 20, "time": "night"}, {"id": 2, "license": 3}]
    write({"gt.json": {"images": images, "annotations": annotations}})
    data = mapdiff.load("gt.json")
    Path("gt.json").unlink()
    data = pickle.loads(pickle.dumps(data))
    # Images are in order of id, and objects in order of image.
    np.testing.assert_equal(
        {name: list(column) for name, column in data.objects.attributes.items()},
        {"id": ["a", "b"], "weather": ["", "fog"], "occluded": [np.nan, 1], "height": [40, np.nan]},
    )
    np.testing.assert_equal(
        {name: list(column) for name, column in data.images.attributes.items()},
        {"time": ["", "night"], "license": [3, np.nan]},
    )


@pytest.mark.parametrize(
    ("of_image", "of_annotation", "geometry", "benchmark"),
    [
        ({"im_name": "a"}, {"height": 9, "vis_ratio": 0}, None, "citypersons"),
        ({"im_name": "a"}, {"height": 9, "occlusion": 0}, None, "kaist"),
        ({"file_name": "a.jpg"}, {"height": 9, "occlusion": 0}, None, ""),
        ({"crowdIndex": 0}, {"keypoints": [1, 1, 2] * 14}, "keypoints", "crowdpose"),
        ({"crowdIndex": 0}, {"keypoints": [1, 1, 2] * 14}, "box", ""),
    ],
)
def test_a_benchmark_is_known_by_its_fields(of_image, of_annotation, geometry, benchmark):
    annotation = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]} | of_annotation
    truth = {"images": [{"id": 1} | of_image], "annotations": [annotation]}
    assert mapdiff.load(truth, geometry=geometry).benchmark == benchmark


def test_a_bbox_of_five_numbers_turns_anticlockwise():
    where = {"image_id": 1, "category_id": 1}
    # The long side, of 10 √2, points up and to the right.
    truth = {"annotations": [where | {"poly": [0, 10, 10, 0, 12, 2, 2, 12]}]}
    found = [where | {"bbox": [6, 6, 200**0.5, 8**0.5, 45], "score": 1}]
    assert mapdiff.evaluate(mapdiff.load(truth, found)).metrics["AP"] == 1
    with pytest.raises(mapdiff.InputError, match=r"at \[0\].*the last is the score"):
        mapdiff.load(truth, [where | {"bbox": [0, 0, 12, 12, 0.9], "score": 0.9}])


@pytest.mark.parametrize("row", [[1.5, 2.5], [1, 2], [2**62, 2.5], [np.float32(1.5), True]])
def test_rows_of_any_numbers_become_floats(row):
    rows = [[0.25, 0.5], row, [3.0, 4.0]]
    assert json_files.float_rows(rows, 2).tolist() == rows


@pytest.mark.parametrize("label", [[20, 25, 20, 10], [30, 30, 20, 10, 0], [30, 30, 10, 20, -90]])
def test_detectron2s_rotated_results_against_labels_of_four_or_five_numbers(label, write, run):
    # The same 20 x 10 box each time. Turned upright, it shares 100 of 300 pixels with itself.
    where = {"image_id": 1, "category_id": 1}
    found = [
        where | {"bbox": [30, 30, 20, 10, 90], "score": 0.9},
        where | {"bbox": [30, 30, 20, 10, 180], "score": 0.8},
    ]
    write({"gt.json": {"annotations": [where | {"bbox": label}]}, "dt.json": found})
    output = run("compare", "gt.json", "dt.json", "-p", "coco,iou=0.3+0.35", "--json")
    metrics = output["results"][0]["metrics"]
    assert (metrics["AP30"], metrics["AP35"]) == (1, 0.5)
    refused = run("compare", "gt.json", "dt.json", "--geometry", "box", "--json", code=2)
    assert "--geometry rotated" in refused["error"]["message"]


@pytest.mark.parametrize("options", [[], ["--geometry", "mask"]])
def test_an_empty_bbox_in_mask_results_is_no_box(options, write, run):
    truth, found = sample("mask", 2, images=8)
    found = [record | {"bbox": []} for record in found]
    write({"gt.json": truth, "dt.json": found})
    output = run("compare", "gt.json", "dt.json", "-p", "pycocotools", "--json", *options)
    truth["info"] = {"geometry": "mask"}
    expected = pycocotools.evaluate(truth, found).metrics
    assert_close(output["results"][0]["metrics"], expected, 1e-12)


@pytest.mark.parametrize(
    "extra", [{}, {"note": "a},{b"}, {"parts": [{"a": 1}, {"b": 2}]}, {"unused": float("nan")}]
)
def test_labels_are_the_same_wherever_their_chunks_are_cut(extra, write, monkeypatch):
    monkeypatch.setattr(json_files, "CHUNK_BYTES", 50)
    dataset, results = clean_pair()
    for record in dataset["annotations"][len(dataset["annotations"]) // 2 :]:
        record.update(extra)
    write({"gt.json": dataset})
    assert_clean("gt.json", results)


def test_a_fault_in_a_late_chunk_of_the_labels_has_its_place(write, monkeypatch):
    monkeypatch.setattr(json_files, "CHUNK_BYTES", 50)
    dataset, results = clean_pair()
    dataset["annotations"][-1]["bbox"] = [1, 2, 3]
    write({"gt.json": dataset})
    place = f"annotations[{len(dataset['annotations']) - 1}].bbox"
    assert place in refusal("gt.json", results).message
