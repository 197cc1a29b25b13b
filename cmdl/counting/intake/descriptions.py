"""What users say of their inputs: ids, clusters and slices."""

from collections.abc import Mapping

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.counting.intake import frames
from cmdl.counting.intake.alignment import check_same_order
from cmdl.counting.intake.containers import is_text, object_array, to_numpy
from cmdl.counting.intake.labels import distinct_labels
from cmdl.tables.arrays import Values
from cmdl.tables.inputs import Inputs, slice_column


def describe_inputs(
    sizes: Values,
    ids: object = None,
    clusters: object = None,
    slices: object = None,
    beside: Mapping[str, object] | None = None,
) -> Inputs:
    """The table of a batch's inputs, which shares no memory with what the user passed.

    `beside` has the call's other columns by name, whose rows must be in the same order.
    """
    indexed = {**(beside or {}), "clusters": clusters, "slices": slices}
    indexed.setdefault("ids", ids)
    if isinstance(slices, Mapping):
        indexed.update({f"slices[{name!r}]": values for name, values in slices.items()})
    check_same_order(indexed)

    count = len(sizes)
    slice_values = {
        name: _one_per_input(values, count, slice_column(name))
        for name, values in _slice_columns(slices).items()
    }
    return Inputs(
        sizes,
        ids=None if ids is None else _one_per_input(ids, count, "ids"),
        clusters=None if clusters is None else _one_per_input(clusters, count, "clusters"),
        slices=slice_values,
    )


def to_column(values: object, what: str = "ids") -> Values:
    """A flat copy of ids or the like: numbers, or an object array if there is any text."""
    array = to_numpy(values).reshape(-1)
    if is_text(array):
        texts = array.tolist()
        if set(map(type, texts)) == {str}:
            return object_array(texts)
        names, codes = distinct_labels(array)
        if None in names:
            raise _missing(what, codes == names.index(None))
        return object_array(names)[codes]
    if array.dtype.kind == "c":
        raise CmdlError(f"Got complex numbers as {what}. Use text or real numbers.")
    if array.dtype.kind != "f":
        return array.copy()
    if not np.isfinite(array).all():
        raise _missing(what, ~np.isfinite(array))
    is_whole = (array == np.round(array)) & (np.abs(array) <= 2**53)
    return array.astype(np.int64 if is_whole.all() else np.float64)


def _missing(what: str, where: Values) -> CmdlError:
    return CmdlError(
        f"Input {where.argmax()} has no value in {what}. Fill in the missing values, with a "
        'name such as "unknown" if need be.'
    )


def _one_per_input(values: object, count: int, what: str) -> Values:
    column = to_column(values, what)
    if len(column) != count:
        raise CmdlError(
            f"Got {len(column):,} values in {what} for {count:,} inputs. Give one for each input."
        )
    return column


def _slice_columns(slices: object) -> dict[str, object]:
    if slices is None:
        return {}
    series = frames.as_series(slices)
    if series is not None and series.name:
        return {str(series.name): series}
    columns = frames.named_columns(slices)
    if columns is None:
        raise CmdlError('slices is a frame or a dict of columns, as in slices={"site": sites}.')
    return {str(name): values for name, values in columns.items()}
