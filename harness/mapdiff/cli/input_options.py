"""The options that say how to read GT and DT."""

import click

from mapdiff.cli.options import all_of

# These become the keywords of `mapdiff.load`.
input_options = all_of(
    click.option(
        "--geometry",
        metavar="KIND",
        help="What to score: box, mask, keypoints or rotated. By default, what the detections hold.",
    ),
    click.option(
        "--sigmas",
        metavar="LIST|FILE",
        help="Each keypoint's tolerance, as in 0.026,0.025,... By default COCO's.",
    ),
    click.option(
        "--image-sizes",
        metavar="FILE|WxH",
        help="Sizes of the original images (not the network's imgsz), for labels in fractions:"
        " a CSV file of image, width and height, or one size for all.",
    ),
    click.option(
        "--class-names",
        metavar="FILE",
        help="The model's classes in order: a data.yaml, or one name a line.",
    ),
    click.option("--split", metavar="NAME", help="The split to score, such as val or test."),
    click.option(
        "--boxes",
        metavar="SPELLING",
        help="How the detections (and labels in plain text) spell a box: xyxy, xywh, cxcywh, or"
        " with y first yxyx, yxhw.",
    ),
    click.option("--gt-boxes", metavar="SPELLING", help="The same for the ground truth."),
    click.option(
        "--units",
        metavar="UNITS",
        help="What the detections are measured in: pixels, fractions, or a network's input, as in"
        " letterbox:640 or stretch:416x416.",
    ),
    click.option("--gt-units", metavar="UNITS", help="The same for the ground truth."),
    click.option(
        "--classes",
        metavar="NUMBERING",
        help="What the detections' class numbers mean: ids, from0, from1, or pairs such as 0=3,1=cat.",
    ),
    click.option(
        "--image-labels", metavar="FILE", help="Open Images' verified image-level labels."
    ),
    click.option(
        "--hierarchy", metavar="FILE", help="Open Images' class hierarchy, to expand labels."
    ),
    click.option(
        "--skip-unknown-images",
        is_flag=True,
        help="Drop detections on images that the ground truth lacks.",
    ),
    click.option("--as-is", is_flag=True, help="Score input that looks like a mistake anyway."),
)
