import pytest

import mapdiff
from mapdiff.metrics import backends
from tests.support import as_is, case


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(backends, "registered", {})


def test_every_backend_on_the_same_points():
    """A hit and then a false positive, of two objects: the points (0.5, 1) and (0.5, 0.5)."""
    comparison = mapdiff.compare(as_is(case("half-found-then-false")), backends=True)
    assert {result.protocol: result.metrics["AP50"] for result in comparison} == pytest.approx(
        {
            "coco": 51 / 101,
            "coco,backend=trapezoid,tail=drop": 49.5 / 100,
            # From 0.5 at recall 0.5 down to 0 at 1, the samples add up to 0.5 * 51 / 2.
            "coco,backend=trapezoid,tail=ramp": (49.5 + 12.75) / 100,
            "coco,backend=trapezoid,tail=short": (49.5 + 0.5) / 100,
            "coco,backend=voc11": 6 / 11,
            "coco,backend=allpoints": 0.5,
            "coco,backend=coco101-f32": 51 / 101,
            "coco,backend=raw": 0.5,
            "coco,backend=sklearn": 1.0,
        }
    )


def test_a_users_backend_gets_every_point():
    seen = []

    def last_precision(curve):
        seen.append([curve.recall.tolist(), curve.precision.tolist(), curve.score.tolist()])
        return curve.precision[-1]

    mapdiff.register_backend("last", last_precision)
    data = as_is(case("half-found-then-false"))
    assert mapdiff.evaluate(data, "voc12,backend=last").metrics == {"AP50": 0.5}
    assert seen == [[[0.5, 0.5], [1.0, 0.5], [0.9, 0.8]]]
    assert mapdiff.compare(data, "voc12", backends=True)[-1].protocol == "voc12,backend=last"


def test_a_backend_from_an_entry_point(write, monkeypatch, tmp_path):
    write(
        {
            "reach.py": "def final(curve): return curve.recall[-1] / 2",
            "reach-1.dist-info/METADATA": "Name: reach\nVersion: 1\n",
            "reach-1.dist-info/entry_points.txt": "[mapdiff.backends]\nreach = reach:final\n",
        }
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert (
        mapdiff.evaluate(as_is(case("half-found")), "voc12,backend=reach").metrics["AP50"] == 0.25
    )


def test_a_backend_cannot_replace_a_built_in_one_or_return_no_number():
    with pytest.raises(mapdiff.InputError, match="built-in"):
        mapdiff.register_backend("coco101", len)
    mapdiff.register_backend("broken", lambda curve: float("nan"))
    with pytest.raises(mapdiff.InputError, match="broken returned nan"):
        mapdiff.evaluate(as_is(case("perfect")), "coco,backend=broken")
