"""Ten images with one object each, for numbers that can be worked out by hand.

Images 0 to 4 show a cat by day, and 5 to 9 a dog by night.
"""

from tests.support import as_is


def _row(image):
    return {"image_id": image + 1, "category_id": 1 + image // 5, "bbox": [10, 10, 20, 20]}


LABELS = {
    "images": [
        {"id": n + 1, "file_name": f"{n}.jpg", "width": 99, "height": 99, "light": light}
        for n, light in enumerate(["day"] * 5 + ["night"] * 5)
    ],
    "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
    "annotations": [{**_row(n), "id": n + 1, "area": 400} for n in range(10)],
}


def finding(images, score=0.9):
    """Detections that find exactly the objects of these images."""
    return [{**_row(n), "score": score} for n in images]


def model(images):
    return as_is((LABELS, finding(images)))
