import io

import pytest
from PIL import Image

import mapdiff
from tests.support import codes, refusal

# On 200 x 100 images: a cat at (20, 10) of 40 x 20, and a dog at (100, 50) of 80 x 40.
LABELS = "0 0.2 0.2 0.2 0.2\n1 0.7 0.7 0.4 0.4\n"
CAT, DOG = [20, 10, 40, 20], [100, 50, 80, 40]
YAML = "names: [cat, dog, bird]\n"


def predictions(stems=("a",), ids=(1, 2)):
    return [
        {"image_id": stem, "category_id": label, "bbox": box, "score": 0.8}
        for stem in stems
        for label, box in zip(ids, (CAT, DOG), strict=True)
    ]


def picture(size=(200, 100), orientation=None):
    exif, content = Image.Exif(), io.BytesIO()
    if orientation:
        exif[274] = orientation
    Image.new("RGB", size).save(content, "JPEG", exif=exif)
    return content.getvalue()


def ap(labels, found, **options):
    return mapdiff.evaluate(mapdiff.load(labels, found, **options)).metrics["AP"]


@pytest.mark.parametrize("ids", [(1, 2), (0, 1)])
def test_the_numbering_of_classes_is_settled_by_the_boxes(write, ids):
    write({"labels/a.txt": LABELS, "data.yaml": YAML})
    data = mapdiff.load("labels", predictions(ids=ids), image_sizes="200x100")
    assert data.classes == ("cat", "dog", "bird")
    assert mapdiff.evaluate(data).metrics["AP"] == 1
    assert data.reading.to_dict()["classes"] == f"from{ids[0]}"


def test_zero_based_ids_that_would_also_be_valid_from_one(write):
    write({"labels/a.txt": "1 0.2 0.2 0.2 0.2\n2 0.7 0.7 0.4 0.4", "data.yaml": YAML})
    assert ap("labels", predictions(ids=(1, 2)), image_sizes="200x100") == 1


def test_cocos_ids_with_their_gaps(write):
    # COCO has no id 12: its 12th class, the stop sign, is 13, and its 16th, the cat, is 17.
    write({"labels/a.txt": "11 0.2 0.2 0.2 0.2\n15 0.7 0.7 0.4 0.4"})
    write({"coco.yaml": "names:\n" + "".join(f"  {i}: c{i}\n" for i in range(80))})
    assert ap("labels", predictions(ids=(13, 17)), image_sizes="200x100") == 1


def test_another_order_of_classes_is_stopped_and_names_repair_it(write):
    stems = [f"i{index}" for index in range(20)]
    write({f"labels/{stem}.txt": LABELS for stem in stems} | {"data.yaml": YAML})
    found = predictions(stems, ids=(3, 1))
    assert refusal("labels", found, image_sizes="200x100").code == "category-permuted"
    assert ap("labels", found, image_sizes="200x100", class_names=["dog", "bird", "cat"]) == 1


@pytest.mark.parametrize(
    ("labels", "images", "given"),
    [
        ("labels", "images", "labels"),
        ("labels", "images", "."),
        ("set/labels/val", "set/images/val", "set/labels/val"),
        ("set/labels/val", "set/images/val", "set"),
        ("set/valid/labels", "set/valid/images", "set"),
        ("flat", "flat", "flat"),
    ],
)
def test_sizes_come_from_the_images_beside_the_labels(write, labels, images, given):
    write({f"{labels}/a.txt": LABELS, f"{images}/a.JPG": picture()})
    assert ap(given, predictions()) == 1


def test_the_split_is_the_one_that_was_predicted(write):
    write({"labels/train/t.txt": LABELS, "labels/val/a.txt": LABELS})
    assert ap(".", predictions(), image_sizes="200x100") == 1
    assert refusal(".", predictions(), image_sizes="200x100", split="train").code == "image-unknown"


def test_sizes_follow_exif_rotation(write):
    write({"labels/a.txt": LABELS, "images/a.jpg": picture((100, 200), orientation=6)})
    assert ap("labels", predictions()) == 1


