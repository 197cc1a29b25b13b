"""Orders of the classes that make a large matrix readable."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from cmdl.counting.cells import Cells


def confused_pairs(matrices: Sequence[Any]) -> list[tuple[int, int]]:
    """Pairs of classes, from the most confused down, with both directions added up."""
    size, parts = matrices[0].spec.size, []
    for matrix in matrices:
        rows, columns, values = matrix.cells()
        keys = np.minimum(rows, columns) * size + np.maximum(rows, columns)
        parts.append(Cells.gather(keys[rows != columns], values[rows != columns]))
    pairs = Cells.total(parts)
    strongest = pairs.keys[np.argsort(-pairs.values, kind="stable")[: 4 * size]]
    return [divmod(key, size) for key in strongest.tolist()]


def most_confused_first(size: int, pairs: list[tuple[int, int]]) -> list[int]:
    return list(dict.fromkeys([*(at for pair in pairs for at in pair), *range(size)]))


def side_by_side(size: int, pairs: list[tuple[int, int]]) -> list[int]:
    """Join the most confused pair, then the next, and so on, into ever longer chains."""
    chains = {at: deque([at]) for at in range(size)}
    for pair in pairs:
        joining, host = sorted(pair, key=lambda at: len(chains[at]))
        short, long = chains[joining], chains[host]
        if short is long:
            continue
        if short[-1] == joining:
            short.reverse()
        (long.extendleft if long[0] == host else long.extend)(short)
        chains.update(dict.fromkeys(short, long))
    distinct = {id(chain): chain for chain in chains.values()}
    return [at for chain in distinct.values() for at in chain]
