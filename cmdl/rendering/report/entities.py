"""What a report says of entities."""

import numpy as np

from cmdl.rendering.document import Block, Table, amount, counted
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import Values
from cmdl.tables.result import Result
from cmdl.tables.tasks import PREDICTED_ENTITY, TRUE_ENTITY


def _outcomes(scores: Scores) -> dict[str, Values]:
    """What became of each type's true entities, and how many more were predicted from nothing."""
    table = scores.result.matrix.dense()
    overlapping = scores.result.tables["boundaries"].dense()[:, :-1]
    nothing = scores.spec.size - 1
    right = table.diagonal()[:nothing]
    kinds = {
        "right": right,
        "wrong type": table[:nothing, :nothing].sum(axis=1) - right,
        "wrong boundary": overlapping[TRUE_ENTITY],
        "missed": table[:nothing, nothing:].sum(axis=1) - overlapping[TRUE_ENTITY],
        "invented": table[nothing, :nothing] - overlapping[PREDICTED_ENTITY],
    }
    # Subtracting sums of weights leaves a trace of a true zero.
    trace = 1e-14 * scores.total
    return {kind: np.where(counts < trace, 0, counts) for kind, counts in kinds.items()}


def errors(scores: Scores) -> list[str]:
    totals = {kind: amount(counts.sum().item()) for kind, counts in _outcomes(scores).items()}
    support = scores.outcomes.positives[:-1].sum().item()
    entities = counted(support, "entity", scores.result.matrix.is_weighted)
    return [
        f"Of {entities} in the truth, {totals['wrong type']} got the wrong type, "
        f"{totals['wrong boundary']} a wrong boundary, and {totals['missed']} no entity at all. "
        f"Another {totals['invented']} were predicted where there is none."
    ]


def tables(scores: Scores, digits: int) -> list[Block]:
    kinds = _outcomes(scores)
    columns = [map(amount, counts.tolist()) for counts in kinds.values()]
    types = map(str, scores.spec.classes[:-1])
    return [Table(["entities", *kinds], list(zip(types, *columns, strict=True)))]


def plain(scores: Scores) -> dict[str, object]:
    kinds = _outcomes(scores)
    by_type = {
        str(name): {kind: counts.item(position) for kind, counts in kinds.items()}
        for position, name in enumerate(scores.spec.classes[:-1])
    }
    return {"entities": by_type}


def what_is_counted(result: Result) -> list[str]:
    mode = "strict" if result.spec.strict else "lenient, as in CoNLL"
    return [
        f"Whole entities are counted ({result.spec.scheme}, {mode}). One is right only if its "
        "type and both its ends are."
    ]
