"""Settling the spelling of boxes, in formats that do not fix it."""

from dataclasses import replace
from itertools import product

import numpy as np

from mapdiff.data.arrays import Ints
from mapdiff.data.messages import InputError
from mapdiff.io.assemble import assemble
from mapdiff.io.box_readings import SPELLINGS
from mapdiff.io.evidence import confident_sample
from mapdiff.io.sheet import Sheet, could_be_corners

CLEAR_LEAD = 0.05  # in mean IoU


def settle_spelling(truth: Sheet, found: Sheet, image_of: Ints) -> tuple[Sheet, Sheet]:
    """Corners if both sides look so. Otherwise the reading under which the boxes clearly fit best."""
    sides = [sheet for sheet in (truth, found) if sheet.spelling_is_open and len(sheet.image)]
    if not sides and not found.rival:
        return truth, found
    layouts = [found, found.rival] if found.rival else [found]
    pairs = list(product(candidates(truth), (c for sheet in layouts for c in candidates(sheet))))

    def fit(pair: tuple[Sheet, Sheet]) -> float:
        return confident_sample(assemble(*pair, image_of)).fit

    in_pixels = all(sheet.reading.units == "pixels" for sheet in sides)
    corners = in_pixels and bool(sides) and all(could_be_corners(s.numbers) for s in sides)
    if len(pairs) > 1 and not (corners and len(sides) == 2):
        fits = sorted(((fit(pair), -index) for index, pair in enumerate(pairs)), reverse=True)
        alike = [pairs[-index] for value, index in fits if value > fits[0][0] - CLEAR_LEAD]
        same = [pair for pair in alike if pair[0].reading == pair[1].reading]
        if len(alike) == 1 or (len(same) == 1 and len(sides) == 2):
            pairs = same or alike
        elif sides and not (corners and any(pair is pairs[0] for pair in alike)):
            ask(sides, alike)
    truth, found = pairs[0]
    for sheet in (truth, found):
        if sheet.spelling_is_open and len(sheet.image):
            spelling = sheet.reading.spelling
            message = f"Read the boxes of {sheet.source} as {SPELLINGS[spelling]} ({spelling})."
            sheet.note("box-spelling", message)
    return truth, found


def could_be_centres(sheet: Sheet) -> bool:
    """Corners read as centres put many boxes well off the top or the left of the image."""
    return (sheet.numbers[:2] > 0.4 * sheet.numbers[2:]).all(axis=0).mean() >= 0.95


def candidates(sheet: Sheet) -> list[Sheet]:
    if not sheet.spelling_is_open or not len(sheet.image):
        return [sheet]
    possible = {
        "xyxy": could_be_corners(sheet.numbers),
        "xywh": True,
        "cxcywh": could_be_centres(sheet),
    }
    readings = [sheet.reading._replace(spelling=name) for name in possible if possible[name]]
    return [replace(sheet, reading=reading) for reading in readings]


def ask(sides: list[Sheet], alike: list[tuple[Sheet, Sheet]]) -> None:
    names = np.unique([s.reading.spelling for pair in alike for s in pair if s.spelling_is_open])
    either = " or ".join(f"{name} ({SPELLINGS[name]})" for name in names)
    sources = " and ".join(sheet.source for sheet in sides)
    raise InputError(
        "box-spelling", f"The boxes of {sources} may be {either}. Say which with --boxes."
    )
