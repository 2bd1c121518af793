import json
import statistics
from copy import deepcopy

import pytest

import mapdiff
from mapdiff.analysis.rank.changes import changed_objects
from mapdiff.analysis.rank.runs import model_names, named_runs
from mapdiff.divergence.probes import scene as scene_of
from mapdiff.divergence.scene import SQUARE, Detection, Object
from mapdiff.evaluation import Evaluation
from mapdiff.protocols import resolve
from tests.support import as_is, case, codes
from tests.ten_objects import LABELS, finding, model


def test_the_four_yolact_models(run, real_data):
    files = [
        real_data / "yolact100" / f"{n}.json"
        for n in ("gt", "base", "im700", "resnet50", "darknet53")
    ]
    output = run("rank", *files, "-p", "coco", "-p", "voc12", "--resamples", 100, "--json")
    models = output["rankings"][0]["models"]
    assert [each["name"] for each in models] == ["im700", "base", "darknet53", "resnet50"]
    for each in models:  # uncorrected, the middle is 0.011 to 0.018 too high
        assert sum(each["interval"]) / 2 == pytest.approx(each["value"], abs=0.008)
    assert [(flip["models"], flip["cause"]) for flip in output["flips"]] == [
        (["im700", "base"], "IoU thresholds"),
        (["darknet53", "resnet50"], "IoU thresholds"),
    ]


def test_the_tail_flips_two_models_and_the_lead_is_broken_down():
    objects = [Object(SQUARE, image) for image in range(1, 5)]
    hits = [Detection(SQUARE, 0.9, image) for image in range(1, 3)]
    false = [Detection((99, 99, 5, 5), 0.1)] * 6
    # Timid: 1 of 4 at precision 1, which the ramp takes to 0.625. Noisy: 2 of 4, ending at
    # precision 1/4, which it takes to 0.5625.
    models = {"timid": hits[:1], "noisy": hits + false}
    board = mapdiff.rank(
        {k: as_is(scene_of(objects, v).to_coco()) for k, v in models.items()},
        ["voc12", "voc12,tail=ramp"],
        resamples=20,
    )
    (flip,) = board.flips
    assert (flip.models, flip.cause, flip.leads) == (
        ("noisy", "timid"),
        "curve tail",
        (0.25, -0.0625),
    )
    assert (board.breakdown.by_class, board.breakdown.by_size) == ({"c1": 0.25}, {"small": 0.25})
    assert set(board.breakdown.by_iou.values()) == {0.25}
    assert board.to_pandas().loc[("voc12", "noisy"), "place"] == 1
    assert board.plot().png().startswith(b"\x89PNG")


def test_equal_models_tie_and_other_labels_are_refused():
    data = as_is(case("random-1"))
    leader = mapdiff.rank({"a": data, "b": data}, "coco", resamples=10).rankings[0].models[0]
    assert (leader.leads_next, leader.lead_interval) == (0.5, (0, 0))
    with pytest.raises(mapdiff.InputError, match="same objects"):
        mapdiff.rank({"a": data, "b": as_is(case("random-2"))})


def test_models_with_one_stem_are_named_by_their_folders():
    assert model_names(("r/val/p.json", "r/val2/p.json")) == ["val/p", "val2/p"]


def test_other_class_labels_or_other_empty_images_are_refused():
    relabelled, larger = deepcopy(LABELS), deepcopy(LABELS)
    relabelled["annotations"][0]["category_id"] = 2
    larger["images"].append({"id": 99, "file_name": "empty.jpg", "width": 99, "height": 99})
    for labels, message in ((relabelled, "their classes"), (larger, "differs in: images")):
        with pytest.raises(mapdiff.InputError, match=message):
            mapdiff.rank({"a": model(range(5)), "b": as_is((labels, finding(range(5))))})


def test_a_finding_names_its_model_unless_all_share_it():
    odd = [*finding(range(4)), {**finding([4])[0], "bbox": [9, 9, -5, 5]}]
    models = {"plain": model(range(5)), "odd": as_is((LABELS, odd))}
    board = mapdiff.rank(
        {k: v.subset(classes="cat") for k, v in models.items()}, "coco", resamples=0
    )
    messages = {each.code: each.message for each in board.findings}
    assert messages["negative-size"].startswith("odd: ")
    assert messages["subset"].startswith("Only 1 of 2 classes")
    assert codes(board).count("subset") == 1


def test_a_lower_miss_rate_is_better():
    # With no false positives the miss rate is the share missed: of the cats and of the dogs.
    models = {"weak": model([0, 5]), "strong": model([0, 1, 2, 3, 5, 6, 7, 8])}
    board = mapdiff.rank(models, "voc12", metrics="MR", resamples=50)
    (ranking,) = board.rankings
    assert not ranking.higher_is_better
    assert [(p.name, p.value) for p in ranking.models] == [
        ("strong", pytest.approx(0.2)),
        ("weak", pytest.approx(0.8)),
    ]
    assert ranking.models[0].leads_next == 1
    assert 0 < ranking.models[0].lead_interval[0] < 0.6 < ranking.models[0].lead_interval[1]
    assert board.breakdown.by_class == pytest.approx({"cat": 0.6, "dog": 0.6})


def test_kaists_entries_are_in_their_published_order(run, real_data):
    files = [
        real_data / "kaist" / n
        for n in ("KAIST_annotation.json", "MBNet_result.txt", "MLPD_result.txt")
    ]
    output = run("rank", *files, "--resamples", 20, "--json")
    kaist, coco = output["rankings"]
    assert (kaist["metric"], coco["protocol"]) == ("MR/reasonable", "coco")
    published = [("MLPD_result", 7.58), ("MBNet_result", 8.13)]
    assert [(m["name"], round(100 * m["value"], 2)) for m in kaist["models"]] == published
    assert [flip["cause"] for flip in output["flips"]] == ["metric"]
    latex = run("rank", *files, "--metric", "MR/reasonable,MR/night", "--latex", "--decimals", 2)
    assert r"MLPD\_result & \textbf{7.58} & \textbf{6.95} \\" in latex


