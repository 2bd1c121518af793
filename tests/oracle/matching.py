"""IoU, and the matching of one image and class at one threshold."""

from typing import NamedTuple

import numpy as np

from tests.oracle.rows import rounded

TP, FP, IGNORED = "tp", "fp", "ignored"
EPSILON = {"f32+eps": 1e-7, "f64+eps": 1e-6}


class Role(NamedTuple):
    """What an object is in one subset."""

    kind: str  # counted, uncounted (it still takes one detection), difficult, crowd or group
    counts: bool  # it is one of the objects to be found


def is_possible(area):
    return 0 <= area <= 1e10


def role_of(item, subset, protocol):
    is_difficult = (
        item.get("difficult")
        and not item["iscrowd"]
        and protocol.difficult not in ("none", "removed")
    )
    eligible = not (
        is_difficult
        or item["neighbour"]
        or (item["iscrowd"] and protocol.crowd == "ignore")
        or (item.get("ignore") and protocol.ignore in ("used", "crowd"))
        or (
            protocol.degenerate in ("ignore", "ignore-objects", "drop")
            and not is_possible(item["area"])
        )
    )
    counts = eligible and subset.has_object(item)
    if item["iscrowd"]:
        return Role("group" if protocol.crowd == "group" else "crowd", counts)
    if is_difficult:
        return Role("difficult", False)
    if item.get("ignore") and protocol.ignore in ("crowd", "counted-crowd"):
        return Role("crowd", counts)
    if counts:
        return Role("counted", True)
    return Role(subset.other_objects if eligible else "uncounted", False)


def overlap(detection, item, role, protocol):
    """IoU, or for a crowd the share of the detection that it covers."""
    number = np.float32 if protocol.arithmetic.startswith("f32") else np.float64
    pixel = number(protocol.pixel != "0")
    size = detection["image"]["width"], detection["image"]["height"]

    def corners_and_area(row):
        corners, sides = list(row["corners"]), list(row["sides"])
        if protocol.clip in ("yes", "inside") or (
            protocol.clip == "detections" and row is detection
        ):
            for axis, limit in enumerate(size):
                near = min(max(corners[axis], 0), limit - (protocol.clip == "inside"))
                far = min(max(corners[axis + 2], 0), limit)
                if far - near != corners[axis + 2] - corners[axis]:
                    sides[axis] = far - near
                corners[axis::2] = near, far
        x1, y1, x2, y2 = map(number, corners)
        width, height = sides if protocol.arithmetic == "coco" else (x2 - x1, y2 - y1)
        area = (width + pixel) * (height + pixel)
        if protocol.arithmetic == "int32":
            return [rounded(value) for value in (x1, y1, x2, y2)], rounded(area)
        return (x1, y1, x2, y2), area

    (a, area), (b, other_area) = corners_and_area(detection), corners_and_area(item)
    if protocol.pixel == "1-touching" and (
        a[0] > b[2] or b[0] > a[2] or a[1] > b[3] or b[1] > a[3]
    ):
        return 0.0
    width = min(a[2], b[2]) - max(a[0], b[0]) + pixel
    height = min(a[3], b[3]) - max(a[1], b[1]) + pixel
    if width <= 0 or height <= 0:
        return 0.0
    whole = area if role.kind in ("crowd", "group") else area + other_area - width * height
    whole += number(EPSILON.get(protocol.arithmetic, 0))
    share = float(width * height / (whole or 1))
    return rounded(share) if protocol.arithmetic == "int32" else share


def thresholds(protocol):
    if protocol.grid == "t32":
        return [float(np.float32(value)) for value in protocol.iou]
    even = np.linspace(protocol.iou[0], protocol.iou[-1], len(protocol.iou))
    if protocol.grid == "lin":
        return [
            min(t, 1 - 1e-10) for t in (even if np.allclose(even, protocol.iou) else protocol.iou)
        ]
    return protocol.iou


def passes(value, threshold, protocol):
    return value > threshold if protocol.passes == "gt" else value >= threshold


def can_be_fp(detection, subset, protocol):
    return (
        subset.has_detection(detection)
        and (is_possible(detection["area"]) or protocol.degenerate != "ignore")
        and not (detection["partial"] and protocol.judged == "exhaustive")
    )


