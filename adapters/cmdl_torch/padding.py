"""The duplicates with which `DistributedSampler` gives every rank as many samples."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DistributedSampler

from cmdl.errors import CmdlError


class Padding(NamedTuple):
    """A batch of `loaded` rows, of which the first `real` are not duplicates."""

    real: int
    loaded: int


class UnpaddedSampler(DistributedSampler[int]):
    """Gives each sample to exactly one rank, so some ranks get one fewer.

    It is for evaluation: in training, ranks must all take the same number of steps.
    """

    def __init__(self, dataset: Any, *, shuffle: bool = False, **options: Any) -> None:
        super().__init__(dataset, shuffle=shuffle, **options)

    def __len__(self) -> int:
        return min(self.num_samples, _owned(self))

    def __iter__(self) -> Iterator[int]:
        return iter(list(super().__iter__())[: len(self)])


class Share:
    """One rank's part of what a data loader loads."""

    def __init__(self, loader: Any) -> None:
        self._sampler = _distributed_sampler(loader)
        self._batches = getattr(loader, "batch_sampler", None)
        self._keeps_its_place = hasattr(loader, "load_state_dict")
        self._skipped = 0
        self._padded: dict[int, Padding] | None = None

    @property
    def is_sharded(self) -> bool:
        return self._sampler is not None

    def resume_at(self, batch_index: int) -> None:
        """Lightning goes on counting batches from here, but a plain loader starts again."""
        self._skipped = 0 if self._keeps_its_place else batch_index

    def padding(self, batch_index: int) -> Padding | None:
        """The duplicate is always a rank's last sample."""
        if self._padded is None:
            self._padded = self._find_padding()
        return self._padded.get(batch_index - self._skipped)

    def _find_padding(self) -> dict[int, Padding]:
        sampler = self._sampler
        if sampler is None or len(sampler) <= _owned(sampler):
            return {}
        size = getattr(self._batches, "batch_size", None)
        if not isinstance(size, int) or len(sampler) > _owned(sampler) + 1:
            raise CmdlError(
                "This loader repeats samples to even out the ranks, and its batches do not show "
                "which. Give it a batch_size, or load with cmdl.torch.UnpaddedSampler."
            )
        index, real = divmod(len(sampler) - 1, size)
        return {index: Padding(real, real + 1)}

    def order(self) -> NDArray[np.int64] | None:
        """Where each of this rank's inputs stands in the data set, in this epoch."""
        sampler = self._sampler
        if sampler is None:
            return None
        # Iterating Lightning's wrapper would draw from the sampler in it, and move random state.
        plain = DistributedSampler[int](
            range(len(sampler.dataset)),  # type: ignore[arg-type]
            *(
                getattr(sampler, n)
                for n in ("num_replicas", "rank", "shuffle", "seed", "drop_last")
            ),
        )
        plain.set_epoch(sampler.epoch)
        return np.fromiter(plain, np.int64)[: _owned(sampler)]


def _distributed_sampler(loader: Any) -> Any:
    candidates = (
        getattr(getattr(loader, "batch_sampler", None), "sampler", None),
        getattr(loader, "sampler", None),
    )
    return next((each for each in candidates if isinstance(each, DistributedSampler)), None)


def _owned(sampler: Any) -> int:
    return len(range(sampler.rank, len(sampler.dataset), sampler.num_replicas))
