"""CrowdHuman's Jaccard index against a search through every assignment."""

from itertools import permutations

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import mapdiff
from tests.support import as_is


def crowded(rng):
    """Boxes along one line, so that most have several partners to choose from."""
    return [[rng.uniform(0, 30), 0, rng.uniform(35, 45), 50] for _ in range(rng.integers(0, 5))]


def index_of_image(objects, regions, boxes):
    def overlaps(first, second, crowd):
        if not first or not second:
            return np.zeros((len(first), len(second)))
        values = coco_mask.iou(first, second, [crowd] * len(second))
        return values * (values > 0.5)

    iou, size = overlaps(boxes, objects, 0), max(len(boxes), len(objects))
    assignments = [
        [(d, o) for d, o in enumerate(order[: len(boxes)]) if o < len(objects) and iou[d, o]]
        for order in permutations(range(size))
    ]
    pairs = max(assignments, key=lambda pairs: sum(iou[pair] for pair in pairs))
    counts = []
    for side, rows in enumerate([boxes, objects]):
        is_covered, matched = overlaps(rows, regions, 1).any(axis=1), [p[side] for p in pairs]
        counts.append(sum(row in matched or not is_covered[row] for row in range(len(rows))))
    return len(pairs) / (sum(counts) - len(pairs) + 1e-6) if any(counts) else None


@pytest.mark.parametrize("seed", range(25))
def test_the_best_mean_over_score_cuts(seed):
    rng, annotations, results, by_cut = np.random.default_rng(seed), [], [], [[] for _ in range(10)]
    for image in range(1, 7):
        objects, boxes = crowded(rng), crowded(rng)
        regions = [[40, 0, 60, 50]] * int(rng.integers(0, 2))
        scores, where = rng.random(len(boxes)).tolist(), {"image_id": image, "category_id": 1}
        annotations += [{**where, "bbox": box, "iscrowd": 0} for box in objects]
        annotations += [{**where, "bbox": box, "iscrowd": 1} for box in regions]
        results += [{**where, "bbox": b, "score": s} for b, s in zip(boxes, scores, strict=True)]
        for cut, values in enumerate(by_cut):
            kept = [box for box, score in zip(boxes, scores, strict=True) if score > 0.1 * cut]
            values.append(index_of_image(objects, regions, kept))
    dataset = {
        "images": [{"id": image, "width": 200, "height": 200} for image in range(1, 7)],
        "categories": [{"id": 1, "name": "person"}],
        "annotations": [{**row, "id": place} for place, row in enumerate(annotations, 1)],
    }
    expected = max(np.mean([v for v in values if v is not None]) for values in by_cut)
    result = mapdiff.evaluate(as_is((dataset, results)), "crowdhuman")
    assert result.metrics["JI"] == pytest.approx(expected, abs=1e-12)
