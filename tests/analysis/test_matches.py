"""`mapdiff matches`: its rows against pycocotools' `evalImgs`, and its files."""

import csv
import io
import json
from contextlib import redirect_stdout
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import mapdiff
from mapdiff.divergence.strategies import scenes
from tests.geometry.samples import sample
from tests.support import FIXTURES, as_is, clean_pair


def by_pycocotools(pair, kind):
    """Each detection's status and annotation id by its place in the file, and the missed ids."""
    dataset, results = deepcopy(pair)
    with redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = dataset
        truth.createIndex()
        evaluator = COCOeval(truth, truth.loadRes(results), kind)
        evaluator.evaluate()
    outcomes, missed = dict.fromkeys(range(len(results)), ("dropped", None)), []
    for image in filter(None, evaluator.evalImgs):
        if image["aRng"] != evaluator.params.areaRng[0]:
            continue
        at_lowest = zip(image["dtIds"], image["dtMatches"][0], image["dtIgnore"][0], strict=True)
        for detection_id, annotation_id, is_ignored in at_lowest:
            status = "ignored" if is_ignored else "tp" if annotation_id else "fp"
            outcomes[detection_id - 1] = status, int(annotation_id) or None
        objects = zip(image["gtIds"], image["gtMatches"][0], image["gtIgnore"], strict=True)
        missed += [
            identity for identity, found, is_ignored in objects if not found and not is_ignored
        ]
    return outcomes, sorted(missed)


def assert_agrees_with_pycocotools(pair, kind, geometry):
    data = mapdiff.load(*pair, geometry=geometry, as_is=True)
    rows = mapdiff.matches(data, "pycocotools").to_arrow().to_pylist()
    detections = [row for row in rows if row["status"] != "fn"]
    ours = {row["detection"]: (row["status"], row["annotation_id"]) for row in detections}
    missed = sorted(row["annotation_id"] for row in rows if row["status"] == "fn")
    assert len(ours) == len(detections)
    assert (ours, missed) == by_pycocotools(pair, kind)


@settings(max_examples=150)
@given(scenes(["ties", "crowds", "many", "negative"]).filter(lambda scene: scene.detections))
def test_boxes_agree_with_pycocotools(scene):
    assert_agrees_with_pycocotools(scene.to_coco(), "bbox", "box")


@pytest.mark.parametrize(("geometry", "kind"), [("mask", "segm"), ("keypoints", "keypoints")])
@settings(max_examples=15)
@given(seed=st.integers(0, 10_000))
def test_shapes_agree_with_pycocotools(geometry, kind, seed):
    assert_agrees_with_pycocotools(sample(geometry, seed), kind, geometry)


@settings(max_examples=60)
@given(scenes(), st.sampled_from(["voc12", "ultralytics", "coco", "openimages", "visdrone"]))
def test_the_rows_reproduce_the_metrics(scene, preset):
    protocol = f"{preset},iou=0.5,backend=raw,tail=drop,score_tie=listed,empty_classes=skip"
    data = as_is(scene.to_coco())
    rows, result = mapdiff.matches(data, protocol).to_pandas(), mapdiff.evaluate(data, protocol)
    for name, metrics in result.per_class.items():
        own = rows[rows["class"] == name]
        ranked = own[own.status.isin(["tp", "fp"])].sort_values(
            ["score", "detection"], ascending=[False, True]
        )
        is_tp, objects = (ranked.status == "tp").to_numpy(bool), own.status.isin(["tp", "fn"]).sum()
        precision = np.cumsum(is_tp) / np.arange(1, len(is_tp) + 1)
        expected = precision[is_tp].sum() / objects if objects else None
        assert metrics["AP50"] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("preset", "labels", "detections"),
    [("kitti", "label_2", "results/data"), ("citypersons", "val_gt.json", "val_dt.json")],
)
def test_a_threshold_gives_the_counts_behind_precision_and_recall(preset, labels, detections):
    folder = FIXTURES / "leaderboards" / preset / "scene1"
    data = mapdiff.load(folder / labels, folder / detections)
    listed = mapdiff.matches(data, threshold=0.5)
    assert listed.to_dict()["protocol"] == preset
    metrics, counts = mapdiff.evaluate(data, preset, threshold=0.5).metrics, listed.counts
    assert metrics["P@0.5"] == pytest.approx(counts["tp"] / (counts["tp"] + counts["fp"]))
    assert metrics["R@0.5"] == pytest.approx(counts["tp"] / (counts["tp"] + counts["fn"]))


