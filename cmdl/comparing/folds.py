"""Telling the folds of a cross-validation from seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.comparing.matching import number_together
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.result import Result

# Runs that each hold more of their data than this are seeds that lost a few samples.
_LARGEST_FOLD = 0.7

# Models that are scored on the same samples fail on many of the same ones.
_LEAST_ERROR_CORRELATION = 0.2


class Folds(NamedTuple):
    """How the runs of one side divide their data.

    Attributes:
        test_sets: A number for each run. Runs with the same one were scored on the same inputs,
            and if `are_named` that also holds between sides.
        test_to_train: The size of a test set over the size of its training set.
        are_named: Whether the test sets are known by their ids, and not just by their order.
    """

    test_sets: tuple[int, ...]
    test_to_train: float
    are_named: bool


def find_folds(
    sides: Sequence[Sequence[Result]], declared: bool | int | None
) -> list[Folds | None]:
    """For each side, its folds, or None if it is one run or several seeds."""
    _check_declaration(sides, declared)
    numbered = _number_inputs(sides)
    if declared is False or all(len(results) == 1 for results in sides):
        return [None] * len(sides)

    known_sets: dict[bytes, int] = {}
    found = []
    for position, results in enumerate(sides):
        folds = None
        if numbered is not None and (declared or _shares_inputs(numbered, position)):
            folds = _by_ids(numbered[position], known_sets)
        if folds is None and declared and len(results) > 1:
            count = len(results) if declared is True else declared
            folds = Folds(tuple(range(len(results))), 1 / (count - 1), are_named=False)
        found.append(folds)
    return found


def _check_declaration(sides: Sequence[Sequence[Result]], declared: bool | int | None) -> None:
    if declared is None or declared is False:
        return
    if declared is not True and (not isinstance(declared, int | np.integer) or declared < 2):
        raise CmdlError(f"folds is True, or the k of a k-fold cross-validation, not {declared!r}.")
    if all(len(results) == 1 for results in sides):
        raise CmdlError("folds= needs several runs on a side. Pass a list with one for each fold.")


def _number_inputs(sides: Sequence[Sequence[Result]]) -> list[list[Indices]] | None:
    """The sorted numbers of each run's ids or, without ids, of its clusters."""
    tables = [result.inputs for results in sides for result in results]
    if len(tables) == len(sides):
        return None
    for name in ("ids", "clusters"):
        columns: list[Values] = [getattr(inputs, name, None) for inputs in tables]  # type: ignore[misc]
        if all(column is not None for column in columns):
            numbers, _ = number_together(columns)
            each_run = map(np.unique, numbers)
            return [[next(each_run) for _ in results] for results in sides]
    return None


def _shares_inputs(numbered: list[list[Indices]], position: int) -> bool:
    """Runs on inputs that no other side has are seeds with test sets of their own."""
    others = [run for side, runs in enumerate(numbered) if side != position for run in runs]
    if not others:
        return True
    return any(np.isin(run, numbered[position][0]).any() for run in others)


def _by_ids(runs: Sequence[Indices], known_sets: dict[bytes, int]) -> Folds | None:
    everything = np.count_nonzero(np.bincount(np.concatenate(runs)))
    share = float(np.mean([len(run) for run in runs])) / everything
    if share > _LARGEST_FOLD:
        return None
    test_sets = tuple(known_sets.setdefault(run.tobytes(), len(known_sets)) for run in runs)
    return Folds(test_sets, share / (1 - share), are_named=True)


def may_be_unnamed_folds(results: Sequence[Result]) -> bool:
    """Whether runs with equal true labels, position by position, may yet be on other samples.

    Stratified folds of data that are sorted by class have that. Then only the runs' errors can
    show whether the samples are the same.
    """
    every = [result.samples for result in results if result.samples is not None]
    inputs = results[0].inputs
    if len(every) < 2 or inputs is None or inputs.places is not None:
        return False
    truth = every[0].truth
    if truth.ndim > 1 or any(len(samples) != len(truth) for samples in every):
        return False
    starts = np.flatnonzero(np.diff(truth, prepend=truth[0] - 1))
    if len(starts) > len(np.unique(truth[starts])):
        return False

    lengths = np.diff(starts, append=len(truth))
    summed_surprises = np.zeros(len(truth))
    summed_squares = 0.0
    for samples in every:
        is_wrong = ((samples.predicted != truth) & (truth >= 0)).astype(float)
        surprises = is_wrong - np.repeat(np.add.reduceat(is_wrong, starts) / lengths, lengths)
        summed_surprises += surprises
        summed_squares += surprises @ surprises
    covariances = summed_surprises @ summed_surprises - summed_squares
    return bool(covariances < _LEAST_ERROR_CORRELATION * (len(every) - 1) * summed_squares)
