"""`predict` and `watch_ultralytics` beside Ultralytics' own `val`, on real models and exports."""

import numpy as np
import pytest

import mapdiff

pytestmark = pytest.mark.filterwarnings("ignore")  # Ultralytics' and torch's, as they export


def yolo(file):
    from ultralytics import YOLO

    return YOLO(file, task="detect")


def validated_boxes(workshop, file):
    """What `val` scores, as rows of corners and score in the images' pixels, and its metrics."""
    model, rows = yolo(file), []

    def listen(validator):
        def postprocess(output):
            images = type(validator).postprocess(validator, output)
            rows.extend(np.c_[own["bboxes"] * 3, own["conf"]] for own in images)
            return images

        validator.postprocess = postprocess

    model.add_callback("on_val_start", listen)
    metrics = workshop.val(model)
    return np.clip(np.vstack(rows), 0, 192), metrics


def assert_same_boxes(prediction, theirs):
    detections = prediction.data.detections
    ours = np.c_[detections.boxes.xyxy(), detections.score]
    assert len(ours) == len(theirs) > 0
    np.testing.assert_allclose(np.sort(ours, axis=0), np.sort(theirs, axis=0), atol=2e-3)


@pytest.mark.parametrize(
    ("export", "layout", "nms"),
    [
        (None, "yolov8", 0.7),
        ({"dynamic": True}, "yolov8", 0.7),
        ({"nms": True, "conf": 0.001}, "final", None),
        ({"nms": False}, "final", None),
    ],
    ids=["pt", "dynamic", "with-nms", "end-to-end"],
)
def test_a_model_is_run_as_its_own_val_runs_it(workshop, weights, export, layout, nms):
    file = workshop.export(weights, "model", **export) if export else weights
    theirs, metrics = validated_boxes(workshop, file)
    prediction = mapdiff.predict(file, workshop.data)
    settings = prediction.settings
    assert (settings.input_size, settings.layout, settings.nms) == ((64, 64), layout, nms)
    assert_same_boxes(prediction, theirs)
    assert metrics.map50 > 0.2
    ours = mapdiff.evaluate(prediction.data, "ultralytics").metrics
    assert ours["AP50"] == pytest.approx(metrics.map50, abs=0.02)  # val does not clip its boxes


def test_rt_detrs_centres_are_not_read_as_corners(workshop):
    model = workshop.untrained("detr", "RTDETRDecoder", [32, 64, 2, 2, 1, 32])
    saved = workshop.saved(model, "detr")
    export = workshop.export(saved, "detr")
    theirs, _ = validated_boxes(workshop, export)
    for file, side in ((saved, 64), (export, None)):  # untrained weights record no size
        prediction = mapdiff.predict(file, workshop.data, input_size=side, as_is=True)
        assert (prediction.settings.stretch, prediction.settings.nms) == (True, None)
        assert_same_boxes(prediction, theirs)


def test_a_model_for_another_task_is_refused(workshop, run):
    saved = workshop.saved(workshop.untrained("turned", "OBB", [1], task="obb"), "turned")
    for file in (saved, workshop.export(saved, "turned")):
        output = run("predict", file, workshop.data, code=2)
        assert "for the task obb" in output


def test_a_one_channel_export_is_given_grey_images(workshop):
    model = workshop.untrained("grey", "Detect", [])
    model.model = type(model.model)(model.model.yaml, ch=1, verbose=False)
    model.model.args, model.model.task = {}, "detect"
    for branch in model.model.model[-1].cv3:  # so that scores pass, and differ
        branch[-1].bias.data[:] = -2
        branch[-1].weight.data *= 1000
    export = workshop.export(workshop.saved(model, "grey"), "grey")
    data = workshop.data.with_name("grey-data.yaml")
    data.write_text(workshop.data.read_text() + "channels: 1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(workshop.common, "data", data)
        theirs, _ = validated_boxes(workshop, export)
    assert_same_boxes(mapdiff.predict(export, workshop.data, as_is=True), theirs)


def test_the_command_prints_its_settings_and_keeps_the_users_files(workshop, weights, run, write):
    command = ["predict", weights, workshop.data]
    command += ["-p", "coco", "--out", "dt.json"]
    assert "Run as: 64x64 letterboxed, YOLOv8's columns" in run(*command)
    output = run(*command, "--nms", "0.5", "--json")
    assert output["settings"]["nms"] == 0.5
    again = run("compare", workshop.data, "dt.json", "-p", "coco", "--json")
    assert again["results"] == output["results"]
    assert "--softmax does not apply" in run(*command, "--softmax", code=2)
    write({"dt.json": "mine"})
    assert "already has dt.json" in run(*command, code=2)


@pytest.mark.parametrize("single_cls", [False, True])
def test_the_callback_prints_one_line_with_ultralytics_number(
    workshop, weights, capsys, single_cls
):
    model = yolo(weights)
    mapdiff.watch_ultralytics(model, ["ultralytics", "voc12"])
    metrics = workshop.val(model, single_cls=single_cls)
    (line,) = [line for line in capsys.readouterr().out.splitlines() if "voc12" in line]
    assert metrics.map > 0.1
    assert line.startswith(f"mapdiff: ultralytics AP {metrics.map:.4f} | voc12 AP50 ")


def test_the_callback_follows_rt_detr(workshop):
    model, seen = workshop.untrained("detr", "RTDETRDecoder", [32, 64, 2, 2, 1, 32]), []
    mapdiff.watch_ultralytics(model, "coco", seen.append)
    workshop.val(model)
    # The objects are 48 to 83 pixels a side in the images, and a third of that in the network.
    metrics = seen[0]["coco"].metrics
    assert [metrics[name] is not None for name in ("APs", "APm", "APl")] == [False, True, False]


def test_images_are_shrunk_to_opencvs_pixels():
    import cv2
    import PIL.Image

    from mapdiff.integrations.models.network import Declared
    from mapdiff.integrations.models.sources import _on_canvas
    from mapdiff.models import placement

    pixels = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    image, where = PIL.Image.fromarray(pixels), placement((64, 48), (32, 24))
    ours = _on_canvas(image, where, (32, 24), Declared(antialias=False))
    assert np.array_equal(ours, cv2.resize(pixels, (32, 24)))


def test_a_loaded_model_is_refused_with_what_to_give():
    from ultralytics import YOLO

    from mapdiff.integrations.models.network import network_of

    with pytest.raises(mapdiff.InputError, match="path of its file"):
        network_of(YOLO("yolo11n.yaml"))
