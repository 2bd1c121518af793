"""Settling the spelling of boxes, in formats that do not fix it."""

from dataclasses import replace
from itertools import product

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations, could_be_corners
from mapdiff.io.box_format import LAYOUTS
from mapdiff.io.evidence import confident_sample
from mapdiff.io.joining.assemble import assemble

CLEAR_LEAD = 0.05  # in mean IoU


def settle_spelling(
    truth: Annotations, found: Annotations, image_of: Ints
) -> tuple[Annotations, Annotations]:
    """Corners if both sides look so. Otherwise the reading under which the boxes clearly fit best."""
    sides = [sheet for sheet in (truth, found) if sheet.open_layouts and len(sheet.image)]
    if not sides and not found.other_score_column:
        return truth, found
    layouts = [found, found.other_score_column] if found.other_score_column else [found]
    pairs = list(product(candidates(truth), (c for sheet in layouts for c in candidates(sheet))))

    def fit(pair: tuple[Annotations, Annotations]) -> float:
        return confident_sample(assemble(*pair, image_of)).fit

    in_pixels = all(sheet.box_format.units == "pixels" for sheet in sides)
    corners = in_pixels and bool(sides) and all(could_be_corners(s.numbers) for s in sides)
    if len(pairs) > 1 and not (corners and len(sides) == 2):
        fits = sorted(((fit(pair), -index) for index, pair in enumerate(pairs)), reverse=True)
        alike = [pairs[-index] for value, index in fits if value > fits[0][0] - CLEAR_LEAD]
        same = [pair for pair in alike if pair[0].box_format == pair[1].box_format]
        if len(alike) == 1 or (len(same) == 1 and len(sides) == 2):
            pairs = same or alike
        elif sides and not (corners and any(pair is pairs[0] for pair in alike)):
            ask(sides, alike)
    truth, found = pairs[0]
    for sheet in (truth, found):
        if sheet.open_layouts and len(sheet.image):
            spelling = sheet.box_format.layout
            message = f"Read the boxes of {sheet.source} as {LAYOUTS[spelling]} ({spelling})."
            found = found.with_finding("box-spelling", message)
    return truth, found


def could_be_centres(sheet: Annotations) -> bool:
    """Corners read as centres put many boxes well off the top or the left of the image."""
    return (sheet.numbers[:2] > 0.4 * sheet.numbers[2:]).all(axis=0).mean() >= 0.95


def candidates(sheet: Annotations) -> list[Annotations]:
    if not sheet.open_layouts or not len(sheet.image):
        return [sheet]
    possible = {
        "xyxy": could_be_corners(sheet.numbers),
        "xywh": True,
        "cxcywh": could_be_centres(sheet),
    }
    readings = [sheet.box_format._replace(layout=name) for name in possible if possible[name]]
    return [replace(sheet, box_format=reading) for reading in readings]


def ask(sides: list[Annotations], alike: list[tuple[Annotations, Annotations]]) -> None:
    names = np.unique([s.box_format.layout for pair in alike for s in pair if s.open_layouts])
    either = " or ".join(f"{name} ({LAYOUTS[name]})" for name in names)
    sources = " and ".join(sheet.source for sheet in sides)
    raise InputError(
        "box-spelling", f"The boxes of {sources} may be {either}. Say which with --boxes."
    )
