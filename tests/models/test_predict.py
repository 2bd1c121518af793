import json
import os
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mapdiff
from mapdiff.data.boxes import Boxes
from tests.models.heads import ANCHORS, dataset, encode, scattered
from tests.support import FIXTURES, assert_close, codes

RUNS = FIXTURES / "yolo-runs"
PREDICT = ["gt.json", "--anchors", "anchors.txt", "--out", "dt.json", "-p", "coco", "--json"]
# The networks below find a square of one pure colour that fills a cell of the coarsest grid.
CELL_ANCHORS = "4,4, 5,5, 6,6, 8,8, 9,9, 10,10, 32,32, 40,40, 50,50"


def coarse_layer():
    weights, bias = np.zeros((3, 24), np.float32), np.zeros(24, np.float32)
    bias[[4, 12, 20]] = -90
    weights[:, 4], bias[4] = -80, 110  # one channel lit gives 30, and grey or white far less
    weights[[0, 1, 2], [5, 6, 7]], bias[5:8] = 40, -30
    return weights, bias


@pytest.fixture
def squares(write):
    """Letterboxed into 128 x 128, each image halves in size and is padded by 32 on two sides."""
    images, objects = [(256, 128), (128, 256)] * 5, []
    Path("images").mkdir()
    for index, size in enumerate(images):
        label, x, y = index % 3, 64 * (index % 2), 64 * (index // 5)
        image = Image.new("RGB", size, "white")
        image.paste(("red", "lime", "blue")[label], (x, y, x + 64, y + 64))
        image.save(f"images/i{index}.png")
        objects.append([(label, x, y, 64, 64)])
    write({"gt.json": dataset(images, objects), "anchors.txt": CELL_ANCHORS})


def keras_model():
    os.environ.setdefault("KERAS_BACKEND", "torch")
    import keras

    image, heads = keras.Input((128, 128, 3)), []
    for stride in (32, 16, 8):
        layer = keras.layers.Conv2D(24, 1)
        heads.append(layer(keras.layers.AveragePooling2D(stride)(image)))
        weights, bias = coarse_layer()
        layer.set_weights(
            [weights[None, None] * (stride == 32), bias if stride == 32 else bias * 0 - 90]
        )
    return keras, keras.Model(image, heads)


@pytest.mark.parametrize("suffix", ["keras", "h5"])
def test_a_keras_model_goes_through_to_a_report(squares, run, suffix):
    keras_model()[1].save(f"model.{suffix}")
    output = run("predict", f"model.{suffix}", *PREDICT, "--images", "images", "--report", "out")
    assert output["results"][0]["metrics"]["AP"] == 1
    speed = Path("out/speed_benchmark.txt").read_text(encoding="utf-8")
    assert all(
        word in speed
        for word in ("images a second", "load", "forward", "decode", "NMS", "evaluate")
    )
    assert Path("out/index.html").exists()
    first = json.loads(Path("dt.json").read_text())[0]
    assert (first["image_id"], first["category_id"], first["bbox"]) == (10, 3, [0, 0, 64, 64])


@pytest.mark.parametrize("suffix", ["keras", "h5"])
def test_keras_safe_mode_stays_on(squares, run, suffix):
    keras, _ = keras_model()
    image = keras.Input((128, 128, 3))
    keras.Model(image, keras.layers.Lambda(lambda x: x * 2)(image)).save(f"model.{suffix}")
    error = run("predict", f"model.{suffix}", *PREDICT, "--images", "images", code=2)["error"]
    assert (error["code"], "Lambda" in error["message"]) == ("model", True)


def test_an_onnx_model_goes_through_to_a_report(squares, run):
    import onnx
    from onnx import helper, numpy_helper

    weights, bias = coarse_layer()
    nodes = [
        helper.make_node(
            "AveragePool", ["image"], ["cells"], kernel_shape=[32, 32], strides=[32, 32]
        ),
        helper.make_node("Conv", ["cells", "weights", "bias"], ["head"]),
    ]
    ends = [
        [helper.make_tensor_value_info(n, 1, s)]
        for n, s in (("image", [3, 3, 128, 128]), ("head", [3, 24, 4, 4]))
    ]
    constants = [
        numpy_helper.from_array(weights.T[..., None, None].copy(), "weights"),
        numpy_helper.from_array(bias, "bias"),
    ]
    graph = helper.make_graph(nodes, "squares", *ends, constants)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8),
        "model.onnx",
    )
    Path("anchors.txt").write_text("32,32, 40,40, 50,50")
    output = run("predict", "model.onnx", *PREDICT, "--images", "images", "--report", "out")
    assert (output["results"][0]["metrics"]["AP"], Path(output["page"]).exists()) == (1, True)

    Path("images/i4.png").write_bytes(Path("images/i4.png").read_bytes()[:99])
    before = Path("dt.json").read_text()
    assert (
        "i4.png"
        in run("predict", "model.onnx", *PREDICT, "--images", "images", code=2)["error"]["message"]
    )
    assert Path("dt.json").read_text() == before


