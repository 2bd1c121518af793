"""Forms that labelling tools and frameworks write, beyond those in `fixtures/layouts`."""

import io
import json

import PIL.Image
import pytest

import mapdiff
from mapdiff.io.parsing.image_files import measure, open_image
from tests.support import codes, refusal

TRUTH = "image,class,xmin,ymin,xmax,ymax\na.jpg,7,100,10,120,40\nb.jpg,7,50,60,60,90\n"


def corners(rows):
    return rows.boxes.xyxy().round(9).tolist()


def test_labelme_joins_a_group_and_leaves_out_what_is_to_be_ignored(write):
    def shape(label, x, group=None):
        return {"label": label, "points": [[x, 0], [x + 5, 0], [x, 9]], "group_id": group}

    shapes = [shape("cat", 0, 0), shape("cat", 20, 0), shape("dog", 40, 0), shape("__ignore__", 60)]
    write({"a.json": {"shapes": shapes}})
    data = mapdiff.load("a.json")
    assert (data.classes, corners(data.objects)) == (
        ("cat", "dog"),
        [[0, 0, 25, 9], [40, 0, 45, 9]],
    )
    assert {"grouped-shapes", "not-boxes"} <= set(codes(data))


def test_cvat_joins_grouped_shapes_within_an_image(write):
    box = '<box label="a" xtl="{0}" ytl="0" xbr="{0}5" ybr="9" group_id="1"/>'
    images = f'<image name="i">{box.format(1)}{box.format(3)}</image>'
    images += f'<image name="j">{box.format(2)}</image>'
    write({"c.xml": f"<annotations>{images}</annotations>"})
    assert corners(mapdiff.load("c.xml").objects) == [[1, 0, 35, 9], [2, 0, 25, 9]]


def test_label_studio_gives_an_ellipse_by_its_centre(write):
    value = {"x": 50, "y": 50, "radiusX": 10, "radiusY": 5, "rotation": 90, "ellipselabels": ["a"]}
    region = {"original_width": 200, "original_height": 100, "value": value}
    write({"s.json": [{"data": {"image": "a.jpg"}, "annotations": [{"result": [region]}]}]})
    # Radii of 20 and 5 pixels about (100, 50), which the quarter turn exchanges.
    assert corners(mapdiff.load("s.json").objects) == [[95, 30, 105, 70]]


@pytest.mark.parametrize(
    "detection", ["0.9 {x} {y} {w} {h}", "7 0.9 {x} {y} {x2} {y2}", "0.9 {x} {y} {w} {h} 7"]
)
def test_kaggle_competitions_order_their_words_differently(write, detection):
    first = detection.format(x=100, y=10, w=20, h=30, x2=120, y2=40)
    second = detection.format(x=50, y=60, w=10, h=30, x2=60, y2=90)
    write({"gt.csv": TRUTH, "dt.csv": f"image_id,PredictionString\na,{first}\nb,{second}\n"})
    data = mapdiff.load("gt.csv", "dt.csv")
    assert corners(data.detections) == corners(data.objects)
    assert mapdiff.evaluate(data, "voc12").metrics["AP50"] == 1


def test_a_kaggle_row_that_lost_a_word_is_named(write):
    rows = "a,0.9 1 2 3 4\nb,0.9 1 2 3 4 0.8 1 2 3\n"
    write({"gt.csv": TRUTH, "dt.csv": f"image_id,PredictionString\n{rows}"})
    assert "line 3: PredictionString has 9 words" in refusal("gt.csv", "dt.csv").message


def test_darknet_writes_windows_paths_unescaped(write):
    box = {"center_x": 0.55, "center_y": 0.25, "width": 0.1, "height": 0.3}
    found = json.dumps({"class_id": 0, "name": "7", "relative_coordinates": box, "confidence": 0.9})
    result = f'[{{"frame_id":1, "filename":"data\\test\\a.jpg", "objects": [{found}]}}]'
    write({"gt.csv": TRUTH.replace(",class,", ",class_name,"), "result.json": result})
    data = mapdiff.load("gt.csv", "result.json", image_sizes=(200, 100))
    assert corners(data.detections) == [[100, 10, 120, 40]]


