"""Files that look like another spelling of boxes. Each is read as written, or refused by its cause."""

import json
import random

import PIL.Image
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mapdiff
from tests.support import refusal

WIDTH, HEIGHT = 640, 480


def _boxes():
    rng = random.Random(0)
    for index in range(150):
        w, h = rng.randrange(20, 300, 2), rng.randrange(20, 300, 2)
        x, y = rng.randrange(WIDTH - w), rng.randrange(HEIGHT - h)
        box = {"x": x, "y": y, "w": w, "h": h, "x2": x + w, "y2": y + h}
        box |= {"cx": x + w // 2, "cy": y + h // 2, "score": (index + 40) / 200}
        fractions = (box["cx"] / WIDTH, box["cy"] / HEIGHT, w / WIDTH, h / HEIGHT)
        box["yolo"] = " ".join(map(str, fractions))
        yield box | {"image": f"i{index // 15}", "n": index % 2, "name": ("cat", "dog")[index % 2]}


BOXES = list(_boxes())
IMAGES = sorted({box["image"] for box in BOXES})
XYWH = [[box[key] for key in "xywh"] for box in BOXES]
CORNERS = ("xmin,ymin,xmax,ymax", "{x},{y},{x2},{y2}")


def table(header, row, scores=False):
    header, row = f"image,class,{header}", "{image}.png,{name}," + row
    if scores:
        header, row = f"{header},score", row + ",{score}"
    return "\n".join([header, *(row.format(**box) for box in BOXES)])


def text_files(folder, row):
    return {
        f"{folder}/{image}.txt": "\n".join(row.format(**b) for b in BOXES if b["image"] == image)
        for image in IMAGES
    }


def save_pictures(folder, names=IMAGES):
    folder.mkdir(exist_ok=True, parents=True)
    for name in names:
        PIL.Image.new("1", (WIDTH, HEIGHT)).save(folder / f"{name}.png")


def assert_read_as_written(data):
    for side in (data.objects, data.detections):
        assert sorted(side.boxes.xywh().round(6).tolist()) == sorted(XYWH)


PACKED_CORNERS = ("bbox", '"[{x}, {y}, {x2}, {y2}]"')
CENTRES = ("x,y,width,height", "{cx},{cy},{w},{h}")
SPELLINGS = [
    PACKED_CORNERS,
    CENTRES,
    ("bbox", '"[np.int64({x}), np.int64({y}), np.int64({w}), np.float32({h})]"'),
    ("box", "\"{{'x1': {x}, 'y1': {y}, 'x2': {x2}, 'y2': {y2}}}\""),
    ("box.x1,box.y1,box.x2,box.y2", "{x},{y},{x2},{y2}"),
    ("w,h,x,y,width,height", "640,480,{x},{y},{w},{h}"),
    ("width,height,x,y,box_w,box_h", "640,480,{x},{y},{w},{h}"),
    ("width,height,x,y,xmax,ymax", "640,480,{x},{y},{x2},{y2}"),
    ("width,height,x,y,bbox", '640,480,{x},{y},"[{x}, {y}, {w}, {h}]"'),
    ("x1,y1,x2,y2,x3,y3,x4,y4", "{cx},{y},{x2},{cy},{cx},{y2},{x},{cy}"),
    ("cx,cy,w,h,angle", "{cx},{cy},{w},{h},0.0"),
]


@pytest.mark.parametrize("spelling", SPELLINGS, ids=[header for header, _ in SPELLINGS])
def test_a_table_is_read_as_written_on_either_side(write, spelling):
    for labels, detections in ((spelling, CORNERS), (CORNERS, spelling)):
        write({"gt.csv": table(*labels), "dt.csv": table(*detections, scores=True)})
        assert_read_as_written(mapdiff.load("gt.csv", "dt.csv"))


@pytest.mark.parametrize(("spelling", "layout"), [(PACKED_CORNERS, "xyxy"), (CENTRES, "cxcywh")])
def test_two_tables_that_belie_their_headings_alike_are_asked_about(write, spelling, layout):
    write({"gt.csv": table(*spelling), "dt.csv": table(*spelling, scores=True)})
    assert refusal("gt.csv", "dt.csv").code == "box-spelling"
    assert_read_as_written(mapdiff.load("gt.csv", "dt.csv", boxes=layout))


@pytest.mark.parametrize(
    "spelling", [("bbox", '"[{x}, {y}, {w}, {h}]"'), ("x,y,width,height", "{x},{y},{w},{h}")]
)
def test_two_tables_that_bear_out_their_headings_need_no_option(write, spelling):
    write({"gt.csv": table(*spelling), "dt.csv": table(*spelling, scores=True)})
    assert_read_as_written(mapdiff.load("gt.csv", "dt.csv"))


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("width,height,x,y,dx,dy", "640,480,{x},{y},{w},{h}", "are the image's size"),
        ("cx,cy,w,h,angle", "{cx},{cy},{w},{h},30", "has a column angle"),
    ],
)
def test_a_table_whose_box_is_in_other_columns_is_refused(write, header, row, cause):
    write({"gt.csv": table(header, row), "dt.csv": table(*CORNERS, scores=True)})
    assert cause in refusal("gt.csv", "dt.csv").message