def test_an_ultralytics_model_gives_the_boxes_of_its_own_predictor(write):
    import torch
    from ultralytics import YOLO

    torch.manual_seed(0)
    model = YOLO("yolov8n.yaml")
    for branch in model.model.model[-1].cv3:  # so that the scores differ, and few pass
        branch[-1].bias.data = torch.linspace(-1, -40, 80) + torch.rand(80)
    model.save("model.pt")
    Path("images").mkdir()
    Image.effect_noise((32, 32), 50).convert("RGB").save("images/i0.png")
    truth = dataset([(32, 32)], [[(0, 0, 0, 9, 9)]], range(80))
    ours = mapdiff.predict(
        "model.pt",
        truth,
        images="images",
        input_size=32,
        min_score=0.1,
        nms=1,
        single_label=True,
        as_is=True,
    )
    theirs = (
        YOLO("model.pt").predict("images/i0.png", imgsz=32, conf=0.1, iou=1, verbose=False)[0].boxes
    )
    assert len(theirs) == len(ours.data.detections) > 0
    np.testing.assert_allclose(
        *(np.sort(b, axis=0) for b in (ours.data.detections.boxes.xyxy(), theirs.xyxy)), atol=1e-3
    )


@pytest.fixture
def saved(write):
    def save(count=4, network=(96, 96)):
        rng, images = np.random.default_rng(0), [(200, 150)] * count
        heads, objects = zip(
            *(encode(scattered(rng, size, 3), size, network, 3) for size in images), strict=True
        )
        arrays = {f"head{scale}": np.float32([own[scale] for own in heads]) for scale in range(3)}
        np.savez_compressed("heads.npz", image_id=np.arange(count) + 10, **arrays)
        write(
            {
                "gt.json": dataset(images, objects),
                "anchors.txt": ", ".join(map(str, ANCHORS.ravel())),
            }
        )
        return objects

    return save


def test_classes_join_by_name_and_the_rest_are_dropped(saved, run, write):
    objects = saved()
    write({"names.txt": "c3\nunicorn\nC9\n"})
    output = run("predict", "heads.npz", *PREDICT, "--class-names", "names.txt")
    assert [metrics["AP"] for metrics in output["results"][0]["per_class"].values()] == [1, 0, 1]
    assert output["findings"][codes(output).index("category-unknown")]["count"] == sum(
        row[0] == 1 for own in objects for row in own
    )
    assert (
        run("compare", "gt.json", "dt.json", "-p", "coco", "--json")["results"] == output["results"]
    )


def test_memory_stays_flat(saved):
    def peak(count):
        saved(count, (416, 416))
        tracemalloc.start()
        mapdiff.predict("heads.npz", "gt.json", anchors=ANCHORS)
        return (tracemalloc.get_traced_memory()[1], tracemalloc.stop())[0]

    peak(2)
    assert peak(100) < 1.5 * peak(10)  # a hundred images' heads are 34 MB


