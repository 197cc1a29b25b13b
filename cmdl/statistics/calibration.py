"""An interval for the calibration error, whose estimate is too high.

Each bin's gap enters by its size, so chance adds to it even if the model is perfectly calibrated.
"""

import math

import numpy as np

from cmdl.statistics import stacks
from cmdl.statistics.estimates import Estimate, Interval, normal_quantile
from cmdl.statistics.histograms import CALIBRATION_BINS
from cmdl.statistics.sampling import Sampling
from cmdl.tables.arrays import Values

_SLOTS = CALIBRATION_BINS + 2
_CLEAR_GAP = 3  # standard errors, beyond which chance no longer adds to a gap's size


def interval(sampling: Sampling, level: float) -> Interval[float]:
    curves = sampling.result.tables["curves"]
    histograms = sampling.scores.histograms
    chosen, stated = histograms.stated_probabilities()
    slots = histograms.calibration_slots(CALIBRATION_BINS)
    cells = curves.where(chosen)
    assert cells.squared_weights is not None
    total = cells.values.sum()
    surprise = (cells.coordinates[1] - stated) / total
    gaps = np.bincount(slots, cells.values * surprise, _SLOTS)
    error = float(abs(gaps).sum())

    # A bin without a surprise is still as uncertain as its stated probability says.
    seen = np.bincount(slots, cells.squared_weights * surprise**2, _SLOTS)
    expected = np.bincount(slots, cells.squared_weights * stated * (1 - stated), _SLOTS) / total**2
    variances = np.maximum(seen, expected)
    variance = variances.sum()
    reach = normal_quantile(level)
    units = sampling.units
    if units is not None and units.has(["curves"]):
        deviations = _deviations_of_units(sampling, chosen.start, slots, surprise, gaps)
        variances = np.maximum(variances, (deviations**2).sum(0))
        together = ((deviations @ np.sign(gaps)) ** 2).sum()
        variance = max(variances.sum(), together, (deviations.sum(1) ** 2).sum())
        reach /= math.sqrt(Estimate(np.zeros(()), 1, units.count - 1).size_at(level))
    else:  # the labels of one sample may all go wrong together
        variances = variances * sampling.result.spec.decisions
        variance = variances.sum()

    errors = np.sqrt(variances)
    by_chance = math.sqrt(2 / math.pi) * errors[abs(gaps) < _CLEAR_GAP * errors].sum()
    below = reach * math.sqrt(variance)
    above = math.hypot(below, reach**2 / sampling.sample_count)
    return Interval(float(max(error - by_chance - below, 0)), float(min(error + above, 1)))


def _deviations_of_units(
    sampling: Sampling, first_cell: int, slots: Values, surprise: Values, gaps: Values
) -> Values:
    """How far each bin's gap moves without each unit."""
    by_unit = sampling.unit_tables(["curves"])["curves"]
    count = by_unit.shape[0]
    columns = stacks.cells_among(sampling.result.tables["curves"], by_unit.coordinates[1:])
    cells = by_unit.where(columns >= first_cell)
    own = columns[columns >= first_cell] - first_cell
    owners = cells.coordinates[0]

    sums = np.bincount(owners * _SLOTS + slots[own], cells.values * surprise[own], count * _SLOTS)
    shares = np.bincount(owners, cells.values, count)[:, None] / cells.values.sum()
    deviations: Values = (sums.reshape(count, _SLOTS) - shares * gaps) / np.fmax(1 - shares, 0.1)
    return deviations
