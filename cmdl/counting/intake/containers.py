"""Turning what users pass to the core into numeric NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.common import limits
from cmdl.common.names import Name, listing, plain_name
from cmdl.tables.spec import IGNORED_NAME, Spec
from cmdl.common.errors import CmdlError


def to_numpy(values: Any) -> NDArray[Any]:
    """Lists, pandas objects and any framework's tensors, with at least one dimension."""
    if type(values) is np.ndarray:
        if values.ndim and values.dtype.kind in "fiub":
            return values
    else:
        if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
            raise CmdlError("Masked arrays are not read. Use sample_weight=0 or ignore_index=.")
        if hasattr(values, "detach"):  # torch, whose bfloat16 NumPy does not have
            odd_float = values.is_floating_point() and values.element_size() < 4
            values = (values.float() if odd_float else values).numpy(force=True)
        elif hasattr(values, "toarray"):  # SciPy's sparse arrays
            values = values.toarray()
        try:
            values = np.asarray(values)
        except ValueError as error:
            raise CmdlError(f"The input is not a rectangular array: {error}") from None
    kind = values.dtype.kind
    if values.dtype.names:
        raise CmdlError("Scores by class name need one true label a sample. Pass them as lists.")
    if kind == "V":  # the small floats of JAX and TensorFlow
        values = values.astype(np.float32)
    elif kind == "O" and values.size and not isinstance(values.flat[0], str):
        values = np.array(values.tolist())
    return values if values.ndim else values.reshape(1)


def column_names(table: Any) -> list[Name]:
    """A data frame's column names, if they are text."""
    names = list(getattr(table, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


def in_class_order(table: Any, spec: Spec) -> Any:
    """A data frame whose columns are the classes, with those in order. Anything else as it is."""
    names = column_names(table)
    return table[list(spec.classes)] if names and set(names) == set(spec.classes) else table


def is_text(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "OSTU"


def distinct(labels: NDArray[Any]) -> tuple[list[Name], NDArray[np.int64]]:
    """The different labels, and each sample's position among them."""
    flat = labels.reshape(-1)
    found: list[Any]
    if is_text(labels):  # hashing beats sorting text, and copes with mixed types
        items = flat.tolist()
        places = {label: at for at, label in enumerate(dict.fromkeys(items))}
        found, slots = list(places), np.fromiter(map(places.get, items), np.int64, len(items))
        if missing := [label for label in found if not isinstance(label, str | bytes | int)]:
            raise CmdlError(f"{missing[0]!r} is not a label. Fill in or drop the missing values.")
    elif (seen := _small_labels(flat)) is not None:
        found, slots = seen.nonzero()[0].tolist(), (seen.cumsum() - 1)[flat]
    else:
        values, slots = np.unique(flat, return_inverse=True)
        found = values.tolist()
    return [plain_name(label) for label in found], slots.reshape(labels.shape)


def labels_in(labels: NDArray[Any]) -> list[Name]:
    seen = _small_labels(labels.reshape(-1))
    return distinct(labels)[0] if seen is None else [*seen.nonzero()[0].tolist()]


def _small_labels(flat: NDArray[Any]) -> NDArray[np.bool_] | None:
    """Which of 0, 1, 2 and so on occur, if the labels are such integers: that needs no sort."""
    if flat.dtype.kind not in "iu" or not flat.size:
        return None
    low, high = flat.item(flat.argmin()), flat.item(flat.argmax())
    if low < 0 or high > limits.CLASSES:
        return None
    seen = np.zeros(high + 1, bool)
    start = 32 * (high + 1)  # usually enough to meet every class
    seen[flat[:start]] = True
    if np.count_nonzero(seen) <= high - low:
        seen[flat[start:]] = True
    return seen


def positions_of(labels: NDArray[Any], spec: Spec, *, truth: bool) -> NDArray[Any]:
    """Look labels up among the class names. A NaN prediction stays NaN."""
    found, slots = distinct(labels)
    places: dict[Name, float] = {}
    if truth:
        places = dict.fromkeys(spec.ignore_names, IGNORED_NAME)
    elif labels.dtype.kind == "f":
        places = {"nan": np.nan}
    for at, name in enumerate(spec.classes):
        places[name] = places[str(name)] = at
    if truth and (unknown := [label for label in found if label not in places]):
        raise CmdlError(
            f"The truth holds {listing(unknown)}, but the classes are {listing(spec.classes)}. "
            "Add it to classes=, or pass ignore_index= to leave it out."
        )
    # An unknown prediction is a fault only where the truth counts, which the rules decide.
    return np.array([places.get(label, -1) for label in found], None if found else np.int64)[slots]


def id_array(ids: Any) -> NDArray[Any]:
    """A flat copy of sample ids, as numbers or as text."""
    array = to_numpy(ids).reshape(-1)
    return np.array(array.tolist(), str) if is_text(array) else array.copy()
