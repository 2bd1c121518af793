"""Anything that scores COCO data: a protocol, a live tool, a user's function or a command."""

import contextlib
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mapdiff.analysis.evaluate import Metrics, evaluate
from mapdiff.data.messages import InputError
from mapdiff.data.shapes import PLURALS
from mapdiff.divergence.conventions import class_names_in
from mapdiff.io.to_coco import Json
from mapdiff.loading import load
from mapdiff.metrics.names import metric_called
from mapdiff.protocols import Named, Spec, resolve
from mapdiff.protocols.protocol import Protocol
from mapdiff.references.reference import NotInstalled, Reference, ToolFailed

Function = Callable[[Json, list[Json]], Any]
Side = Spec | Function

_LIVE = "live:"
_FUNCTION = re.compile(r"(?P<module>[\w.]+|[^\s,=]+\.py):(?P<name>[A-Za-z_][\w.]*)")
_COMMAND_SECONDS = 120


@dataclass(frozen=True)
class Evaluator:
    """Call it with a COCO data set and a results list. It raises ToolFailed if it has no answer."""

    name: str
    function: Callable[[Json, list[Json]], Metrics]
    named: Named | None = None  # the protocol that it is, or for a live tool that it should follow
    is_black_box: bool = True

    def __call__(self, dataset: Json, results: list[Json]) -> Metrics:
        return self.function(dataset, results)

    @property
    def protocol(self) -> Protocol | None:
        return self.named.protocol if self.named else None

    @property
    def class_names(self) -> tuple[str, ...]:
        """The classes that its protocol treats by name. It may refuse a scene without them."""
        return class_names_in([self.protocol] if self.protocol else [])

    def tolerance(self, value: float) -> float:
        """How far off its value may be. One that float32 holds exactly was probably computed in it."""
        if self.named:
            return 1e-6 if self.named.tool and self.named.tool.float32 else 1e-9
        return 1e-6 if float(np.float32(value)) == value else 1e-9


@contextlib.contextmanager
def evaluator(side: Side) -> Iterator[Evaluator]:
    """Open anything that scores COCO data as one kind of function, for use in a `with` block.

    Args:
        side: A protocol, `live:TOOL[@RELEASE]`, `module:function`, a command, or a function.

    Yields:
        A function from a COCO data set and a results list to a dict of metrics.

    Raises:
        InputError: The protocol, tool, function or program does not exist.

    Example:
        >>> dataset, results = mapdiff.to_coco(mapdiff.load(*mapdiff.demo_files()))
        >>> with evaluator("coco") as score:
        ...     round(score(dataset, results)["AP"], 4)
        0.5275
    """
    if callable(side):
        name = getattr(side, "__qualname__", type(side).__name__)
        yield Evaluator(f"{side.__module__}:{name}", _guarded(side))
    elif isinstance(side, str) and side.lower().startswith(_LIVE):
        with _live_tool(side) as tool:
            yield tool
    elif isinstance(side, str) and (match := _FUNCTION.fullmatch(side)):
        yield Evaluator(side, _guarded(_imported(match["module"], match["name"])))
    elif isinstance(side, str) and _is_command(side):
        yield Evaluator(side, _guarded(_command(side)))
    else:
        yield of_protocol(side)


def of_protocol(spec: Spec) -> Evaluator:
    named = resolve(spec)

    def score(dataset: Json, results: list[Json]) -> Metrics:
        return evaluate(load(dataset, results, as_is=True), named).metrics

    return Evaluator(named.name, score, named, is_black_box=False)


def for_scenes(side: Evaluator) -> Evaluator:
    """The side without a benchmark's subsets, which need attributes that scenes lack."""
    if side.named is None:
        return side
    rules = side.named.protocol
    if rules.geometry not in ("any", "box"):
        scored = PLURALS[rules.geometry]
        raise InputError("geometry", f"{side.name} scores {scored}, and scenes have only boxes.")
    if rules.subsets == "none":
        return side
    return of_protocol(side.named.with_override("subsets=none"))


@contextlib.contextmanager
def _live_tool(side: str) -> Iterator[Evaluator]:
    asked = resolve(side[len(_LIVE) :])
    if not asked.tool or not asked.tool.runs_live or asked.overridden:
        raise InputError("protocol", f"{asked.name} is no tool that mapdiff can run live.")
    with contextlib.ExitStack() as stack:
        try:
            reference = stack.enter_context(Reference(asked.tool.name, asked.release))
        except (NotInstalled, ToolFailed) as error:
            raise InputError("not-installed", f"{asked.name} cannot be run. {error}") from None

        def score(dataset: Json, results: list[Json]) -> Metrics:
            answer = reference.evaluate(dataset, results)
            return answer.with_ties_settled or answer.metrics

        yield Evaluator(side, score, resolve(f"{asked.tool.name}@{reference.version}"))


def _imported(module: str, name: str) -> Function:
    """Import a user's function, from where `python -m` or `python file.py` would find it."""
    is_file = module.endswith(".py") and Path(module).is_file()
    folder = str(Path(module).parent.absolute() if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            holder = import_module(Path(module).stem if is_file else module)
        function = attrgetter(name)(holder)
    except (Exception, SystemExit) as error:
        reason = f"{type(error).__name__}: {error}"
        raise InputError("function", f"{module}:{name} cannot be imported ({reason}).") from None
    if not callable(function):
        raise InputError("function", f"{module}:{name} is not a function.")
    return function


def _is_command(text: str) -> bool:
    """Tell a command from a protocol: it has several words or a path, and starts with no override."""
    first, *rest = text.split() or [""]
    return not re.search("[,@]", first) and bool(rest or "/" in first) and rest[:1] != [","]


def _command(text: str) -> Function:
    """Wrap a command as a function. The paths go where {gt} and {dt} stand, or else last. It gets no shell."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError("function", f"The command {text} cannot be split: {error}.") from None
    if not shutil.which(words[0]):
        raise InputError("function", f"There is no program called {words[0]}.")
    if "{gt}" not in text:
        words += ["{gt}", "{dt}"]

    def run(dataset: Json, results: list[Json]) -> Any:
        with TemporaryDirectory(prefix="mapdiff-") as folder:
            gt, dt = Path(folder, "gt.json"), Path(folder, "dt.json")
            gt.write_text(json.dumps(dataset))
            dt.write_text(json.dumps(results))
            done = subprocess.run(
                [word.replace("{gt}", str(gt)).replace("{dt}", str(dt)) for word in words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_COMMAND_SECONDS,
            )
        if done.returncode:
            raise RuntimeError(done.stderr.strip().rpartition("\n")[2] or f"exit {done.returncode}")
        output = done.stdout.strip()
        start = max(output.rfind("\n{"), 0) if output.endswith("}") else output.rfind("\n") + 1
        return json.loads(output[start:])

    return run


def _guarded(function: Function) -> Callable[[Json, list[Json]], Metrics]:
    """Wrap a user's function so that it prints nothing and raises only ToolFailed."""

    def score(dataset: Json, results: list[Json]) -> Metrics:
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                return _metrics_from(function(dataset, results))
        except (Exception, SystemExit) as error:
            raise ToolFailed(f"It raised {type(error).__name__}: {error}") from error

    return score


def _metrics_from(returned: Any) -> Metrics:
    """Put what a function returned under mapdiff's names. -1 and NaN mean undefined."""
    if not isinstance(returned, Mapping):
        returned = {"AP50": returned}
    metrics: Metrics = {}
    for key, value in returned.items():
        if name := metric_called(str(key)):
            metrics[name] = float(value) if value is not None and float(value) >= 0 else None
    return metrics
