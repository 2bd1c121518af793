"""Mistakes of everyday work, on real labels where it matters. The truth is the clean files' number."""

import json
from dataclasses import replace

import numpy as np
import pytest

import mapdiff
from tests.doctor.scenes import SIZES, Model, as_coco, simulate
from tests.doctor.test_findings import finding, in_a_row, pycocotools_ap
from tests.doctor.test_planted import PLAIN, ap
from tests.support import codes, refusal


@pytest.fixture
def yolact(real_data):
    """Thirty images without their crowds, and a COCO model's detections on them."""
    folder = real_data / "yolact100"
    truth, found = (json.loads((folder / name).read_text()) for name in ("gt.json", "base.json"))
    truth["images"] = truth["images"][:30]
    ids = {image["id"] for image in truth["images"]}
    truth["annotations"] = [
        row for row in truth["annotations"] if row["image_id"] in ids and not row["iscrowd"]
    ]
    return truth, [row for row in found if row["image_id"] in ids]


def with_classes(truth, new_id, name=str):
    """The labels of some classes, under other ids."""
    classes = [c for c in truth["categories"] if c["id"] in new_id]
    rows = [row for row in truth["annotations"] if row["category_id"] in new_id]
    return truth | {
        "categories": [{"id": new_id[c["id"]], "name": name(c["name"])} for c in classes],
        "annotations": [row | {"category_id": new_id[row["category_id"]]} for row in rows],
    }


@pytest.mark.parametrize("name", [str, "my {}".format], ids=["COCO's names", "other names"])
@pytest.mark.parametrize("kept", [[62], [1, 3, 44]], ids=str)
def test_a_coco_model_on_a_few_classes_numbered_afresh(yolact, kept, name):
    truth, found = yolact
    afresh = with_classes(truth, {old: new + 1 for new, old in enumerate(kept)}, name)
    error = refusal(afresh, found)
    assert error.code == "category-permuted"
    clean = pycocotools_ap(with_classes(truth, {old: old for old in kept}), found)
    assert ap(afresh, found, error.repair) == pytest.approx(clean, abs=1e-9)


@pytest.mark.parametrize("kept", [[1], [1, 2, 3], [62], [8, 47]], ids=str)
def test_a_coco_model_on_a_few_classes_with_their_own_ids(yolact, kept):
    truth, found = yolact
    part = with_classes(truth, {old: old for old in kept})
    assert ap(part, found) == pytest.approx(pycocotools_ap(part, found), abs=1e-9)


def test_a_coco_model_on_a_table_of_one_class(yolact, tmp_path):
    truth, found = yolact
    chairs = with_classes(truth, {62: 62})
    rows = [[a["image_id"], "chair", *a["bbox"]] for a in chairs["annotations"]]
    rows += [[image["id"], "", "", "", "", ""] for image in truth["images"]]
    table = tmp_path / "gt.csv"
    table.write_text("image_id,class,x,y,w,h\n" + "\n".join(",".join(map(str, r)) for r in rows))
    error = refusal(table, found)
    assert error.repair == ["--classes", "62=chair"]
    assert ap(table, found, error.repair) == pytest.approx(pycocotools_ap(chairs, found), abs=1e-9)


def test_stems_that_are_the_ids_in_another_order(yolact):
    truth, found = yolact
    place = {image["id"]: index for index, image in enumerate(truth["images"])}
    stem = {key: 7 * index % 30 + 1 for key, index in place.items()}
    labels = truth | {
        "images": [
            image | {"id": place[image["id"]] + 1, "file_name": f"{stem[image['id']]}.jpg"}
            for image in truth["images"]
        ],
        "annotations": [a | {"image_id": place[a["image_id"]] + 1} for a in truth["annotations"]],
    }
    by_stem = [row | {"image_id": stem[row["image_id"]]} for row in found]
    error = refusal(labels, by_stem)
    assert error.repair == ["--join-images", "names"]
    assert ap(labels, by_stem, error.repair) == pytest.approx(pycocotools_ap(*yolact), abs=1e-9)
    by_id = [row | {"image_id": place[row["image_id"]] + 1} for row in found]
    assert ap(labels, by_id) == pytest.approx(pycocotools_ap(*yolact), abs=1e-9)


def test_frames_named_after_their_video(yolact):
    truth, found = yolact
    place = {image["id"]: index for index, image in enumerate(truth["images"])}
    frames = [image | {"file_name": f"frame_{place[image['id']]:06d}"} for image in truth["images"]]
    labels = truth | {"images": frames}
    of_clip = [row | {"image_id": f"clip_{place[row['image_id']] + 1}"} for row in found]
    error = refusal(labels, of_clip)
    assert error.repair == ["--join-images", "from1"]
    assert ap(labels, of_clip, error.repair) == pytest.approx(pycocotools_ap(*yolact), abs=1e-9)


def test_a_wrong_option_is_doubted_though_some_images_fit(yolact):
    truth, found = yolact
    for row in found:
        x, y, width, height = row["bbox"]
        row["bbox"] = [x, y, x + width, y + height]
    assert "option-doubted" in codes(mapdiff.load(truth, found, boxes="xywh"))


