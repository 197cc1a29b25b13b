"""The difference between two sides in each slice of the data."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, listing
from cmdl.comparing.evaluations import Evaluations
from cmdl.comparing.evidence import Evidence
from cmdl.comparing.matching import Unmatched, in_order_of, number_together
from cmdl.comparing.sides import Side
from cmdl.comparing.units import find_units
from cmdl.statistics import paired
from cmdl.statistics.registry import find_score

_MOST_TESTED = 200  # the others, with smaller differences, still count in the correction


class SliceDifference(NamedTuple):
    """Two sides' score in one slice.

    Attributes:
        column: The slice column, such as "site".
        value: The slice's value in it.
        samples: The slice's size.
        first: The first side's score.
        second: The second side's score.
        low: The lower end of the 95% interval of the second minus the first, or NaN.
        high: Its upper end.
        p: The p-value of the difference, with Holm's correction for the number of slices.
        is_reversed: Whether the side that leads overall is clearly the worse one here.
    """

    column: str
    value: Name
    samples: float
    first: float
    second: float
    low: float
    high: float
    p: float
    is_reversed: bool


class _Slice(NamedTuple):
    column: str
    value: Name
    first: Evaluations
    second: Evaluations


def slice_columns(sides: Sequence[Side], by: str | Sequence[str] | None) -> list[str]:
    """The columns to slice by. By default they are those that every run has."""
    held = [(side, result.slice_names) for side in sides for result in side.originals]
    if by is None:
        shared = [name for name in held[0][1] if all(name in names for _, names in held)]
        disputed = _disputed_columns(sides, shared)
        return [name for name in shared if name not in disputed]
    if not isinstance(by, str | list | tuple):
        raise CmdlError('by is the name of a slice column, such as "site", or a list of those.')
    wanted = [by] if isinstance(by, str) else list(dict.fromkeys(by))
    if wanted and len(sides) > 2:
        raise CmdlError("by= compares two sides in each slice. Compare two at a time.")
    for name in wanted:
        for side, names in held:
            if name not in names:
                raise CmdlError(
                    f"{side.name} has no slice {name!r}. It has {listing(names) or 'none'}. Count "
                    f"every run with slices={{{name!r}: values}}."
                )
    if disputed := _disputed_columns(sides, wanted):
        raise CmdlError(
            f"The sides put the same samples in different slices of {disputed[0]!r}. Give both the "
            "same values or, if the samples are not the same, ids that say so."
        )
    return wanted


def _disputed_columns(sides: Sequence[Side], names: Sequence[str]) -> list[str]:
    """The columns in which two sides' first runs give the same input different values."""
    if not names or len(sides) > 2:
        return []
    first, second = (side.results[0] for side in sides)
    reordered = in_order_of(first, second)
    if first.inputs is None or reordered is None or reordered.inputs is None:
        return []
    units = find_units([first, second])
    if isinstance(units, Unmatched) or units.mismatch([0, 1]):
        return []
    disputed = []
    for name in names:
        numbers, _ = number_together([first.inputs.slices[name], reordered.inputs.slices[name]])
        if not np.array_equal(numbers[0], numbers[1]):
            disputed.append(name)
    return disputed


def compare_slices(
    first: Side, second: Side, columns: Sequence[str], score: str, seed: int
) -> list[SliceDifference]:
    """Every slice that both sides have a score for, in the order of the columns and values."""
    slices = []
    for column in columns:
        of_second = second.by_slice(column)
        for value, own in first.by_slice(column).items():
            if (
                value in of_second
                and _has_score(own, score)
                and _has_score(of_second[value], score)
            ):
                slices.append(_Slice(column, value, own, of_second[value]))

    before = np.array([each.first.value(score) for each in slices])
    after = np.array([each.second.value(score) for each in slices])
    sizes = np.array([each.first.samples for each in slices])
    is_against_lead = (after - before) * (second.value(score) - first.value(score)) < 0
    clearest_first = np.lexsort((-abs(after - before) * np.sqrt(sizes), ~is_against_lead))

    low, high = np.full((2, len(slices)), np.nan)
    p = np.ones(len(slices))
    for position in clearest_first[:_MOST_TESTED]:
        evidence = Evidence(slices[position].first, slices[position].second, [score], seed)
        _, low[position], high[position], p[position] = evidence.difference
    p = paired.holm(p)
    p[clearest_first[_MOST_TESTED:]] = np.nan

    is_reversed = is_against_lead & (p < paired.SIGNIFICANT)
    figures = (each.tolist() for each in (sizes, before, after, low, high, p, is_reversed))
    return [
        SliceDifference(each.column, each.value, *row)
        for each, *row in zip(slices, *figures, strict=True)
    ]


def _has_score(side: Evaluations, name: str) -> bool:
    """A slice with no positives has no recall, although a monitor would be given 0."""
    try:
        value = side.value(name)
    except CmdlError:  # its curves were not kept by slice
        return False
    score = find_score(side.all_scored_by(name)[0].spec, name)
    if score.needs is None and score.position is not None and side.folds is None:
        return not any(np.isnan(score.formula(scores)) for scores in side.scores)
    return not math.isnan(value)
