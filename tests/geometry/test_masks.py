"""Masks against plain bitmaps: codes, overlaps, boundaries and areas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco_mask

import mapdiff
from mapdiff import InputError
from mapdiff.data.geometry import masks as masks_module
from mapdiff.data.geometry.masks import masks_from
from mapdiff.data.geometry.run_lengths import BadCode, PackedCodes, encode_counts
from tests.geometry.samples import all_overlaps, coded, sample


def code_of(bitmap):
    return coco_mask.encode(np.asfortranarray(bitmap, np.uint8))["counts"].decode()


def bitmap_of(record, image):
    shape = record["segmentation"]
    return coco_mask.decode(shape if isinstance(shape, dict) else coded(shape, image)) > 0


def boundary_of(bitmap):
    """Peel one ring of pixels at a time, as the Boundary IoU API's 3 x 3 erosion does."""
    height, width = bitmap.shape
    core = bitmap
    for _ in range(max(1, round(0.02 * (height**2 + width**2) ** 0.5))):
        padded = np.pad(core, 1)
        shifts = [padded[y : y + height, x : x + width] for y in range(3) for x in range(3)]
        core = np.all(shifts, axis=0)
    return bitmap & ~core


def iou(one, other):
    return (one & other).sum() / max((one | other).sum(), 1)


@settings(max_examples=60)
@given(
    st.lists(
        arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=70)), min_size=1, max_size=4
    )
)
def test_codes_decode_to_the_bitmaps_that_pycocotools_encoded(bitmaps):
    codes = list(map(code_of, bitmaps))
    masks = masks_from(PackedCodes.of(codes), np.array([bitmap.shape[::-1] for bitmap in bitmaps]))
    runs = masks.runs(slice(None))
    for row, bitmap in enumerate(bitmaps):
        assert np.array_equal(runs.bitmap(row).T, bitmap)
        assert np.array_equal(runs.boundaries().bitmap(row).T, boundary_of(bitmap))
        assert masks.own_area[row] == bitmap.sum()
        y, x = np.nonzero(bitmap)
        box = [x.min(), y.min(), x.max() + 1, y.max() + 1] if len(x) else [0, 0, 0, 0]
        assert masks.extent.xyxy()[row].tolist() == box
        assert masks.columns[row].tolist() == box[::2]


@pytest.mark.parametrize("mask_overlap", ["iou", "boundary"])
@pytest.mark.parametrize("seed", range(3))
def test_overlaps_are_those_of_the_bitmaps(mask_overlap, seed, monkeypatch):
    monkeypatch.setattr(masks_module, "_CHARACTERS_PER_BLOCK", 1000)
    truth, found = sample("mask", seed, images=1, objects=4)
    truth["annotations"][0]["iscrowd"] = 1
    image = truth["images"][0]
    own, other = ([bitmap_of(r, image) for r in side] for side in (found, truth["annotations"]))
    expected = np.array([[iou(a, b) for b in other] for a in own])
    if mask_overlap == "boundary":
        rims = list(map(boundary_of, other))
        expected = np.minimum(expected, [[iou(a, b) for b in rims] for a in map(boundary_of, own)])
    for index, record in enumerate(truth["annotations"]):
        if record["iscrowd"]:
            expected[:, index] = [(a & other[index]).sum() / a.sum() for a in own]
    values = all_overlaps(mapdiff.load(truth, found, as_is=True), 0.2, mask_overlap=mask_overlap)
    assert (expected >= 0.2).any()
    assert np.array_equal(values, expected * (expected >= 0.2))


def test_a_detections_own_area_is_its_pixels_whatever_its_box():
    truth, found = sample("mask", 1, images=1)
    data = mapdiff.load(
        truth, [r | {"bbox": [0, 0, 5, 4]} for r in found], geometry="mask", as_is=True
    )
    assert set(data.detections.area) == {20}
    pixels = coco_mask.area([record["segmentation"] for record in found])
    assert data.detections.shapes.own_area.tolist() == pixels.tolist()


@pytest.mark.parametrize(
    "code", ["", "P", "é6", "0~6", "O7", "PPPPPPPP06", "1111", "\x0006", "ooooooo?"]
)
def test_a_bad_code_is_refused_with_its_row_even_if_no_pair_needs_it(code, monkeypatch):
    monkeypatch.setattr(masks_module, "_CHARACTERS_PER_BLOCK", 5)
    good = {"image_id": 1, "category_id": 1, "segmentation": {"size": [2, 3], "counts": "06"}}
    found = [good | {"score": 1}] * 9
    found[7] = found[7] | {"category_id": 2, "segmentation": {"size": [2, 3], "counts": code}}
    truth = {"annotations": [good], "categories": [{"id": 1}, {"id": 2}]}
    with pytest.raises(InputError, match=r"at \[7\]: the mask"):
        mapdiff.load(truth, found, as_is=True)


def test_an_empty_last_count_does_not_change_the_record():
    masks = masks_from(PackedCodes.of(["240", "24"]), np.array([[3, 2], [3, 2]]))
    assert [record["segmentation"]["counts"] for record in masks.records()] == ["24", "24"]


def test_counts_near_the_limit_of_32_bits():
    side = 46_340  # the largest square of fewer than 2**31 pixels
    size = np.array([[side, side]])
    counts = [5, 2**30, 7, 2**29, side**2 - 2**30 - 2**29 - 12]
    masks = masks_from(PackedCodes.of([encode_counts(counts, side, side)]), size)
    assert masks.pixels.tolist() == [2**30 + 2**29]
    wraps_around = encode_counts(counts + [2**30] * 8, side, side)
    with pytest.raises(BadCode, match=f"runs of {side**2 + 2**33:,} pixels"):
        masks_from(PackedCodes.of([wraps_around]), size)


@settings(max_examples=200)
@given(st.text(st.sampled_from("0123456@NOPQo~"), max_size=8))
def test_a_code_that_is_accepted_is_what_pycocotools_decodes(code):
    try:
        masks = masks_from(PackedCodes.of(["06", code, "6"]), np.array([[3, 2]] * 3))
    except BadCode as error:
        assert error.index == 1
    else:
        bitmap = coco_mask.decode({"size": [2, 3], "counts": code})
        assert np.array_equal(masks.runs(slice(None)).bitmap(1).T, bitmap)
