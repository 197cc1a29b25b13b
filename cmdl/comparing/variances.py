"""How much a side's values, or the difference of two sides', would vary if all were done again."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cmdl.comparing.evaluations import Evaluations
from cmdl.comparing.folds import may_be_unnamed_folds
from cmdl.comparing.matching import Unmatched
from cmdl.comparing.measures import Measure
from cmdl.comparing.units import Units, find_units, is_clustered
from cmdl.statistics import paired
from cmdl.statistics.paired import Variance
from cmdl.statistics.paired_jackknife import affordable_buckets, leave_each_out
from cmdl.tables.arrays import Values
from cmdl.tables.table import Table, Tables

_SIGNS = (-1, 1)  # of the first side and of the last


def of_side(side: Evaluations, measure: Measure, seed: int) -> Variance:
    """The variance of one side's values."""
    if side.folds is not None:
        return over_folds([side], measure, seed)
    return over_seeds([side], measure, shared_units([side]), seed)


def shared_units(sides: Sequence[Evaluations]) -> Units | Unmatched:
    """The units of all runs, if it is known which of them the seeds of each side share."""
    units = find_units([result for side in sides for result in side.results])
    if isinstance(units, Unmatched):
        return units
    start = 0
    for side in sides:
        runs = range(start, start + len(side.results))
        start = runs.stop
        reason = units.mismatch(runs)
        if reason and not (units.are_named and units.are_consistent(runs)):
            return Unmatched(f"a side's runs are on different data: {reason}")
        if units.matched_by == "position" and may_be_unnamed_folds(side.results):
            return Unmatched(
                "the runs have no ids, and nothing shows that they share their samples"
            )
    return units


def can_divide(sides: Sequence[Evaluations], measure: Measure) -> bool:
    """Whether the measure can be had without each unit."""
    results = [result for side in sides for result in measure.results(side)]
    return not measure.is_biased and all(map(measure.can_divide, results))


def over_seeds(
    sides: Sequence[Evaluations], measure: Measure, units: Units | Unmatched, seed: int
) -> Variance:
    """Over the units where that is possible, and else without them."""
    if isinstance(units, Units) and can_divide(sides, measure):
        return over_units(sides, measure, units, seed)
    return without_units(sides, measure)


def over_units(sides: Sequence[Evaluations], measure: Measure, units: Units, seed: int) -> Variance:
    """From other test samples and, where a side has several, from other seeds.

    The spread between seeds already holds the part of the test set's noise that differs from seed
    to seed. So only the part that they share is added to it.

    Args:
        sides: One side, or the two whose difference is meant.
        measure: What is measured.
        units: The units of all the sides' results, in order.
        seed: Seeds the dealing of units into buckets.
    """
    firsts = [measure.results(side)[0] for side in sides]
    most = min(affordable_buckets(result.spec, measure.tables(result)) for result in firsts)
    owners, count = units.buckets(most, seed)
    owners_in_turn = iter(owners)

    shifts = own_to_seeds = np.zeros(1)
    for sign, side in zip(_SIGNS[-len(sides) :], sides, strict=True):
        results = measure.results(side)
        summed_shifts = summed_variances = np.zeros(1)
        for result in results:
            tables = measure.tables_by(result, next(owners_in_turn), count)
            of_run = leave_each_out(result.spec, tables, partial(measure.evaluate, result.spec))
            summed_shifts = summed_shifts + of_run
            summed_variances = summed_variances + _variance_of(of_run)
        runs = len(results)
        shifts = shifts + sign * summed_shifts / runs
        if runs > 1:
            about_mean = summed_variances - _variance_of(summed_shifts) / runs
            own_to_seeds = own_to_seeds + about_mean / (runs * (runs - 1))

    steps = [measure.unseen(result.spec, measure.tables(result)) for result in firsts]
    of_test_set = paired.jackknife_variance(shifts, np.max(steps, axis=0))
    shared = of_test_set._replace(amount=np.maximum(of_test_set.amount - own_to_seeds, 0))
    return paired.total_variance([shared, *_between_seeds(sides, measure)])


def without_units(sides: Sequence[Evaluations], measure: Measure) -> Variance:
    """The same where it is not known which samples the runs share.

    One run's whole sampling variance stands in for each side's, which is on the safe side.
    """
    own = [measure.own_interval(measure.results(side)[0]) for side in sides]
    of_test_sets = map(paired.variance_from_interval, own)
    return paired.total_variance([*of_test_sets, *_between_seeds(sides, measure)])


def over_folds(sides: Sequence[Evaluations], measure: Measure, seed: int) -> Variance:
    """For one side's pooled folds, or the difference of two sides that have the same folds.

    Folds that cut through clusters are more alike than new clusters would be. So with clusters,
    the variance over those is the least that it can be.
    """
    variance = _between_folds(sides, measure)
    if not all(any(map(is_clustered, side.results)) for side in sides):
        return variance
    merged = [side.as_one_run() for side in sides]
    return paired.larger_variance(variance, over_seeds(merged, measure, shared_units(merged), seed))


def _between_folds(sides: Sequence[Evaluations], measure: Measure) -> Variance:
    """Each test set is left out in turn.

    The training sets overlap, so the folds vary less than new data would. Nadeau and Bengio's
    correction makes up for it.
    """
    shifts = unseen = np.zeros(1)
    test_to_train = 0.0
    for sign, side in zip(_SIGNS[-len(sides) :], sides, strict=True):
        assert side.folds is not None
        results = measure.results(side)
        spec = results[0].spec
        distinct, test_sets = np.unique(side.folds.test_sets, return_inverse=True)
        by_run = _one_after_another([measure.tables(result) for result in results])
        tables = {name: table.moved(test_sets, len(distinct)) for name, table in by_run.items()}
        shifts = shifts + sign * leave_each_out(spec, tables, partial(measure.evaluate, spec))

        pooled = {name: table.summed() for name, table in tables.items()}
        unseen = np.maximum(unseen, measure.unseen(spec, pooled))
        test_to_train = max(test_to_train, side.folds.test_to_train)
    count = len(shifts)
    return Variance(_variance_of(shifts) * (1 + count * test_to_train) + unseen**2, count - 1)


def _one_after_another(parts: Sequence[Tables]) -> Tables:
    def with_first_axis(table: Table) -> Table:
        coordinates = (np.zeros(table.cell_count, np.int64), *table.coordinates)
        return Table((1, *table.shape), coordinates, table.values, table.squares)

    return {
        name: Table.concatenate([with_first_axis(part[name]) for part in parts])
        for name in parts[0]
    }


def _variance_of(shifts: Values) -> Values:
    return (paired.jackknife_deviations(shifts) ** 2).sum(0)


def _between_seeds(sides: Sequence[Evaluations], measure: Measure) -> list[Variance]:
    return [paired.variance_of_mean(measure.by_run(side)) for side in sides if side.kind == "seeds"]
