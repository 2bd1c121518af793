"""The leaderboards' presets against the values that each benchmark's own code gave."""

import re
from pathlib import Path

import pytest

import mapdiff
from mapdiff.protocols import resolve_all
from mapdiff.protocols.catalogue import TOOLS
from mapdiff.protocols.leaderboards import LEADERBOARDS
from tests.cases import cases_in, check_case
from tests.support import FIXTURES, as_is, assert_close, clean_pair

SCENES = cases_in(FIXTURES / "leaderboards")
ONLY_REAL = {"kaist", "bdd100k"}


@pytest.mark.parametrize("case", SCENES, ids=str)
def test_scene(case, run, monkeypatch):
    check_case(case, run, monkeypatch)


@pytest.mark.parametrize("name", ["bdd100k", "crowdpose", "dota4", "kaist", "kitti", "widerface"])
def test_real_run(name, real_data, run, monkeypatch):
    for case in cases_in(real_data / name):
        check_case(case, run, monkeypatch)


def test_every_preset_has_recorded_values():
    recorded = {case.spec["args"][case.spec["args"].index("-p") + 1] for case in SCENES}
    assert {tool.name for tool in LEADERBOARDS} <= recorded | ONLY_REAL


@pytest.mark.parametrize(
    ("preset", "labels", "detections"),
    [
        ("kitti", "label_2", "results/data"),
        ("visdrone", "annotations", "results"),
        ("widerface", "ground_truth", "pred"),
        ("crowdhuman", "annotation_val.odgt", "dump.json"),
        ("citypersons", "val_gt.json", "val_dt.json"),
        ("dota", "labelTxt", "results"),
    ],
)
def test_a_benchmarks_files_select_it(preset, labels, detections):
    folder = FIXTURES / "leaderboards" / preset / "scene1"
    data = mapdiff.load(folder / labels, folder / detections)
    comparison = mapdiff.compare(data)
    assert resolve_all(resolve_all(None, data), data) == resolve_all(None, data)
    assert [result.protocol for result in comparison] == [preset, "coco"]


@pytest.mark.parametrize(
    ("preset", "attribute"),
    [
        ("widerface", "easy"),
        ("citypersons", "height"),
        ("kitti,class_list=all,class_iou=none", "occlusion"),
    ],
)
def test_a_preset_names_the_attribute_that_the_labels_lack(preset, attribute):
    with pytest.raises(mapdiff.InputError, match="which the labels lack") as caught:
        mapdiff.evaluate(as_is(clean_pair()), preset)
    assert repr(attribute) in caught.value.message


def test_the_core_knows_no_preset_by_name():
    package = Path(mapdiff.__file__).parent
    names = {tool.name for tool in TOOLS} - {"coco", "lrp", "sklearn"}  # also conventions' values
    for file in [*package.glob("matching/**/*.py"), *package.glob("metrics/**/*.py")]:
        assert not names & set(re.findall(r'"([\w-]+)"', file.read_text())), file


@pytest.mark.parametrize("folder", ["kitti", "widerface", "citypersons", "crowdpose"])
def test_converted_files_keep_what_the_preset_needs(folder, run, tmp_path):
    case = cases_in(FIXTURES / "leaderboards" / folder / "scene1")[0]
    labels, detections, _, preset, *options = case.spec["args"]
    run("convert", case.folder / labels, case.folder / detections, "--out", tmp_path, *options)
    data = mapdiff.load(tmp_path / "gt.json", tmp_path / "dt.json")
    assert_close(mapdiff.evaluate(data, preset).metrics, case.spec["expect"], 1e-9)