def small_pair(class_name="cat"):
    def on(image, box, **more):
        return {"image_id": image, "category_id": 1, "bbox": box, **more}

    dataset = {
        "images": [
            {"id": 5, "file_name": "a.jpg", "width": 500, "height": 500, "time": "day"},
            {"id": 9, "file_name": "b.jpg", "width": 500, "height": 500, "time": "night"},
        ],
        "categories": [{"id": 1, "name": class_name}],
        "annotations": [
            on(9, [0, 0, 10, 10], id=31, iscrowd=0),
            on(5, [0, 0, 100, 100], id=32, iscrowd=0),
            on(5, [200, 200, 100, 100], id=33, iscrowd=1),
        ],
    }
    results = [
        on(9, [400, 400, 10, 10], score=0.4),
        on(5, [0, 0, 100, 60], score=0.3),
        on(5, [0, 0, 100, 80], score=0.9),
        on(5, [210, 210, 10, 10], score=0.8),
    ]
    return dataset, results


def test_the_file_of_a_scene_worked_by_hand(run, write):
    write(dict(zip(["gt.json", "dt.json"], small_pair(), strict=True)))
    output = run("matches", "gt.json", "dt.json", "--out", "m.csv", "--by", "time", "--json")
    assert output["counts"] == {"tp": 1, "fp": 2, "fn": 1, "ignored": 1, "dropped": 0}
    assert output["files"] == ["m.csv", "m.by-image.csv"]
    names = [
        "image",
        "slice",
        "status",
        "reason",
        "detection",
        "annotation_id",
        "iou",
        "error",
        "y2",
    ]
    with open("m.csv", newline="") as file:
        assert [[row[name] for name in names] for row in csv.DictReader(file)] == [
            ["a.jpg", "day", "tp", "", "2", "32", "0.8", "", "80"],
            ["a.jpg", "day", "ignored", "crowd", "3", "33", "1", "", "220"],
            ["a.jpg", "day", "fp", "", "1", "", "", "duplicate", "60"],
            ["b.jpg", "night", "fp", "", "0", "", "", "background", "410"],
            ["b.jpg", "night", "fn", "", "", "31", "", "missed", "10"],
        ]
    summary = pd.read_csv("m.by-image.csv")[["image", "image_id", "tp", "fp", "fn"]]
    assert summary.to_numpy().tolist() == [["a.jpg", 5, 1, 1, 0], ["b.jpg", 9, 0, 1, 1]]


def test_a_threshold_turns_a_true_positive_into_a_miss():
    rows = mapdiff.matches(as_is(small_pair()), threshold=0.95).to_pandas()
    assert sorted(rows.annotation_id[rows.status == "fn"]) == [31, 32]
    assert rows.error[rows.status == "fn"].tolist() == ["missed", "missed"]
    assert set(rows.reason[rows.status != "fn"]) == {"low score"}
    assert rows.error[rows.status != "fn"].isna().all()


def test_places_in_the_file_outlast_a_subset():
    rows = mapdiff.matches(as_is(small_pair()).subset(images=["a.jpg"])).to_pandas()
    assert rows.detection.tolist() == [2, 3, 1]


def test_names_stay_text_in_csv_and_exact_in_parquet(tmp_path):
    listed = mapdiff.matches(as_is(small_pair("=1+1")))
    listed.save(tmp_path / "m.csv")
    listed.save(tmp_path / "m.parquet")
    assert set(pd.read_csv(tmp_path / "m.csv")["class"]) == {"'=1+1"}
    assert set(pd.read_parquet(tmp_path / "m.parquet")["class"]) == {"=1+1"}


@pytest.mark.parametrize(("out", "cause"), [("mine.csv", "already has"), ("m.xlsx", ".parquet")])
def test_a_file_that_cannot_be_written_is_refused_first(run, write, out, cause, tmp_path):
    write({"gt.json": clean_pair()[0], "dt.json": "not read", "mine.csv": "kept"})
    assert cause in run("matches", "gt.json", "dt.json", "--out", out, code=2)
    assert (tmp_path / "mine.csv").read_text() == "kept"


def test_no_detections_at_all():
    listed = mapdiff.matches(as_is((small_pair()[0], [])))
    assert listed.to_pandas().status.tolist() == ["fn", "fn"]
    assert json.dumps(listed.to_dict())


def test_boxes_stay_fractions_where_no_size_is_known(write):
    write({"gt.csv": "image,class,x1,y1,x2,y2\na,cat,0.1,0.2,0.5,0.75\n"})
    write({"dt.csv": "image,class,x1,y1,x2,y2,score\na,cat,0.1,0.2,0.5,0.7,0.9\n"})
    data = mapdiff.load("gt.csv", "dt.csv", units="fractions", gt_units="fractions")
    assert mapdiff.matches(data).to_pandas().y2.tolist() == [0.7]
    with pytest.raises(mapdiff.InputError, match="--image-sizes"):
        mapdiff.to_coco(data)
