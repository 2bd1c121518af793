import csv
import io
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import mapdiff
from tests.render.pages import HOSTILE_NAMES, demo_pair, hostile_pair, one_image
from tests.support import case


@pytest.fixture
def hostile(write):
    truth, found = hostile_pair()
    write({"gt.json": truth, "dt.json": found, "out/mine.txt": "kept"})


def test_the_files_stay_inside_and_names_stay_text(hostile, run):
    run("report", "gt.json", "dt.json", "--out", "out")
    assert sorted(path.name for path in Path().iterdir()) == ["dt.json", "gt.json", "out"]
    assert Path("out/mine.txt").read_text() == "kept"
    assert "行人" in Path("out/mAP_summary.txt").read_text(encoding="utf-8")
    assert len(list(Path("out/pr_curves").iterdir())) == len(HOSTILE_NAMES)
    texts = {
        text
        for path in Path("out").rglob("*.svg")
        for text in ElementTree.parse(path).getroot().itertext()
    }
    assert set(HOSTILE_NAMES[:5]) <= texts
    for path in Path("out").rglob("*.csv"):
        cells = [
            cell
            for row in csv.reader(io.StringIO(path.read_text(encoding="utf-8")))
            for cell in row
        ]
        assert "=1+1" not in cells
    assert "'=1+1" in Path("out/classes.csv").read_text(encoding="utf-8")


def test_a_link_in_the_folder_leads_nothing_out(hostile, run, tmp_path):
    Path("elsewhere").mkdir()
    Path("out/pr_curves").symlink_to(tmp_path / "elsewhere")
    assert "is a link" in run("report", "gt.json", "dt.json", "--out", "out", code=2)
    assert not list(Path("elsewhere").iterdir())
    assert not Path("out/index.html").exists()


def test_mistakes_are_drawn_on_the_images(write, run):
    truth, found = case("false-first")
    write(
        {
            "gt.json": {**truth, "images": [{**truth["images"][0], "file_name": "a.jpg"}]},
            "dt.json": found,
        }
    )
    Path("images").mkdir()
    Image.new("RGB", (256, 256), (200, 0, 0)).save("images/a.png")
    for options, is_red in (([], False), (["--images", "images"], True)):
        run("report", "gt.json", "dt.json", "--out", "out", *options)
        red, green, _ = Image.open("out/error_analysis/false_positives_01.jpg").getpixel((200, 150))
        assert (red > 3 * green) == is_red
    assert "none of the images" in run(
        "report", "gt.json", "dt.json", "--out", "out", "--images", "out", code=2
    )


@pytest.mark.parametrize("side", [0, 1])
def test_a_report_with_nothing_on_one_side(side, tmp_path):
    truth, found = case("perfect")
    made = mapdiff.report(mapdiff.load(*[({**truth, "annotations": []}, found), (truth, [])][side]))
    made.save(tmp_path)
    assert "nothing to diagnose" in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_the_diagnosis_names_a_score_floor_and_loose_boxes():
    truth, found = demo_pair()
    wide = [
        {**r, "bbox": [*r["bbox"][:2], r["bbox"][2] * 1.4, r["bbox"][3]]}
        for r in found
        if r["score"] > 0.5
    ]
    diagnosis = " ".join(mapdiff.report(mapdiff.load(truth, wide), "coco").diagnosis)
    assert "score floor of 0.5" in diagnosis
    assert "Boxes are loose" in diagnosis


def test_a_class_with_few_objects_is_not_called_the_weakest_without_saying_so():
    boxes = [[30 * place, 0, 20, 20] for place in range(12)]
    found = [(label, box, 0.9) for label in (1, 2) for box in boxes[: 6 * label]]
    labels = [(label, box) for label in (1, 2) for box in boxes] + [(3, [0, 100, 20, 20])]
    names = ("cat", "dog", "fox")
    diagnosis = mapdiff.report(one_image(labels, found, names), "voc12").diagnosis
    assert "2 classes with 10 objects or more is cat, at 0.500 on 12 objects" in diagnosis[2]
    diagnosis = mapdiff.report(one_image(labels[12:], found[6:], names), "voc12").diagnosis
    assert "The weakest of 2 classes is fox, at 0.000 on 1 object;" in diagnosis[2]


def three_of_four(scale=1):
    """Four objects. By falling score: a false positive, three true ones, and another false one."""
    boxes = [[30 * place, 0, 20, 20] for place in range(6)]
    found = [
        (1, box, scale * tenths / 10)
        for box, tenths in zip(boxes[:5], (9, 8, 7, 6, 1), strict=True)
    ]
    return one_image([(1, box) for box in (*boxes[1:4], boxes[5])], found)


