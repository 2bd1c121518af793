"""Ground truth and detections, in any two formats, as one Dataset that the doctor has seen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import InputError
from mapdiff.io.metadata.lists import selection
from mapdiff.io.options import Options, PathName
from mapdiff.io.sides import read_both

if TYPE_CHECKING:
    from mapdiff.io.joining import Joined


def load(
    ground_truth: Any,
    detections: Any = (),
    *,
    geometry: str | None = None,
    sigmas: PathName | Sequence[float] | None = None,
    image_sizes: PathName | tuple[int, int] | Mapping[str, tuple[int, int]] | None = None,
    class_names: PathName | Sequence[str] | Mapping[int, str] | None = None,
    split: PathName | None = None,
    join_images: str | None = None,
    classes: str | None = None,
    boxes: str | None = None,
    gt_boxes: str | None = None,
    units: str | None = None,
    gt_units: str | None = None,
    score_column: str | None = None,
    angles: str | None = None,
    gt_angles: str | None = None,
    image_labels: PathName | None = None,
    hierarchy: PathName | None = None,
    only_classes: PathName | Iterable[str] | None = None,
    only_images: PathName | Iterable[str | int] | None = None,
    skip_unknown_images: bool = False,
    background_images: bool = False,
    as_is: bool = False,
    **mistyped: object,
) -> Dataset:
    """Read ground truth and detections, and join them by image and by class.

    Most input needs no keyword. Each is also an option of the command line, where `image_sizes`
    is `--image-sizes`. One that cannot apply to the input is refused.

    Args:
        ground_truth: A file, a folder or a Python value, in any format that mapdiff reads.
        detections: The same. Without them, only the ground truth is read and checked.
        geometry: What to score: `box`, `mask`, `keypoints` or `rotated`. By default boxes, or
            else what the detections hold.
        sigmas: Each keypoint's tolerance in OKS, or a file of them. By default COCO's.
        image_sizes: For boxes in fractions: (width, height) of all the original images, a dict
            of such pairs by file name, or a CSV file of image, width and height.
        class_names: The model's classes in order: a list, a dict by index, a `data.yaml`, a
            JSON file (a list, or a config with `id2label`), or a file of one name a line.
        split: The name of a split, such as `val`, or a file that lists its images.
        join_images: How the detections refer to images: `names`, `ids`, `ids+N` (add N to their
            ids), `from0` or `from1` (a place among the labels' images), or `order+N` (move them N
            images along).
        classes: What the detections' classes mean: `names`, `anycase`, `ids`, `from0`, `from1`,
            `coco91`, `coco80`, `voc0`, `alphabetical0`, pairs such as `0=cat,1=dog`, or `any` to
            treat both sides as one class.
        boxes: The layout of the detections' boxes, and of labels in plain text: `xyxy`, `xywh`,
            `cxcywh`, `yxyx`, `yxhw` or `xyhw`.
        gt_boxes: The same for the ground truth alone.
        units: What the detections are measured in: `pixels`, `fractions`, `swapped` (width and
            height exchanged), or a network's input, as in `letterbox:640` or `stretch:416x416`.
        gt_units: The same for the ground truth.
        score_column: In rows of text, whether the score is the `first` or the `last` number.
        angles: What the detections' rotated boxes are turned by: `radians` or `degrees`, clockwise
            on the screen, or `radians-ccw` or `degrees-ccw`.
        gt_angles: The same for the ground truth.
        image_labels: Open Images' file of verified image-level labels.
        hierarchy: Open Images' class tree, by which the labels are expanded.
        only_classes: Score these classes alone: a list of names, or a file of one a line.
        only_images: Score these images alone: a list of file names or ids, or a file of them.
        skip_unknown_images: Leave out detections on images that the ground truth lacks.
        background_images: Count such detections as false positives.
        as_is: Score input even if the way its boxes land says that it is misread.
        mistyped: Any other keyword is an InputError that names the nearest ones.

    Returns:
        What every verb takes. Its `reading` says how the input was understood, and its `findings`
        what may bend the number.

    Raises:
        InputError: The input is damaged, can be read in several ways (see the error's `choices`),
            or is being misread (see its `repair`).

    Example:
        >>> from mapdiff.demo import demo_files
        >>> print(load(*demo_files()).reading)
        images by id; classes by id; xywh in pixels
    """
    given = locals()
    refuse_mistyped(mistyped)
    options = Options(**{option.name: given[option.name] for option in fields(Options)})
    sides = read_both(ground_truth, detections, options)
    from mapdiff.io.joining import join  # late, so that other processes start reading sooner

    return _with_sources(checked(join(*sides, options)), ground_truth, detections)


def checked(joined: "Joined") -> Dataset:
    """The Dataset once the doctor has no objection, with only the images and classes asked for."""
    from mapdiff.doctor import check

    data, options = joined.data, joined.options
    if not options.as_is:
        data = replace(data, findings=(*data.findings, *check(joined)))
    if joined.stop:
        raise joined.stop
    if options.only_images is None and options.only_classes is None:
        return data
    from mapdiff.data.subset import subset

    data = replace(data, reading=replace(data.reading, plain_coco=False))
    return subset(data, selection(options.only_images), selection(options.only_classes))


def refuse_mistyped(keywords: Iterable[str]) -> None:
    """Refuse any keyword that `load` lacks, and name the nearest ones."""
    known = [option.name for option in fields(Options)]
    for keyword in sorted(set(keywords) - set(known)):
        from mapdiff.data.nearest import nearest_names

        nearest = nearest_names(keyword, known)
        raise InputError("usage", f"load has no keyword {keyword}. {nearest}".strip())


def _with_sources(data: Dataset, ground_truth: Any, detections: Any) -> Dataset:
    labels, results = (
        Path(source).absolute() if isinstance(source, str | PathLike) else None
        for source in (ground_truth, detections)
    )
    are_json = all(path and path.suffix.lower() == ".json" for path in (labels, results))
    plain_coco = data.reading.plain_coco and are_json
    return replace(
        data, reading=replace(data.reading, sources=(labels, results), plain_coco=plain_coco)
    )
