"""CVAT's XML: images with shapes, or a video's tracks."""

from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from mapdiff.data import limits
from mapdiff.data.messages import InputError
from mapdiff.io.annotations import Annotations
from mapdiff.io.formats.builder import Builder, around, turned
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing.numbers import parse_number, with_point
from mapdiff.io.parsing.xml_files import parse_xml


def claims(source: Source) -> bool:
    return b"<annotations" in source.opening.lower()


def read(source: Source) -> Annotations:
    return read_annotations(parse_xml(source.path), str(source.path))


def read_annotations(root: Element, source: str) -> Annotations:
    builder = Builder(
        source, (name.text or "" for name in root.iterfind("meta//labels/label/name"))
    )
    for image in root.findall("image"):
        name = image.get("name", "")
        builder.image(name, *(parse_number(image.get(side)) for side in ("width", "height")))
        for number, shape in enumerate(image, 1):
            add_shape(builder, shape, shape.get("label"), f"{source}, image {name}, shape {number}")
    if root.find("track") is not None:
        add_tracks(builder, root)
    return builder.build(lists_images=True)


def add_tracks(builder: Builder, root: Element) -> None:
    """Frames go by the names that CVAT gives them on export."""
    shapes = defaultdict(list)
    for track in root.findall("track"):
        for shape in track:
            if shape.get("outside") != "1":
                shapes[shape.get("frame", "")].append((shape, track))
    first, last = (
        parse_number(root.findtext(f"meta//{end}_frame")) or 0 for end in ("start", "stop")
    )
    listed = (
        map(str, range(int(first), int(last) + 1)) if 0 <= first <= last < limits.CLASSES else ()
    )
    size = [
        parse_number(root.findtext(f"meta//original_size/{side}")) for side in ("width", "height")
    ]
    for frame in dict.fromkeys([*listed, *shapes]):
        builder.image(f"frame_{frame.zfill(6)}", *size)
        for shape, track in shapes[frame]:
            place = f"{builder.source}, track {track.get('id')}, frame {frame}"
            add_shape(builder, shape, track.get("label"), place)


def add_shape(builder: Builder, shape: Element, label: str | None, place: str) -> None:
    try:
        corners = corners_of(shape)
    except (KeyError, ValueError):
        raise InputError(
            "malformed", f"{place}: its coordinates are missing or not numbers."
        ) from None
    if corners is None:
        builder.skipped[shape.tag] += 1
    elif not label:
        raise InputError("malformed", f"{place}: it has no label.")
    else:
        difficult = shape.findtext("attribute[@name='difficult']", "").strip().lower() in (
            "true",
            "1",
        )
        builder.box(label, corners, place, difficult)


def corners_of(shape: Element) -> Sequence[float] | None:
    def numbers(*names: str) -> list[float]:
        return [float(with_point(shape.attrib[name])) for name in names]

    if shape.tag == "polygon":
        points = (point.split(",") for point in shape.attrib["points"].split(";"))
        return around((float(x), float(y)) for x, y in points)
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return [left, top, left + width, top + height]
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        corners = [x - across, y - down, x + across, y + down]
    elif shape.tag == "box":
        corners = numbers("xtl", "ytl", "xbr", "ybr")
    else:
        return None
    centre = (corners[0] + corners[2]) / 2, (corners[1] + corners[3]) / 2
    return turned(corners, float(shape.get("rotation", 0)), centre)
