"""What the benchmarks' files say besides their boxes. Every value follows from the rows beside it."""

import json

import pytest

import mapdiff
from tests.io import scenes, writers
from tests.support import codes, refusal

IN_3D = "1.5 1.6 3.9 -2.1 1.7 25.3 -1.57"


def boxes(rows):
    return rows.boxes.xywh().tolist()


def names(data):
    return [data.classes[label] for label in data.objects.label]


def test_kitti_keeps_its_attributes_and_dont_care_regions(write):
    rows = f"Car 0.25 2 -1.5 10 20 110 70 {IN_3D}\nDontCare -1 -1 -10 200 20 240 60 {IN_3D}\n"
    write({"label_2/000001.txt": rows})
    data = mapdiff.load("label_2")
    assert (data.benchmark, data.classes) == ("kitti", ("Car",))
    assert boxes(data.objects) == [[10, 20, 100, 50], [200, 20, 40, 40]]
    assert data.objects.crowd.tolist() == [False, True]
    attributes = data.objects.attributes
    assert [attributes[key][0] for key in ("truncation", "occlusion")] == [0.25, 2]


def test_kitti_rows_of_other_classes_select_no_benchmark(write):
    write({"gt/a.txt": f"helmet 0 0 0 10 20 110 70 {IN_3D} 1.0\n"})
    data = mapdiff.load("gt")
    assert (data.benchmark, data.classes, len(data.objects)) == ("", ("helmet",), 1)


def test_kitti_takes_the_listed_split_that_has_the_detections(write):
    row = f"Car 0 0 0 10 20 110 70 {IN_3D}"
    write({f"training/label_2/00000{n}.txt": row for n in range(4)})
    write({"ImageSets/train.txt": "000000\n000001\n", "ImageSets/val.txt": "000002\n000003\n"})
    write({"results/data/000002.txt": f"{row} 0.9"})
    assert mapdiff.load("training", "results").images.names == ("000002", "000003")


def test_a_short_kitti_row_is_named(write):
    write({"gt/a.txt": f"Car 0 0 0 10 20 110 70 {IN_3D}\n" * 2 + "Car 0 0 0 10 20 110 70\n"})
    assert "a.txt, line 3: expected a type, truncation" in refusal("gt").message


def test_visdrone_has_regions_flags_and_others(write):
    # Some of VisDrone's rows end in a comma.
    rows = ["10,10,20,20,1,4,1,2,", "50,50,20,20,0,4,0,0", "0,0,9,9,0,0,0,0", "70,7,5,5,0,11,0,0"]
    write({"annotations/a.txt": "\n".join(rows)})
    data = mapdiff.load("annotations")
    cars = data.objects[(data.objects.label == data.classes.index("car")).nonzero()[0]]
    assert (data.benchmark, len(data.classes)) == ("visdrone", 10)
    assert boxes(cars) == [[10, 10, 20, 20], [50, 50, 20, 20], [0, 0, 9, 9]]
    assert cars.ignore.tolist() == [False, True, False]
    assert cars.crowd.tolist() == [False, False, True]
    assert "class-left-out" in codes(data)
    assert "10 classes, 3 objects" in str(data)


def test_crowdhuman_masks_and_ignored_people_are_regions(write):
    people = [
        {"tag": "person", "fbox": [0, 0, 10, 40], "vbox": [0, 0, 10, 10], "extra": {"occ": 1}},
        {"tag": "person", "fbox": [20, 0, 10, 40], "head_attr": {"ignore": 1}},
        {"tag": "person", "fbox": [40, 0, 10, 40], "extra": {"ignore": 1}},
        {"tag": "mask", "fbox": [60, 0, 10, 40]},
    ]
    write({"val.odgt": json.dumps({"ID": "273271,c9db", "gtboxes": people}) + "\n"})
    data = mapdiff.load("val.odgt")
    assert (data.benchmark, data.images.names) == ("crowdhuman", ("273271,c9db",))
    assert data.objects.crowd.tolist() == [False, False, True, True]
    assert data.objects.attributes["visibility"][0] == 10 * 10 / (10 * 40)


MOT17 = "1,1,10,10,20,40,1,1,0.5\n1,2,50,10,20,40,0,7,1\n1,3,90,10,20,40,0,3,1\n1,4,130,10,20,40,0,6,1\n"


