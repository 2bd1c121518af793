"""Every convention in slow, obvious loops, straight from COCO dicts. It shares no code with the core."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

SIZES = {
    "": (-math.inf, math.inf),
    "s": (-math.inf, 1024),
    "m": (1024, 9216),
    "l": (9216, math.inf),
}
HIT, FALSE, EXCUSED = "hit", "false", "excused"


def group(row):
    return row["image_id"], row["category_id"]


def with_corners(row):
    x, y, width, height = row["bbox"]
    return {**row, "corners": [x, y, x + width, y + height], "sides": [width, height]}


def prepared_objects(dataset, protocol):
    objects = [with_corners(row) for row in dataset["annotations"]]

    def is_seen(row):
        removed = row["iscrowd"] and protocol.crowd == "none"
        return not removed and not (row.get("difficult") and protocol.difficult == "removed")

    last_with_id = {row["id"]: row for row in filter(is_seen, objects)}
    objects = sorted(filter(is_seen, objects), key=lambda row: row["image_id"])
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

    def identity(row):
        x, y, width, height = row["bbox"]
        outline = row.get("mapdiff_outline", 0) if protocol.duplicates == "merge-outlines" else 0
        return (
            row["category_id"],
            *np.float32([x + width / 2, y + height / 2, width, height]),
            outline,
        )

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


def prepared_detections(dataset, results, objects, dropped_images, protocol):
    found = [{**with_corners(row), "position": place} for place, row in enumerate(results)]
    if protocol.rounding == "yes":
        for row in found:
            row["score"] = float(f"{row['score']:.3f}")
            x1, y1, x2, y2 = row["corners"] = [float(f"{value:.1f}") for value in row["corners"]]
            row["sides"] = [x2 - x1, y2 - y1]
    found.sort(key=lambda row: -row["score"])
    cap = protocol.cap.limit if protocol.cap else math.inf
    if protocol.cap and protocol.cap.grows:
        cap = max([cap, *Counter(row["image_id"] for row in objects).values()])

    images = {image["id"]: image for image in dataset["images"]}
    seen, ranks, kept = Counter(), Counter(), []
    for row in found:
        image, (width, height) = images[row["image_id"]], row["sides"]
        pool = row["image_id"] if protocol.cap_per == "image" else group(row)
        seen[pool] += 1
        present = [item["category_id"] for item in objects if item["image_id"] == image["id"]]
        unverified = "neg_category_ids" in image and row["category_id"] not in (
            present + image["neg_category_ids"]
        )
        if not (
            seen[pool] > cap
            or image["id"] in dropped_images
            or (protocol.min_score is not None and row["score"] < protocol.min_score)
            or (protocol.judged == "with-objects" and not present)
            or (protocol.judged in ("federated", "exhaustive") and unverified)
            or (protocol.degenerate == "drop" and width * height <= 0)
            or (protocol.degenerate == "drop-detections" and min(width, height) <= 0)
        ):
            partial = row["category_id"] in image.get("not_exhaustive_category_ids", [])
            kept.append({**row, "rank": ranks[group(row)], "partial": partial, "image": image})
            ranks[group(row)] += 1
    return kept


def overlap(detection, item, protocol):
    number = np.float32 if protocol.arithmetic.startswith("f32") else np.float64
    pixel = number(protocol.pixel != "0")

    def corners_and_area(row):
        corners, sides = list(row["corners"]), list(row["sides"])
        if protocol.clip == "yes":
            for axis, limit in enumerate(
                [detection["image"]["width"], detection["image"]["height"]]
            ):
                near, far = (min(max(value, 0), limit) for value in corners[axis::2])
                if far - near != corners[axis + 2] - corners[axis]:
                    sides[axis] = far - near
                corners[axis::2] = near, far
        x1, y1, x2, y2 = map(number, corners)
        width, height = sides if protocol.arithmetic == "coco" else (x2 - x1, y2 - y1)
        return (x1, y1, x2, y2), (width + pixel) * (height + pixel)

    (a, area), (b, other_area) = corners_and_area(detection), corners_and_area(item)
    if protocol.pixel == "1-touching" and (
        a[0] > b[2] or b[0] > a[2] or a[1] > b[3] or b[1] > a[3]
    ):
        return 0.0
    width = min(a[2], b[2]) - max(a[0], b[0]) + pixel
    height = min(a[3], b[3]) - max(a[1], b[1]) + pixel
    if width <= 0 or height <= 0:
        return 0.0
    whole = area if item["iscrowd"] else area + other_area - width * height
    if protocol.arithmetic == "f32+eps":
        whole += number(1e-7)
    return float(width * height / whole)


def thresholds(protocol):
    if protocol.grid == "t32":
        return [float(np.float32(value)) for value in protocol.iou]
    even = np.linspace(protocol.iou[0], protocol.iou[-1], len(protocol.iou))
    if protocol.grid == "lin":
        return [
            min(t, 1 - 1e-10) for t in (even if np.allclose(even, protocol.iou) else protocol.iou)
        ]
    return protocol.iou


def in_size(area, size, possible_only):
    return SIZES[size][0] <= area <= SIZES[size][1] and (0 <= area <= 1e10 or not possible_only)


def kind_of(item, size, protocol):
    """counted, uncounted (it still takes one detection), difficult or crowd."""
    if item["iscrowd"] and protocol.crowd == "ignore":
        return "crowd"
    if (
        item.get("difficult")
        and not item["iscrowd"]
        and protocol.difficult not in ("none", "removed")
    ):
        return "difficult"
    fits = in_size(item["area"], size, protocol.degenerate in ("ignore", "ignore-objects", "drop"))
    return (
        "counted"
        if fits and not (item.get("ignore") and protocol.ignore == "used")
        else "uncounted"
    )


def match_group(found, objects, table, threshold, size, protocol):
    """The verdict of each detection of one image and class, at one threshold."""
    kinds = [kind_of(item, size, protocol) for item in objects]
    order = list(range(len(objects)))
    if protocol.difficult == "competes-last":
        order.sort(key=lambda index: kinds[index] == "difficult")
    groups = [i for i in order if objects[i]["iscrowd"] and protocol.crowd == "group"]
    order = [index for index in order if index not in groups]
    contenders = ("counted",) if protocol.difficult == "after" else ("counted", "difficult")
    taken, verdicts = set(), []

    def passes(value, least):
        return value > least if protocol.passes == "gt" else value >= least

    def best(values, among, least=threshold, tie=protocol.iou_tie):
        passing = [index for index in among if passes(values[index], least)]
        return max(
            passing[::-1] if tie == "last" else passing, key=values.__getitem__, default=None
        )

    def take(index):
        if kinds[index] in ("counted", "uncounted"):
            taken.add(index)
        if kinds[index] != "counted":
            return EXCUSED
        return None if protocol.ids in ("zero", "used") and objects[index]["id"] == 0 else HIT

    def verdict(detection, values):
        among = [index for index in order if kinds[index] in contenders]
        if protocol.match == "best-free":
            among = [index for index in among if index not in taken]
        choice = best(
            values, among, thresholds(protocol)[0] if protocol.match == "once" else threshold
        )
        if choice is not None and choice not in taken:
            outcome = take(choice)
            if passes(values[choice], threshold):
                return outcome
        spare = [i for i in order if kinds[i] in ("uncounted", "crowd") and i not in taken]
        if (choice := best(values, spare)) is not None:
            return take(choice)
        if protocol.difficult == "after":
            ordinary = best(values, [i for i in order if kinds[i] in ("counted", "uncounted")])
            difficult = best(values, [i for i in order if kinds[i] == "difficult"])
            if ordinary is None and difficult is not None:
                return EXCUSED
        if (choice := best(values, groups, tie="first")) is not None:
            return take(choice) if choice not in taken and detection["score"] > 0 else EXCUSED
        return None

    for detection, values in zip(found, table, strict=True):
        area = detection["sides"][0] * detection["sides"][1]
        liable = in_size(area, size, protocol.degenerate == "ignore")
        liable &= not (detection["partial"] and protocol.judged == "exhaustive")
        verdicts.append(verdict(detection, values) or (FALSE if liable else EXCUSED))
    return verdicts


def float32_levels():
    step = float(np.float32(0.01))
    return [float(np.float32(k * step if k < 50 else 1 - (100 - k) * step)) for k in range(101)]


GRIDS = {
    "coco101": [k * 0.01 for k in range(101)],
    "voc11": [k * 0.1 for k in range(11)],
    "coco101-f32": float32_levels(),
}


def average_precision(hits, scores, objects, backend, tail):
    if not hits:
        return 0.0
    found = np.cumsum(hits).tolist()
    recall = [count / objects for count in found]
    precision = [count / rank for rank, count in enumerate(found, 1)]
    envelope = np.maximum.accumulate(precision[::-1])[::-1].tolist()
    end = {"drop": recall[-1], "ramp": 1.0, "short": recall[-1] + 0.01}[tail]

    def tail_at(level):
        return precision[-1] * (end - level) / (end - recall[-1]) if level < end else 0.0

    if backend == "trapezoid":
        xs, ys = [0, *recall, end, max(end, 1)], [1, *envelope, 0, 0]
        samples = np.interp(GRIDS["coco101"], xs, ys)
        return (samples.sum() - samples[0] / 2 - samples[-1] / 2) / 100
    if backend in GRIDS:
        ranks = np.searchsorted(recall, GRIDS[backend])
        pairs = zip(ranks, GRIDS[backend], strict=True)
        return np.mean([envelope[i] if i < len(hits) else tail_at(level) for i, level in pairs])
    if backend == "sklearn":
        last_of = {score: rank for rank, score in enumerate(scores)}
        at_hits = [precision[last_of[s]] for s, hit in zip(scores, hits, strict=True) if hit]
        return np.mean(at_hits) if at_hits else 0.0
    heights = {"allpoints": envelope, "raw": precision}[backend]
    beyond = (min(end, 1) - recall[-1]) * (tail_at(recall[-1]) + tail_at(min(end, 1))) / 2
    return sum(height for height, hit in zip(heights, hits, strict=True) if hit) / objects + beyond


def evaluate(dataset, results, protocol):
    """The AP and AR metrics that the protocol reports, as {class name: {metric: value}}."""
    objects, dropped_images = prepared_objects(dataset, protocol)
    found = prepared_detections(dataset, results, objects, dropped_images, protocol)
    return {
        category["name"]: class_metrics(
            [row for row in objects if row["category_id"] == category["id"]],
            [row for row in found if row["category_id"] == category["id"]],
            protocol,
            category["name"],
        )
        for category in dataset["categories"]
    }


def class_metrics(objects, found, protocol, name):
    own_iou = dict(protocol.class_iou).get(name)
    matching = replace(protocol, iou=(own_iou,)) if own_iou else protocol
    groups = []
    for image in {row["image_id"] for row in found}:
        own, theirs = (
            [row for row in rows if row["image_id"] == image] for rows in (found, objects)
        )
        groups.append((own, theirs, [[overlap(d, item, protocol) for item in theirs] for d in own]))

    def ranked(threshold, size):
        rows = []
        for own, theirs, table in groups:
            rows += zip(
                own, match_group(own, theirs, table, threshold, size, matching), strict=True
            )
        stable = protocol.score_tie == "stable"
        rows.sort(key=lambda r: (-r[0]["score"], r[0]["image_id"] * stable, r[0]["position"]))
        return [(row, verdict == HIT) for row, verdict in rows if verdict != EXCUSED]

    metrics = {}
    for size in SIZES if "sizes" in protocol.extras else [""]:
        count = sum(kind_of(item, size, protocol) == "counted" for item in objects)
        curves = [ranked(threshold, size) for threshold in thresholds(matching)]
        curves *= len(protocol.iou) // len(curves)

        def ap(curve, count=count):
            hits, scores = [hit for _, hit in curve], [row["score"] for row, _ in curve]
            return average_precision(hits, scores, count, protocol.backend, protocol.tail)

        def mean(measure, curves=curves, count=count):
            empty = 0.0 if protocol.empty_classes == "zero" else None
            return float(np.mean([measure(curve) for curve in curves])) if count else empty

        def recall(best, count=count):
            return lambda curve: sum(hit for row, hit in curve if row["rank"] < best) / count

        if size or len(curves) > 1:
            metrics[f"AP{size}"] = mean(ap)
        for threshold, single in zip(protocol.iou, curves, strict=True):
            if not size and (len(curves) == 1 or threshold in (0.5, 0.75)):
                metrics[f"AP{round(threshold * 100)}"] = mean(ap, [single])
        if "recall" in protocol.extras:
            cap = protocol.cap.limit if protocol.cap else ""
            metrics[f"AR{size or cap}"] = mean(recall(math.inf))
            for best in (1, 10):
                if not size and protocol.cap_per == "class" and best < (cap or math.inf):
                    metrics[f"AR{best}"] = mean(recall(best))
    return metrics
