"""Average precision, by the protocol's backend."""

from mapdiff.data.arrays import Floats
from mapdiff.metrics.backends import find_backend
from mapdiff.metrics.curves import Curves
from mapdiff.metrics.metric import Measurement, Metric, averaged
from mapdiff.protocols.protocol import Protocol


def ap_by_curve(curves: Curves, protocol: Protocol) -> Floats:
    """The AP of each curve. A curve without objects has a value too, which means nothing."""
    backend = find_backend(protocol.backend)
    if (backend, protocol.tail) not in curves.memo:  # AP, AP50 and AP75 all need it
        curves.memo[backend, protocol.tail] = backend(curves, protocol.tail)
    return curves.memo[backend, protocol.tail]


def average_precision(curves: Curves, metric: Metric, protocol: Protocol) -> Measurement:
    return averaged(lambda each: ap_by_curve(each, protocol), curves, metric, protocol)
