import json
import re

import numpy as np
import pytest

import mapdiff
from mapdiff.analysis.identify import search
from mapdiff.analysis.identify.claims import read_claim
from mapdiff.analysis.identify.luck import chance_of_luck
from tests import oracle
from tests.geometry.samples import sample
from tests.support import FIXTURES, as_is, case, clean_pair


def oracles_claims(pair, protocol, names=("AP", "AP50")):
    metrics = oracle.evaluate(*pair, mapdiff.evaluate(as_is(pair), protocol).conventions).metrics
    return {name: f"{metrics[name]:.5f}" for name in names}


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
        ("MR-2=7.58", "MR", 0.0758, 5e-5),
        ("AP_hard=0.88", "AP/hard", 0.88, 5e-3),
        ("recall@0.25=90%", "R@0.25", 0.9, 5e-3),
    ],
)
def test_claims_as_papers_print_them(text, metric, value, slack):
    assert read_claim(text)[:3] == (metric, pytest.approx(value), pytest.approx(slack))


@pytest.mark.parametrize("text", ["0.946", "F1=0.5", "AP=high", "AP=101", "AP=-1"])
def test_a_claim_that_is_none(text):
    with pytest.raises(mapdiff.InputError, match="claim"):
        read_claim(text)


def test_two_claims_for_one_metric_are_refused():
    with pytest.raises(mapdiff.InputError, match="one claim for each metric"):
        mapdiff.identify(as_is(case("half-found")), ["AP50=0.505", "mAP@0.5=0.75"])


def test_teeth_comes_from_the_old_ultralytics_rules_within_the_margin_for_saving(real_data):
    folder = real_data / "teeth"
    saved = mapdiff.load(*yolo_files(folder)[:2], image_sizes=folder / "image_sizes.csv")
    claims = {"AP50": "0.9459", "AP": "0.6444"}
    found = mapdiff.identify(saved, claims)
    first = found.matches[0]
    assert (found.verdict, first.protocol, first.within) == ("match", "ultralytics@8.3.0", "margin")
    assert ("yolov5" in first.same, first.exact) == (True, False)
    assert f"AP {first.result.metrics['AP']:.4f}" in " ".join(repr(found).split()[:15])

    converted = mapdiff.identify(mapdiff.load(*mapdiff.to_coco(saved)), claims)
    assert converted.margin == 0
    assert "ultralytics@8.3.0" not in [match.protocol for match in converted.matches]


def test_a_stated_margin_holds_for_any_files():
    """With the ramp, one of two objects found gives 0.75."""
    data = as_is(case("half-found"))
    first = mapdiff.identify(data, "AP50=0.7520", margin=0.003).matches[0]
    assert (first.protocol, first.within) == ("ultralytics@8.3.0", "margin")


@pytest.mark.parametrize("margin", [None, 0.003])
def test_a_tool_that_scores_the_saved_file_gets_no_margin(write, margin):
    """One of two objects is found, which is 6/11 = 0.54545 under voc07: near 0.5460, but not it."""
    write({"labels/a.txt": "0 0.2 0.2 0.2 0.2\n0 0.7 0.7 0.2 0.2\n"})
    write({"found/a.txt": "0 0.2 0.2 0.2 0.2 0.9\n"})
    data = mapdiff.load("labels", "found", image_sizes="100x100")
    assert data.reading.saved_by_yolo
    assert mapdiff.identify(data, "AP50=0.5455", margin).matches[0].protocol == "voc07"
    near = mapdiff.identify(data, "AP50=0.5460", margin).matches
    assert "voc07" not in [name for match in near for name in (match.protocol, *match.same)]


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
    assert output["verdict"] == "none"


def test_a_claim_at_another_threshold(real_data):
    data = mapdiff.load(real_data / "person7/groundtruths", real_data / "person7/detections")
    assert mapdiff.identify(data, "AP30=24.57%").matches[0].protocol == "voc12,iou=0.3"


@pytest.mark.parametrize(
    "hidden",
    ["coco,cap=1", "ultralytics@8.3.0,min_score=0.5", "coco,any_class=yes"],
)
def test_a_setting_is_found_from_the_oracles_figures(hidden):
    data = mapdiff.load(*case("random-crowds"))
    found = mapdiff.identify(data, oracles_claims(case("random-crowds"), hidden))
    assert (found.verdict, found.matches[0].protocol) == ("match", hidden)
    assert found.to_pandas().index[0] == hidden


