"""Where a rank's counts came from, and from that, which ranks hold different data."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cmdl.common.errors import CmdlError
from cmdl.tables.arrays import Values
from cmdl.tables.result import Result
from cmdl_torch.loaders.columns import tensors_of
from cmdl_torch.loaders.step import Doubt

_SAMPLED_ROWS = 64
_SAMPLED_PER_AXIS = 12
_SAMPLED_INPUTS = 4  # tensors of the loader's batch
_FEWEST_TELLING_SAMPLES = 16

_UNKNOWN_DUPLICATES = (
    "The loader repeats samples to even out the ranks, and cmdl cannot tell which rows of update() "
    "they are. Give unpadded() the loader itself, and pass each of its batches whole and in order, "
    "with ignore_index= instead of filtering. Or else repeat nothing: evaluate with "
    "cmdl.torch.UnpaddedSampler, and train with DistributedSampler(drop_last=True). With "
    "Accelerate, that is even_batches=False, or dispatch_batches=True for a stream."
)
_COLLECTED_DUPLICATES = (
    "Every rank has counted just as many rows as a DistributedSampler gives it, and that sampler "
    "repeats samples to even out the ranks. Outside the loop, cmdl cannot tell which rows they "
    "are. Call update() inside the loop over the loader, or load with cmdl.torch.UnpaddedSampler."
)
_UNKNOWN_SPLIT = (
    "Several ranks have exactly the same counts, and cmdl cannot tell whether they were given the "
    "same data. If each got the whole data set, pass sync_on_compute=False. If not, split the data "
    "with a DistributedSampler, and iterate metric.unpadded(loader) unless Lightning does."
)


class Claim(NamedTuple):
    """What a rank tells the others, before any counts are sent. See `Origin` for the first four."""

    shard: int | None
    may_be_gathered: bool
    is_random: bool
    doubt: Doubt | None
    is_empty: bool
    first_truth: bytes
    first_batch: bytes
    support: bytes
    counts: bytes
    has_telling_batch: bool  # whether another rank could hardly have it too by chance
    has_telling_counts: bool
    is_padded_share: bool  # whether it has just as many rows as a sampler that pads gives a rank


@dataclass
class Origin:
    """What the updates since the last reset have shown.

    Attributes:
        shard: Which part of the data this rank was given, if that is known.
        may_be_gathered: Whether the updates may hold every rank's rows.
        is_random: Whether ranks with the same data would get it in different orders.
        doubt: Why the counts may hold duplicates.
        first_batch: Some values of the first truth and inputs, or else predictions.
        padded_share_sizes: If no loader is known, the numbers of rows that would hold duplicates.
    """

    shard: int | None = None
    may_be_gathered: bool = False
    is_random: bool = False
    doubt: Doubt | None = None
    first_batch: list[Tensor] = field(default_factory=list)
    padded_share_sizes: frozenset[int] = frozenset()

    def sample(self, truth: Tensor, pred: Tensor, loaded: object) -> None:
        inputs = tensors_of(loaded)[:_SAMPLED_INPUTS] if self.shard is None else []
        strided = [part for part in (truth, *(inputs or [pred])) if part.layout == torch.strided]
        self.first_batch = [_some_values(part) for part in strided]

    def check_alone(self) -> None:
        """Raise if this rank's counts, read by themselves, hold duplicates."""
        if self.doubt is Doubt.CERTAIN:
            raise CmdlError(_UNKNOWN_DUPLICATES)

    def claim(self, own: Result, rows: int) -> Claim:
        sampled = [part.cpu().double().numpy() for part in self.first_batch]
        *true_axes, predicted = own.matrix.coordinates
        # The order in which a GPU adds weights up changes their last bits.
        counts = np.ones_like(predicted) if own.matrix.is_weighted else own.matrix.values
        is_wrong = true_axes[-1] != predicted
        has_enough_mistakes = is_wrong.any() and counts.sum() >= _FEWEST_TELLING_SAMPLES
        return Claim(
            self.shard,
            self.may_be_gathered,
            self.is_random,
            self.doubt,
            is_empty=own.is_empty and self.doubt is None,
            first_truth=digest(sampled[:1]),
            first_batch=digest(sampled),
            support=digest([np.bincount(true_axes[-1], counts)]),
            counts=digest([*own.matrix.coordinates, counts]),
            has_telling_batch=any(map(_are_measurements, sampled)),
            has_telling_counts=bool(has_enough_mistakes),
            is_padded_share=rows in self.padded_share_sizes,
        )


def ranks_to_sum(claims: Sequence[Claim]) -> list[int]:
    """The first of each set of ranks with the same data. Raises `CmdlError` if that is unknown."""
    by_data: defaultdict[Hashable, list[int]] = defaultdict(list)
    for rank, claim in enumerate(claims):
        if not claim.is_empty:
            by_data[_data_key(claim)].append(rank)
    alike = list(by_data.values())

    doubts = {claim.doubt for claim in claims}
    if Doubt.CERTAIN in doubts or (Doubt.UNLESS_GATHERED in doubts and len(alike) > 1):
        raise CmdlError(_UNKNOWN_DUPLICATES)
    if all(claim.is_padded_share for claim in claims):
        raise CmdlError(_COLLECTED_DUPLICATES)
    shuffled_alike = all(claim.is_random and claim.counts == claims[0].counts for claim in claims)
    if shuffled_alike and len(alike) > 1:
        raise CmdlError(_UNKNOWN_SPLIT)

    chosen = []
    for ranks in alike:
        if _are_replicas([claims[rank] for rank in ranks]):
            chosen.append(ranks[0])
            continue
        # Replicas come in sets of one size, and count alike. Anything else is chance.
        counts_agree = len({claims[rank].counts for rank in ranks}) == 1
        if counts_agree and all(len(others) == len(ranks) for others in alike):
            raise CmdlError(_UNKNOWN_SPLIT)
        chosen.extend(ranks)
    return sorted(chosen)


def _are_replicas(alike: Sequence[Claim]) -> bool:
    first = alike[0]
    if len(alike) == 1 or first.shard is not None or first.has_telling_batch:
        return True
    return first.has_telling_counts and all(claim.counts == first.counts for claim in alike)


def _data_key(claim: Claim) -> Hashable:
    """Replicas of one shard may predict differently, as with dropout, but their truth agrees."""
    if claim.shard is None or claim.may_be_gathered:
        return claim.first_batch, claim.support
    return claim.shard, claim.first_truth, claim.support


def digest(arrays: Iterable[Values]) -> bytes:
    hasher = blake2b(digest_size=16)
    for array in arrays:
        hasher.update(array.tobytes())
    return hasher.digest()


def _some_values(tensor: Tensor) -> Tensor:
    most = [_SAMPLED_ROWS] + [_SAMPLED_PER_AXIS] * tensor.ndim
    steps = [length // limit + 1 for length, limit in zip(tensor.shape, most, strict=False)]
    return tensor.detach()[tuple(slice(None, None, step) for step in steps)].clone()


def _are_measurements(values: Values) -> bool:
    """Whether there are more different fractions than one constant row would have."""
    fractions = np.unique(values[values != np.round(values)])
    row_size = values[0].size if values.ndim and len(values) > 1 else 1
    return len(fractions) > row_size
