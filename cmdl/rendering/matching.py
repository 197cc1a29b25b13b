"""The one lookup from a counted input to the user's picture or text of it.

A position is never taken on trust: a picture beside the wrong sample is worse than none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, listing
from cmdl.rendering.label_check import LabelCheck, UnknownOrder
from cmdl.tables.arrays import Values, factorize
from cmdl.tables.inputs import Inputs
from cmdl.tables.samples import Samples

if TYPE_CHECKING:
    from PIL.Image import Image


class Lookup(Protocol):
    """Users' inputs: an array, a list, a data set, a column of a frame, or a dict by id."""

    def __len__(self) -> int: ...

    def __getitem__(self, key: Any, /) -> object: ...


@dataclass(frozen=True)
class InOrder:
    """Inputs of which you know that they are in the order in which their samples were counted.

    Batches from a loop of your own may have been shuffled, so they get pictures only if ids, the
    inputs' own labels or this wrapper say which input is whose.

    Args:
        inputs: An array, a list, a column or a data set.

    Example:
        >>> import cmdl
        >>> cm = cmdl.ConfusionMatrix(["bad", "good"], keep_predictions=True)
        >>> cm.update([0, 1], [0, 1])
        >>> cm.update([1], [0])
        >>> cm.mistakes(inputs=cmdl.InOrder(["dull", "fine", "not bad"])).preview(0)
        'not bad'
    """

    inputs: Lookup

    def __post_init__(self) -> None:
        _check_is_lookup(self.inputs)

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, key: Any, /) -> object:
        return self.inputs[key]


@dataclass(frozen=True, eq=False)
class Matched:
    """The user's inputs, and the key among them of each row of the table of inputs.

    Where only their labels vouch for that, `labels` checks each input that is shown.
    """

    items: Lookup
    keys: Values
    labels: LabelCheck | None = None

    def item(self, row: int) -> object:
        return self.items[self.keys.item(row)]

    def preview(self, row: int, side: int) -> "Image | str":
        """One input as its text, or as a picture of at most `side` pixels each way."""
        from cmdl.rendering.thumbnails import preview

        item = self.item(row)
        if self.labels is not None:
            self.labels.require_agreement(row, item)
        return preview(item, side)


def match_inputs(
    counted: Inputs, given: Lookup, samples: Samples | None, classes: Sequence[Name]
) -> Matched:
    """Find each counted input among the user's. Its labels, if any, must agree with `samples`.

    Raises:
        UnknownOrder: If the inputs may have been shuffled and have neither places nor usable ids.
        CmdlError: If the user's inputs cannot be those that were counted.
    """
    if isinstance(given, InOrder):
        return _matched(given.inputs, _by_position(counted, len(given)))
    _check_is_lookup(given)
    by_id = _by_id(counted, given)
    matched = _matched(given, _by_position(counted, len(given)) if by_id is None else by_id)
    if by_id is not None and isinstance(given, Mapping):
        return matched

    labels = None
    if samples is not None and samples.truth.ndim == 1 and (counted.sizes == 1).all():
        labels = LabelCheck(samples.truth, classes, matched.item)
        labels.refuse_a_shuffle()
    if by_id is not None or not counted.is_order_unconfirmed:
        return matched
    if labels is not None and labels.confirms_order:
        return replace(matched, labels=labels)
    raise UnknownOrder(
        "These samples came in batches that may have been shuffled, so cmdl cannot tell which "
        "input belongs to which. If you counted them in the order of the inputs, pass "
        "inputs=cmdl.InOrder(...), or --in-order. Otherwise count with each one's index as ids=."
    )


def _check_is_lookup(given: object) -> None:
    if isinstance(given, str | PathLike) or not hasattr(given, "__len__"):
        raise CmdlError(
            "inputs must be an array, a list or a data set with one image, path or text for each "
            f"input, not a {type(given).__name__}."
        )


def _matched(given: Lookup, keys: Values) -> Matched:
    if isinstance(given, Mapping):
        missing = [key for key in keys.tolist() if key not in given]
        if missing:
            raise CmdlError(
                f"inputs has no entry for {listing(missing)}. Key it by the inputs' ids."
            )
    return Matched(getattr(given, "iloc", given), keys)


def _by_id(counted: Inputs, given: Lookup) -> Values | None:
    """The keys, if the ids give them."""
    if counted.ids is None or counted.ids_repeat:
        return None
    if isinstance(given, Mapping):
        return counted.ids
    positions = _by_own_labels(counted, given)
    if positions is not None:
        return positions
    ids = _if_indices(counted, counted.ids, len(given))
    places = _if_indices(counted, counted.places, len(given))
    if counted.is_order_unconfirmed:  # its places are only those of counting, so the ids win
        return ids
    if ids is not None and places is not None and not np.array_equal(places, ids):
        raise UnknownOrder(
            "The inputs could be in the order of the data set or in that of the ids, and the two "
            "differ. Pass inputs as a dict by id."
        )
    return ids


def _by_own_labels(counted: Inputs, given: Lookup) -> Values | None:
    """The positions of the ids in a frame's index, or among paths that served as ids."""
    if counted.ids is None or not len(given):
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
    places = _if_indices(counted, counted.places, length)
    if places is not None:
        return places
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


def _if_indices(counted: Inputs, column: Values | None, length: int) -> Values | None:
    """The column, if it can index a data set of this length."""
    if column is None or column.dtype.kind not in "iu" or not len(column):
        return None
    needed = int(column.max()) + 1
    if column.min() < 0 or needed > length:
        return None
    is_one_slice = any((values == values[:1]).all() for values in counted.slices.values())
    # Numbers without a gap describe a whole data set, so a longer one is another split.
    if needed < length and needed - int(column.min()) <= len(column) and not is_one_slice:
        return None
    if len(factorize(column).distinct) < len(column):  # clusters, or several data sets together
        return None
    return column