def test_a_vague_claim_has_many_matches_much_luck_and_a_way_to_settle_it():
    data = mapdiff.load(*mapdiff.demo_files())
    vague = mapdiff.identify(data, {"AP50": "0.77"})
    assert len(vague.matches) > 1
    assert vague.luck > 0.5
    assert len(set(vague.settle["values"].values())) > 1
    assert vague.plot().png().startswith(b"\x89PNG")


def test_presets_that_the_data_cannot_tell_apart_are_one_match():
    first = mapdiff.identify(as_is(case("half-found")), "AP50=0.5455").matches[0]
    assert first.protocol == "voc07"  # 6/11
    assert {"chainercv-voc07", "padilla-11points"} <= set(first.same)


def test_luck_is_the_share_of_nearby_figures_that_are_accepted():
    """Within 0.49 to 0.51: 0.495 to 0.498 in two overlapping parts, and 0.509 to the edge."""
    low, high = np.array([[[0.495], [0.496], [0.509], [0.7]], [[0.497], [0.498], [0.52], [0.8]]])
    assert chance_of_luck(np.array([0.5]), low, high) == pytest.approx(0.004 / 0.02)


def test_a_made_up_figure_is_inconclusive(run, real_data):
    files = [real_data / "yolact100" / name for name in ("gt.json", "base.json")]
    text = " ".join(run("identify", *files, "--claim", "AP50=55.4", "--percent").split())
    assert re.search(r"Inconclusive\. .* would settle it\. .* 55\.\d\d ", text)
    assert "margin" not in text


def test_a_figure_among_the_orders_of_ties_is_accepted(run, real_data):
    """DOTA_devkit prints 0.71488 here, and 0.71458 with its sort made stable."""
    files = [real_data / "dota4" / name for name in ("labelTxt", "results")]
    first = run("identify", *files, "--claim", "mAP=71.49", "--json")["matches"][0]
    assert (first["protocol"], first["within"], first["exact"]) == ("dota", "ties", False)
    assert "voc07" in first["same"]
    low, high = first["tie_range"]["AP50"]
    assert low <= 0.71458 < 0.71488 <= high + 5e-6


def test_ties_widen_only_the_tools_that_leave_them_open():
    """A false positive and a true one share a score: the exact area is 0.5 or 1."""
    truth, rows = case("half-found")
    truth = {**truth, "annotations": truth["annotations"][:1]}
    hit = {**rows[0], "bbox": truth["annotations"][0]["bbox"], "score": 0.9}
    found = mapdiff.identify(
        as_is((truth, [{**hit, "bbox": [300, 300, 9, 9]}, hit])), "AP50=0.8123"
    )
    names = {name for match in found.matches for name in [match.protocol, *match.same]}
    assert (found.verdict, "voc12" in names, "cartucho" in names) == ("inconclusive", True, False)


def test_crowdposes_scale_is_found_among_the_conventions(run, real_data):
    sigmas = "0.079,0.079,0.072,0.072,0.062,0.062,0.107,0.107,0.087,0.087,0.089,0.089,0.079,0.079"
    files = [real_data / "crowdpose" / name for name in ("gt.json", "dt.json")]
    claims = ["--claim", "AP=0.7877", "--claim", "AP50=0.9881"]
    output = run("identify", *files, *claims, "--sigmas", sigmas, "--json")
    assert [match["protocol"] for match in output["matches"]][:2] == ["crowdpose", "coco,oks=box"]
    for match in output["matches"]:  # the signature alone brings the number back
        (result,) = run("compare", *files, "-p", match["signature"], "--json")["results"]
        assert result["metrics"]["AP"] == pytest.approx(0.7877, abs=5e-5)


@pytest.mark.parametrize(
    ("field", "option"), [("category_id", "only_classes"), ("image_id", "only_images")]
)
def test_the_classes_or_images_that_have_detections_are_tried(field, option):
    truth, rows = clean_pair()
    kept = sorted({row[field] for row in rows})[::2]
    rows = [row for row in rows if row[field] in kept]
    scored = {**truth, "annotations": [a for a in truth["annotations"] if a[field] in kept]}
    claims = oracles_claims((scored, rows), "coco")
    found = mapdiff.identify(as_is((truth, rows)), claims)
    assert (found.verdict, found.matches[0].protocol) == ("match", "coco")
    selection = found.to_dict()["matches"][0][option]
    again = mapdiff.evaluate(mapdiff.load(truth, rows, as_is=True, **{option: selection}))
    assert (len(selection), f"{again.metrics['AP']:.5f}") == (len(kept), claims["AP"])


