"""One rank of a torch.distributed job with plain loops, and then with Lightning."""

import warnings
from datetime import timedelta

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.utils.data import DataLoader, DistributedSampler
from tqdm import tqdm

import cmdl
from cmdl.torch import ConfusionMatrixMetric, UnpaddedSampler
from tests.adapters.torch.interfaces import for_torch
from tests.adapters.torch.loading import Numbered, assert_whole, padding, sorting
from tests.cases import CASES, INPUT_CASES
from tests.helpers import classified

warnings.simplefilter("error", cmdl.CmdlWarning)
dist.init_process_group("gloo", timeout=timedelta(seconds=120))
RANK, RANKS = dist.get_rank(), dist.get_world_size()
DATA = Numbered(101)
LOGITS, TRUTH = torch.from_numpy(DATA.logits), torch.from_numpy(DATA.truth)


def loader(batch_size=8, sampler=DistributedSampler, collate=padding, **options):
    return DataLoader(DATA, batch_size, sampler=sampler(DATA, **options), collate_fn=collate)


def every_case():
    """Most have few samples, so some rank gets no batch, and a fault is on one rank only."""
    for case in CASES + INPUT_CASES:
        if "do not fit" in (case.error or ""):
            continue  # a wrong shape raises at once, on the rank that has it
        batches = case.batches(1)
        metric = ConfusionMatrixMetric(case.classes, **for_torch(batches, case.options))
        rows = range(len(batches[0][0]))
        for own in metric.unpadded(DataLoader(rows, 10**6, sampler=UnpaddedSampler(rows))):
            truth, pred, *weight = (torch.from_numpy(part[own.numpy()]) for part in batches[0])
            metric.update(pred, truth, *weight)
        case.check_result(metric.matrix)


def tensors_collected_in_a_loop():
    def count_afterwards(batches):
        metric = ConfusionMatrixMetric(3)
        for logits, truth, *_ in list(batches):
            metric.update(logits, truth)
        return metric.matrix()

    with pytest.raises(cmdl.CmdlError, match="inside the loop"):
        count_afterwards(loader())
    assert count_afterwards(loader(sampler=UnpaddedSampler)).total == len(DATA)


def unpadded_loops():
    for batch_size, shuffle in (8, False), (1, True), (50, True), (200, False):
        metric = ConfusionMatrixMetric(3, keep_predictions=True)
        batches = loader(batch_size, shuffle=shuffle)
        batches.sampler.set_epoch(3)
        for batch in metric.unpadded(batches):
            metric.update(*batch[:2])
        if RANK == 0:
            assert_whole(metric.matrix(), DATA)
            assert metric.matrix().result.inputs.places is not None
    cmdl.Run("plain").record("val", metric.matrix())

    wrappers = [lambda x: tqdm(x, disable=True), lambda x: (batch for batch in x), iter]
    for wrap in wrappers:
        first, second = (ConfusionMatrixMetric(3, keep_predictions=True) for _ in range(2))
        for batch in first.unpadded(wrap(loader(collate=sorting))):
            first.update(*batch[:2])
            second.update(*batch[:2])
        assert_whole(first.matrix(), DATA)
        assert_whole(second.matrix(), DATA)

    for batches, repeats in (loader(), 2), (list(loader()), 1):
        metric = ConfusionMatrixMetric(3)
        for logits, truth, *_ in metric.unpadded(batches):
            metric.update(logits.repeat(repeats, 1), truth.repeat(repeats))
        with pytest.raises(cmdl.CmdlError, match="UnpaddedSampler"):
            metric.compute()


def plain_loops():
    """The metric is told nothing of the loader."""
    metric = ConfusionMatrixMetric(3, keep_predictions=True)
    whole = DataLoader(DATA, 8, collate_fn=padding)
    for outer in loader(40):  # as in a validation in the middle of a training epoch
        for batches in loader(), loader(collate=sorting), loader(sampler=UnpaddedSampler), whole:
            metric.reset()
            for batch in batches:
                metric.update(*batch[:2])
            assert_whole(metric.matrix(), DATA)
        assert len(outer[0])

    def fetching_ahead(batches):
        held = next(batches)
        for batch in batches:
            yield held
            held = batch
        yield held

    metric.reset()
    for batch in fetching_ahead(iter(loader())):
        metric.update(*batch[:2])
    with pytest.raises(cmdl.CmdlError, match="UnpaddedSampler"):
        metric.compute()


