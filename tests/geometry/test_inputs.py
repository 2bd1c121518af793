import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

import mapdiff
from mapdiff import InputError
from tests.geometry.samples import coded, sample

GEOMETRIES = ["mask", "keypoints", "rotated"]
SIZES = "image,width,height\n1,320,240\n2,150,97\n3,427,640\n4,640,480\n"


def ap(*sources, protocol="coco", **options):
    return mapdiff.evaluate(mapdiff.load(*sources, **options), protocol).metrics["AP"]


def points_of(record):
    return (
        np.reshape(record["keypoints"], (-1, 3))
        if "keypoints" in record
        else np.reshape(record["poly"], (-1, 2))
    )


def yolo_files(folder, truth, records):
    files = {f"{folder}/{image['id']}.txt": "" for image in truth["images"]}
    for record in records:
        image = truth["images"][record["image_id"] - 1]
        points = points_of(record) * 1.0
        points[:, :2] /= image["width"], image["height"]
        box = [*(points.min(0) + points.max(0))[:2] / 2, *np.ptp(points, axis=0)[:2]] * (
            "keypoints" in record
        )
        numbers = [
            record["category_id"] - 1,
            *box,
            *points.ravel(),
            *[record.get("score")] * ("score" in record),
        ]
        files[f"{folder}/{image['id']}.txt"] += " ".join(map(str, numbers)) + "\n"
    return files


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_yolo_files_score_as_the_same_shapes_in_json(geometry, write):
    truth, found = sample("keypoints" if geometry == "keypoints" else "rotated", 2, special=False)
    write(
        {
            **yolo_files("labels", truth, truth["annotations"]),
            **yolo_files("found", truth, found),
            "sizes.csv": SIZES,
        }
    )
    for record in truth["annotations"] + found if geometry == "mask" else ():
        record["segmentation"] = [record.pop("poly")]
    assert 0.1 < (expected := ap(truth, found)) < 0.9
    assert ap("labels", "found", image_sizes="sizes.csv", geometry=geometry) == pytest.approx(
        expected
    )
    unasked = mapdiff.load("labels", "found", image_sizes="sizes.csv")
    assert unasked.geometry == ("box" if geometry == "keypoints" else "rotated")


def test_poses_that_look_like_polygons_are_not_scored_as_such(write):
    label = "0 .5 .5 .2 .2 .45 .45 2 .55 .55 2"
    write({"labels/a.txt": label, "found/a.txt": f"{label} 0.9"})
    for geometry in (None, "box"):
        data = mapdiff.load("labels", "found", image_sizes="100x100", geometry=geometry)
        assert (data.geometry, mapdiff.evaluate(data).metrics["AP"]) == ("box", pytest.approx(1))
    with pytest.raises(InputError, match="holds poses"):
        mapdiff.load("labels", "found", image_sizes="100x100", geometry="mask")
    with pytest.raises(InputError, match="Give --sigmas"):
        ap("labels", "found", image_sizes="100x100", geometry="keypoints")
    assert (
        ap("labels", "found", image_sizes="100x100", geometry="keypoints", sigmas="0.1, 0.1") == 1
    )


