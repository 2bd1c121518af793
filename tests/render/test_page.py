"""The page's selection, gallery and two models in Chromium, held to `mapdiff matches` and `rank`."""

import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

import mapdiff
from mapdiff.cli import main
from mapdiff.render.page import payload, photos
from tests.render.pages import (
    HOSTILE_NAMES,
    captions,
    counts,
    demo_pair,
    hostile_pair,
    number,
    one_image,
    table,
)

BOX, SHIFTED, ELSEWHERE = [50, 50, 100, 100], [52, 50, 100, 100], [250, 150, 80, 80]


def matches_rows(data, folder):
    """The rows of `mapdiff matches`, through its file."""
    mapdiff.matches(data, "coco").save(folder / "matches.csv")
    rows = pd.read_csv(folder / "matches.csv")
    return rows.assign(weather=rows.image.map(weather_of))


def weather_of(image):
    return "rain" if int(image[-7:-4]) % 3 == 0 else "sun"


def at(rows, threshold):
    """A true positive under the threshold leaves its object missed."""
    is_cut = rows.score < threshold
    rows = rows.assign(status=rows.status.mask(is_cut & (rows.status == "tp"), "fn"))
    return rows[~is_cut | (rows.status == "fn")]


def tally(rows):
    return {status: int((rows.status == status).sum()) for status in ("tp", "fp", "fn")}


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """The demo's model alone, and after a model that lacks some of its detections and has others."""
    folder = tmp_path_factory.mktemp("street")
    truth, new = demo_pair()
    for image in truth["images"]:
        image["weather"] = weather_of(image["file_name"])
    old = [row for place, row in enumerate(new) if place % 5]
    new = [row for place, row in enumerate(new) if place % 11]
    for name, content in {"labels": truth, "old": old, "new": new}.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    files = {name: str(folder / f"{name}.json") for name in ("labels", "old", "new")}
    for out, models in {"one": ["new"], "two": ["old", "new"]}.items():
        words = ["report", files["labels"], *map(files.get, models), "--by", "weather"]
        result = CliRunner().invoke(main, [*words, "--out", str(folder / out)])
        assert result.exit_code == 0, result.output
    data = {name: mapdiff.load(files["labels"], files[name]) for name in ("old", "new")}
    rows = {name: matches_rows(own, folder) for name, own in data.items()}
    return SimpleNamespace(one=folder / "one", two=folder / "two", data=data, **rows)


def set_threshold(page, threshold):
    page.fill("#threshold", str(threshold))
    page.press("#threshold", "Enter")


def test_the_counts_are_those_of_matches_under_any_selection(street, visit):
    page = visit(street.one)
    for threshold in (0, 0.3, 0.8):
        set_threshold(page, threshold)
        rows = at(street.new, threshold)
        assert counts(page) == tally(rows)
        for id_, column in (("class-table", "class"), ("slice-table", "weather")):
            shown = table(page, id_)
            for name, own in rows.groupby(column):
                assert {key: int(shown[name][key.upper()]) for key in tally(own)} == tally(own)

    page.select_option("#label", label="car")
    page.select_option("#slice", label="rain")
    expected = tally(rows[(rows["class"] == "car") & (rows.weather == "rain")])
    assert counts(page) == expected
    assert number(page, "gallery-count") == expected["fp"] + expected["fn"]
    assert (
        page.text_content("#recall") == f"{expected['tp'] / (expected['tp'] + expected['fn']):.3f}"
    )


def test_the_sizes_part_the_counts(street, visit):
    page, by_size = visit(street.one, "threshold=0"), {}
    for size in ("Small", "Medium", "Large"):
        page.select_option("#size", label=size)
        by_size[size] = counts(page)
    assert pd.DataFrame(by_size).sum(axis=1).to_dict() == tally(street.new)
    objects = street.data["new"].objects
    large = ((objects.area > 96**2) & ~objects.crowd).sum()
    assert by_size["Large"]["tp"] + by_size["Large"]["fn"] == large


def test_the_slider_drives_the_page_and_a_class_threshold_gives_its_figures(street, visit):
    page = visit(street.one)
    page.fill("#slider", "0.65")
    assert counts(page) == tally(at(street.new, 0.65))
    assert "threshold=0.65" in page.url

    page.locator("#class-table tr", has_text="bus").locator("button.link").click()
    point = mapdiff.operating_points(street.data["new"]).per_class["bus"]
    assert (counts(page)["fp"], counts(page)["fn"]) == (point.false_alarms, point.misses)

    page.fill("#search", "PERS")
    assert list(table(page, "class-table")) == ["person"]


