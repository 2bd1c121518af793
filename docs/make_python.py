"""Write docs/python.md from the docstrings of all that mapdiff exports."""

import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path

import mapdiff

INTRODUCTION = """\
# Python API

<!-- Written by docs/make_python.py from the docstrings. -->

Every verb of the command line is a function. Load the data once, and pass it to as many as you like: they
share their matching.

```python
import mapdiff

data = mapdiff.load(*mapdiff.demo_files())  # or your ground truth and detections
result = mapdiff.evaluate(data, "voc12,iou=0.3")
result.metrics["AP30"], result.per_class["person"]["AP30"], result.signature

comparison = mapdiff.compare(data, ["coco", "ultralytics@8.3.0"])
comparison["coco"].metrics["AP"]
comparison.to_pandas(per_class=True)
```

- A [protocol](protocols.md) is a name, a name with overrides, a signature, or a `mapdiff.Protocol`.
- Metrics are fractions from 0 to 1, and `None` where they are undefined.
- Every result prints as a table, and shows as one in a notebook. It has `to_dict()` (what `--json` prints),
  `to_markdown()`, `to_pandas()`, and `to_flat(prefix)` for experiment loggers. Most have `plot()`, which returns
  a Matplotlib figure.
- Bad input raises [`InputError`](#inputerror).
- The library is safe to call from threads and data-loader workers. It starts no process unless a real tool or
  a cluster is asked for, and no thread outlives its call.

The examples below assume `from mapdiff import *`, and NumPy as `np`. `mapdiff.compat` is described in
[In your training code](training.md).
"""

GROUPS = {
    "Input": "load demo_files examine to_coco Dataset Finding InputError InputWarning",
    "Scoring": "evaluate compare matches Result Comparison Protocol register_backend Curve",
    "Gaps and leaderboards": "explain identify rank rank_datasets check",
    "Errors": "report errors confusion operating_points calibration suspect_labels",
    "Training and models": "Accumulator watch_ultralytics compare_shards predict sweep",
    "Your own evaluator": "diverge fingerprint evaluator",
}
MODULES = ("models", "testing")
USERS_MEMBERS = {"Dataset": ["subset"], "Protocol": []}  # their others serve mapdiff itself
SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Example):\n((?:(?: .*)?\n)+)", re.M)


def in_order(default):
    """A set as a sorted list, since its own order changes from run to run."""
    return sorted(default) if isinstance(default, frozenset) else default


def call(name, function):
    """How it is called, with defaults and without types."""
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty, default=in_order(each.default))
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return f"{name}{signature.replace(parameters=parameters, return_annotation=signature.empty)}"


def section_in_markdown(found):
    title, body = found[1], inspect.cleandoc(f"\n{found[2]}")
    if title == "Example":
        return f"```pycon\n{body}\n```\n\n"
    if title in ("Returns", "Yields"):
        return f"**{title}:** {' '.join(body.split())}\n\n"
    entries = [" ".join(entry.split()).split(": ", 1) for entry in re.split(r"\n(?=\S)", body)]
    if title == "Raises":
        return "".join(f"**Raises** `{name}`: {text}\n\n" for name, text in entries)
    return "".join(f"- `{name}`: {text}\n" for name, text in entries) + "\n"


def described(value):
    return SECTION.sub(section_in_markdown, f"{inspect.getdoc(value)}\n").strip()


def members(cls):
    """A class's own public methods and properties that have a docstring."""
    for name, member in vars(cls).items():
        if name.startswith("_") or not getattr(member, "__doc__", None):
            continue
        if name not in USERS_MEMBERS.get(cls.__name__, [name]):
            continue
        if isinstance(member, property | cached_property):
            yield f"`.{name}`: {described(member)}"
        elif inspect.isfunction(member):
            yield f"`.{call(name, member)}`: {described(member)}"


def entry(name, value):
    is_called = not inspect.isclass(value) or "Args:" in inspect.getdoc(value)
    parts = [f"### {name}", described(value)]
    if is_called:
        parts.insert(1, f"`{call(name, value)}`")
    if inspect.isclass(value):
        parts += members(value)
    return "\n\n".join(parts)


def public_names():
    """By the title of its group, each name with what it stands for."""
    groups = {
        title: {name: getattr(mapdiff, name) for name in names.split()}
        for title, names in GROUPS.items()
    }
    for module in map(import_module, (f"mapdiff.{name}" for name in MODULES)):
        values = {name: getattr(module, name) for name in module.__all__}
        groups[module.__name__] = {name: each for name, each in values.items() if callable(each)}
    return groups


def page():
    groups, parts = public_names(), [INTRODUCTION]
    for title, values in groups.items():
        links = ", ".join(f"[`{name}`](#{name.lower()})" for name in values)
        parts.append(f"- {title}: {links}")
    for title, values in groups.items():
        parts.append(f"\n## {title}")
        parts += [f"\n{entry(name, value)}" for name, value in values.items()]
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("python.md").write_text(page(), encoding="utf-8")
