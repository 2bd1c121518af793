"""Write docs/protocols.md from the declarations that mapdiff runs on."""

from pathlib import Path

from mapdiff.data.shapes import GEOMETRIES, PLURALS
from mapdiff.protocols.protocol import CONVENTIONS
from mapdiff.render.catalogue import catalogue_document, values_of
from mapdiff.render.markup import markdown

PAGE = """\
# Protocols

<!-- Written by docs/make_protocols.py. -->

You want a number under one evaluator's rules, or under those rules with one thing changed. A *protocol*
is such a set of rules: one value for each *convention* on which evaluators differ. Wherever a protocol is
asked for (`-p`, `--from`, `--to`), give one of these:

| Form | Example |
|---|---|
| A preset | `coco`, `voc07`, `kitti`, `ultralytics` (the newest release known) |
| A preset of one release | `ultralytics@8.3.0`. An unknown newer release gets the newest rules and a finding. |
| A preset with overrides | `voc12,iou=0.3`, `coco,cap=300,min_score=0.25` |
| A citable form | `coco,mapdiff=0.2.0`: a preset with the release of mapdiff that defined it |
| A signature | `v1,iou=0.5,match=best-only,pixel=1,difficult=competes,backend=voc11` |

To see where two protocols differ:

```console
$ mapdiff protocols voc07 voc12
...
backend *      voc11      allpoints
...
```

A signature spells out every convention that is not at its default, the geometry and the keypoint sigmas
among them. It keeps its meaning in every later release. `--signatures` prints it, and JSON always has it.

## Presets

{presets}
The last column says how a preset is checked:

- *Live tool*: the tests run the tool itself.
- *Recorded values*: the tool was run once, and the tests hold the preset to its values. `voc07` and `voc12`
  follow the MATLAB devkit, which was read and not run. They take ChainerCV's recorded values, and give a
  published VOC2007 result.
- *Source only*: the tool's source was read.

These hold for all presets:

- None has a score floor, truncates boxes or shifts them by a pixel. Those belong to the program that saved
  the detections.
- Where a tool leaves ties to an unstable sort, its preset ranks equal scores by image and then as listed,
  and takes the last of equal IoUs.
- Where a tool crashes or prints NaN, its preset gives what its rules imply, with a finding.

[Leaderboards](leaderboards.md) has the command and the rules for each benchmark.

## Conventions

Each line says what an evaluator with that value does. Any values can be mixed.

{conventions}"""


def section(convention):
    about = f"{convention.about}."
    if convention.geometries != GEOMETRIES:
        about += f" For {' and '.join(PLURALS[each] for each in convention.geometries)} only."
    lines = [f"- `{each.value}`{each.note}: {each.sentence}." for each in values_of(convention)]
    return "\n".join([f"### {convention.name}", "", about, "", *lines, ""])


def page():
    conventions = "\n".join(map(section, CONVENTIONS.values()))
    return PAGE.format(presets=markdown(catalogue_document()[:1]), conventions=conventions)


if __name__ == "__main__":
    Path(__file__).with_name("protocols.md").write_text(page(), encoding="utf-8")
