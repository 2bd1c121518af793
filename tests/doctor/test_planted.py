"""Mistakes planted in random scenes are named, and their repairs bring the clean number back."""

import re
from dataclasses import replace

import numpy as np
import pytest

import mapdiff
from mapdiff.doctor import objection_to
from mapdiff.io.options import Options
from tests.doctor.mistakes import CLASSES, IMAGES, LAYOUTS, UNITS, WITHOUT_REPAIR
from tests.doctor.scenes import SIZES, Model, World, as_coco, as_input, simulate, write_table
from tests.doctor.study import MODELS, WORLDS
from tests.support import codes, refusal

MISTAKES = LAYOUTS | UNITS | IMAGES | CLASSES
PLAIN = World(images=(15, 30), objects=(80, 120), classes=(3, 4))


def ap(truth, detections, words=(), **options):
    repair = {name: value for name, value in vars(Options().with_words(words)).items() if value}
    return mapdiff.evaluate(mapdiff.load(truth, detections, **options | repair)).metrics["AP"]


def assert_repaired(scene, name, geometry="box", tolerance=1e-9):
    plant, code = MISTAKES[name]
    misread = as_coco(plant(scene), geometry)
    error = refusal(*misread)
    assert error.code == code, error
    assert error.repair, error
    clean = ap(*as_coco(scene, geometry))
    assert ap(*misread, error.repair) == pytest.approx(clean, abs=tolerance), error


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_and_repaired(name, seed):
    if name in UNITS:  # where all images are alike, several frames can be one change
        assert_repaired(simulate(seed, replace(PLAIN, sizes=SIZES)), name)
    else:
        assert_repaired(simulate(seed, PLAIN), name)


@pytest.mark.parametrize("geometry", ["mask", "keypoints", "rotated"])
@pytest.mark.parametrize("name", ["letterbox", "labels letterboxed", *IMAGES, *CLASSES])
def test_other_geometries_get_the_same_care(name, geometry):
    scene = simulate(0, replace(PLAIN, sizes=[(640, 480), (800, 600)]), Model(error=0.03))
    assert_repaired(scene, name, geometry, tolerance=1e-6)


@pytest.mark.parametrize("geometry", ["mask", "keypoints"])
def test_shapes_in_fractions(geometry):
    assert_repaired(simulate(0, PLAIN, Model(error=0.03)), "fractions", geometry, tolerance=1e-6)


@pytest.mark.parametrize("name", ["corners", "centres", "corners in fractions", "ids from 0"])
@pytest.mark.parametrize("world", ["ordinary", "fixed camera", "nested classes"])
def test_a_loose_model_hides_no_mistake(world, name):
    scene = simulate(1, WORLDS[world], MODELS["loose"])
    misread = as_coco(MISTAKES[name][0](scene))
    error = refusal(*misread)
    repaired = [ap(*misread, words) for words in [error.repair, *error.choices] if words]
    assert pytest.approx(ap(*as_coco(scene)), abs=1e-9) in repaired, error


@pytest.mark.parametrize("seed", range(3))
def test_a_video_that_is_one_frame_off(seed):
    world = World(images=(30, 40), objects=(150, 200), layout="video")
    assert_repaired(simulate(seed, world, Model(error=0.03)), "on the next image")


@pytest.mark.parametrize("name", ["corners", "centres", "fractions"])
def test_a_handful_of_close_boxes_is_evidence_enough(name):
    world, model = World(images=(4, 4), layout="one-an-image"), Model(1, 0.01, 0, 0)
    assert_repaired(simulate(0, world, model), name)


def test_two_rare_classes_exchanged_in_a_large_set():
    scene = simulate(0, World(images=(1500, 1500), objects=(9000, 9000), classes=(6, 6)))

    def with_rare_classes(rows):
        is_rare = (rows.image % 50 == rows.label) & (rows.label < 2)
        return replace(rows, label=np.where(is_rare, rows.label, rows.label + 2))

    objects, detections = map(with_rare_classes, (scene.objects, scene.detections))
    scene = replace(scene, classes=8, objects=objects, detections=detections)
    assert_repaired(scene, "two classes exchanged")


