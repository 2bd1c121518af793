"""From a network's raw output to detections, as small NumPy functions, and the run that chains them."""

from mapdiff.integrations.models.decode import Candidates, decode, decode_head, read_anchors
from mapdiff.integrations.models.nms import nms
from mapdiff.integrations.models.placement import Placement, placement

__all__ = ["Candidates", "Placement", "decode", "decode_head", "nms", "placement", "read_anchors"]