def test_dota(write, run):
    # The first is found exactly. The second is difficult. The third detection is on nothing.
    diamond, other = "50 0 100 50 50 100 0 50", "200 0 300 0 300 50 200 50"
    write(
        {
            "gt/labelTxt/P1.txt": f"imagesource:GoogleEarth\ngsd:0.1\n{diamond} ship 0\n{other} ship 1\n",
            "dt/Task1_ship.txt": f"P1 0.7 {diamond}\nP1 0.9 {other}\nP1 0.8 0 200 9 200 9 209 0 209\n",
        }
    )
    results = {
        r["protocol"]: r["metrics"]
        for r in run("compare", "gt", "dt", "-p", "voc12", "--json")["results"]
    }
    assert results["voc12"]["AP50"] == 1 / 2


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_every_verb(geometry, write, run):
    truth, found = sample(geometry, 3, images=12)
    write({"gt.json": truth, "dt.json": found, "less.json": found[::2]})
    rows = {
        r["protocol"]: r["metrics"]
        for r in run("compare", "gt.json", "dt.json", "--json")["results"]
    }
    assert ("voc07" in rows) == (geometry == "rotated")
    explained = mapdiff.explain(mapdiff.load(truth, found), "coco", "ultralytics")
    causes = {cause.name: cause.delta for cause in explained.causes}
    assert sum(causes.values()) == pytest.approx(rows["ultralytics"]["AP"] - rows["coco"]["AP"])
    assert causes["overlap measure"]
    assert "ultralytics" in run(
        "identify", "gt.json", "dt.json", f"--claim=AP={rows['ultralytics']['AP']:.5f}"
    )
    assert "less" in run("rank", "gt.json", "dt.json", "less.json", "--resamples", 20)
    run("check", "gt.json", "dt.json", "--baseline", "base.json", "--update")
    run("check", "gt.json", "dt.json", "--baseline", "base.json")
    run("check", "gt.json", "less.json", "--baseline", "base.json", code=1)
    run("convert", "gt.json", "dt.json", "--out", "clean")
    assert ap("clean/gt.json", "clean/dt.json", geometry=geometry) == rows["coco"]["AP"]
    run("report", "gt.json", "dt.json", "--out", "report")
    assert "has no rules for" in run("compare", "gt.json", "dt.json", "-p", "darknet", code=2)


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_the_accumulator(geometry):
    truth, found = sample(geometry, 4, special=False)

    def batch(records, image):
        own = [record for record in records if record["image_id"] == image["id"]]
        item = {
            "labels": [record["category_id"] for record in own],
            "scores": [r.get("score", 1) for r in own],
        }
        if geometry == "mask":
            codes = [
                s if isinstance(s := r["segmentation"], dict) else coded(s, image) for r in own
            ]
            return item | {"masks": np.array([coco_mask.decode(code) for code in codes])}
        return item | {
            "corners" if geometry == "rotated" else geometry: np.array(list(map(points_of, own)))
        }

    accumulator = mapdiff.Accumulator([1, 2], "coco", geometry=geometry)
    for image in truth["images"]:
        accumulator.update([batch(found, image)], [batch(truth["annotations"], image)])
    assert accumulator.compute()[0].metrics["AP"] == pytest.approx(ap(truth, found))


def test_detections_with_boxes_too_are_scored_as_boxes_and_say_so():
    truth, found = sample("mask", 5)
    found = [record | {"bbox": coco_mask.toBbox(record["segmentation"])} for record in found]
    data = mapdiff.load(truth, found)
    assert (data.geometry, [finding.code for finding in data.findings]) == (
        "box",
        ["other-geometry"],
    )


@pytest.mark.parametrize(
    ("geometry", "change", "message"),
    [
        (
            "mask",
            {"segmentation": {"size": [240, 320], "counts": "no code~"}},
            "not a run-length code",
        ),
        (
            "mask",
            {"segmentation": {"size": [240, 320], "counts": "12"}},
            "3 pixels in all, not 76,800",
        ),
        (
            "mask",
            {"segmentation": {"size": [10, 20], "counts": [200]}},
            "20x10, but its image is 320x240",
        ),
        ("mask", {"segmentation": {"size": [10**6, 10**6], "counts": "0"}}, "must have from 1 to"),
        ("mask", {"segmentation": [[0, 0, 9, 9, 1e12, 0]]}, "far outside"),
        ("mask", {"segmentation": [[0, 0, 9, 9, 5, 0, 1]]}, "odd count"),
        ("mask", {"segmentation": None}, "no segmentation"),
        ("keypoints", {"keypoints": [1, 2, 1]}, "3 numbers, where 17 keypoints take 51"),
        ("keypoints", {"keypoints": [float("nan")] * 51}, "NaN"),
        ("rotated", {"poly": [1, 2, 3]}, "four corners take 8"),
    ],
)
def test_a_bad_shape_is_refused_with_its_place(geometry, change, message, write):
    truth, found = sample(geometry, 1)
    found[1] |= change
    write({"dt.json": found})
    with pytest.raises(InputError, match=rf"dt\.json, at \[1\].*{message}"):
        mapdiff.load(truth, "dt.json")


