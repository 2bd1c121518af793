"""Loading a saved model, with what its file declares. Each framework is an optional extra."""

import ast
import contextlib
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.messages import InputError, examples
from mapdiff.integrations.models.network import Declared, Network, fitted_to_input
from mapdiff.io.parsing.files import is_folder

# How each project's own validation runs its models. Both resize with OpenCV, which does not smooth.
_ULTRALYTICS = Declared(grey=114, antialias=False, nms_iou=0.7, clip_before_nms=False)
_YOLOV5 = replace(_ULTRALYTICS, nms_iou=0.6)

_ONNX_TYPES = {"float": "float32", "double": "float64"}


def load_network(path: Path) -> Network:
    """Load a Keras, ONNX or Ultralytics file. Whatever goes wrong is an InputError."""
    loader = _LOADERS.get(path.suffix.lower())
    if is_folder(path) or not loader:
        message = f"{path} is not a model: give a {', '.join(_LOADERS)} or .npz file."
        raise InputError("model", message)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return loader(path)
    except InputError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].split(". ")[0][:300]
        message = f"{path} cannot be loaded ({type(error).__name__}: {reason})."
        raise InputError("model", message) from None


def _framework(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        message = f'This model needs mapdiff\'s extra "{extra}" ({error}).'
        raise InputError("not-installed", message) from None


def _load_keras(path: Path) -> Network:
    if not find_spec("tensorflow"):
        os.environ.setdefault("KERAS_BACKEND", "torch")
    model = _framework("keras", "keras").saving.load_model(path, compile=False, safe_mode=True)
    image = _only_input(model.inputs, path)
    return fitted_to_input(model.predict_on_batch, image.shape, image.dtype, Declared())


def _load_onnx(path: Path) -> Network:
    runtime = _framework("onnxruntime", "onnx")
    runtime.disable_telemetry_events()
    session = runtime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    image = _only_input(session.get_inputs(), path)
    dtype = image.type.removeprefix("tensor(").removesuffix(")")
    return fitted_to_input(
        lambda images: session.run(None, {image.name: images}),
        image.shape,
        _ONNX_TYPES.get(dtype, dtype),
        _declared_in_onnx(session.get_modelmeta().custom_metadata_map, path),
    )


def _only_input(inputs: list[Any], path: Path) -> Any:
    if len(inputs) != 1:
        names = examples(entry.name for entry in inputs)
        raise InputError("model", f"{path} takes {names}, and predict gives only the images.")
    return inputs[0]


def _declared_in_onnx(metadata: Mapping[str, str], path: Path) -> Declared:
    """Read the metadata that Ultralytics' and YOLOv5's exporters write, as Python literals."""
    values = {
        key: ast.literal_eval(metadata[key])
        for key in ("names", "imgsz", "args", "end2end")
        if key in metadata
    }
    if "task" in metadata:
        return _declared_by_ultralytics({**metadata, **values}, path)
    if "names" in values:
        return replace(_YOLOV5, names=_names_in_order(values["names"]))
    return Declared()


def _declared_by_ultralytics(metadata: Mapping[str, Any], path: Path) -> Declared:
    if metadata["task"] != "detect":
        raise InputError(
            "model",
            f"{path} is a model for the task {metadata['task']}, and predict runs only detectors."
            " Save its predictions with val(save_json=True), and give those to `mapdiff compare`.",
        )
    declared = _ULTRALYTICS
    if "names" in metadata:
        declared = replace(declared, names=_names_in_order(metadata["names"]))
    if "imgsz" in metadata:
        height, width = np.broadcast_to(metadata["imgsz"], 2).tolist()
        declared = replace(declared, input_size=(width, height))
    # Older exports do not name their head, but their description names the architecture.
    if re.search("rt-?detr", metadata.get("head") or metadata.get("description", ""), re.I):
        return replace(declared, layout="rt-detr", stretch=True)
    if metadata.get("end2end") or metadata.get("args", {}).get("nms"):
        return replace(declared, layout="final")
    return declared


def _names_in_order(names: Mapping[int, object] | list[object]) -> list[str]:
    return [str(names[index]) for index in range(len(names))]


def _load_ultralytics(path: Path) -> Network:
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    model = _framework("ultralytics", "ultralytics").YOLO(path.absolute())
    torch, module = import_module("torch"), model.model.float().eval()
    # Where its setting `nms` defaults to None, val uses the head that needs NMS if there is one.
    if import_module("ultralytics.utils").DEFAULT_CFG_DICT.get("nms", False) is None:
        module.end2end = False
    metadata = {
        "task": model.task,
        "names": model.names,
        "imgsz": int(np.max(model.overrides.get("imgsz") or 640)),
        "head": type(module.model[-1]).__name__,
        "end2end": getattr(module, "end2end", False),
    }

    def forward(images: Any) -> Any:
        with torch.inference_mode():
            return module(torch.from_numpy(images))[0]

    shape = None, module.yaml.get("channels", 3), None, None
    return fitted_to_input(forward, shape, "float32", _declared_by_ultralytics(metadata, path))


_LOADERS = {
    ".keras": _load_keras,
    ".h5": _load_keras,
    ".hdf5": _load_keras,
    ".onnx": _load_onnx,
    ".pt": _load_ultralytics,
}