def test_the_predicted_class_counts_and_not_the_true_one_beside_it(write):
    detections = "image,label,pred_label,x1,y1,x2,y2,Confidence Score\na.png,cat,dog,1,1,9,9,0.5"
    write({"gt.csv": "image,label,x1,y1,x2,y2\na.png,cat,1,1,9,9", "dt.csv": detections})
    data = mapdiff.load("gt.csv", "dt.csv", as_is=True)
    assert data.classes[data.detections.label[0]] == "dog"


@pytest.mark.parametrize(
    "row",
    [
        "{x} {y} {x2} {y2} {score} {n}",
        "{x} {y} {x2} {y2} {n} {score}",
        "{x} {y} {w} {h} {score} {name}",
        "{x} {y} {x2} {y2} {score}",
    ],
)
def test_rows_that_begin_with_the_box_are_refused(write, row):
    write({"gt.csv": table(*CORNERS)} | text_files("dt", row))
    assert "the rows begin with the box" in refusal("gt.csv", "dt").message


def test_poses_are_not_taken_for_polygons_against_plain_boxes(write, tmp_path):
    write(
        text_files("gt", "{n} {yolo}") | text_files("dt", "{n} {yolo}" + " 0.5" * 12 + " {score}")
    )
    save_pictures(tmp_path / "gt")
    assert "as poses do" in refusal("gt", "dt", geometry="box").message


def test_the_root_of_a_data_set_keeps_to_its_listed_split(write, tmp_path):
    files = {
        "set/data.yaml": "names: [cat, dog]\ntrain: train.txt\nval: val.txt",
        "set/val.txt": "\n".join(f"./images/{image}.png" for image in IMAGES),
        "set/train.txt": "./images/other.png",
        "set/labels/other.txt": "0 0.5 0.5 0.2 0.2",
    }
    write(files | text_files("set/labels", "{n} {yolo}") | text_files("dt", "{n} {yolo} {score}"))
    save_pictures(tmp_path / "set/images", [*IMAGES, "other"])
    assert_read_as_written(mapdiff.load("set", "dt"))


def _keras_lines():
    for image in IMAGES:
        boxes = ("{x},{y},{x2},{y2},{n}".format(**b) for b in BOXES if b["image"] == image)
        yield f"{image}.png {' '.join(boxes)}"


