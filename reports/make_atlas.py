"""Write reports/atlas.md and its pictures from the presets."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import mapdiff
from mapdiff.io.writing import write_files
from mapdiff.protocols import all_presets
from mapdiff.protocols.protocol import CONVENTIONS, Protocol
from mapdiff.protocols.signature import spell
from mapdiff.render.divergence_plot import plot_divergence
from mapdiff.render.document import Table
from mapdiff.render.markup import markdown
from mapdiff.render.scenes import scene_table

PRESETS = all_presets()
THEMES = {
    "Matching": ["iou", "grid", "passes", "match", "iou_tie", "pixel", "arithmetic"],
    "The curve": ["backend", "tail", "score_tie", "empty_classes", "cap", "cap_per"],
    "Special objects": ["crowd", "difficult", "ignore", "judged"],
    "Preparation": ["clip", "rounding", "duplicates", "degenerate", "ids"],
}
INTRODUCTION = """\
# An atlas of mAP

<!-- Written by `make atlas`. -->

{count} sets of rules all call their result mAP. This page lists where they differ, and gives for each
difference a scene on which it alone changes the number, shrunk as far as `mapdiff diverge` can take it.

The scores are those of mapdiff's presets; [the catalogue](../docs/protocols.md) says how each was checked
against its tool. In the pictures, objects are green and detections are dashed, with their scores. A shaded
area is an AP, and the marks are the precision/recall points.
"""


def contrasts(name):
    """For each value but the default: a preset that has it, and the same with the default."""
    usual = getattr(Protocol(), name)
    first_with = {getattr(named.protocol, name): named.protocol for named in reversed(PRESETS)}
    for value, protocol in reversed(first_with.items()):
        if value != usual:
            yield replace(protocol, **{name: usual}), protocol


def scores(case):
    data, metric = mapdiff.load(*case.scene.to_coco(), as_is=True), case.gap.metric
    tools = defaultdict(list)
    for result in mapdiff.compare(data, PRESETS):
        if metric in result.metrics:
            value = result.metrics[metric]
            tools["undefined" if value is None else f"{value:.4f}"].append(result.protocol)
    return Table(
        [metric, "tools"], [[value, ", ".join(tools[value])] for value in sorted(tools)[::-1]]
    )


def section(name, pictures):
    yield f"### {name}\n\n{CONVENTIONS[name].metadata['about']}\n"
    for usual, other in contrasts(name):
        names = tuple(f"{name}={spell(protocol, name)}" for protocol in (usual, other))
        if name == "iou":
            yield "AP50 and AP are different metrics: a box with an IoU of 0.72 scores 1 and 0.5.\n"
            continue
        case = mapdiff.diverge(usual, other)
        assert case.scene, names
        picture = f"atlas/{name}-{spell(other, name).replace('+', '-plus')}.png"
        pictures[picture] = lambda case=case, names=names: plot_divergence(case, names).png()
        yield f"#### `{names[0]}` against `{names[1]}`\n\n![The scene and both curves]({picture})\n"
        yield markdown([*scene_table(case.scene), scores(case)])


def atlas():
    """The page, and for each picture a function that draws it."""
    parts, pictures = [INTRODUCTION.format(count=len({p.protocol for p in PRESETS}))], {}
    for theme, names in THEMES.items():
        rows = [[named.name, *(spell(named.protocol, name) for name in names)] for named in PRESETS]
        links = " · ".join(f"[{name}](#{name})" for name in names)
        parts += [f"## {theme}, by tool\n\n{links}\n", markdown([Table(["tool", *names], rows)])]
    for theme, names in THEMES.items():
        parts += [
            f"## {theme}, by scene\n",
            *(part for name in names for part in section(name, pictures)),
        ]
    return "\n".join(parts), pictures


if __name__ == "__main__":
    page, pictures = atlas()
    write_files(
        Path(__file__).parent, {"atlas.md": page, **{k: draw() for k, draw in pictures.items()}}
    )
