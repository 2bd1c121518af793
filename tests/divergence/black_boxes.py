"""Evaluators as a team might write them, with bugs that can be switched on."""

from functools import partial

import numpy as np

from tests import oracle


def iou(a, b):
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    shared = max(width, 0) * max(height, 0)
    return shared and shared / (a[2] * a[3] + b[2] * b[3] - shared)


def home_made(dataset, results, bug=None):
    objects, values = dataset["annotations"], []
    if bug == "no false positives on empty images":
        results = [r for r in results if any(o["image_id"] == r["image_id"] for o in objects)]
    for label in {item["category_id"] for item in objects}:
        own, taken, hits = [o for o in objects if o["category_id"] == label], set(), []
        found = [row for row in results if row["category_id"] == label]
        for row in found if bug == "unsorted" else sorted(found, key=lambda row: -row["score"]):
            ious = [iou(row["bbox"], o["bbox"]) * (o["image_id"] == row["image_id"]) for o in own]
            best = int(np.argmax(ious))
            hits.append(ious[best] >= 0.5 and (best not in taken or bug == "matched twice"))
            taken |= {best} if hits[-1] else set()
        precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
        values.append(
            np.maximum.accumulate(precision[::-1])[::-1] @ np.array(hits, float) / len(own)
        )
    return {"AP50": float(np.mean(values))}


matched_twice = partial(home_made, bug="matched twice")
unsorted = partial(home_made, bug="unsorted")
blind_on_empty_images = partial(home_made, bug="no false positives on empty images")


def from_oracle(protocol):
    def function(dataset, results):
        metrics = oracle.evaluate(dataset, results, protocol).metrics
        return {name: metrics[name] for name in ("AP50", "AP") if name in metrics}

    return function
