"""How the labels and the detections were understood and joined."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """Decided once by `mapdiff.load`, shown with every result, and stored in a baseline."""

    words: tuple[
        str, ...
    ] = ()  # the options that pin it: added to the command, they change nothing
    saved_by_yolo: bool = False  # the detections are in a form that only YOLO tools write

    def to_dict(self) -> dict[str, str]:
        """Each decision by name, in a form that two runs can be compared by."""
        return {}

    def __str__(self) -> str:
        """One line for the terminal."""
        return ", ".join(f"{name}: {value}" for name, value in self.to_dict().items())
