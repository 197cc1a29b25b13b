"""Array types, and the few array routines that tables are built with."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[Any]  # counts, weighted sums, scores, or a column of users' values
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Shape: TypeAlias = tuple[int, ...]

_FEWEST_FOR_A_SPARSE_PRODUCT = 100_000  # values; fewer do not repay building the matrix


class Factors(NamedTuple):
    """A column as its distinct values, sorted, and each row's position among them."""

    distinct: Values
    codes: Indices


def factorize(column: Values) -> Factors:
    """Split a flat column of numbers, or an object array of numbers and text."""
    if column.dtype.kind == "O":
        return _factorize_objects(column)
    if column.dtype.kind == "i" and len(column):
        lowest = int(column.min())
        span = int(column.max()) - lowest + 1
        if is_worth_a_dense_table(span, len(column)):
            offsets = column.astype(np.int64, copy=False) - lowest
            occurs = np.zeros(span, bool)
            occurs[offsets] = True
            return Factors(np.flatnonzero(occurs) + lowest, (occurs.cumsum() - 1)[offsets])
    distinct, codes = np.unique(column, return_inverse=True)
    return Factors(distinct, codes)


def _factorize_objects(column: Values) -> Factors:
    """Hashing is quicker than sorting text, and copes with text among numbers."""
    items = column.tolist()
    distinct = sorted(set(items), key=_numbers_then_text)
    positions = {value: position for position, value in enumerate(distinct)}
    codes = np.fromiter(map(positions.__getitem__, items), np.int64, len(items))
    return Factors(np.array(distinct, object), codes)


def _numbers_then_text(value: object) -> tuple[int, object]:
    if isinstance(value, str):
        return 1, value
    if value is None:
        return 2, 0
    return 0, value


def factorize_rows(columns: Sequence[Values], length: int) -> tuple[Indices, Indices]:
    """Number the distinct rows of some columns: an example row of each, and each row's number."""
    numbers = np.zeros(length, np.int64)
    count = min(length, 1)
    for column in columns:
        distinct, codes = factorize(column)
        combinations, numbers = factorize(numbers * len(distinct) + codes)
        count = len(combinations)
    examples = np.zeros(count, np.int64)
    examples[numbers] = np.arange(length)
    return examples, numbers


def is_worth_a_dense_table(size: int, entries: int) -> bool:
    """Whether filling a table of this size is quicker than sorting the entries."""
    return size <= 8 * entries + 1024


def sum_by(groups: Values, values: Values, size: int) -> Values:
    """Sum the last axis of `values` into `size` groups. Integers stay exact."""
    if values.ndim == 1:
        sums = np.zeros(size, values.dtype)
        np.add.at(sums, groups, values)
        return sums
    if values.size < _FEWEST_FOR_A_SPARSE_PRODUCT:
        *stack, _ = values.shape
        table_starts = np.arange(math.prod(stack)) * size
        positions = (table_starts[:, None] + groups).reshape(-1)
        sums = sum_by(positions, values.reshape(-1), len(table_starts) * size)
        return sums.reshape(*stack, size)
    from scipy.sparse import csr_array

    members = np.arange(len(groups))
    ones = np.ones(len(groups), values.dtype)
    membership = csr_array((ones, (groups, members)), shape=(size, len(groups)))
    return (membership @ values.T).T


def joined(parts: Sequence[Values]) -> Values:
    """Like `np.concatenate`, but a single part is not copied."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts)


def ranges(starts: Values, lengths: Values) -> Indices:
    """`arange(start, start + length)` for each pair, end to end."""
    ends = np.cumsum(lengths, dtype=np.int64)
    shifts = np.repeat(starts - (ends - lengths), lengths)
    return np.arange(len(shifts)) + shifts


def divide(top: Values | float, bottom: Values | float) -> Values:
    """NaN where the fraction is undefined."""
    if _is_numpy_without_zero(bottom):  # the usual case, at a fraction of the cost
        return cast(Values, top / bottom)
    return top / np.where(bottom == 0, math.nan, bottom)


def _is_numpy_without_zero(values: Values | float) -> bool:
    if isinstance(values, np.ndarray):
        return bool(np.count_nonzero(values) == values.size)
    return isinstance(values, np.generic) and bool(values)