def test_runs_give_a_mean_and_a_standard_deviation():
    # Under voc12, AP50 is the share found where there are no false positives.
    board = mapdiff.rank(
        {"ours": [model(range(n)) for n in (6, 7, 10)], "base": model(range(5))},
        "voc12",
        resamples=0,
    )
    ours, base = board.rankings[0].models
    assert ours.runs == pytest.approx([0.6, 0.7, 1])
    assert (ours.value, ours.sd) == pytest.approx((2.3 / 3, statistics.stdev([0.6, 0.7, 1])))
    assert (base.sd, base.interval) == (None, None)
    assert [each.annotation_id for each in board.changes.objects] == [6]  # all three runs find it


def test_a_lead_within_the_spread_of_the_runs_is_not_firm():
    # Runs that find all or nothing do so on any images: three draws of them average under 0.4 in 7 cases of 27.
    models = {"erratic": [model(range(10)), model(range(10)), model([])], "none": model([])}
    leader = mapdiff.rank(models, "voc12", resamples=400).rankings[0].models[0]
    assert leader.interval[0] < 0.4 < 0.9 < leader.interval[1]


def test_each_protocol_ranks_by_those_of_the_metrics_that_it_has():
    models = {"a": model(range(5)), "b": model(range(7))}
    board = mapdiff.rank(
        models, ["coco", "voc12"], metrics=["mAP@0.75", "map_50", "APl"], resamples=0
    )
    assert [(r.protocol, r.metric, len(r.models)) for r in board.rankings] == [
        ("coco", "AP75", 2),
        ("coco", "AP50", 2),
        ("coco", "APl", 0),
        ("voc12", "AP50", 2),
        ("voc12", "APl", 0),
    ]
    assert "voc07" not in {
        r.protocol for r in mapdiff.rank(models, metrics="AP75", resamples=0).rankings
    }
    for protocols, metrics, message in [
        (["coco", "voc12"], "AP75", "Under voc12: .* no AP75"),
        (None, ["AP", "ARR100"], "Nearest: AR100"),
        ("coco", "APl", "APl is undefined"),
    ]:
        with pytest.raises(mapdiff.InputError, match=message):
            mapdiff.rank(models, protocols, metrics=metrics, resamples=0)


def test_two_models_list_what_only_one_found_from_a_threshold_up():
    timid = [*finding([0, 1]), *finding([2, 5, 6, 7], score=0.1)]
    models = {"bold": model([0, 2, 3]), "timid": as_is((LABELS, timid))}
    board = mapdiff.rank(models, "voc12", threshold=0.25, resamples=0)
    orders = {r.metric: [(p.name, p.value) for p in r.models] for r in board.rankings}
    assert orders["AP50"] == [("timid", pytest.approx(0.6)), ("bold", pytest.approx(0.3))]
    assert orders["R@0.25"] == [("bold", 0.3), ("timid", 0.2)]
    assert board.breakdown.objects_by_class == {"dog": 5, "cat": 5}
    changes = board.changes
    assert (changes.both, changes.neither) == (1, 6)
    assert changes.objects[0] == ("timid", "1.jpg", "cat", 2, [10, 10, 20, 20])
    assert changes.images == [("1.jpg", 1, 0), ("2.jpg", 0, 1), ("3.jpg", 0, 1)]
    assert changes.to_pandas()["found_by"].tolist() == ["timid", "bold", "bold"]

    before, after = map(Evaluation, models.values())
    rows = changed_objects(before, after, resolve("coco").protocol, (0.25, None))
    assert [each.tolist() for each in rows] == [[1, 5, 6, 7], [3], [0, 2], [4, 8, 9]]


def test_slices_are_ranked_on_their_own_images():
    models = {"a": model([0, 1, 2, 3, 5]), "b": model([0, 5, 6, 7])}
    board = mapdiff.rank(models, "voc12", by="light", resamples=20)
    orders = [
        (s.name, s.images, [(p.name, p.value) for p in s.rankings[0].models]) for s in board.slices
    ]
    assert orders == [
        ("day", 5, [("a", 0.8), ("b", 0.2)]),
        ("night", 5, [("b", pytest.approx(0.6)), ("a", 0.2)]),
    ]
    flat = board.to_flat("val/")
    assert (flat["val/a/voc12/AP50"], flat["val/a/voc12/day/AP50"]) == (0.5, 0.8)
    assert board.to_pandas().query("slice == 'night'").loc[("voc12", "b"), "place"] == 1
    json.dumps(board.to_dict(), allow_nan=False)


def test_a_word_is_a_path_if_it_exists_and_else_a_name_and_its_runs(write):
    write(dict.fromkeys(["epoch=3.json", "a.json", "b.json", "c,d.json", "conf0.25/x.txt"], ""))
    words = ["epoch=3.json", "ours=a.json, b.json", "lr=0.1=a.json", "odd=c,d.json", "conf0.25"]
    assert named_runs(words) == {
        "epoch=3": ["epoch=3.json"],
        "ours": ["a.json", "b.json"],
        "lr=0.1": ["a.json"],
        "odd": ["c,d.json"],
        "conf0.25": ["conf0.25"],
    }
    for words in (["x=a.json", "x=b.json"], ["x=a.json,./a.json"], ["x=a.json,"], ["=a.json"]):
        with pytest.raises(mapdiff.InputError):
            named_runs(words)
