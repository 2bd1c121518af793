"""Metrics' names as people write them: mAP@0.5, AP50-95, map_50, ap_small, MR-2, AP_hard."""

import re
from collections.abc import Collection
from typing import NamedTuple

from mapdiff.protocols.subsets import SUBSET_LISTS

_SIZE_WORDS = ("small", "medium")  # which are also the names of some benchmarks' subsets
_SUBSET_NAMES = {subset.name for listed in SUBSET_LISTS.values() for subset in listed.subsets}
_QUANTITIES = {"p": "P", "precision": "P", "r": "R", "recall": "R", "f1": "F1"}
_WORDS = {
    "MR": r"m?mr(\^?\{?-?2\}?)?|lamr|(log-?average)?miss-?rate",
    "JI": r"m?ji|jaccard(index)?",
    "oLRP": r"m?o?lrp",
    "oLRP_loc": r"m?o?lrp-?loc(ali[sz]ation)?",
    "oLRP_FP": r"m?o?lrp-?fp",
    "oLRP_FN": r"m?o?lrp-?fn",
    "P": r"p|precision",
    "R": r"r|recall",
    "AP": r"ap(50([-:](05[-:])?)?95)?",
}


class MetricName(NamedTuple):
    """A name taken apart."""

    base: str  # mapdiff's spelling without the subset, or "" where only a subset was named
    subset: str = ""
    score: float | None = None  # of P@0.25 and its kin
    family: str = ""  # AP or AR, if a number follows
    number: float | None = None  # a threshold in percent, or a count of detections

    def __str__(self) -> str:
        return "/".join(filter(None, (self.base, self.subset)))


def at_threshold(family: str, threshold: float) -> str:
    """AP50, for AP and 0.5."""
    return f"{family}{threshold * 100:.10g}"


def read_name(text: str, subsets: Collection[str] = ()) -> MetricName | None:
    """None if it is no metric's name. `AP_medium` is COCO's APm unless `subsets` has a medium."""
    text = re.sub(r"^metrics/|\([bmp]\)$", "", text.strip().lower())
    for subset in _SUBSET_NAMES:
        split = re.fullmatch(rf"(.*?)([\s_/^(\[@-]*){subset}[)\]]?", text)
        if not split or (split[1] and not split[2]):
            continue
        name = _read_base(split[1]) if split[1] else MetricName("")
        is_size = subset in _SIZE_WORDS and subset not in subsets and split[2] != "/"
        if name is not None and not (is_size and name.base in ("AP", "AR")):
            return name._replace(subset=subset)
    name = _read_base(text)
    for word in _SIZE_WORDS:
        if name is not None and name.base == f"AP{word[0]}" and word in subsets:
            return MetricName("AP", word)
    return name


def _read_base(text: str) -> MetricName | None:
    at_score = re.fullmatch(r"(p|precision|r|recall|f1)\s*@\s*(-?(\d+\.?\d*|\.\d+)(e-?\d+)?)", text)
    if at_score:
        score = float(at_score[2])
        return MetricName(f"{_QUANTITIES[at_score[1]]}@{score!r}".removesuffix(".0"), score=score)
    text = re.sub(r"iou=?|[\s@_()\[\]]", "", text)
    text = re.sub(r"(?<![\d.])0?\.(\d\d?)", lambda decimal: decimal[1].ljust(2, "0"), text)
    text = re.sub("^m(?=a[pr])|(?<=s)mall$|(?<=m)edium$|(?<=l)arge$", "", text)
    for base, pattern in _WORDS.items():
        if re.fullmatch(pattern, text):
            return MetricName(base)
    if numbered := re.fullmatch(r"(a[pr])([1-9]\d{0,4}(\.\d+)?)", text):
        family = numbered[1].upper()
        return MetricName(family + numbered[2], family=family, number=float(numbered[2]))
    if re.fullmatch(r"a[pr][sml]?|ap[rcf]", text):
        return MetricName(text[:2].upper() + text[2:])
    return None


def metric_called(text: str) -> str | None:
    """mapdiff's spelling of a name, for where no protocol is at hand."""
    name = read_name(text)
    return None if name is None else str(name)
