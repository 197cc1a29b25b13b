"""Which sample is which. Each rank's loader is iterated in turn, in one process."""

import random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, TensorDataset
from tqdm import tqdm

import cmdl
from cmdl.torch import ConfusionMatrixMetric, UnpaddedSampler
from tests.adapters.torch.loading import (
    Numbered,
    assert_whole,
    numbering,
    padding,
    shuffling,
    sorting,
)


class Backwards(DistributedSampler):
    def __iter__(self):
        return reversed(list(super().__iter__()))


class Bucketing(BatchSampler):
    def __iter__(self):
        indices = sorted(self.sampler, key=lambda index: index % 3)
        return iter(BatchSampler(indices, self.batch_size, False))


def whole_batch(metric, batch):
    metric.update(batch[0], batch[1], ids=batch[2])


def counted_ids(
    data, ranks, make_loader, update=whole_batch, sampler=DistributedSampler, **options
):
    ids = []
    for rank in range(ranks):
        metric = ConfusionMatrixMetric(3, keep_predictions=True)
        for batch in metric.unpadded(
            make_loader(sampler(data, num_replicas=ranks, rank=rank, **options))
        ):
            update(metric, batch)
        inputs = metric.matrix().result.inputs
        if len(inputs):
            ids += inputs.ids.tolist()
            assert inputs.places is None or np.array_equal(inputs.places, inputs.ids)
    return sorted(ids)


@settings(max_examples=80)
@given(
    size=st.integers(1, 30),
    ranks=st.integers(1, 4),
    batch_size=st.integers(1, 9),
    collate=st.sampled_from([padding, sorting, shuffling, numbering]),
    sampler=st.sampled_from([DistributedSampler, UnpaddedSampler, Backwards]),
    batching=st.sampled_from([BatchSampler, Bucketing]),
    shuffle=st.booleans(),
    noisy=st.booleans(),
)
def test_each_sample_counts_once(
    size, ranks, batch_size, collate, sampler, batching, shuffle, noisy
):
    torch.manual_seed(0)
    data = Numbered(size, noisy)

    def make_loader(sampler):
        return DataLoader(
            data, batch_sampler=batching(sampler, batch_size, False), collate_fn=collate
        )

    ids = counted_ids(data, ranks, make_loader, sampler=sampler, shuffle=shuffle)
    assert ids == list(range(size))


def loader_of(data, **options):
    return lambda sampler: DataLoader(data, 4, sampler=sampler, **{"collate_fn": padding} | options)


def test_a_step_may_sort_its_batch():
    def sorts(metric, batch):
        order = batch[2].argsort()
        whole_batch(metric, [part[order] for part in batch[:3]])

    data = Numbered(11)
    assert counted_ids(data, 2, loader_of(data), sorts, shuffle=False) == list(range(11))


def test_a_step_may_flatten_its_batch():
    truth = torch.arange(55).view(11, 5) % 3
    data, total = TensorDataset(truth), 0
    for rank in range(2):
        metric = ConfusionMatrixMetric(3)
        for (batch,) in metric.unpadded(
            DataLoader(data, 4, sampler=DistributedSampler(data, 2, rank))
        ):
            metric.update(batch.flatten(), batch.flatten())
        total += metric.compute()
    assert total.diagonal().tolist() == truth.flatten().bincount().tolist()


def test_a_step_that_filters_its_batch_is_refused():
    data = Numbered(11)
    with pytest.raises(cmdl.CmdlError, match="UnpaddedSampler"):
        counted_ids(
            data, 2, loader_of(data), lambda m, batch: whole_batch(m, [x[1:] for x in batch])
        )


def test_a_loader_that_delivers_out_of_order_is_refused():
    data = Numbered(11)
    with pytest.raises(cmdl.CmdlError, match="UnpaddedSampler"):
        counted_ids(data, 2, loader_of(data, num_workers=1, in_order=False))


def test_every_metric_in_the_loop_follows_it_through_a_progress_bar():
    data = Numbered(11)
    loader = loader_of(data)(DistributedSampler(data, 2, 1))
    first, second = ConfusionMatrixMetric(3), ConfusionMatrixMetric(3)
    second.update(torch.tensor([0]), torch.tensor([0]))
    for batch in first.unpadded(tqdm(loader, disable=True)):
        first.update(*batch[:2])
        second.update(*batch[:2])
    second.update(*batch[:2])
    assert (first.matrix().total, second.matrix().total) == (5, 1 + 5 + 2)


