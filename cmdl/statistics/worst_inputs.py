"""The images or sequences on which a model does worst."""

from typing import NamedTuple

import numpy as np

from cmdl.common.names import Name, plain_name
from cmdl.statistics import derived
from cmdl.statistics.registry import find_score
from cmdl.statistics.totals import Totals
from cmdl.tables.arrays import Values
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result


class WorstInput(NamedTuple):
    """One input, and how the model did on it.

    Attributes:
        row: Its row in `per_input`.
        name: Its id or, without ids, its index in the data set. It is None if neither is known.
        value: Its mean rate over the classes that it holds or was given, background aside.
        weakest: The position of the class with its worst rate.
    """

    row: int
    name: Name | None
    value: float
    weakest: int


def worst_inputs(result: Result, count: int = 5, rate: str = "dice") -> list[WorstInput]:
    """The worst first. An input with nothing to find, and nothing found, is not among them."""
    score = find_score(result.spec, f"per_input_{rate}")
    found = score.rate
    assert found is not None and result.inputs is not None and result.input_counts is not None
    sign = 1 if found.higher_is_better else -1
    values = derived.input_means(result, found, score.position)
    judged = np.flatnonzero(~np.isnan(values))
    rows = judged[np.argsort(sign * values[judged], kind="stable")[: max(count, 0)]]

    def weakest_class(totals: Totals) -> Values:
        rates = sign * derived.rate_where_present(totals, found)
        return np.where(totals.foreground & ~np.isnan(rates), rates, np.inf).argmin(-1)

    place_of_row = np.full(len(values), -1)
    place_of_row[rows] = np.arange(len(rows))
    tables = {
        name: each.moved(place_of_row, len(rows)) for name, each in result.input_counts.items()
    }
    weakest = derived.for_each(result, tables, weakest_class)
    if score.position is not None:
        weakest[:] = score.position
    return [
        WorstInput(row, _name_of(result.inputs, row), float(values[row]), position)
        for row, position in zip(rows.tolist(), weakest.tolist(), strict=True)
    ]


def _name_of(inputs: Inputs, row: int) -> Name | None:
    if inputs.ids is not None:
        return plain_name(inputs.ids[row])
    if inputs.places is not None:
        return int(inputs.places[row])
    if inputs.is_shuffled:
        return None
    return row
