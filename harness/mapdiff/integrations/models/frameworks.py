"""A saved model as a function from a batch of images to arrays. Each framework is an extra."""

import ast
import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.data.messages import InputError
from mapdiff.integrations.models.placement import Size
from mapdiff.io.parsing.files import is_folder


@dataclass(frozen=True)
class Network:
    forward: Callable[[Any], Any]  # takes N x height x width x 3, RGB from 0 to 1
    input_size: Size | None = None
    names: list[str] | None = None
    batch: int = 8
    padding: int = 128  # the grey around a letterboxed image


def framework(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            "not-installed", f'This model needs mapdiff\'s extra "{extra}" ({error}).'
        ) from None


def shaped(forward: Callable[[Any], Any], shape: Any, **more: Any) -> Network:
    """From the shape of its input, in which a size that is free is no number."""
    batch, *sides = [side if isinstance(side, int) and side > 0 else None for side in shape]
    if len(sides) != 3 or 3 not in (sides[0], sides[2]):
        raise InputError("model", f"The model takes {tuple(shape)}, not a batch of RGB images.")
    first = sides[2] != 3
    height, width = sides[1:] if first else sides[:2]

    def run(images: Any) -> Any:
        images = np.pad(images, [(0, (batch or len(images)) - len(images)), (0, 0), (0, 0), (0, 0)])
        return forward(np.ascontiguousarray(images.transpose(0, 3, 1, 2)) if first else images)

    return Network(run, (width, height) if width and height else None, batch=batch or 8, **more)


def load_keras(path: Path) -> Network:
    if not find_spec("tensorflow"):
        os.environ.setdefault("KERAS_BACKEND", "torch")
    model = framework("keras", "keras").saving.load_model(path, compile=False, safe_mode=True)
    return shaped(model.predict_on_batch, model.inputs[0].shape)


def load_onnx(path: Path) -> Network:
    runtime = framework("onnxruntime", "onnx")
    runtime.disable_telemetry_events()
    session = runtime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    entry, about = session.get_inputs()[0], session.get_modelmeta().custom_metadata_map
    number = np.float16 if "float16" in entry.type else np.float32
    more: dict[str, Any] = {}
    if "names" in about:  # as Ultralytics exports
        names = ast.literal_eval(about["names"])
        more = {"names": [str(names[index]) for index in range(len(names))], "padding": 114}
    return shaped(
        lambda images: session.run(None, {entry.name: images.astype(number)}), entry.shape, **more
    )


def load_ultralytics(path: Path) -> Network:
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    model, torch = (
        framework("ultralytics", "ultralytics").YOLO(path.absolute()),
        import_module("torch"),
    )
    if model.task != "detect":
        raise InputError(
            "model", f"{path} is a model to {model.task}, and predict takes detectors."
        )
    network, side = model.model.float().eval(), int(np.max(model.overrides.get("imgsz") or 640))

    def run(images: Any) -> Any:
        with torch.inference_mode():
            return network(torch.from_numpy(images).permute(0, 3, 1, 2))[0]

    return Network(
        run, (side, side), [model.names[index] for index in range(len(model.names))], padding=114
    )


LOADERS = {
    ".keras": load_keras,
    ".h5": load_keras,
    ".hdf5": load_keras,
    ".onnx": load_onnx,
    ".pt": load_ultralytics,
}


def load_network(path: Path) -> Network:
    if is_folder(path) or path.suffix.lower() not in LOADERS:
        raise InputError(
            "model", f"{path} is not a model: give a {', '.join(LOADERS)} or .npz file."
        )
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return LOADERS[path.suffix.lower()](path)
    except InputError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].split(". ")[0][:300]
        raise InputError(
            "model", f"{path} cannot be loaded ({type(error).__name__}: {reason})."
        ) from None
