"""Write docs/protocols.md from the declarations that mapdiff runs on."""

from pathlib import Path

from mapdiff.render.catalogue import catalogue_document, conventions_document
from mapdiff.render.markup import markdown

PAGE = """\
# Protocols

<!-- Written by docs/make_protocols.py. -->

A protocol is one value for each convention on which evaluators differ. Wherever one is asked for, give:

| Form | Example |
|---|---|
| A preset | `coco`, `voc07`, `ultralytics` (the newest release known) |
| A preset of one release | `ultralytics@8.3.0`. An unknown newer one gets the newest rules and a finding. |
| A preset with overrides | `voc12,iou=0.3`, `coco,cap=300,min_score=0.25` |
| A signature | `v1,iou=0.5,match=best-only,pixel=1,difficult=competes,backend=voc11` |

A signature is printed with every number. It spells out each convention that is not at its default, and
keeps its meaning in every later release. `mapdiff protocols v1` shows the defaults.

## Presets

{presets}
A preset is checked against the *live tool* in mapdiff's tests, against *recorded values* from running
the tool once, or from reading its *source only*. `voc07` and `voc12` follow the MATLAB devkit, which was
read and not run; they take ChainerCV's recorded values and give a published VOC2007 result.

No preset has a score floor, truncates boxes or shifts them by a pixel: those belong to the program that
saved the detections. Where a tool leaves a tie to an unstable sort, its preset ranks equal scores by
image and then as listed, and takes the last of equal IoUs. Where a tool crashes or prints NaN, its
preset gives what its rules imply, with a finding.

## Conventions

{conventions}"""


def page():
    presets, conventions = markdown(catalogue_document()[:1]), markdown(conventions_document())
    return PAGE.format(presets=presets, conventions=conventions)


if __name__ == "__main__":
    Path(__file__).with_name("protocols.md").write_text(page(), encoding="utf-8")
