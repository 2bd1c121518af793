"""Other tools and other Ultralytics releases, live."""

import json

import pytest

import mapdiff
from mapdiff.analysis import verify
from mapdiff.divergence.probes import scene, slid
from mapdiff.divergence.scene import Object
from mapdiff.references.releases import install
from tests.geometry.samples import sample
from tests.support import case


@pytest.mark.parametrize(
    "tool",
    [
        *["pycocotools", "torchmetrics", "supervision", "faster-coco-eval", "hotcoco", "lvis"],
        *[f"ultralytics@{release}" for release in ("8.3.0", "8.4.36", "8.4.37", "8.4.190")],
    ],
)
def test_a_preset_and_its_live_tool_never_diverge(tool):
    if tool.startswith("ultralytics") and not tool.endswith("190"):
        install(tool)
    search = mapdiff.diverge(tool, f"live:{tool}", scenes=300, seconds=300)
    assert (search.scene, search.scenes) == (None, 300), search


@pytest.mark.parametrize(
    "tool", ["torchmetrics", "supervision", "faster-coco-eval", "hotcoco", "lvis"]
)
def test_verify_holds_every_metric_of_the_tool_that_a_row_names(tool, monkeypatch):
    monkeypatch.setattr(verify, "ALWAYS", [])
    comparison = mapdiff.compare(mapdiff.load(*case("random-crowds")), tool, verify=True)
    (check,) = comparison.verification.checks
    assert (check.tool, check.status) == (tool, "agrees")
    assert {"AP", "AP50", "AP75", "APs", "APm", "APl"} <= set(check.metrics)


def test_lvis_on_its_own_labels(real_data, monkeypatch):
    monkeypatch.setattr(verify, "ALWAYS", [])
    labels = real_data / "lvis100" / "gt.json"
    truth = mapdiff.load(labels, []).objects
    ids = sorted(image["id"] for image in json.loads(labels.read_text())["images"])
    found = [
        {
            "image_id": ids[truth.image[row - row % 7 // 6 * 40]],
            "category_id": int(truth.label[row - row % 5 // 4 * 9]) + 1,
            "bbox": truth.boxes.xywh()[row] * [1, 1, 1 + row % 9 / 10, 1],
            "score": row * 0.37 % 1,
        }
        for row in range(len(truth))
    ]
    (check,) = mapdiff.compare(mapdiff.load(labels, found), "lvis", verify=True).verification.checks
    assert check.status == "agrees"
    assert 0 < check.metrics["APc"] < 1
    assert 0 < check.metrics["APf"] < 1


def test_two_releases_in_one_run_and_one_that_is_not_there(run, monkeypatch):
    monkeypatch.setattr(verify, "ALWAYS", [])
    run("install", "ultralytics@8.0.0", "ultralytics@8.4.37")
    rows = [word for v in ("8.0.0", "8.4.37", "8.2.1") for word in ("-p", f"ultralytics@{v}")]
    old, new, absent = run("demo", *rows, "--verify", "--json", code=1)["references"]
    assert [(check["version"], check["status"]) for check in (old, new)] == [
        ("8.0.0", "agrees"),
        ("8.4.37", "agrees"),
    ]
    assert old["metrics"]["AP"] > new["metrics"]["AP"] + 0.05
    assert absent["notes"] == ["To check against it: mapdiff install ultralytics@8.2.1"]


def test_an_open_tie_is_reported_and_passes(monkeypatch):
    """The release is made to take the first of equal IoUs, as its unstable sort may."""
    monkeypatch.setattr(verify, "ALWAYS", [])
    install("ultralytics@8.4.37")
    real = verify.Reference.evaluate

    def with_the_other_order(reference, dataset, results):
        answer = real(reference, dataset, results)
        flipped = {**dataset, "annotations": dataset["annotations"][::-1]}
        answer.metrics = real(reference, flipped, results).with_ties_settled
        return answer

    monkeypatch.setattr(verify.Reference, "evaluate", with_the_other_order)
    data = mapdiff.load(*scene(slid(0, 40), slid(20, 0)).to_coco())
    verification = mapdiff.compare(data, "ultralytics@8.4.37", verify=True).verification
    assert (verification.checks[0].status, verification.passed) == ("open-tie", True)
    assert verification.checks[0].distance > 0.1


def test_install_takes_only_a_release_number(run):
    assert "ultralytics@8.3.0" in run("install", "ultralytics@../x", code=2)


def test_lvis_drops_an_object_without_area_before_it_looks_ids_up():
    # The first is dropped, and so does not become a second copy of the last. One of two is found:
    # 51 of the 101 recall levels.
    objects = [
        Object((0, 10, 0, 50), id=1),
        Object((0, 0, 20, 20), id=2),
        Object((30, 0, 40, 20), id=1),
    ]
    data = mapdiff.load(*scene(objects, [(0, 0, 20, 20)]).to_coco(), as_is=True)
    assert mapdiff.evaluate(data, "lvis").metrics["AP50"] == pytest.approx(51 / 101)


def test_a_deleted_crowd_takes_no_object_with_it_that_shares_its_id():
    objects = [Object((0, 0, 20, 20), id=1), Object((50, 0, 20, 20), crowd=True, id=1)]
    data = mapdiff.load(*scene(objects, [(0, 0, 20, 20)]).to_coco(), as_is=True)
    assert mapdiff.evaluate(data, "lvis").metrics["AP50"] == pytest.approx(1)


@pytest.mark.parametrize("geometry", ["mask", "keypoints"])
def test_a_default_row_asks_for_no_tool_on_any_geometry(geometry, monkeypatch):
    monkeypatch.setattr(verify, "ALWAYS", ["pycocotools"])
    monkeypatch.setattr(verify.Reference, "is_missing", True)
    data = mapdiff.load(*sample(geometry, 0), geometry=geometry)
    verification = mapdiff.compare(data, verify=True).verification
    assert [(check.tool, check.required) for check in verification.checks] == [
        ("pycocotools", False)
    ]
    assert verification.passed
