"""Columns and rows of a table that would give a wrong number if they were taken as they come."""

import numpy as np
import pandas as pd
import pytest

import mapdiff
from tests.support import codes, refusal

CORNERS = ["xmin", "ymin", "xmax", "ymax"]


def tables():
    """Ten objects, all found. One false positive ranks last, so AP is 1."""
    rows = [(f"{n}.jpg", "ab"[n % 2], 10 * n, 20, 10 * n + 50, 90) for n in range(10)]
    labels = pd.DataFrame(rows, columns=["image", "class", *CORNERS])
    stray = ("0.jpg", "a", 300, 300, 350, 350)
    found = pd.DataFrame([stray, *rows], columns=labels.columns)
    return labels, found.assign(score=np.linspace(0.1, 0.9, 11))


def ap(*pair, **options):
    return mapdiff.evaluate(mapdiff.load(*pair, **options), "coco").metrics["AP"]


@pytest.mark.parametrize(
    "columns",
    [
        lambda score: {"conf": 0.001, "probability": score},
        lambda score: {"conf": 0.25, "class_confidence": score},
        lambda score: {"score": 1 - score, "confidence": score},
    ],
)
def test_two_columns_that_may_be_the_score(columns):
    labels, found = tables()
    added = columns(found.pop("score"))
    assert " and ".join(added) in refusal(labels, found.assign(**added)).message


def test_a_second_column_that_ranks_alike_or_not_at_all_is_no_rival():
    labels, found = tables()
    assert ap(labels, found.assign(confidence=found.score * 100, conf=0.001)) == 1


def test_two_columns_that_may_be_the_class():
    labels, found = tables()
    labels = labels.rename(columns={"class": "label"})
    assert "category and label" in refusal(labels.assign(category="thing"), found).message
    assert ap(labels.assign(class_id=labels.label.map({"a": 0, "b": 1})), found) == 1


@pytest.mark.parametrize("name", ["3", "3.JPG"])
def test_one_image_under_two_spellings(name):
    labels, found = tables()
    labels.loc[10] = (name, "a", 200, 200, 250, 250)
    assert refusal(labels, found).code == "image-ambiguous"


@pytest.mark.parametrize("blank", [0, -1])
def test_a_row_that_stands_for_an_empty_image(blank):
    labels, found = tables()
    labels.loc[10] = ("empty.jpg", "background", *[blank] * 4)
    assert refusal(labels, found).code == "box-placeholder"


def test_labels_padded_with_zeros():
    labels = np.array([[[10, 10, 50, 50, 0], [0] * 5], [[10, 10, 50, 50, 1], [60, 9, 90, 40, 0]]])
    found = [np.array([[10, 10, 50, 50, 0.9, label]]) for label in (0, 1)]
    assert refusal(labels, found).code == "box-placeholder"


def test_a_label_drawn_from_the_far_corner():
    labels, found = tables()
    labels.loc[9, CORNERS] = labels.loc[9, ["xmax", "ymax", "xmin", "ymin"]].to_numpy()
    findings = mapdiff.examine(mapdiff.load(labels, found), "coco").findings
    (finding,) = (each for each in findings if each.code == "unfindable-objects")
    # Class b's best detection misses. The other 4 of 5 reach 81 of the 101 levels, at a precision of 0.8.
    assert (finding.count, finding.delta) == (1, pytest.approx((1 - 0.8 * 81 / 101) / 2))
    assert "unfindable-objects" not in codes(mapdiff.compare(mapdiff.load(*tables())))


def test_a_tables_rows_as_dicts():
    assert ap(*(table.to_dict("records") for table in tables())) == 1


def test_class_numbers_as_numpy_saves_them(write):
    row = [1, 0.5, 0.5, 0.2, 0.2]
    write({"labels/a.txt": " ".join(map(str, row)), "found/a.txt": ""})
    np.savetxt("found/a.txt", [[*row, 0.9]])
    assert ap("labels", "found", image_sizes=(100, 100)) == 1


def test_voc_objects_in_a_wrapper(write):
    box = "<bndbox><xmin>0</xmin><ymin>20</ymin><xmax>50</xmax><ymax>90</ymax></bndbox>"
    objects = f"<objects><object><name>a</name>{box}</object></objects>"
    write({"0.xml": f"<annotation>{objects}</annotation>"})
    assert ap("0.xml", tables()[1][:2]) == 1


@pytest.mark.parametrize(("number", "name"), [("class_id", "class_name"), ("class", "name")])
def test_labels_that_number_their_names_say_what_numbers_mean(number, name):
    labels, found = tables()
    against_the_alphabet = {"a": 1, "b": 0}
    names = labels.pop("class")
    labels = labels.assign(**{name: names, number: names.map(against_the_alphabet)})
    found["class"] = found["class"].map(against_the_alphabet)
    assert ap(labels, found, as_is=True) == 1


def test_a_group_of_classes_beside_their_names():
    labels, found = (table.rename(columns={"class": "name"}) for table in tables())
    assert "category and name" in refusal(labels.assign(category="thing"), found).message


def test_a_predicted_class_beside_the_true_one():
    labels, found = tables()
    found = found.rename(columns={"class": "label"})
    assert ap(labels, found.assign(pred_name=found.label, label="a")) == 1
    assert "label and pred" in refusal(labels, found.assign(pred=found.label, label="a")).message
    assert ap(labels.assign(pred_label=list("aaaaabbbbb")), found) == 1


def test_a_score_beside_its_factors_or_beside_text():
    labels, found = tables()
    factor = np.resize([0.95, 1], 11)
    assert ap(labels, found.assign(class_conf=factor, confidence="high")) == 1
    assert ap(labels.assign(confidence="high"), found.assign(conf=found.score, score=None)) == 1
    assert "class_conf" in refusal(labels, found.assign(class_conf=1 - found.score)).message


def test_rows_as_dicts_that_begin_with_an_empty_image():
    labels, found = (table.to_dict("records") for table in tables())
    assert ap([{"image": "empty.jpg"}, *labels], found) == 1


def test_an_objects_parts_are_no_objects(write):
    box = "<bndbox><xmin>0</xmin><ymin>20</ymin><xmax>50</xmax><ymax>90</ymax></bndbox>"
    parts = f"<parts><object><name>head</name>{box}</object></parts>"
    write({"0.xml": f"<annotation><object><name>a</name>{box}{parts}</object></annotation>"})
    assert ap("0.xml", tables()[1][:2]) == 1


def test_timestamps_that_end_in_zeros_stay_names():
    labels, found = tables()
    stamps = {f"{n}.jpg": f"{10 + n / 4:.3f}" for n in range(10)}  # 10.000, 10.250, ...
    labels["image"], found["image"] = labels.image.map(stamps), found.image.map(stamps) + ".jpg"
    assert ap(labels, found) == 1


def test_image_ids_as_numpy_saves_them():
    labels, found = tables()
    ids = {f"{n}.jpg": n for n in range(10)}
    labels["image"], found["image"] = labels.image.map(ids), found.image.map(ids).map("{:e}".format)
    assert ap(labels, found) == 1
