"""Objects written into YOLOv3 heads, by the inverse of the paper's equations."""

import numpy as np

ANCHORS = np.array(
    [10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326]
).reshape(-1, 2)


def logit(p):
    return np.log(p / (1 - p))


def encode(objects, image, network, classes, scales=3, stretch=False):
    """`objects` are (label, x, y, w, h) in the image. Each gets a slot of its own, or is left out."""
    heads = [
        np.full((network[1] // s, network[0] // s, 3, 5 + classes), -20.0)
        for s in (32, 16, 8)[:scales]
    ]
    gain = np.divide(network, image)
    gain = gain if stretch else np.full(2, gain.min())
    placed = []
    for index, (label, x, y, w, h) in enumerate(objects):
        centre = np.array([x + w / 2, y + h / 2]) * gain + (network - gain * image) / 2
        scale, anchor = index % scales, index // scales % 3
        cell, offset = np.divmod(centre / (32 >> scale), 1)
        slot = heads[scale][int(cell[1]), int(cell[0]), anchor]
        if slot[4] < 0:
            size = np.log(np.array([w, h]) * gain / ANCHORS[3 * (scales - 1 - scale) + anchor])
            slot[:5], slot[5 + label] = [*logit(offset.clip(1e-9, 1 - 1e-9)), *size, 3], 3
            placed.append((label, x, y, w, h))
    return [head.reshape(*head.shape[:2], -1) for head in heads], placed


def scattered(rng, image, classes, count=5):
    """In columns of their own, so that NMS has nothing to do."""
    width = image[0] / count
    return [
        (
            int(rng.integers(classes)),
            (i + rng.uniform(0, 0.3)) * width,
            rng.uniform(0, 0.5) * image[1],
            rng.uniform(0.2, 0.7) * width,
            rng.uniform(0.1, 0.5) * image[1],
        )
        for i in range(count)
    ]


def dataset(images, objects, ids=(3, 7, 9)):
    return {
        "images": [
            {"id": 10 + i, "file_name": f"i{i}.png", "width": w, "height": h}
            for i, (w, h) in enumerate(images)
        ],
        "categories": [{"id": key, "name": f"c{key}"} for key in ids],
        "annotations": [
            {"image_id": 10 + image, "category_id": ids[label], "bbox": box}
            for image, own in enumerate(objects)
            for label, *box in own
        ],
    }
