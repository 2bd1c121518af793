"""Benchmarks that score only some of the classes in their files."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class ClassList:
    """Classes go by `class_key`. With neither names nor an id, all are scored."""

    sentence: str
    names: tuple[str, ...] = ()
    category_id: int | None = None
    # From a class to the scored one that it resembles. Its objects are ignored ones of that class.
    neighbours: Mapping[str, str] = field(default_factory=dict)
    # The class of ignore regions, in labels that were converted to a format without those.
    regions: str | None = None
    # What category `category_id` is called in the benchmark's files.
    usual_names: tuple[str, ...] = ()


CLASS_LISTS = {
    "all": ClassList("scores every class"),
    "id-1": ClassList(
        "scores only category 1", category_id=1, usual_names=("pedestrian", "person")
    ),
    "kitti": ClassList(
        "scores only cars, pedestrians and cyclists, and ignores vans and sitting people taken for them",
        names=("car", "pedestrian", "cyclist"),
        neighbours={"van": "car", "personsitting": "pedestrian"},
        regions="dontcare",
    ),
}
