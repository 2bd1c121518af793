"""The page by keyboard, on paper, on a phone, in the dark, and for each geometry."""

import re

import pytest

import mapdiff
from tests.render.pages import captions, counts, demo_pair, one_image, table

CLASSES = 70
A4_TEXT_WIDTH = 703  # CSS pixels, between margins of 12 mm


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Two models on seventy classes, whose long names differ only at their end."""
    folder = tmp_path_factory.mktemp("wide")
    truth, found = demo_pair()
    for row in [*truth["annotations"], *found]:
        row["category_id"] += 6 * (row["image_id"] % 12)
        row["category_id"] = min(row["category_id"], CLASSES)
    name = "regulatory--maximum-speed-limit--variant-{}".format
    truth["categories"] = [{"id": id_, "name": name(id_)} for id_ in range(1, CLASSES + 1)]
    models = {"old": mapdiff.load(truth, found[::2]), "new": mapdiff.load(truth, found)}
    mapdiff.report(models, "coco").save(folder)
    return folder


def test_tab_walks_through_the_whole_page(wide, visit):
    page = visit(wide)
    place = "document.activeElement.closest('section, #controls, header')"
    page.evaluate(f"window.stops = []; addEventListener('focusin', () => stops.push({place}.id))")
    for _ in range(100):  # too few, if Tab stopped at every row of a table
        page.keyboard.press("Tab")
    expected = ["", "controls", "counts", "changes", "classes", "errors", "gallery", "suspects"]
    assert list(dict.fromkeys(page.evaluate("stops"))) == expected


def test_the_browsers_own_keys_work_in_a_table(wide, visit):
    page = visit(wide)
    page.evaluate(
        "window.cancelled = []; addEventListener('keydown', e => cancelled.push(e.defaultPrevented))"
    )
    for place in ("#class-table thead button", "#class-table tbody button"):
        page.focus(place)
        for key in ("PageDown", "Control+f", "End"):
            page.keyboard.press(key)
    assert page.evaluate("cancelled") == [False] * 8

    first, second = list(table(page, "class-table"))[:2]
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert f"{second}," in page.text_content("#selected")
    assert page.evaluate("document.activeElement.textContent") == second != first


def test_print_has_every_row_and_column_and_its_colours(wide, visit):
    page = visit(wide, width=A4_TEXT_WIDTH, color_scheme="dark")
    page.emulate_media(media="print")
    rows = table(page, "class-table")
    assert len(rows) > 60
    assert {"TP", "precision", "recall", "best threshold"} <= set(next(iter(rows.values())))
    clipped = page.eval_on_selector_all(
        ".panel, .scroll, html",
        """all => all.filter(e => e.scrollWidth > e.clientWidth + 1 ||
            (e.matches('.scroll') && e.scrollHeight > e.clientHeight + 1)).map(e => e.textContent.slice(0, 60))""",
    )
    assert clipped == []
    assert page.locator("#class-table :is(th, td):visible").count() == 10 * (len(rows) + 1)
    assert style(page, ".swatch", "printColorAdjust") == "exact"
    assert brightness(page, "color") < 60


def style(page, selector, name):
    return page.eval_on_selector(selector, f"element => getComputedStyle(element).{name}")


def brightness(page, name):
    return max(map(int, re.findall(r"\d+", style(page, "body", name))))


def test_dark_mode(wide, visit):
    page = visit(wide, color_scheme="dark")
    assert brightness(page, "backgroundColor") < 60 < 200 < brightness(page, "color")
    page.emulate_media(color_scheme="light")
    assert brightness(page, "color") < 60 < 200 < brightness(page, "backgroundColor")


def test_on_a_phone_names_stay_in_view_readable_and_distinct(wide, visit):
    page = visit(wide, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for id_ in ("confusion", "class-table"):
        page.eval_on_selector(f"#{id_}", "table => table.parentElement.scrollLeft = 999")
        assert page.eval_on_selector(f"#{id_}", "table => table.parentElement.scrollLeft") > 0
        name = page.locator(f"#{id_} tbody th").first.bounding_box()
        assert 0 <= name["x"] < name["x"] + name["width"] < 220
    assert float(style(page, "#confusion button", "fontSize").removesuffix("px")) >= 11
    for names in ("#confusion tbody th", "#label option"):
        shown = page.locator(names).all_text_contents()
        assert len(set(shown)) == len(shown) > 10
        assert all(re.search(r"-\d+$|background|All classes", name) for name in shown)


def test_a_class_with_its_own_iou_is_captioned_with_it(tmp_path, visit):
    box, loose = [0, 0, 100, 100], [0, 0, 100, 60]
    data = one_image([(1, box), (2, box)], [(1, loose, 0.9), (2, loose, 0.9)])
    mapdiff.report(data, "voc12,class_iou=cat:0.75").save(tmp_path)
    for name, iou, tp in (("cat", 0.75, 0), ("dog", 0.5, 1)):
        page = visit(tmp_path, f"class={name}")
        assert page.text_content("#panels-class").endswith(f"{name} at IoU {iou}")
        assert f"matched at IoU {iou} " in page.text_content("#selected")
        assert counts(page)["tp"] == tp


@pytest.mark.parametrize(
    ("files", "words", "drawn"),
    [
        ("yolact100/masks_gt.json yolact100/masks_base.json", ["masks", "IoU"], ".fill"),
        ("keypoints4/gt.json keypoints4/dt.json", ["poses", "OKS"], ".joints"),
    ],
    ids=["masks", "keypoints"],
)
def test_other_shapes_are_drawn_and_named(real_data, tmp_path, visit, files, words, drawn):
    data = mapdiff.load(*(real_data / name for name in files.split()))
    mapdiff.report(data, threshold=0.9).save(tmp_path)
    page = visit(tmp_path)
    text = page.inner_text("#comparison") + " ".join(page.locator("section").all_inner_texts())
    text += page.inner_text(".summary")
    assert all(word in text for word in words)
    assert not re.search(r"\bbox|voc", text, re.IGNORECASE)
    assert ("IoU" in text) != ("OKS" in text)
    assert page.locator(f"#gallery .subject {drawn}").count() == len(captions(page)) > 0
    if data.geometry == "keypoints":
        assert page.get_attribute("#gallery .subject .outline", "d").count("L") > 5  # its limbs


def test_a_pedestrian_benchmark_gets_miss_rate_against_fppi(tmp_path, visit):
    box, far = [10, 10, 40, 100], [200, 10, 40, 100]
    data = one_image([(1, box), (1, [100, 10, 40, 100])], [(1, box, 0.9), (1, far, 0.8)])
    mapdiff.report(data, "voc12,headline=miss-rate", threshold=0.5).save(tmp_path)
    page = visit(tmp_path)
    assert "Miss rate against FPPI" in page.inner_text("#curves")
    # One of two objects is missed, with one false positive on the one image.
    ticks = page.eval_on_selector_all(
        "#main-curve text",
        "all => all.map(t => [t.textContent, +t.getAttribute('x'), +t.getAttribute('y')])",
    )
    x = [x for text, x, _ in ticks if text == "1"][-1]
    y = next(y for text, _, y in ticks if text == "0.5") - 4
    dot = [float(page.get_attribute("#main-curve .dot", name)) for name in ("cx", "cy")]
    assert dot == pytest.approx([x, y])
