"""What to say about input that is in no format: what it looks like, and what it lacks."""

from mapdiff.data.messages import InputError, counted, examples
from mapdiff.io.formats.source import Source
from mapdiff.io.parsing import json_files
from mapdiff.io.parsing.files import entries, folders_in, plain_name
from mapdiff.io.parsing.numbers import is_number

_SHOWN_CHARACTERS = 120
_MOST_FILES_TO_PICK_FROM = 20  # more are one an image

# The keys by which each JSON format is known.
_JSON_KEYS = {
    "COCO results": ("image_id", "category_id", "bbox", "score"),
    "a COCO data set": ("images", "annotations", "categories"),
    "Create ML's labels": ("image", "annotations", "label", "coordinates"),
    "Hugging Face's metadata": ("file_name", "objects", "bbox", "categories"),
    "MMDetection's predictions": ("labels", "scores", "bboxes"),
    "Darknet's result.json": ("filename", "objects", "relative_coordinates", "confidence"),
    "Scalabel's frames": ("name", "labels", "category", "box2d"),
    "CrowdHuman's labels": ("ID", "gtboxes"),
    "LabelMe's labels": ("shapes", "label", "points"),
}
# The formats of one text file an image, by the number of fields in a row.
_VISDRONE_ROW = "VisDrone's (x, y, w, h, score, class, truncation, occlusion)"
_LABEL_ROWS = {
    5: "YOLO's (a class index and four fractions)",
    8: _VISDRONE_ROW,
    10: "DOTA's (four corners, a class, a flag)",
    15: "KITTI's (a type and then numbers)",
}
_DETECTION_ROWS = {
    6: "YOLO's (a class index, four fractions and a score)",
    8: _VISDRONE_ROW,
    16: "KITTI's (a type, then numbers, then a score)",
}


def table_advice(is_detections: bool) -> str:
    header = "image,class,xmin,ymin,xmax,ymax"
    if is_detections:
        header += ",score"
    return f"Any boxes can be given as a CSV file with the header {header}."


def unknown_source(source: Source) -> InputError:
    """The refusal of a file or folder that no format claims."""
    if source.kind == "folder":
        what = _about_folder(source)
    elif source.kind == "json" or plain_name(source.path).suffix.lower().startswith(".json"):
        what = _about_json(source)
    elif source.kind == "xml":
        what = f"is XML, but neither VOC's <annotation> nor CVAT's <annotations>. {_start(source)}"
    elif source.kind == "mat":
        what = "is a MATLAB file, but not named as WIDER FACE's are (wider_face_val.mat)."
    else:
        what = _about_text(source)
    return InputError("format", f"{source.path} {what} {table_advice(source.is_detections)}")


def unknown_rows(place: str, row: list[str], is_detections: bool) -> InputError:
    """The refusal of a folder of text files whose rows are in no format."""
    known = _DETECTION_ROWS if is_detections else _LABEL_ROWS
    width = min(known, key=lambda fields: abs(fields - len(row)))
    return InputError(
        "format",
        f"{place}: the rows are in no format that mapdiff reads. This one has {_fields(row)}:"
        f" {' '.join(row)[:_SHOWN_CHARACTERS]!r}. The nearest are {known[width]}, with {width} fields."
        f" {table_advice(is_detections)}",
    )


def _about_folder(source: Source) -> str:
    from mapdiff.io.formats.folder_of_files import data_files_in

    names = [entry.name for entry in entries(source.path)]
    if not names:
        return "is an empty folder."
    if "args.yaml" in names:
        return (
            "is an Ultralytics run without predictions."
            " Validate with save_json=True, or with save_txt=True save_conf=True."
        )
    if "dataset_info.json" in names:
        return "was written by save_to_disk. Load it in Python and pass it, or save it with to_parquet."
    files = data_files_in(source.path)
    if len(files) > _MOST_FILES_TO_PICK_FROM and (first := source.parts(".json")[:1]):
        return f"holds many JSON files, and {first[0].path.name} {_about_json(first[0])}"
    if files:
        return f"holds several files that may have boxes. Give one, such as {files[0]}."
    if folders := folders_in(source.path):
        inner = examples(folder.name for folder in folders)
        return f"holds no files of boxes itself. Give the folder inside that does: it has {inner}."
    return f"holds no files of boxes, but {examples(names)}."


def _about_json(source: Source) -> str:
    if not source.is_json_lines:
        json_files.decode(source.path, object)  # raises with the place of any fault
    what = "is JSON Lines" if source.is_json_lines else "is JSON"
    what += " in no layout that mapdiff reads."
    share = {name: len(source.keys & set(keys)) / len(keys) for name, keys in _JSON_KEYS.items()}
    nearest = max(share, key=share.__getitem__)
    if 0 < share[nearest] < 1:
        lacking = [key for key in _JSON_KEYS[nearest] if key not in source.keys]
        what += f" To be {nearest}, it lacks {', '.join(map(repr, lacking))}."
    return f"{what} {_start(source)}"


def _about_text(source: Source) -> str:
    from mapdiff.io.formats.box_table import lacking_columns
    from mapdiff.io.parsing.tables import heading
    from mapdiff.io.parsing.text_rows import fields_of

    rows = [row for row in map(fields_of, source.lines) if row]
    row = next((row for row in rows if len(row) > 3), rows[0] if rows else [])
    shown = f"Its first row is {' '.join(row)[:_SHOWN_CHARACTERS]!r}."
    if len(row) <= 3:
        return f"is text without rows of boxes. {shown}"
    if not any(map(is_number, row)):
        return f"is a table that lacks {lacking_columns(list(map(heading, row)))}. {shown}"
    return (
        f"has rows of {_fields(row)}, and no header to say what they mean. {shown}"
        " If it is one image's file, give its folder."
    )


def _fields(row: list[str]) -> str:
    numbers = sum(map(is_number, row))
    if numbers == len(row):
        return counted(numbers, "number")
    return f"{counted(len(row) - numbers, 'word')} and {counted(numbers, 'number')}"


def _start(source: Source) -> str:
    text = " ".join(source.opening[:4096].decode(errors="replace").split())
    return f"It starts with {text[:_SHOWN_CHARACTERS]!r}."
