"""Ordinary inputs that are easy to misread, and valid ones that are easy to stop wrongly."""

import pytest

from tests.cases import FIXTURES, cases_in, check_case


@pytest.mark.parametrize("case", cases_in(FIXTURES / "readings"), ids=str)
def test_case(case, run, monkeypatch):
    check_case(case, run, monkeypatch)
