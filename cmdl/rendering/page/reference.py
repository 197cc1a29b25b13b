"""Finding one result's inputs among another's, such as an earlier epoch's among the last one's."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from cmdl.counting.recounting import tables_by
from cmdl.tables.arrays import Indices
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result
from cmdl.tables.table import Table

NO_INPUT = -1


class Reference:
    """The result that the user's inputs belong to."""

    def __init__(self, result: Result) -> None:
        self._result = result

    def rows_of(self, other: Result, rows: Indices) -> Indices:
        """Where some of another result's inputs are in this one, or `NO_INPUT` if that is unsure.

        They are matched by id, by place in the data set or by order, and must have the same truth.
        """
        own, theirs = self._result.inputs, other.inputs
        assert own is not None and theirs is not None
        if theirs is own:
            return rows

        found = np.full(len(theirs), NO_INPUT)
        distinct = np.unique(rows)
        if own.ids is not None and theirs.ids is not None and not own.ids_repeat:
            found[distinct] = _look_up(self._row_by_id, map(str, theirs.ids[distinct].tolist()))
        elif own.places is not None and theirs.places is not None:
            found[distinct] = _look_up(self._row_by_place, theirs.places[distinct].tolist())
        elif _may_share_order(own, theirs):
            found = np.arange(len(theirs))

        matched = np.flatnonzero(found != NO_INPUT)
        if _have_same_truth(other, matched, self._result, found[matched]):
            return found[rows]
        return np.full(len(rows), NO_INPUT)

    @cached_property
    def _row_by_id(self) -> dict[object, int]:
        """By the id as text, since one file may hold as a number what another holds as text."""
        inputs = self._result.inputs
        assert inputs is not None and inputs.ids is not None
        return {str(each): row for row, each in enumerate(inputs.ids.tolist())}

    @cached_property
    def _row_by_place(self) -> dict[object, int]:
        inputs = self._result.inputs
        assert inputs is not None and inputs.places is not None
        return {place: row for row, place in enumerate(inputs.places.tolist())}


def _look_up(rows: dict[object, int], keys: Iterable[object]) -> list[int]:
    return [rows.get(key, NO_INPUT) for key in keys]


def _may_share_order(first: Inputs, second: Inputs) -> bool:
    if len(first) != len(second) or not (_is_in_order(first) and _is_in_order(second)):
        return False
    return first.ids is None or second.ids is None or np.array_equal(first.ids, second.ids)


def _is_in_order(inputs: Inputs) -> bool:
    if inputs.places is None:
        return not inputs.is_shuffled
    return np.array_equal(inputs.places, np.arange(len(inputs)))


def _have_same_truth(first: Result, rows: Indices, second: Result, their_rows: Indices) -> bool:
    assert first.inputs is not None and second.inputs is not None
    if first.samples is not None and second.samples is not None:
        truth = first.samples.truth[first.inputs.sample_rows(rows)]
        return np.array_equal(truth, second.samples.truth[second.inputs.sample_rows(their_rows)])

    own, theirs = _truth_by_input(first, rows), _truth_by_input(second, their_rows)
    if not all(map(np.array_equal, own.coordinates, theirs.coordinates)):
        return False
    return np.allclose(own.values, theirs.values)


def _truth_by_input(result: Result, rows: Indices) -> Table:
    """How many samples of each true class these inputs have."""
    assert result.inputs is not None
    owners = np.full(len(result.inputs), -1)
    owners[rows] = np.arange(len(rows))
    matrix = tables_by(result, owners, max(len(rows), 1), ["matrix"])["matrix"]
    return result.spec.task.true_labels(matrix)
