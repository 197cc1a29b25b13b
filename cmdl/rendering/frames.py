"""A matrix's counts as a pandas frame, or as a table to print."""

import pandas

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.rendering.document import Table, amount
from cmdl.rendering.names import encodable
from cmdl.tables.result import Result

_UNANSWERED = "unanswered"
_MOST_COLUMNS = 200


def counts_frame(result: Result) -> pandas.DataFrame:
    spec = result.spec
    spec.require_dense("Use cells(), most_confused() or select() instead.")
    table = result.matrix.dense()
    names = encodable(spec.classes)
    if spec.task.is_square:
        index = pandas.Index(names, name="true")
        columns = pandas.Index(names, name="predicted")
        frame = pandas.DataFrame(table[:, :-1], index, columns)
        unanswered = table[:, -1]
    else:
        index = pandas.Index(names, name="label")
        frame = pandas.DataFrame(table[..., :-1].reshape(-1, 4), index, ["tn", "fp", "fn", "tp"])
        unanswered = table[..., -1].sum(axis=1)

    if unanswered.any():
        if _UNANSWERED in frame.columns:
            raise CmdlError(f"The column {_UNANSWERED!r} is also a class. Rename it with group().")
        frame[_UNANSWERED] = unanswered
    return frame


def counts_table(result: Result) -> Table:
    fix = "Choose some with select() first."
    limits.refuse_above(_MOST_COLUMNS, result.spec.answers, "classes in a printed table", fix)
    frame = counts_frame(result)
    corner = "true / predicted" if result.spec.task.is_square else "label"
    rows = [[str(name), *map(amount, counts)] for name, *counts in frame.itertuples()]
    return Table([corner, *map(str, frame.columns)], rows)
