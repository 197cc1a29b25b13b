"""Telling the rows of a batch apart by their content, whatever the batch is made of."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from cmdl.tables.arrays import Mask, Values

Column: TypeAlias = tuple[int, ...]  # a hash of each row
Path: TypeAlias = tuple[Hashable, ...]  # the keys that lead to a part of a batch, then an axis
Columns: TypeAlias = dict[Path, Column]

_DEEPEST = 5


def columns_of(batch: object, rows: int, path: Path = ()) -> Columns:
    """Every part of a batch that could have an entry for each of its rows."""
    columns: Columns = {}
    if isinstance(batch, Tensor | np.ndarray):
        for axis, length in enumerate(batch.shape[:2]):  # sequences often have time first
            if length == rows:
                columns[(*path, axis)] = column_of(_values(batch).swapaxes(0, axis))
        return columns
    if isinstance(batch, list | tuple) and len(batch) == rows:
        columns[(*path, "items")] = column_of(batch)
    if len(path) < _DEEPEST:
        for key, part in _parts(batch):
            columns |= columns_of(part, rows, (*path, key))
    return columns


def column_of(rows: Tensor | Values | Sequence[object]) -> Column:
    """Numbers hash alike whatever their type, as a step often converts its labels."""
    if isinstance(rows, Tensor):
        rows = _values(rows)
    return tuple(_hash(row, _DEEPEST) for row in rows)


def tensors_of(batch: object, depth: int = _DEEPEST) -> list[Tensor]:
    if isinstance(batch, Tensor):
        return [batch]
    if not depth:
        return []
    return [tensor for _, part in _parts(batch) for tensor in tensors_of(part, depth - 1)]


def is_rearranged(first: Column, second: Column) -> bool:
    """Whether two columns have the same rows, in any order."""
    return Counter(first) == Counter(second)


def carry_over(
    marked: Mask, source: list[Column], target: list[Column], exact: bool
) -> Mask | None:
    """Find the marked rows of `source` among its rearranged rows, `target`.

    Unless the columns describe the rows exactly, rows that look alike may differ. If one of those
    is marked and another is not, there is no telling which is which, and the result is None.
    """
    source_rows = list(zip(*source, strict=True))
    target_rows = list(zip(*target, strict=True))
    if Counter(source_rows) != Counter(target_rows):
        return None
    wanted = Counter(row for row, is_marked in zip(source_rows, marked, strict=True) if is_marked)
    if not exact and sum(row in wanted for row in source_rows) > wanted.total():
        return None
    return mark_last(target_rows, wanted)


def mark_last(rows: list[tuple[int, ...]], wanted: Counter[tuple[int, ...]]) -> Mask:
    """Mark each wanted row as many times as it is wanted, from the end."""
    left = wanted.copy()
    marked = np.zeros(len(rows), bool)
    for position in reversed(range(len(rows))):
        marked[position] = left[rows[position]] > 0
        left[rows[position]] -= 1
    return marked


def _parts(batch: object) -> Iterable[tuple[Hashable, object]]:
    if isinstance(batch, Mapping):
        return batch.items()
    if isinstance(batch, list | tuple):
        return enumerate(batch)
    return getattr(batch, "__dict__", {}).items()


def _values(array: Tensor | Values) -> Values:
    if not isinstance(array, Tensor):
        return array
    on_host = array.detach().cpu().to_dense()
    if on_host.dtype == torch.bfloat16:
        on_host = on_host.float()
    return on_host.numpy()


def _hash(value: object, depth: int) -> int:
    if isinstance(value, Tensor):
        value = _values(value)
    if isinstance(value, np.ndarray | np.number | np.bool_ | int | float):
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            return hash(array.astype(np.float64).tobytes())
        return hash(repr(array.tolist()))
    if isinstance(value, str | bytes):
        return hash(value)
    if not depth:
        return 0
    return hash(tuple(_hash(part, depth - 1) for _, part in _parts(value)))
