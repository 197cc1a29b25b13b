"""Orders of the classes that make a large matrix readable."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from cmdl.tables.arrays import Indices
from cmdl.tables.table import Table


def confused_pairs(matrices: Sequence[Table], most: int) -> Indices:
    """Rows of two classes, from the most confused down, with both directions added up."""
    size = matrices[0].shape[0]
    rows = np.concatenate([matrix.coordinates[0] for matrix in matrices])
    columns = np.concatenate([matrix.coordinates[1] for matrix in matrices])
    counts = np.concatenate([matrix.values for matrix in matrices])
    is_confusion = (rows != columns) & (columns < size)
    ends = np.minimum(rows, columns)[is_confusion], np.maximum(rows, columns)[is_confusion]
    pairs = Table.gather((size, size), ends, counts[is_confusion])
    strongest = np.argsort(-pairs.values, kind="stable")[:most]
    return np.column_stack(pairs.where(strongest).coordinates)


def most_confused_first(size: int, pairs: Indices) -> Indices:
    """The classes in the order in which the pairs name them, and then the rest."""
    named, first_mentions = np.unique(pairs, return_index=True)
    is_named = np.zeros(size, bool)
    is_named[named] = True
    return np.concatenate([named[np.argsort(first_mentions)], np.flatnonzero(~is_named)])


def side_by_side(size: int, pairs: Indices) -> Indices:
    """Join the most confused pair, then the next, and so on, into ever longer chains."""
    chain_of = [deque([position]) for position in range(size)]
    for joining, host in pairs.tolist():
        if chain_of[joining] is chain_of[host]:
            continue
        if len(chain_of[joining]) > len(chain_of[host]):
            joining, host = host, joining
        short, long = chain_of[joining], chain_of[host]
        if short[-1] == joining:
            short.reverse()
        if long[0] == host:
            long.extendleft(short)
        else:
            long.extend(short)
        for position in short:
            chain_of[position] = long
    chains = {id(chain): chain for chain in chain_of}
    return np.array([position for chain in chains.values() for position in chain])
