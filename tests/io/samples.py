"""One small data set, written out in every format."""

import gzip
import io
import json

import pandas as pd

# Image, class and corners, on images of 200 x 100. The image "empty" has no objects.
OBJECTS = [
    ("007", "cat", 20, 10, 60, 30),
    ("007", "dog", 100, 50, 180, 90),
    ("b.v2", "dog", 10, 20, 50, 60),
]
FOUND = [
    ("empty", "dog", 120, 60, 140, 80, 0.9),
    ("007", "cat", 20, 10, 60, 30, 0.8),
    ("007", "dog", 100, 50, 180, 90, 0.7),
]
# The cat is found. The dogs' curve is a false positive, then one of two: 1/2 x 1/2.
EXPECTED = {"cat": 1.0, "dog": 0.25}
IMAGES, CLASSES = ["007", "b.v2", "empty"], ["cat", "dog"]
SIZES = dict.fromkeys(IMAGES, (200, 100))


def on(image, rows):
    return [row for row in rows if row[0] == image]


def fractions(row):
    x1, y1, x2, y2 = row[2:6]
    return [(x1 + x2) / 400, (y1 + y2) / 200, (x2 - x1) / 200, (y2 - y1) / 100]


def coco_rows(rows, image_ids, class_ids):
    return [
        {
            "image_id": image_ids[IMAGES.index(image)],
            "category_id": class_ids[CLASSES.index(name)],
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            **({"score": score[0]} if score else {}),
        }
        for image, name, x1, y1, x2, y2, *score in rows
    ]


def coco(rows, image_ids=(1, 2, 3), class_ids=(1, 2)):
    images = zip(image_ids, IMAGES, strict=True)
    return {
        "images": [
            {"id": i, "file_name": f"x/{n}.jpg", "width": 200, "height": 100} for i, n in images
        ],
        "categories": [{"id": i, "name": name} for i, name in zip(class_ids, CLASSES, strict=True)],
        "annotations": coco_rows(rows, image_ids, class_ids),
    }


def yolo(folder, rows):
    def line(row):
        return " ".join(map(str, [CLASSES.index(row[1]), *fractions(row), *row[6:]])) + "\n"

    return {f"{folder}/{image}.txt": "".join(map(line, on(image, rows))) for image in IMAGES}


def plain_text(folder, rows):
    def line(row):
        return " ".join(map(str, [row[1], *row[6:], *row[2:6]])) + "\n"

    return {f"{folder}/{image}.txt": "".join(map(line, on(image, rows))) for image in IMAGES}


def voc(image):
    box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    objects = "".join(
        f"<object><name>{r[1]}</name>{box.format(*r[2:])}</object>\n" for r in on(image, OBJECTS)
    )
    return (
        f"<annotation><size><width>200</width><height>100</height></size>\n{objects}</annotation>"
    )


def cvat():
    def image(name):
        box = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>\n'
        shapes = "".join(box.format(*row[1:]) for row in on(name, OBJECTS))
        return f'<image name="{name}.jpg" width="200" height="100">\n{shapes}<tag label="day"/></image>'

    return f"<annotations>{''.join(map(image, IMAGES))}</annotations>"


def labelme(image):
    shapes = [
        {"label": r[1], "points": [r[4:6], r[2:4]], "shape_type": "rectangle"}
        for r in on(image, OBJECTS)
    ]
    return json.dumps({"shapes": shapes, "imageWidth": 200, "imageHeight": 100}, indent=1)


def label_studio():
    def region(row):
        x1, y1, x2, y2 = row[2:6]
        value = {
            "x": x1 / 2,
            "y": y1,
            "width": (x2 - x1) / 2,
            "height": y2 - y1,
            "rectanglelabels": [row[1]],
        }
        return {
            "original_width": 200,
            "original_height": 100,
            "value": value,
            "score": (*row, None)[6],
        }

    tasks = [
        {
            "annotations": [{"result": []}, {"result": list(map(region, on(image, OBJECTS)))}],
            "predictions": [{"result": list(map(region, on(image, FOUND)))}],
            "data": {"image": f"/data/upload/1/0a1b2c3d-{image}.jpg"},
        }
        for image in IMAGES
    ]
    return json.dumps(tasks, indent=1)


