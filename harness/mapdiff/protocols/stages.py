"""The stages of an evaluation. Each convention names the stage at which it acts."""

from enum import Enum, auto


class Stage(Enum):
    CLASSES = auto()  # whether classes are told apart at all
    ANNOTATIONS = auto()  # which annotations are seen, and which of them count
    DETECTIONS = auto()  # the boxes and scores as the evaluator holds them
    SELECTION = auto()  # which detections take part
    OVERLAP = auto()  # the IoU of a detection and an annotation
    MATCHING = auto()  # who gets whom
    RANKING = auto()  # the order of detections along a curve
    METRICS = auto()  # from matches to numbers


_INPUTS = {
    Stage.CLASSES: (),
    Stage.ANNOTATIONS: (Stage.CLASSES,),
    Stage.DETECTIONS: (Stage.CLASSES,),
    Stage.SELECTION: (Stage.ANNOTATIONS, Stage.DETECTIONS),
    Stage.OVERLAP: (Stage.SELECTION,),
    Stage.RANKING: (Stage.DETECTIONS,),
    Stage.MATCHING: (Stage.OVERLAP, Stage.RANKING),
    Stage.METRICS: (Stage.MATCHING,),
}


def upstream(stage: Stage) -> set[Stage]:
    """The stage itself and all those whose output it uses."""
    return {stage}.union(*map(upstream, _INPUTS[stage]))
