"""Files as other tools write them. Each case's values come from a real evaluator."""

import pytest

from tests.cases import FIXTURES, cases_in, check_case


@pytest.mark.parametrize("case", cases_in(FIXTURES / "layouts"), ids=str)
def test_layout(case, run, monkeypatch):
    check_case(case, run, monkeypatch)