def test_slices_are_tried_on_request():
    truth, rows = clean_pair()
    ids = [image["id"] for image in truth["images"]][:5]
    night = {**truth, "annotations": [a for a in truth["annotations"] if a["image_id"] in ids]}
    claims = oracles_claims((night, [row for row in rows if row["image_id"] in ids]), "coco")
    found = mapdiff.identify(as_is((truth, rows)), claims, by={"night": ids})
    assert found.matches[0].label == "coco on the slice night"


def test_precision_and_recall_at_a_threshold(run, write):
    """Of two objects and two detections, a matcher without a second choice finds one."""
    write(dict(zip(["gt.json", "dt.json"], case("second-best-match"), strict=True)))
    claims = ["--claim", "R=0.500", "--claim", "F1=0.500", "--threshold", 0.25]
    output = run("identify", "gt.json", "dt.json", "--as-is", *claims, "--json")
    assert output["matches"][0]["values"] == {"R@0.25": 0.5, "F1@0.25": 0.5}
    assert output["matches"][0]["protocol"] == "ultralytics@8.3.0"


@pytest.mark.parametrize(
    ("folder", "row", "name", "metric", "label"),
    [
        ("widerface", 0, "AP_hard", "AP/hard", "widerface"),
        ("citypersons", 0, "MR-2", "MR/heavy", "citypersons (heavy)"),
        ("crowdhuman", 0, "mMR", "MR", "crowdhuman"),
    ],
)
def test_a_benchmarks_figure_and_its_subset(folder, row, name, metric, label):
    scene = FIXTURES / "leaderboards" / folder / "scene1"
    cases = json.loads((scene / "case.json").read_text())
    recorded = cases[row] if isinstance(cases, list) else cases
    data = mapdiff.load(*(scene / file for file in recorded["args"][:2]))
    found = mapdiff.identify(data, {name: f"{recorded['expect'][metric]:.5f}"})
    assert (found.verdict, found.matches[0].label) == ("match", label)


def test_kittis_recall_points_level_and_class(real_data):
    """The devkit gives Car 0.83748 at easy, with 11 recall points."""
    data = mapdiff.load(real_data / "kitti/labels", real_data / "kitti/results")
    found = mapdiff.identify(data, "AP=83.75")
    assert (found.verdict, found.matches[0].label) == ("match", "kitti-r11 (easy) on the class Car")
    assert found.matches[0].selection == {"only_classes": ["Car"]}


@pytest.mark.parametrize("geometry", ["mask", "keypoints", "rotated"])
def test_presets_that_do_not_fit_a_geometry_are_passed_over(geometry):
    data = as_is(sample(geometry, 1))
    value = mapdiff.evaluate(data, "ultralytics").metrics["AP"]
    first = mapdiff.identify(data, {"AP": f"{value:.6f}"}).matches[0]
    assert "ultralytics" in [first.protocol, *first.same]


def test_a_setting_is_found_through_a_sample_of_large_data(monkeypatch):
    pair = [json.loads(path.read_text()) for path in mapdiff.demo_files()]
    monkeypatch.setattr(search, "SAMPLE_DETECTIONS", len(pair[1]) // 3)
    monkeypatch.setattr(search, "_MOST_DETECTIONS_SCORED", 0)
    found = mapdiff.identify(as_is(pair), oracles_claims(pair, "coco,pixel=1"))
    assert found.matches[0].protocol == "coco,pixel=1"


def test_a_mistyped_metric_gets_the_nearest_names(run):
    assert "Nearest: AP50" in run("identify", "no", "files", "--claim", "AO50=0.5", code=2)


def test_a_papers_all_day_and_night_on_kaist(real_data):
    """The three figures of MLPD, where "all" is the reasonable subset by day and by night."""
    folder = real_data / "kaist"
    data = mapdiff.load(folder / "KAIST_annotation.json", folder / "MLPD_result.txt")
    found = mapdiff.identify(data, ["MR_all=7.58", "MR_day=7.96", "MR_night=6.95"])
    assert (found.verdict, found.matches[0].label) == ("match", "kaist (reasonable)")


def test_figures_that_were_held_in_float32():
    data = as_is(case("half-found"))  # 51 of COCO's 101 recall levels are reached
    for figure in (float(np.float32(51 / 101)), np.float32(0.505)):
        assert mapdiff.identify(data, {"AP50": figure}).matches[0].protocol == "coco"


def test_a_lone_class_does_not_settle_its_own_mean(real_data):
    folder = real_data / "person7"
    data = mapdiff.load(folder / "groundtruths", folder / "detections", boxes="xywh")
    assert mapdiff.identify(data, {"mAP": "24.57"}).settle is None
