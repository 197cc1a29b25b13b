"""Samples that are lists of their own: sentences of tags, and lists of labels."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name
from cmdl.counting.intake import frames
from cmdl.counting.intake.containers import is_collection, is_missing, is_text, to_numpy
from cmdl.tables.arrays import Values


def as_rows(values: object) -> Sequence[Any] | None:
    """The rows of a list, series or object array of collections. A full array gives None."""
    series = frames.as_series(values)
    if series is not None and not series.dtype.is_numeric():
        values = series.to_list()
    elif isinstance(values, np.ndarray):
        values = values.tolist() if values.dtype.kind == "O" and values.ndim == 1 else None
    elif hasattr(values, "row_lengths"):  # TensorFlow's ragged tensors
        values = values.to_list()  # type: ignore[attr-defined]
    if not isinstance(values, Sequence) or isinstance(values, str | bytes):
        return None
    if _are_plain_lists(values):
        return values
    if not is_collection(next((row for row in values if not is_missing(row)), None)):
        return None
    if not all(is_collection(row) or is_missing(row) for row in values):
        raise CmdlError("Some samples are lists and some are single values. Make each a list.")
    return values


def _are_plain_lists(rows: Sequence[object]) -> bool:
    """The usual case, in which no row needs a look of its own."""
    return bool(len(rows)) and type(rows[0]) is list and set(map(type, rows)) == {list}


def row_lengths(rows: Sequence[Any]) -> Values:
    """A missing row is empty."""
    try:
        return np.fromiter(map(len, rows), np.int64, len(rows))
    except TypeError:  # looking at every row for a missing one is slow, and seldom needed
        return np.array([0 if is_missing(row) else len(row) for row in rows], np.int64)


def sequence_lengths(y_true: object) -> Values | None:
    """The length of each sequence, if they differ. A rectangular input gives None."""
    rows = as_rows(y_true)
    if rows is None:
        return None
    lengths = row_lengths(rows)
    if lengths.min() == lengths.max():
        return None
    return lengths


def end_to_end(rows: Sequence[Any]) -> Values:
    """The entries of all the rows in one array."""
    filled = list(compress(rows, row_lengths(rows).tolist()))
    if not filled or not hasattr(filled[0], "shape"):
        return to_numpy(list(chain.from_iterable(filled)))
    arrays = [to_numpy(row) for row in filled]
    if len({array.shape[1:] for array in arrays}) > 1:
        raise CmdlError("The sequences differ in their number of scores. Give one for each class.")
    if any(map(is_text, arrays)):
        return np.concatenate(arrays, dtype=object)
    return np.concatenate(arrays)


def _tag_positions(rows: Sequence[Any], tags: Sequence[Name]) -> Values | None:
    """Lists of tags end to end, in one pass. None unless every tag is spelled just as given."""
    positions = {tag: position for position, tag in enumerate(tags)}
    try:
        return np.frombuffer(bytes(map(positions.__getitem__, chain.from_iterable(rows))), np.uint8)
    except (KeyError, TypeError, ValueError):  # other labels, rows of scores, or over 256 tags
        return None


def flattened(values: object, lengths: Values, what: str, tags: Sequence[Name] = ()) -> Values:
    """Sequences end to end, checked against the lengths of the true ones."""
    rows = as_rows(values)
    if rows is None or len(rows) != len(lengths):
        raise CmdlError(f"The truth has {len(lengths):,} sequences. Give {what} as many lists.")
    own_lengths = row_lengths(rows)
    if (own_lengths != lengths).any():
        at = (own_lengths != lengths).argmax()
        raise CmdlError(
            f"Sequence {at} has {lengths[at]} entries in the truth and {own_lengths[at]} in "
            f"{what}. Give one for each token."
        )
    positions = _tag_positions(rows, tags)
    return end_to_end(rows) if positions is None else positions


def flattened_weights(weights: object, lengths: Values) -> Values:
    """One weight for each token, from those or from one for each sequence."""
    if as_rows(weights) is not None:
        return flattened(weights, lengths, "sample_weight")
    by_sequence = to_numpy(weights)
    if by_sequence.shape != lengths.shape:
        raise CmdlError(
            f"sample_weight has shape {by_sequence.shape}, but there are {len(lengths):,} "
            "sequences. Give one weight for each."
        )
    return np.repeat(by_sequence, lengths)