@pytest.mark.parametrize(("name", "distractors"), [("MOT17-02", 1), ("MOT20-01", 2)])
def test_mot_counts_pedestrians_and_ignores_distractors(write, name, distractors):
    info = f"[Sequence]\nname={name}\nseqLength=3\nimWidth=1920\nimHeight=1080\n"
    write({"s/gt/gt.txt": MOT17, "s/seqinfo.ini": info})
    data = mapdiff.load("s")
    assert (len(data.images), data.classes) == (3, ("pedestrian",))
    assert data.objects.crowd.tolist() == [False] + [True] * distractors
    assert "class-left-out" in codes(data)


def test_mot_rows_that_count_other_classes_keep_them(write):
    write({"gt.txt": "1,1,10,10,20,40,1,1,1\n1,2,50,10,20,40,1,2,1\n1,3,90,10,20,40,1,3,1\n"})
    data = mapdiff.load("gt.txt")
    assert (len(data.classes), data.objects.crowd.tolist()) == (3, [False] * 3)


def test_mot_sequences_keep_their_frames_apart(write):
    write({f"train/{name}/gt/gt.txt": "1,1,10,10,20,40,1,1,1\n" for name in "ab"})
    write({"out/a.txt": "1,1,10,10,20,40,0.9,-1,-1,-1\n", "out/b.txt": ""})
    result = mapdiff.evaluate(mapdiff.load("train", "out"), "voc12")
    assert result.metrics["AP50"] == 0.5  # one of the two is found


def test_widerface_levels_come_from_the_keep_lists(real_data):
    data = mapdiff.load(real_data / "widerface" / "ground_truth")
    kept = [data.objects.attributes[level].sum() for level in ("easy", "medium", "hard")]
    assert (data.benchmark, len(data.images), len(data.objects)) == ("widerface", 3226, 39708)
    assert kept == [7211, 13319, 31958]


def test_a_damaged_mat_file_is_named(write):
    files = writers.widerface_mat(scenes.ONE_CLASS, scenes.scene(0)[0])
    write(files | {"gt/wider_face_val.mat": files["gt/wider_face_val.mat"][:200]})
    assert "wider_face_val.mat" in refusal("gt").message


def test_widerface_list_with_an_image_without_faces(write):
    faces = "0--Parade/a.jpg\n1\n4 5 6 7 2 0 0 0 1 0 \n1--Hand/b.jpg\n0\n0 0 0 0 0 0 0 0 0 0 \n"
    write({"gt.txt": faces})
    data = mapdiff.load("gt.txt")
    assert (len(data.images), boxes(data.objects)) == (2, [[4, 5, 6, 7]])
    assert data.objects.attributes["blur"].tolist() == [2]
    write({"gt.txt": faces.replace("\n1\n", "\n2\n")})
    assert "line 2: the count is 2" in refusal("gt.txt").message


def bdd_label(category, **more):
    return {"category": category, "box2d": {"x1": 10, "y1": 10, "x2": 19, "y2": 29}, **more}


def test_bdd100k_boxes_include_their_ends_and_classes_merge(write):
    labels = [bdd_label("van"), bdd_label("trailer"), bdd_label("bus", attributes={"crowd": True})]
    write({"gt.json": [{"name": "a.jpg", "labels": [*labels, {"category": "lane"}]}]})
    data = mapdiff.load("gt.json")
    assert (data.benchmark, boxes(data.objects)) == ("bdd100k", [[10, 10, 10, 20]] * 3)
    assert sorted(zip(names(data), data.objects.crowd.tolist(), strict=True)) == [
        ("bus", True),
        ("car", False),
        ("truck", True),
    ]
    assert {"classes-merged", "not-boxes"} <= set(codes(data))


def test_scalabel_with_other_classes_keeps_its_names(write):
    write({"gt.json": {"frames": [{"name": "a", "labels": [bdd_label("van"), bdd_label("cone")]}]}})
    data = mapdiff.load("gt.json")
    assert (data.benchmark, data.classes) == ("", ("cone", "van"))


def test_bdd100k_with_a_file_an_image(write):
    for name in "ab":
        frames = [{"timestamp": 10000, "objects": [bdd_label("person")]}]
        write({f"val/{name}.json": {"name": name, "frames": frames, "attributes": {"scene": name}}})
    data = mapdiff.load("val")
    assert (data.images.names, names(data)) == (("a", "b"), ["pedestrian"] * 2)
    assert data.images.attributes["scene"].tolist() == ["a", "b"]
