"""Areas under curves and calibration, from histograms of scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.tables import score_bins
from cmdl.tables.arrays import Indices, Values, divide, factorize, sum_by
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table

CALIBRATION_BINS = 15
MOST_CALIBRATION_BINS = 10_000


class Histogram(NamedTuple):
    """One yes-or-no question. The first axis of `counts` and `unanswered` is its truth."""

    bins: Values  # the occupied ones, ascending
    counts: Values
    unanswered: Values


class Reliability(NamedTuple):
    """Stated probability against observed frequency, with one entry for each bin.

    Attributes:
        confidence: The mean stated probability, or NaN in an empty bin.
        frequency: How often the event came, or NaN in an empty bin.
        count: The number of samples, or their summed weight.
    """

    confidence: Values
    frequency: Values
    count: Values  # type: ignore[assignment]


@dataclass(frozen=True, eq=False)
class Steps:
    """Several curves end to end. A step holds the samples of one curve whose scores tie.

    Attributes:
        curve_count: How many curves there are.
        curves: Each step's curve. Within a curve, the scores ascend.
        no: The negatives of each step.
        yes: The positives of each step.
        step_of_cell: The step that each cell of the table went into.
    """

    curve_count: int
    curves: Indices
    no: Values
    yes: Values
    step_of_cell: Indices

    @cached_property
    def negatives(self) -> Values:
        return self.total(self.no)

    @cached_property
    def positives(self) -> Values:
        return self.total(self.yes)

    def total(self, values: Values) -> Values:
        """Each curve's sum of a value that every step has."""
        return sum_by(self.curves, values, self.curve_count)

    def up_to(self, values: Values) -> Values:
        """The sum over each step and the lower steps of its curve."""
        totals = self.total(values)
        earlier_curves = totals.cumsum(-1) - totals
        running: Values = values.cumsum(-1) - earlier_curves[..., self.curves]
        return running

    def from_top(self, values: Values) -> Values:
        """The sum over each step and the higher steps of its curve."""
        running: Values = self.total(values)[..., self.curves] - self.up_to(values) + values
        return np.maximum(running, values)  # subtracting large weights can lose a small one


def roc_auc(steps: Steps) -> Values:
    beaten = steps.up_to(steps.no) - steps.no / 2  # a tie is half a win
    pairs = steps.positives.astype(np.float64) * steps.negatives
    return np.clip(divide(steps.total(steps.yes * beaten), pairs), 0, 1)


def average_precision(steps: Steps) -> Values:
    found = steps.from_top(steps.yes)
    precision = np.nan_to_num(divide(found, found + steps.from_top(steps.no)))
    return divide(steps.total(steps.yes * precision), steps.positives)


Area = Callable[[Steps], Values]


class Histograms:
    """The table "curves", or a stack of them, read as curves."""

    def __init__(self, spec: Spec, table: Table) -> None:
        self._spec = spec
        self._table = table
        self._bin_count = score_bins.count(spec.size)

    @cached_property
    def by_class(self) -> Table:
        """A histogram for each class against the rest: class, truth and bin.

        Two classes share one histogram, so the first gets its mirror image. The cells are not in
        order then, but are the table's own cells twice over.
        """
        table = self._table
        curves, truth, bins = table.coordinates
        shape = (self._spec.size, *table.shape[1:])
        if not self._spec.binary:
            cells = table.where(slice(0, int(curves.searchsorted(self._spec.size))))
            return Table(shape, cells.coordinates, cells.values, cells.squares)
        # Bin 0 holds only scores of exactly 0, so it mirrors onto the top bin, as bin 1 does.
        mirrored_bins = self._bin_count - np.maximum(bins, 1)
        mirrored_bins[bins == self._bin_count] = self._bin_count
        twice = table.where(np.tile(np.arange(table.cell_count), 2))
        coordinates = (
            np.concatenate([curves, curves + 1]),
            np.concatenate([1 - truth, truth]),
            np.concatenate([mirrored_bins, bins]),
        )
        return Table(shape, coordinates, twice.values, twice.squares)

    @cached_property
    def steps(self) -> Steps:
        """A curve for each class."""
        cells = self.by_class
        return self._steps(cells.coordinates[0], self._spec.size, cells.values)

    def pooled_steps(self, included: Values) -> Steps:
        """One curve, of the classes that a mask includes."""
        classes = self.by_class.coordinates[0]
        return self._steps(np.zeros_like(classes), 1, self.by_class.values * included[classes])

    def _steps(self, curves: Indices, curve_count: int, values: Values) -> Steps:
        """An unanswered sample ranks at the wrong end."""
        _, truth, bins = self.by_class.coordinates
        span = self._bin_count + 2
        places = bins + 1
        places[(bins == self._bin_count) & (truth == 1)] = 0
        distinct, step_of_cell = factorize(curves * span + places)
        count = len(distinct)
        sums = sum_by(truth * count + step_of_cell, values, 2 * count)
        no, yes = sums[..., :count], sums[..., count:]
        return Steps(curve_count, distinct // span, no, yes, step_of_cell)

    def of_class(self, position: int) -> Histogram:
        """One class against the rest. Of two classes, the first has the second's mirror image."""
        if self._spec.binary:
            cells = self.by_class.where(self.by_class.coordinates[0] == position)
            table = cells.summed().dense()
        else:
            table = self._table.part(position).dense()
        bins = np.flatnonzero(table[:, :-1].any(0))
        return Histogram(bins, table[:, bins], table[:, -1])

    def stated_probabilities(self) -> tuple[slice, Values]:
        """The cells that calibration is about, and the probability that each of them states.

        An unanswered sample is as sure of the wrong answer as can be.
        """
        curves, truth, bins = self._table.coordinates
        first = int(curves.searchsorted(self._spec.task.first_calibrated_curve(self._spec.size)))
        cells = slice(first, None)
        edges = np.concatenate([[0], score_bins.edges(self._spec.size), [1]])
        middles = np.append((edges[:-1] + edges[1:]) / 2, np.nan)
        stated = middles[bins[cells]]
        return cells, np.where(np.isnan(stated), 1 - truth[cells], stated)

    def calibration_slots(self, bins: int) -> Indices:
        """The wide bin of each of those cells. Two more hold the unanswered, by their truth."""
        if not 1 <= bins <= MOST_CALIBRATION_BINS:
            raise CmdlError(f"bins is from 1 to {MOST_CALIBRATION_BINS:,}, not {bins!r}.")
        cells, stated = self.stated_probabilities()
        _, truth, fine_bins = self._table.where(cells).coordinates
        slots = np.minimum(stated * bins, bins - 1).astype(np.int64)
        return np.where(fine_bins == self._bin_count, bins + truth, slots)

    def _calibration_sums(self, bins: int) -> tuple[Values, Values, Values]:
        """In each wide bin: the events that were expected, those that came, and the samples."""
        slots = self.calibration_slots(bins)
        chosen, stated = self.stated_probabilities()
        cells = self._table.where(chosen)
        expected = sum_by(slots, cells.values * stated, bins + 2)
        observed = sum_by(slots, cells.values * cells.coordinates[1], bins + 2)
        return expected, observed, sum_by(slots, cells.values, bins + 2)

    def reliability(self, bins: int = CALIBRATION_BINS) -> Reliability:
        expected, observed, count = (sums[..., :bins] for sums in self._calibration_sums(bins))
        return Reliability(divide(expected, count), divide(observed, count), count)

    def calibration_error(self, bins: int = CALIBRATION_BINS) -> Values:
        expected, observed, count = self._calibration_sums(bins)
        return divide(abs(expected - observed).sum(-1), count.sum(-1))
