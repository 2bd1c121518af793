"""Finding the protocol that gives what a black box gave."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from mapdiff.divergence.blame import neighbours, values_of
from mapdiff.divergence.observation import Observation
from mapdiff.divergence.probes import buried, probes, scored
from mapdiff.divergence.scene import Scene
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.signature import differences
from mapdiff.protocols.values import Cap

Observe = Callable[[Scene], Observation | None]

LARGEST_CAP = 10_000
SCORE_STEPS = 100_000


def first_true(test: Callable[[int], bool], low: int, high: int, guesses: Sequence[int]) -> int:
    """Bisection, given that `test` fails at `low` and holds at `high`. It tries the guesses first."""
    pending = [number for guess in guesses for number in (guess, guess - 1)]
    while high - low > 1:
        middle = next((number for number in pending if low < number < high), (low + high) // 2)
        low, high = (low, middle) if test(middle) else (middle, high)
    return high


def measure_limits(observe: Observe, protocol: Protocol) -> Protocol:
    """The score floor and the cap, which take a search where other conventions take a choice."""

    def finds(scene: Scene) -> bool:
        seen = observe(scene)
        return seen is None or any(seen.metrics.values())

    if not finds(scored(1 / SCORE_STEPS)):
        step = first_true(lambda step: finds(scored(step / SCORE_STEPS)), 1, SCORE_STEPS, [])
        floor = step / SCORE_STEPS
        if step % 10 == 1:  # just past a round number: the test is "above", not "at least"
            floor = math.nextafter((step - 1) / SCORE_STEPS, 1)
        protocol = replace(protocol, min_score=floor)

    def is_lost(count: int) -> bool:
        return not finds(buried(count))

    if high := next((count for count in (100, 300, 1000, LARGEST_CAP) if is_lost(count)), None):
        protocol = replace(protocol, cap=Cap(first_true(is_lost, 0, high, [high])))
    return protocol


def options(name: str, protocol: Protocol) -> list[object]:
    """The present value first, so that it stays where the evidence is silent."""
    present = getattr(protocol, name)
    others = values_of(name) if name not in ("cap", "min_score") else []
    if name == "cap" and present:
        others = [Cap(present.limit), Cap(present.limit, grows=True)]
    return list(dict.fromkeys([present, *others]))


def fit_probes(observe: Observe, protocol: Protocol) -> Protocol:
    """Settle each group of conventions on its own probes, in turn."""
    for names, scenes in probes([protocol]).items():
        group = [observation for scene in scenes if (observation := observe(scene))]
        combinations = product(*(options(name, protocol) for name in names))
        candidates = (replace(protocol, **dict(zip(names, c, strict=True))) for c in combinations)  # type: ignore[arg-type]
        protocol = best_of(candidates, group)
    return protocol


def best_of(candidates: Iterator[Protocol], seen: list[Observation]) -> Protocol:
    """The first that misses the fewest observations."""
    best, order = next(candidates), list(seen)
    fewest = len(misses(best, seen))
    for candidate in candidates:
        if not fewest:
            break
        missed = []
        for observation in order:
            missed += [observation] * (not observation.fits(candidate))
            if len(missed) >= fewest:
                break
        else:
            best, fewest = candidate, len(missed)
        order.sort(key=lambda observation: observation not in missed)  # telling ones first
    return best


def misses(protocol: Protocol, seen: list[Observation]) -> list[Observation]:
    return [observation for observation in seen if not observation.fits(protocol)]


def improve(protocol: Protocol, seen: list[Observation], pairs: bool = True) -> Protocol:
    """Change one convention, or two, for as long as that mends some misses and adds none."""
    while missed := misses(protocol, seen):
        kept = [observation for observation in seen if observation not in missed]
        missed = sorted(missed, key=lambda observation: len(observation.scene))[:8]

        def spoils(candidate: Protocol, kept: list[Observation] = kept) -> Observation | None:
            spoilt = next((o for o in kept if not o.fits(candidate)), None)
            if spoilt:
                kept.insert(0, kept.pop(kept.index(spoilt)))
            return spoilt

        def better(
            protocol: Protocol = protocol, missed: list[Observation] = missed
        ) -> Iterator[Protocol]:
            halfway = []
            for candidate in neighbours(protocol):
                if mended := next((o for o in missed if o.fits(candidate)), None):
                    if spoilt := spoils(candidate):
                        halfway.append((candidate, mended, spoilt))
                    else:
                        yield candidate
            for first, mended, spoilt in halfway[:12] if pairs else ():
                for second in neighbours(first):
                    is_new = len(differences(protocol, second)) == 2
                    if (
                        is_new
                        and spoilt.fits(second)
                        and mended.fits(second)
                        and not spoils(second)
                    ):
                        yield second

        if (improved := next(better(), None)) is None:
            break
        protocol = improved
    return protocol
