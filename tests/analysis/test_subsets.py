"""Subsets, slices, any_class and sizes, against pycocotools' imgIds, catIds, useCats and areaRng."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import mapdiff
from mapdiff.analysis.slices import slices_of
from mapdiff.data.subset import subset
from mapdiff.divergence.scene import FEATURES
from mapdiff.divergence.strategies import scenes
from tests.cases import FIXTURES, cases_in, check_case
from tests.geometry.samples import sample
from tests.support import as_is, assert_close, clean_pair

STATS = ["AP", "AP50", "AP75", "APs", "APm", "APl", "AR1", "AR10", "AR100", "ARs", "ARm", "ARl"]


KEYPOINT_STATS = ["AP", "AP50", "AP75", "APm", "APl", "AR", "AR50", "AR75", "ARm", "ARl"]
IOU_TYPES = {"box": "bbox", "mask": "segm", "keypoints": "keypoints"}


def pycocotools_stats(labels, detections, geometry="box", **params):
    truth = COCO()
    truth.dataset = {"info": {}, **deepcopy(labels)}
    truth.createIndex()
    evaluator = COCOeval(truth, truth.loadRes(deepcopy(detections)), IOU_TYPES[geometry])
    vars(evaluator.params).update(params)
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    names = KEYPOINT_STATS if geometry == "keypoints" else STATS
    return {n: None if v == -1 else v for n, v in zip(names, evaluator.stats, strict=True)}


def some_of(records):
    return st.lists(st.sampled_from(records), min_size=1, unique_by=lambda record: record["id"])


@pytest.mark.parametrize("case", cases_in(FIXTURES / "options"), ids=str)
def test_case(case, run, monkeypatch):
    check_case(case, run, monkeypatch)


@settings(max_examples=60)
@given(scenes(), st.data())
def test_a_subset_is_pycocotools_with_img_ids_and_cat_ids(scene, draws):
    labels, detections = scene.to_coco()
    image_ids = [image["id"] for image in draws.draw(some_of(labels["images"]))]
    classes = draws.draw(some_of(labels["categories"]))
    class_ids = [category["id"] for category in classes]
    annotations = labels["annotations"]
    assume(detections)
    assume(any(a["image_id"] in image_ids and a["category_id"] in class_ids for a in annotations))
    data = subset(as_is((labels, detections)), image_ids, [c["name"] for c in classes])
    expected = pycocotools_stats(labels, detections, imgIds=image_ids, catIds=class_ids)
    assert_close(mapdiff.evaluate(data, "pycocotools").metrics, expected, 1e-12)


@settings(max_examples=60)
@given(scenes(set(FEATURES) - {"ids", "negative"}), st.data())
def test_each_slice_is_pycocotools_with_img_ids(scene, draws):
    labels, detections = scene.to_coco()
    assume(detections)
    for image in labels["images"]:
        image["weather"] = draws.draw(st.sampled_from(["fog", "sun"]))
    comparison = mapdiff.compare(as_is((labels, detections)), "coco", by="weather")
    assert {part.name for part in comparison.slices} == {i["weather"] for i in labels["images"]}
    for part in comparison.slices:
        ids = [image["id"] for image in labels["images"] if image["weather"] == part.name]
        assert part.images == len(ids)
        assert part.objects == sum(row["image_id"] in ids for row in labels["annotations"])
        expected = pycocotools_stats(labels, detections, imgIds=ids)
        assert_close(part.results[0].metrics, expected, 1e-12)


def area_ranges(sizes, geometry):
    small, large = (side**2 for side in sizes)
    ranges = [[0, 1e10], [0, small], [small, large], [large, 1e10]]
    return [ranges[0], *ranges[2:]] if geometry == "keypoints" else ranges


def as_class_1(rows, class_ids):
    return [{**row, "category_id": 1} for c in class_ids for row in rows if row["category_id"] == c]


BORDERS = st.lists(st.integers(1, 120), min_size=2, max_size=2, unique=True).map(sorted)


@settings(max_examples=50)
@given(scenes(), st.booleans(), BORDERS)
def test_any_class_and_sizes_are_pycocotools_with_use_cats_and_area_rng(scene, any_class, sizes):
    labels, detections = scene.to_coco()
    assume(detections)
    protocol = f"pycocotools,any_class={'yes' if any_class else 'no'},sizes={sizes[0]}+{sizes[1]}"
    expected = pycocotools_stats(
        labels, detections, useCats=int(not any_class), areaRng=area_ranges(sizes, "box")
    )
    assert_close(mapdiff.evaluate(as_is((labels, detections)), protocol).metrics, expected, 1e-12)


@pytest.mark.parametrize("geometry", ["mask", "keypoints"])
@settings(max_examples=20)
@given(
    st.integers(0, 2**32),
    st.booleans(),
    BORDERS,
    st.sampled_from([[1], [2], [1, 2]]),
    st.sets(st.integers(1, 4), min_size=2),
)
def test_all_four_at_once_on_masks_and_keypoints(
    geometry, seed, any_class, sizes, class_ids, image_ids
):
    labels, detections = sample(geometry, seed)
    assume(
        any(
            a["image_id"] in image_ids and a["category_id"] in class_ids
            for a in labels["annotations"]
        )
    )
    for image in labels["images"]:
        image["odd"] = image["id"] % 2
    names = [c["name"] for c in labels["categories"] if c["id"] in class_ids]
    data = mapdiff.load(
        labels,
        detections,
        geometry=geometry,
        only_images=sorted(image_ids),
        only_classes=names,
        as_is=True,
    )
    protocol = f"pycocotools,any_class={'yes' if any_class else 'no'},sizes={sizes[0]}+{sizes[1]}"
    comparison = mapdiff.compare(data, protocol, by="odd")

    params = {
        "catIds": class_ids,
        "useCats": int(not any_class),
        "areaRng": area_ranges(sizes, geometry),
    }
    if any_class and geometry == "keypoints":
        # With useCats=0, pycocotools finds no pairs of poses and prints 0. Give it one class instead.
        labels["annotations"] = as_class_1(labels["annotations"], class_ids)
        detections = as_class_1(detections, class_ids)
        params |= {"catIds": [1], "useCats": 1}
        assume(detections)
    parts = [(comparison[0], sorted(image_ids))]
    parts += [
        (s.results[0], [i for i in image_ids if i % 2 == int(s.name)]) for s in comparison.slices
    ]
    for result, ids in parts:
        expected = pycocotools_stats(labels, detections, geometry, imgIds=ids, **params)
        assert_close(result.metrics, expected, 1e-12)


def test_a_federated_subset_keeps_what_was_verified_on_each_image():
    box = [0, 0, 10, 10]
    images = [
        {"id": 1, "neg_category_ids": [], "not_exhaustive_category_ids": []},
        {"id": 2, "neg_category_ids": [], "not_exhaustive_category_ids": []},
        {"id": 3, "neg_category_ids": [2], "not_exhaustive_category_ids": []},
        {"id": 4, "neg_category_ids": [1], "not_exhaustive_category_ids": []},
    ]
    labels = {
        "images": images,
        "categories": [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}],
        "annotations": [{"id": 1, "image_id": 2, "category_id": 2, "bbox": box}],
    }
    detections = [
        {"image_id": i, "category_id": 2, "bbox": box, "score": i / 10} for i in (2, 3, 4)
    ]
    data = subset(as_is((labels, detections)), images=[2, 3, 4], classes="b")
    # Image 3 is known to lack b, and image 4 was not checked: one FP before the one TP.
    assert mapdiff.evaluate(data, "lvis").metrics["AP"] == pytest.approx(0.5)


def test_one_kitti_class_keeps_the_benchmarks_number_and_other_protocols_never_see_the_rest():
    (spec, *_) = cases_in(FIXTURES / "leaderboards" / "kitti" / "scene1")
    whole = mapdiff.load(spec.folder / "label_2", spec.folder / "results")
    for name, recorded in spec.spec["per_class"].items():
        alone = whole.subset(classes=name).subset(images=whole.images.names)
        assert_close(mapdiff.evaluate(alone, "kitti").metrics, recorded, 1e-6)

    cars = whole.subset(classes="Car")
    assert "1 class," in str(cars)
    labels, detections = mapdiff.to_coco(whole)
    car_id = next(each["id"] for each in labels["categories"] if each["name"] == "Car")
    expected = pycocotools_stats(labels, detections, catIds=[car_id])
    assert_close(pycocotools_stats(*mapdiff.to_coco(cars)), expected, 1e-12)
    for protocol in ("coco", "coco,any_class=yes"):
        assert_close(mapdiff.evaluate(cars, protocol).metrics, expected, 1e-12)


def with_images(*images):
    records = [{"id": place, **image} for place, image in enumerate(images, 1)]
    rows = [{"image_id": i["id"], "category_id": 1, "bbox": [0, 0, 9, 9]} for i in records]
    classes = [{"id": 1, "name": "traffic light"}, {"id": 2, "name": "bus"}]
    labels = {"images": records, "categories": classes, "annotations": rows}
    return as_is((labels, [{**row, "score": 0.5} for row in rows]))


def called(*names):
    return with_images(*({"file_name": name} for name in names))


@pytest.mark.parametrize(
    "wanted", ["night/b.jpg", "b.jpg", "B.PNG", "b", r"D:\val\night\b.jpg", 2, "2", "id:2"]
)
def test_an_image_goes_by_path_name_stem_or_id(wanted):
    data = called("day/a.jpg", "night/b.jpg", "night/c.jpg")
    assert subset(data, [wanted]).images.names == ("night/b.jpg",)


@pytest.mark.parametrize(
    ("selection", "code", "message"),
    [
        ({"classes": ["trafic light"]}, "unknown-class", "Nearest: traffic light"),
        ({"classes": [2]}, "unknown-class", "by name. Among the labels' ids, 2 is bus"),
        ({"images": ["day/1.jgp"]}, "unknown-image", "Nearest: day/1.jpg"),
        ({"images": ["0.jpg"]}, "ambiguous", "day/0.jpg, night/0.jpg"),
        ({"images": ["1"]}, "ambiguous", "stem of day/1.jpg and the id of day/0.jpg"),
        ({"images": []}, "empty-subset", "no image"),
        ({"classes": ["Bus"]}, "empty-subset", "no objects"),
        ({"images": np.array([True, False])}, "usage", "2 booleans"),
    ],
)
def test_a_subset_that_cannot_be_meant_is_refused(selection, code, message):
    with pytest.raises(mapdiff.InputError, match=message) as caught:
        subset(called("day/0.jpg", "day/1.jpg", "night/0.jpg"), **selection)
    assert caught.value.code == code


def test_a_subset_says_what_it_left_out():
    data = called("a", "b", "c").subset(
        images=np.array([True, False, False]), classes="Traffic_Light"
    )
    assert data.findings[-1].message == (
        "Only 1 of 3 images and 1 of 2 classes are scored. Left out: 2 objects and 2 detections"
        " (not scored: bus)."
    )


def sizes(slices):
    return [(part.name, part.images) for part in slices]


def test_slices_by_folder_and_by_a_field_that_some_images_lack():
    data = called("set/day/a.jpg", "set/day/b.jpg", "set/night/c.jpg")
    assert sizes(slices_of(data, "folder")) == [("day", 2), ("night", 1)]
    data = with_images({"camera": "cam10"}, {"camera": "cam2"}, {})
    assert sizes(slices_of(data, "Camera")) == [("cam2", 1), ("cam10", 1), ("(none)", 1)]
    with pytest.raises(mapdiff.InputError, match="Nearest: camera"):
        slices_of(data, "camra")


def test_a_measurement_is_cut_into_ranges_and_a_code_is_not():
    data = with_images(*({"blur": n / 100, "lane": n % 2, "clip_id": n} for n in range(40)))
    quarters = ["under 0.1", "0.1 to 0.2", "0.2 to 0.3", "0.3 and up"]
    assert sizes(slices_of(data, "blur")) == [(name, 10) for name in quarters]
    assert sizes(slices_of(data, "blur:0.05")) == [("under 0.05", 5), ("0.05 and up", 35)]
    assert sizes(slices_of(data, "lane")) == [("0", 20), ("1", 20)]
    assert len(slices_of(data, "clip_id")) == 40


@pytest.mark.parametrize(
    "text",
    [
        "image,time of day\na.jpg,day\nb.jpg,night\nc.jpg,night\ntrain.jpg,day\n",
        "\ufeffExport\r\n\r\nFile Name;Time_Of_Day\r\nC;night\r\n;\r\nval/a.jpg; day \r\nb;night\r\n",
        "image_id\ttime of day\n1\tday\n2\tnight\n3\tnight\n",
    ],
)
def test_attributes_from_a_table_as_people_save_it(write, text):
    write({"images.csv": text})
    slices = slices_of(called("a.jpg", "b.jpg", "c.jpg"), "time of day", "images.csv")
    assert [(s.name, s.keep.tolist()) for s in slices] == [
        ("day", [True, False, False]),
        ("night", [False, True, True]),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,wether\nfirst.jpg,fog\n", "no column called 'weather'. Nearest: wether"),
        ("image,weather\nfrist.jpg,fog\n", "Nearest: first.jpg"),
        ("image,weather\nfirst.jpg,fog\nfirst,sun\n", "line 2: first.jpg is listed again"),
        ("picture,weather\nfirst.jpg,fog\n", "needs a column called image"),
    ],
)
def test_a_faulty_table_of_attributes_is_refused(write, text, message):
    write({"images.csv": text})
    with pytest.raises(mapdiff.InputError, match=message):
        slices_of(called("first.jpg", "second.jpg"), "weather", "images.csv")


def test_slices_from_a_data_frame_or_a_mapping():
    data = called("a.jpg", "b.jpg")
    frame = pd.DataFrame({"image": ["b.jpg", "a.jpg"], "lux": [0.5, None]})
    assert sizes(slices_of(data, "lux", frame)) == [("0.5", 1), ("(none)", 1)]
    assert sizes(slices_of(data, {"all": ["a", "b"], "hard": ["b"]})) == [("all", 2), ("hard", 1)]


@pytest.mark.parametrize("protocol", ["coco", "ultralytics", "ultralytics@8.3.0", "voc07", "lvis"])
def test_a_slice_scores_as_the_same_images_do_alone(protocol):
    data = as_is(clean_pair())
    odd = np.arange(len(data.images)) % 2 == 1
    (part,) = mapdiff.compare(data, protocol, by={"odd": odd}, threshold=0.5).slices
    (alone,) = mapdiff.compare(subset(data, odd), protocol, threshold=0.5)
    assert_close(part.results[0].metrics, alone.metrics, 1e-12)
