"""Nested results as one dict of floats, which experiment loggers accept."""

import math
import re
from collections.abc import Iterator, Mapping

_LONGEST_NAME = 240  # MLflow's limit is 250
_NAMING_KEYS = ("name", "protocol", "class", "metric", "code")
_NOT_LOGGED = ("findings", "seed", "resamples")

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
    elif isinstance(values, Mapping):
        for key, value in values.items():
            if key == "per_class" and not per_class:
                continue
            if key == "per_class" and "metrics" in values:
                for name, metrics in value.items():
                    for metric, number in metrics.items():
                        yield from _numbers(number, (*path, metric, name), per_class)
            elif key == "metrics":
                yield from _numbers(value, path, per_class)
            elif str(key).endswith("interval") and isinstance(value, list | tuple):
                ends = dict(zip(("low", "high"), value, strict=False))
                yield from _numbers(ends, (*path, key), per_class)
            elif key not in _NOT_LOGGED:
                yield from _numbers(value, (*path, str(key)), per_class)
    elif isinstance(values, list | tuple):
        for place, item in enumerate(values):
            yield from _numbers(item, (*path, _name_of(item) or str(place)), per_class)


def _name_of(item: object) -> str:
    """What an entry of a list goes by, if it says."""
    if not isinstance(item, Mapping):
        return ""
    return next((item[key] for key in _NAMING_KEYS if isinstance(item.get(key), str)), "")


def _loggable(name: str) -> str:
    """MLflow stores a name as a path, and refuses most signs and any part that is only dots."""
    plain = re.sub(r"[^\w./-]+", "_", name.replace("@", "_at_"))[:_LONGEST_NAME]
    return "/".join(re.sub(r"^\.+", "_", part) for part in plain.split("/") if part)
