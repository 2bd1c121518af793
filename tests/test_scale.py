"""The routes that only large inputs take give what the plain ones give."""

import json
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mapdiff
from mapdiff import forking
from mapdiff.io import in_processes
from tests import oracle
from tests.geometry.samples import sample
from tests.support import assert_close

# The program itself, with small parts and three workers, saying whether its processes gave the results.
PROGRAM = """
import sys, os
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from mapdiff import forking
from mapdiff.cli import program
from mapdiff.io import in_processes as module
module.LEAST_BYTES, module.CHUNK_BYTES = 1000, 9000
module.available_workers = forking.available_workers = lambda: 3
read = module.read_results
module.read_results = lambda *a: (rows := read(*a), print(bool(rows), file=sys.stderr))[0]
program()
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="mapdiff forks only on Linux")


def in_three_processes(*options):
    command = [sys.executable, "-c", PROGRAM, "compare", "gt.json", "dt.json", "--json", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    return json.loads(done.stdout), done.stderr.startswith("True")


def boxes_sample():
    return [json.loads(path.read_text()) for path in mapdiff.demo_files()]


@on_linux
@pytest.mark.parametrize("geometry", ["box", "mask", "keypoints", "rotated"])
@pytest.mark.parametrize("indent", [None, 1])
def test_decoding_in_processes_changes_nothing(geometry, indent, write, run):
    truth, found = boxes_sample() if geometry == "box" else sample(geometry, 1, 20, 4, 8)
    write({"gt.json": truth, "dt.json": json.dumps(found, indent=indent)})
    assert in_three_processes() == (run("compare", "gt.json", "dt.json", "--json"), True)


@on_linux
@pytest.mark.parametrize(
    "change", [{"note": "}, {" * 20_000}, {"score": "high"}, {"score": float("nan")}]
)
def test_a_cut_in_a_string_or_a_fault_is_left_to_the_plain_reader(change, write, run):
    truth, found = boxes_sample()
    found[400] |= change
    write({"gt.json": truth, "dt.json": found})
    assert in_three_processes() == (
        run("compare", "gt.json", "dt.json", "--json", code=None),
        False,
    )


@on_linux
@pytest.mark.parametrize("change", [{"counts": "11"}, {"counts": "~"}, {"size": [0, 0]}])
def test_a_damaged_mask_is_refused_though_processes_check_them(change, write):
    truth, found = sample("mask", 1, 20, 4, 8)
    found[300]["segmentation"] |= change
    write({"gt.json": truth, "dt.json": found})
    output, _ = in_three_processes()
    assert output["error"]["message"].startswith("dt.json, at [300]: ")


@on_linux
def test_resampling_in_processes_changes_nothing(write, run):
    write(dict(zip(("gt.json", "dt.json"), boxes_sample(), strict=True)))
    options = ["-p", "coco", "--interval", "--resamples", "50"]
    forked, _ = in_three_processes(*options)
    assert forked == run("compare", "gt.json", "dt.json", "--json", *options)


def test_the_library_never_forks_and_threads_may_share_data(monkeypatch):
    monkeypatch.setattr(in_processes, "LEAST_BYTES", 1000)
    monkeypatch.setattr("os.fork", lambda: pytest.fail("it forked"), raising=False)
    data = mapdiff.load(*map(str, mapdiff.demo_files()))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: mapdiff.compare(data).to_dict(), range(8)))
    assert results == [mapdiff.compare(data).to_dict()] * 8
    assert not forking.may_fork()


def crowded_image(count, side):
    rng = np.random.default_rng(0)
    boxes = np.c_[rng.uniform(0, side, (count, 2)), rng.uniform(10, 60, (count, 2))]
    where = {"image_id": 1, "category_id": 1}
    annotations = [
        {**where, "id": i + 1, "bbox": b, "area": b[2] * b[3], "iscrowd": 0}
        for i, b in enumerate(boxes.tolist())
    ]
    found = [
        {**where, "bbox": box, "score": rng.random()}
        for box in (boxes + rng.normal(0, 2, boxes.shape)).tolist()
    ]
    images = [{"id": 1, "width": 5000, "height": 5000}]
    return {
        "images": images,
        "categories": [{"id": 1, "name": "c1"}],
        "annotations": annotations,
    }, found


@pytest.mark.parametrize(
    "protocol", ["voc07", "voc12,backend=coco101", "voc12,backend=trapezoid,tail=ramp"]
)
def test_a_class_with_many_more_hits_than_recall_levels(protocol):
    pair = crowded_image(400, 500)
    result = mapdiff.evaluate(mapdiff.load(*pair), protocol)
    expected = oracle.evaluate(*pair, result.conventions)
    assert_close(result.per_class["c1"], expected.per_class["c1"], 1e-12)


def test_an_image_of_20000_objects_and_detections_takes_little_memory():
    data = mapdiff.load(*crowded_image(20_000, 4000))
    tracemalloc.start()
    result = mapdiff.evaluate(data, "coco,cap=none")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.metrics["AP50"] > 0.9
    assert peak < 64 << 20  # a table of all the pairs would take 3.2 GB
