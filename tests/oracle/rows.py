"""The objects and detections that take part, and the classes that they are scored in."""

import math
from collections import Counter

import numpy as np

NEIGHBOURS = {"van": "car", "person_sitting": "pedestrian"}


def group(row):
    return row["image_id"], row["category_id"]


def rounded(value):
    """Halves go away from zero."""
    return math.copysign(math.floor(abs(value) + 0.5), value)


def scored_categories(dataset, protocol):
    categories = dataset["categories"]
    if protocol.any_class == "yes":
        return categories[:1]
    if protocol.class_list == "kitti":
        return [c for c in categories if c["name"] in ("car", "pedestrian", "cyclist")]
    if protocol.class_list == "id-1" and len(categories) > 1:
        return [c for c in categories if c["id"] == 1]
    return categories


def stand_ins(dataset, protocol):
    """For each category id, the id that its objects are matched under."""
    ids = {category["name"]: category["id"] for category in dataset["categories"]}
    neighbours = NEIGHBOURS if (protocol.class_list, protocol.any_class) == ("kitti", "no") else {}
    return {own: ids.get(neighbours.get(name), own) for name, own in ids.items()}


def in_image_order(dataset, records, protocol):
    """With `any_class`, an image's rows stand class by class, and then all get the first class."""
    rows = []
    for position, record in enumerate(records):
        x, y, width, height = record["bbox"]
        box = {"corners": [x, y, x + width, y + height], "sides": [width, height]}
        rows.append({**record, **box, "position": position})
    if protocol.any_class == "no":
        return sorted(rows, key=lambda row: row["image_id"])
    first = dataset["categories"][0]["id"]
    return [{**row, "category_id": first} for row in sorted(rows, key=group)]


def is_under_regions(row, dataset):
    """VisDrone's rule: paint the image's crowds, and count the painted pixels of the box."""
    image = next(image for image in dataset["images"] if image["id"] == row["image_id"])
    painted = np.zeros((image["height"] + 1, image["width"] + 1), bool)  # counted from 1
    for region in dataset["annotations"]:
        if region["iscrowd"] and region["image_id"] == image["id"]:
            x, y, width, height = (int(max(rounded(value), 1)) for value in region["bbox"])
            painted[y : y + height + 1, x : x + width + 1] = True
    x, y, width, height = (int(max(rounded(v), 1)) for v in (*row["corners"][:2], *row["sides"]))
    return painted[y + 1 : y + height + 1, x + 1 : x + width + 1].sum() / (width * height) >= 0.5


def prepared_objects(dataset, protocol):
    """The objects, and the ids of images that are thrown out with their detections."""
    stands_for = stand_ins(dataset, protocol)
    scored = [category["id"] for category in scored_categories(dataset, protocol)]

    def is_deleted(row):
        return (
            (row["iscrowd"] and protocol.crowd in ("none", "mask"))
            or (row.get("difficult") and protocol.difficult == "removed")
            or stands_for[row["category_id"]] not in scored
            or (protocol.crowd == "mask" and is_under_regions(row, dataset))
        )

    objects = in_image_order(dataset, dataset["annotations"], protocol)
    objects = [row for row in objects if not is_deleted(row)]
    last_with_id = {row["id"]: row for row in sorted(objects, key=lambda row: row["position"])}
    if protocol.degenerate == "drop":
        objects = [row for row in objects if row["area"] > 0]
    if protocol.ids == "used":
        objects = [last_with_id[row["id"]] for row in objects]
    if protocol.ids == "repeats":
        objects = [
            last_with_id[r["id"]] | {k: r[k] for k in ("image_id", "category_id")} for r in objects
        ]
    if protocol.crowd == "ordinary":
        objects = [{**row, "iscrowd": 0} for row in objects]
    objects, dropped_images = without_repeats(dataset, objects, protocol)
    for place, row in enumerate(objects):
        own = row["category_id"]
        objects[place] = {
            **row,
            "category_id": stands_for[own],
            "neighbour": stands_for[own] != own,
        }
    return objects, dropped_images


def without_repeats(dataset, objects, protocol):
    def identity(row):
        x, y, width, height = row["bbox"]
        outline = row.get("mapdiff_outline", 0) if protocol.duplicates == "merge-outlines" else 0
        box = np.float32([x + width / 2, y + height / 2, width, height])
        return row["category_id"], *box, outline

    kept, dropped_images = [], set()
    for image in dataset["images"]:
        own = [row for row in objects if row["image_id"] == image["id"]]
        distinct = sorted(set(map(identity, own)))
        if protocol.duplicates == "keep" or len(distinct) == len(own):
            kept += own
        elif protocol.duplicates == "drop-image":
            dropped_images.add(image["id"])
        else:
            kept += [next(row for row in own if identity(row) == key) for key in distinct]
    return kept, dropped_images


def as_read(dataset, results, protocol):
    """All detections from the score floor up, the best first."""
    images = {image["id"]: image for image in dataset["images"]}
    found = in_image_order(dataset, results, protocol)
    for place, row in enumerate(found):
        if protocol.rounding == "yes":
            row["score"] = float(f"{row['score']:.3f}")
            x1, y1, x2, y2 = row["corners"] = [float(f"{value:.1f}") for value in row["corners"]]
            row["sides"] = [x2 - x1, y2 - y1]
        width, height = row["sides"]
        row.update(area=width * height, image=images[row["image_id"]], place=place)
    return sorted(found, key=lambda row: -row["score"])


def within_cap(found, objects, protocol):
    if not protocol.cap:
        return found
    cap = protocol.cap.limit
    if protocol.cap.grows and protocol.cap_per != "file":
        cap = max([cap, *Counter(row["image_id"] for row in objects).values()])
    in_turn = found
    if protocol.cap_per == "file":
        in_turn = sorted(found, key=lambda row: row["position"])
    if protocol.cap_per == "dataset":
        in_turn = sorted(found, key=lambda row: (-row["score"], row["position"]))
    seen, kept = Counter(), set()
    for row in in_turn:
        pool = {"class": group(row), "dataset": row["category_id"]}.get(
            protocol.cap_per, row["image_id"]
        )
        seen[pool] += 1
        if seen[pool] <= cap:
            kept.add(row["position"])
    return [row for row in found if row["position"] in kept]


def prepared_detections(dataset, found, objects, dropped_images, subset, protocol):
    """Those of `found` that take part, each with its rank in its image and class."""
    if protocol.crowd == "mask":
        found = [row for row in found if not is_under_regions(row, dataset)]

    def is_listed(row, key):
        listed = row["image"].get(key, [])
        return bool(listed) if protocol.any_class == "yes" else row["category_id"] in listed

    ranks, kept = Counter(), []
    for row in within_cap(found, objects, protocol):
        present = [item["category_id"] for item in objects if item["image_id"] == row["image_id"]]
        is_verified = row["category_id"] in present or is_listed(row, "neg_category_ids")
        unverified = "neg_category_ids" in row["image"] and not is_verified
        if not (
            row["image_id"] in dropped_images
            or (protocol.min_score is not None and row["score"] < protocol.min_score)
            or (protocol.judged == "with-objects" and not present)
            or (protocol.judged in ("federated", "exhaustive") and unverified)
            or (protocol.degenerate == "drop" and row["area"] <= 0)
            or (protocol.degenerate == "drop-detections" and min(row["sides"]) <= 0)
            or (subset.drops_other_detections and not subset.has_detection(row))
        ):
            partial = is_listed(row, "not_exhaustive_category_ids")
            kept.append({**row, "rank": ranks[group(row)], "partial": partial})
            ranks[group(row)] += 1
    return kept
