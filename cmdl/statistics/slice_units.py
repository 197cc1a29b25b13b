"""The parts in which slices and units meet, such as one patient's samples at one site."""

from collections.abc import Iterable

import numpy as np

from cmdl.statistics.sampling import Sampling
from cmdl.statistics.slicing import Slicing, tables_by_owner
from cmdl.tables.arrays import factorize
from cmdl.tables.table import Tables

_MOST_UNITS = 4096


class SliceUnits:
    """Each pair of a slice and a unit that has samples.

    Attributes:
        slicing: The slices.
        sampling: How the whole result was drawn.
        units: Its units, or None if its samples are independent. Then each slice is one part.
        slices: Each part's slice.
        owners: Each part's unit.
    """

    def __init__(self, slicing: Slicing, sampling: Sampling) -> None:
        self.slicing = slicing
        self.sampling = sampling
        self.units = sampling.all_units
        unit_of_row, count = np.zeros_like(slicing.owners), 1
        if self.units is not None:
            self.units = self.units.at_most(_MOST_UNITS)
            unit_of_row, count = self.units.owners, self.units.count
        pairs, self._part_of_row = factorize(slicing.owners * count + unit_of_row)
        self.slices, self.owners = np.divmod(pairs, count)
        self._tables: dict[tuple[str, ...], Tables] = {}

    def tables(self, names: Iterable[str]) -> Tables:
        """With a first axis for the parts."""
        key = tuple(names)
        if key not in self._tables:
            result = self.slicing.result
            self._tables[key] = tables_by_owner(result, self._part_of_row, len(self.slices), key)
        return self._tables[key]
