"""A result's tables by the values of one slice column, or of several crossed."""

from collections.abc import Iterable, Sequence

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.common.names import listing
from cmdl.counting.recounting import tables_by
from cmdl.tables.arrays import Indices, Values, divide, factorize_rows
from cmdl.tables.result import Result
from cmdl.tables.table import Tables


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
        fix = "Slice by a column with fewer values."
        limits.refuse_above(limits.SLICES, len(examples), "different slices", fix)

        self.result = result
        self.names = tuple(names)
        by_column = [column[examples].tolist() for column in columns]
        self.values: list[object] = by_column[0]
        if len(names) > 1:
            self.values = list(zip(*by_column, strict=True))

    def __len__(self) -> int:
        return len(self.values)

    def tables(self, names: Iterable[str]) -> Tables:
        """Those of the named tables that the result has, with a first axis for the slices."""
        return tables_by_owner(self.result, self.owners, len(self), names)

    def mean_over_inputs(self, values: Values) -> Values:
        """Each slice's mean of a value that inputs have, or lack as NaN."""
        sums = np.bincount(self.owners, np.nan_to_num(values), len(self))
        return divide(sums, np.bincount(self.owners, ~np.isnan(values), len(self)))


def tables_by_owner(result: Result, owners: Indices, count: int, names: Iterable[str]) -> Tables:
    """The tables summed by the owner of each input or, where there are none, of each group."""
    wanted = [name for name in names if name in result.tables]
    if result.inputs is not None or result.groups is None:
        tables = tables_by(result, owners, count, wanted)
    else:
        grouped = result.groups.tables
        tables = {name: grouped[name].moved(owners, count) for name in wanted if name in grouped}
    if len(tables) < len(wanted):
        raise CmdlError(
            "The curves were not kept for each input, cluster or slice. Count fewer samples with "
            "keep_predictions=True, or count with neither that nor per_input."
        )
    return tables


def _no_such_slice(result: Result, missing: Sequence[str]) -> CmdlError:
    if not result.slice_names:
        return CmdlError(
            'No slices were counted. Pass slices={"site": values} with each batch, or attach them '
            "to kept predictions with attach()."
        )
    if not missing:
        return CmdlError(f"Name a slice: {listing(result.slice_names)}.")
    return CmdlError(
        f"There is no slice {missing[0]!r}. The slices are {listing(result.slice_names)}."
    )
