"""Finding the protocol that gives what a black box gave."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from mapdiff.divergence.conventions import SEEN, neighbours, values_of
from mapdiff.divergence.observation import Observation
from mapdiff.divergence.probes import LARGEST_CAP, anchored, buried, probes, scored
from mapdiff.divergence.scene import Scene
from mapdiff.protocols.protocol import Protocol
from mapdiff.protocols.signature import differences
from mapdiff.protocols.values import Cap

Observe = Callable[[Scene], Observation | None]

_SCORE_STEPS = 100_000
_MEASURED = ("min_score", "cap", "headline_cap")  # by `measure_limits`, since they take any number


def _first_true(test: Callable[[int], bool], low: int, high: int, guesses: Sequence[int]) -> int:
    """Bisect for the first number at which `test` holds. It fails at `low` and holds at `high`."""
    pending = [number for guess in guesses for number in (guess, guess - 1)]
    while high - low > 1:
        middle = next((number for number in pending if low < number < high), (low + high) // 2)
        low, high = (low, middle) if test(middle) else (middle, high)
    return high


def measure_limits(observe: Observe, protocol: Protocol, anchor: bool) -> Protocol:
    """Measure the lowest score and the most detections that the black box keeps, by bisection."""

    def counted_by(scene: Scene) -> list[str]:
        """The metrics that count the scene's last detection, which is a true positive."""
        if not anchor:
            seen = observe(scene)
            return [name for name, value in seen.metrics.items() if value] if seen else names
        scene = anchored(scene)
        seen, without = observe(scene), observe(replace(scene, detections=scene.detections[:-1]))
        if not seen or not without:
            return names
        return [name for name, value in seen.metrics.items() if value != without.metrics.get(name)]

    def cap_of(name: str) -> int | None:
        def is_lost(ahead: int) -> bool:
            return name not in counted_by(buried(ahead - 1 if anchor else ahead))

        high = next((count for count in (100, 300, 1000, LARGEST_CAP) if is_lost(count)), None)
        return high and _first_true(is_lost, 0, high, [high])

    perfect = observe(scored(1.0))
    names = list(perfect.metrics) if perfect else []
    if not names:
        return protocol
    if not counted_by(scored(1 / _SCORE_STEPS)):
        step = _first_true(
            lambda step: bool(counted_by(scored(step / _SCORE_STEPS))), 1, _SCORE_STEPS, []
        )
        floor = step / _SCORE_STEPS
        if step % 10 == 1:  # just past a round number: the test is "above", not "at least"
            floor = math.nextafter((step - 1) / _SCORE_STEPS, 1)
        protocol = replace(protocol, min_score=floor)
    cap = cap_of(names[0])
    if "AP" in names[1:] and (own := cap_of("AP")) != cap:
        protocol = replace(protocol, headline_cap=own)
    return replace(protocol, cap=Cap(cap) if cap else None)


def _options(name: str, protocol: Protocol) -> list[object]:
    """List a convention's values, the present one first so that it stays if nothing speaks against it."""
    present = getattr(protocol, name)
    others = () if name in _MEASURED else values_of(name)
    if name == "cap" and present:
        others = (Cap(present.limit), Cap(present.limit, grows=True))
    return list(dict.fromkeys([present, *others]))


def _observed_groups(
    observe: Observe, protocol: Protocol, anchor: bool
) -> Iterator[tuple[tuple[str, ...], list[Observation]]]:
    """Yield each group of conventions that AP can show, with what its probes gave."""
    for names, scenes in probes([protocol], anchor).items():
        if names[0] in SEEN:
            yield names, [observation for scene in scenes if (observation := observe(scene))]


def fit_probes(observe: Observe, protocol: Protocol, anchor: bool) -> Protocol:
    """Settle each group of conventions on its own probes, in turn."""
    for names, group in _observed_groups(observe, protocol, anchor):
        combinations = product(*(_options(name, protocol) for name in names))
        candidates = (replace(protocol, **dict(zip(names, c, strict=True))) for c in combinations)  # type: ignore[arg-type]
        protocol = best_of(candidates, group)
    return protocol


def alternatives(observe: Observe, protocol: Protocol, anchor: bool) -> dict[str, list[Protocol]]:
    """By convention, the protocols with another value of it that its probes cannot tell apart."""
    fitting: dict[str, list[Protocol]] = {}
    for names, group in _observed_groups(observe, protocol, anchor):
        group = [observation for observation in group if observation.fits(protocol)]
        for name in names:
            for value in _options(name, protocol)[1:]:
                other = replace(protocol, **{name: value})  # type: ignore[arg-type]
                if first_miss(other, group) is None:
                    fitting.setdefault(name, []).append(other)
    return fitting


def best_of(candidates: Iterator[Protocol], seen: list[Observation]) -> Protocol:
    """Return the first candidate that contradicts the fewest observations."""
    best, order = next(candidates), list(seen)
    fewest = len(misses(best, seen))
    for candidate in candidates:
        if not fewest:
            break
        missed = []
        for observation in order:
            if not observation.fits(candidate):
                missed.append(observation)
            if len(missed) >= fewest:
                break
        else:
            best, fewest = candidate, len(missed)
        order.sort(key=lambda observation: observation not in missed)  # telling ones first
    return best


def misses(protocol: Protocol, seen: list[Observation]) -> list[Observation]:
    """The observations that the protocol does not reproduce."""
    return [observation for observation in seen if not observation.fits(protocol)]


def first_miss(protocol: Protocol, seen: list[Observation]) -> Observation | None:
    """Find an observation that the protocol misses, and move it to the front of `seen`.

    The next protocol that is tried probably misses it too, and is then rejected at once.
    """
    miss = next((observation for observation in seen if not observation.fits(protocol)), None)
    if miss:
        seen.insert(0, seen.pop(seen.index(miss)))
    return miss


def improve(protocol: Protocol, seen: list[Observation], pairs: bool = True) -> Protocol:
    """Change one convention, or with `pairs` two, for as long as that fixes misses and adds none."""
    while missed := misses(protocol, seen):
        fitting = [observation for observation in seen if observation not in missed]
        smallest = sorted(missed, key=lambda observation: len(observation.scene))[:8]
        if (better := _better(protocol, smallest, fitting, pairs)) is None:
            break
        protocol = better
    return protocol


def _better(
    protocol: Protocol, missed: list[Observation], fitting: list[Observation], pairs: bool
) -> Protocol | None:
    """Find a nearby protocol that fits one of `missed`, and still all of `fitting`."""
    halfway = []  # single changes that fix one observation and break another
    for candidate in neighbours(protocol):
        if fixed := next((own for own in missed if own.fits(candidate)), None):
            if (broken := first_miss(candidate, fitting)) is None:
                return candidate
            halfway.append((candidate, fixed, broken))
    if not pairs:
        return None
    for first, fixed, broken in halfway[:12]:
        for second in neighbours(first):
            if len(differences(protocol, second)) != 2:
                continue
            if broken.fits(second) and fixed.fits(second) and not first_miss(second, fitting):
                return second
    return None
