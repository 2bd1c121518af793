"""Inputs for the report's tests, and ways to read its page as a user sees it."""

import json

import mapdiff

HOSTILE_NAMES = [
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    "../../行人",
    "$a$",
    "__proto__",
    "a/b\\c:d\x00",
]


def demo_pair():
    return [json.loads(path.read_text()) for path in mapdiff.demo_files()]


def hostile_pair():
    truth, found = demo_pair()
    for category, name in zip(truth["categories"], HOSTILE_NAMES, strict=True):
        category["name"] = name
    for image in truth["images"]:
        image["file_name"] = f"../<b>{image['id']}.jpg"
    return truth, found


def one_image(labels, detections, classes=("cat", "dog")):
    """From (class, box) and (class, box, score), with classes numbered from 1."""
    truth = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 400, "height": 300}],
        "categories": [{"id": id_, "name": name} for id_, name in enumerate(classes, 1)],
        "annotations": [
            {"id": id_, "image_id": 1, "category_id": label, "bbox": box}
            for id_, (label, box) in enumerate(labels, 1)
        ],
    }
    found = [
        {"image_id": 1, "category_id": label, "bbox": box, "score": score}
        for label, box, score in detections
    ]
    return mapdiff.load(truth, found, as_is=True)


def number(page, id_):
    return int(page.text_content(f"#{id_}").replace(",", ""))


def counts(page):
    return {status: number(page, f"count-{status}") for status in ("tp", "fp", "fn")}


def table(page, id_):
    """Each row's cells by heading, under the text of its first cell."""
    headings, *rows = page.eval_on_selector_all(
        f"#{id_} tr", "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return {row[0]: dict(zip(headings, row, strict=True)) for row in rows}


def captions(page, within="#gallery .card"):
    """What each card, or the large view, says."""
    parts = {"kind": ".badge", "image": ".file", "remark": ".remark, p"}
    parts |= {name: f".{name} b" for name in ("predicted", "truth", "score", "iou")}
    return page.eval_on_selector_all(
        within,
        """(cards, parts) => cards.map(card => Object.fromEntries(Object.entries(parts).map(
            ([name, selector]) => [name, card.querySelector(selector)?.textContent])))""",
        parts,
    )
