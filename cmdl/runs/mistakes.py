"""The samples that are wrong in every epoch or every seed, which are often wrongly labelled."""

from collections.abc import Sequence

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import class_positions
from cmdl.matrices.predictions import Predictions
from cmdl.tables.arrays import Indices, Mask, Values, factorize
from cmdl.tables.inputs import Inputs, join_values
from cmdl.tables.result import Result
from cmdl.tables.samples import LEFT_OUT, Samples

_FIX = "Count them in one order, or pass ids= that name each input once."


def always_wrong_predictions(results: Sequence[Result]) -> Predictions:
    """The last result's predictions for those samples, most confident first."""
    is_always_wrong = always_wrong(results)
    predictions = Predictions.of(results[-1])
    return predictions[is_always_wrong[predictions.rows]].mistakes()


def always_wrong(results: Sequence[Result]) -> Mask:
    """For each of the last result's kept samples, whether it is wrong in all of the results."""
    last = results[-1]
    inputs, samples = _kept(last)
    still_wrong = _is_wrong(samples)
    for result in results[:-1]:
        other_inputs, other_samples = _kept(result)
        mine, theirs = _same_inputs(inputs, other_inputs)
        if not np.array_equal(inputs.sizes[mine], other_inputs.sizes[theirs]):
            raise _not_the_same_samples()
        rows = inputs.sample_rows(mine)
        counterparts = other_samples.take(other_inputs.sample_rows(theirs))
        if not np.array_equal(samples.truth[rows], _truth_as_in(last, result, counterparts)):
            raise _not_the_same_samples()
        wrong_there = np.zeros(len(samples), bool)
        wrong_there[rows] = _is_wrong(counterparts)
        still_wrong &= wrong_there
    return still_wrong


def _kept(result: Result) -> tuple[Inputs, Samples]:
    if result.inputs is None or result.samples is None:
        raise CmdlError("No predictions were kept. Pass keep_predictions=True when counting.")
    return result.inputs, result.samples


def _is_wrong(samples: Samples) -> Mask:
    wrong = (samples.truth != samples.predicted) & (samples.truth != LEFT_OUT)
    if wrong.ndim == 1:
        return np.asarray(wrong)
    return np.asarray(wrong.any(axis=1))


def _same_inputs(first: Inputs, second: Inputs) -> tuple[Indices, Indices]:
    """The rows of the inputs that both have."""
    ids_are_unique = not (first.ids_repeat or second.ids_repeat)
    if first.ids is not None and second.ids is not None and ids_are_unique:
        return _matches(first.ids, second.ids)
    if first.places is not None and second.places is not None:
        return _matches(first.places, second.places)
    if first.is_shuffled or second.is_shuffled:
        raise CmdlError(f"These samples were shuffled, so nothing says which is which. {_FIX}")
    if len(first) != len(second):
        raise _not_the_same_samples()
    if first.ids is not None and second.ids is not None and (first.ids != second.ids).any():
        raise _not_the_same_samples()
    return np.arange(len(first)), np.arange(len(second))


def _matches(first: Values, second: Values) -> tuple[Indices, Indices]:
    distinct, codes = factorize(join_values([first, second]))
    row_in_second = np.full(len(distinct), -1)
    row_in_second[codes[len(first) :]] = np.arange(len(second))
    counterparts = row_in_second[codes[: len(first)]]
    shared = np.flatnonzero(counterparts >= 0)
    if len(first) and not len(shared):
        raise _not_the_same_samples()
    return shared, counterparts[shared]


def _truth_as_in(model: Result, result: Result, samples: Samples) -> Values:
    """The samples' truth with the classes in the order of another result."""
    if model.spec.classes == result.spec.classes:
        return samples.truth
    positions = class_positions(model.spec.classes)
    if model.spec.size != result.spec.size or not set(result.spec.classes) <= set(positions):
        raise CmdlError("The classes differ, so the same sample cannot be followed through them.")
    targets = np.array([positions[name] for name in result.spec.classes])
    if samples.truth.ndim == 1:
        return np.append(targets, LEFT_OUT)[samples.truth]
    return samples.truth[:, np.argsort(targets)]


def _not_the_same_samples() -> CmdlError:
    return CmdlError(f"The matrices do not hold the same samples with the same truth. {_FIX}")
