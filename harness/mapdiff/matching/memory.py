"""Remembering each stage's output under the conventions that it depends on."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from threading import Lock
from typing import Any, Concatenate, ParamSpec, TypeVar

from mapdiff.protocols.protocol import Protocol, conventions_of, seen_by
from mapdiff.protocols.stages import Stage

Owner = TypeVar("Owner", bound="Remembering")
Rest = ParamSpec("Rest")
Value = TypeVar("Value")
Step = Callable[Concatenate[Owner, Protocol, Rest], Value]


class Remembering:
    """Keeps, for each step, the outputs under the few sets of conventions that were used last."""

    def __init__(self) -> None:
        self._steps: dict[str, OrderedDict[Hashable, dict[Hashable, Any]]] = {}
        self._lock = Lock()

    def __getstate__(self) -> dict[str, Any]:
        """A lock cannot be pickled, and the outputs can be computed again."""
        return {
            name: value for name, value in vars(self).items() if name not in ("_steps", "_lock")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Remembering.__init__(self)
        vars(self).update(state)

    def outputs(self, step: str, stage: Stage, protocol: Protocol, keep: int) -> dict[Any, Any]:
        """A step's outputs under this protocol, by its further arguments. Add to it to store one."""
        key = tuple(getattr(protocol, name) for name in conventions_of(stage))
        with self._lock:
            recent = self._steps.setdefault(step, OrderedDict())
            outputs = recent.setdefault(key, {})
            recent.move_to_end(key)
            if len(recent) > keep:
                recent.popitem(last=False)
        return outputs


def remembered(
    stage: Stage, keep: int = 4
) -> Callable[[Step[Owner, Rest, Value]], Step[Owner, Rest, Value]]:
    """For a method that computes part of a stage. It is shown only that stage's conventions."""

    def decorate(compute: Any) -> Any:
        @wraps(compute)
        def step(owner: Remembering, protocol: Protocol, *rest: Hashable) -> Any:
            outputs = owner.outputs(compute.__name__, stage, protocol, keep)
            if rest not in outputs:
                outputs[rest] = compute(owner, seen_by(stage, protocol), *rest)
            return outputs[rest]

        return step

    return decorate
