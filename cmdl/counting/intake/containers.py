"""Turning any container into a NumPy array in which every value keeps its identity."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.counting.intake import frames
from cmdl.tables.arrays import Values

_NUMBERS = (Real, Decimal, np.bool_)
_EXACT_IN_FLOAT = 2**53  # larger integers, such as hashes, would be rounded


def to_numpy(values: object) -> Values:
    """Lists, frames, series or any framework's tensors, with at least one dimension.

    Numbers come back as numbers, with NaN for a missing one. Anything else comes back as text
    or objects. A numeric array is returned as it is.
    """
    if type(values) is np.ndarray and values.ndim and values.dtype.kind in "fiub":
        return values
    array = _converted(values)
    if array.dtype.names:
        raise CmdlError("Got named columns where one array belongs. Pass the column itself.")
    if array.dtype.kind == "V":  # the small floats of JAX and TensorFlow
        array = array.astype(np.float32)
    elif array.dtype.kind == "O":
        array = _narrowed(array)
    return np.atleast_1d(array)


def is_text(values: Values) -> bool:
    """Whether the values are names of some kind, and not numbers."""
    return values.dtype.kind in "OSTUMm"


def is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or pandas' NA or NaT."""
    if value is None:
        return True
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def is_collection(value: object) -> bool:
    """Whether a value holds several others, as a row of scores or a list of labels does."""
    if isinstance(value, str | bytes | Enum | Mapping):
        return False
    return isinstance(value, Iterable) and getattr(value, "shape", None) != ()


def object_array(items: Sequence[object]) -> Values:
    """A flat array of the items themselves, even if they are lists."""
    return np.fromiter(items, object, len(items))


def _converted(values: Any) -> Values:
    if isinstance(values, np.ndarray):
        if np.ma.is_masked(values):
            raise CmdlError("Masked arrays are not read. Use sample_weight=0 or ignore_index=.")
        return np.asarray(values)
    if isinstance(values, list | tuple):
        return _from_list(values)
    series = frames.as_series(values)
    if series is not None:
        return _from_series(series)
    frame = frames.as_frame(values)
    if frame is not None:
        return _from_frame(frame)
    if hasattr(values, "detach"):
        return _from_torch(values)
    if hasattr(values, "toarray"):  # SciPy's sparse arrays
        return values.toarray()
    if hasattr(values, "row_lengths"):  # TensorFlow's ragged tensors
        return _from_list(values.to_list())
    if hasattr(values, "dense_shape"):
        raise CmdlError("TensorFlow's sparse tensors are not read. Pass tf.sparse.to_dense of it.")
    if isinstance(values, Set | Mapping):
        kind = type(values).__name__
        raise CmdlError(f"A {kind} does not say which sample is which. Pass a list or an array.")
    if isinstance(values, Iterator) or (is_collection(values) and not hasattr(values, "__array__")):
        return _from_list(list(values))
    if isinstance(values, Enum):
        return object_array([values])
    return np.asarray(values)


def _from_torch(tensor: Any) -> Values:
    if hasattr(tensor, "full_tensor"):
        raise CmdlError("A DTensor is spread over ranks. Pass its full_tensor() or to_local().")
    if str(tensor.layout) != "torch.strided":
        tensor = tensor.detach().to_dense()
    if tensor.is_floating_point() and tensor.element_size() < 4:  # NumPy has no bfloat16
        tensor = tensor.float()
    return tensor.numpy(force=True)


def _from_series(series: frames.Series) -> Values:
    if frames.holds_numbers(series):
        numbers = series.to_numpy()
        has_gaps = series.dtype.is_integer() and numbers.dtype.kind == "f"
        if not (has_gaps and (np.abs(numbers) >= _EXACT_IN_FLOAT).any()):
            return numbers
    if series.implementation.is_pandas():
        return series.to_native().to_numpy(object)
    return object_array(series.to_list())


def _from_frame(frame: frames.Frame) -> Values:
    if not frame.columns:
        return np.zeros((len(frame), 0))
    if all(dtype.is_float() for dtype in frame.schema.values()):
        return frame.to_numpy()
    return side_by_side([frame.get_column(name) for name in frame.columns])


def side_by_side(columns: Sequence[object]) -> Values:
    """Columns of any container as one array, with a last axis that runs over them."""
    arrays = [to_numpy(column) for column in columns]
    if any(map(is_text, arrays)):
        arrays = [array.astype(object) for array in arrays]
    if len({array.shape for array in arrays}) != 1:
        raise CmdlError("The columns differ in length, or there are none. Give each sample a row.")
    return np.stack(arrays, axis=-1)


def _from_list(items: Sequence[object]) -> Values:
    if len(items) and isinstance(items[0], str | bytes):
        return object_array(items)
    if len(items) and hasattr(items[0], "detach"):
        return _stacked(items)
    try:
        array = np.asarray(items)
    except (ValueError, RuntimeError, TypeError):  # rows that are ragged, missing or tensors
        return _stacked(items)
    if array.dtype.kind in "SU":  # NumPy would write NaN, numbers and enums as text
        return np.array(items, object)
    if array.dtype.kind == "f" and items and all(isinstance(item, int) for item in items):
        return object_array(items)  # 64-bit hashes, which a float would round
    return array


def _stacked(items: Sequence[object]) -> Values:
    """Rows of any container. A missing row is a row of missing values."""
    rows = {at: to_numpy(item) for at, item in enumerate(items) if not is_missing(item)}
    shapes = sorted({row.shape for row in rows.values()})
    if len(shapes) > 1:
        raise CmdlError(
            f"The input is not a rectangular array: it has rows of shape {shapes[0]} and "
            f"{shapes[-1]}. Pad or flatten sequences. For lists of labels, use "
            "MultilabelConfusionMatrix, or multilabel=True for a file."
        )
    frames.check_gaps(len(items) - len(rows), len(items), math.prod(shapes[0]))
    gap = np.full(shapes[0], np.nan)
    stack = np.moveaxis(side_by_side([rows.get(at, gap) for at in range(len(items))]), -1, 0)
    if not any(map(is_collection, items)):
        return stack[:, 0]
    return stack


def _narrowed(objects: Values) -> Values:
    """Objects as numbers if that is what they are, and as a table if they are rows."""
    items = objects.reshape(-1).tolist()
    first = next((item for item in items if not is_missing(item)), math.nan)
    if is_collection(first) or hasattr(first, "detach"):
        if any(issubclass(kind, Set) for kind in set(map(type, items))):
            raise CmdlError("A set of labels for one sample needs multilabel.")
        rows = to_numpy(items)
        return rows.reshape(objects.shape + rows.shape[1:])
    if not isinstance(first, _NUMBERS):
        return objects

    numbers = [math.nan if is_missing(item) else item for item in items]
    if not all(issubclass(kind, _NUMBERS) for kind in set(map(type, numbers))):
        return objects
    is_huge = any(isinstance(number, int) and abs(number) >= _EXACT_IN_FLOAT for number in numbers)
    if is_huge:
        return objects
    array = np.array(numbers)
    if array.dtype.kind == "O":  # decimals and fractions
        array = array.astype(np.float64)
    return array.reshape(objects.shape)
