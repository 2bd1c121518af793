"""Nested results as one dict of floats, which experiment loggers accept."""

import math
import re
from collections.abc import Iterator, Mapping

_LONGEST_NAME = 240  # MLflow's limit is 250
_NAMING_KEYS = ("name", "kind", "protocol", "slice", "metric", "class", "true", "predicted", "code")
_NOT_LOGGED = ("findings", "seed", "resamples", "detections", "counterexample")

_Path = tuple[str, ...]


def flatten(values: object, prefix: str = "", per_class: bool = False) -> dict[str, float]:
    """Every finite number in nested dicts and lists, under its keys joined by slashes."""
    flat: dict[str, float] = {}
    for path, value in _numbers(values, (), per_class):
        name = unique = _loggable(prefix + "/".join(path))
        copies = 1
        while unique in flat:
            copies += 1
            unique = f"{name}_{copies}"
        flat[unique] = value
    return flat


def _numbers(values: object, path: _Path, per_class: bool) -> Iterator[tuple[_Path, float]]:
    if isinstance(values, int | float):
        if math.isfinite(values):
            yield path, float(values)
        return
    for keys, value in _children(values, per_class):
        yield from _numbers(value, (*path, *keys), per_class)


def _children(values: object, per_class: bool) -> Iterator[tuple[_Path, object]]:
    """What a dict or a list holds, each with what it adds to the name."""
    if isinstance(values, list | tuple):
        # An entry with no name is left out: its place may mean something else in the next epoch.
        yield from ((name, item) for item in values if (name := _name_of(item)))
    if not isinstance(values, Mapping):
        return
    for key, value in values.items():
        if key in _NOT_LOGGED or (key in ("per_class", "classes") and not per_class):
            continue
        if key == "per_class" and "metrics" in values:
            for name, metrics in value.items():
                yield from (((metric, name), number) for metric, number in metrics.items())
        elif key in ("metrics", "results"):
            yield (), value
        elif str(key).endswith("interval") and isinstance(value, list | tuple):
            yield (key,), dict(zip(("low", "high"), value, strict=False))
        else:
            yield (str(key),), value


def _name_of(item: object) -> _Path:
    """What an entry of a list goes by, if it says."""
    if not isinstance(item, Mapping):
        return ()
    return tuple(item[key] for key in _NAMING_KEYS if isinstance(item.get(key), str))


def _loggable(name: str) -> str:
    """MLflow stores a name as a path, and refuses most signs and any part that is only dots."""
    plain = re.sub(r"[^\w./-]+", "_", name.replace("@", "_at_"))[:_LONGEST_NAME]
    return "/".join(re.sub(r"^\.+", "_", part) for part in plain.split("/") if part)