def test_a_sweep_takes_one_forward_pass(squares):
    calls = []

    def network(images):  # a box, and a weaker one that overlaps it by 0.6
        calls.append(len(images))
        return np.tile(
            [[[16, 48, 32, 32, 0.9, 1, 0, 0], [24, 48, 32, 32, 0.3, 1, 0, 0]]], (len(images), 1, 1)
        )

    truth = dataset([(256, 128)], [[(0, 0, 0, 64, 64), (0, 16, 0, 64, 64)]])
    grid = mapdiff.sweep(
        network,
        truth,
        "voc12",
        confidences=[0.1, 0.5],
        nms=[0.5, 0.7],
        images="images",
        input_size=128,
    )
    assert (grid.values, calls) == ([[[0.5, 0.5], [1.0, 0.5]]], [1])
    assert grid.plot().png().startswith(b"\x89PNG")


def test_a_uint8_model_is_given_bytes(squares):
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    weights, bias = coarse_layer()
    nodes = [
        helper.make_node("Cast", ["image"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node(
            "AveragePool", ["floats"], ["cells"], kernel_shape=[32, 32], strides=[32, 32]
        ),
        helper.make_node("Conv", ["cells", "weights", "bias"], ["head"]),
    ]
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, [1, 3, 128, 128])
    head = helper.make_tensor_value_info("head", TensorProto.FLOAT, [1, 24, 4, 4])
    constants = [
        numpy_helper.from_array(weights.T[..., None, None].copy() / 255, "weights"),
        numpy_helper.from_array(bias, "bias"),
    ]
    graph = helper.make_graph(nodes, "squares", [image], [head], constants)
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "model.onnx")
    anchors = [(32, 32), (40, 40), (50, 50)]
    prediction = mapdiff.predict("model.onnx", "gt.json", images="images", anchors=anchors)
    assert mapdiff.evaluate(prediction.data).metrics["AP"] == 1


def always(rows):
    return lambda images: np.tile(np.array(rows, float), (len(images), 1, 1))


def test_final_boxes_are_suppressed_only_on_request(squares):
    network = always([[32, 32, 64, 64, 0.9, 0], [34, 32, 66, 64, 0.8, 0], [0] * 6])  # IoU 30/34
    options = {"images": "images", "input_size": 128, "as_is": True}
    runs = [mapdiff.predict(network, "gt.json", nms=iou, **options) for iou in (None, 0.7)]
    assert [len(run.data.detections) for run in runs] == [20, 10]
    assert mapdiff.sweep(network, "gt.json", "coco", **options).nms == [None]


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ([0.5, 0.5, 0.2, 0.2, 0.9, 0], {}, "boxes are fractions"),
        ([0, 32, 32, 64, 0.9, 7], {}, "gives the class 7"),
        ([0, 32, 32, 64, 0.9, 0], {"class_names": ["cat", "dog", "cow"]}, "No class of the model"),
        ([0, 32, 32, 64, 0.9, 0], {"across_classes": True}, "--across-classes without --nms"),
        ([0, 32, 32, 64, 0.9, 0], {"images": None}, "Give the images' folder"),
    ],
)
def test_what_would_be_misread_is_refused(squares, row, options, message):
    with pytest.raises(mapdiff.InputError, match=message):
        mapdiff.predict(always([row]), "gt.json", **{"images": "images", **options})


def test_an_assumed_input_size_is_a_finding(squares):
    network = always([[0, 32, 32, 64, 0.9, 0]])
    prediction = mapdiff.predict(network, "gt.json", images="images", as_is=True)
    assert "input-size-assumed" in codes(prediction.data)


def test_saved_detections_read_back_against_labels_that_have_no_ids(squares, write):
    rows = ["image,class,xmin,ymin,xmax,ymax", "i0.png,zebra,0,0,64,64", "i0.png,ant,128,0,192,64"]
    write({"labels.csv": "\n".join(rows)})
    network = always([[0, 32, 32, 64, 0.9, 0], [64, 32, 96, 64, 0.8, 1]])
    prediction = mapdiff.predict(
        network, "labels.csv", images="images", input_size=128, class_names=["zebra", "ant"]
    )
    prediction.save("dt.json")
    for data in (prediction.data, mapdiff.load("labels.csv", "dt.json")):
        assert mapdiff.evaluate(data).metrics["AP"] == 1


