"""Columns are paired by position, which their pandas indexes may contradict."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from cmdl.common.errors import CmdlError

if TYPE_CHECKING:
    import pandas as pd


def check_same_order(columns: Mapping[str, object]) -> None:
    """Refuse columns, given by what users call them, whose indexes pair their rows otherwise."""
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return
    indexes = {
        name: column.index
        for name, column in columns.items()
        if isinstance(column, pandas.Series | pandas.DataFrame)
    }
    first_name = next(iter(indexes), "")
    for name, index in indexes.items():
        # pd.Series(model.predict(x)) is numbered afresh, in the order of a shuffled truth.
        is_renumbered = name == "y_pred" and _is_default(index)
        if not is_renumbered and _are_reordered(indexes[first_name], index):
            raise CmdlError(
                f"{first_name} and {name} have the same index in different orders. To pair them "
                f"by index, pass {name}.loc[{first_name}.index]. To pair them by position, pass "
                "arrays."
            )


def _is_default(index: "pd.Index") -> bool:
    """Whether it is what pandas gives an array that has no index."""
    return bool(index.equals(sys.modules["pandas"].RangeIndex(len(index))))


def _are_reordered(first: "pd.Index", second: "pd.Index") -> bool:
    """Whether most rows are in both, and not in the same order."""
    if len(first) != len(second) or first.nlevels != second.nlevels or first.equals(second):
        return False
    shared_in_first = first[first.isin(second)]
    shared_in_second = second[second.isin(first)]
    if len(shared_in_first) != len(shared_in_second) or shared_in_first.equals(shared_in_second):
        return False
    if _is_default(first) or _is_default(second):  # it overlaps any numbered rows by chance
        return len(shared_in_first) == len(first)
    return 2 * len(shared_in_first) > len(first)
