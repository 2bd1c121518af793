"""`compare` over shards of detections, on a Dask cluster.

The ground truth and the match results, which are far smaller than the detections, pass through this
process. The detections never do.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mapdiff.analysis.compare import Comparison
from mapdiff.data.arrays import Ints, offsets, rank_in_run, sort_best_first
from mapdiff.data.boxes import Boxes
from mapdiff.data.dataset import Dataset, Detections
from mapdiff.data.messages import InputError, counted
from mapdiff.integrations.accumulator import Part, comparison_of, part_of
from mapdiff.io.annotations import Annotations, concatenate
from mapdiff.io.box_format import BoxFormat
from mapdiff.io.formats.folder_of_files import shards_in
from mapdiff.io.geometries import stated_geometry
from mapdiff.io.joining import Joined, join
from mapdiff.io.joining.assemble import detections_of
from mapdiff.io.options import Options
from mapdiff.io.parsing.files import is_folder
from mapdiff.io.sides import read, read_labels
from mapdiff.loading import checked
from mapdiff.progress import track
from mapdiff.protocols import Spec, resolve_all
from mapdiff.protocols.protocol import Protocol

DETECTIONS_PER_TASK = 500_000
SAMPLED_IMAGES, SAMPLED_DETECTIONS = 100, 25  # of a shard, and of each of those


def compare_shards(
    ground_truth: Any,
    shards: str | Path,
    protocols: Spec | Iterable[Spec] | None = None,
    *,
    scheduler: Any = "local",
    **options: Any,
) -> Comparison:
    """`shards` is a folder of Parquet or JSON Lines files, at the same path on every worker.

    `scheduler` is an address, a Dask client, or "local" for a cluster on this machine.
    """
    rows, settings, source = resolve_all(protocols), Options(**options), Path(shards)
    if stated_geometry(settings) not in (None, "box"):
        raise InputError("geometry", "A cluster scores boxes only.")
    if settings.only_images is not None or settings.only_classes is not None:
        raise InputError("usage", "--only-images and --only-classes do not work on a cluster.")
    paths = [path.absolute() for path in (shards_in(source) if is_folder(source) else [source])]
    if not paths:
        raise InputError("format", f"{source} holds no Parquet or JSON Lines files.")
    with connected(scheduler) as client:
        outlines, counts = zip(
            *gathered(client, client.map(outline_of, paths, pure=False), "Reading shards"),
            strict=True,
        )
        outline = replace(concatenate(outlines), source=str(source))
        joined = join(read_labels(ground_truth, settings, outline), outline, settings)
        frame = replace(checked(joined), detections=joined.data.detections[:0])

        tasks = max(2 * len(client.nthreads()), sum(counts) // DETECTIONS_PER_TASK)
        cuts = np.linspace(0, len(frame.images), tasks + 1).astype(int).tolist()
        ranges = [range(*ends) for ends in pairwise(cuts)]
        # As a task and not scattered, so that the scheduler can replace a copy that is lost.
        shared = client.submit(lambda: frame, pure=False)
        pieces = [
            client.submit(
                detections_in,
                path,
                shared,
                *keys_of(own, outline, joined),
                joined.detections.box_format,
                first,
                pure=False,
            )
            for path, own, first in zip(
                paths, outlines, offsets(np.array(counts)).tolist(), strict=False
            )
        ]
        rules = [named.protocol for named in rows]
        futures = [
            client.submit(
                match_images,
                shared,
                [client.submit(on_images, p, images) for p in pieces],
                rules,
                images,
            )
            for images in ranges
        ]
        parts = gathered(client, futures, "Matching")
    comparison = comparison_of(frame, rows, parts, range(len(frame.images)))
    about = f"{comparison.about}, {counted(len(frame.objects), 'object')}, {counted(sum(counts), 'detection')}"
    return replace(comparison, about=f"{about} in {counted(len(paths), 'shard')}")


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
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


def gathered(client: Any, futures: list[Any], doing: str) -> list[Any]:
    return [future.result() for future in track(futures, doing)]


def read_shard(path: Path) -> Annotations:
    sheet = read(path, True, Options())
    if sheet.score is None and len(sheet.image):
        raise InputError("no-scores", f"{path} lacks scores, so it is not detections.")
    return replace(sheet, score=np.zeros(0)) if sheet.score is None else sheet


def outline_of(path: Path) -> tuple[Annotations, int]:
    """Enough of a shard to join it and for the doctor: the best row of each image and class, and a sample."""
    sheet = read_shard(path)
    assert sheet.score is not None
    image, by_image = sort_best_first(sheet.image, sheet.score)
    label, by_label = sort_best_first(sheet.label, sheet.score)
    depth = np.where(image % (len(sheet.images) // SAMPLED_IMAGES + 1), 1, SAMPLED_DETECTIONS)
    rows = np.union1d(by_image[rank_in_run(image) < depth], by_label[rank_in_run(label) == 0])
    kept = {
        "image": sheet.image[rows],
        "label": sheet.label[rows],
        "numbers": sheet.numbers[:, rows],
    }
    return replace(sheet, **kept, score=sheet.score[rows], columns={}, place=str), len(sheet.image)  # type: ignore[arg-type]


def keys_of(own: Annotations, whole: Annotations, joined: Joined) -> tuple[Ints, Ints]:
    """What a shard's images and classes are in the data set."""
    images, classes = (
        {key: i for i, key in enumerate(keys)} for keys in (whole.images, whole.classes)
    )
    return joined.image_of[[images[i] for i in own.images]], joined.class_of[
        [classes[c] for c in own.classes]
    ]


def detections_in(
    path: Path, frame: Dataset, image_of: Ints, class_of: Ints, reading: BoxFormat, first: int
) -> Detections:
    found = detections_of(replace(read_shard(path), box_format=reading), image_of, frame.images)
    found = replace(found, label=class_of[found.label], position=found.position + first)
    return found.where(found.label >= 0)


def on_images(found: Detections, images: range) -> Detections:
    return found[np.arange(len(found))[found.span(images)]]


def match_images(
    frame: Dataset, pieces: list[Detections], protocols: list[Protocol], images: range
) -> Part:
    columns: dict[str, Any] = {
        f.name: np.concatenate([getattr(piece, f.name) for piece in pieces])
        for f in fields(Detections)
        if f.name not in ("boxes", "shapes")
    }
    boxes = Boxes(np.hstack([piece.boxes.values for piece in pieces]), pieces[0].boxes.has_corners)
    return part_of(
        replace(frame, detections=Detections(boxes=boxes, **columns).by_image()),
        protocols,
        images,
        images,
    )
