"""The scores that are made from a rate or from another score."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.statistics import stacks
from cmdl.statistics.catalogue import Average, Score
from cmdl.statistics.rates import Fraction, Rate
from cmdl.statistics.slicing import Slicing
from cmdl.statistics.totals import Totals
from cmdl.tables.arrays import Values, divide
from cmdl.tables.result import Result
from cmdl.tables.table import Tables

_HOW_AVERAGED = {
    None: "Of one class.",
    "macro": "The mean over the classes.",
    "weighted": "The mean over the classes, weighted by their support.",
    "micro": "Of the classes' summed counts.",
    "per_input": "The mean over each input's classes, and then over the inputs.",
}


def _from_rate(
    rate: Rate,
    formula: Callable[[Totals], Values],
    average: Average | None = None,
    position: int | None = None,
    proportion: Callable[[Totals], Fraction] | None = None,
) -> Score:
    return Score(
        rate.name if average is None else f"{average}_{rate.name}",
        f"{rate.description} {_HOW_AVERAGED[average]}",
        formula,
        rate.bounds,
        rate.higher_is_better,
        needs="per_input" if average == "per_input" else rate.needs,
        proportion=proportion,
        zero_if_undefined=rate.area is None and rate.ratio_of is None,
        rate=rate,
        average=average,
        position=position,
    )


def of_class(rate: Rate, position: int) -> Score:
    """One class's rate."""

    def formula(totals: Totals) -> Values:
        return rate.per_class(totals)[..., position]

    def proportion(totals: Totals) -> Fraction:
        hits, trials = rate.sides(totals)
        return hits[..., position], trials[..., position]

    return _from_rate(rate, formula, None, position, proportion if rate.is_proportion else None)


def averaged(rate: Rate, average: Average) -> Score:
    """A rate's macro, weighted or micro average."""
    if average == "micro":
        return _from_rate(rate, rate.pooled, average)
    return _from_rate(rate, partial(rate.average, by_support=average == "weighted"), average)


def per_input(rate: Rate, position: int | None) -> Score:
    """The mean over the inputs, of one class's rate or of the foreground classes' mean."""

    def formula(totals: Totals) -> Values:
        values = input_means(totals.result, rate, position)
        return divide(np.nansum(values), float(np.count_nonzero(~np.isnan(values))))

    return _from_rate(rate, formula, "per_input", position)


def for_each_input(result: Result, measure: Callable[[Totals], Values]) -> Values:
    """What `measure` gives for each input by itself."""
    if result.input_counts is None:
        raise CmdlError("No counts were kept for each input. Pass per_input=True when counting.")
    return for_each(result, result.input_counts, measure)


def for_each(result: Result, tables: Tables, measure: Callable[[Totals], Values]) -> Values:
    """What `measure` gives for each entry of the first axis of some of the result's tables."""
    spec = result.spec
    return stacks.for_each(spec, tables, lambda stack: measure(Totals(Result(spec, stack))))


def rate_where_present(totals: Totals, rate: Rate) -> Values:
    """A rate for each class, with NaN for a class that is neither present nor predicted."""
    occurs = totals.outcomes.positives + totals.outcomes.fp > 0
    return np.where(occurs, rate.per_class(totals), np.nan)


def input_means(result: Result, rate: Rate, position: int | None = None) -> Values:
    """Each input's rate of one class, or its mean over the foreground classes that have one."""

    def mean(totals: Totals) -> Values:
        values = rate_where_present(totals, rate)
        if position is not None:
            return values[:, position].copy()
        values = values[:, totals.foreground]
        return divide(np.nansum(values, -1), np.count_nonzero(~np.isnan(values), -1))

    return for_each_input(result, mean)


def for_each_slice(slicing: Slicing, score: Score) -> Values:
    """Each slice's score, or NaN where it has none."""
    if score.rate is not None and score.average == "per_input":
        return slicing.mean_over_inputs(input_means(slicing.result, score.rate, score.position))

    def formula(totals: Totals) -> Values:
        is_defined = totals.total > 0
        if score.rate is not None and score.position is None:
            is_defined &= totals.pooled(totals.outcomes.positives + totals.outcomes.fp) > 0
        return np.where(is_defined, score.formula(totals), np.nan)

    return for_each(slicing.result, slicing.tables(score.tables), formula)


def worst(score: Score, slices: Sequence[str]) -> Score:
    """The score of the worst slice. Slices that have no such score are passed over."""

    def formula(totals: Totals) -> Values:
        if totals.result.is_empty:
            return np.array(np.nan)
        values = for_each_slice(Slicing(totals.result, slices), score)
        pick = np.fmin if score.higher_is_better else np.fmax
        return np.asarray(pick.reduce(values, initial=np.nan))

    return Score(
        f"worst_{score.name}[{','.join(slices)}]",
        f"{score.description} In the slice where it is worst.",
        formula,
        score.bounds,
        score.higher_is_better,
        needs="slices",
        tasks=score.tasks,
        zero_if_undefined=score.zero_if_undefined,
        inner=score,
        slices=tuple(slices),
    )
