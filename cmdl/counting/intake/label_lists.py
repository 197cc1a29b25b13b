"""Multilabel input in which each sample lists the labels that it has."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.counting.intake import labels
from cmdl.counting.intake.containers import is_missing, is_text
from cmdl.counting.intake.frames import named_labels
from cmdl.counting.intake.sequences import as_rows, end_to_end, row_lengths
from cmdl.tables.arrays import Values
from cmdl.tables.spec import Spec


def label_lists(values: object, width: int | None) -> Sequence[Any] | None:
    """The samples' lists of labels, or None if these are rows with an entry for each label.

    Rows of numbers are the latter if they all have `width` entries, or any one length if the
    width is not known.
    """
    rows = as_rows(values)
    if rows is None:
        return None
    present = [row for row in rows if not is_missing(row)]
    if isinstance(present[0], Set):
        return rows
    if named_labels(present[0]) is not None:  # records with a score for each label
        return None
    first_entries = end_to_end([next((row for row in present if len(row)), [])])
    if is_text(first_entries):
        return rows
    if first_entries.ndim > 1 or (first_entries.dtype.kind in "fb" and first_entries.size):
        return None
    lengths = set(map(len, present))
    if lengths == {width} or (width is None and len(lengths) == 1 and first_entries.size):
        return None
    return rows


def multi_hot(spec: Spec, rows: Sequence[Any], *, is_truth: bool) -> Values:
    """One row for each sample, with a 1 for each label that it lists."""
    fix = "Count the samples in smaller batches."
    limits.refuse_above(limits.FILE_BYTES, len(rows) * spec.size, "samples × labels", fix)
    entries = end_to_end(rows)
    if entries.ndim > 1:
        raise CmdlError("Some samples list lists. Give each sample a flat list of its labels.")
    owners = np.repeat(np.arange(len(rows)), row_lengths(rows))
    unanswered = np.array([is_missing(row) for row in rows])
    if is_truth and unanswered.any():
        raise labels.missing_truth()

    names, codes = labels.distinct_labels(entries)
    positions = _positions(spec, entries, names, is_truth)[codes]
    is_known = positions >= 0
    unanswered[owners[~is_known]] = True
    table = np.zeros((len(rows), spec.size), np.int8)
    table[owners[is_known], positions[is_known]] = 1
    has_sets = any(isinstance(row, Set) for row in rows)
    if not (is_text(entries) or has_sets):
        _check_not_indicators(spec, entries, repeats=np.count_nonzero(table) < is_known.sum())
    if not unanswered.any():
        return table
    return labels.not_mistaken_for_scores(spec, np.where(unanswered[:, None], np.nan, table))


def _positions(spec: Spec, entries: Values, names: list[Any], is_truth: bool) -> Values:
    lookup = labels.lookup_for(spec)
    if not (is_text(entries) or spec.is_renumbered):
        found = [name if name in range(spec.size) else None for name in names]
    else:
        found = [lookup.find(name) for name in names]

    strangers = [name for name, position in zip(names, found, strict=True) if position is None]
    if strangers and is_truth:
        raise labels.unknown_truth(strangers, spec.classes)
    if strangers and spec.unknown == "error":
        raise labels.unknown_answers(strangers, spec.classes)
    return np.array([labels.UNKNOWN if at is None else at for at in found], np.int64)


def _check_not_indicators(spec: Spec, entries: Values, repeats: bool) -> None:
    if repeats and entries.max() <= 1:
        raise CmdlError(
            f"Multilabel needs one shape for both sides, with {spec.size} entries in each row "
            "of 0 and 1. Check the labels, or list each sample's label ids once."
        )
    if spec.size == 2 and entries.size and not spec.is_renumbered:
        raise CmdlError(
            "With two labels, [0, 1] could be both labels' ids, or a no and a yes. Pass sets of "
            "ids, lists of names, or rows with a 0 or 1 for each label."
        )
