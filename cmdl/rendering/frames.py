"""Counts as pandas frames."""

import pandas

from cmdl.common.errors import CmdlError
from cmdl.tables.result import Result

_UNANSWERED = "unanswered"


def counts_frame(result: Result) -> pandas.DataFrame:
    spec = result.spec
    spec.require_dense("Use cells(), most_confused() or select() instead.")
    table = result.matrix.dense()
    if spec.task.is_square:
        index = pandas.Index(spec.classes, name="true")
        columns = pandas.Index(spec.classes, name="predicted")
        frame = pandas.DataFrame(table[:, :-1], index, columns)
        unanswered = table[:, -1]
    else:
        index = pandas.Index(spec.classes, name="label")
        frame = pandas.DataFrame(table[..., :-1].reshape(-1, 4), index, ["tn", "fp", "fn", "tp"])
        unanswered = table[..., -1].sum(axis=1)

    if unanswered.any():
        if _UNANSWERED in frame.columns:
            raise CmdlError(f"The column {_UNANSWERED!r} is also a class. Rename it with group().")
        frame[_UNANSWERED] = unanswered
    return frame
