"""The colours of plots and pages. Each default protocol keeps its own everywhere."""

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
YELLOW, GREY, DARK = "#F0E442", "#777777", "#333333"
COLOURS = {
    "coco": BLUE,
    "ultralytics": ORANGE,
    "ultralytics@8.3.0": RED,
    "voc07": GREEN,
    "voc12": PINK,
}


def colour_of(protocol: str) -> str:
    """The colour of a default protocol, with or without thresholds by class, or else grey."""
    return COLOURS.get(protocol.partition(",class_iou")[0], GREY)
