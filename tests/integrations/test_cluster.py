import json
import os
import random
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import mapdiff
from mapdiff.integrations import cluster
from tests.support import FIXTURES

PROTOCOLS = ["coco", "pycocotools", "ultralytics", "voc12,score_tie=listed", "detectron2-voc07"]


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as local,
        Client(local) as connected,
    ):
        yield connected


def sharded(name, write, parquet=False):
    """The case's detections in four shards, with every image spread over them."""
    found = json.loads((FIXTURES / "inputs" / name / "dt.json").read_text())
    random.Random(0).shuffle(found)
    quarters = [found[index::4] for index in range(4)]
    write(
        {f"shards/{i}.jsonl": "\n".join(map(json.dumps, rows)) for i, rows in enumerate(quarters)}
    )
    for index, rows in enumerate(quarters if parquet else []):
        os.remove(f"shards/{index}.jsonl")
        pd.DataFrame(rows).to_parquet(f"shards/{index}.parquet")
    return FIXTURES / "inputs" / name / "gt.json", [row for rows in quarters for row in rows]


def values(comparison):
    return [result.per_class for result in comparison]


@pytest.mark.parametrize("parquet", [False, True])
@pytest.mark.parametrize("name", ["tied-scores", "annotation-id-duplicate", "category-undeclared"])
def test_a_cluster_gives_the_single_process_numbers(client, write, name, parquet):
    labels, found = sharded(name, write, parquet)
    expected = values(mapdiff.compare(mapdiff.load(labels, found), PROTOCOLS))
    assert values(mapdiff.compare_shards(labels, "shards", PROTOCOLS, scheduler=client)) == expected
    assert values(mapdiff.compare(mapdiff.load(labels, "shards"), PROTOCOLS)) == expected


def test_the_command_line_stops_a_mistake_and_takes_its_repair(client, write, run):
    labels, _ = sharded("category-off-by-one", write)
    command = [
        "compare",
        labels,
        "shards",
        "-p",
        "coco",
        "--scheduler",
        client.scheduler.address,
        "--json",
    ]
    repair = run(*command, code=2)["error"]["repair"]
    expected = json.loads(labels.with_name("case.json").read_text())["repaired"]["AP"]
    assert run(*command, *repair)["results"][0]["metrics"]["AP"] == pytest.approx(
        expected, abs=1e-9
    )
    assert run(*command, *repair)["reading"] == run(*command[:5], "--json", *repair)["reading"]
    write({"shards/9.jsonl": '{"image_id": 1, "category_id": 1, "bbox": [1], "score": 1}'})
    assert "9.jsonl, line 1" in run(*command, code=2)["error"]["message"]


def test_a_worker_that_dies_midway_changes_nothing(client, write, monkeypatch):
    labels, found = sharded("tied-scores", write)
    real, mark = cluster._match_images, Path("died").absolute()

    def fatal_once(frame, pieces, protocols, images):
        if images.start and not mark.exists():
            mark.touch()
            os._exit(1)
        return real(frame, pieces, protocols, images)

    monkeypatch.setattr(cluster, "_match_images", fatal_once)
    comparison = mapdiff.compare_shards(labels, "shards", PROTOCOLS, scheduler=client)
    assert mark.exists()
    assert values(comparison) == values(mapdiff.compare(mapdiff.load(labels, found), PROTOCOLS))


def test_a_mistyped_keyword_is_refused_before_a_cluster_starts():
    with pytest.raises(mapdiff.InputError, match="class_names"):
        mapdiff.compare_shards("gt.json", "shards", clas_names=["cat"])