@given(st.text(st.characters(min_codepoint=40, max_codepoint=130), max_size=12))
def test_any_code_is_scored_or_refused(code):
    record = {"image_id": 1, "category_id": 1, "segmentation": {"size": [2, 3], "counts": code}}
    whole = record | {"segmentation": {"size": [2, 3], "counts": [0, 6]}}
    try:
        assert 0 <= ap({"annotations": [whole]}, [record | {"score": 1}]) <= 1
    except InputError as error:
        assert error.code == "shape"


def test_a_data_yaml_gives_the_shape_of_poses_and_their_sigmas(write):
    # Both points are 10 pixels off, and the box is 100 x 100: OKS is exp(-100 / (8 * 0.05² * 10,000)),
    # which is 0.607 and passes three thresholds.
    about = "val: images/val\nnames: [cat]\nkpt_shape: [2, 2]\nkpt_oks_sigmas: [0.05, 0.05]\n"
    label, found = "0 .5 .5 .5 .5 .4 .4 .6 .6", "0 .5 .5 .5 .5 .45 .4 .65 .6 0.9"
    write({"set/data.yaml": about, "set/labels/val/a.txt": label, "found/a.txt": found})
    assert ap("set/data.yaml", "found", image_sizes="200x200", geometry="pose") == pytest.approx(
        0.3
    )


def test_the_results_of_ultralytics_and_supervision():
    import supervision
    import torch
    from ultralytics.engine.results import Results

    bitmap, points = np.zeros((1, 64, 64), bool), np.full((1, 17, 3), 20.0)
    bitmap[0, 2:60, 2:60] = True
    about = np.zeros((64, 64, 3), np.uint8), "a.jpg", {0: "cat"}
    box, turned = (
        torch.tensor([[2, 2, 60, 60, 0.9, 0]]),
        torch.tensor([[30, 30, 40, 10, 0.5, 0.9, 0]]),
    )
    both = Results(
        *about, boxes=box, masks=torch.tensor(bitmap).float(), keypoints=torch.tensor(points)
    )
    truth = {"labels": [0], "boxes": box[:, :4], "masks": bitmap, "keypoints": points}
    for geometry in ("mask", "keypoints"):
        assert ap({"a.jpg": truth}, [both], geometry=geometry) == 1
    assert (
        ap({"a.jpg": {"labels": [0], "boxes": turned[:, :5]}}, [Results(*about, obb=turned)]) == 1
    )
    found = supervision.Detections(box[:, :4].numpy(), bitmap, np.array([0.9]), np.array([0]))
    assert ap([truth], [found], geometry="mask") == 1


def test_an_rbox_is_a_centre_two_sides_and_an_angle():
    where = {"image_id": 1, "category_id": 1}
    truth = {"annotations": [{**where, "bbox": [45, 30, 10, 40]}]}
    assert ap(truth, [{**where, "rbox": [50, 50, 40, 10, np.pi / 2], "score": 1}]) == 1


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_points_in_a_networks_pixels_are_brought_back(geometry):
    truth, found = sample("keypoints" if geometry == "keypoints" else "rotated", 1, images=1)
    boxed = []
    for record in found:
        # 320 x 240 in a letterbox of 640 is doubled, and has 80 rows of padding above it.
        points = points_of(record) * 1.0
        points[:, :2] = points[:, :2] * 2 + [0, 80]
        boxed.append(record | {"keypoints" if "keypoints" in record else "poly": list(points.flat)})
    for record in truth["annotations"] + found + boxed if geometry == "mask" else ():
        record["segmentation"] = [record.pop("poly")]
    assert 0.1 < (expected := ap(truth, found)) < 0.9
    assert ap(truth, boxed, units="letterbox:640") == pytest.approx(expected)


def test_coded_masks_cannot_be_in_a_networks_pixels():
    with pytest.raises(InputError, match="cannot be in letterbox"):
        mapdiff.load(*sample("mask", 1), units="letterbox:640")
