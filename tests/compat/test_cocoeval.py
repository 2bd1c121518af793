import copy
import json
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
from pycocotools.coco import COCO as RealCOCO
from pycocotools.cocoeval import COCOeval as RealCOCOeval

import mapdiff
from mapdiff.compat import COCO, COCOeval
from tests.compat.scenes import KEYPOINTS, pick, scene

pytestmark = pytest.mark.filterwarnings("ignore::mapdiff.InputWarning")
IOU_TYPES = ["bbox", "segm", "keypoints"]
DEMO = [json.loads(path.read_text()) for path in mapdiff.demo_files()]


def in_memory(dataset, kind=RealCOCO):
    coco = kind()
    coco.dataset = copy.deepcopy(dataset)
    coco.createIndex()
    return coco


def evaluator(dataset, results, iou_type="bbox", kinds=(COCO, COCOeval), **params):
    truth = in_memory(dataset, kinds[0])
    run = kinds[1](truth, truth.loadRes(copy.deepcopy(results)), iou_type)
    vars(run.params).update(copy.deepcopy(params))
    return run


def real(dataset, results, iou_type="bbox", **params):
    return evaluator(dataset, results, iou_type, (RealCOCO, RealCOCOeval), **params)


def finished(run):
    run.evaluate()
    run.accumulate()
    run.summarize()
    return run


def random_params(rng, dataset, iou_type):
    image_ids, class_ids = ([each["id"] for each in dataset[k]] for k in ("images", "categories"))
    options = {
        "imgIds": [image_ids[:3], image_ids[::-1] * 2, [image_ids[0]], image_ids[1:]],
        "catIds": [class_ids[:1], class_ids[::-1], [*class_ids, 99], [50, class_ids[1]]],
        "useCats": [0],
        "iouThrs": [
            np.array([0.5]),
            np.arange(0.5, 1, 0.05),
            np.array([0.75, 0.1, 0.5, 0.5]),
            np.linspace(0, 1, 21),
            np.sort(rng.random(70)),
        ],
        "recThrs": [
            np.linspace(0, 1, 11),
            np.array([0.5]),
            rng.random(7),
            np.array([0.2, 1, 1.5, 0]),
        ],
        "maxDets": [[1, 2, 3], [100, 300, 1000], [2, 100, 1, 20], [100, 100, 100], [0, 1, 20]],
        "areaRng": [
            [[0, 1e10], [0, 400], [400, 1600], [1600, 1e10]],
            [[100, 4000], [0, 0], [0, 1e10], [640, 640], [-1e4, 50], [0, 1e10]],
        ],
    }
    if iou_type == "keypoints":
        options["kpt_oks_sigmas"] = [rng.uniform(0.02, 0.2, KEYPOINTS)]
    return {name: pick(rng, values) for name, values in options.items() if rng.random() < 0.35}


def assert_same_arrays(ours, theirs):
    assert ours.eval["counts"] == theirs.eval["counts"]
    for name in ("precision", "recall", "scores"):
        np.testing.assert_allclose(ours.eval[name], theirs.eval[name], 0, 1e-12, err_msg=name)


def assert_same_details(ours, theirs):
    assert list(ours.ious) == list(theirs.ious)
    for key, expected in theirs.ious.items():
        assert np.shape(ours.ious[key]) == np.shape(expected)
        assert np.allclose(ours.ious[key], expected, 0, 1e-12), key
    for entry, expected in zip(ours.evalImgs, theirs.evalImgs, strict=True):
        assert (entry or {}).keys() == (expected or {}).keys()
        for key in expected or ():
            assert np.array_equal(entry[key], expected[key]), (key, entry, expected)


def summary_lines(capsys):
    return [line for line in capsys.readouterr().out.splitlines() if "@[" in line]


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_random_params_give_pycocotools_arrays_and_summary(iou_type, tmp_path, capsys, examples=60):
    for seed in range(examples):
        rng = np.random.default_rng(seed)
        dataset, results = scene(rng, iou_type, faults=True)
        params = random_params(rng, dataset, iou_type)
        # Results without boxes then have their masks' boxes and areas.
        run_type = "bbox" if iou_type == "segm" and seed % 4 == 0 else iou_type
        theirs = finished(real(dataset, results, run_type, **params))
        printed = summary_lines(capsys)

        (tmp_path / "gt.json").write_text(json.dumps(dataset))
        (tmp_path / "dt.json").write_text(json.dumps(results))
        truth = pick(rng, [COCO(tmp_path / "gt.json")] * 2 + [in_memory(dataset)])
        load = pick(rng, [COCO.loadRes] * 2 + [RealCOCO.loadRes])
        found = load(truth, pick(rng, [str(tmp_path / "dt.json"), copy.deepcopy(results)]))
        ours = COCOeval(truth, found, run_type)
        vars(ours.params).update(copy.deepcopy(params))
        finished(ours)
        assert summary_lines(capsys) == printed, seed
        np.testing.assert_allclose(ours.stats, theirs.stats, 0, 1e-12, err_msg=str(seed))
        assert_same_arrays(ours, theirs)
        assert_same_details(ours, theirs)
        ours.accumulate()  # now from the evalImgs that were just read
        assert_same_arrays(ours, theirs)