def test_a_sweep_of_saved_detections(run):
    folder = FIXTURES / "inputs"
    output = run(
        "sweep",
        folder / "clean/gt.json",
        folder / "clean/dt.json",
        "-p",
        "coco",
        "--confidence",
        "0,0.5",
        "--json",
    )
    expected = [
        json.loads((folder / n / "case.json").read_text())["expect"]["AP"]
        for n in ("clean", "score-threshold")
    ]
    assert [cell["value"] for cell in output["cells"]] == pytest.approx(expected, abs=1e-9)
    assert "needs a model" in run("sweep", *mapdiff.demo_files(), "--nms", "0.5", code=2)


def real_run(release, **options):
    data = mapdiff.load(
        RUNS / "labels",
        RUNS / release / "predictions.json",
        image_sizes=RUNS / "image_sizes.csv",
        **options,
    )
    return data, json.loads((RUNS / release / "printed.json").read_text())


@pytest.mark.parametrize("release", ["8.3.0", "8.4.36", "8.4.37", "8.4.190"])
def test_saved_files_give_what_a_whole_real_val_printed(release):
    data, printed = real_run(release, units="val:96" if release in ("8.4.36", "8.4.37") else None)
    if release == "8.3.0":
        # It put labels half an input pixel off where the padding was odd, and stretched them too.
        size = data.images.size[:, data.objects.image]
        resized = np.ceil(size * (96 / size.max(axis=0)))
        values = data.objects.boxes.values + np.vstack([resized % 2 / 2 * size / resized, 0 * size])
        boxes = Boxes(values * np.tile(resized / size / (resized / size)[1], (2, 1)))
        data = replace(data, objects=replace(data.objects, boxes=boxes))
    metrics = mapdiff.evaluate(data, f"ultralytics@{release}").metrics
    assert_close(
        metrics, {name: printed[name] for name in ("P", "R", "AP50")}, 1e-5
    )  # scores have five decimals
    # From 8.3.168, clipping on saving may flip a verdict or two, each 1/2790 of the objects and thresholds.
    assert metrics["AP"] == pytest.approx(
        printed["AP"], abs=1e-5 if release == "8.3.0" else 2 / 2790
    )
    assert codes(data) == []


def test_the_old_releases_stretch_is_the_whole_difference_between_saved_boxes():
    old, mended, new = (
        real_run(*a, **k)[0].detections
        for a, k in ((["8.4.37"], {}), (["8.4.37"], {"units": "val:96"}), (["8.4.190"], {}))
    )
    inside = (new.boxes.far[0] < 0.98 * real_run("8.4.190")[0].images.size[0, new.image]) & (
        old.score == new.score
    )
    assert inside.mean() > 0.5
    assert np.abs(old.boxes.values - new.boxes.values)[:, inside].max() > 1
    assert np.abs(mended.boxes.values - new.boxes.values)[:, inside].max() < 0.002


@pytest.mark.parametrize("release", ["8.3.0", "8.4.36", "8.4.37", "8.4.190"])
def test_identify_allows_for_what_saving_does(release):
    data, printed = real_run(release)
    first = mapdiff.identify(
        data, {name: f"{printed[name]:.4f}" for name in ("AP50", "AP")}
    ).matches[0]
    expected, found = (
        mapdiff.evaluate(data, f"ultralytics@{release}").conventions,
        first.result.conventions,
    )
    assert (found.tail, found.match, found.min_score) == (expected.tail, expected.match, None)


def test_the_heat_map_knows_that_a_lower_miss_rate_is_better():
    data = mapdiff.load(*mapdiff.demo_files())
    sweep = mapdiff.sweep(data, protocols="v1,headline=miss-rate", confidences=[0, 0.9])
    ((low, high),) = sweep.values[0]
    shades = sweep.plot().axes[0].images[0].get_array()
    assert high > low
    assert shades.tolist() == [[0, pytest.approx(100 * (high - low))]]
