"""How images, classes and layouts are settled, and that no option is ignored."""

import numpy as np
import pytest

import mapdiff
from mapdiff.io.annotations import EVERY_CLASS, Annotations, Category, Image, four_rows
from mapdiff.io.joining import join
from mapdiff.io.joining.numberings import VOC_NAMES
from mapdiff.io.names import AMBIGUOUS, UNKNOWN, find_images
from mapdiff.io.options import Options
from mapdiff.io.parsing.numbers import parse_column, parse_number
from tests.io import scenes
from tests.io.scenes import DETECTION_WRITERS, LABEL_WRITERS, STEMS
from tests.support import codes, refusal

OBJECTS, _ = scenes.scene(0)
PERFECT = [box._replace(score=0.9) for box in OBJECTS]
SIZE = (scenes.WIDTH, scenes.HEIGHT)


def ap(*sides, **options):
    return mapdiff.evaluate(mapdiff.load(*sides, **options)).metrics["AP"]


def table(boxes, image=STEMS.__getitem__, label=scenes.CLASSES.__getitem__):
    header = "image,class,xmin,ymin,xmax,ymax" + (",score" if boxes[0].score else "")
    rows = ([image(b.image), label(b.label), *b.corners, *filter(None, [b.score])] for b in boxes)
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def renamed(classes=None, files=None):
    labels = scenes.coco(OBJECTS)
    for category, name in zip(labels["categories"], classes or (), strict=False):
        category["name"] = name
    for index, image in enumerate(labels["images"] if files else ()):
        image["file_name"] = files(index)
    return labels


def voc(write, names):
    files = LABEL_WRITERS["voc"][1](OBJECTS)
    for old, new in zip(scenes.CLASSES, names, strict=True):
        files = {path: text.replace(f">{old}<", f">{new}<") for path, text in files.items()}
    write(files)


@pytest.mark.parametrize(
    ("wanted", "known", "rows"),
    [
        (["/data/val/night/1.jpg", "day\\1.jpg"], ["day/1.png", "night/1.png"], [1, 0]),
        (["images/1.jpg"], ["JPEGImages/1.jpg"], [0]),
        (["1.jpg"], ["day/1.jpg", "night/1.jpg"], [AMBIGUOUS]),
        (["1.jpg"], ["1.jpg", "night/1.jpg"], [AMBIGUOUS]),
        (["/val/1.jpg", "/val/night/1.jpg"], ["1.jpg", "night/1.jpg"], [0, 1]),
        (["a/1", "c/2"], ["a/1", "a/2"], [0, UNKNOWN]),
        (["s1/img/1.jpg", "s2/img/1.jpg"], ["s2/img/1.jpg", "s1/img/1.jpg"], [1, 0]),
        (["night_1", "a.png"], ["day/1", "night/1", "a.jpg", "a.png"], [1, 3]),
        (["7", "B"], ["0007.jpg", "b.jpg"], [0, 1]),
    ],
)
def test_images_go_by_as_much_of_the_path_as_both_sides_have(wanted, known, rows):
    wanted, known = ([Image(name=name) for name in side] for side in (wanted, known))
    assert find_images(wanted, known).tolist() == rows


def test_two_images_of_the_detections_never_become_one(write):
    write(
        {
            "gt.csv": table(OBJECTS[:18]),
            "dt.csv": table(PERFECT, lambda i: f"{i // 6}/{STEMS[i % 6]}"),
        }
    )
    assert refusal("gt.csv", "dt.csv", as_is=True).code == "image-ambiguous"


def test_an_integer_is_an_id_and_leading_zeros_make_a_stem():
    labels, results = renamed(files=lambda index: f"{12 - index:04}.jpg"), scenes.results(PERFECT)
    assert ap(labels, results) == 1
    stems = [{**row, "image_id": f"{13 - row['image_id']:04}"} for row in results]
    assert ap(labels, stems) == 1
    as_integers = [{**row, "image_id": int(row["image_id"])} for row in stems]
    assert mapdiff.load(labels, as_integers, as_is=True).reading.join_images == "ids"
    assert ap(labels, as_integers, join_images="names") == 1


def test_ids_tell_apart_images_that_share_a_file_name():
    labels = renamed(files=lambda index: f"frame{index % 6}.jpg")
    names = {image["id"]: image["file_name"] for image in labels["images"]}
    assert (
        ap(labels, [{**r, "file_name": names[r["image_id"]]} for r in scenes.results(PERFECT)]) == 1
    )


