import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mapdiff.data.arrays import sort_best_first
from mapdiff.matching.detections import _as_printed as as_printed
from mapdiff.matching.matcher import UNLIMITED, grant

values = st.floats(-1e15, 1e15) | st.sampled_from([0.0, -0.0, 0.5, np.nextafter(0.5, 1), 1e-300])


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2, 2**40, 2**61]), values), min_size=1))
def test_sort_best_first_is_exact_and_stable_however_close_the_values(rows):
    group, value = map(np.array, zip(*rows, strict=True))
    sorted_group, order = sort_best_first(group, value)
    assert order.tolist() == sorted(range(len(rows)), key=lambda i: (rows[i][0], -rows[i][1]))
    assert sorted_group.tolist() == sorted(group)


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(UNLIMITED, 4), st.integers(0, 7)), min_size=1)
)
def test_granting_in_rounds_equals_granting_one_by_one(claims):
    claims.sort(key=lambda claim: claim[0])
    detections, targets, expected = [0] * 6, [0] * 5, []
    for detection, target, lanes in claims:
        won = lanes & ~detections[detection] & ~(0 if target == UNLIMITED else targets[target])
        detections[detection] |= won
        if target != UNLIMITED:
            targets[target] |= won
        expected.append(won)
    assert grant(*map(np.array, zip(*claims, strict=True))).tolist() == expected


def test_rounding_is_that_of_text_even_at_halves():
    scores = np.arange(10_000) / 10_000
    assert as_printed(scores, 3).tolist() == [float(f"{score:.3f}") for score in scores]
