"""CVAT's XML: images with shapes, or a video's tracks."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element

from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations
from mapdiff.io.formats.builder import Builder, around, around_ellipse, around_rotated
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing.numbers import parse_number, with_point
from mapdiff.io.parsing.xml_files import parse_xml

_MOST_FRAMES = 1_000_000


def claims(source: Source) -> bool:
    return re.search(rb"(?i)<annotations[\s>/]", source.opening) is not None


def read(source: Source) -> Annotations:
    root = parse_xml(source.path)
    labels = [
        label for label in root.iterfind("meta//labels/label") if not label.findtext("parent")
    ]
    names = (label.findtext("name", "") for label in labels)
    builder = Builder(str(source.path), names, needs_scores=source.is_detections)
    images = root.findall("image")
    uses = Counter(image.get("name") for image in images)
    for image in images:
        name = image.get("name", "")
        if uses[name] > 1 and image.get("task_id"):  # a project's tasks may share names
            name = f"task_{image.get('task_id')}/{name}"
        width, height = parse_number(image.get("width")), parse_number(image.get("height"))
        builder.image(name, width, height, {"subset": image.get("subset")})
        for number, shape in enumerate(image, 1):
            _add_shape(builder, shape, shape, f"{source.path}, image {name}, shape {number}")
    if root.find("track") is not None:
        _add_tracks(builder, root)
    return builder.build(lists_images=True)


def _add_tracks(builder: Builder, root: Element) -> None:
    """Frames go by the names that CVAT gives them on export."""
    if len(root.findall("meta/project/tasks/task")) > 1:
        message = f"{builder.source} holds the videos of several tasks. Export each task by itself."
        raise InputError("format", message)
    shapes = defaultdict(list)
    for track in root.findall("track"):
        for shape in track:
            if shape.get("outside") != "1":
                shapes[shape.get("frame", "")].append((shape, track))
    width, height = (
        parse_number(root.findtext(f"meta//original_size/{side}")) for side in ("width", "height")
    )
    for frame in dict.fromkeys([*map(str, _labelled_frames(root)), *shapes]):
        builder.image(f"frame_{frame.zfill(6)}", width, height)
        for shape, track in shapes[frame]:
            place = f"{builder.source}, track {track.get('id')}, frame {frame}"
            _add_shape(builder, shape, track, place)


def _labelled_frames(root: Element) -> range:
    """The frames that the task showed. With a step, nobody labelled those between."""
    first = parse_number(root.findtext("meta//start_frame")) or 0
    last = parse_number(root.findtext("meta//stop_frame")) or 0
    step = re.search(r"step\s*=\s*([1-9]\d{0,8})", root.findtext("meta//frame_filter", ""))
    if not 0 <= first <= last < _MOST_FRAMES:
        return range(0)
    return range(int(first), int(last) + 1, int(step[1]) if step else 1)


def _add_shape(builder: Builder, shape: Element, owner: Element, place: str) -> None:
    """`owner` has the label: the shape itself, or its track."""
    try:
        corners = _corners_of(shape)
    except (KeyError, ValueError):
        message = f"{place}: its coordinates are missing or not numbers."
        raise InputError("malformed", message) from None
    if corners is None:
        builder.skipped[shape.tag] += 1
        return
    if not (label := owner.get("label")):
        raise InputError("malformed", f"{place}: it has no label.")
    group = None if owner.get("group_id") in (None, "", "0") else owner.get("group_id")
    fields: dict[str, Any] = {"occluded": shape.get("occluded"), "group": group}
    if owner is not shape:
        fields["track"] = owner.get("id")
    fields |= {
        item.get("name", ""): (item.text or "").strip() for item in shape.findall("attribute")
    }
    builder.box(
        label,
        corners,
        place,
        difficult=fields.pop("difficult", "").lower() in ("true", "1"),
        score=parse_number(shape.get("score") or fields.get("score") or fields.get("confidence")),
        attributes=fields,
        group=group,
    )


def _corners_of(shape: Element) -> Sequence[float] | None:
    def numbers(*names: str) -> list[float]:
        return [float(with_point(shape.attrib[name])) for name in names]

    degrees = numbers("rotation")[0] if shape.get("rotation") else 0.0
    if shape.tag == "polygon":
        points = (point.split(",") for point in shape.attrib["points"].split(";"))
        return around((float(x), float(y)) for x, y in points)
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return [left, top, left + width, top + height]
    if shape.tag == "ellipse":
        return around_ellipse(numbers("cx", "cy"), numbers("rx", "ry"), degrees)
    if shape.tag == "box":
        left, top, right, bottom = corners = numbers("xtl", "ytl", "xbr", "ybr")
        return around_rotated(corners, degrees, ((left + right) / 2, (top + bottom) / 2))
    return None