@pytest.mark.parametrize(
    ("image", "how"),
    [
        (lambda index: index, "ids+1"),
        (lambda index: index, "from0"),
        (lambda index: (index + 1) % 12 + 1, "order-1"),
        (lambda index: f"im{index + 1:02}.jpg", "ids-1"),
    ],
)
def test_shifted_images_are_joined_as_stated(write, image, how):
    write({"dt.csv": table(PERFECT, image)})
    assert ap(renamed(), "dt.csv", join_images=how) == 1


def test_detections_on_mostly_unlabelled_images_are_asked_about(write):
    write({"gt.csv": table(OBJECTS[:9]), "dt.csv": table(PERFECT)})
    assert ["--background-images"] in refusal("gt.csv", "dt.csv").choices
    assert len(mapdiff.load("gt.csv", "dt.csv", background_images=True).detections) == 36
    assert len(mapdiff.load("gt.csv", "dt.csv", skip_unknown_images=True).detections) == 9


def test_a_background_image_has_the_size_of_all(write):
    write(LABEL_WRITERS["yolo"][1](OBJECTS) | DETECTION_WRITERS["yolo"][1](PERFECT))
    write({"dt/extra.txt": "0 0.5 0.5 0.25 0.25 0.1"})
    data = mapdiff.load("gt", "dt", image_sizes=SIZE)
    assert data.detections.boxes.xywh()[-1].tolist() == [240, 192, 160, 128]


@pytest.mark.parametrize("labels", LABEL_WRITERS)
@pytest.mark.parametrize("line", ["{}", "./images/{}.jpg"])
def test_a_list_of_images_is_a_split_of_any_labels(write, labels, line):
    path, files = LABEL_WRITERS[labels]
    write(files(OBJECTS) | {"dt.csv": table(PERFECT)})
    write({"part.txt": "\r\n".join(line.format(stem) for stem in STEMS[2:6]) + "\r\n\r\n"})
    data = mapdiff.load(path, "dt.csv", split="part.txt", image_sizes=SIZE)
    assert (len(data.images), len(data.objects), len(data.detections)) == (4, 12, 12)
    assert "split" in codes(data)
    assert refusal(path, "dt.csv", split="missing.txt", image_sizes=SIZE).code == "not-found"


def test_a_split_leaves_out_detections_on_images_that_the_labels_lack(write):
    stray = f"\nstray,{scenes.CLASSES[0]},0,0,50,50,0.99"
    write({"gt.csv": table(OBJECTS), "dt.csv": table(PERFECT) + stray})
    write({"part.txt": "\n".join(STEMS)})
    data = mapdiff.load("gt.csv", "dt.csv", split="part.txt", image_sizes=SIZE)
    assert len(data.detections) == len(PERFECT)
    assert mapdiff.evaluate(data).metrics["AP"] == 1


def test_only_some_classes_and_images(write):
    write({"images.txt": "im00.jpg\n3\n", "classes.txt": "nut\n"})
    sides = renamed(), scenes.results(PERFECT)
    data = mapdiff.load(*sides, only_classes="bolt, nut", only_images="images.txt")
    assert (data.classes, data.images.names) == (("bolt", "nut"), ("im00.jpg", "im02.jpg"))
    assert mapdiff.load(*sides, only_classes="classes.txt").classes == ("nut",)


def test_numbers_are_names_where_the_labels_names_are_numbers(write):
    names = ["2", "10", "5"]
    write({"dt.csv": table(PERFECT, label=names.__getitem__)})
    voc(write, names)
    assert ap("gt", "dt.csv") == 1
    assert ap(renamed(names), "dt.csv") == 1


def test_numbers_that_are_both_ids_and_names_are_asked_about(write):
    write({"dt.csv": table(PERFECT, label=["3", "1", "2"].__getitem__)})
    labels = renamed(["3", "1", "2"])
    assert refusal(labels, "dt.csv", as_is=True).choices == [
        ["--classes", "ids"],
        ["--classes", "names"],
    ]
    assert ap(labels, "dt.csv", classes="names") == 1


