import re

import pytest
from hypothesis import given

import mapdiff
from mapdiff.protocols import resolve
from mapdiff.protocols.presets import DEFAULTS
from mapdiff.protocols.protocol import CONVENTIONS
from mapdiff.protocols.signature import signature, spell
from tests.matching.test_against_oracle import mixtures
from tests.support import CASES, as_is, assert_close, case, codes


@given(mixtures)
def test_a_signature_gives_its_protocol_back(protocol):
    assert resolve(signature(protocol)).protocol == protocol


STORED = {
    "pycocotools@2.0.11": "v1,iou=0.5:0.95,grid=lin,match=best-free,iou_tie=last,arithmetic=coco,"
    "crowd=ignore,cap=100,degenerate=ignore,ids=used,backend=coco101,extras=sizes+recall",
    "ultralytics@8.3.0": "v1,iou=0.5:0.95,grid=t32,match=best-only,iou_tie=last,arithmetic=f32+eps,"
    "cap=300,cap_per=image,clip=yes,duplicates=merge,backend=trapezoid,tail=ramp,extras=pr",
    "chainercv-voc07@0.13.1": "v1,iou=0.5,match=best-only,pixel=1,arithmetic=f32,difficult=competes,"
    "backend=voc11",
}


@pytest.mark.parametrize("tool", STORED)
def test_signatures_that_users_have_stored_keep_their_meaning(tool):
    for name, recorded in CASES.items():
        if expected := recorded["expected"].get(tool):
            metrics = mapdiff.evaluate(as_is(case(name)), STORED[tool]).metrics
            assert_close(metrics, {"AP50": expected["AP50"]}, 1e-9, name)


@pytest.mark.parametrize(
    ("last_before", "first_after", "convention"),
    [
        ("8.3.167", "8.3.168", "clip"),
        ("8.4.36", "8.4.37", "tail"),
        ("8.4.134", "8.4.135", "cap"),
        ("8.4.175", "8.4.176", "match"),
    ],
)
def test_ultralytics_changes_at_the_right_release(last_before, first_after, convention):
    def rule(release):
        return getattr(resolve(f"ultralytics@{release}").protocol, convention)

    assert (
        rule("8.0.0") == rule("8.2.99") == rule(last_before) != rule(first_after) == rule("8.4.190")
    )


def test_a_newer_release_gets_the_newest_rules_and_a_finding():
    comparison = mapdiff.compare(as_is(case("half-found")), ["ultralytics", "ultralytics@8.10.0"])
    assert comparison[0].signature == comparison[1].signature
    assert "version-unknown" in codes(comparison)
    assert not resolve("ultralytics@8.4.190").findings


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" VOC12, IoU = .3 ", "voc12,iou=0.3"),
        ("coco,iou=0.50:0.05:0.95", "coco"),
        ("Ultralytics==8.2", "ultralytics@8.2.0"),
        ("yolov5@v7.0", "yolov5"),
        ("coco,min-score=0.25", "coco,min_score=0.25"),
    ],
)
def test_names_as_people_type_them(typed, meant):
    assert resolve(typed).protocol == resolve(meant).protocol


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("cocco", "Did you mean coco?"),
        ("voc12,iou=0,3", "Decimals take a point"),
        ("voc12,iou=50", "at most 1"),
        ("voc12,iou=0.5:0.93", "iou takes"),
        ("voc12,iou=0.1:0.9:0", "iou takes"),
        ("coco,tails=ramp", "Did you mean tail?"),
        ("coco,tail=long", "drop, ramp, short"),
        ("coco,cap=0", "a count"),
        ("coco,backend=absent", "no backend"),
        ("coco@1", "no releases"),
        ("ultralytics@7.0.0", "8.0.0"),
        ("ultralytics@8.4", "8.4.37"),
        ("ultralytics@latest", "no release number"),
        ("v2,iou=0.5", "Upgrade"),
    ],
)
def test_a_name_that_cannot_be_used_says_why(typed, words):
    with pytest.raises(mapdiff.InputError) as caught:
        mapdiff.evaluate(as_is(case("perfect")), typed)
    assert words in caught.value.message


def test_the_default_rows_and_their_metrics():
    comparison = mapdiff.compare(as_is(case("perfect")))
    assert tuple(result.protocol for result in comparison) == DEFAULTS
    assert list(comparison["coco"].metrics) == (
        "AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl".split()
    )
    assert comparison["coco"].metrics["APs"] is None  # the one object is of medium size
    assert list(comparison["ultralytics"].metrics) == ["AP", "AP50", "AP75", "P", "R"]
    assert mapdiff.evaluate(as_is(case("perfect")), "voc12,iou=0.3").metrics == {"AP30": 1.0}


def test_a_citation_names_the_release_of_a_tool_whose_rules_have_changed():
    data = as_is(case("half-found"))
    newest, old = (mapdiff.evaluate(data, name) for name in ("ultralytics", "ultralytics@8.3.0"))
    assert re.fullmatch(r"ultralytics@[\d.]+,mapdiff=[^,]+", newest.citation)
    assert mapdiff.evaluate(data, newest.citation).signature == newest.signature
    assert old.citation == f"ultralytics@8.3.0,mapdiff={mapdiff.__version__}"


COLUMNS = (
    "iou grid passes match iou_tie pixel arithmetic crowd difficult ignore min_score cap cap_per"
    " score_tie judged clip rounding duplicates degenerate ids backend tail empty_classes extras"
).split()
VOC = "0.5 dec ge best-only first 1 f64 none competes unused none none class stable all no no"
VOC += " keep count unused"
ROWS = {
    "coco": "0.5:0.95 lin ge best-free last 0 coco ignore none unused none 100 class stable all no no"
    " keep ignore-objects unused coco101 drop skip sizes+recall",
    "ultralytics": "0.5:0.95 t32 ge best-free first 0 f32+eps none none unused none 300+ image stable"
    " all no no merge-outlines count unused trapezoid drop skip pr",
    "ultralytics@8.3.0": "0.5:0.95 t32 ge best-only last 0 f32+eps none none unused none 300 image"
    " stable all yes no merge count unused trapezoid ramp skip pr",
    "voc07": f"{VOC} voc11 drop skip none",
    "voc12": f"{VOC} allpoints drop skip none",
}


@pytest.mark.parametrize("preset", DEFAULTS)
def test_the_default_presets_are_as_their_tools_source_says(preset):
    """Pins even the conventions that no scene can show, since baselines store them."""
    protocol = resolve(preset).protocol
    assert [spell(protocol, name) for name in COLUMNS] == ROWS[preset].split()
    for name in set(CONVENTIONS) - set(COLUMNS):
        assert getattr(protocol, name) == CONVENTIONS[name].default
