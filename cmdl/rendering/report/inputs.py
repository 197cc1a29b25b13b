"""What a report says of images, sequences and clusters."""

from cmdl.rendering.document import Block, Table, number
from cmdl.statistics.scores import Scores
from cmdl.statistics.worst_inputs import worst_inputs
from cmdl.tables.result import Note, Result

_WORST_INPUTS = 5


def tables(scores: Scores, digits: int) -> list[Block]:
    if scores.result.input_counts is None:
        return []
    spec = scores.spec
    rows = []
    for worst in worst_inputs(scores.result, _WORST_INPUTS):
        if worst.value < 1:
            name = "(shuffled: pass ids=)" if worst.name is None else str(worst.name)
            rows.append([name, number(worst.value, digits), str(spec.classes[worst.weakest])])
    if not rows:
        return []
    return [Table(["worst inputs", "dice", f"weakest {spec.task.class_word}"], rows)]


def plain(scores: Scores) -> dict[str, object]:
    if scores.result.input_counts is None:
        return {}
    worst = [
        {"input": each.name, "dice": each.value, "weakest": scores.spec.classes[each.weakest]}
        for each in worst_inputs(scores.result, _WORST_INPUTS)
    ]
    return {"worst_inputs": worst}


def pooling(result: Result) -> list[str]:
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


def clusters(result: Result) -> list[str]:
    if "clusters" in result.column_names:
        return ["Intervals and tests take whole clusters as the independent units."]
    if result.inputs is not None and result.inputs.ids_repeat:
        return ["Ids repeat, so intervals and tests take each id as one cluster."]
    return []
