"""A CSV file that holds a confusion matrix, and not the samples."""

import itertools
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from cmdl.common.errors import CmdlError
from cmdl.counting.intake.labels import ClassLookup
from cmdl.files.predictions import cells, scores
from cmdl.files.predictions.file import File, check_size
from cmdl.files.predictions.header import TITLE_LINES, separators_in, split
from cmdl.files.predictions.roles import has_role
from cmdl.files.predictions.sheet import Request
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.tables.arrays import Values

Rows: TypeAlias = Sequence[list[str]]


def read(file: File, head: list[str], request: Request) -> ConfusionMatrix | None:
    """The matrix, or None if the file does not look like one."""
    if request.multilabel or request.wanted.names:
        return None
    lines = [line for line in head if line.strip()]
    separator = max(separators_in(lines), key=lambda each: len(split(lines[-1], each)))
    rows = _few_rows(file, lines, separator)
    if not rows:
        return None

    counts: pd.DataFrame | Values | None = None
    for titles in range(min(TITLE_LINES, len(rows) - 2)):
        counts = _labelled(_without_empty_columns(rows[titles:]), separator)
        if counts is not None:
            break
    if counts is None:
        counts = _bare(rows, separator)
    if counts is None:
        return None

    options = request.options.copy()
    options.pop("keep_predictions", None)
    if scores.are_wanted(options):
        raise CmdlError("It is a saved matrix. threshold=, curves=True and top_k= need the scores.")
    options["ignore_index"] = cells.option_labels(options.get("ignore_index"))
    return ConfusionMatrix.from_counts(counts, request.classes, **options)


def _few_rows(file: File, head: list[str], separator: str) -> Rows:
    """All of the rows, if they are few enough for a matrix and name no column of samples."""
    first_rows = [split(line, separator) for line in head[:TITLE_LINES]]
    names = [name for row in first_rows for name in row[1:] if sum(map(bool, row)) > 2]
    if has_role(names, "truth") or has_role(names, "pred"):
        return []
    last_row = split(head[-1], separator)
    if _counts([list(filter(None, last_row[1:]))], separator) is None:
        return []
    most = 2 * len(last_row) + TITLE_LINES  # a crosstab may have more rows than columns
    check_size(file.size)
    with file.open_text() as text:
        rows = [split(line, separator) for line in itertools.islice(filter(str.strip, text), most)]
    if len(rows) == most:
        return []
    return [row for row in rows if any(row)]


def _without_empty_columns(rows: Rows) -> Rows:
    if len(set(map(len, rows))) > 1:
        return rows
    filled = [at for at, column in enumerate(zip(*rows, strict=True)) if any(column)]
    return [[row[at] for at in filled] for row in rows]


def _counts(rows: Rows, separator: str) -> Values | None:
    """A table of numbers that are not negative, as integers if they are whole."""
    if len(set(map(len, rows))) != 1 or not rows[0]:
        return None
    try:
        distinct = {cell: cells.number(cell, separator == ";") for cell in set().union(*rows)}
    except ValueError:
        return None
    table = np.array([list(map(distinct.get, row)) for row in rows])
    if not ((table >= 0) & (table < 2**53)).all():
        return None
    if (table == np.floor(table)).all():
        return table.astype(np.int64)
    return table


def _bare(rows: Rows, separator: str) -> Values | None:
    """A square of counts, as numpy.savetxt writes it. Zeros and ones are more likely samples."""
    if len(rows) != len(rows[0]):
        return None
    table = _counts(rows, separator)
    if table is None or table.max() <= 1:
        return None
    return table


def _labelled(rows: Rows, separator: str) -> pd.DataFrame | None:
    """Counts with the classes along the top and down the side."""
    top, *body = rows
    if len(body[0]) == len(top) + 1:  # R leaves out the corner
        top = ["", *top]
    heads = [cells.label(name) for name in top[1:]]
    sides = [cells.label(row[0]) for row in body]
    lookup = ClassLookup(heads)
    shared = sum(lookup.find(name) is not None for name in sides)
    has_repeats = len(set(sides)) < len(sides) or len(set(heads)) < len(heads)
    if has_repeats or shared < 2 or 2 * shared < max(len(sides), len(heads)):
        return None
    if type(cells.label(top[0])) is int:  # a bare square, whose first row and column agree
        return None

    table = _counts([row[1:] for row in body], separator)
    if table is None or table.shape[1] != len(heads):
        return None
    in_side = ClassLookup(sides)
    of_classes = table[:, [in_side.find(name) is not None for name in heads]]
    if has_role(top[:1], "truth") and table.dtype.kind == "f" and of_classes.max(initial=0) <= 1:
        return None  # one sample of each class, with its probabilities
    index = pd.Index(sides, object, name=top[0])  # the corner may say what the rows are
    return pd.DataFrame(table, index=index, columns=pd.Index(heads, object))