def test_finding_a_duplicate_leaves_random_state_alone():
    def draws(counts):
        for seed in torch.manual_seed, random.seed:
            seed(0)
        data, metric = Numbered(11, noisy=True), ConfusionMatrixMetric(3, keep_predictions=True)
        loader = loader_of(data, collate_fn=shuffling)(DistributedSampler(data, 2, 1))
        for batch in metric.unpadded(loader):
            if counts:
                metric.update(*batch[:2])
        return torch.rand(1).item(), random.random(), data.noise.random()

    assert draws(True) == draws(False)


@pytest.mark.parametrize("wrap", [ConfusionMatrixMetric.unpadded, lambda metric, loader: loader])
@pytest.mark.parametrize(
    ("options", "is_known"),
    [
        ({}, True),
        ({"num_workers": 1, "persistent_workers": True}, True),
        ({"collate_fn": numbering}, True),
        ({"shuffle": True}, False),
        ({"collate_fn": sorting}, False),
        ({"collate_fn": lambda samples: padding(samples[::-1])}, False),
        ({"collate_fn": lambda samples: padding(samples[1:] + samples[:1])}, False),
        ({"sampler": range(20, -1, -1)}, True),
    ],
)
def test_an_order_is_claimed_only_where_it_is_the_data_sets(wrap, options, is_known):
    data, metric = Numbered(21), ConfusionMatrixMetric(3, keep_predictions=True)
    loader = DataLoader(data, 4, **{"collate_fn": padding} | options)
    for _ in range(2):
        metric.reset()
        for batch in wrap(metric, loader):
            metric.update(*batch[:2])
        assert_whole(metric.matrix(), data)
        assert (metric.matrix().result.inputs.places is not None) == is_known
        assert is_known or metric.matrix().result.inputs.is_shuffled


def test_an_iterator_that_was_only_peeked_at_is_not_followed():
    data, metric = Numbered(21), ConfusionMatrixMetric(3, keep_predictions=True)
    peeked = iter(DataLoader(data, 4, shuffle=True, collate_fn=padding))
    next(peeked)
    for batch in DataLoader(data, 4, collate_fn=padding):
        metric.update(*batch[:2])
    assert metric.matrix().result.inputs.places.tolist() == list(range(21))


def test_two_loaders_in_one_metric_stay_one_after_the_other():
    first, second, metric = (
        Numbered(5),
        Numbered(7),
        ConfusionMatrixMetric(3, keep_predictions=True),
    )
    for data in first, second:
        for batch in metric.unpadded(DataLoader(data, 4, collate_fn=padding)):
            metric.update(*batch[:2])
    assert metric.matrix().predictions.truth.tolist() == [*first.truth, *second.truth]
    assert metric.matrix().result.inputs.places is None


def test_batches_that_are_saved_up_are_not_dropped_with_a_duplicate():
    data, saved = Numbered(9), []

    def saves_up(metric, batch):
        saved.append(batch[:3])
        if len(saved) % 2 == 0:
            whole_batch(metric, [torch.cat(parts) for parts in zip(*saved[-2:], strict=True)])

    with pytest.raises(cmdl.CmdlError, match="UnpaddedSampler"):
        counted_ids(data, 2, loader_of(data), saves_up)


class Counting(Numbered):
    loads = 0

    def __getitem__(self, index):
        self.loads += 1
        return super().__getitem__(index)


def test_finding_a_duplicate_leaves_the_data_set_alone():
    data = Counting(11)
    assert counted_ids(data, 2, loader_of(data, collate_fn=sorting)) == list(range(11))
    assert data.loads == 12


def test_a_collate_fn_that_cannot_be_asked_gets_our_error():
    def in_pairs(samples):
        assert len(samples) % 2 == 0
        return padding(samples)

    data = Numbered(11)
    with pytest.raises(cmdl.CmdlError, match="UnpaddedSampler"):
        counted_ids(data, 2, loader_of(data, collate_fn=in_pairs))


@pytest.mark.parametrize("collate", [sorting, shuffling])
@pytest.mark.parametrize("noisy", [False, True])
def test_a_duplicate_is_found_among_many_rearranged_rows(collate, noisy):
    torch.manual_seed(0)
    for size in 7, 15, 23:
        data = Numbered(size, noisy)
        assert counted_ids(data, 2, loader_of(data, collate_fn=collate)) == list(range(size))


@pytest.mark.parametrize("wrap", [ConfusionMatrixMetric.unpadded, lambda metric, loader: loader])
def test_a_step_that_reorders_its_batch_gets_no_pictures(wrap):
    metric = ConfusionMatrixMetric(3, keep_predictions=True)
    for logits, truth, *_ in wrap(metric, DataLoader(Numbered(20), 4, collate_fn=padding)):
        metric.update(logits.flip(0), truth.flip(0))
    with pytest.raises(cmdl.CmdlError, match="ids"):
        metric.matrix().mistakes(inputs=[f"text {index}" for index in range(20)]).plot()
