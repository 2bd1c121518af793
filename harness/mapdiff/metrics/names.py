"""What metrics are called."""

import re
from collections.abc import Iterable
from dataclasses import replace

from mapdiff.protocols.protocol import Extra, Protocol


def metric_name(threshold: float) -> str:
    return f"AP{threshold * 100:.10g}"


def headline(protocol: Protocol) -> str:
    return "AP" if len(protocol.iou) > 1 else metric_name(protocol.iou[0])


def extras_for(metrics: Iterable[str]) -> tuple[Extra, ...]:
    """The least that a protocol must report for these metrics to be among its own."""
    patterns: dict[Extra, str] = {
        "sizes": "A[PR][sml]",
        "recall": "AR.*",
        "frequency": "AP[rcf]",
        "pr": "[PR]",
    }
    names = list(metrics)
    return tuple(
        extra for extra in patterns if any(re.fullmatch(patterns[extra], n) for n in names)
    )


def reporting(protocol: Protocol, metrics: Iterable[str]) -> Protocol:
    """With no more work than these metrics need."""
    style: tuple[Extra, ...] = ("ten",) if "ten" in protocol.extras else ()
    return replace(protocol, extras=extras_for(metrics) + style)


def threshold_of(metric: str) -> float | None:
    """0.5 for AP50."""
    return round(float(metric[2:]) / 100, 10) if re.fullmatch(r"AP\d[\d.]*", metric) else None


def metric_called(text: str) -> str | None:
    """mapdiff's name for a metric as papers and tools write it: mAP@0.5, AP50-95, map_50, ap_small."""
    name = re.sub(r"^metrics/|\([bmp]\)$|iou=?|[\s@_()\[\]]", "", text.strip().lower())
    name = re.sub(r"(?<![\d.])0?\.(\d\d?)", lambda found: found[1].ljust(2, "0"), name)
    name = re.sub("^m(?=a[pr])|(?<=s)mall$|(?<=m)edium$|(?<=l)arge$", "", name)
    if re.fullmatch(r"ap(50([-:](05[-:])?)?95)?", name):
        return "AP"
    if re.fullmatch(r"a[pr]([sml]|[1-9]\d{0,4}(\.\d+)?)?|ap[rcf]", name):
        return name[:2].upper() + name[2:]
    return {"p": "P", "precision": "P", "r": "R", "recall": "R"}.get(name)


def reports(protocol: Protocol, metric: str) -> bool:
    """Whether its thresholds allow the metric. Its extras are another matter."""
    if (threshold := threshold_of(metric)) is not None:
        return threshold in protocol.iou and (len(protocol.iou) <= 3 or threshold in (0.5, 0.75))
    return metric != "AP" or len(protocol.iou) > 1
