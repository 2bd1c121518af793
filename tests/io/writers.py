"""Boxes written as benchmarks and other tools write them, for the tests and for `make bench`.

A writer takes a `Setting` and a list of boxes, and returns the files by path. A box has `image` and
`label` (places in the setting's lists), `x`, `y`, `w`, `h`, and a `score` that is None in labels.
"""

import io
import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Setting(NamedTuple):
    stems: list[str]
    classes: list[str]
    width: int
    height: int


class Writer(NamedTuple):
    path: str  # what to give mapdiff
    write: Callable
    one_class: bool = False  # the format has one class, or names of its own such as "pedestrian"


def _by_image(setting, boxes):
    grouped = {stem: [] for stem in setting.stems}
    for box in boxes:
        grouped[setting.stems[box.image]].append(box)
    return grouped.items()


def _lines(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def _json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def _side(boxes):
    return "gt" if boxes[0].score is None else "dt"


def _xywh(box):
    return [box.x, box.y, box.w, box.h]


def _corners(box):
    return [box.x, box.y, round(box.x + box.w, 6), round(box.y + box.h, 6)]


def _centre(box):
    return round(box.x + box.w / 2, 6), round(box.y + box.h / 2, 6)


def _score(box):
    return [] if box.score is None else [box.score]


def _text_files(setting, boxes, row, separator=" "):
    return {
        f"{_side(boxes)}/{stem}.txt": _lines(map(row, own), separator)
        for stem, own in _by_image(setting, boxes)
    }


def coco(setting, boxes):
    """A data set, or results. Images and classes count from 1."""
    records = [
        {"image_id": box.image + 1, "category_id": box.label + 1, "bbox": _xywh(box)}
        | ({"id": number, "area": box.w * box.h, "iscrowd": 0} if box.score is None else {})
        | ({} if box.score is None else {"score": box.score})
        for number, box in enumerate(boxes, 1)
    ]
    if _side(boxes) == "dt":
        return {"dt.json": json.dumps(records)}
    size = {"width": setting.width, "height": setting.height}
    data_set = {
        "info": {},
        "images": [
            {"id": n, "file_name": f"{s}.jpg", **size} for n, s in enumerate(setting.stems, 1)
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(setting.classes, 1)],
        "annotations": records,
    }
    return {"gt.json": json.dumps(data_set)}


def table(setting, boxes, with_class=True):
    def row(box):
        name = [setting.classes[box.label]] if with_class else []
        return [f"{setting.stems[box.image]}.jpg", *name, *_corners(box), *_score(box)]

    header = ["image", "class"] if with_class else ["image"]
    header += ["xmin", "ymin", "xmax", "ymax"]
    if _side(boxes) == "dt":
        header.append("score")
    return {f"{_side(boxes)}.csv": _lines([header, *map(row, boxes)], ",")}


def table_without_class(setting, boxes):
    return table(setting, boxes, with_class=False)


def kitti(setting, boxes):
    def row(box):
        in_3d = ["1.50", "1.60", "3.90", "-2.10", "1.70", "25.30", "-1.57"]
        return [setting.classes[box.label], "0.00", 0, -1.49, *_corners(box), *in_3d, *_score(box)]

    return _text_files(setting, boxes, row)


def visdrone(setting, boxes):
    def row(box):
        if box.score is None:
            return [*_xywh(box), 1, box.label + 1, 0, 0]
        return [*_xywh(box), box.score, box.label + 1, -1, -1]

    return _text_files(setting, boxes, row, ",")


def crowdhuman(setting, boxes):
    def record(stem, own):
        if _side(boxes) == "dt":
            found = [{"box": _xywh(box), "score": box.score, "tag": 1} for box in own]
            return {"ID": stem, "width": setting.width, "height": setting.height, "dtboxes": found}
        people = [{"tag": "person", "fbox": _xywh(b), "vbox": _xywh(b), "extra": {}} for b in own]
        return {"ID": stem, "gtboxes": people}

    records = (record(stem, own) for stem, own in _by_image(setting, boxes))
    return {f"{_side(boxes)}.odgt": _json_lines(records)}


def mot(setting, boxes):
    def row(track, box):
        if box.score is None:
            return [box.image + 1, track, *_xywh(box), 1, 1, 0.75]
        return [box.image + 1, -1, *_xywh(box), box.score, -1, -1, -1]

    return {f"{_side(boxes)}.txt": _lines((row(*pair) for pair in enumerate(boxes, 1)), ",")}


def kaist(setting, boxes):
    """An image's number is its id plus 1, and `coco` counts ids from 1."""
    return {"dt.txt": _lines(([box.image + 2, *_xywh(box), box.score] for box in boxes), ",")}


def widerface_mat(setting, boxes):
    from scipy.io import savemat

    def cells(values):
        column = np.empty((len(values), 1), object)
        for index, value in enumerate(values):
            column[index, 0] = value
        return column

    def saved(**variables):
        file = io.BytesIO()
        savemat(file, variables, do_compression=True)
        return file.getvalue()

    faces = [np.reshape(list(map(_xywh, own)), (-1, 4)) for _, own in _by_image(setting, boxes)]
    kept = saved(gt_list=cells([cells([np.arange(1, len(own) + 1)[:, None] for own in faces])]))
    files = {f"gt/wider_{level}_val.mat": kept for level in ("easy", "medium", "hard")}
    files["gt/wider_face_val.mat"] = saved(
        event_list=cells(["0--Parade"]),
        file_list=cells([cells(setting.stems)]),
        face_bbx_list=cells([cells(faces)]),
    )
    return files


def widerface_list(setting, boxes):
    rows = []
    for stem, own in _by_image(setting, boxes):
        rows += [[f"0--Parade/{stem}.jpg"], [len(own)]]
        rows += [[*_xywh(box), 0, 0, 0, 0, 0, 0] for box in own] or [[0] * 10]
    return {"gt.txt": _lines(rows)}


def widerface_results(setting, boxes):
    def content(stem, own):
        ranked = sorted(own, key=lambda box: -box.score)
        return _lines([[stem], [len(own)], *([*_xywh(box), box.score] for box in ranked)])

    grouped = _by_image(setting, boxes)
    return {f"dt/0--Parade/{stem}.txt": content(stem, own) for stem, own in grouped}


def scalabel(setting, boxes):
    def label(box):
        x1, y1, x2, y2 = _corners(box)
        inclusive = {"x1": x1, "y1": y1, "x2": round(x2 - 1, 6), "y2": round(y2 - 1, 6)}
        record = {"id": "0", "category": setting.classes[box.label], "box2d": inclusive}
        return record if box.score is None else record | {"score": box.score}

    grouped = _by_image(setting, boxes)
    frames = [{"name": f"{stem}.jpg", "labels": list(map(label, own))} for stem, own in grouped]
    return {f"{_side(boxes)}.json": json.dumps(frames)}


def createml(setting, boxes):
    def annotation(box):
        x, y = _centre(box)
        coordinates = {"x": x, "y": y, "width": box.w, "height": box.h}
        record = {"label": setting.classes[box.label], "coordinates": coordinates}
        return record if box.score is None else record | {"confidence": box.score}

    records = [
        {"image": f"{stem}.jpg", "annotations": list(map(annotation, own))}
        for stem, own in _by_image(setting, boxes)
    ]
    return {f"{_side(boxes)}.json": json.dumps(records)}


def retinanet(setting, boxes):
    rows = []
    for stem, own in _by_image(setting, boxes):
        filled = [[*_corners(box), setting.classes[box.label]] for box in own]
        rows += [[f"images/{stem}.jpg", *cells] for cells in filled or [[""] * 5]]
    return {"gt.csv": _lines(rows, ",")}


def keras_yolo(setting, boxes):
    rows = [
        [f"images/{stem}.jpg", *(",".join(map(str, [*_corners(b), b.label])) for b in own)]
        for stem, own in _by_image(setting, boxes)
    ]
    return {"gt/_annotations.txt": _lines(rows), "gt/_classes.txt": "\n".join(setting.classes)}


def hugging_face(setting, boxes):
    def objects(own):
        columns = {
            "bbox": list(map(_xywh, own)),
            "category": [setting.classes[box.label] for box in own],
        }
        return columns if _side(boxes) == "gt" else columns | {"score": [b.score for b in own]}

    grouped = _by_image(setting, boxes)
    records = ({"file_name": f"{stem}.jpg", "objects": objects(own)} for stem, own in grouped)
    return {f"{_side(boxes)}/metadata.jsonl": _json_lines(records)}


def _fractions(setting, box):
    x, y = _centre(box)
    return [x / setting.width, y / setting.height, box.w / setting.width, box.h / setting.height]


def darknet(setting, boxes):
    def detection(box):
        keys = ("center_x", "center_y", "width", "height")
        return {
            "class_id": box.label,
            "name": setting.classes[box.label],
            "relative_coordinates": dict(zip(keys, _fractions(setting, box), strict=True)),
            "confidence": box.score,
        }

    frames = [
        {"frame_id": number, "filename": f"data/{stem}.jpg", "objects": list(map(detection, own))}
        for number, (stem, own) in enumerate(_by_image(setting, boxes), 1)
    ]
    return {"dt.json": json.dumps(frames)}


def mmdetection(setting, boxes):
    def prediction(own):
        return {
            "labels": [box.label for box in own],
            "scores": [box.score for box in own],
            "bboxes": list(map(_corners, own)),
        }

    grouped = _by_image(setting, boxes)
    return {f"dt/preds/{stem}.json": json.dumps(prediction(own)) for stem, own in grouped}


def kaggle(setting, boxes):
    def packed(own):
        return " ".join(
            str(word) for b in own for word in (setting.classes[b.label], b.score, *_corners(b))
        )

    rows = [[stem, packed(own)] for stem, own in _by_image(setting, boxes)]
    return {"dt.csv": _lines([["image_id", "PredictionString"], *rows], ",")}


def yolo_tracks(setting, boxes):
    def row(box):
        return [box.label, *_fractions(setting, box), box.score, box.label + 2]

    return _text_files(setting, boxes, row)


LABELS = {
    "KITTI": Writer("gt", kitti),
    "Scalabel": Writer("gt.json", scalabel),
    "Create ML": Writer("gt.json", createml),
    "keras-retinanet": Writer("gt.csv", retinanet),
    "keras-yolo3": Writer("gt/_annotations.txt", keras_yolo),
    "Hugging Face": Writer("gt/metadata.jsonl", hugging_face),
    "VisDrone": Writer("gt", visdrone, one_class=True),
    "CrowdHuman": Writer("gt.odgt", crowdhuman, one_class=True),
    "MOTChallenge": Writer("gt.txt", mot, one_class=True),
    "WIDER FACE": Writer("gt", widerface_mat, one_class=True),
    "WIDER FACE's list": Writer("gt.txt", widerface_list, one_class=True),
    "table without classes": Writer("gt.csv", table_without_class, one_class=True),
}
DETECTIONS = {
    "KITTI": Writer("dt", kitti),
    "Scalabel": Writer("dt.json", scalabel),
    "Create ML": Writer("dt.json", createml),
    "Hugging Face": Writer("dt/metadata.jsonl", hugging_face),
    "Darknet": Writer("dt.json", darknet),
    "MMDetection": Writer("dt", mmdetection),
    "Kaggle": Writer("dt.csv", kaggle),
    "YOLO with track ids": Writer("dt", yolo_tracks),
    "VisDrone": Writer("dt", visdrone, one_class=True),
    "CrowdHuman": Writer("dt.odgt", crowdhuman, one_class=True),
    "MOTChallenge": Writer("dt.txt", mot, one_class=True),
    "WIDER FACE": Writer("dt", widerface_results, one_class=True),
    "KAIST": Writer("dt.txt", kaist, one_class=True),
    "table without classes": Writer("dt.csv", table_without_class, one_class=True),
}
