"""Random COCO files with masks, keypoints or rotated boxes."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from pycocotools import mask as coco_mask

from mapdiff.data.geometry.rotated import corners_of


def coded(polygons, image):
    code = coco_mask.merge(coco_mask.frPyObjects(polygons, image["height"], image["width"]))
    return {"size": code["size"], "counts": code["counts"].decode()}


def shape(geometry, rng, base, noise):
    """`base` is a centre, two sides, an angle, and 17 numbers that vary the outline."""
    x, y, width, height, angle = base[:5] + rng.normal(0, noise, 5) * [*base[2:4], *base[2:4], 1]
    if geometry == "rotated":
        return corners_of([[x, y, abs(width), abs(height), angle]])[0]
    turns = np.linspace(0, 2 * np.pi, 17, endpoint=False)
    reach = base[5:] + rng.normal(0, noise, 17)
    return np.c_[x + np.cos(turns) * reach * width / 2, y + np.sin(turns) * reach * height / 2]


def sample(geometry, seed, images=4, objects=5, copies=2, special=True):
    """With `special`: crowds, objects without keypoints, and annotated areas that are not the shape's."""
    rng = np.random.default_rng(seed)
    sizes = [(320, 240), (150, 97), (427, 640), (640, 480)]
    listed, annotations, results = [], [], []
    for index in range(images):
        width, height = sizes[index % 4]
        image = {"id": index + 1, "file_name": f"{index + 1}.jpg", "width": width, "height": height}
        listed.append(image)
        for _ in range(rng.integers(1, 2 * objects)):
            centre, sides = (
                rng.uniform(0.3, 0.7, 2) * (width, height),
                rng.uniform(0.05, 0.45, 2) * min(width, height),
            )
            base = np.r_[centre, sides, rng.uniform(0, 3), rng.uniform(0.6, 1, 17)]
            where = {"image_id": image["id"], "category_id": int(rng.integers(1, 3))}
            points = shape(geometry, rng, base, 0).round(2)
            box = [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()]
            crowd = special and rng.random() < 0.1
            record = {**where, "id": len(annotations) + 1, "bbox": box, "iscrowd": int(crowd)}
            record["area"] = box[2] * box[3] * (rng.uniform(0.4, 0.7) if special else 1)
            flags = rng.integers(0, 3, 17) * (not special or rng.random() > 0.1)
            annotations.append(record | keys(geometry, points, flags, image, crowd))
            for _ in range(rng.integers(0, 2 * copies + 1)):
                points = shape(geometry, rng, base, rng.choice([0.01, 0.04, 0.12])).round(2)
                found = keys(geometry, points, np.ones(17), image, True)
                results.append({**where, "score": round(rng.random(), 6), **found})
    categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
    return {
        "info": {},
        "images": listed,
        "categories": categories,
        "annotations": annotations,
    }, results


def keys(geometry, points, flags, image, as_code):
    flat = points.ravel().tolist()
    if geometry == "mask":
        return {"segmentation": coded([flat], image) if as_code else [flat]}
    if geometry == "rotated":
        return {"poly": flat}
    return {
        "keypoints": np.c_[points, flags].ravel().tolist(),
        "num_keypoints": int((flags > 0).sum()),
    }


def all_overlaps(data, least, **conventions):
    """Detections down and objects across, on one image. An overlap under `least` is 0."""
    defaults = {
        "arithmetic": "f64",
        "mask_grid": None,
        "raster": "coco",
        "mask_layers": "separate",
        "mask_overlap": "iou",
        "oks": "area",
        "sigmas": None,
        "rotated": "polygon",
    }
    rules = SimpleNamespace(**defaults | conventions)
    objects, detections = data.objects, data.detections
    own = detections.shapes.as_seen(rules, detections.image, are_objects=False)
    other = objects.shapes.as_seen(rules, objects.image, are_objects=True)
    rows, object_rows = np.indices((len(detections), len(objects))).reshape(2, -1)
    values = own.overlap(rows, replace(objects, shapes=other), object_rows, rules, least)
    meet = np.ones(len(rows), bool)
    if (reach := own.reach(rules, least)) is not None:
        a, b = reach[:, rows], other.reach(rules, least)[:, object_rows]
        meet = (np.minimum(a[2:], b[2:]) > np.maximum(a[:2], b[:2])).all(axis=0)
    return (values * (meet & (values >= least))).reshape(len(detections), len(objects))