def five_numbers(rows, factor):
    """Rows with `rbox` as a `bbox` of five numbers, whose angle is so many times the radians."""
    return [
        {key: value for key, value in row.items() if key != "rbox"}
        | {"bbox": [*row["rbox"][:4], row["rbox"][4] * factor]}
        for row in rows
    ]


DETECTRON2 = -180 / np.pi


@pytest.mark.parametrize(
    ("labels", "detections", "repair"),
    [
        (DETECTRON2, DETECTRON2, []),
        (DETECTRON2, -DETECTRON2, ["--angles", "degrees"]),
        (DETECTRON2, 1, ["--angles", "radians"]),
        (1, DETECTRON2, ["--gt-angles", "radians"]),
        (1, 1, ["--angles", "radians", "--gt-angles", "radians"]),
    ],
)
def test_the_angle_in_a_bbox_of_five_numbers(labels, detections, repair):
    truth, found = as_coco(simulate(0, PLAIN), "rotated")
    pair = (
        truth | {"annotations": five_numbers(truth["annotations"], labels)},
        five_numbers(found, detections),
    )
    if repair:
        assert refusal(*pair).repair == repair
    words = repair or mapdiff.load(*pair).reading.words
    assert ap(*pair, words) == pytest.approx(ap(truth, found), abs=1e-9)


def test_predicted_poses_without_visibility():
    scene = simulate(0, replace(PLAIN, sizes=SIZES), Model(error=0.03))
    truth, found = as_coco(scene, "keypoints")
    flat = [
        row | {"keypoints": np.reshape(row["keypoints"], (-1, 3))[:, :2].ravel().tolist()}
        for row in found
    ]
    assert ap(truth, flat) == ap(truth, found) > 0


def test_a_few_confident_detections_that_all_miss():
    assert finding("poor-fit", in_a_row([0, 300], [(900, 0.9), (1200, 0.8)])).count == 2
    assert finding("poor-fit", in_a_row([0, 300], [(900, 0.9), (300, 0.8)])) is None


def test_image_labels_under_a_protocol_that_disregards_them(tmp_path):
    truth, found = in_a_row([0], [(0, 0.9)])
    truth["images"][0]["file_name"], truth["categories"][0]["name"] = "a.jpg", "cat"
    (tmp_path / "checked.csv").write_text("ImageID,LabelName,Confidence\na,cat,1\n")
    data = mapdiff.load(truth, found, image_labels=tmp_path / "checked.csv")
    assert "image-labels-unused" in codes(mapdiff.examine(data, "coco"))
    assert "image-labels-unused" not in codes(mapdiff.examine(data, "openimages"))


def test_a_pair_for_a_name_that_no_detection_has(tmp_path):
    truth, _ = in_a_row([0], [])
    table = tmp_path / "dt.csv"
    table.write_text("image_id,class,x,y,w,h,score\n1,lorry,0,0,50,50,0.9\n")
    assert "classes-unused" not in codes(mapdiff.load(truth, table, classes="lorry=1"))
    assert "classes-unused" in codes(mapdiff.load(truth, table, classes="lorry=1,vann=1"))


def test_an_exchange_of_two_classes_that_share_objects(real_data):
    folder = real_data / "surveillance"
    found = json.loads((folder / "predictions.json").read_text())
    other = {1: 2, 2: 1}
    swapped = [r | {"category_id": other.get(r["category_id"], r["category_id"])} for r in found]
    error = refusal(folder / "data.yaml", swapped, image_sizes=(640, 640))
    assert error.code == "category-permuted"


def test_an_offset_on_labels_that_lack_the_first_class(real_data):
    folder = real_data / "yolact100"
    truth, found = (json.loads((folder / name).read_text()) for name in ("gt.json", "base.json"))
    ids = {row["category_id"] for row in truth["annotations"]} - {1}
    error = refusal(with_classes(truth, {old: old - 1 for old in ids}), found)
    assert error.repair == ["--classes", "ids-1"]


def test_yolo_detections_on_roboflows_coco_labels_of_one_class(write):
    names = ["pets", "cat", "dog", "bird"]
    categories = [{"id": n, "name": name, "supercategory": "pets"} for n, name in enumerate(names)]
    image = {"id": 0, "file_name": "a.jpg", "width": 100, "height": 100}
    dog = {"id": 1, "image_id": 0, "category_id": 2, "bbox": [40, 40, 20, 20]}
    truth = {"images": [image], "categories": categories, "annotations": [dog]}
    write({"found/a.txt": "1 0.5 0.5 0.2 0.2 0.9\n0 0.1 0.1 0.1 0.1 0.3"})
    error = refusal(truth, "found")
    assert error.repair == ["--classes", "ids+1"]
    assert ap(truth, "found", error.repair) == 1


def test_a_car_detector_on_some_of_kittis_images(real_data, write):
    """Among these 50 images, it finds the vans about as often as the cars."""
    for side in ("labels", "results"):
        for path in (real_data / "kitti" / side).rglob("*.txt"):
            if "002471" <= path.stem <= "003348":
                write({f"{side}/{path.name}": path.read_bytes()})
    assert len(mapdiff.load("labels", "results").images) == 50
