"""The duplicates with which `DistributedSampler` gives every rank as many samples."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DistributedSampler


class Padding(NamedTuple):
    """A batch of `loaded` rows, of which the first `real` are not duplicates."""

    real: int
    loaded: int


_SOMEWHERE = Padding(0, -1)  # fits no batch, so counting one is an error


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
    """One rank's part of what a data loader loads, or several whose batches come combined."""

    def __init__(self, *loaders: Any) -> None:
        samplers = [each for each in map(_distributed_sampler, loaders) if each is not None]
        self.is_sharded = bool(samplers)
        self._sampler = samplers[0] if samplers and len(loaders) == 1 else None
        self._keeps_its_place = hasattr(loaders[0], "load_state_dict")
        self._skipped = 0
        self._padded: dict[int, Padding] = {}
        self._otherwise: Padding | None = None
        repeats = sum(max(len(sampler) - _owned(sampler), 0) for sampler in samplers)
        size = getattr(getattr(loaders[0], "batch_sampler", None), "batch_size", None)
        if repeats == 1 and self._sampler is not None and isinstance(size, int):
            index, real = divmod(len(self._sampler) - 1, size)  # it is the rank's last sample
            self._padded[index] = Padding(real, real + 1)
        elif repeats:
            self._otherwise = _SOMEWHERE

    def resume_at(self, batch_index: int) -> None:
        """Lightning goes on counting batches from here, but a plain loader starts again."""
        self._skipped = 0 if self._keeps_its_place else batch_index

    def padding(self, batch_index: int) -> Padding | None:
        return self._padded.get(batch_index - self._skipped, self._otherwise)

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
