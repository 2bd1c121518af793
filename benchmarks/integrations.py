"""Running a model, and scoring on a Dask cluster."""

import json
from functools import partial

import numpy as np
from PIL import Image

import mapdiff


def save_model(path, rng):
    """An ONNX network of one layer with a YOLOv3 head for 80 classes, so that mapdiff's share shows."""
    import onnx
    from onnx import helper, numpy_helper

    weights, bias = rng.normal(0, 1, (255, 3, 1, 1)), np.full((3, 85), -6.0)
    bias[:, :4], bias[:, 5:8] = 0, 0
    pool = {"kernel_shape": [32, 32], "strides": [32, 32]}
    graph = helper.make_graph(
        [
            helper.make_node("AveragePool", ["image"], ["cells"], **pool),
            helper.make_node("Conv", ["cells", "weights", "bias"], ["head"]),
        ],
        "one layer",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 416, 416])],
        [helper.make_tensor_value_info("head", onnx.TensorProto.FLOAT, [1, 255, 13, 13])],
        [
            numpy_helper.from_array(weights.astype(np.float32), "weights"),
            numpy_helper.from_array(bias.ravel().astype(np.float32), "bias"),
        ],
    )
    opset = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opset, ir_version=8), path)


def predict(bench):
    rng, (gt, _) = np.random.default_rng(bench.seed), bench.workload("coco", 0.1)
    model, anchors, images = (bench.folder / name for name in ("a.onnx", "anchors.txt", "images"))
    save_model(model, rng)
    anchors.write_text("30,30, 70,70, 150,150")
    images.mkdir()
    for record in json.loads(gt.read_text())["images"]:
        patches = Image.fromarray(rng.integers(0, 256, (12, 16, 3), np.uint8))
        patches.resize((record["width"], record["height"])).save(images / record["file_name"])

    def read_images():
        for path in images.iterdir():
            Image.open(path).resize((416, 312), Image.Resampling.BILINEAR)

    options = ["--images", images, "--anchors", anchors, "--out", bench.folder / "found.json"]
    times = bench.best(
        {
            "read": read_images,
            "command": bench.command("predict", model, gt, *options, "--json"),
            "python": partial(mapdiff.predict, model, gt, images=images, anchors=anchors),
        },
        2,
    )
    yield "Time over that of Pillow reading and resizing the images", "Command line", "Python"
    label = "`predict` with a network of one layer, on 500 images"
    yield label, times["command"] / times["read"], times["python"] / times["read"]


def dask(bench):
    (gt, dt), shards = bench.workload("coco"), bench.folder / "shards"
    shards.mkdir()
    results = json.loads(dt.read_text())
    for index in range(8):
        lines = map(json.dumps, results[index::8])
        (shards / f"{index}.jsonl").write_text("\n".join(lines))
    words = ["compare", gt, shards, "-p", "coco", "--json"]
    jobs = {
        "command": bench.command(*words),
        "command on a cluster": bench.command(*words, "--scheduler", "local"),
        "python": lambda: mapdiff.compare(mapdiff.load(gt, shards), "coco"),
        "python on a cluster": partial(mapdiff.compare_shards, gt, shards, "coco"),
    }
    times = bench.best(jobs, 2)
    yield "Time over that without a cluster", "Command line", "Python"
    ratios = (times[f"{name} on a cluster"] / times[name] for name in ("command", "python"))
    yield "`coco` in 8 shards on a local Dask cluster, with its start", *ratios
