"""Putting the located pieces of a batch back together, on the host."""

from collections.abc import Sequence

import numpy as np

from cmdl.counting.cells import Additions
from cmdl.counting.ops import Array
from cmdl.tables.arrays import joined


def join_additions(parts: Sequence[Additions]) -> Additions:
    """A piece that was summed has amounts, where a shorter one beside it may have none."""
    additions: Additions = {}
    for name in parts[0]:
        pairs = [part[name] for part in parts]
        positions = joined([cells for cells, _ in pairs])
        if all(given is None for _, given in pairs):
            additions[name] = positions, None
            continue
        amounts = [np.ones(len(cells), int) if given is None else given for cells, given in pairs]
        additions[name] = positions, joined(amounts)
    return additions


def join_kept(parts: Sequence[dict[str, Array] | None]) -> dict[str, Array] | None:
    kept = [columns for columns in parts if columns is not None]
    if not kept:
        return None
    return {name: joined([columns[name] for columns in kept]) for name in kept[0]}