def ranks_with_the_same_data():
    for preds in LOGITS, LOGITS.argmax(1):
        metric = ConfusionMatrixMetric(3)
        metric.update(preds, TRUTH)
        assert_whole(metric.matrix(), DATA)

    metric = ConfusionMatrixMetric(3)
    metric.update(TRUTH[:2], TRUTH[:2])
    with pytest.raises(cmdl.CmdlError, match="sync_on_compute=False"):
        metric.compute()
    metric.reset()
    zeros = torch.zeros(4 * RANKS, dtype=torch.long)
    for batch in DataLoader(zeros, 2, sampler=DistributedSampler(zeros)):
        metric.update(batch, batch)
    assert metric.matrix().total == 4 * RANKS

    metric.reset()
    metric.update(zeros[:2], zeros[:2])  # sorted data starts alike on every rank
    metric.update(torch.tensor([RANK]), zeros[:1])
    assert metric.matrix().total == 3 * RANKS

    mesh = init_device_mesh("cpu", (RANKS,))
    for placement in Replicate(), Shard(0), Shard(1):
        logits = distribute_tensor(LOGITS, mesh, [placement])
        of_truth = Shard(0) if placement.is_shard(0) else Replicate()
        for truth in TRUTH, distribute_tensor(TRUTH, mesh, [of_truth]):
            metric = ConfusionMatrixMetric(3)
            metric.update(logits, truth)
            metric.update(logits, truth)
            assert np.array_equal(metric.compute(), 2 * DATA.expected)


def a_checkpoint_that_every_rank_loads():
    saved = ConfusionMatrixMetric(3)
    saved.persistent(True)
    saved.update(LOGITS[:50], TRUTH[:50])
    metric = ConfusionMatrixMetric(3)
    metric.load_state_dict(saved.state_dict())
    metric.update(LOGITS[50 + RANK :: RANKS], TRUTH[50 + RANK :: RANKS])
    assert_whole(metric.matrix(), DATA)


def clusters_and_slices():
    index = np.arange(101)
    about = {"clusters": index // 4, "slices": {"site": np.array(["a", "b"])[index % 5 % 2]}}
    for options in {}, {"keep_predictions": True}:
        expected = cmdl.ConfusionMatrix(3, **options)
        expected.update(DATA.truth, DATA.logits, **about)
        metric = ConfusionMatrixMetric(3, **options)
        for logits, truth, rows, _ in metric.unpadded(loader(collate=sorting)):
            sites = about["slices"]["site"][rows.numpy()].tolist()
            metric.update(logits, truth, clusters=rows // 4, slices={"site": sites})
        assert np.array_equal(
            metric.matrix().by("site")["b"].counts, expected.by("site")["b"].counts
        )
        assert metric.matrix().interval("accuracy") == pytest.approx(expected.interval("accuracy"))


def large_tables_and_mixed_weights():
    for classes in 5, 21_841:
        metric, label = ConfusionMatrixMetric(classes), torch.tensor([classes - 1])
        metric.update(
            label.repeat(RANK + 1), label.repeat(RANK + 1), [0.5] * (RANK + 1) if RANK else None
        )
        assert metric.matrix().tp[-1] == 1 + 0.5 * sum(range(2, RANKS + 1))

    truth, logits = classified(30_000, 20, skill=0)
    options = {"curves": True, "from_logits": True}
    for weights in None, np.linspace(1, 2, len(truth)):
        expected = cmdl.ConfusionMatrix(20, **options)
        expected.update(truth, 6 * logits, weights)
        metric, own = ConfusionMatrixMetric(20, **options), slice(RANK, None, RANKS)
        metric.update(6 * logits[own], truth[own], None if weights is None else weights[own])
        ours, theirs = metric.matrix().result.tables["curves"], expected.result.tables["curves"]
        np.testing.assert_allclose(ours.dense(), theirs.dense())
        np.testing.assert_allclose(ours.squared_weights, theirs.squared_weights)


every_case()
tensors_collected_in_a_loop()
unpadded_loops()
plain_loops()
ranks_with_the_same_data()
a_checkpoint_that_every_rank_loads()
clusters_and_slices()
large_tables_and_mixed_weights()
if RANKS == 2:
    from tests.scripts import lightning_ranks

    lightning_ranks.run(RANKS)
dist.barrier()
dist.destroy_process_group()
