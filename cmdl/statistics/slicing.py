"""A result's tables by the values of one slice column, or of several crossed."""

from collections.abc import Iterable, Sequence

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.common.names import listing, plain_name
from cmdl.counting.recounting import recountable, tables_by
from cmdl.counting.subsets import SliceKey
from cmdl.tables.arrays import Indices, Values, divide, factorize_rows
from cmdl.tables.result import Result
from cmdl.tables.table import Tables

CURVES_NOT_SPLIT = (
    "the curves were not kept by input. They are with keep_predictions=True, up to "
    f"{limits.KEPT_CURVE_SCORES:,} scores, and with clusters= or slices= if no inputs are kept"
)


class Slicing:
    """The slices of a result, in the order of their values.

    Attributes:
        result: The whole result.
        names: The slice columns.
        values: Each slice's value, or its tuple of values if columns are crossed.
        owners: The slice of each of the result's inputs or, if it has none, of its groups.
    """

    def __init__(self, result: Result, names: Sequence[str]) -> None:
        rows = result.groups if result.inputs is None else result.inputs
        missing = [name for name in names if name not in result.slice_names]
        if rows is None or missing or not names:
            raise _no_such_slice(result, missing)
        columns = [rows.slices[name] for name in names]
        examples, self.owners = factorize_rows(columns, len(rows))
        limits.check_slices(len(examples))

        self.result = result
        self.names = tuple(names)
        by_column = [list(map(plain_name, column[examples].tolist())) for column in columns]
        self.values: list[SliceKey] = list(by_column[0])
        if len(names) > 1:
            self.values = list(zip(*by_column, strict=True))

    def __len__(self) -> int:
        return len(self.values)

    def can_split(self, names: Iterable[str]) -> bool:
        return are_splittable(self.result, names)

    def tables(self, names: Iterable[str]) -> Tables:
        """Those of the named tables that the result has, with a first axis for the slices."""
        return tables_by_owner(self.result, self.owners, len(self), names)

    def mean_over_inputs(self, values: Values) -> Values:
        """Each slice's mean of a value that inputs have, or lack as NaN."""
        sums = np.bincount(self.owners, np.nan_to_num(values), len(self))
        return divide(sums, np.bincount(self.owners, ~np.isnan(values), len(self)))


def are_splittable(result: Result, names: Iterable[str]) -> bool:
    """Whether these tables, as far as the result has them, were kept by input or by group."""
    kept = recountable(result)
    if result.inputs is None and result.groups is not None:
        kept = list(result.groups.tables)
    return all(name in kept for name in names if name in result.tables)


def tables_by_owner(result: Result, owners: Indices, count: int, names: Iterable[str]) -> Tables:
    """The tables summed by the owner of each input or, where there are none, of each group."""
    wanted = [name for name in names if name in result.tables]
    if not are_splittable(result, wanted):
        raise CmdlError(f"This needs more than was kept, because {CURVES_NOT_SPLIT}.")
    if result.inputs is None and result.groups is not None:
        return {name: result.groups.tables[name].moved(owners, count) for name in wanted}
    return tables_by(result, owners, count, wanted)


def _no_such_slice(result: Result, missing: Sequence[str]) -> CmdlError:
    if not result.slice_names:
        return CmdlError(
            'No slices were counted. Pass slices={"site": values} with each batch, or attach them '
            "to kept predictions with attach(). at_prevalence() drops slices, so call by() first."
        )
    if not missing:
        return CmdlError(f"Name a slice: {listing(result.slice_names)}.")
    return CmdlError(
        f"There is no slice {missing[0]!r}. The slices are {listing(result.slice_names)}."
    )