@pytest.mark.parametrize("layout", ["corners", "corners in both", "centres"])
@pytest.mark.parametrize(
    ("ids", "said"),
    [([1, 2, 3, 4], [0, 1, 2, 3]), ([2, 5, 7, 9], [0, 1, 2, 3]), ([1, 2, 3, 4], [2, 3, 1, 4])],
)
def test_a_box_mistake_and_a_class_mistake_are_repaired_together(layout, ids, said):
    scene = simulate(0, replace(PLAIN, classes=(4, 4)))
    planted = LAYOUTS[layout][0](scene)
    misread = as_coco(planted, ids=ids)[0], as_coco(planted, ids=said)[1]
    assert ap(*misread, refusal(*misread).repair) == pytest.approx(ap(*as_coco(scene)), abs=1e-9)


@pytest.mark.parametrize("geometry", ["box", "mask", "keypoints", "rotated"])
@pytest.mark.parametrize("world", ["ordinary", "single object", "small and dense"])
def test_detections_of_other_images_stop_without_a_repair(world, geometry):
    pictures = replace(WORLDS[world], sizes=[(640, 480)], classes=(3, 3))
    pictures = replace(pictures, images=(pictures.images[1],) * 2)
    truth, detections = (as_coco(simulate(seed, pictures), geometry)[seed] for seed in (0, 1))
    error = refusal(truth, detections)
    assert (error.code, error.repair, error.choices) == ("no-fit", [], [["--as-is"]])
    assert ap(truth, detections, ["--as-is"]) < 0.05


def test_a_small_set_on_which_nothing_lands():
    world = World(images=(15, 15), layout="one-an-image", scale=(0.05, 0.05), sizes=[(640, 480)])
    scene = simulate(0, world, Model(found=1, stray=0, scores="confident"))
    elsewhere = scene.with_detections(image=(scene.detections.image + 7) % 15)
    assert refusal(*as_coco(elsewhere)).code == "no-fit"


def test_classes_that_are_guessed_stop_with_as_is_as_the_choice():
    error = refusal(*as_coco(simulate(0, replace(PLAIN, classes=(8, 8)), Model(confused=1))))
    assert (error.code, error.repair, error.choices) == ("no-fit", [], [["--as-is"]])


def test_sizes_under_the_headings_of_corners_on_both_sides(tmp_path):
    scene = simulate(0, PLAIN)
    tables = []
    for name, rows in (("gt.csv", scene.objects), ("dt.csv", scene.detections)):
        far_as_size = np.hstack([rows.boxes[:, :2], rows.boxes[:, 2:] - rows.boxes[:, :2]])
        tables.append(
            write_table(tmp_path / name, replace(rows, boxes=far_as_size), name == "dt.csv")
        )
    assert ap(*tables, refusal(*tables).repair) == pytest.approx(ap(*as_coco(scene)), abs=1e-9)


def test_a_one_class_model():
    scene = simulate(0, PLAIN)
    blind = scene.with_detections(label=scene.detections.label * 0)
    error = refusal(*as_coco(blind))
    assert (error.code, error.repair) == ("one-class-model", ["--classes", "any"])
    assert error.choices == [["--as-is"]]
    merged = replace(blind, objects=replace(blind.objects, label=blind.objects.label * 0))
    assert ap(*as_coco(blind), error.repair) == ap(*as_coco(merged))


def test_labels_of_one_class_under_a_model_of_several():
    scene = simulate(0, replace(PLAIN, classes=(6, 6)))
    blind = replace(scene, objects=replace(scene.objects, label=scene.objects.label * 0))
    error = refusal(*as_coco(blind))
    assert (error.code, error.repair) == ("one-class-labels", ["--classes", "any"])
    only_first = replace(scene, objects=scene.objects[scene.objects.label == 0])
    assert ap(*as_coco(only_first)) > 0.3


@pytest.mark.parametrize("name", WITHOUT_REPAIR)
def test_a_mistake_that_no_option_undoes_is_named(name):
    plant, code = WITHOUT_REPAIR[name]
    error = refusal(
        *as_coco(plant(simulate(1, replace(PLAIN, sizes=[(640, 480)], scale=(0.15, 0.15)))))
    )
    assert (error.code, error.repair) == (code, [])


