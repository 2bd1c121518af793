import pytest

import mapdiff
from mapdiff.divergence.probes import scene
from mapdiff.divergence.scene import SQUARE, Detection, Object
from tests.support import refusal


def ap50(*arguments, protocol="voc12", **options):
    return mapdiff.evaluate(mapdiff.load(*arguments, **options), protocol).metrics["AP50"]


def test_corners_are_taken_when_every_row_looks_so(write):
    write(
        {
            "gt/a.txt": "traffic light 10 10 30 30\ntraffic light 50 50 70 70 Difficult\n",
            "dt/a.txt": "traffic light 0.9 50 50 70 70\ntraffic light 0,8 10 10 30 30\n",
        }
    )
    data = mapdiff.load("gt", "dt")
    assert data.objects.boxes.xywh().tolist() == [[10, 10, 20, 20], [50, 50, 20, 20]]
    assert data.objects.difficult.tolist() == [False, True]
    assert (data.classes, data.reading.to_dict()["boxes"]) == (("traffic light",), "xyxy")
    assert mapdiff.load("gt", "dt", boxes="xywh").objects.area.tolist() == [900, 4900]


def test_rows_that_leave_doubt_are_asked_about(write):
    write({"gt/a.txt": "cat 100 100 20 20", "dt/a.txt": "cat 0.9 101 100 20 20"})
    error = refusal("gt", "dt")
    assert (error.code, "--boxes" in error.message) == ("box-spelling", True)
    assert ap50("gt", "dt", boxes="cxcywh") == 1


def test_real_sets_need_no_option(real_data):
    cartucho, person, cats = (real_data / name for name in ("cartucho85", "person7", "cats10"))
    # Published: 31.05%, 24.57% and 89.58%.
    assert ap50(cartucho / "ground-truth", cartucho / "detection-results") == pytest.approx(
        0.3105, abs=5e-5
    )
    data = mapdiff.load(person / "groundtruths", person / "detections")
    assert mapdiff.evaluate(data, "voc12,iou=0.3").metrics["AP30"] == pytest.approx(
        0.2457, abs=5e-5
    )
    for spelling in ("abs_xywh", "abs_xyx2y2", "rel_xcycwh"):
        value = ap50(cats / "gts_vocpascal_format", cats / f"dets_classname_{spelling}")
        assert value == pytest.approx(0.8958, abs=5e-5), spelling


def test_faults_and_swapped_folders(write):
    write(
        {
            "gt/a.txt": "cat 10 10 30 30",
            "dt/a.txt": "cat 0.9 10 10 30 30",
            "bad/a.txt": "\ncat 0.9 1 x 3 3",
        }
    )
    assert "a.txt, line 2" in refusal("gt", "bad").message
    assert refusal("dt", "gt").code in ("swapped", "no-scores")


def test_the_hierarchy_spreads_boxes_up_and_negative_labels_down(write):
    tree = {"LabelName": "c1", "Subcategory": [{"LabelName": "c2"}, {"LabelName": "c3"}]}
    write({"tree.json": {"LabelName": "thing", "Subcategory": [tree]}})
    objects = [Object(SQUARE, 1, 2), Object(SQUARE, 2, 3), Object(SQUARE, 2, 1)]
    found = [
        Detection(SQUARE, 0.9, 3, 2),
        Detection(SQUARE, 0.8, 1, 2),
        Detection(SQUARE, 0.8, 1, 1),
    ]
    truth, results = scene(objects, found).to_coco()
    truth["images"][2]["neg_category_ids"] = [1]

    def by_class(**options):
        result = mapdiff.evaluate(mapdiff.load(truth, results, **options), "openimages")
        return [metrics["AP50"] for metrics in result.per_class.values()]

    # Image 3 is checked only for c1, so its c2 is unjudged; and image 1 has no c1.
    assert by_class() == [0, 1, 0]
    # Now c1 has two objects, one found; and no c1 on image 3 means no c2, so that one is false.
    assert by_class(hierarchy="tree.json") == [0.5, 0.5, 0]


@pytest.mark.parametrize("labels", ["coco_format_v1", "yolo_format", "pascalvoc_format"])
def test_numbered_text_detections_are_not_stopped(real_data, labels):
    folder = real_data / "formats" / "same_boxes"
    data = mapdiff.load(
        folder / "gts" / labels, folder / "dets/abs_xywh", image_sizes=folder / "image_sizes.csv"
    )
    # pycocotools on the same boxes, joined by name.
    assert mapdiff.evaluate(data).metrics["AP50"] == pytest.approx(0.6100296805315, abs=1e-4)
    cats = real_data / "cats10"
    assert ap50(cats / "gts_coco_format", cats / "dets_classid_abs_xywh") == pytest.approx(
        0.8958, abs=5e-5
    )