def test_createml_with_apples_keys(write):
    cat = {"label": "cat", "coordinates": {"x": 30, "y": 20, "width": 20, "height": 10}}
    write({"gt.json": [{"imagefilename": "a.jpg", "annotation": [cat]}]})
    assert corners(mapdiff.load("gt.json").objects) == [[20, 15, 40, 25]]


def test_retinanet_numbers_its_classes_in_a_second_file(write):
    write({"val.csv": "a.jpg,1,2,30,40,cat\nb.jpg,,,,,\n", "classes.csv": "dog,0\ncat,1\n"})
    found = [{"image_id": "a", "category_id": 1, "bbox": [1, 2, 29, 38], "score": 0.9}]
    data = mapdiff.load("val.csv", found)
    assert (len(data.images), data.classes) == (2, ("dog", "cat"))
    assert mapdiff.evaluate(data, "voc12").per_class["cat"]["AP50"] == 1


def test_keras_yolo_paths_may_hold_spaces(write):
    write({"val.txt": "my set/a b.jpg 1,2,30,40,0 5,6,70,80,1\nmy set/c.jpg\n"})
    data = mapdiff.load("val.txt")
    assert (len(data.images), corners(data.objects)) == (2, [[1, 2, 30, 40], [5, 6, 70, 80]])


def test_a_hugging_face_data_set_and_its_parquet_file_name_their_classes(tmp_path):
    datasets = pytest.importorskip("datasets")
    objects = {
        "bbox": datasets.List(datasets.List(datasets.Value("float32"))),
        "category": datasets.List(datasets.ClassLabel(names=["dog", "cat"])),
    }
    features = datasets.Features({"image_id": datasets.Value("int64"), "objects": objects})
    rows = [
        {"image_id": 4, "objects": {"bbox": [[100, 10, 20, 30]], "category": [1]}},
        {"image_id": 9, "objects": {"bbox": [], "category": []}},
    ]
    data_set = datasets.Dataset.from_list(rows, features=features)
    data_set.to_parquet(tmp_path / "val.parquet")
    found = [{"image_id": 4, "category_id": 1, "bbox": [100, 10, 20, 30], "score": 0.9}]
    for labels in (data_set, tmp_path / "val.parquet"):
        data = mapdiff.load(labels, found)
        assert (len(data.images), data.classes) == (2, ("dog", "cat"))
        assert mapdiff.evaluate(data, "voc12").per_class["cat"]["AP50"] == 1


def test_a_column_that_may_be_the_class_is_not_passed_over(write):
    rows = "".join(f"a,{kind},1,2,30,40\n" for kind in ("ant", "bee", "ant"))
    write({"gt.csv": f"image,species,xmin,ymin,xmax,ymax\n{rows}"})
    error = refusal("gt.csv")
    assert "species (ant, bee) may be one" in error.message
    assert len(mapdiff.load("gt.csv", classes="any").objects) == 3


@pytest.mark.parametrize("kind", ["TIFF", "JPEG", "PNG"])
def test_a_picture_with_exif_rotation_is_measured_and_opened_upright(tmp_path, kind):
    exif = PIL.Image.Exif()
    exif[274] = 6  # a quarter turn
    content = io.BytesIO()
    stored = PIL.Image.new("RGB", (40, 20))
    stored.paste("white", (0, 0, 16, 20))  # the left side, which the turn brings to the top
    stored.save(content, kind, exif=exif)
    path = tmp_path / f"a.{kind.lower()}"
    path.write_bytes(content.getvalue())
    (image,) = measure([path])
    assert (image.width, image.height) == open_image(path).size == (20, 40)
    assert open_image(path).getpixel((10, 5))[0] > 200 > open_image(path).getpixel((10, 35))[0]
