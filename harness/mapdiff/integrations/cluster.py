"""`compare` over shards of detections, on a Dask cluster.

The ground truth and the match results, which are far smaller than the detections, pass through this
process. The detections never do.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mapdiff.analysis.compare import Comparison
from mapdiff.data.arrays import Ints, offsets, rank_in_run, sort_best_first
from mapdiff.data.attributes import Attributes
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Dataset, Detections
from mapdiff.data.messages import InputError, counted
from mapdiff.integrations.parts import Part, comparison_of, match_part
from mapdiff.io.annotations import Annotations, concatenate
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.folder_of_files import shards_in
from mapdiff.io.geometries import stated_geometry
from mapdiff.io.joining import Joined, join
from mapdiff.io.joining.assemble import detections_of
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import is_folder
from mapdiff.io.sides import read_detections, read_labels
from mapdiff.loading import checked, refuse_mistyped
from mapdiff.progress import track
from mapdiff.protocols import Named, Spec, resolve_all

_DETECTIONS_PER_TASK = 500_000
_SAMPLED_IMAGES = 100  # of each shard, for the doctor
_SAMPLED_DETECTIONS = 25  # of each of those images


class _Sample(NamedTuple):
    """Enough of a shard to join it to the ground truth, and for the doctor."""

    rows: Annotations  # the best of each image and of each class, and more of some images
    total: int  # of all its rows


def compare_shards(
    ground_truth: Any,
    shards: str | Path,
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    scheduler: Any = "local",
    **options: Any,
) -> Comparison:
    """Score boxes that are too many for one machine, on a Dask cluster.

    Args:
        ground_truth: As for `mapdiff.load`. It is read in this process.
        shards: A folder of Parquet or JSON Lines files, at the same path on every worker. The
            detections may be split among them in any way.
        protocols: The rules to score under. By default, those of `compare`.
        scheduler: An address, a Dask client, or "local" for a cluster on this machine.
        options: The keywords of `mapdiff.load`, but for `only_images` and `only_classes`.

    Returns:
        What `compare` gives, without the findings that need all the boxes.

    Raises:
        InputError: As from `mapdiff.load`, or Dask is missing, or no scheduler answers.

    Example:
        >>> compare_shards("gt.json", "detections/", "coco")  # doctest: +SKIP
    """
    refuse_mistyped(options)
    settings, source = Options(**options), Path(shards)
    if stated_geometry(settings) not in (None, "box"):
        raise InputError("geometry", "A cluster scores boxes only.")
    if settings.only_images is not None or settings.only_classes is not None:
        raise InputError("usage", "--only-images and --only-classes do not work on a cluster.")
    asked = resolve_all(protocols)
    paths = [path.absolute() for path in (shards_in(source) if is_folder(source) else [source])]
    if not paths:
        raise InputError("format", f"{source} holds no Parquet or JSON Lines files.")

    with _connected(scheduler) as client:
        samples = _results_of(client.map(_sample_of, paths, pure=False), "Reading shards")
        sampled = replace(concatenate([sample.rows for sample in samples]), source=str(source))
        joined = join(read_labels(ground_truth, settings, sampled), sampled, settings)
        frame = replace(checked(joined), detections=joined.data.detections[:0])
        parts = _match(client, paths, samples, joined, frame, resolve_all(asked, frame))

    comparison = comparison_of(frame, parts, range(len(frame.images)))
    objects = counted(len(frame.objects), "object")
    detections = counted(sum(sample.total for sample in samples), "detection")
    about = f"{comparison.about}, {objects}, {detections} in {counted(len(paths), 'shard')}"
    return replace(comparison, about=about, reading=frame.reading)


def _match(
    client: Any,
    paths: list[Path],
    samples: list[_Sample],
    joined: Joined,
    frame: Dataset,
    protocols: list[Named],
) -> list[Part]:
    """Have the workers read the shards in full, exchange rows by image, and match them."""
    # As a task and not scattered, so that the scheduler can replace a copy that is lost.
    shared = client.submit(lambda: frame, pure=False)
    first_rows = offsets(np.array([sample.total for sample in samples])).tolist()
    layout = joined.detections.box_format
    shards = [
        client.submit(_detections_in, path, shared, *places, layout, first_row, pure=False)
        for path, places, first_row in zip(
            paths, _places_of(samples, joined), first_rows, strict=False
        )
    ]
    tasks = max(2 * len(client.nthreads()), first_rows[-1] // _DETECTIONS_PER_TASK, 1)
    cuts = np.linspace(0, len(frame.images), tasks + 1).astype(int).tolist()
    futures = []
    for start, stop in pairwise(cuts):
        images = range(start, stop)
        pieces = [client.submit(_on_images, shard, images) for shard in shards]
        futures.append(client.submit(_match_images, shared, pieces, protocols, images))
    return _results_of(futures, "Matching")


@contextmanager
def _connected(scheduler: Any) -> Iterator[Any]:
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError(
            "not-installed", 'A cluster needs Dask: install mapdiff with its extra "dask".'
        ) from None
    if not isinstance(scheduler, str):
        yield scheduler
    elif scheduler == "local":
        local = LocalCluster(host="127.0.0.1", dashboard_address=None, threads_per_worker=1)
        with local, Client(local, set_as_default=False) as client:
            yield client
    else:
        try:
            client = Client(scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                "scheduler", f"No Dask scheduler answers at {scheduler} ({error})."
            ) from None
        with client:
            yield client


def _results_of(futures: list[Any], doing: str) -> list[Any]:
    return [future.result() for future in track(futures, doing)]


def _read_shard(path: Path) -> Annotations:
    return read_detections(path, Options(geometry="box"))


def _sample_of(path: Path) -> _Sample:
    shard = _read_shard(path)
    assert shard.score is not None
    image, by_image = sort_best_first(shard.image, shard.score)
    label, by_label = sort_best_first(shard.label, shard.score)
    is_sampled = image % (len(shard.images) // _SAMPLED_IMAGES + 1) == 0
    depth = np.where(is_sampled, _SAMPLED_DETECTIONS, 1)
    rows = np.union1d(by_image[rank_in_run(image) < depth], by_label[rank_in_run(label) == 0])
    # Without the closures of `place` and the attributes, which would bring the whole shard along.
    few = replace(shard.take(rows), columns={}, attributes=Attributes(), place=str)
    return _Sample(few, len(shard.image))


def _places_of(samples: list[_Sample], joined: Joined) -> Iterator[tuple[Ints, Ints]]:
    """For each shard, the data set's index of each of its images, and of each of its classes."""
    _, sampled = joined.as_read
    image_of = dict(zip(sampled.images, joined.image_of.tolist(), strict=True))
    class_of = dict(zip(sampled.classes, joined.class_of.tolist(), strict=True))
    for sample in samples:
        images = np.array([image_of[image] for image in sample.rows.images], int)
        yield images, np.array([class_of[category] for category in sample.rows.classes], int)


def _detections_in(
    path: Path, frame: Dataset, image_of: Ints, class_of: Ints, layout: BoxFormat, first_row: int
) -> Detections:
    rows = detections_of(replace(_read_shard(path), box_format=layout), image_of, frame.images)
    rows = replace(rows, label=class_of[rows.label], position=rows.position + first_row)
    return rows.where(rows.label >= 0)


def _on_images(detections: Detections, images: range) -> Detections:
    """A copy, since a slice would keep the whole shard in memory."""
    return detections[np.arange(len(detections))[detections.span(images)]]


def _match_images(
    frame: Dataset, pieces: list[Detections], protocols: Sequence[Named], images: range
) -> Part:
    detections = Detections(
        image=np.concatenate([piece.image for piece in pieces]),
        label=np.concatenate([piece.label for piece in pieces]),
        boxes=Boxes(np.hstack([p.boxes.values for p in pieces]), pieces[0].boxes.has_corners),
        position=np.concatenate([piece.position for piece in pieces]),
        score=np.concatenate([piece.score for piece in pieces]),
    )
    return match_part(replace(frame, detections=detections.by_image()), protocols, images, images)
