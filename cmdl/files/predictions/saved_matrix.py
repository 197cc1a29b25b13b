"""A CSV file that holds a confusion matrix, and not the samples."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cmdl.common.errors import CmdlError
from cmdl.counting.intake.labels import ClassLookup
from cmdl.files.predictions import cells
from cmdl.files.predictions.file import File
from cmdl.files.predictions.header import separators_in, split
from cmdl.files.predictions.roles import Wanted, has_role
from cmdl.files.predictions.sheet import Request
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.tables.arrays import Values


def read(file: File, head: list[str], request: Request) -> ConfusionMatrix | None:
    """The matrix, or None if the file does not look like one."""
    if request.multilabel or request.wanted != Wanted(scores=[], slices=[]):
        return None
    lines = [line for line in head if line.strip()]
    separator = max(separators_in(lines), key=lambda each: len(split(lines[0], each)))
    first = split(lines[0], separator)
    if len(first) < 2 or has_role(first[1:], "truth") or has_role(first[1:], "pred"):
        return None
    if not _could_be_counts([split(line, separator) for line in lines[:3]]):
        return None

    most = 2 * len(first) + 2  # a crosstab may have more rows than columns
    with file.open_text() as text:
        _ = file.size  # refuses a file over the limit
        rows = [split(line, separator) for line in itertools.islice(filter(str.strip, text), most)]
    if len(rows) == most:
        return None
    rows = [row for row in rows if any(row)]
    counts = _labelled(rows)
    if counts is None:
        counts = _bare(rows)
    if counts is None:
        return None
    return _matrix(counts, request)


def _could_be_counts(rows: Sequence[list[str]]) -> bool:
    return len(rows) > 1 and _numbers([row[1:] for row in rows[-1:]]) is not None


def _numbers(rows: Sequence[list[str]]) -> Values | None:
    """A table of numbers that are not negative, as integers if they are whole."""
    try:
        table = np.array(rows, np.float64)
    except ValueError:
        return None
    if table.ndim != 2 or not table.size or not ((table >= 0) & (table < 2**53)).all():
        return None
    if (table == np.floor(table)).all():
        return table.astype(np.int64)
    return table


def _bare(rows: Sequence[list[str]]) -> Values | None:
    """A square of counts, as numpy.savetxt writes it. Zeros and ones are more likely samples."""
    table = _numbers(rows)
    if table is None or table.shape[0] != table.shape[1] or table.max() <= 1:
        return None
    return table


def _labelled(rows: Sequence[list[str]]) -> pd.DataFrame | None:
    """Counts with the classes along the top and down the side."""
    top, *body = rows
    if body and len(body[0]) == len(top) + 1:  # R leaves out the corner
        top = ["", *top]
    table = _numbers([row[1:] for row in body])
    if table is None or table.shape[1] != len(top) - 1:
        return None
    heads = [cells.label(name) for name in top[1:]]
    sides = [cells.label(row[0]) for row in body]
    lookup = ClassLookup(heads)
    shared = sum(lookup.find(name) is not None for name in sides)
    if len(set(sides)) < len(sides) or len(set(heads)) < len(heads):
        return None
    if shared < 2 or 2 * shared <= max(len(sides), len(heads)):
        return None
    if has_role(top[:1], "truth") and table.dtype.kind == "f" and table.max() <= 1:
        return None  # one sample of each class, with its probabilities
    if _bare(rows) is not None and heads != sides:
        return None

    frame = pd.DataFrame(table, index=pd.Index(sides, object), columns=pd.Index(heads, object))
    if has_role(top[:1], "pred"):  # as R's caret has it
        return frame.T
    return frame


def _matrix(counts: pd.DataFrame | Values, request: Request) -> ConfusionMatrix:
    options = request.options.copy()
    options.pop("keep_predictions", None)
    if options.get("curves") or options.get("top_k") or "threshold" in options:
        raise CmdlError("It is a saved matrix. threshold=, curves=True and top_k= need the scores.")
    options["ignore_index"] = cells.option_labels(options.get("ignore_index"))
    return ConfusionMatrix.from_counts(counts, request.classes, **options)