def test_params_that_change_between_evaluate_and_accumulate_count_as_in_pycocotools():
    dataset, results = scene(np.random.default_rng(1), images=8)
    runs = [make(dataset, results) for make in (evaluator, real)]
    for run in runs:
        run.evaluate()
        run.params.imgIds = run.params.imgIds[2:]
        run.params.catIds = [77, *run.params.catIds[1:]]
        run.params.maxDets, run.params.recThrs = [1, 5, 100], np.linspace(0, 1, 11)
        run.accumulate()
    assert_same_arrays(*runs)


def joined_from_batches(kinds, dataset, results, iou_type, step_by_step):
    """What torchvision's evaluator does. DETR's takes the steps of `evaluate` one by one."""
    coco, cocoeval = kinds
    truth = copy.deepcopy(in_memory(dataset))
    run, ids, parts = cocoeval(truth, iouType=iou_type), [], []
    listed = [image["id"] for image in dataset["images"]]
    for batch in (listed[:3], listed[3:4], listed[4:] + listed[:1], listed[:1]):
        own = [dict(result) for result in results if result["image_id"] in batch]
        run.cocoDt = coco.loadRes(truth, own) if own else coco()
        p = run.params
        p.imgIds = list(np.unique(batch))
        if step_by_step:
            run._prepare()
            overlap = run.computeOks if iou_type == "keypoints" else run.computeIoU
            run.ious = {(i, c): overlap(i, c) for i in p.imgIds for c in p.catIds}
            cells = [(i, c, a) for c in p.catIds for a in p.areaRng for i in p.imgIds]
            entries = [run.evaluateImg(*cell, p.maxDets[-1]) for cell in cells]
        else:
            run.evaluate()
            entries = run.evalImgs
        ids += p.imgIds
        parts.append(np.asarray(entries).reshape(-1, len(p.areaRng), len(p.imgIds)))
    distinct, first = np.unique(ids, return_index=True)
    run.evalImgs = list(pickle.loads(pickle.dumps(np.concatenate(parts, 2)))[..., first].flatten())
    run.params.imgIds = list(distinct)
    run._paramsEval = copy.deepcopy(run.params)
    run.accumulate()
    run.summarize()
    return run


@pytest.mark.parametrize("step_by_step", [False, True])
@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_evalimgs_that_were_joined_from_batches(iou_type, step_by_step):
    for seed in range(4):
        arguments = (
            *scene(np.random.default_rng(seed), iou_type, images=7),
            iou_type,
            step_by_step,
        )
        ours = joined_from_batches((COCO, COCOeval), *arguments)
        theirs = joined_from_batches((RealCOCO, RealCOCOeval), *arguments)
        assert_same_arrays(ours, theirs)
        np.testing.assert_allclose(ours.stats, theirs.stats, 0, 1e-12)
    with pytest.raises(mapdiff.InputError, match="only the last one's boxes"):
        mapdiff.evaluate(ours)


