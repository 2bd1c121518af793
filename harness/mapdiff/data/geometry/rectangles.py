"""The smallest rectangle around four corners: a centre x and y, two sides and an angle."""

from itertools import combinations, permutations

import numpy as np

from mapdiff.data.arrays import Floats


def smallest_rectangles(corners: Floats) -> Floats:
    """One rectangle for each row of corners. Of equally small ones, any may be given."""
    # One of its sides lies along the line through two corners, so all six such lines are tried.
    start, end = np.array(list(combinations(range(4), 2))).T
    side = corners[:, end] - corners[:, start]
    rectangles = _rectangles_at(corners, np.arctan2(side[..., 1], side[..., 0]))
    best = (rectangles[..., 2] * rectangles[..., 3]).argmin(axis=1)
    return rectangles[np.arange(len(corners)), best]


def opencv_rectangles(corners: Floats) -> Floats:
    """The smallest rectangles in float32, with ties settled as by OpenCV's `minAreaRect`.

    About one drawn quadrilateral in twenty has two equally small rectangles, which may overlap by
    under 0.9. OpenCV compares their areas as rounded in float32, and then takes the more turned.
    """
    points, row = corners.astype(np.float32), np.arange(len(corners))[:, None]
    start, end = np.array(list(permutations(range(4), 2))).T
    side = points[:, end] - points[:, start]
    exact = side.astype(float)
    length = np.sqrt((exact**2).sum(axis=2, keepdims=True))
    unit = side * (1 / np.maximum(length, 1e-30)).astype(np.float32)

    # Each corner's place along each line and to its left. A side of the hull has none to its right.
    offset = points[:, None].astype(float) - points[:, end, None]
    along, across = _along(offset, exact[:, :, None]), _across(offset, exact[:, :, None])
    width = _along(points[row, along.argmax(axis=2)] - points[row, along.argmin(axis=2)], unit)
    height = _across(points[row, across.argmax(axis=2)] - points[:, end], unit)
    area = np.where((across.min(axis=2) >= 0) & (length[..., 0] > 0), width * height, np.inf)

    angle = np.arctan2(exact[..., 1], exact[..., 0]) % (np.pi / 2)
    angle[(side == 0).any(axis=2)] = np.pi / 2
    chosen = np.where(area == area.min(axis=1, keepdims=True), angle, 0).max(axis=1, keepdims=True)
    return _rectangles_at(points.astype(float), chosen)[:, 0].astype(np.float32)


def _rectangles_at(corners: Floats, angles: Floats) -> Floats:
    """The rectangle around each row's corners at each of its angles, as rows x angles x 5."""
    turns = np.exp(1j * angles)
    turned = (corners[..., 0] + 1j * corners[..., 1])[:, None, :] / turns[:, :, None]
    low, high = (pick(turned.real, 2) + 1j * pick(turned.imag, 2) for pick in (np.min, np.max))
    centre, sides = (low + high) / 2 * turns, high - low
    return np.stack([centre.real, centre.imag, sides.real, sides.imag, angles], axis=2)


def _along(vector: Floats, direction: Floats) -> Floats:
    return vector[..., 0] * direction[..., 0] + vector[..., 1] * direction[..., 1]


def _across(vector: Floats, direction: Floats) -> Floats:
    return vector[..., 1] * direction[..., 0] - vector[..., 0] * direction[..., 1]