def frame(rows):
    table = pd.DataFrame(
        rows, columns=["image", "class", "xmin", "ymin", "xmax", "ymax", "score"][: len(rows[0])]
    )
    return table.assign(width=200, height=100)


def parquet(rows):
    content = io.BytesIO()
    frame(rows).to_parquet(content)
    return content.getvalue()


def open_images():
    rows = [
        f"{r[0]},xclick,{r[1]},1,{r[2] / 200},{r[4] / 200},{r[3] / 100},{r[5] / 100},0\n"
        for r in OBJECTS
    ]
    return "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\n" + "".join(rows)


def comp4(name):
    rows = (" ".join(map(str, [r[0], r[6], *r[2:6]])) + "\n" for r in FOUND if r[1] == name)
    return "".join(rows)


RESULTS = coco_rows(FOUND, [7, "b.v2", "empty"], CLASSES)
# By format: the path to give, and the files.
LABELS = {
    "coco": ("gt.json", {"gt.json": json.dumps(coco(OBJECTS), indent=1)}),
    "coco gzipped": (
        "gt.json.gz",
        {"gt.json.gz": gzip.compress(json.dumps(coco(OBJECTS)).encode())},
    ),
    "yolo": ("y/labels", yolo("y/labels", OBJECTS) | {"y/data.yaml": "names:\n- cat\n- dog\n"}),
    "data.yaml": (
        "y/data.yaml",
        yolo("y/valid/labels", OBJECTS)
        | {"y/train/labels/t.txt": "0 .5 .5 .1 .1"}
        | {"y/data.yaml": "train: ../train/images\nval: ../valid/images\nnames: [cat, dog]\n"},
    ),
    "darknet": (
        "d",
        yolo("d/obj", OBJECTS)
        | {"d/obj.data": "classes = 2\nvalid = data/test.txt\nnames = data/obj.names\n"}
        | {
            "d/obj.names": "cat\ndog\n",
            "d/test.txt": "".join(f"data/obj/{i}.jpg\n" for i in IMAGES),
        },
    ),
    "text": ("t", plain_text("t", OBJECTS)),
    "voc": ("v", {f"v/{image}.xml": voc(image) for image in IMAGES}),
    "cvat": ("c.xml", {"c.xml": cvat()}),
    "labelme": ("m", {f"m/{image}.json": labelme(image) for image in IMAGES}),
    "label studio": ("s.json", {"s.json": label_studio()}),
    "open images": ("o.csv", {"o.csv": open_images()}),
    "csv": ("gt.csv", {"gt.csv": frame(OBJECTS).to_csv(index=False)}),
    "parquet": ("gt.parquet", {"gt.parquet": parquet(OBJECTS)}),
}
DETECTIONS = {
    "results": ("dt.json", {"dt.json": json.dumps(RESULTS, indent=1)}),
    "data set": ("dt.json", {"dt.json": json.dumps(coco(FOUND, (9, 8, 7), (5, 4)), indent=1)}),
    "lines": ("dt.jsonl", {"dt.jsonl": "\n".join(map(json.dumps, RESULTS))}),
    "lines gzipped": (
        "dt.gz",
        {"dt.gz": gzip.compress("\n".join(map(json.dumps, RESULTS)).encode())},
    ),
    "yolo": ("p/labels", yolo("p/labels", FOUND)),
    "text": ("p", plain_text("p", FOUND)),
    "comp4": ("r", {f"r/comp4_det_test_{name}.txt": comp4(name) for name in CLASSES}),
    "label studio": ("p.json", {"p.json": label_studio()}),
    "csv": ("dt.csv", {"dt.csv": frame(FOUND).to_csv(index=False)}),
    "parquet": ("dt.parquet", {"dt.parquet": parquet(FOUND)}),
}
