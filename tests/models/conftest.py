"""A tiny Ultralytics model, trained once, and the pictures that it is validated on."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

SIDE = 64
BACKBONE = [[-1, 1, "Conv", layer] for layer in ([8, 3, 2], [16, 3, 2], [32, 3, 2], [32, 3, 1])]


def draw_split(folder, split, count, side, rng):
    """Each picture has a dark or a grey rectangle in its left half and in its right."""
    for kind in ("images", "labels"):
        Path(folder, kind, split).mkdir(parents=True)
    for index in range(count):
        image, lines = Image.new("RGB", (side, side), "white"), []
        for left in (0, side // 2):
            width, height = rng.integers(side // 4, side * 7 // 16, 2)
            x, y = left + rng.integers(side // 2 - width), rng.integers(side - height)
            label = rng.integers(2)
            image.paste(("black", "#999")[label], (x, y, x + width, y + height))
            box = np.array([x + width / 2, y + height / 2, width, height]) / side
            lines.append(" ".join(map(str, [label, *box])))
        image.save(folder / f"images/{split}/{index}.png")
        (folder / f"labels/{split}/{index}.txt").write_text("\n".join(lines))


class Workshop:
    """Builds, exports and validates small models in one folder."""

    def __init__(self, folder):
        self.folder, self.data = folder, folder / "data.yaml"
        self.common = {"data": self.data, "imgsz": SIDE, "workers": 0, "plots": False}
        self.common |= {"project": folder / "runs", "device": "cpu", "verbose": False}

    def untrained(self, name, head, arguments, task="detect", **more):
        import torch
        from ultralytics import RTDETR, YOLO

        file = self.folder / f"{name}.yaml"
        head_layer = [[3], 1, head, ["nc", *arguments]]
        file.write_text(yaml.dump({"nc": 2, "backbone": BACKBONE, "head": [head_layer], **more}))
        torch.manual_seed(0)
        return RTDETR(str(file)) if head == "RTDETRDecoder" else YOLO(file, task=task)

    def export(self, weights, name, **settings):
        from ultralytics import YOLO

        file = YOLO(weights).export(format="onnx", simplify=False, imgsz=SIDE, **settings)
        return Path(file).rename(self.folder / f"{name}.onnx")

    def saved(self, model, name):
        model.save(self.folder / f"{name}.pt")
        return self.folder / f"{name}.pt"

    def val(self, model, **settings):
        """Ultralytics' own metrics. With rect=False it pads to the square, as `predict` does."""
        return model.val(**self.common, rect=False, **settings).box


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    import torch
    from ultralytics.data import utils

    folder, rng = tmp_path_factory.mktemp("yolo-data"), np.random.default_rng(0)
    draw_split(folder, "train", 32, SIDE, rng)
    draw_split(folder, "val", 12, 3 * SIDE, rng)  # so that the way of shrinking them matters
    splits = {"train": "images/train", "val": "images/val"}
    (folder / "data.yaml").write_text(
        yaml.dump({"path": str(folder), **splits, "names": ["dark", "grey"]})
    )
    threads = torch.get_num_threads()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(utils, "check_font", lambda *_: None)  # it would download one
        patch.setattr("ultralytics.utils.torch_utils.NUM_THREADS", 1)
        yield Workshop(folder)
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def weights(workshop):
    """A model with both of YOLO26's heads: one that needs NMS, and one that gives final boxes."""
    model = workshop.untrained("tiny", "Detect", [], end2end=True, reg_max=4)
    plain = dict.fromkeys(["mosaic", "hsv_h", "hsv_s", "hsv_v", "scale", "translate"], 0)
    learning = {"optimizer": "Adam", "lr0": 0.02, "warmup_epochs": 0, "batch": 8, "nbs": 8}
    model.train(**workshop.common, **plain, **learning, epochs=25, val=False, amp=False)
    return Path(model.trainer.last)
