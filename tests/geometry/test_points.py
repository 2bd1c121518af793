"""Rotated boxes and keypoints against plain references."""

import math

import numpy as np
import pytest
import shapely

import mapdiff
from mapdiff import InputError
from tests.geometry.samples import all_overlaps, sample


def load_quads(objects, detections):
    where = {"image_id": 1, "category_id": 1}
    truth = {"annotations": [where | {"poly": np.ravel(quad).tolist()} for quad in objects]}
    found = [where | {"poly": np.ravel(quad).tolist(), "score": 1} for quad in detections]
    return mapdiff.load(truth, found, as_is=True)


def simple_quads(seed, count):
    """Convex and concave ones, in both windings."""
    quads = np.random.default_rng(seed).uniform(0, 100, (6 * count, 4, 2))
    return quads[shapely.is_valid(shapely.polygons(quads))][:count]


def polygon_iou(objects, detections):
    own, other = shapely.polygons(detections)[:, None], shapely.polygons(objects)
    return shapely.area(own & other) / shapely.area(own | other)


def test_quadrilaterals_as_drawn_may_be_concave():
    objects, detections = simple_quads(0, 20), simple_quads(1, 20)
    data, expected = load_quads(objects, detections), polygon_iou(objects, detections)
    expected *= expected >= 0.05
    assert all_overlaps(data, 0.05, rotated="drawn") == pytest.approx(expected)
    assert np.abs(all_overlaps(data, 0.05, rotated="polygon") - expected).max() > 0.1


def test_the_smaller_loop_of_a_crossed_quadrilateral_counts_against_the_larger():
    # The sides cross at (4, 2), which leaves loops of 16 and 4: 12 in all, inside a box of 48.
    crossed, box = [0, -2, 0, 6, 6, 0, 6, 4], [0, -2, 6, -2, 6, 6, 0, 6]
    overlaps = all_overlaps(load_quads([crossed], [box]), 0.05, rotated="drawn")
    assert overlaps[0, 0] == pytest.approx(12 / 48)


def test_enclosing_rectangles_are_opencvs():
    cv2 = pytest.importorskip("cv2")
    quads = simple_quads(2, 30).round()  # many have two equally small rectangles
    rectangles = [cv2.boxPoints(cv2.minAreaRect(quad.astype(np.float32))) for quad in quads]
    expected = polygon_iou(rectangles[:15], rectangles[15:])
    values = all_overlaps(load_quads(quads[:15], quads[15:]), 1e-6, rotated="enclosing")
    assert values == pytest.approx(expected, abs=1e-5)


def plain_oks(detection, annotation, area, sigmas):
    x, y, width, height = annotation["bbox"]
    terms = []
    for own, other, sigma in zip(
        *(np.reshape(r["keypoints"], (-1, 3)) for r in (detection, annotation)), sigmas, strict=True
    ):
        if not annotation["num_keypoints"]:
            dx = max(0, x - width - own[0], own[0] - x - 2 * width)
            dy = max(0, y - height - own[1], own[1] - y - 2 * height)
        elif other[2]:
            dx, dy = own[:2] - other[:2]
        else:
            continue
        terms.append(math.exp(-(dx**2 + dy**2) / (2 * sigma) ** 2 / area / 2))
    return sum(terms) / len(terms)


@pytest.mark.parametrize("oks", ["area", "coco-box"])
@pytest.mark.parametrize("least", [0.01, 0.5])
def test_a_protocols_sigmas_stand_in_for_the_datas(oks, least):
    truth, found = sample("keypoints", 3, images=1, objects=8)
    truth["annotations"][0] |= {"keypoints": [0] * 51, "num_keypoints": 0}
    data = mapdiff.load(truth, found, sigmas=[0.5] * 17, as_is=True)
    sigmas = tuple(np.linspace(0.03, 0.2, 17))

    def area(record):
        return record["area"] if oks == "area" else 0.53 * record["bbox"][2] * record["bbox"][3]

    expected = np.array(
        [[plain_oks(d, a, area(a), sigmas) for a in truth["annotations"]] for d in found]
    )
    values = all_overlaps(data, least, oks=oks, sigmas=sigmas)
    assert values == pytest.approx(expected * (expected >= least))
    assert data.objects.shapes.sigmas.tolist() == [0.5] * 17
    with pytest.raises(InputError, match="sigmas for 14 keypoints, and these are 17"):
        all_overlaps(data, least, sigmas=sigmas[:14])
