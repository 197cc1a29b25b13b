"""Data frames and series of pandas, polars and Arrow, all seen through narwhals."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from cmdl.common.errors import CmdlError

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw

Frame: TypeAlias = "nw.DataFrame[Any]"
Series: TypeAlias = "nw.Series[Any]"

_LIBRARIES = {"pandas", "polars", "pyarrow", "narwhals", "modin", "cudf"}


def as_frame(values: object) -> "Frame | None":
    """A data frame of any library, or None for anything else."""
    if not (_is_from_a_frame_library(values) and hasattr(type(values), "columns")):
        return None
    import narwhals.stable.v2 as nw

    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(values, arrow.RecordBatch):
        values = arrow.table(values)
    try:
        frame = nw.from_native(values, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise CmdlError("Two columns of the frame have one name. Give each its own.") from None
    if isinstance(frame, nw.LazyFrame):
        raise CmdlError("A lazy frame holds no values yet. Call its collect() first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def as_series(values: object) -> "Series | None":
    """One column of any library, or None for anything else."""
    if not _is_from_a_frame_library(values) or hasattr(type(values), "columns"):
        return None
    import narwhals.stable.v2 as nw

    # narwhals does not take the bare arrays that series are made of.
    arrow, pandas = sys.modules.get("pyarrow"), sys.modules.get("pandas")
    if arrow and isinstance(values, arrow.Array):
        values = arrow.chunked_array([values])
    elif pandas and isinstance(values, pandas.Index | pandas.api.extensions.ExtensionArray):
        values = pandas.Series(values)
    series = nw.from_native(values, allow_series=True, pass_through=True)
    return series if isinstance(series, nw.Series) else None


def _is_from_a_frame_library(values: object) -> bool:
    """Asked first, so that users of plain arrays never wait for narwhals to load."""
    return _is_library_type(type(values))  # type: ignore[arg-type]


@lru_cache(maxsize=64)
def _is_library_type(kind: type) -> bool:
    return any(base.__module__.partition(".")[0] in _LIBRARIES for base in kind.__mro__)


def holds_numbers(series: Series) -> bool:
    """Whether NumPy can hold the series as numbers. It has no missing boolean."""
    import narwhals.stable.v2 as nw

    return series.dtype.is_numeric() or (series.dtype == nw.Boolean and not series.null_count())


def named_columns(values: object) -> dict[object, object] | None:
    """The columns of a frame, a mapping, a structured array or a list of records, by name."""
    if isinstance(values, Mapping):
        return dict(values)
    frame = as_frame(values)
    if frame is not None:
        return {name: frame.get_column(name) for name in frame.columns}
    fields = getattr(getattr(values, "dtype", None), "names", None)
    if fields:
        return {name: values[name] for name in fields}  # type: ignore[index]
    records = _records(values)
    if records is None:
        return None
    names = next(filter(None, records), {}).keys()
    for row, record in enumerate(records):
        if record and record.keys() != names:
            raise CmdlError(f"Record {row} has other keys than the first. Give each the same keys.")
    check_gaps(sum(not record for record in records), len(records), len(names))
    return {name: [record.get(name) for record in records] for name in names}


def check_gaps(missing: int, rows: int, width: int) -> None:
    """A missing row is filled to the width of the others, which a tiny input must not exploit."""
    if missing * width > 2**24 + 64 * (rows - missing) * width:
        raise CmdlError(f"{missing:,} of {rows:,} rows are missing. Check that they were saved.")


def _records(values: object) -> Sequence[Mapping[object, object]] | None:
    """Mappings, one for each sample. A missing one is empty."""
    series = as_series(values)
    if series is not None and not series.dtype.is_numeric():
        values = series.to_list() if _starts_with_a_record(series.head(100).to_list()) else None
    elif isinstance(values, np.ndarray) and values.dtype.kind == "O":
        values = values.tolist() if _starts_with_a_record(values.flat) else None
    if not isinstance(values, list | tuple):
        return None
    if values and isinstance(values[0], list) and _are_label_records(values[0]):
        return [_scores_by_label(row) for row in values]
    if not _starts_with_a_record(values):
        return None
    return [item if isinstance(item, Mapping) else {} for item in values]


def named_labels(values: object) -> list[object] | None:
    """The labels of records such as a Hugging Face pipeline's {"label": "cat", "score": 0.9}."""
    if isinstance(values, list) and _are_label_records(values):
        return [record["label"] for record in values]
    return None


def _are_label_records(items: Sequence[object]) -> bool:
    def is_one(item: object) -> bool:
        if not isinstance(item, dict) or item.keys() != {"label", "score"}:
            return False
        return isinstance(item["label"], str)

    return bool(items) and all(map(is_one, items))


def _scores_by_label(row: object) -> Mapping[object, object]:
    if not (isinstance(row, list) and _are_label_records(row)):
        raise CmdlError('Some samples list records of "label" and "score", and some do not.')
    return {record["label"]: record["score"] for record in row}


def _starts_with_a_record(items: Iterable[object]) -> bool:
    return isinstance(next((item for item in items if item is not None), None), Mapping)


def categories_of(values: object) -> tuple[list[object], bool] | None:
    """The categories that the user chose for a column, and whether they are ordered."""
    series = as_series(values)
    if series is None:
        return None
    import narwhals.stable.v2 as nw

    if isinstance(series.dtype, nw.Enum):  # as narwhals also calls pandas' ordered categories
        return list(series.dtype.categories), True
    if series.dtype != nw.Categorical:
        return None
    if series.implementation.is_pandas_like():
        return series.cat.get_categories().to_list(), False
    if series.implementation.is_pyarrow() and nw.is_ordered_categorical(series):
        return series.cat.get_categories().to_list(), True
    return None  # polars and Arrow number other categories as they meet them, which means nothing
