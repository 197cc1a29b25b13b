"""The parts of a report that only some results have: entities, inputs, background and clusters."""

import numpy as np

from cmdl.common.names import listing
from cmdl.rendering.document import Block, Table, amount, number
from cmdl.statistics.scores import Scores
from cmdl.statistics.worst_inputs import worst_inputs
from cmdl.tables.arrays import Values
from cmdl.tables.result import Note, Result
from cmdl.tables.tasks import ENTITIES, PREDICTED_ENTITY, TRUE_ENTITY

ENTITY_ERRORS = ("wrong type", "wrong boundary", "missed", "invented")
_WORST_INPUTS = 5


def entity_outcomes(scores: Scores) -> dict[str, Values]:
    """What became of each type's true entities, and how many more were predicted from nothing."""
    table = scores.result.matrix.dense()
    overlapping = scores.result.tables["boundaries"].dense()[:, :-1]
    nothing = scores.spec.size - 1
    right = table.diagonal()[:nothing]
    kinds = [
        table[:nothing, :nothing].sum(axis=1) - right,
        overlapping[TRUE_ENTITY],
        table[:nothing, nothing:].sum(axis=1) - overlapping[TRUE_ENTITY],
        table[nothing, :nothing] - overlapping[PREDICTED_ENTITY],
    ]
    # Subtracting sums of weights leaves a trace of a true zero.
    exact = [np.where(kind < 1e-12 * scores.total, 0, kind) for kind in kinds]
    return {"right": right, **dict(zip(ENTITY_ERRORS, exact, strict=True))}


def details(scores: Scores, digits: int) -> list[Block]:
    if scores.spec.task is ENTITIES:
        return [_entity_table(scores)]
    if scores.result.input_counts is not None:
        return _worst_inputs(scores.result, digits)
    return []


def plain_details(scores: Scores) -> dict[str, object]:
    """The same as `details`, for JSON."""
    classes = scores.spec.classes
    if scores.spec.task is ENTITIES:
        kinds = entity_outcomes(scores)
        by_type = {
            str(name): {kind: counts.item(position) for kind, counts in kinds.items()}
            for position, name in enumerate(classes[:-1])
        }
        return {"entities": by_type}
    if scores.result.input_counts is not None:
        worst = [
            {"input": each.name, "dice": each.value, "weakest": classes[each.weakest]}
            for each in worst_inputs(scores.result, _WORST_INPUTS)
        ]
        return {"worst_inputs": worst}
    return {}


def _entity_table(scores: Scores) -> Table:
    kinds = entity_outcomes(scores)
    columns = [map(amount, counts.tolist()) for counts in kinds.values()]
    types = map(str, scores.spec.classes[:-1])
    return Table(["entities", *kinds], list(zip(types, *columns, strict=True)))


def _worst_inputs(result: Result, digits: int) -> list[Block]:
    rows = []
    for worst in worst_inputs(result, _WORST_INPUTS):
        if worst.value < 1:
            name = "(shuffled: pass ids=)" if worst.name is None else str(worst.name)
            rows.append(
                [name, number(worst.value, digits), str(result.spec.classes[worst.weakest])]
            )
    if not rows:
        return []
    return [Table(["worst inputs", "dice", f"weakest {result.spec.task.class_word}"], rows)]


def how_to_read(result: Result) -> str:
    """What the rows are, and what the rates were taken over."""
    spec = result.spec
    if spec.task is ENTITIES:
        mode = "strict" if spec.strict else "lenient, as in CoNLL"
        sentences = [
            f"Whole entities are counted ({spec.scheme}, {mode}). One is right only if its type "
            "and both its ends are."
        ]
    else:
        sentences = [orientation(result), *_pooling(result)]

    background = [spec.classes[position] for position in spec.background]
    if spec.task is ENTITIES:
        background.pop()  # "nothing" is no type
    if background:
        sentences.append(f"Averages leave out the background, {listing(background)}.")
    if "clusters" in result.column_names:
        sentences.append("Intervals and tests take whole clusters as the independent units.")
    elif result.inputs is not None and result.inputs.ids_repeat:
        sentences.append("Ids repeat, so intervals and tests take each id as one cluster.")
    return " ".join(sentences)


def orientation(result: Result) -> str:
    if result.spec.task.is_square:
        return "Rows are true classes and columns are predictions."
    return "Each row is one label."


def _pooling(result: Result) -> list[str]:
    """Libraries differ in which Dice they report, and the two can be far apart."""
    pooled = "Dice, IoU and the other rates are pooled over the pixels or tokens of all inputs."
    if result.input_counts is not None:
        return [
            pooled,
            "Only per_input scores and the worst inputs are per image or sequence; they skip a "
            "class that is neither present nor predicted in it.",
        ]
    if Note.GROUPED in result.notes:
        return [pooled, "For scores per image or sequence, count with per_input=True."]
    return []