def test_a_plain_script_builds_no_dictionary_imports_no_torch_and_warns_of_nothing():
    script = """
import sys, mapdiff
from mapdiff.compat import COCO, COCOeval
labels, results = map(str, mapdiff.demo_files())
truth = COCO(labels)
found = truth.loadRes(results)
run = COCOeval(truth, found, "bbox")
run.params.imgIds = sorted(truth.getImgIds())[:50]
run.evaluate(), run.accumulate(), run.summarize()
assert not {"anns", "dataset", "evalImgs", "ious", "eval"} & {*vars(truth), *vars(found), *vars(run)}
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-W", "error", "-c", script], check=True, capture_output=True)


def test_the_first_question_to_a_file_may_have_a_filter(write):
    write({"gt.json": DEMO[0]})
    category, image = DEMO[0]["categories"][-1], DEMO[0]["images"][0]
    for method, only in [
        ("getImgIds", {"catIds": [category["id"]]}),
        ("getImgIds", {"imgIds": [image["id"]]}),
        ("getCatIds", {"catNms": [category["name"]]}),
        ("getCatIds", {"catIds": [category["id"]]}),
    ]:
        ours, theirs = (getattr(kind("gt.json"), method) for kind in (COCO, RealCOCO))
        assert ours(**only) == theirs(**only) != theirs()


def test_the_dictionaries_are_pycocotools_even_after_the_files_are_gone(write, tmp_path):
    write({"gt.json": DEMO[0], "dt.json": DEMO[1]})
    ours, theirs = COCO("gt.json"), RealCOCO("gt.json")
    assert (ours.getImgIds(), ours.getCatIds()) == (theirs.getImgIds(), theirs.getCatIds())
    rows = np.array([[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in DEMO[1]])
    pairs = [(ours.loadRes(each), theirs.loadRes(each)) for each in ("dt.json", rows)]
    pairs.append((pickle.loads(pickle.dumps(ours)), theirs))
    for path in tmp_path.iterdir():
        path.unlink()
    for one, other in pairs:
        assert isinstance(one, RealCOCO)
        for name in ("imgToAnns", "dataset", "anns", "cats", "imgs", "catToImgs"):
            assert getattr(one, name) == getattr(other, name)


@pytest.mark.parametrize("first", [-40, 10**9, 2**53, 10**20])
def test_files_with_negative_or_huge_ids(first, write):
    def moved(records, *keys):
        return [record | {key: record[key] + first for key in keys} for record in records]

    dataset, results = scene(np.random.default_rng(0))
    dataset = {
        "images": moved(dataset["images"], "id"),
        "categories": moved(dataset["categories"], "id"),
        "annotations": moved(dataset["annotations"], "image_id", "category_id"),
    }
    results = moved(results, "image_id", "category_id")
    write({"gt.json": dataset, "dt.json": results})
    truth = COCO("gt.json")
    ours = finished(COCOeval(truth, truth.loadRes("dt.json"), "bbox"))
    assert ours.stats[0] > 0
    assert_same_arrays(ours, finished(real(dataset, results)))


def edit_in_place(truth, found):
    for annotation in truth.dataset["annotations"][::3]:
        annotation["iscrowd"] = 1


def edit_results(truth, found):
    for result in found.anns.values():
        result["score"], result["area"] = result["bbox"][0], result["area"] / 4


def replace_in_anns(truth, found):
    truth.anns = {key: {**ann, "area": ann["area"] / 9} for key, ann in truth.anns.items()}


def index_again(truth, found):
    truth.dataset["annotations"] = truth.dataset["annotations"][::2]
    truth.createIndex()


@pytest.mark.parametrize("edit", [edit_in_place, edit_results, replace_in_anns, index_again])
def test_edits_count(edit):
    labels, results = map(str, mapdiff.demo_files())
    stats = []
    for coco, cocoeval in ((COCO, COCOeval), (RealCOCO, RealCOCOeval)):
        truth = coco(labels)
        run = cocoeval(truth, truth.loadRes(results), "bbox")
        before = finished(run).stats
        edit(run.cocoGt, run.cocoDt)
        stats.append(finished(run).stats)
        assert (stats[-1] != before).any()
    np.testing.assert_allclose(*stats, 0, 1e-12)


def test_a_subclass_with_its_own_overlap_is_honoured_and_one_that_reads_records_gets_them():
    def squaring(base):
        class Squared(base):
            def computeIoU(self, imgId, catId):
                return np.array(super().computeIoU(imgId, catId)) ** 2

        return Squared

    ours = finished(evaluator(*DEMO, kinds=(COCO, squaring(COCOeval))))
    theirs = finished(evaluator(*DEMO, kinds=(RealCOCO, squaring(RealCOCOeval))))
    plain = finished(evaluator(*DEMO))
    assert ours.stats[0] < plain.stats[0] - 0.1
    assert_same_arrays(ours, theirs)
    assert sum(map(len, plain._gts.values())) == len(DEMO[0]["annotations"])
    assert sum(map(len, plain._dts.values())) == len(DEMO[1])


def test_it_can_be_pickled_and_printed():
    run = finished(evaluator(*DEMO))
    twin = pickle.loads(pickle.dumps(run))
    assert_same_arrays(twin, finished(real(*DEMO)))
    assert len(str(twin).splitlines()) == 12


def renumbered(change):
    annotations = [{**ann, "id": change(ann["id"])} for ann in DEMO[0]["annotations"]]
    return {**DEMO[0], "annotations": annotations}


def warnings_of(run):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        finished(run)
    return [str(each.message) for each in caught if each.category is mapdiff.InputWarning]


def test_a_fault_that_changes_the_number_is_named_with_both_values():
    clean = finished(real(*DEMO)).stats[0]
    for dataset, words in (
        (renumbered(lambda key: key - 2), "with id 0"),
        (renumbered(lambda key: key % 300 + 1), "share an id"),
    ):
        faulty = finished(real(dataset, DEMO[1])).stats[0]
        [message] = warnings_of(evaluator(dataset, DEMO[1]))
        assert words in message and f"AP {faulty:.4f}" in message and f"{clean:.4f}" in message


def test_a_fault_that_changes_nothing_is_not_mentioned():
    unseen = {**DEMO[0]["annotations"][0], "id": 0, "bbox": [0, 0, 1, 1]}
    dataset = {**DEMO[0], "annotations": [unseen, *DEMO[0]["annotations"]]}
    assert warnings_of(evaluator(dataset, DEMO[1], maxDets=[100, 300, 1000])) == []


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"maxDets": [1, 10, 300]}, "AP is -1.0000 because pycocotools always takes it at 100"),
        ({"iouThrs": np.arange(0.5, 1, 0.05)}, "yours is 0.7500000000000002"),
    ],
)
def test_the_summarys_faults_are_named(params, words):
    [message] = warnings_of(evaluator(*DEMO, **params))
    assert words in message


def test_corners_in_place_of_sizes_get_the_doctors_warning():
    def corners(x, y, width, height):
        return [x, y, x + width, y + height]

    results = [{**result, "bbox": corners(*result["bbox"])} for result in DEMO[1]]
    [message] = warnings_of(evaluator(DEMO[0], results))
    assert "[box-xyxy]" in message


def test_annotations_without_an_area_are_scored_with_a_warning():
    annotations = [{k: v for k, v in a.items() if k != "area"} for a in DEMO[0]["annotations"]]
    [message] = warnings_of(evaluator({**DEMO[0], "annotations": annotations}, DEMO[1]))
    assert "no area" in message


def test_the_usual_slips_are_named_in_pycocotools_own_words():
    with pytest.raises(mapdiff.InputError, match='give iouType="bbox"'):
        evaluator(*DEMO, "segm").evaluate()
    with pytest.raises(mapdiff.InputError, match="cocoDt takes a COCO object"):
        COCOeval(in_memory(DEMO[0]), DEMO[1], "bbox").evaluate()
    poses = scene(np.random.default_rng(0), "keypoints")
    with pytest.raises(mapdiff.InputError, match="kpt_oks_sigmas takes"):
        evaluator(*poses, "keypoints", kpt_oks_sigmas=np.ones(5)).evaluate()


def test_no_results_score_zero_and_foreign_results_fail_an_assertion():
    assert finished(evaluator(DEMO[0], [])).stats[0] == 0
    with pytest.raises(AssertionError, match="no image with the id '1'"):
        evaluator(DEMO[0], [{**DEMO[1][0], "image_id": "1"}])
    with pytest.raises(mapdiff.InputError, match="score is NaN"):
        finished(evaluator(DEMO[0], [{**DEMO[1][0], "score": np.nan}]))


@pytest.mark.parametrize("iou_type", IOU_TYPES)
@pytest.mark.parametrize("from_files", [False, True])
def test_the_verbs_score_what_it_scored(iou_type, from_files, write):
    dataset, results = scene(np.random.default_rng(3), iou_type, images=8)
    params = {
        "imgIds": [image["id"] for image in dataset["images"][:6]],
        "catIds": [category["id"] for category in dataset["categories"][:2]],
    }
    run = evaluator(dataset, results, iou_type, **params)
    if from_files:
        write({"gt.json": dataset, "dt.json": results})
        run.cocoGt = COCO("gt.json")
        run.cocoDt = run.cocoGt.loadRes("dt.json")
    metrics = mapdiff.evaluate(run, "pycocotools").metrics
    expected = finished(real(dataset, results, iou_type, **params)).stats
    assert [-1 if v is None else v for v in metrics.values()] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("lookup", ["getAnnIds", "loadAnns"])
def test_a_subclass_of_coco_that_filters_annotations(lookup):
    def every_other(self, *arguments, **keywords):
        return getattr(RealCOCO, lookup)(self, *arguments, **keywords)[::2]

    stats = []
    for coco, cocoeval in ((COCO, COCOeval), (RealCOCO, RealCOCOeval)):
        kinds = type("Filtered", (coco,), {lookup: every_other}), cocoeval
        stats.append(finished(evaluator(*scene(np.random.default_rng(5)), kinds=kinds)).stats)
    np.testing.assert_allclose(*stats, atol=1e-12)


def test_caps_that_are_changed_after_evaluate():
    runs = [make(*scene(np.random.default_rng(5))) for make in (evaluator, real)]
    for run in runs:
        run.evaluate()
        run.params.maxDets = [1, 5, 100]
        run.accumulate()
        run.summarize()
    np.testing.assert_allclose(runs[0].stats, runs[1].stats, atol=1e-12)
