"""The stacks of tables that the jackknife of a difference is worked out on."""

from collections.abc import Callable

import numpy as np

from cmdl.common.progress import progress
from cmdl.statistics import stacks
from cmdl.statistics.tasks import FALSE_ALARM, HIT, MISS, STATISTICS
from cmdl.tables.arrays import Indices, Mask, Values, divide, sum_by
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables

# The t-test loses about 2.5 points of power with 32 buckets, and 3.5 with 24.
_FEWEST_BUCKETS = 32
_BUCKETS_OF_HUGE_TABLES = 24
_MOST_BUCKETS = 256
_AFFORDABLE_VALUES = 2**20
_MOST_UNSEEN = 16  # of each kind of outcome, for the rarest classes


def values_in(spec: Spec, tables: Tables) -> int:
    """About how many numbers it takes to score these tables once."""
    return sum(table.cell_count for table in tables.values()) + 8 * spec.size


def affordable_buckets(spec: Spec, tables: Tables) -> int:
    """How many buckets of units to leave out in turn. More make the variance steadier."""
    values = values_in(spec, tables)
    if values > _AFFORDABLE_VALUES:
        return _BUCKETS_OF_HUGE_TABLES
    count = _AFFORDABLE_VALUES // values
    return min(max(count, _FEWEST_BUCKETS), _MOST_BUCKETS)


def leave_each_out(spec: Spec, tables: Tables, evaluate: Callable[[Tables], Values]) -> Values:
    """How the values of some tables move without each entry of their first axis."""
    whole = {name: table.summed() for name, table in tables.items()}
    count = next(iter(tables.values())).shape[0]
    found = []
    with progress("Comparing", count) as advance:
        for rows in stacks.rounds(count, values_in(spec, whole)):
            rest = {name: stacks.less(whole[name], tables[name], rows) for name in tables}
            found.append(_evaluate_stack(rest, evaluate))
            advance(rows.stop - rows.start)
    return np.concatenate(found) - evaluate(whole)


def _evaluate_stack(stack: Tables, evaluate: Callable[[Tables], Values]) -> Values:
    """A stack of one large table is scored in half the time as a plain table."""
    if len(next(iter(stack.values())).values) > 1:
        return evaluate(stack)
    plain = {name: table.with_values(table.values[0]) for name, table in stack.items()}
    return evaluate(plain)[np.newaxis]


def one_sample_by_class(spec: Spec, tables: Tables) -> Values:
    """What one more sample of each class would weigh."""
    matrix = tables["matrix"]
    if matrix.squares is None:
        return np.ones(spec.size)
    classes = matrix.coordinates[0]
    sums, squares = (sum_by(classes, each, spec.size) for each in (matrix.values, matrix.squares))
    return np.nan_to_num(divide(squares, sums), nan=1.0)


def with_unseen_samples(spec: Spec, tables: Tables) -> Tables:
    """A stack of the tables as they are, and then with one more sample in an empty cell.

    The cells are a miss, a false alarm or a hit, of the rarest classes that never had one.
    """
    matrix = tables["matrix"]
    new_cells = _unseen_cells(spec, tables)
    count = len(new_cells[0])
    stack = np.zeros((1 + count, matrix.cell_count + count))
    stack[:, : matrix.cell_count] = matrix.values
    stack[1:, matrix.cell_count :] = np.diag(one_sample_by_class(spec, tables)[new_cells[0]])

    coordinates = [np.concatenate(axis) for axis in zip(matrix.coordinates, new_cells, strict=True)]
    order = np.argsort(np.ravel_multi_index(tuple(coordinates), matrix.shape), kind="stable")
    stacked = {
        name: table.with_values(np.broadcast_to(table.values, (1 + count, table.cell_count)))
        for name, table in tables.items()
    }
    stacked["matrix"] = Table(matrix.shape, tuple(coordinates), stack).where(order)
    return stacked


def _unseen_cells(spec: Spec, tables: Tables) -> list[Indices]:
    outcomes = spec.task.summarise(tables).outcomes
    tp, fp, fn = outcomes.tp, outcomes.fp, outcomes.fn
    most = min(max(_AFFORDABLE_VALUES // (16 * values_in(spec, tables)), 1), _MOST_UNSEEN)

    def rarest(chosen: Mask) -> Indices:
        positions = np.flatnonzero(chosen)
        sizes = (tp + fp + fn)[positions]
        return positions[np.argsort(sizes, kind="stable")[:most]]

    never_missed = rarest((fn == 0) & (tp > 0))
    never_mistaken = rarest((fp == 0) & (tp > 0))
    never_found = rarest((tp == 0) & (fp + fn > 0))
    classes = np.concatenate([never_missed, never_mistaken, never_found])
    lengths = [len(never_missed), len(never_mistaken), len(never_found)]
    kinds = np.repeat([MISS, FALSE_ALARM, HIT], lengths)
    return STATISTICS[spec.task].cells_for(classes, kinds, outcomes)
