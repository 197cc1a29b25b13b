"""A result's tables for any grouping of its inputs."""

from collections.abc import Iterable

import numpy as np

from cmdl.counting import flat
from cmdl.counting.cells import Answers, additions_of
from cmdl.counting.codes import Column, Row
from cmdl.counting.numpy_ops import NUMPY
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.result import Result
from cmdl.tables.samples import Samples
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables


def recountable(result: Result) -> list[str]:
    """The tables that can be split by input. Curves can only while their bins are kept."""
    names = set(result.input_counts or ())
    samples = result.samples
    if samples is not None and not result.spec.tags:
        names |= {"matrix", "exact"}
        if samples.rank is not None or not len(samples):
            names.add("ranks")
        if samples.bins is not None or not len(samples):
            names.add("curves")
    return [name for name in result.spec.shapes if name in names]


def tables_by(
    result: Result, owners: Indices, count: int, names: Iterable[str] | None = None
) -> Tables:
    """The tables with one more axis in front.

    Args:
        result: One with a table of inputs.
        owners: Each input's place on the new axis, or -1 to leave it out.
        count: The length of the new axis.
        names: The tables that are wanted. Those that are not `recountable` are left out.
    """
    wanted = [name for name in recountable(result) if names is None or name in names]
    by_input = result.input_counts or {}
    tables = {name: by_input[name].moved(owners, count) for name in wanted if name in by_input}
    rest = [name for name in wanted if name not in tables]
    if rest:
        assert result.inputs is not None and result.samples is not None
        samples = result.samples
        owner_of_sample = np.repeat(owners, result.inputs.sizes)
        if (owners < 0).any():
            samples = samples.take(owner_of_sample >= 0)
            owner_of_sample = owner_of_sample[owner_of_sample >= 0]
        tables |= _from_samples(result.spec, samples, owner_of_sample, count, rest)
    return tables


def _from_samples(
    spec: Spec, samples: Samples, owners: Indices, count: int, names: list[str]
) -> Tables:
    if not len(samples):
        return {name: Table.empty((count, *spec.shapes[name])) for name in names}
    answers = Answers(
        rows=_with_code(samples.truth, spec.answers + Row.LEFT_OUT),
        columns=_with_code(samples.predicted, spec.answers + Column.UNANSWERED),
        weight=samples.weight,
        rank=_widened(samples.rank) if "ranks" in names else None,
        bins=_widened(samples.bins) if "curves" in names else None,
    )
    additions = additions_of(NUMPY, spec, answers)
    tables = {}
    for name in names:
        positions, weights = additions[name]
        squares = None if weights is None else additions[name + flat.SQUARES][1]
        owner_of_position = NUMPY.spread(owners, positions)
        shape = (count, flat.flat_size(spec, name))
        owned = Table.gather(shape, (owner_of_position, positions), weights, squares)
        tables[name] = flat.by_owner(spec, name, owned)
    return tables


def _with_code(column: Values, code: int) -> Indices:
    return NUMPY.mark(column.astype(np.int64), column < 0, code)


def _widened(column: Values | None) -> Indices | None:
    return None if column is None else column.astype(np.int64)