@pytest.mark.parametrize(
    "files",
    [
        {"gt/_annotations.csv": table(*CORNERS)},
        {"gt/_annotations.txt": "\n".join(_keras_lines()), "gt/_classes.txt": "cat\ndog"},
    ],
)
def test_pictures_beside_any_labels_give_the_sizes(write, tmp_path, files):
    write(files | text_files("dt", "{n} {yolo} {score}"))
    assert refusal("gt", "dt").code == "image-size-missing"
    save_pictures(tmp_path / "gt")
    assert_read_as_written(mapdiff.load("gt", "dt"))


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"gt/valid/_annotations.csv": table(*CORNERS)}, "Give the folder inside"),
        ({"gt/dataset_info.json": "{}", "gt/state.json": "{}"}, "save_to_disk"),
        ({f"gt/{n}.json": json.dumps({"things": []}) for n in range(30)}, "0.json is JSON in no"),
    ],
)
def test_a_folder_in_no_format_gets_advice_that_can_work(write, files, advice):
    write(files | {"dt.csv": table(*CORNERS, scores=True)})
    assert advice in refusal("gt", "dt.csv").message


def _with_splits(prefix):
    """The test split is BOXES. The training split has other boxes, on images with this prefix."""
    header, *rows = table(*CORNERS).splitlines()
    train = [f"{prefix}{image}.png,cat,1,1,5,5,train" for image in IMAGES]
    return "\n".join([f"{header},split", *train, *(f"{row},test" for row in rows)])


def test_a_table_of_several_splits_is_scored_on_that_of_the_detections(write):
    write({"gt.csv": _with_splits("other"), "dt.csv": table(*CORNERS, scores=True)})
    data = mapdiff.load("gt.csv", "dt.csv")
    assert_read_as_written(data)
    assert data.reading.split == "test"
    write({"dt.csv": table(*CORNERS, scores=True) + "\notheri0.png,cat,1,1,5,5,0.5"})
    assert len(mapdiff.load("gt.csv", "dt.csv").objects) == len(BOXES) + len(IMAGES)


def test_splits_whose_images_have_the_same_names_are_not_merged(write):
    write({"gt.csv": _with_splits(""), "dt.csv": table(*CORNERS, scores=True)})
    assert refusal("gt.csv", "dt.csv").code == "split"
    assert_read_as_written(mapdiff.load("gt.csv", "dt.csv", split="test"))


def test_the_shards_of_a_hub_data_set_keep_their_splits_and_their_row_numbers(write, tmp_path):
    def shard(name, boxes):
        rows = [{"objects": {"bbox": [box], "category": ["cat"]}} for box in boxes]
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / f"gt/{name}.parquet")

    rows = (f"{n},cat,{x},{y},{x + w},{y + h},0.5" for n, (x, y, w, h) in enumerate(XYWH))
    write({"dt.csv": "\n".join(["image_id,class,x1,y1,x2,y2,score", *rows])})
    (tmp_path / "gt").mkdir()
    shard("test-00000-of-00002", XYWH[:100])
    shard("test-00001-of-00002", XYWH[100:])
    shard("train-00000-of-00001", XYWH[:7])
    assert refusal("gt", "dt.csv").code == "split"
    data = mapdiff.load("gt", "dt.csv", split="test")
    assert_read_as_written(data)
    assert len(data.images) == len(BOXES)


def test_two_models_in_one_table_are_not_scored_as_one(write):
    detections = table("model," + CORNERS[0], "m{n}," + CORNERS[1], scores=True)
    write({"gt.csv": table(*CORNERS), "dt.csv": detections})
    assert "several models (m0, m1)" in refusal("gt.csv", "dt.csv").message


def test_detections_may_lie_in_a_folder_for_each_clip(write):
    write(
        {
            "gt.csv": "image,class,x1,y1,x2,y2\nday/1.png,cat,1,1,9,9\nnight/1.png,cat,21,21,29,29",
            "dt/day/1.txt": "cat 0.9 1 1 9 9",
            "dt/night/1.txt": "cat 0.8 21 21 29 29",
        }
    )
    assert mapdiff.evaluate(mapdiff.load("gt.csv", "dt"), "voc12").metrics["AP50"] == 1
    # Two models' folders hold the same images, and must not be scored as one.
    write({"gt.csv": "image,class,x1,y1,x2,y2\n1.png,cat,1,1,9,9"})
    assert refusal("gt.csv", "dt").code == "image-ambiguous"