@pytest.mark.parametrize(
    ("goal", "answer"),
    [
        ({"precision": 0.7}, "Keeping scores from 0.6 gives precision 0.75 and recall 0.75."),
        ({"precision": 0.8}, "No threshold gives a precision of 0.8."),
        ({"recall": 0.8}, "No threshold gives a recall of 0.8."),
        ({"costs": (4, 1)}, "No threshold costs less than keeping no detections."),
    ],
)
def test_the_diagnosis_answers_a_goal_first(goal, answer):
    assert mapdiff.report(three_of_four(), "coco", **goal).diagnosis[0] == answer


def test_scores_on_another_scale_are_not_passed_off_as_a_gain():
    def diagnosis(scale, **options):
        models = {"old": three_of_four(), "new": three_of_four(scale)}
        return " ".join(mapdiff.report(models, "coco", **options).diagnosis)

    own = "At its own, 0.6, old has 1 false positive and misses 1; new has 1 and misses 1."
    assert own in diagnosis(100)
    assert "its own" not in diagnosis(1)
    assert "its own" not in diagnosis(100, threshold=50)


def test_a_perfect_model_has_no_score_floor_and_no_weakest_class():
    truth, _ = demo_pair()
    found = [label | {"score": 1.0} for label in truth["annotations"] if not label.get("iscrowd")]
    diagnosis = " ".join(mapdiff.report(mapdiff.load(truth, found), "coco").diagnosis)
    assert "AP is 1.000" in diagnosis
    assert "floor" not in diagnosis
    assert "weakest" not in diagnosis


def test_every_printed_threshold_gives_its_figures(real_data, tmp_path):
    """The score that finds yolact100's oven is a little under 0.1052."""
    data = mapdiff.load(real_data / "yolact100/gt.json", real_data / "yolact100/base.json")
    made = mapdiff.report(data, "coco")
    made.save(tmp_path)
    rows = mapdiff.matches(data, "coco").to_pandas()

    def figures(name, threshold):
        own = rows if name == "(all classes)" else rows[rows["class"] == name]
        kept = own.status[own.score >= float(threshold)]
        tp, objects = (kept == "tp").sum(), own.status.isin(["tp", "fn"]).sum()
        return [tp / (tp + (kept == "fp").sum()), tp / objects]

    for file in ("classes.csv", "operating_points.csv"):
        for row in pd.read_csv(tmp_path / file).dropna(subset="threshold").to_dict("records"):
            stated = [row["precision"], row["recall"]]
            assert figures(row["class"], row["threshold"]) == pytest.approx(stated)

    summary = (tmp_path / "mAP_summary.txt").read_text(encoding="utf-8")
    for text in (summary, made.operating.to_markdown(), repr(made.operating)):
        lines = re.findall(r"^\W*oven .*", text, re.MULTILINE)  # a wide table comes in parts
        numbers = re.findall(r"\d[\d.]*", " ".join(lines))
        threshold, *stated = numbers[-3:] if text is summary else numbers[:3]
        assert figures("oven", threshold) == pytest.approx(list(map(float, stated)), abs=1e-4)
    point = made.operating.overall
    (chosen,) = re.findall(r"chosen: ([\d.]+)", (tmp_path / "operating_points.svg").read_text())
    assert figures("(all classes)", chosen) == pytest.approx([point.precision, point.recall])


def test_the_saved_examples_are_the_most_confident_and_the_largest(tmp_path):
    labels = [(1, [0, 0, side, side]) for side in range(5, 20)]
    found = [(1, [100 + 20 * place, 200, 10, 10], (place + 1) / 20) for place in range(15)]
    mapdiff.report(one_image(labels, found), "coco").save(tmp_path)
    false_positives = pd.read_csv(tmp_path / "error_analysis/false_positives.csv")
    assert false_positives.score.tolist() == [place / 20 for place in range(15, 5, -1)]
    assert pd.read_csv(tmp_path / "error_analysis/misses.csv").x2.tolist() == [*range(19, 9, -1)]


def test_the_files_and_keys_of_the_first_release(write, run):
    write(dict(zip(["data/gt.json", "data/dt.json"], demo_pair(), strict=True)))
    files = [Path(name).absolute() for name in ("data/gt.json", "data/dt.json")]
    output = run("report", *files, "--out", "out", "--json")
    assert set(output) >= {"results", "findings", "diagnosis", "errors", "operating_points", "page"}
    names = "index.html mAP_summary.txt summary.csv per_class.csv classes.csv waterfall.svg"
    paired = "ap_by_iou operating_points"
    paired += " error_analysis/errors error_analysis/confusion error_analysis/calibration"
    expected = [
        *names.split(),
        *(n + suffix for n in paired.split() for suffix in (".csv", ".svg")),
    ]
    assert [name for name in expected if not Path("out", name).is_file()] == []
    page = Path("out/index.html").read_text(encoding="utf-8")
    assert "<title>dt on gt.json · mapdiff</title>" in page
    assert "gt.json · dt.json · 60 images" in page
    assert str(Path.cwd()) not in page


