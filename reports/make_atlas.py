"""Write reports/atlas.md and its pictures from the conventions' declarations and the presets."""

import json
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import mapdiff
from mapdiff.data.shapes import GEOMETRIES
from mapdiff.divergence.observation import Observation
from mapdiff.protocols import all_presets, resolve
from mapdiff.protocols.convention import CAP, CAUSES
from mapdiff.protocols.protocol import CONVENTIONS
from mapdiff.protocols.signature import spell
from mapdiff.protocols.values import Cap
from mapdiff.render.divergence_plot import plot_divergence
from mapdiff.render.document import Table
from mapdiff.render.markup import markdown
from mapdiff.render.scenes import scene_table

REPORTS = Path(__file__).absolute().parent
FIXTURES = REPORTS.parent / "fixtures" / "leaderboards"
INTRODUCTION = """\
# An atlas of mAP

<!-- Written by `make atlas`. -->

{count} evaluators and releases all score detections, each by its own rules. This page lists every convention
on which they differ, and who takes which side. For each difference it gives a scene on which that alone
changes the number, shrunk as far as `mapdiff diverge` can take it. Rules for masks, keypoints, rotated boxes
and a benchmark's subsets are shown on made-up sets from `fixtures/leaderboards` instead.

The scores are those of mapdiff's presets; [the catalogue](../docs/protocols.md) says how each was checked
against its tool. A preset with a star is scored without the subsets and named classes that a scene lacks.
In the pictures, objects are green and detections are dashed, with their scores. A shaded area is the AP of
one class at one threshold, and the marks are the precision/recall points.

{contents}
"""

REMARKS = {
    "iou": "AP50 and AP are different metrics: a box with an IoU of 0.72 scores 1 and 0.5.",
    "sigmas": "They belong to a skeleton. Twice the sigma allows a keypoint twice the distance.",
}
# Conventions that show on a metric other than AP: the protocol to vary, and that metric.
OTHER_METRICS = {"sizes": ("coco", "APs"), "fppi": ("crowdhuman", "MR")}
# Numbers that stand for any other. A cap of 2 keeps the scenes small.
EXAMPLES = {
    "cap": [Cap(2), Cap(2, grows=True)],
    "headline_cap": [2],
    "min_score": [0.5],
    "sizes": [(16, 32)],
}
# Conventions that no scene of plain boxes shows: files, the protocol to vary, and the metric.
MASKS = ("boundary/scene1", "gt.json", "dt.json")
POSES = ("crowdpose/scene1", "gt.json", "dt.json")
ON_FILES = {
    "mask_grid": (MASKS, "coco", "AP"),
    "raster": (MASKS, "coco", "AP"),
    "mask_layers": (MASKS, "coco", "AP"),
    "mask_overlap": (MASKS, "coco", "AP"),
    "mask_area": (MASKS, "coco", "APs"),
    "oks": (POSES, "crowdpose", "AP"),
    "rotated": (("dota/scene1", "labelTxt", "results"), "dota", "AP50"),
    "subsets": (("citypersons/scene1", "val_gt.json", "val_dt.json"), "citypersons", None),
}


@cache
def presets_on(geometry):
    return all_presets(geometry)


def presets_by_value(name):
    """For each value of a convention, the presets that have it where it can act."""
    convention = CONVENTIONS[name]
    presets = {value: {} for value in (convention.default, *convention.choices)}
    placed = set()
    for geometry in convention.geometries:
        for named in presets_on(geometry):
            if named.name not in placed:
                placed.add(named.name)
                presets.setdefault(getattr(named.protocol, name), {})[named.name] = named
    return {value: list(own.values()) for value, own in presets.items()}


def values_table(name, presets):
    convention, most = CONVENTIONS[name], max(presets.values(), key=len)
    rows = []
    for value, own in presets.items():
        names = ", ".join(named.name for named in own) or "none: it is an override"
        if own is most and len(own) > 12:
            names = f"the other {len(own)}"
        rows.append([convention.kind.spell(value), convention.kind.sentence(value), names])
    return Table(["value", "an evaluator with it", "presets"], rows)


def scores(case):
    """Every preset's value on the scene, with equal values in one row."""
    metric, tools = case.gap.metric, defaultdict(list)
    scene = Observation(case.scene, {metric: None})
    for named in presets_on("box"):
        rules = replace(named.protocol, subsets="none")
        if rules.class_iou and not case.scene.class_names:
            rules = replace(rules, class_iou=(), class_list="all")
        if metric in (metrics := scene.under(rules)):
            shown = "undefined" if metrics[metric] is None else f"{metrics[metric]:.4f}"
            tools[shown].append(named.name if rules == named.protocol else f"{named.name}*")
    rows = [[value, ", ".join(tools[value])] for value in sorted(tools, reverse=True)]
    return Table([metric, "presets"], rows)