def test_alphabetical_order_serves_only_numbers_that_span_the_classes(write):
    voc(write, scenes.CLASSES)
    write({"dt.csv": table(PERFECT, label=lambda label: label + 1)})
    assert ap("gt", "dt.csv") == 1
    write(
        {"dt.csv": table([box for box in PERFECT if box.label < 2], label=lambda label: label + 1)}
    )
    assert refusal("gt", "dt.csv", as_is=True).code == "class-numbering"


def test_vocs_classes_have_their_known_order(write):
    names = ["bird", "cat", "dog"]
    voc(write, names)
    write(
        DETECTION_WRITERS["yolo"][1](
            [b._replace(label=VOC_NAMES.index(names[b.label])) for b in PERFECT]
        )
    )
    assert ap("gt", "dt") == 1


def test_a_name_in_two_letter_cases_is_asked_about(write):
    rows = table(OBJECTS).replace("nut", "Nut", 2)
    write(
        {
            "gt.csv": rows,
            "dt.csv": table(PERFECT),
            "both.csv": table(PERFECT).replace("nut", "Nut", 2),
        }
    )
    assert ["--classes", "anycase"] in refusal("gt.csv", "dt.csv").choices
    assert mapdiff.load("gt.csv", "dt.csv", classes="anycase").classes == ("nut", "bolt", "washer")
    assert len(mapdiff.load("gt.csv", "both.csv").classes) == 4


def test_any_class_and_pairs_by_name(write):
    write({"one.csv": table(PERFECT, label=lambda _: "thing")})
    assert ap(renamed(), "one.csv", classes="any") == 1
    write({"dt.csv": table(PERFECT, label=["bolt", "Mutter", "washer"].__getitem__)})
    assert ap(renamed(), "dt.csv", classes="Mutter=nut") == 1


def test_class_names_name_labels_that_have_only_ids(write):
    write({"gt.csv": table(OBJECTS, label=lambda label: label + 1), "dt.csv": table(PERFECT)})
    assert refusal("gt.csv", "dt.csv").code == "class-names"
    assert ap("gt.csv", "dt.csv", class_names=scenes.CLASSES) == 1


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("names.txt", "washer\nbolt\nnut\n"),
        ("names.json", ["washer", "bolt", "nut"]),
        ("config.json", {"id2label": {"0": "washer", "1": "bolt", "2": "nut"}, "layers": 6}),
    ],
)
def test_the_models_names_from_a_file(write, file, content):
    in_its_order = [box._replace(label=(box.label + 1) % 3) for box in PERFECT]
    write(scenes.DETECTION_WRITERS["yolo"][1](in_its_order) | {file: content})
    assert mapdiff.evaluate(mapdiff.load(renamed(), "dt", class_names=file)).metrics["AP"] == 1
    write({"numbered.txt": "0: washer\n1: bolt\n2: nut\n"})
    assert refusal(renamed(), "dt", class_names="numbered.txt").code == "class-names"


def test_signatures_say_box_only_where_outlines_would_be_scored(write):
    outline = "0 0.1 0.1 0.5 0.1 0.5 0.5 0.3 0.6 0.1 0.5"
    write(
        {
            "gt/a.txt": outline,
            "outlines/a.txt": f"{outline} 0.9",
            "boxes/a.txt": "0 .3 .35 .4 .5 .9",
        }
    )
    for detections, is_pinned in (("outlines", True), ("boxes", False)):
        data = mapdiff.load("gt", detections, geometry="box", image_sizes=(100, 100))
        assert ("geometry=box" in mapdiff.evaluate(data).signature) == is_pinned


def test_an_ignore_region_is_a_crowd_of_every_class():
    def side(labels, boxes, score=None):
        classes = [Category(name="car"), Category(name="bus")]
        image = np.zeros(len(labels), int)
        return Annotations(
            "",
            [Image(name="a")],
            classes,
            image,
            np.array(labels),
            four_rows(boxes),
            str,
            score=score,
        )

    labels = side([1, EVERY_CLASS], [[0, 0, 10, 10], [50, 50, 40, 40]])
    detections = side([1, 1], [[60, 60, 10, 10], [0, 0, 10, 10]], np.array([0.9, 0.8]))
    data = join(labels, detections, Options()).data
    assert (data.objects.label.tolist(), data.objects.crowd.tolist()) == (
        [1, 0, 1],
        [False, True, True],
    )
    # The first detection is inside the region, so only the true positive counts.
    assert mapdiff.evaluate(data).metrics["AP"] == pytest.approx(1)


