"""A misreading that the doctor is sure of."""

from collections.abc import Sequence
from typing import NamedTuple

from mapdiff.data.messages import InputError


class Mistake(NamedTuple):
    code: str
    message: str
    repair: list[str]


def refuse(mistakes: Sequence[Mistake]) -> None:
    """The first gives the code. There is a repair only if it undoes them all."""
    if mistakes:
        message = " Also: ".join(mistake.message for mistake in mistakes)
        repair = [word for mistake in mistakes for word in mistake.repair]
        repair *= all(mistake.repair for mistake in mistakes)
        raise InputError(mistakes[0].code, f"{message} (--as-is scores it anyway.)", repair)
