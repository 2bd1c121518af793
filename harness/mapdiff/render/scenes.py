"""A scene as a table."""

from itertools import groupby

from mapdiff.data.messages import counted
from mapdiff.divergence.scene import Detection, Object, Scene
from mapdiff.render.document import Cell, Document, Table, Text

_MOST_ROWS = 8  # of one kind
_MOST_SCORES = 3  # in one row


def remarks(item: Object) -> str:
    """Say what is unusual about an object: its flags, its id and its outline."""
    words = [flag for flag in ("crowd", "difficult", "ignore") if getattr(item, flag)]
    if item.id is not None:
        words.append(f"id {item.id}")
    if item.polygon_from is not None:
        words.append(f"polygon {item.polygon_from}")
    return ", ".join(words)


def scene_table(scene: Scene) -> Document:
    objects = [_row("object", item, remarks(item)) for item in scene.objects]
    same_place = groupby(scene.detections, lambda own: (own.box, own.image, own.label))
    detections = [_row_of_detections(list(same)) for _, same in same_place]
    columns = ["box", "image", "class", "x y width height", "note"]
    document: Document = [Table(columns, _shortened(objects) + _shortened(detections))]
    if scene.class_names:
        names = ", ".join(f"{label} is {name}" for label, name in enumerate(scene.class_names, 1))
        document.append(Text(f"Class {names}."))
    if scene.unused_classes:
        document.append(Text("One more class is declared, and used nowhere."))
    if scene.federated:
        document.append(Text("Each image is verified only for the classes of its objects."))
    if scene.partial:
        document.append(Text("No image is exhaustively annotated."))
    return document


def _row(kind: str, item: Object | Detection, note: str) -> list[Cell]:
    box = " ".join(str(value).removesuffix(".0") for value in item.box)
    return [kind, item.image, item.label, box, note]


def _row_of_detections(same: list[Detection]) -> list[Cell]:
    scores = [f"{detection.score:.12g}" for detection in same[:_MOST_SCORES]]
    if len(same) > _MOST_SCORES:
        scores.append("...")
    kind = counted(len(same), "detection") if len(same) > 1 else "detection"
    return _row(kind, same[0], f"score {', '.join(scores)}")


def _shortened(rows: list[list[Cell]]) -> list[list[Cell]]:
    if len(rows) <= _MOST_ROWS:
        return rows
    shown = rows[: _MOST_ROWS - 1]
    return [*shown, [f"and {len(rows) - len(shown)} more", "", "", "", ""]]
