"""Divergences and fingerprints as text."""

from collections import Counter
from collections.abc import Iterable

from mapdiff.data.messages import counted
from mapdiff.divergence.conventions import SEEN, UNSEEN
from mapdiff.divergence.divergence import Divergence
from mapdiff.divergence.fingerprint import OPEN, Fingerprint
from mapdiff.protocols.protocol import CONVENTIONS
from mapdiff.protocols.signature import spell
from mapdiff.render.document import Cell, Document, Items, Table, Text
from mapdiff.render.scenes import scene_table


def divergence_document(divergence: Divergence) -> Document:
    if not divergence.scene:
        sides = f"{divergence.a.name} and {divergence.b.name}"
        searched = f"{counted(divergence.scenes, 'scene')} (seed {divergence.seed})"
        left_out = [
            Text(f"Left out: {counted(count, 'scene')}. {failure}")
            for failure, count in Counter(divergence.failures).most_common(3)
        ]
        verdict = Text(f"Differences between {sides}: none found in {searched}.")
        return [verdict, *left_out, _unseen("Not compared", divergence.not_compared)]
    if divergence.gap and divergence.gap.a is None and divergence.gap.b is None:
        failure = Text(f"There is no answer on this scene. {divergence.failures[-1]}")
        return [failure, *scene_table(divergence.scene)]
    causes = [
        (name, f"{of_a} against {of_b}. {CONVENTIONS[name].about}")
        for name, of_a, of_b in divergence.causes
    ]
    if not causes:
        causes = [("", "No single convention accounts for this. It may be a bug.")]
    return [*_disagreement(divergence), Items("Responsible", causes)]


def _unseen(title: str, names: Iterable[str]) -> Items:
    """Conventions that scenes cannot show, listed after the reason that they share."""
    by_reason: dict[str, list[str]] = {}
    for name in names:
        by_reason.setdefault(UNSEEN[name], []).append(name)
    return Items(title, [(", ".join(own), reason) for reason, own in by_reason.items()])


def _disagreement(divergence: Divergence) -> Document:
    """Both values, and the scene that gives them."""
    a, b, scene, gap = divergence.a, divergence.b, divergence.scene, divergence.gap
    assert scene and gap
    # Four decimals would hide a small gap.
    rows: list[list[Cell]] = [
        [side.name, value if value is None or gap.size > 1e-3 else f"{value:.12f}"]
        for side, value in ((a, gap.a), (b, gap.b))
    ]
    return [
        Text(f"{a.name} and {b.name} disagree on a scene of {counted(len(scene), 'box')}."),
        Table(["evaluator", gap.metric], rows),
        *scene_table(scene),
    ]


def fingerprint_table(fingerprint: Fingerprint) -> Table:
    """Each convention's value, and the nearest preset's where that differs."""
    values = {name: spell(fingerprint.protocol, name) for name in SEEN}
    if not fingerprint.differences:
        return Table(["convention", "found"], [[name, value] for name, value in values.items()])
    rows: list[list[Cell]] = []
    for name, value in values.items():
        in_preset = spell(fingerprint.nearest.protocol, name)
        rows.append([name, value, in_preset if in_preset != value else ""])
    return Table(["convention", "found", f"in {fingerprint.nearest.name}"], rows)


def fingerprint_document(fingerprint: Fingerprint) -> Document:
    like = ",".join([fingerprint.nearest.name, *fingerprint.differences])
    scenes = counted(fingerprint.scenes, "random scene")
    verdict = f"{fingerprint.name} behaves as {like}, confirmed on {scenes}."
    if fingerprint.counterexample:
        verdict = (
            f"No protocol reproduces {fingerprint.name}, which probably has a bug. Nearest: {like}."
        )
    return [
        Text(verdict),
        fingerprint.table(),
        Items(
            "Signature",
            [("exact" if fingerprint.exact else "nearest", fingerprint.signature)],
            literal=True,
        ),
        Items(
            "Fits as well", [(name, ", ".join(own)) for name, own in fingerprint.also_fits.items()]
        ),
        _unseen("Not probed", UNSEEN),
        Items("Not reproduced", [(name, OPEN[name]) for name in fingerprint.open]),
        *(_disagreement(fingerprint.counterexample) if fingerprint.counterexample else []),
    ]
