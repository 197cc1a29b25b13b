"""Data sets and collate functions that make a sample hard to follow."""

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset, default_collate

from tests.definitions import counts
from tests.helpers import classified


class Numbered(Dataset):
    """Gives logits, the truth, the index, and a sequence whose length depends on the index."""

    def __init__(self, size, noisy=False):
        self.truth, self.logits = classified(size, 3, seed=size, skill=0.5)
        self.expected = counts(self.truth, self.logits.argmax(1), 3)
        self.noise = np.random.default_rng(0) if noisy else None

    def __len__(self):
        return len(self.truth)

    def __getitem__(self, index):
        sequence = torch.ones(1 + (index * 5 + 3) % 7)
        if self.noise is not None:
            sequence = sequence * torch.rand(1) * self.noise.random()
        return torch.from_numpy(self.logits[index]), self.truth[index], index, sequence


def padding(samples):
    *columns, sequences = zip(*samples, strict=True)
    return [*map(default_collate, columns), pad_sequence(sequences)]


def sorting(samples):
    samples.sort(key=lambda sample: -len(sample[3]))
    return padding(samples)


def shuffling(samples):
    return padding([samples[at] for at in torch.randperm(len(samples))])


def numbering(samples):
    """As for graphs, or boxes: one column only numbers the rows. Another is a list."""
    return [*padding(samples), torch.arange(len(samples)), [sample[3] for sample in samples]]


def assert_whole(matrix, data):
    """Each sample was counted once and, where the order is said to be known, in its place."""
    assert np.array_equal(matrix.counts, data.expected)
    inputs = matrix.result.inputs
    if inputs is not None and inputs.places is not None:
        assert inputs.places.tolist() == list(range(len(data)))
    if inputs is not None and (inputs.places is not None or not inputs.is_shuffled):
        assert np.array_equal(matrix.predictions.predicted, data.logits.argmax(1))