def on_scenes(name, presets, pictures):
    """For each value but the default, the smallest scene on which it differs from the default."""
    base, metric = OTHER_METRICS.get(name, ("coco", None))
    default = CONVENTIONS[name].default
    for value in EXAMPLES.get(name, presets):
        if value == default:
            continue
        on_boxes = [named for named in presets.get(value, []) if named.geometry == "box"]
        start = on_boxes[0] if on_boxes and not metric else resolve(base)
        rules = replace(start.protocol, cap=Cap(2)) if name == "cap_per" else start.protocol
        if name != "backend" and rules.backend in ("slots40", "raw-trapezoid"):
            rules = replace(rules, backend="allpoints")  # these score so few boxes as nearly 0
        usual, other = (replace(rules, **{name: each}) for each in (default, value))
        names = tuple(f"{name}={spell(protocol, name)}" for protocol in (usual, other))
        case = mapdiff.diverge(usual, other, metric=metric)
        assert case.scene, f"No probe tells {names[0]} from {names[1]}."
        yield f"#### `{names[0]}` against `{names[1]}`\n"
        if name == "cap_per":
            yield "Both sides have a cap of 2.\n"
        if not metric:  # the picture is of the areas that AP takes
            stem = spell(other, name).replace("+", "-plus").replace(":", "-")
            picture = f"atlas/{name}-{stem}.png"
            pictures[picture] = partial(draw, case, names)
            yield f"![The scene and both curves]({picture})\n"
        else:
            yield f"Under `{base}`, {metric} is {case.gap.a:.4f} against {case.gap.b:.4f}.\n"
        by_preset = [] if CONVENTIONS[name].cause == CAP else [scores(case)]
        yield markdown([*scene_table(case.scene), *by_preset])


def draw(case, names):
    return plot_divergence(case, names).png()


def on_files(name, presets):
    """The metric under each value that these files can be scored with."""
    (folder, *files), base, metric = ON_FILES[name]
    geometry = CONVENTIONS[name].geometries[0]
    data = mapdiff.load(*(FIXTURES / folder / file for file in files), geometry=geometry)
    if name == "mask_area":  # it acts only on masks that come with boxes
        boxes = data.detections.boxes.xywh()[data.detections.position.argsort()].tolist()
        masks = json.loads((FIXTURES / folder / files[1]).read_bytes())
        results = [mask | {"bbox": box} for mask, box in zip(masks, boxes, strict=True)]
        data = mapdiff.load(FIXTURES / folder / files[0], results, geometry=geometry)
    rows = []
    for value in presets:
        spelled = CONVENTIONS[name].kind.spell(value)
        try:
            result = mapdiff.evaluate(data, f"{base},{name}={spelled}")
        except mapdiff.InputError as error:
            if error.code != "attribute":  # another benchmark's subsets
                raise
            continue
        shown = metric or result.headline
        rows.append([spelled, shown, result.metrics[shown]])
    yield f"On `{folder}`, under `{base}`:\n"
    yield markdown([Table([name, "metric", "value"], rows)])


def section(name, pictures):
    presets = presets_by_value(name)
    yield f"### {name}\n\n{CONVENTIONS[name].about}.\n"
    yield markdown([values_table(name, presets)])
    if name in REMARKS:
        yield f"{REMARKS[name]}\n"
    elif name in ON_FILES:
        yield from on_files(name, presets)
    elif CONVENTIONS[name].cause is not None:
        yield from on_scenes(name, presets, pictures)


def atlas():
    """The page, and for each picture a function that draws it."""
    themes = {
        (cause or "what is reported").capitalize().replace("Iou", "IoU"): [
            name for name, convention in CONVENTIONS.items() if convention.cause == cause
        ]
        for cause in (*CAUSES, None)
    }
    contents = "\n".join(
        f"- {theme}: {', '.join(f'[{name}](#{name})' for name in names)}"
        for theme, names in themes.items()
    )
    count = len({named.name for geometry in GEOMETRIES for named in presets_on(geometry)})
    parts, pictures = [INTRODUCTION.format(count=count, contents=contents)], {}
    for theme, names in themes.items():
        parts += [f"## {theme}\n", *(part for name in names for part in section(name, pictures))]
    return "\n".join(parts), pictures


if __name__ == "__main__":
    page, pictures = atlas()
    for old in (REPORTS / "atlas").glob("*.png"):
        old.unlink()
    for name, png in pictures.items():
        (REPORTS / name).write_bytes(png())
    (REPORTS / "atlas.md").write_text(page, encoding="utf-8")
