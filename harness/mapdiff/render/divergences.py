"""Divergences and fingerprints as text."""

from collections import Counter

from mapdiff.data.messages import counted
from mapdiff.divergence.divergence import Divergence
from mapdiff.divergence.fingerprint import OPEN, Fingerprint
from mapdiff.protocols.protocol import CONVENTIONS
from mapdiff.protocols.signature import spell
from mapdiff.render.document import Document, Items, Table, Text
from mapdiff.render.scenes import scene_table
from mapdiff.transitional import SHAPE_MEASURES


def divergence_document(divergence: Divergence) -> Document:
    raised = [
        Text(f"Left out: {counted(count, 'scene')}. {failure}")
        for failure, count in Counter(divergence.failures).most_common(3)
    ]
    sides = f"{divergence.a.name} and {divergence.b.name}"
    if not divergence.scene or not divergence.gap:
        scenes = counted(divergence.scenes, "scene")
        return [
            Text(f"Differences between {sides}: none found in {scenes} (seed {divergence.seed})."),
            *raised,
        ]
    if divergence.gap.a is None and divergence.gap.b is None:
        return [
            Text(f"There is no answer on this scene. {divergence.failures[-1]}"),
            *scene_table(divergence.scene),
        ]
    # Four decimals would hide a small gap.
    shown = [
        v if v is None or divergence.gap.size > 1e-3 else f"{v:.12f}" for v in divergence.gap[2:]
    ]
    values = [
        [side.name, value] for side, value in zip((divergence.a, divergence.b), shown, strict=True)
    ]
    causes = [
        (name, f"{of_a} against {of_b}. {CONVENTIONS[name].metadata['about']}")
        for name, of_a, of_b in divergence.causes
    ]
    if not causes:
        causes = [("", "No single convention accounts for this. It may be a bug.")]
    return [
        Text(f"{sides} disagree on a scene of {counted(len(divergence.scene), 'box')}."),
        Table(["evaluator", divergence.gap.metric], values),
        *scene_table(divergence.scene),
        Items("Responsible", causes),
    ]


def fingerprint_table(fingerprint: Fingerprint) -> Table:
    rows = [
        [name, ours, theirs if theirs != ours else ""]
        for name in CONVENTIONS
        if name not in ("extras", "class_iou", *SHAPE_MEASURES)
        for ours, theirs in [
            (spell(fingerprint.protocol, name), spell(fingerprint.nearest.protocol, name))
        ]
    ]
    table = Table(["convention", "found", f"in {fingerprint.nearest.name}"], rows)
    return table if fingerprint.differences else Table(table.columns[:2], [row[:2] for row in rows])


def fingerprint_document(fingerprint: Fingerprint) -> Document:
    like = ",".join([fingerprint.nearest.name, *fingerprint.differences])
    verdict = f"{fingerprint.name} behaves as {like}, confirmed on {counted(fingerprint.scenes, 'random scene')}."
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
        Items("Not reproduced", [(name, OPEN[name]) for name in fingerprint.open]),
        *(fingerprint.counterexample.document()[:-1] if fingerprint.counterexample else []),
    ]