def test_the_selection_survives_back_and_a_reload(street, visit):
    def state():
        curves = [page.inner_html(part) for part in ("#main-curve", "#panels", "#confusion")]
        return page.input_value("#label"), counts(page), curves, captions(page)

    page = visit(street.one)
    page.select_option("#label", label="car")
    cars = state()
    page.select_option("#label", label="bus")
    assert all(now != before for now, before in zip(state(), cars, strict=True))
    page.go_back()
    assert state() == cars
    page.goto("about:blank")
    page.go_back()
    assert state() == cars
    page.reload()
    assert state() == cars


def test_the_gallery_starts_with_the_most_confident_false_positives(street, visit):
    page = visit(street.one, "kind=fp&threshold=0")
    worst = street.new[street.new.status == "fp"].sort_values(
        "score", ascending=False, kind="stable"
    )
    assert number(page, "gallery-count") == len(worst)
    page.click("#gallery-more")
    shown = captions(page)
    assert len(shown) == 40
    for card, (_, row) in zip(shown, worst.iterrows(), strict=False):
        assert (card["image"], card["predicted"]) == (row.image, row["class"])
        assert card["kind"].lower() == row.error
        assert 0 <= row.score - float(card["score"]) < 0.001


def test_a_bar_and_a_cell_open_their_examples(street, visit):
    page = visit(street.one, "threshold=0")
    for kind, count in street.new.error.value_counts().items():
        page.dispatch_event(f'[data-key="bar-{kind.replace(" ", "-")}"]', "click")
        assert number(page, "gallery-count") == count
        assert {card["kind"].lower() for card in captions(page)} == {kind}

    page.click("#reset")
    set_threshold(page, 0.2500001)
    matrix = mapdiff.confusion(street.data["new"]).to_pandas()
    cells = matrix.iloc[:-1, :-1].stack()
    truth, predicted = cells[[true != taken for true, taken in cells.index]].idxmax()
    page.click(f'#confusion button[title^="{truth} detected as {predicted}"]')
    shown = [(card["truth"], card["predicted"]) for card in captions(page)]
    assert shown == [(truth, predicted)] * matrix.loc[truth, predicted] != []


def test_a_card_opens_a_large_view_that_arrows_step_through_and_back_closes(street, visit):
    page = visit(street.one, "kind=wrong-class")
    cards, facts = captions(page), ("predicted", "truth", "score", "iou")
    page.click("#gallery .card")
    for card in cards[:2]:
        (large,) = captions(page, "#viewer")
        assert [large[fact] for fact in facts] == [card[fact] for fact in facts]
        assert page.locator("#viewer .mark.context").count() > 0
        # The true box is drawn last, so that the detection's frame cannot hide it.
        marks = page.eval_on_selector_all("#viewer .mark", "all => all.map(m => m.classList[1])")
        assert marks[-2:] == ["subject", "partner"]
        page.keyboard.press("ArrowRight")
    page.go_back()
    assert not page.is_visible("#viewer")


def test_two_models_by_object(street, visit):
    page = visit(street.two, "threshold=0.4")
    old, new = (at(rows, 0.4).query("status == 'tp'") for rows in (street.old, street.new))
    gained = new[~new.annotation_id.isin(old.annotation_id)]
    lost = old[~old.annotation_id.isin(new.annotation_id)]
    assert (number(page, "count-fixed"), number(page, "count-broken")) == (len(gained), len(lost))
    for id_, column in (("class-changes", "class"), ("slice-changes", "weather")):
        for name, row in table(page, id_).items():
            expected = [(side[column] == name).sum() for side in (gained, lost)]
            assert [int(row["gained"]), int(row["lost"])] == expected

    page.click('[data-key="change-broken"]')
    assert number(page, "gallery-count") == len(lost) > 0
    assert {card["image"] for card in captions(page)} <= set(lost.image)
    assert all(card["remark"].startswith("old finds it") for card in captions(page))
    page.select_option("#model", label="old")
    assert counts(page) == tally(at(street.old, 0.4))


def test_two_models_have_the_paired_interval_of_rank(street, visit):
    (ranking,) = mapdiff.rank(street.data, "coco").to_dict()["rankings"]
    ahead = ranking["models"][0]
    assert ahead["name"] == "new"
    low, high = (f"{100 * end:+.2f}" for end in ahead["lead_interval"])
    assert f"95% interval {low} to {high}" in visit(street.two).text_content(".summary")


