"""Where single samples lie in a data set whose inputs each hold several, such as tokens."""

from collections.abc import Sized
from dataclasses import replace

import numpy as np

from cmdl.tables.arrays import Indices, ranges
from cmdl.tables.inputs import Inputs


def places_of_samples(inputs: Inputs) -> Indices:
    """Each sample's place in the data set, counting every pixel or token of an input."""
    if inputs.places is None:
        return np.arange(inputs.sizes.sum())
    if len(inputs) and (inputs.sizes == inputs.sizes[0]).all():
        return ranges(inputs.places * int(inputs.sizes[0]), inputs.sizes)
    order = np.argsort(inputs.places)
    starts = np.empty(len(inputs), np.int64)
    starts[order] = np.cumsum(inputs.sizes[order]) - inputs.sizes[order]
    return ranges(starts, inputs.sizes)


def has_one_for_each_sample(counted: Inputs, given: object) -> bool:
    """Whether the user has given an entry for each token or pixel, and not for each input."""
    sample_count = int(counted.sizes.sum())
    return sample_count != len(counted) and isinstance(given, Sized) and len(given) == sample_count


def as_single_samples(counted: Inputs) -> Inputs:
    """Each sample as an input of its own. Places carry over only if no input is missing."""
    singles = Inputs.plain(int(counted.sizes.sum()))
    singles = replace(singles, is_order_unconfirmed=counted.is_order_unconfirmed)
    if counted.places is None:
        return replace(singles, is_shuffled=counted.is_shuffled)
    if not np.array_equal(np.sort(counted.places), np.arange(len(counted))):
        return replace(singles, is_shuffled=True)
    return replace(singles, places=places_of_samples(counted))
