import numpy as np
import pytest

import mapdiff
from mapdiff.divergence.observation import Observation
from mapdiff.divergence.probes import ranking
from mapdiff.metrics.backends import BUILT_IN
from mapdiff.protocols.protocol import Protocol
from mapdiff.render.curve_plots import outline


@pytest.mark.parametrize("backend", BUILT_IN)
def test_the_shaded_area_is_the_ap(backend):
    protocol, scene = Protocol(backend=backend), ranking("+-++--+++-+???")
    curve = Observation(scene, {}).evaluation.curves(protocol).in_full(0)
    xs, ys = outline(curve, protocol)
    area = (np.diff(xs) * (ys[1:] + ys[:-1]) / 2).sum()
    data = mapdiff.load(*scene.to_coco(), as_is=True)
    # Ultralytics' trapezoids are drawn as the steps that they sample, half a level of 0.01 off.
    tolerance = 0.005 if backend == "trapezoid" else 1e-9
    assert area == pytest.approx(mapdiff.evaluate(data, protocol).metrics["AP50"], abs=tolerance)