def test_a_false_positive_that_both_models_have_is_neither_new_nor_gone(tmp_path, visit):
    labels, nudged = [(1, BOX)], [255, 150, 80, 80]
    old = one_image(labels, [(1, BOX, 0.9), (1, ELSEWHERE, 0.8), (1, [0, 200, 30, 30], 0.8)])
    new = one_image(labels, [(1, BOX, 0.9), (1, nudged, 0.7), (2, nudged, 0.7), (2, BOX, 0.6)])
    mapdiff.report({"old": old, "new": new}, "coco", threshold=0.5).save(tmp_path)
    page = visit(tmp_path)
    assert (number(page, "count-fp-gone"), number(page, "count-fp-new")) == (1, 2)
    set_threshold(page, 0.75)  # now the new model's copy is cut
    assert (number(page, "count-fp-gone"), number(page, "count-fp-new")) == (2, 0)


def test_a_miss_whose_detection_went_to_a_duplicate_label_says_so(tmp_path, visit):
    mapdiff.report(one_image([(1, BOX), (1, SHIFTED)], [(1, BOX, 0.96)]), "coco").save(tmp_path)
    page = visit(tmp_path)
    (miss,) = captions(page)
    assert (
        miss["remark"]
        == "A 0.96 cat detection fits it, but went to another label in the same place."
    )
    assert miss["iou"] == "0.96"  # 98 / 102
    assert miss["remark"] in (tmp_path / "error_analysis/misses.csv").read_text()
    assert [card["kind"] for card in captions(page, "#suspects .card")] == ["Duplicate label"]


def test_the_detections_on_which_evaluators_disagree(tmp_path, visit):
    # The IoU is 50 / 100, which COCO passes. With its extra pixel, VOC's is 51 / 101.
    data = one_image([(1, BOX), (1, ELSEWHERE)], [(1, [50, 50, 50, 100], 0.9), (1, ELSEWHERE, 0.8)])
    mapdiff.report(data, ["coco", "voc12,iou=0.51"]).save(tmp_path)
    (card,) = captions(visit(tmp_path, "kind=disputed"))
    assert card["score"] == "0.900"
    assert "a true positive under coco, and a false positive under voc12" in card["remark"]


def test_a_page_that_leaves_out_low_scores_says_so_and_still_counts_right(
    street, tmp_path, visit, monkeypatch
):
    monkeypatch.setattr(payload, "MOST_DETECTIONS", len(street.data["new"].detections) - 40)
    mapdiff.report(street.data["new"], "coco").save(tmp_path)
    page = visit(tmp_path, "threshold=0")
    floor = float(page.input_value("#threshold"))
    left_out = (street.new.score < floor).sum()
    assert left_out >= 40
    assert f"leaves out the {left_out} detections with scores under {floor}" in page.inner_text(
        "#floor"
    )
    assert counts(page) == tally(at(street.new, floor))


def test_the_worst_images_are_inside_and_the_rest_are_linked(tmp_path, visit, monkeypatch):
    monkeypatch.setattr(photos, "_MOST_EMBEDDED", 3)
    data = mapdiff.load(*mapdiff.demo_files())
    (tmp_path / "my images #1").mkdir()
    for name in data.images.names:
        Image.new("RGB", (64, 36), "red").save(tmp_path / "my images #1" / name)
    mapdiff.report(data, "coco").save(tmp_path / "out", tmp_path / "my images #1")
    page = visit(tmp_path / "out")
    addresses = page.eval_on_selector_all("#gallery image", "all => all.map(i => i.href.baseVal)")
    assert len(addresses) == 20  # one that fails to load removes itself
    assert addresses[0].startswith("data:image/jpeg")
    assert any(address.startswith("../my%20images%20%231/street_") for address in addresses)
    assert str(tmp_path) not in Path(tmp_path, "out/index.html").read_text(encoding="utf-8")


def test_names_stay_text(tmp_path, visit):
    mapdiff.report({"<i>model": mapdiff.load(*hostile_pair())}, "coco").save(tmp_path)
    page = visit(tmp_path)
    assert page.title() == "<i>model · mapdiff"
    assert set(HOSTILE_NAMES[:5]) < set(table(page, "class-table"))
    for name in (HOSTILE_NAMES[0], HOSTILE_NAMES[4]):
        page.locator("#class-table").get_by_role("button", name=name, exact=True).click()
        page.reload()
        assert f"Selected: {name}," in page.text_content("#selected")
    assert captions(page)[0]["image"].startswith("../<b>")
    assert page.locator("img").count() == 0


def test_labels_that_pycocotools_copies_count_as_often_as_it_does(tmp_path, visit):
    truth, found = demo_pair()
    for label in truth["annotations"]:
        label["id"] = label["id"] // 3 + 1
    data = mapdiff.load(truth, found + found[::2], as_is=True)
    mapdiff.report(data, "pycocotools").save(tmp_path)
    rows = mapdiff.matches(data, "pycocotools").to_pandas()
    assert rows[rows.status == "tp"].duplicated("annotation_id").any()
    assert counts(visit(tmp_path, "threshold=0.5")) == tally(at(rows, 0.5))
