"""Which protocols the real pycocotools computes once its `params` are set, and how to set them."""

from dataclasses import replace

from mapdiff.io.to_coco import Json
from mapdiff.protocols import Named
from mapdiff.protocols.protocol import CONVENTIONS, Protocol
from mapdiff.protocols.signature import differences, override

_SETTABLE = ("any_class", "sizes", "cap", "headline_cap", "mask_area", "sigmas")
_FAULTS = ("ids", "degenerate")  # in which `coco` differs from pycocotools
_PRESETS = ("coco", "pycocotools", "detectron2", "mmdet")


def overrides_for(row: Named, plain: Named) -> list[str] | None:
    """The overrides that make pycocotools' preset `plain` compute this row, but for its faults.

    None if no setting of pycocotools does.
    """
    if row.tool and row.tool.name not in _PRESETS:
        return None
    names = [
        name
        for name in differences(plain.protocol, row.protocol)
        if name not in _FAULTS and plain.geometry in CONVENTIONS[name].geometries
    ]
    if not set(names) <= set(_SETTABLE):
        return None
    if "any_class" in names and plain.geometry == "keypoints":
        return None  # with useCats=0 it computes no OKS at all, and prints 0
    if {"cap", "headline_cap"} & set(names) and _max_dets(row.protocol) is None:
        return None
    return [override(row.protocol, name) for name in names]


def params_of(protocol: Protocol, plain: Protocol) -> Json:
    """What the adapter must change in pycocotools, whose own rules are `plain`."""
    params: Json = {}
    if protocol.any_class == "yes":
        params["use_cats"] = False
    if protocol.sizes != plain.sizes:
        params["sizes"] = protocol.sizes
    if protocol.mask_area == "own":
        params["without_boxes"] = True
    if protocol.sigmas != plain.sigmas:
        params["sigmas"] = protocol.sigmas
    if replace(plain, cap=protocol.cap, headline_cap=protocol.headline_cap) != plain:
        params["max_dets"] = _max_dets(protocol)
    return params


def _max_dets(protocol: Protocol) -> list[int] | None:
    """pycocotools' three caps. Its summary takes AP itself at 100, if that is one of them."""
    cap = protocol.cap
    if cap is None or cap.grows or protocol.geometry == "keypoints":
        return None
    if protocol.headline_cap is None and cap.limit > 10:
        return [1, 10, cap.limit]
    if protocol.headline_cap == 100 and cap.limit > 300:
        return [100, 300, cap.limit]
    return None
