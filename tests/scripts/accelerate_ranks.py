"""One rank of Accelerate loops, with and without gathering."""

import itertools
import warnings

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from accelerate.data_loader import prepare_data_loader
from torch.utils.data import DataLoader, IterableDataset, TensorDataset

import cmdl
from cmdl.torch import ConfusionMatrixMetric
from tests.adapters.torch.loading import Numbered, assert_whole, padding, sorting

warnings.simplefilter("error", cmdl.CmdlWarning)
accelerator = Accelerator(cpu=True)
assert accelerator.num_processes > 1


class Stream(IterableDataset):
    def __init__(self, data):
        self.data = data

    def __iter__(self):
        return iter(plain(self.data))


def plain(data):
    return TensorDataset(torch.from_numpy(data.logits), torch.from_numpy(data.truth))


def prepared(loader, **options):
    return prepare_data_loader(loader, accelerator.device, put_on_device=True, **options)


def own(batch):
    return batch[:2]


def gathered(batch):
    return accelerator.gather_for_metrics(tuple(batch[:2]))


def gathered_labels(batch):
    return accelerator.gather_for_metrics((batch[0].argmax(1), batch[1]))


def gathered_with_duplicates(batch):
    return accelerator.gather(tuple(batch[:2]))


def counted(loader, arguments, is_told):
    metric = ConfusionMatrixMetric(3, keep_predictions=True)
    for batch in metric.unpadded(loader) if is_told else loader:
        metric.update(*arguments(batch))
    return metric.matrix()


def every_way():
    ways = own, gathered, gathered_labels, gathered_with_duplicates
    for size, way, is_told in itertools.product([101, 96, 24, 21, 8, 3], ways, [True, False]):
        data = Numbered(size)
        loaders = [
            accelerator.prepare(DataLoader(plain(data), 8)),
            accelerator.prepare(DataLoader(plain(data), 8, shuffle=True)),
            prepared(DataLoader(data, 8, collate_fn=padding)),
            prepared(DataLoader(plain(data), 8), split_batches=True),
            accelerator.prepare(DataLoader(Stream(data), 8)),
        ]
        for number, loader in enumerate(loaders):
            print(size, way.__name__, is_told, number)
            assert_whole(counted(loader, way, is_told), data)


def awkward_loaders():
    data = Numbered(101)
    for is_told in True, False:
        assert_whole(counted(prepared(DataLoader(data, 8, collate_fn=sorting)), own, is_told), data)
        uneven = prepared(DataLoader(plain(data), 8), even_batches=False)
        assert_whole(counted(uneven, own, is_told), data)
        with pytest.raises(cmdl.CmdlError, match="even_batches"):
            counted(prepared(DataLoader(data, 8, collate_fn=sorting)), gathered, is_told)
        for way in own, gathered:
            with pytest.raises(cmdl.CmdlError, match="dispatch_batches"):
                counted(prepared(DataLoader(Stream(data), 8), dispatch_batches=False), way, is_told)


def flattened_tokens():
    tokens = torch.arange(21 * 5).view(21, 5) ** 2 // 7 % 3
    loader = accelerator.prepare(DataLoader(TensorDataset(tokens), 8))

    def flattened(batch):
        return batch[0].flatten(), batch[0].flatten()

    def gathered_and_filtered(batch):
        labels = accelerator.gather_for_metrics(batch[0])
        return labels[labels > 0], labels[labels > 0]

    expected = tokens.flatten().bincount().numpy()
    assert np.array_equal(counted(loader, flattened, True).tp, expected)
    assert np.array_equal(counted(loader, gathered_and_filtered, False).tp[1:], expected[1:])
    with pytest.raises(cmdl.CmdlError, match="unpadded"):
        counted(loader, flattened, False)


def gathered_first_and_counted_elsewhere():
    data = Numbered(101)
    on_one_rank, at_the_end = ConfusionMatrixMetric(3), ConfusionMatrixMetric(3)
    alone = ConfusionMatrixMetric(3, sync_on_compute=False)
    batches = []
    for batch in accelerator.prepare(DataLoader(plain(data), 8)):
        batches.append(gathered(batch))
        alone.update(*batches[-1])
        if accelerator.is_main_process:
            on_one_rank.update(*batches[-1])
    at_the_end.update(*map(torch.cat, zip(*batches, strict=True)))
    for metric in on_one_rank, at_the_end, alone:
        assert_whole(metric.matrix(), data)


def an_unprepared_loader_inside_a_prepared_one():
    data = Numbered(21)
    for _ in accelerator.prepare(DataLoader(plain(Numbered(37)), 8)):
        assert_whole(counted(DataLoader(plain(data), 8), own, is_told=False), data)


every_way()
an_unprepared_loader_inside_a_prepared_one()
awkward_loaders()
flattened_tokens()
gathered_first_and_counted_elsewhere()
accelerator.wait_for_everyone()
accelerator.end_training()
