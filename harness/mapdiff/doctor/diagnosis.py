"""From objections to one error, whose repair or choices have all been tried."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from mapdiff.data.dataset import Dataset
from mapdiff.data.messages import Finding, InputError
from mapdiff.doctor.angles import misread_angles
from mapdiff.doctor.classes import learnt_numbering, misread_classes
from mapdiff.doctor.images import misjoined_images, renumbered_images
from mapdiff.doctor.labels import misread_labels, placeholder_areas, placeholder_boxes
from mapdiff.doctor.longer_lists import (
    counted_without_heading,
    numbers_of_a_longer_list,
    numbers_of_coco,
)
from mapdiff.doctor.no_fit import finds_labelled_classes, lands_somewhere, no_fit
from mapdiff.doctor.objection import Case, Objection, Words, case_of_dataset, case_of_join
from mapdiff.doctor.partial import misread_in_part
from mapdiff.doctor.placing import misplaced
from mapdiff.doctor.renamed import renamed_images
from mapdiff.io.joining import Joined

# Each examination sees the input as the earlier ones' repairs leave it. So classes, for instance,
# are judged on boxes that fit.
_EXAMINATIONS: tuple[Callable[[Case], Objection | None], ...] = (
    placeholder_boxes,
    misread_labels,
    misread_angles,
    misjoined_images,
    renamed_images,
    misplaced,
    misread_in_part,
    placeholder_areas,
    numbers_of_coco,
    misread_classes,
    counted_without_heading,
    numbers_of_a_longer_list,
)
_OPEN_QUESTIONS = ("class-numbering", "class-ambiguous")  # the join's, which facts cannot settle
_MOST_QUESTIONS = 3  # how many open choices, one after another, are followed up


@dataclass
class _Diagnosis:
    objections: list[Objection] = field(default_factory=list)
    doubts: list[Objection] = field(default_factory=list)  # objections to the user's own options
    stop: InputError | None = None  # the join's own, if the repairs leave one
    offers: list[Words] = field(default_factory=list)  # each makes the input fit


def check(joined: Joined) -> tuple[Finding, ...]:
    """Stop input that is being misread.

    Returns:
        A finding for each option of the user's that the evidence speaks against.

    Raises:
        InputError: With a `repair` or `choices` only if the input was seen to fit under them.
    """
    diagnosis = _diagnose(case_of_join(joined, is_stopped=bool(joined.stop)), _MOST_QUESTIONS)
    if diagnosis.objections or diagnosis.stop:
        raise _error_of(diagnosis, joined.stop)
    return tuple(Finding("option-doubted", _doubt(doubt)) for doubt in diagnosis.doubts)


def objection_to(data: Dataset) -> InputError | None:
    """What the doctor would stop in a Dataset, for callers that warn instead of stopping.

    Args:
        data: Ground truth and detections from any source, such as a training loop.

    Returns:
        The error, which is not raised, or None. It has no repair, since none can be tried.
    """
    case = case_of_dataset(data)
    for examine in (*_EXAMINATIONS, no_fit):
        if objection := examine(case):
            return InputError(objection.code, objection.message)
    return None


def _diagnose(case: Case, questions: int) -> _Diagnosis:
    diagnosis, repair = _Diagnosis(), list[str]()
    for examine in _EXAMINATIONS:
        if examine is misread_in_part and diagnosis.doubts:
            continue  # an option of the user's explains those images too
        if not (objection := examine(case)):
            continue
        if _overrules_the_user(objection, case):
            diagnosis.doubts.append(objection)
            continue
        diagnosis.objections.append(objection)
        repaired = _retried(case, objection.repair)
        if repaired is None or examine(repaired):
            return diagnosis
        case = replace(repaired, is_stopped=True)
        repair += objection.repair

    assert case.joined is not None
    if stop := case.joined.stop:
        diagnosis.stop = stop
        diagnosis.offers = [(*repair, *words) for words in _answers(case, stop, questions)]
    elif diagnosis.doubts:  # the user's options explain the poor fit, and they are not overruled
        diagnosis.offers = [tuple(repair)]
    elif objection := no_fit(case):
        if not case.is_stopped:
            closer_look = _diagnose(replace(case, is_stopped=True), questions)
            if closer_look.offers:
                return closer_look
        diagnosis.objections.append(objection)
    elif not repair or lands_somewhere(case.data) or finds_labelled_classes(case.data):
        diagnosis.offers = [tuple(repair)]
    return diagnosis


def _answers(case: Case, stop: InputError, questions: int) -> list[Words]:
    """Those of the join's untried choices that fit, each with the repairs that it then needs."""
    answers: list[Words] = []
    if not questions:
        return answers
    choices: list[Sequence[str]] = [stop.repair, *stop.choices]
    if stop.code == "image-unknown":
        choices = [*renumbered_images(case), *choices]
    if stop.code == "class-numbering":
        choices.insert(0, learnt_numbering(case, [words[1] for words in stop.choices]))
    for choice in choices:
        chosen = _retried(case, tuple(choice))
        if chosen is None or not len(chosen.unclassed.detections):
            continue
        outcome = _diagnose(chosen, questions - 1)
        if outcome.doubts or not (outcome.objections or lands_somewhere(chosen.unclassed)):
            continue
        answers += [(*choice, *words) for words in outcome.offers]
    return list(dict.fromkeys(answers))


def _retried(case: Case, words: Words) -> Case | None:
    if not words or case.joined is None:
        return None
    try:
        return case_of_join(case.joined.retry(list(words)))
    except InputError:
        return None


def _overrules_the_user(objection: Objection, case: Case) -> bool:
    """`--image-sizes` is exempt: it states a fact about the pictures, and chooses no reading."""
    assert case.joined is not None
    options = [word for word in objection.repair[::2] if word != "--image-sizes"]
    keywords = [option.removeprefix("--").replace("-", "_") for option in options]
    return any(getattr(case.joined.options, keyword, None) is not None for keyword in keywords)


def _doubt(objection: Objection) -> str:
    return f"Your options were followed, but the evidence is against them. {objection.message}"


def _error_of(diagnosis: _Diagnosis, first_stop: InputError | None) -> InputError:
    """`first_stop` is the join's stop before any repair. The first cause gives the code."""
    causes: list[Objection | InputError] = [*diagnosis.objections]
    offers = [words for words in diagnosis.offers if words]
    repair = offers[0] if len(offers) == 1 else ()
    choices: Sequence[Sequence[str]] = offers if len(offers) > 1 else []
    if first_stop and first_stop.code in _OPEN_QUESTIONS:
        causes.insert(0, first_stop)
        if not offers:
            choices = first_stop.choices
    elif stop := diagnosis.stop or (None if offers else first_stop):
        causes.append(stop)

    message = " Also: ".join(cause.message for cause in causes)
    message = " ".join([message, *map(_doubt, diagnosis.doubts)])
    if not first_stop and all(cause.may_be_the_model for cause in diagnosis.objections):
        choices = [*choices, ("--as-is",)]
        message += " If the model really is that wrong, --as-is scores it."
    elif not first_stop:
        message += " (--as-is scores it anyway.)"
    return InputError(causes[0].code, message, repair, choices)
