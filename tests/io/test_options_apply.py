"""No option is ignored: against any formats it changes what is scored, or it is refused."""

from dataclasses import fields

import pytest

import mapdiff
from mapdiff.io.options import Options
from tests.io import scenes
from tests.io.scenes import CLASSES, DETECTION_WRITERS, LABEL_WRITERS, STEMS

FILES = {
    "some.txt": "\n".join(STEMS[:5]),
    "sizes.csv": "image,width,height\n" + "".join(f"{stem}.jpg,900,700\n" for stem in STEMS),
    "one-size.csv": f"image,width,height\n{STEMS[0]}.jpg,900,700\n",
    "verified.csv": f"ImageID,LabelName,Confidence\n{STEMS[0]},{CLASSES[0]},0\n",
    "tree.json": {
        "LabelName": "all",
        "Subcategory": [{"LabelName": "part", "Subcategory": [{"LabelName": CLASSES[0]}]}],
    },
}
# For each option, values that say something else than the files would be taken to mean.
OTHER_VALUES = {
    "geometry": ["mask", "keypoints", "rotated"],
    "sigmas": ["0.05"],
    "image_sizes": ["900x700", "sizes.csv", "one-size.csv"],
    "class_names": [["cog", "pin", "rod"]],
    "split": ["val", "some.txt", "missing.txt"],
    "join_images": ["order+1", "ids+1"],
    "classes": ["any", "0=washer,1=washer,bolt=washer"],
    "boxes": ["yxhw"],
    "gt_boxes": ["yxhw"],
    "units": ["stretch:320"],
    "gt_units": ["stretch:320"],
    "score_column": [],  # only one end of these rows can be the score
    "angles": ["degrees"],
    "gt_angles": ["degrees"],
    "image_labels": ["verified.csv"],
    "hierarchy": ["tree.json"],
    "only_classes": [CLASSES[0], "cog"],
    "only_images": ["some.txt", "missing.txt"],
}
# These say what to do if something happens, and it need not.
CONDITIONAL = {"skip_unknown_images", "background_images", "as_is"}


def scored(*paths, **options):
    data = mapdiff.load(*paths, as_is=True, **options)
    columns = [data.images.size, data.federation.listed]
    for rows in (data.objects, data.detections):
        columns += [rows.image, rows.label, rows.boxes.xywh()]
    return data.geometry, data.classes, [column.tolist() for column in columns]


def test_every_option_is_tried():
    assert {option.name for option in fields(Options)} == OTHER_VALUES.keys() | CONDITIONAL


@pytest.mark.parametrize(
    ("labels", "detections"),
    [(name, "table") for name in LABEL_WRITERS] + [("coco", name) for name in DETECTION_WRITERS],
)
def test_an_option_changes_the_data_or_is_refused(write, labels, detections):
    objects, predicted = scenes.scene(0)
    (gt, write_labels), (dt, write_detections) = (
        LABEL_WRITERS[labels],
        DETECTION_WRITERS[detections],
    )
    write(write_labels(objects) | write_detections(predicted) | FILES)
    needed = {"image_sizes": (scenes.WIDTH, scenes.HEIGHT)}
    plain, ignored = scored(gt, dt, **needed), []
    for keyword, values in OTHER_VALUES.items():
        for value in values:
            try:
                if scored(gt, dt, **needed | {keyword: value}) == plain:
                    ignored.append((keyword, value))
            except mapdiff.InputError:
                continue
    assert not ignored
