import pytest

import mapdiff
from mapdiff.analysis.identify.claims import read_claim
from tests.divergence.black_boxes import from_oracle
from tests.support import as_is, case


def yolo_files(folder):
    return [
        folder / "labels",
        folder / "predictions.json",
        "--image-sizes",
        folder / "image_sizes.csv",
    ]


@pytest.mark.parametrize(
    ("text", "metric", "value", "slack"),
    [
        ("AP50=0.946", "AP50", 0.946, 5e-4),
        ("mAP@0.5=94.60%", "AP50", 0.946, 5e-5),
        ("mAP50-95 = 64,4", "AP", 0.644, 5e-4),
        ("AP@[.5:.95]=0.640", "AP", 0.64, 5e-4),
        ("metrics/mAP50(B)=.9", "AP50", 0.9, 5e-2),
        ("map=0.5%", "mAP", 0.005, 5e-4),
        ("AP_small=12", "APs", 0.12, 5e-3),
    ],
)
def test_claims_as_papers_print_them(text, metric, value, slack):
    assert read_claim(text)[:3] == (metric, pytest.approx(value), pytest.approx(slack))


@pytest.mark.parametrize("text", ["0.946", "F1=0.5", "AP=high", "AP=101", "AP=-1"])
def test_a_claim_that_is_none(text):
    with pytest.raises(mapdiff.InputError, match="claim"):
        read_claim(text)


def test_teeth_comes_from_the_old_ultralytics_rules(run, real_data):
    claims = ["--claim", "AP50=0.9459", "--claim", "AP=0.6444"]
    output = run("identify", *yolo_files(real_data / "teeth"), *claims, "--json")
    assert output["matches"][0]["protocol"] == "ultralytics@8.3.0"
    assert "yolov5" in output["matches"][0]["same"]
    assert not output["matches"][0]["exact"]
    run("identify", *yolo_files(real_data / "teeth"), *claims, "--margin", 0, code=1)


def test_voc2007_is_the_11_point_metric(run, real_data):
    files = [real_data / "voc2007" / name for name in ("Annotations", "results")]
    assert (
        run("identify", *files, "--claim", "mAP=53.97", "--json")["matches"][0]["protocol"]
        == "voc07"
    )


def test_surveillance_has_no_match(run, real_data):
    claims = ["--claim", "AP50=0.8004", "--claim", "AP=0.5183"]
    output = run("identify", *yolo_files(real_data / "surveillance"), *claims, "--json", code=1)
    assert output["matches"] == []
    assert output["nearest"]
    assert output["range"]["AP50"][1] < 0.8


def test_a_claim_at_another_threshold(real_data):
    data = mapdiff.load(real_data / "person7/groundtruths", real_data / "person7/detections")
    assert mapdiff.identify(data, "AP30=24.57%").matches[0].protocol == "voc12,iou=0.3"


@pytest.mark.parametrize(
    "hidden", ["coco,min_score=0.25", "ultralytics@8.3.0,min_score=0.5", "coco,cap=1"]
)
def test_a_setting_is_found_from_the_oracles_figures(hidden):
    data = mapdiff.load(*case("random-crowds"))
    figures = from_oracle(mapdiff.evaluate(data, hidden).conventions)(*case("random-crowds"))
    found = mapdiff.identify(data, {name: f"{value:.5f}" for name, value in figures.items()})
    assert found.matches[0].protocol == hidden
    assert found.to_pandas().index[0] == hidden


def test_a_vague_claim_has_many_matches_much_luck_and_a_way_to_settle_it():
    data = mapdiff.load(*mapdiff.demo_files())
    vague, sharp = (
        mapdiff.identify(data, {"AP50": figure}, margin=0) for figure in ("0.77", "0.76950")
    )
    assert len(vague.matches) > 1
    assert vague.luck > 0.5 > 0.1 > sharp.luck
    assert len(set(vague.settle["values"].values())) > 1
    assert vague.plot().png().startswith(b"\x89PNG")


def test_presets_that_the_data_cannot_tell_apart_are_one_match():
    first = mapdiff.identify(as_is(case("half-found")), "AP50=0.5455").matches[0]
    assert first.protocol == "voc07"  # 6/11
    assert {"chainercv-voc07", "padilla-11points"} <= set(first.same)
