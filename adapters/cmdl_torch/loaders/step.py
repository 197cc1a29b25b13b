"""One batch of a loop, and which rows of an update come from which of its samples."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from torch import Tensor

from cmdl.tables.arrays import Indices, Mask


class Doubt(Enum):
    """An update holds duplicates that could not be found."""

    UNLESS_GATHERED = auto()  # `gather_for_metrics` would have dropped them
    CERTAIN = auto()


class Rows(NamedTuple):
    """What is known of the rows of one update.

    Attributes:
        is_real: Which to count, or None for all of them.
        places: Each row's index in the data set, if that has been checked.
        is_shuffled: Whether they may have come in another order than the data set's.
        may_be_gathered: Whether they may be every rank's rows, and not this one's alone.
        doubt: Why they may hold duplicates all the same.
    """

    is_real: Mask | None = None
    places: Indices | None = None
    is_shuffled: bool = False
    may_be_gathered: bool = False
    doubt: Doubt | None = None


@dataclass(slots=True)
class Step:
    """A batch without duplicates. `Share.step` makes those of a loader.

    Attributes:
        shard: Which part of the data this rank has, if that is known. Ranks that share one are
            counted once.
        is_shuffled: Whether batches may come in another order than the data set's.
        is_random: Whether ranks with the same data would get it in different orders.
        batch: What the loader delivered, if that was seen.
        is_routine: Whether `rows` has nothing to say but where they are in the data set.
    """

    shard: int | None = None
    is_shuffled: bool = False
    is_random: bool = False
    batch: object = None
    is_routine: bool = True

    def rows(self, truth: Tensor, pred: Tensor, ids: object, wants_places: bool) -> Rows:
        """Say what the rows of an update in this step are."""
        return Rows(is_shuffled=self.is_shuffled)
