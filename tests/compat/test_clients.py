"""Real frameworks, unchanged, on mapdiff's classes."""

import pickle
import subprocess
import sys

import faster_coco_eval
import numpy as np
import pycocotools.coco
import pycocotools.cocoeval
import pytest
import torch
import torchmetrics
from torchmetrics.detection import MeanAveragePrecision as Original

import mapdiff
from mapdiff.compat import MeanAveragePrecision, init_as_pycocotools
from mapdiff.compat.run import Run
from tests.compat.scenes import scene
from tests.compat.test_cocoeval import DEMO, evaluator, finished, real
from tests.compat.test_mean_ap import assert_same, tensors
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


@pytest.fixture
def replace_imports(monkeypatch):
    """Calls `init_as_pycocotools` for this test alone, and gives the list of mapdiff's runs."""
    for module, name in (
        (pycocotools.coco, "COCO"),
        (pycocotools.cocoeval, "COCOeval"),
        (faster_coco_eval, "COCOeval_faster"),
    ):
        monkeypatch.setattr(module, name, getattr(module, name))
    runs, start = [], Run.__init__
    monkeypatch.setattr(Run, "__init__", lambda run, *rest: runs.append(run) or start(run, *rest))

    def call():
        init_as_pycocotools()
        return runs

    return call


@pytest.mark.parametrize("backend", ["pycocotools", "faster_coco_eval"])
def test_torchmetrics_own_metric(replace_imports, backend):
    batch = tensors(*scene(np.random.default_rng(5)), masks=True, more=("iscrowd", "area"))
    arguments = {"class_metrics": True, "extended_summary": True, "backend": backend}
    expected = Original(iou_type=("bbox", "segm"), **arguments)(*batch)
    runs = replace_imports()
    assert_same(Original(iou_type=("bbox", "segm"), **arguments)(*batch), expected)
    assert {run.data.geometry for run in runs} == {"box", "mask"}


def test_options_of_faster_coco_eval_that_pycocotools_lacks_are_left_to_it(replace_imports):
    runs = replace_imports()
    truth = faster_coco_eval.COCO(str(mapdiff.demo_files()[0]))
    found = truth.loadRes(str(mapdiff.demo_files()[1]))
    run = finished(faster_coco_eval.COCOeval_faster(truth, found, "bbox", extra_calc=True))
    assert "mIoU" in run.stats_as_dict and not runs


@pytest.mark.parametrize(
    "read", [lambda run: run.extended_metrics, lambda run: run.compute_mIoU()], ids=["f1", "iou"]
)
def test_what_faster_coco_eval_makes_of_its_own_matches(replace_imports, read):
    def value():
        truth = faster_coco_eval.COCO(str(mapdiff.demo_files()[0]))
        found = truth.loadRes(str(mapdiff.demo_files()[1]))
        return read(finished(faster_coco_eval.COCOeval_faster(truth, found, "bbox")))

    expected = value()
    runs = replace_imports()
    assert value() == expected and runs


def test_verify_still_reaches_the_real_tool(replace_imports):
    runs = replace_imports()
    comparison = mapdiff.compare(mapdiff.load(*DEMO), "pycocotools", verify=True)
    assert "pycocotools 2." in str(comparison) and not runs


def test_ultralytics_save_json_evaluation(replace_imports, tmp_path, monkeypatch):
    """A real `val()`, with the untrained network's output replaced by the labels, jittered."""
    from PIL import Image
    from ultralytics import YOLO
    from ultralytics.data import utils
    from ultralytics.models.yolo.detect import DetectionValidator

    for kind in ("images", "labels"):
        (tmp_path / kind).mkdir()
    for index in range(6):
        Image.new("RGB", (200, 120)).save(tmp_path / f"images/{index}.png")
        rows = [f"{index % 2} 0.2 0.5 0.1 0.2", f"1 0.6 0.5 0.{3 + index} 0.5"]
        (tmp_path / f"labels/{index}.txt").write_text("\n".join(rows))
    data = tmp_path / "data.yaml"
    data.write_text(f"path: {tmp_path}\ntrain: images\nval: images\nnames: [a, b]\n")

    class Jittered(DetectionValidator):
        def preprocess(self, batch):
            self.batch = super().preprocess(batch)
            return self.batch

        def postprocess(self, outputs):
            rng, found = np.random.default_rng(0), []
            for index in range(len(self.batch["img"])):
                own = self._prepare_batch(index, self.batch)
                boxes = own["bboxes"] + torch.tensor(rng.normal(0, 1, (2, 4))).float()
                found.append({"bboxes": boxes, "cls": own["cls"], "conf": torch.tensor([0.9, 0.6])})
            return found

        def eval_json(self, stats):
            returned.append(super().eval_json(stats))
            return returned[-1]

    def validate():
        settings = {"imgsz": 96, "plots": False, "workers": 0, "project": tmp_path}
        YOLO("yolov8n.yaml").val(Jittered, data=data, save_json=True, **settings)
        return returned[-1]

    monkeypatch.setattr(utils, "check_font", lambda *_: None)
    returned = []
    expected = validate()
    assert 0.1 < expected["metrics/mAP_small(B)"] < 0.95
    runs = replace_imports()
    assert validate() == pytest.approx(expected, abs=1e-12)
    assert len(runs) == 1


