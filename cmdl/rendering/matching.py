"""The one lookup from a counted input to the user's picture or text of it.

A position is never taken on trust: a picture beside the wrong sample is worse than none.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import listing
from cmdl.counting.intake import to_numpy
from cmdl.tables.arrays import Values, factorize
from cmdl.tables.inputs import Inputs
from cmdl.tables.samples import LEFT_OUT, Samples

if TYPE_CHECKING:
    from PIL.Image import Image

_LABELS_CHECKED = 64


class Lookup(Protocol):
    """Users' inputs: an array, a list, a data set, a column of a frame, or a dict by id."""

    def __len__(self) -> int: ...

    def __getitem__(self, key: Any, /) -> object: ...


class UnknownOrder(CmdlError):
    """Nothing says which of the user's inputs belongs to which sample."""


@dataclass(frozen=True, eq=False)
class Matched:
    """The user's inputs, and the key among them of each row of the table of inputs."""

    items: Lookup
    keys: Values

    def preview(self, row: int, side: int) -> "Image | str":
        """One input as its text, or as a picture of at most `side` pixels each way."""
        from cmdl.rendering.thumbnails import preview

        return preview(self.items[self.keys.item(row)], side)


def match_inputs(counted: Inputs | None, given: Lookup, samples: Samples | None = None) -> Matched:
    """Find each counted input among the user's. Its labels, if any, must agree with `samples`.

    Raises:
        UnknownOrder: If the inputs were shuffled and have neither places nor usable ids.
        CmdlError: If the user's inputs cannot be those that were counted.
    """
    if counted is None:
        raise CmdlError("inputs= needs the samples. Pass keep_predictions=True when counting.")
    if isinstance(given, str | PathLike) or not hasattr(given, "__len__"):
        raise CmdlError(
            "inputs must be an array, a list or a data set with one image, path or text for each "
            f"input, not a {type(given).__name__}."
        )
    if isinstance(given, Mapping):
        return Matched(given, _keys_of_mapping(counted, given))

    positions = _by_own_labels(counted, given)
    if positions is None:
        positions = _by_position(counted, len(given))
    matched = Matched(getattr(given, "iloc", given), positions)
    if samples is not None and samples.truth.ndim == 1 and (counted.sizes == 1).all():
        _check_labels(matched, samples.truth)
    return matched


def _check_labels(matched: Matched, truth: Values) -> None:
    """A data set's own labels can reveal a shuffle that no one mentioned.

    The classes may since have been renamed or merged, but one label cannot have become two.
    """
    counted_rows = np.flatnonzero(truth != LEFT_OUT)
    step = max(len(counted_rows) // _LABELS_CHECKED, 1)
    class_of_label: dict[object, int] = {}
    for row in counted_rows[::step].tolist():
        item = matched.items[matched.keys.item(row)]
        if not (isinstance(item, tuple) and len(item) == 2):
            return
        label = item[1]
        if hasattr(label, "shape") and not label.shape:
            label = to_numpy(label).item()
        if not isinstance(label, int | str):
            return
        if class_of_label.setdefault(label, truth[row]) != truth[row]:
            raise UnknownOrder(
                "The labels in inputs are not those of the counted samples, so the samples were "
                "shuffled or are of another split. Pass each one's index in the data set as ids=."
            )


def _keys_of_mapping(counted: Inputs, given: Mapping[object, object]) -> Values:
    keys = counted.ids
    if keys is None or counted.ids_repeat:
        keys = _by_position(counted, len(given))
    missing = [key for key in keys.tolist() if key not in given]
    if missing:
        raise CmdlError(f"inputs has no entry for {listing(missing)}. Key it by the inputs' ids.")
    return keys


def _by_own_labels(counted: Inputs, given: Lookup) -> Values | None:
    """The positions of the ids in a frame's index, or among paths that served as ids."""
    if counted.ids is None or counted.ids_repeat or not len(given):
        return None
    ids = counted.ids.tolist()
    candidates = []
    if hasattr(given, "iloc") and hasattr(given, "index"):
        index = given.index.tolist()
        if index != list(range(len(index))):  # a default index names nothing
            candidates.append(index)
    if counted.ids.dtype.kind == "O" and _holds_text(given):
        candidates.append([_as_text(item) for item in np.asarray(given, object).tolist()])

    for labels in candidates:
        positions = {label: position for position, label in enumerate(labels)}
        if len(positions) == len(labels) and all(each in positions for each in ids):
            return np.array([positions[each] for each in ids])
    return None


def _holds_text(given: Lookup) -> bool:
    first = getattr(given, "iloc", given)[0]
    return isinstance(first, str | PathLike)


def _as_text(item: object) -> object:
    return fspath(item) if isinstance(item, PathLike) else item


def _by_position(counted: Inputs, length: int) -> Values:
    is_one_slice = any((column == column[:1]).all() for column in counted.slices.values())
    places = _if_indices(counted.places, length, may_be_part=is_one_slice)
    ids = _if_indices(counted.ids, length, may_be_part=is_one_slice)
    if places is not None and ids is not None and not np.array_equal(places, ids):
        raise UnknownOrder(
            "The inputs could be in the order of the data set or in that of the ids, and the two "
            "differ. Pass inputs as a dict by id."
        )
    for indices in places, ids:
        if indices is not None:
            return indices

    if counted.is_shuffled and counted.places is None:
        raise UnknownOrder(
            "These samples may have been shuffled, so cmdl cannot tell which input belongs to "
            "which. Count them without shuffling, or pass each one's index in the data set as ids=."
        )
    if length == len(counted) and counted.places is not None:
        raise CmdlError(
            f"These {length:,} samples are part of a larger data set. Pass all of its inputs, in "
            "its order, and cmdl picks theirs."
        )
    if length != len(counted):
        raise CmdlError(
            f"There are {length:,} inputs, which do not match the {len(counted):,} that were "
            "counted. Pass the inputs of this split, in the order of its data set."
        )
    return np.arange(length)


def _if_indices(column: Values | None, length: int, *, may_be_part: bool) -> Values | None:
    """The column, if it can index a data set of this length."""
    if column is None or column.dtype.kind not in "iu" or not len(column):
        return None
    needed = int(column.max()) + 1
    if column.min() < 0 or needed > length:
        return None
    # Numbers without a gap describe a whole data set, so a longer one is another split.
    if needed < length and needed - int(column.min()) <= len(column) and not may_be_part:
        return None
    if len(factorize(column).distinct) < len(column):  # clusters, or several data sets together
        return None
    return column
