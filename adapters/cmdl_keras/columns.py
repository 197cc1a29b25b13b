"""The ids, clusters and slices that the user gives for whole data sets."""

import hashlib
from collections.abc import Mapping, Sized
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cmdl.common.errors import CmdlError
from cmdl.common.names import listing
from cmdl.counting.intake import describe_inputs, to_column
from cmdl.tables.inputs import Inputs, slice_column
from cmdl.tables.result import Result
from cmdl_keras.order import Order

Column: TypeAlias = ArrayLike
Slices: TypeAlias = Mapping[str, Column]

SPLITS = ("train", "val", "test")
_FIRST = "first"  # columns with no split belong to the first data set that is evaluated


class DataColumns:
    """What is known of the inputs of each split."""

    def __init__(
        self,
        ids: Column | Mapping[str, Column] | None,
        clusters: Column | Mapping[str, Column] | None,
        slices: Slices | Mapping[str, Slices] | None,
    ) -> None:
        self._ids = _by_split("ids", ids)
        self._clusters = _by_split("clusters", clusters)
        self._slices = _by_split("slices", slices, may_have_splits=_holds_tables(slices))
        self._first_split: str | None = None
        self._described: dict[str, Inputs | None] = {}
        self._label_digests: dict[str, bytes] = {}
        for split in _FIRST, *SPLITS:
            self._describe(split, plain_too=False)  # bad columns fail before any training

    @property
    def are_given(self) -> bool:
        return bool(self._ids or self._clusters or self._slices)

    def of_split(self, split: str) -> Inputs | None:
        """One entry for each input of the split's data set, in that data set's order."""
        if self._first_split is None and split != "train":
            self._first_split = split
        if split not in self._described:
            self._described[split] = self._describe(split, plain_too=split == self._first_split)
        return self._described[split]

    def check_same_data(self, split: str, result: Result) -> None:
        """Raise if the columns were last used for data with other labels."""
        digest = _digest_of_labels(result)
        if self._label_digests.setdefault(split, digest) != digest:
            raise CmdlError(
                f"The callback's ids, clusters or slices for {split!r} were first used with data "
                "that had other labels, or another order. Make a new callback for each data set."
            )

    def _describe(self, split: str, *, plain_too: bool) -> Inputs | None:
        def chosen(by_split: Mapping[str, object]) -> object:
            plain = by_split.get(_FIRST) if plain_too else None
            return by_split.get(split, plain)

        ids, clusters, slices = chosen(self._ids), chosen(self._clusters), chosen(self._slices)
        count = _input_count(ids, clusters, slices)
        if count is None:
            return None
        return describe_inputs(np.ones(count, np.int32), ids, clusters, slices)


def check_order(split: str, order: Order) -> None:
    """Columns go with inputs by position, so the positions must be the data set's."""
    if order is Order.SHUFFLED:
        raise CmdlError(
            f"The {split!r} data comes shuffled, so ids, clusters and slices cannot be matched to "
            "it. Pass shuffle=False where it is made, as to image_dataset_from_directory or "
            "DataLoader, or to fit() for the training data, and leave out Dataset.shuffle."
        )
    if order is Order.SHARDED:
        raise CmdlError(
            f"Each process has its own share of the {split!r} data, and cmdl cannot see which, so "
            "ids, clusters and slices cannot be matched to it. Leave the sharding to Keras's "
            "distribution, to a DistributedSampler, or to tf.data's AutoShardPolicy.DATA."
        )
    if order is Order.UNKNOWN:
        raise CmdlError(
            f"cmdl cannot see in which order the {split!r} data comes, as with a generator, a "
            "sampler of your own, or a collate_fn that moves rows. If it comes in the order of the "
            "ids, clusters and slices, say so with in_order=True."
        )


def wrong_length(described: Inputs, found: str) -> CmdlError:
    what = " and ".join(sorted(described.column_names))
    return CmdlError(
        f"There are {len(described):,} values of {what} for {found} inputs. Give one for each "
        "input that is counted."
    )


def _input_count(ids: object, clusters: object, slices: object) -> int | None:
    """The length of the first column that is given."""
    columns = {"ids": ids, "clusters": clusters}
    if isinstance(slices, Mapping):
        columns |= {slice_column(name): column for name, column in slices.items()}
    for what, column in columns.items():
        if column is not None:
            return len(to_column(column, what))
    if isinstance(slices, Sized) and not isinstance(slices, Mapping):  # a data frame
        return len(slices)
    return None


def _by_split(
    argument: str, given: object, *, may_have_splits: bool = True
) -> Mapping[str, object]:
    if given is None:
        return {}
    if not (may_have_splits and isinstance(given, Mapping)):
        return {_FIRST: given}
    others = [split for split in given if split not in SPLITS]
    if others:
        raise CmdlError(f"{argument} names {listing(others)}. The splits are {listing(SPLITS)}.")
    return dict(given)


def _holds_tables(slices: object) -> bool:
    """Whether the values are mappings or data frames of columns, and not columns."""
    if not isinstance(slices, Mapping):
        return False
    return any(isinstance(each, Mapping) or hasattr(each, "columns") for each in slices.values())


def _digest_of_labels(result: Result) -> bytes:
    """Which true labels each input or group has. Predictions play no part in it."""
    if result.samples is not None and result.spec.task.has_given_samples:
        return hashlib.sha256(result.samples.truth.tobytes()).digest()
    if result.input_counts is not None:
        table = result.input_counts["matrix"]
    elif result.groups is not None:
        table = result.groups.tables["matrix"]
    else:
        return b""
    truth = result.spec.task.true_labels(table)
    cells = np.stack(truth.coordinates)
    counts = b"" if truth.is_weighted else truth.values.tobytes()
    return hashlib.sha256(cells.tobytes() + counts).digest()