def test_a_lightning_validation_loop(tmp_path):
    import lightning

    preds, target = tensors(*scene(np.random.default_rng(4), images=9))

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.metrics = torchmetrics.MetricCollection([MeanAveragePrecision()], prefix="val/")

        def validation_step(self, images):
            self.metrics.update([preds[i] for i in images], [target[i] for i in images])

        def on_validation_epoch_end(self):
            self.log_dict({k: v for k, v in self.metrics.compute().items() if v.numel() == 1})
            self.metrics.reset()

    quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
    trainer, module = (
        lightning.Trainer(accelerator="cpu", default_root_dir=tmp_path, **quiet),
        Module(),
    )
    for count in (9, 5):
        loader = torch.utils.data.DataLoader(range(count), batch_size=4)
        [logged] = trainer.validate(module, loader, verbose=False)
        expected = Original()(preds[:count], target[:count])
        assert logged["val/map"] == expected["map"] > 0
        assert logged["val/mar_10"] == expected["mar_10"]


RANK = """
import pickle, sys
import torch.distributed as dist
from torchmetrics.utilities.distributed import gather_all_tensors
import mapdiff
from mapdiff.compat import MeanAveragePrecision

rank, folder = int(sys.argv[1]), sys.argv[2]
dist.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=2)
with open(f"{folder}/images", "rb") as file:
    preds, target = (side[rank::2] for side in pickle.load(file))
metrics = [
    MeanAveragePrecision(iou_type=("bbox", "segm"), class_metrics=True),
    MeanAveragePrecision(dist_sync_fn=gather_all_tensors),
    MeanAveragePrecision(),
]
for metric in metrics[: 2 + rank]:  # the last sees nothing on rank 0
    metric.update(preds[:1], target[:1])
    metric.update(preds[1:], target[1:])
values = [metric.compute() for metric in metrics]
with open(f"{folder}/{rank}", "wb") as file:
    pickle.dump((values, len(metrics[0].to_dataset().images)), file)
dist.destroy_process_group()
"""


def test_two_ranks_without_image_ids_or_a_class_list(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    preds, target = tensors(*scene(np.random.default_rng(6), images=9), masks=True)
    preds[0]["labels"] = preds[0]["labels"] + 50  # classes that rank 1 never sees
    (tmp_path / "images").write_bytes(pickle.dumps((preds, target)))
    command = [sys.executable, "-W", "ignore", "-c", RANK]
    ranks = [subprocess.Popen([*command, rank, tmp_path], cwd=ROOT) for rank in "01"]
    try:
        assert [rank.wait(120) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    expected = [
        Original(iou_type=("bbox", "segm"), class_metrics=True)(preds, target),
        Original()(preds, target),
        Original()(preds[1::2], target[1::2]),
    ]
    for rank, own_images in (("0", 5), ("1", 4)):
        values, images = pickle.loads((tmp_path / rank).read_bytes())
        assert images == own_images
        for ours, theirs in zip(values, expected, strict=True):
            assert_same(ours, theirs)


def filled(metric):
    metric.update(*tensors(*DEMO, dtype=torch.float64, more=("iscrowd", "area")))
    return metric


@pytest.mark.parametrize(
    "make",
    [
        lambda: evaluator(*DEMO),
        lambda: filled(MeanAveragePrecision()),
        lambda: filled(mapdiff.Accumulator(keep_boxes=True)),
    ],
    ids=["COCOeval", "MeanAveragePrecision", "Accumulator"],
)
def test_from_a_loop_to_the_verbs(make, tmp_path):
    loop, expected = make(), finished(real(*DEMO)).stats[0]
    assert mapdiff.compare(loop, "coco")[0].metrics["AP"] == pytest.approx(expected, abs=1e-9)
    assert f"{expected:.4f}" in str(mapdiff.explain(loop, "coco", "ultralytics"))
    assert (mapdiff.matches(loop, "coco").to_pandas()["status"] != "fn").sum() == len(DEMO[1])
    mapdiff.check(loop, tmp_path / "baseline.json", update=True)
    assert mapdiff.check(make(), tmp_path / "baseline.json").passed
    mapdiff.report(loop, "coco").save(tmp_path / "report")
    assert f"{expected:.4f}" in (tmp_path / "report" / "index.html").read_text()