def test_stems_with_dots_and_with_zeros_that_the_exporter_dropped(write):
    write({"labels/000123.txt": LABELS, "labels/x_jpg.rf.1.txt": LABELS})
    assert ap("labels", predictions([123, "x_jpg.rf.1"]), image_sizes="200x100") == 1


def test_an_image_without_labels_is_background(write):
    write({"labels/b.txt": LABELS, "labels/c.txt": LABELS})
    write({"sizes.csv": "image,width,height\na,200,100\nb,200,100\nc,200,100\n"})
    found = predictions("bc") + [{**row, "score": 0.9} for row in predictions("a")]
    # A false positive and then both hits: the envelope is 2/3 throughout.
    assert ap("labels", found, image_sizes="sizes.csv") == pytest.approx(2 / 3)
    assert ap("labels", found, image_sizes="200x100") == pytest.approx(2 / 3)
    assert "background-images" in codes(mapdiff.load("labels", found, image_sizes="200x100"))
    assert refusal("labels", predictions("bcd"), image_sizes="sizes.csv").code == "image-unknown"
    assert refusal("labels", predictions("bxy"), image_sizes="200x100").code == "image-unknown"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LABELS.replace("\n", "\r\n\r\n"),
        LABELS.replace(" ", "\t"),
        LABELS.replace(" ", ","),
        LABELS.replace(" ", ", "),
        LABELS.replace(".", ","),
        LABELS.replace(" ", ";").replace(".", ","),
        "Labels of 2024\nclass x y w h\n" + LABELS,
        "0.0 2e-1 .2 0.2 0.2\n1 0.5 0.5 0.9 0.5 0.9 0.9 0.6 0.8",
    ],
)
def test_labels_as_people_save_them(write, text):
    write({"labels/a.TXT": text, "labels/classes.txt": "cat\ndog\n", "labels/.DS_Store": b"\0"})
    assert ap("labels", predictions(), image_sizes=(200, 100)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Image sizes\n\nFile Name;Height (px);Width (px)\r\nimages/a.jpg;100,0;200,0\r\n;;\r\n",
        "\ufeffIMAGE\tWIDTH\tHEIGHT\na\t200\t100\n",
    ],
)
def test_size_tables_as_people_save_them(write, text):
    write({"labels/a.txt": LABELS, "sizes.csv": text})
    assert ap("labels", predictions(), image_sizes="sizes.csv") == 1


@pytest.mark.parametrize(
    ("files", "sizes", "words"),
    [
        ({}, None, "--image-sizes"),
        ({}, "640", "WIDTHxHEIGHT"),
        ({"s.csv": "image;width;height\na;1.000;100"}, "s.csv", "s.csv, line 2"),
        ({"labels/a.txt": LABELS + "\n0 0.5 0.5 0.1"}, "200x100", "a.txt, line 4"),
        ({"labels/a.txt": LABELS + "0 0.5 x 0.1 0.1"}, "200x100", "a.txt, line 3"),
        ({"labels/a.txt": LABELS + "0 0.5 nan 0.1 0.1"}, "200x100", "line 3: the box is NaN"),
        ({"labels/a.txt": LABELS + "7 0.5 0.5 0.1 0.1", "data.yaml": YAML}, "200x100", "class 7"),
        ({"data.yaml": "names: [a\nnc: 1"}, "200x100", "data.yaml, line"),
        ({"images/a.jpg": b"not a picture"}, None, "a.jpg"),
    ],
)
def test_faults_are_named_with_their_place(write, files, sizes, words):
    write({"labels/a.txt": LABELS} | files)
    assert words in refusal("labels", predictions(), image_sizes=sizes).message


def test_one_box_around_two_polygons_is_a_duplicate_until_8_4_165(write):
    write({"labels/a.txt": "0 .1 .1 .3 .1 .3 .3\n0 .1 .1 .1 .3 .3 .3"})
    data = mapdiff.load("labels", predictions()[:1], image_sizes="200x100")
    results = mapdiff.compare(data, ["ultralytics@8.4.164", "ultralytics@8.4.165"])
    # One of one found scores 0.995, and one of two 0.495.
    assert [result.metrics["AP50"] for result in results] == pytest.approx([0.995, 0.495])