def match_by_detection(found, objects, roles, table, threshold, subset, protocol):
    """Each detection's status and IoU. `table` has a row of overlaps for each detection."""
    kinds = [role.kind for role in roles]
    order = list(range(len(objects)))
    if protocol.difficult == "competes-last":
        order.sort(key=lambda index: kinds[index] == "difficult")
    contenders = ("counted",) if protocol.difficult == "after" else ("counted", "difficult")
    taken = set()

    def of_kind(*wanted):
        return [index for index in order if kinds[index] in wanted]

    def best(values, among, least=threshold, tie=protocol.iou_tie):
        passing = [index for index in among if passes(values[index], least, protocol)]
        return max(
            passing[::-1] if tie == "last" else passing, key=values.__getitem__, default=None
        )

    def take(index):
        if kinds[index] in ("counted", "uncounted", "group"):
            taken.add(index)
        if kinds[index] == "crowd" or not roles[index].counts:
            return IGNORED, index
        is_wasted = protocol.ids in ("zero", "used") and objects[index]["id"] == 0
        return None if is_wasted else TP, index

    def status_and_object(detection, values):
        among = of_kind(*contenders)
        if protocol.match == "best-free":
            among = [index for index in among if index not in taken]
        least = thresholds(protocol)[0] if protocol.match == "once" else threshold
        choice = best(values, among, least)
        if choice is not None and choice not in taken:
            outcome = take(choice)
            if passes(values[choice], threshold, protocol):
                return outcome
        spare = [index for index in of_kind("uncounted", "crowd") if index not in taken]
        if (choice := best(values, spare)) is not None:
            return take(choice)
        if protocol.difficult == "after":
            ordinary = best(values, of_kind("counted", "uncounted"))
            if ordinary is None and best(values, of_kind("difficult")) is not None:
                return IGNORED, None
        if (choice := best(values, of_kind("group"), tie="first")) is not None:
            return (
                take(choice) if choice not in taken and detection["score"] > 0 else (IGNORED, None)
            )
        return None, None

    outcomes = []
    for detection, values in zip(found, table, strict=True):
        status, index = status_and_object(detection, values)
        unmatched = FP if can_be_fp(detection, subset, protocol) else IGNORED
        outcomes.append((status or unmatched, values[index] if status == TP else None))
    return outcomes


def match_by_object(found, roles, table, threshold, subset, protocol):
    """KITTI's second pass, run afresh after each detection. A status is what that adds to the counts."""
    crowds = [index for index, role in enumerate(roles) if role.kind in ("crowd", "group")]
    step = -1 if protocol.iou_tie == "last" else 1

    def counts(rows):
        free = [row for row in rows if subset.has_detection(found[row])]
        free.sort(key=lambda row: step * found[row]["place"])
        tp = 0
        for index, role in enumerate(roles):
            passing = [row for row in free if passes(table[row][index], threshold, protocol)]
            if passing and index not in crowds:
                free.remove(max(passing, key=lambda row, index=index: table[row][index]))
                tp += role.counts
        uncovered = [
            row
            for row in free
            if not any(passes(table[row][i], threshold, protocol) for i in crowds)
        ]
        return np.array([tp, len(uncovered)])

    statuses = {(1, 0): TP, (0, 1): FP, (0, 0): IGNORED}
    outcomes, before, contenders = [], np.zeros(2, int), []
    for row, detection in enumerate(found):
        status = FP  # what one that touches nothing is, at every cut
        if any(passes(value, threshold, protocol) for value in table[row]):
            contenders.append(row)
            after = counts(contenders)
            status, before = statuses[tuple((after - before).tolist())], after
        is_excused = status == FP and not can_be_fp(detection, subset, protocol)
        outcomes.append((IGNORED if is_excused else status, None))
    return outcomes


def scores_to_cut_at(on_image, label, objects, roles, threshold, subset, protocol):
    """KITTI's first pass. Detections outside the subset take part whatever their class."""
    free = [row for row in on_image if row["category_id"] == label or not subset.has_detection(row)]
    scores = []
    for item, role in zip(objects, roles, strict=True):
        if role.kind in ("crowd", "group"):
            continue
        for row in free:
            if passes(overlap(row, item, role, protocol), threshold, protocol):
                free.remove(row)
                if role.counts and subset.has_detection(row):
                    scores.append(row["score"])
                break
    return scores
