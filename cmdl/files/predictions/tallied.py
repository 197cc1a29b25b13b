"""A table with a row for each cell of a matrix, as `value_counts` and R's `table` give it."""

from dataclasses import replace

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.files.predictions import columns
from cmdl.files.predictions.roles import key
from cmdl.files.predictions.sheet import Request, Sheet
from cmdl.tables.arrays import Values, factorize
from cmdl.tables.result import Result
from cmdl.tables.table import Table

_COUNT_NAMES = ("count", "counts", "freq", "frequency", "n")


def find_counts(sheet: Sheet, request: Request) -> Values | None:
    """How many samples each row stands for, or None if the rows are the samples."""
    roles = sheet.roles
    named = [at for at in roles.others if key(sheet.header[at]) in _COUNT_NAMES]
    has_samples = roles.ids is not None or roles.scores or roles.weight is not None
    if len(named) != 1 or roles.pred is None or has_samples or request.wanted.weight is False:
        return None
    if request.multilabel or columns.is_nested(sheet, roles.truth):
        return None
    try:
        counts = columns.numbers(sheet, named[0])
        pred = columns.labels(sheet, roles.pred)
    except CmdlError:
        return None
    truth = columns.labels(sheet, roles.truth)
    pairs = truth.codes.astype(np.int64) * len(pred.names) + pred.codes
    are_counts = (counts >= 0) & (counts == np.floor(counts))
    are_row_numbers = len(counts) > 1 and (np.diff(counts) == 1).all()
    if not are_counts.all() or are_row_numbers or len(factorize(pairs).distinct) < len(pairs):
        return None
    if roles.slices or roles.clusters is not None or counts.sum() >= 2**53:
        raise CmdlError(
            f"Each row seems to stand for {sheet.header[named[0]]!r} samples. Slices, clusters "
            "and counts above 2**53 cannot go with that. If each row is one sample, pass "
            "weight=False."
        )
    return counts


def as_counts(weighted: Result) -> Result:
    """Rows that were weighted by their counts, as that many samples each."""
    cells = weighted.tables["matrix"]
    counts = Table(cells.shape, cells.coordinates, cells.values.astype(np.int64))
    return replace(weighted, tables={"matrix": counts})
