"""How a result's samples were drawn, as every kind of interval needs to know it."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from cmdl.statistics import stacks
from cmdl.statistics.scores import Scores
from cmdl.statistics.slicing import CURVES_NOT_SPLIT
from cmdl.statistics.totals import Totals
from cmdl.statistics.units import Units, units_of
from cmdl.tables.groups import BUCKETS
from cmdl.tables.result import Note, Result
from cmdl.tables.table import Tables

RESAMPLES = 1000
FEWEST_UNITS = 5

_FEWEST_GROUPS = 20
_VALUES_IN_ALL_GROUPS = 2**20


class Sampling:
    """A result with its units and its squared weights.

    Attributes:
        result: What was counted.
        scores: Its scores.
        seed: Fixes how samples or units are dealt into groups.
        groups: How many groups the jackknife takes at most. Large tables get fewer.
    """

    def __init__(self, counted: Result | Scores, resamples: int = RESAMPLES, seed: int = 0) -> None:
        self.scores = Scores(counted) if isinstance(counted, Result) else counted
        self.result = result = self.scores.result
        self.seed = seed
        self._values_each = result.matrix.cell_count + 4 * result.spec.size
        affordable = _VALUES_IN_ALL_GROUPS // self._values_each
        self.groups = max(min(affordable, resamples, BUCKETS), _FEWEST_GROUPS)
        self._unit_tables: dict[tuple[str, ...], Tables] = {}

    @cached_property
    def all_units(self) -> Units | None:
        return units_of(self.result)

    @cached_property
    def units(self) -> Units | None:
        """No more units than there are groups. Too few are of no use if they are only samples."""
        units = self.all_units
        if units is None or (units.are_samples and units.count < FEWEST_UNITS):
            return None
        return units.at_most(self.groups, self.seed)

    @property
    def clusters(self) -> Units | None:
        """The units, if they hold several samples. A single label's rate needs no others."""
        if self.all_units is None or self.all_units.are_samples:
            return None
        return self.units

    def over_inputs(self) -> "Sampling":
        """The same, with each kept input as a unit if there are no other units."""
        inputs = self.result.inputs
        if self.all_units is not None or inputs is None:
            return self
        sampling = Sampling(self.scores, self.groups, self.seed)
        owners = np.arange(len(inputs))
        sampling.all_units = Units(self.result, "inputs", owners, len(inputs), are_samples=True)
        return sampling

    @cached_property
    def squared(self) -> Totals:
        """The same sums, of the squared weights."""
        if not self.result.matrix.is_weighted:
            return self.scores
        return Totals(Result(self.result.spec, squares_of(self.result.tables)))

    @property
    def typical_weight(self) -> float:
        """A sum of weights over this is Kish's effective number of samples."""
        return float(self.squared.total / self.scores.total)

    @property
    def sample_count(self) -> float:
        """With weights, Kish's effective number."""
        return float(self.scores.total) / self.typical_weight

    def why_no_interval(self, tables: Sequence[str] = ("matrix",)) -> str | None:
        """Why nothing can be inferred from these tables, if that is so."""
        result = self.result
        if not self.scores.total:
            return "there are no samples"
        for name in tables:
            if name in result.tables and result.tables[name].squared_weights is None:
                return "these weighted sums do not say how many samples there were"
        units = self.all_units
        if units is None and Note.GROUPED in result.notes:
            return (
                "the pixels or tokens of one input are not independent samples. Count with "
                "per_input=True for intervals over the inputs, or for anything that is read from "
                "curves, with keep_predictions=True"
            )
        if units is None or units.are_samples:
            return None
        if units.count < FEWEST_UNITS:
            return f"it takes {FEWEST_UNITS} {units.word} or more to show how much they differ"
        if not units.has(tables):
            return CURVES_NOT_SPLIT
        return None

    def unit_tables(self, names: Sequence[str]) -> Tables:
        assert self.units is not None
        key = tuple(names)
        if key not in self._unit_tables:
            self._unit_tables[key] = self.units.tables(names)
        return self._unit_tables[key]

    def rounds(self, count: int) -> Iterator[slice]:
        """Split `count` tables of this result's size into stacks."""
        return stacks.rounds(count, self._values_each)

    def each_unit(self, names: Sequence[str]) -> Iterator[Totals]:
        """The units' own sums, a stack at a time."""
        tables = self.unit_tables(names)
        for rows in self.rounds(tables["matrix"].shape[0]):
            stack = {name: stacks.stacked(table, rows) for name, table in tables.items()}
            yield Totals(Result(self.result.spec, stack))

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


def squares_of(tables: Tables) -> Tables:
    """The tables of squared weights, where those are known."""
    known = {name: table.squared_weights for name, table in tables.items()}
    return {
        name: tables[name].with_values(squares)
        for name, squares in known.items()
        if squares is not None
    }
