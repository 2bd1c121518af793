"""The options that say how to read GT and DT. They become the keywords of `mapdiff.load`."""

from collections.abc import Callable

import click

from mapdiff.cli.options import Command, all_of


def _option(flag: str, metavar: str, explanation: str) -> Callable[[Command], Command]:
    return click.option(flag, metavar=metavar, help=explanation)


input_options = all_of(
    _option(
        "--geometry",
        "KIND",
        "What to score: box, mask, keypoints or rotated. By default, what the detections hold.",
    ),
    _option(
        "--sigmas",
        "LIST|FILE",
        "Each keypoint's tolerance, as in 0.026,0.025,... By default COCO's.",
    ),
    _option(
        "--image-sizes",
        "FILE|WxH",
        "Sizes of the original images (not the network's imgsz), for labels in fractions:"
        " a CSV file of image, width and height, or one size for all.",
    ),
    _option(
        "--class-names",
        "FILE",
        "The model's classes in order: a data.yaml, a JSON list or config, or one name a line.",
    ),
    _option("--split", "NAME|FILE", "The split to score, such as val, or a list of its images."),
    _option("--only-classes", "A,B|FILE", "Score these classes alone, by name."),
    _option("--only-images", "FILE", "Score these images alone: one file name or id a line."),
    _option(
        "--join-images",
        "HOW",
        "How the detections refer to images: names, ids, ids+1 (add 1 to theirs), from0 or from1"
        " (a place among the labels' images), or order+1 (they belong to the next image).",
    ),
    _option(
        "--classes",
        "HOW",
        "What the detections' classes mean: names, ids, from0, from1, pairs such as 0=3,1=cat,"
        " or any to treat both sides as one class.",
    ),
    _option(
        "--boxes",
        "LAYOUT",
        "The layout of the detections' boxes, and of labels in plain text: xyxy, xywh, cxcywh,"
        " yxyx, yxhw or xyhw.",
    ),
    _option("--gt-boxes", "LAYOUT", "The same for the ground truth."),
    _option(
        "--units",
        "UNITS",
        "What the detections are measured in: pixels, fractions, swapped (width and height"
        " exchanged), or a network's input, as in letterbox:640 or stretch:416x416.",
    ),
    _option("--gt-units", "UNITS", "The same for the ground truth."),
    _option(
        "--angles",
        "UNIT",
        "The angles of the detections' rotated boxes: radians or degrees (clockwise),"
        " radians-ccw or degrees-ccw.",
    ),
    _option("--gt-angles", "UNIT", "The same for the ground truth."),
    _option("--score-column", "first|last", "Where the score is among a text row's numbers."),
    _option("--image-labels", "FILE", "Open Images' verified image-level labels."),
    _option("--hierarchy", "FILE", "Open Images' class hierarchy, to expand labels."),
    click.option(
        "--skip-unknown-images",
        is_flag=True,
        help="Leave out detections on images that the ground truth lacks.",
    ),
    click.option(
        "--background-images", is_flag=True, help="Count such detections as false positives."
    ),
    click.option("--as-is", is_flag=True, help="Score input that looks like a mistake anyway."),
)
