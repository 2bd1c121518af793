"""Small random COCO files with boxes, masks and keypoints, aimed at ties and at pycocotools' faults."""

import numpy as np
from pycocotools import mask as coco_mask

WIDTH, HEIGHT, KEYPOINTS = 160, 120, 17


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_box(rng):
    """On a grid, so that IoUs are often equal, or exactly on a threshold."""
    sides = [pick(rng, [4, 8, 20, 32, 40, 96, 100]) for _ in range(2)]
    return [int(rng.integers(4)) * 8, int(rng.integers(3)) * 8, *sides]


def jittered(rng, box):
    change = rng.choice([0, 0, 0, 2, -2, 4, 0.1], 4) * (rng.random() < 0.8)
    return [float(max(value, low)) for value, low in zip(box + change, [0, 0, 1, 1], strict=True)]


def polygon_in(box):
    x, y, width, height = box
    return [[x, y, x + width, y, x + width, y + height, x + width / 2, y + height]]


def coded(polygons):
    code = coco_mask.merge(coco_mask.frPyObjects(polygons, HEIGHT, WIDTH))
    return {"size": [HEIGHT, WIDTH], "counts": code["counts"].decode()}


def keypoints_in(box, visible):
    spread = np.linspace(0, 1, KEYPOINTS)
    return np.column_stack([box[0] + box[2] * spread, box[1] + box[3] * spread**2, visible])


def scene(rng, iou_type="bbox", faults=False, images=5):
    """A data set and at least one result."""
    image_ids = rng.permutation(images * 3)[:images].tolist()
    if faults and rng.random() < 0.15:
        image_ids = list(map(str, image_ids))
    class_ids = rng.permutation(12)[:3].tolist()
    annotations, results = [], []
    has_boxes = iou_type == "bbox" or rng.random() < 0.5
    for _ in range(rng.integers(1, 5 * images)):
        box = random_box(rng)
        visible = rng.choice([0, 1, 2], KEYPOINTS) * (rng.random() < 0.85)
        annotation = {
            "id": len(annotations) + 1,
            "image_id": pick(rng, image_ids[1:]),
            "category_id": pick(rng, class_ids),
            "bbox": box,
            "area": box[2] * box[3] * pick(rng, [1, 1, 0.75]),
            "iscrowd": int(rng.random() < 0.12),
            "ignore": int(rng.random() < 0.1),
            "segmentation": pick(rng, [polygon_in(box), coded(polygon_in(box))]),
            "keypoints": keypoints_in(box, visible).ravel().tolist(),
            "num_keypoints": int(np.count_nonzero(visible)),
        }
        annotations.append(annotation)
        for _ in range(rng.integers(4) + (not results)):
            own = jittered(rng, box)
            result = {
                "image_id": annotation["image_id"] if rng.random() < 0.85 else pick(rng, image_ids),
                "category_id": pick(rng, [annotation["category_id"]] * 9 + [*class_ids, 99]),
                "score": pick(rng, [0.5, 0.9, round(rng.random(), 3), round(rng.random(), 3)]),
            }
            if has_boxes:
                result["bbox"] = own
            if iou_type == "segm":
                result["segmentation"] = coded(polygon_in(own))
            if iou_type == "keypoints":
                result["keypoints"] = keypoints_in(own, np.ones(KEYPOINTS)).ravel().tolist()
            results.append(result)
    if faults:
        _add_faults(rng, annotations, results)
    dataset = {
        "images": [
            {"id": key, "file_name": f"{key}.jpg", "width": WIDTH, "height": HEIGHT}
            for key in image_ids
        ],
        "categories": [{"id": key, "name": f"c{key}"} for key in class_ids],
        "annotations": annotations,
    }
    return dataset, results


def _add_faults(rng, annotations, results):
    if rng.random() < 0.3:
        pick(rng, annotations)["id"] = 0
    if rng.random() < 0.2:
        pick(rng, annotations)["id"] = pick(rng, annotations)["id"]
    if rng.random() < 0.15:
        pick(rng, annotations)["category_id"] = 99
    if rng.random() < 0.2 and "bbox" in results[0]:
        pick(rng, results)["bbox"][2] *= -1
