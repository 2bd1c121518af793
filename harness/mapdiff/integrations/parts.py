"""Images that are matched apart from the others, and the results of all such parts together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mapdiff.analysis.compare import Comparison
from mapdiff.analysis.evaluate import Result
from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import counted
from mapdiff.evaluation import Evaluation, MatchedImages, measure_merged
from mapdiff.io.annotations import LEFT_OUT, Key
from mapdiff.protocols import Named


@dataclass(frozen=True, eq=False)
class Part:
    """Consecutive images of some Dataset, matched under each protocol. It holds no boxes."""

    keys: Sequence[Key]
    first_image: int  # in that Dataset
    protocols: Sequence[Named]
    matched: list[MatchedImages]  # by protocol


def match_part(
    data: Dataset, protocols: Sequence[Named], images: range, keys: Sequence[Key]
) -> Part:
    """Match some of the images. `keys` says what each of them is called in the whole."""
    evaluation, keep = Evaluation(data), None
    if len(images) < len(data.images):
        keep = np.isin(np.arange(len(data.images)), images)
    matched = [evaluation.matched_images(named.protocol, images=keep) for named in protocols]
    return Part(keys, images.start, protocols, matched)


def comparison_of(frame: Dataset, parts: Sequence[Part], keys: Sequence[Key]) -> Comparison:
    """The results of one or more parts together. An image that several have counts once.

    `frame` has the classes, and an image for each of the keys. Its boxes are not used.
    """
    unplaced = {key: place for place, key in enumerate(keys)}
    places = []
    for part in parts:
        own = [unplaced.pop(key, LEFT_OUT) for key in part.keys]
        places.append(np.array([LEFT_OUT] * part.first_image + own, int))
    results = []
    for index, named in enumerate(parts[0].protocols):
        shards = [part.matched[index] for part in parts]
        measurements = measure_merged(frame, named.protocol, shards, places)
        findings = (*frame.findings, *named.findings)
        results.append(Result(named, frame.classes, measurements, findings))
    distinct = dict.fromkeys(finding for result in results for finding in result.findings)
    about = f"{counted(len(keys), 'image')}, {counted(len(frame.classes), 'class')}"
    return Comparison(about, results, tuple(distinct))
