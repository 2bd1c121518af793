"""A scene as a table."""

from itertools import groupby
from typing import TYPE_CHECKING

from mapdiff.data.messages import counted
from mapdiff.render.document import Cell, Document, Table, Text

if TYPE_CHECKING:
    from mapdiff.divergence.scene import Detection, Object, Scene

MOST_ROWS = 8  # of one kind


def remarks(item: "Object") -> str:
    words = [flag for flag in ("crowd", "difficult", "ignore") if getattr(item, flag)]
    words += [f"id {item.id}"] * (item.id is not None)
    words += [f"polygon {item.polygon_from}"] * (item.polygon_from is not None)
    return ", ".join(words)


def scene_table(scene: "Scene") -> Document:
    def row(kind: str, item: "Object | Detection", note: str) -> list[Cell]:
        return [
            kind,
            item.image,
            item.label,
            " ".join(str(value).removesuffix(".0") for value in item.box),
            note,
        ]

    objects = [row("object", item, remarks(item)) for item in scene.objects]
    detections = []
    for _, same in groupby(scene.detections, lambda d: (d.box, d.image, d.label)):
        first, *rest = same
        scores = ", ".join(f"{d.score:.12g}" for d in [first, *rest][:3]) + ", ..." * (
            len(rest) > 2
        )
        kind = counted(len(rest) + 1, "detection") if rest else "detection"
        detections.append(row(kind, first, f"score {scores}"))
    rows: list[list[Cell]] = []
    for part in (objects, detections):
        more = len(part) - MOST_ROWS + 1
        rows += part if more < 2 else [*part[: MOST_ROWS - 1], [f"and {more} more", "", "", "", ""]]
    notes = ["One more class is declared, and used nowhere."] * bool(scene.unused_classes)
    notes += ["Each image is verified only for the classes of its objects."] * bool(scene.federated)
    notes += ["No image is exhaustively annotated."] * bool(scene.partial)
    return [Table(["box", "image", "class", "x y width height", "note"], rows), *map(Text, notes)]