@pytest.mark.parametrize("name", ["corners", "sides exchanged", "turned", "on the next image"])
def test_a_mistake_on_some_images_only(name):
    scene = simulate(0, replace(PLAIN, images=(30, 30), sizes=[(1280, 720)]))
    planted = (MISTAKES | WITHOUT_REPAIR)[name][0](scene).detections
    is_late = scene.detections.image >= 20
    mixed = replace(scene, detections=scene.detections[~is_late] + planted[is_late])
    error = refusal(*as_coco(mixed))
    assert (error.code, error.repair) == ("partial-fit", [])


@pytest.mark.parametrize(
    ("unit", "factor"),
    [("degrees", 180 / np.pi), ("degrees-ccw", -180 / np.pi), ("radians-ccw", -1)],
)
def test_angles_in_another_unit_or_direction(unit, factor):
    scene = simulate(0, PLAIN)
    misread = as_coco(scene.with_detections(angle=scene.detections.angle * factor), "rotated")
    error = refusal(*misread)
    assert error.repair == ["--angles", unit]
    assert ap(*misread, error.repair) == pytest.approx(ap(*as_coco(scene, "rotated")), abs=1e-9)


def test_rotated_boxes_with_their_sides_exchanged():
    scene = simulate(0, PLAIN)
    turned = scene.with_detections(angle=scene.detections.angle + np.pi / 2)
    error = refusal(*as_coco(turned, "rotated"))
    assert (error.code, error.repair) == ("angle-direction", [])


@pytest.mark.parametrize("labels_list_images", [True, False])
def test_some_images_under_a_longer_name(tmp_path, labels_list_images):
    scene = simulate(0, PLAIN)
    truth, table, _ = as_input(scene, "table", tmp_path)
    if not labels_list_images:
        truth = write_table(tmp_path / "gt.csv", scene.objects, with_scores=False)
    table.write_text(re.sub(r"(im00[0-4])", r"\1 (1)", table.read_text()))
    error = refusal(truth, table)
    assert (error.code, error.repair, error.choices) == ("image-renamed", [], [])


@pytest.mark.parametrize("area", [lambda w, h: 0, lambda w, h: 5000, lambda w, h: w + h])
def test_poses_whose_areas_are_not_their_sizes(area):
    truth, detections = as_coco(simulate(0, PLAIN), "keypoints")
    for annotation in truth["annotations"]:
        annotation["area"] = area(*annotation["bbox"][2:])
    error = refusal(truth, detections)
    assert (error.code, error.repair) == ("area-placeholder", [])


def test_a_model_that_finds_only_one_of_the_classes_is_scored():
    scene = simulate(0, PLAIN)
    scene = replace(scene, detections=scene.detections[scene.detections.label == 0])
    assert "class-without-detections" in codes(mapdiff.compare(mapdiff.load(*as_coco(scene))))


def test_an_option_is_followed_though_the_evidence_is_against_it():
    data = mapdiff.load(*as_coco(simulate(0, PLAIN)), classes="1=2,2=1,3=3")
    assert data.reading.classes == "1=2,2=1,3=3"
    assert "option-doubted" in codes(data)


@pytest.mark.parametrize("name", ["corners", "fractions", "on the next image", "classes rotated"])
def test_a_dataset_alone_gets_the_objection_without_a_repair(name):
    scene, (plant, code) = simulate(0, PLAIN), MISTAKES[name]
    assert objection_to(mapdiff.load(*as_coco(scene))) is None
    error = objection_to(mapdiff.load(*as_coco(plant(scene)), as_is=True))
    assert (error.code, error.repair) == (code, [])


@pytest.mark.parametrize("size", SIZES)
def test_imgsz_given_for_the_image_size(tmp_path, size):
    labels, results, _ = as_input(simulate(0, World(sizes=[size])), "yolo-json", tmp_path)
    error = refusal(labels, results, image_sizes="640x640")
    assert (error.code, error.repair) == ("image-size", ["--image-sizes", "{}x{}".format(*size)])


@pytest.mark.parametrize("seed", range(3))
def test_one_size_given_for_images_of_many_has_no_repair(tmp_path, seed):
    labels, results, _ = as_input(simulate(seed, World(sizes=SIZES)), "yolo-json", tmp_path)
    error = refusal(labels, results, image_sizes="640x640")
    assert (error.code, error.repair) == ("image-size", [])