def test_large_boxes_that_could_all_be_corners_are_asked_about(write):
    for index, stem in enumerate(STEMS):
        x, y, w, h = 20 + 7 * index, 90 - 5 * index, 300 + 9 * index, 280 + 3 * index
        write(
            {f"gt/{stem}.txt": f"a {x} {y} {w} {h}", f"dt/{stem}.txt": f"a 0.9 {x + 9} {y} {w} {h}"}
        )
    assert [words[1] for words in refusal("gt", "dt").choices] == ["xyxy", "xywh"]


def test_tables_in_fractions_need_no_sizes(write):
    header = "ImageID,LabelName,XMin,XMax,YMin,YMax"
    write(
        {
            "gt.csv": f"{header}\na,cat,0,0.5,0,0.5",
            "dt.csv": f"{header},Score\na,cat,0,0.5,0,0.36,1",
        }
    )
    data = mapdiff.load("gt.csv", "dt.csv")
    assert (data.reading.has_pixels, codes(data)[0]) == (False, "no-image-sizes")
    # The IoU is 0.72, which passes the five thresholds from 0.5 to 0.7.
    assert mapdiff.evaluate(data).metrics["AP"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    "option",
    [
        {"split": "val"},
        {"sigmas": [0.05]},
        {"angles": "degrees"},
        {"gt_angles": "degrees"},
        {"score_column": "last"},
        {"image_sizes": (416, 416)},
        {"class_names": ["a", "b"]},
    ],
    ids=str,
)
def test_an_option_that_cannot_apply_is_refused_by_name(write, option):
    write({"dt.csv": table(PERFECT)})
    message = refusal(renamed(), "dt.csv", **option).message
    assert message.startswith(f"--{next(iter(option)).replace('_', '-')} cannot apply")


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ({"image_size": (640, 512)}, "image_sizes"),
        ({"boxes": 4}, "boxes takes text"),
        ({"image_sizes": 640}, "a width and a height"),
        ({"join_images": "sideways"}, "order+N"),
        ({"classes": "sideways"}, "from0"),
    ],
    ids=str,
)
def test_a_wrong_keyword_or_value_says_what_is_wanted(option, words):
    assert words in refusal(renamed(), scenes.results(PERFECT), **option).message


def test_the_stored_reading_has_the_class_map_and_no_path(write):
    write(LABEL_WRITERS["yolo"][1](OBJECTS) | DETECTION_WRITERS["yolo"][1](PERFECT))
    reading = mapdiff.load("gt", "dt", image_sizes=SIZE).reading
    assert reading.to_dict() == {
        "geometry": "box",
        "images": "names",
        "unknown_images": "background",
        "classes": "from0",
        "boxes": "cxcywh",
        "units": "fractions",
        "gt_boxes": "cxcywh",
        "gt_units": "fractions",
        "score_column": "last",
    }
    assert reading.saved_by_yolo
    other = mapdiff.load(
        "gt", "dt", image_sizes=SIZE, class_names=["nut", "bolt", "washer"], as_is=True
    )
    assert other.reading.to_dict()["classes"] == "0=nut,1=bolt,2=washer"


@pytest.mark.parametrize(
    ("text", "number"),
    [("1,5", 1.5), ("1.234,5", 1234.5), ("1,234.5", 1234.5), ("1 234", 1234), ("1.234.567", 1234567),
     ("−3px", -3), ("87%", 0.87), ("1,2,3", None), ("cat", None), ("", None)],
)  # fmt: skip
def test_numbers_as_people_write_them(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["286,5", "1.108"], [286.5, 1108]),
        (["286.5", "1,108"], [286.5, 1108]),
        (["286,5", "1,108"], [286.5, 1.108]),
        (["286.5", "1.108", "30"], [286.5, 1.108, 30]),
        (["286", "1.108"], None),
        (["286", "1,108"], None),
    ],
)
def test_a_columns_other_cells_say_what_a_mark_means(cells, numbers):
    if numbers:
        assert parse_column(cells, str, "x").tolist() == numbers
    else:
        with pytest.raises(mapdiff.InputError, match="thousands"):
            parse_column(cells, str, "x")


def test_grouped_thousands_among_whole_pixels_stop_any_text_format(write):
    write({"gt/a.txt": "cat 286 300 900 400\ncat 700 20 1.108 90"})
    assert "a.txt, line 2: a coordinate is 1.108" in refusal("gt", gt_boxes="xyxy").message
