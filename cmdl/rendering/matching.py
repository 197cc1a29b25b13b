"""The one lookup from a counted input to the user's picture or text of it.

A position is never taken on trust: a picture beside the wrong sample is worse than none.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import listing
from cmdl.rendering.label_check import UnknownOrder, labels_prove_order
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

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, key: Any, /) -> object:
        return self.inputs[key]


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
        UnknownOrder: If the inputs may have been shuffled and have neither places nor usable ids.
        CmdlError: If the user's inputs cannot be those that were counted.
    """
    if counted is None:
        raise CmdlError("inputs= needs the samples. Pass keep_predictions=True when counting.")
    if isinstance(given, InOrder):
        counted, given = replace(counted, is_order_unseen=False), given.inputs
    if isinstance(given, str | PathLike) or not hasattr(given, "__len__"):
        raise CmdlError(
            "inputs must be an array, a list or a data set with one image, path or text for each "
            f"input, not a {type(given).__name__}."
        )
    keys = _by_id(counted, given)
    needs_proof = keys is None and counted.is_order_unseen
    if keys is None:
        keys = _by_position(counted, len(given))
    if isinstance(given, Mapping):
        _check_keys(keys, given)
    matched = Matched(getattr(given, "iloc", given), keys)

    is_proved = False
    if samples is not None and samples.truth.ndim == 1 and (counted.sizes == 1).all():
        is_proved = labels_prove_order(lambda row: matched.items[keys.item(row)], samples.truth)
    if needs_proof and not is_proved:
        raise UnknownOrder(
            "These samples came in batches that may have been shuffled, so cmdl cannot tell which "
            "input belongs to which. If you counted them in the order of the inputs, pass "
            "inputs=cmdl.InOrder(...). Otherwise count with each one's index as ids=."
        )
    return matched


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
    is_at_odds = ids is not None and places is not None and not np.array_equal(places, ids)
    if is_at_odds and not counted.is_order_unseen:  # then its places are only those of counting
        raise UnknownOrder(
            "The inputs could be in the order of the data set or in that of the ids, and the two "
            "differ. Pass inputs as a dict by id."
        )
    return ids


def _check_keys(keys: Values, given: Mapping[object, object]) -> None:
    missing = [key for key in keys.tolist() if key not in given]
    if missing:
        raise CmdlError(f"inputs has no entry for {listing(missing)}. Key it by the inputs' ids.")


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