def test_a_subset_a_threshold_and_slices_agree_with_compare(write, run):
    truth, found = demo_pair()
    names = [image["file_name"] for image in truth["images"]][:20]
    cameras = "image,camera\n" + "".join(f"{name},c{n % 2}\n" for n, name in enumerate(names))
    write({"gt.json": truth, "dt.json": found, "few.txt": "\n".join(names), "more.csv": cameras})
    words = "gt.json dt.json -p coco --only-classes car,bus --only-images few.txt --threshold 0.4"
    words += " --by camera --image-attributes more.csv --json"
    ours, theirs = run("report", *words.split(), "--out", "out"), run("compare", *words.split())
    assert (ours["results"], ours["slices"]) == (theirs["results"], theirs["slices"])
    assert set(pd.read_csv("out/classes.csv")["class"]) == {"car", "bus"}
    by_slice = [part["results"][0]["metrics"]["AP"] for part in theirs["slices"]]
    assert pd.read_csv("out/slices.csv").AP.tolist() == pytest.approx(by_slice)


def test_two_models_in_json_and_csv(tmp_path):
    left, right = [0, 0, 50, 50], [100, 0, 60, 60]
    labels = [(1, left), (2, right), (2, [200, 0, 50, 50])]
    old = one_image(labels, [(1, left, 0.9)])
    new = one_image(labels, [(2, box, 0.9) for _, box in labels[1:]])
    made = mapdiff.report({"old": old, "new": new}, "voc12")
    made.save(tmp_path)
    change = made.to_dict()["change"]
    assert (change["objects_gained"], change["objects_lost"], change["difference"]) == (2, 1, 0)
    changes = pd.read_csv(tmp_path / "changes.csv").set_index("name")
    assert changes.loc[["cat", "dog"], "change"].tolist() == [-1, 1]
    objects = pd.read_csv(tmp_path / "changed_objects.csv")
    assert objects[["change", "annotation_id"]].to_numpy().tolist() == [
        ["lost", 1],
        ["gained", 2],
        ["gained", 3],
    ]
    with pytest.raises(mapdiff.InputError, match="not scored on the same objects"):
        mapdiff.report({"old": old, "new": one_image(labels[:2], [])})
    with pytest.raises(mapdiff.InputError, match="one model or two"):
        mapdiff.report({"a": old, "b": old, "c": old})


def test_a_training_loops_accumulator_is_taken_as_data(tmp_path):
    class Loop:
        def to_dataset(self):
            return one_image(
                [(1, [0, 0, 50, 50])], [(1, [0, 0, 50, 50], 0.9), (2, [0, 0, 50, 50], 0.5)]
            )

    assert mapdiff.report(Loop(), "coco").save(tmp_path)[0] == tmp_path / "index.html"
    assert mapdiff.errors(Loop()).counts["wrong class"] == 1
    assert np.array_equal(mapdiff.confusion(Loop()).matrix, [[1, 0, 0], [0, 0, 0], [0, 1, 0]])


def test_boxes_in_fractions_are_drawn_on_images_of_any_size(write, run):
    table = "image,class,x1,y1,x2,y2{}\na.png,cat,{}\n"
    write(
        {
            "gt.csv": table.format("", "0.1,0.1,0.2,0.2"),
            "dt.csv": table.format(",score", "0.6,0.4,0.9,0.6,0.9"),
            "images/a.png": b"",
        }
    )
    photo = Image.new("RGB", (800, 600))
    photo.paste((200, 0, 0), (480, 240, 720, 360))
    photo.save("images/a.png")
    words = "gt.csv dt.csv --units fractions --gt-units fractions --as-is --images images"
    run("report", *words.split(), "--out", "out")
    picture = Image.open("out/error_analysis/false_positives_01.jpg")
    assert picture.getpixel((220, 150))[0] > 150 > picture.getpixel((220, 20))[0]
    assert pd.read_csv("out/error_analysis/false_positives.csv").x1.tolist() == [0.6]
    assert 'id="size"' not in Path("out/index.html").read_text(encoding="utf-8")


def test_absolute_image_names_lose_the_senders_folders(tmp_path):
    truth, found = demo_pair()
    for image in truth["images"]:
        image["file_name"] = f"/home/sender/secret project/val/{image['file_name']}"
    found = [row for row in found if row["image_id"] > 20]  # so that a finding names some images
    made = mapdiff.report(mapdiff.load(truth, found), "coco")
    made.save(tmp_path)
    assert any("street_001" in finding.message for finding in made.findings)
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "street_001.jpg" in page
    assert not re.search("sender|secret", page)
