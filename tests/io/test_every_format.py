import gzip
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mapdiff
from tests.io.samples import DETECTIONS, EXPECTED, LABELS, SIZES
from tests.support import codes, refusal

SIDES = [("labels", name) for name in LABELS] + [("detections", name) for name in DETECTIONS]


def by_class(*paths):
    result = mapdiff.evaluate(mapdiff.load(*paths, image_sizes=SIZES), "voc12")
    return {name: metrics["AP50"] for name, metrics in result.per_class.items()}


def pair_with(side, name):
    """The two paths, the files of the format under test, and the other side's."""
    labels = LABELS[name if side == "labels" else "coco"]
    detections = DETECTIONS["results" if side == "labels" else name]
    own, other = (labels, detections) if side == "labels" else (detections, labels)
    return (labels[0], detections[0]), own[1], other[1]


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("detections", DETECTIONS)
def test_any_labels_pair_with_any_detections(write, labels, detections):
    write(LABELS[labels][1] | DETECTIONS[detections][1])
    assert by_class(LABELS[labels][0], DETECTIONS[detections][0]) == EXPECTED


def semicolons(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", re.sub("[, ]", ";", text))


AS_SAVED = {
    "byte order mark": ("", lambda text: "\ufeff" + text),
    "CRLF": ("", lambda text: text.replace("\n", "\r\n")),
    "blank lines": ("", lambda text: "\n" + text.replace("\n", "\n\n")),
    "semicolons and decimal commas": (".csv .txt", semicolons),
    "tabs": (".csv .txt", lambda text: re.sub("[, ]", "\t", text)),
    "a title": (".csv .txt", lambda text: text and f"Exported boxes\n\n{text}"),
    "upper-case headings": (
        ".csv",
        lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
    ),
}


@pytest.mark.parametrize("way", AS_SAVED)
@pytest.mark.parametrize(("side", "name"), SIDES)
def test_files_as_people_save_them(write, way, side, name):
    paths, files, other = pair_with(side, name)
    suffixes, change = AS_SAVED[way]
    for path, content in files.items():
        applies = isinstance(content, str) and (
            not suffixes or Path(path).suffix in suffixes.split()
        )
        write(
            {
                path: change(content)
                if applies and (not suffixes or path != "d/test.txt")
                else content
            }
        )
    write(other)
    assert by_class(*paths) == EXPECTED


@pytest.mark.parametrize(("side", "name"), [pair for pair in SIDES if pair[1] != "darknet"])
def test_upper_case_extensions(write, side, name):
    def upper(path):
        return re.sub(
            r"\.(json|xml|txt|csv|yaml|gz|parquet|jsonl)$", lambda found: found[0].upper(), path
        )

    paths, files, other = pair_with(side, name)
    write({upper(path): content for path, content in (files | other).items()})
    assert by_class(*map(upper, paths)) == EXPECTED


SPLINTERS = [
    b"",
    b"\0",
    b"\xff",
    b"-",
    b"nan",
    b"1e999",
    b"9" * 30,
    b'"',
    b"[",
    b"}",
    b"<",
    b",",
    b"\n",
    b"null",
    b"[]",
    b"0",
]


def mutated(content, rng):
    for _ in range(rng.randint(1, 3)):
        tokens = re.findall(rb'"[^"]*"|[\w.]+|[^\w.]', content) or [b""]
        start = rng.randrange(len(tokens))
        splinter = rng.choice([*SPLINTERS, rng.choice(tokens)])
        stop = len(tokens) if rng.random() < 0.05 else start + rng.choice([0, 1, 1, 1, 4])
        content = b"".join([*tokens[:start], splinter, *tokens[stop:]])
    return content


@pytest.mark.parametrize(("side", "name"), SIDES)
def test_mutated_files_give_a_result_or_a_message(write, side, name, request):
    paths, files, other = pair_with(side, name)
    write(other)
    rng, refused = random.Random(f"{side} {name}"), 0
    for _ in range(request.config.getoption("--mutations")):
        path = rng.choice([path for path in files if files[path]])
        content = files[path]
        write(
            files | {path: mutated(content.encode() if isinstance(content, str) else content, rng)}
        )
        try:
            mapdiff.compare(mapdiff.load(*paths, image_sizes=SIZES), ["coco", "ultralytics@8.3.0"])
        except mapdiff.InputError as error:
            assert error.message.endswith((".", "?", ")")), error
            refused += 1
    assert refused


@pytest.mark.parametrize("name", ["coco", "yolo", "voc", "csv"])
def test_swapped_arguments_are_called_that(write, name):
    write(LABELS[name][1] | DETECTIONS["results"][1])
    assert refusal("dt.json", LABELS[name][0], image_sizes=SIZES).code == "swapped"


@pytest.mark.parametrize("name", ["yolo", "cvat", "label studio"])
def test_convert_writes_what_pycocotools_reads_right(write, run, name):
    write(LABELS[name][1] | DETECTIONS["comp4"][1])
    run("convert", LABELS[name][0], "r", "--out", "clean", "--image-sizes", "200x100")
    with mapdiff.evaluator("live:pycocotools") as real:
        theirs = real(
            *(json.loads(Path("clean", file).read_text()) for file in ("gt.json", "dt.json"))
        )
    assert theirs["AP50"] == pytest.approx((1 + 0.5 * 51 / 101) / 2)
    assert "is an input" in run("convert", "clean/gt.json", "--out", "clean", code=2)


def test_convert_keeps_ids_that_other_files_may_use(real_data):
    path = real_data / "cocoapi100" / "gt.json"
    written, source = mapdiff.to_coco(mapdiff.load(path))[0], json.loads(path.read_text())
    for key in ("images", "categories"):
        assert {row["id"] for row in written[key]} == {row["id"] for row in source[key]}


def test_real_exports_load_whole(real_data):
    formats = real_data / "formats"
    chess = formats / "roboflow_chess" / "_annotations.coco.json"
    assert len(mapdiff.load(chess).objects) == len(json.loads(chess.read_text())["annotations"])
    folder = formats / "same_boxes" / "gts" / "labelme_format"
    shapes = sum(len(json.loads(path.read_text())["shapes"]) for path in folder.iterdir())
    assert (len(mapdiff.load(folder).images), len(mapdiff.load(folder).objects)) == (11, shapes)
    studio = mapdiff.load(formats / "label_studio.json")
    assert (len(studio.images), len(studio.objects), codes(studio)) == (
        2,
        4,
        ["several-annotations"],
    )


def test_shapes_that_are_not_upright_boxes(write):
    shapes = '<box label="a" xtl="0" ytl="10" xbr="40" ybr="30" rotation="90"/>'
    shapes += '<polygon label="a" points="1,2;9,4;5,8"/>'
    track = '<track label="a"><box frame="1" xtl="0" ytl="0" xbr="5" ybr="5"/><box frame="2" outside="1"/></track>'
    circle = {"label": "a", "shape_type": "circle", "points": [[10, 10], [13, 14]]}
    write(
        {
            "c.xml": f'<annotations><image name="i">{shapes}</image>{track}</annotations>',
            "m.json": {"shapes": [circle]},
        }
    )
    data = mapdiff.load("c.xml")
    assert data.images.names == ("frame_000000", "frame_000001", "i")
    assert data.objects.boxes.xyxy().round(9).tolist() == [
        [0, 0, 5, 5],
        [10, 0, 30, 40],
        [1, 2, 9, 8],
    ]
    assert mapdiff.load("m.json").objects.boxes.xyxy().tolist() == [[5, 5, 15, 15]]


def test_open_images_verified_labels_decide_what_is_judged(write):
    labels = "ImageID,Source,LabelName,Confidence\n007,v,cat,1\nempty,v,{},0\n"
    write(LABELS["open images"][1] | DETECTIONS["csv"][1])
    for absent, expected in (
        ("dog", 0.25),
        ("cat", 0.5),
    ):  # the false dog counts only if dogs were checked
        write({"l.csv": labels.format(absent)})
        data = mapdiff.load("o.csv", "dt.csv", image_sizes=SIZES, image_labels="l.csv")
        assert mapdiff.evaluate(data, "openimages").per_class["dog"]["AP50"] == expected


def test_a_comma_that_may_mark_thousands_is_not_guessed(write):
    write({"gt.csv": 'image,class,x,y,w,h\na,cat,"1,234",5,6,7'})
    assert "line 2: x is 1,234" in refusal("gt.csv").message
    write({"gt.csv": "image;class;x;y;w;h\na;cat;1.234,5;1,234.5;1 234;7,5"})
    assert mapdiff.load("gt.csv").objects.boxes.xywh().tolist() == [[1234.5, 1234.5, 1234, 7.5]]


def boxes(count):
    return json.dumps(
        [{"image_id": 7, "category_id": "cat", "bbox": [20, 10, 40, 20], "score": 1}] * count
    )


TOO_MUCH = {
    "file size": lambda: None,
    "gzip": lambda: (
        gzip.compress(b"[" + b" " * (1 << 24), 1) + gzip.compress(b" " * (1 << 24)) * 600
    ),
    "JSON nesting": lambda: '[{"bbox": 1, "x": ' + "[" * 1_000_000,
    "XML nesting": lambda: "<annotation>" + "<a>" * 100_000 + "</a>" * 100_000 + "</annotation>",
    "entities": lambda: (
        '<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><annotation>&b;</annotation>'
    ),
    "boxes": lambda: boxes(100_001),
    "pairs": lambda: boxes(5000),
}


@pytest.mark.parametrize("kind", TOO_MUCH)
def test_limits_refuse_under_a_cap_on_memory_and_time(write, kind):
    truth = json.loads(LABELS["coco"][1]["gt.json"])
    truth["annotations"] = truth["annotations"][:1] * (5000 if kind == "pairs" else 1)
    write({"gt.json": truth, "dt": TOO_MUCH[kind]() or "[{"})
    if kind == "file size":
        with open("dt", "ab") as file:
            file.truncate(9 << 30)
    capped = "import resource as r; r.setrlimit(r.RLIMIT_DATA, (2 << 30,) * 2); r.setrlimit(r.RLIMIT_CPU, (30, 30))"
    command = [
        sys.executable,
        "-c",
        f"{capped}; import mapdiff.__main__",
        "compare",
        "gt.json",
        "dt",
        "-p",
        "voc12",
        "--json",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (2, "limit"), done.stderr
