"""One rank of a torch.distributed job, with plain loops and with Lightning."""

import warnings
from datetime import timedelta

import numpy as np
import pytest
import torch
import torch.distributed as dist
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader, DistributedSampler

import cmdl
from cmdl.lightning import ConfusionMatrixCallback
from cmdl.torch import ConfusionMatrixMetric, UnpaddedSampler
from tests.cases import CASES, for_torch
from tests.helpers import classified, oracle
from tests.adapters.lightning.models import Echo, LogsItself, dataset, loader, trainer

warnings.simplefilter("error", cmdl.CmdlWarning)
dist.init_process_group("gloo", timeout=timedelta(seconds=60))
RANK, RANKS = dist.get_rank(), dist.get_world_size()
TRUTH, LOGITS = classified(101, 3)
EXPECTED, DATA = oracle(TRUTH, LOGITS.argmax(1), 3), dataset(TRUTH, LOGITS)


def assert_whole(matrix):
    assert np.array_equal(matrix.counts, EXPECTED)
    if matrix.spec.keep_predictions:
        assert np.array_equal(matrix.predictions.predicted, LOGITS.argmax(1))


def every_case():
    """Most have few samples, so some rank gets no batch, and a fault is on one rank only."""
    for case in CASES:
        if "do not fit" in (case.error or ""):
            continue  # a wrong shape raises at once, on the rank that has it
        batches = case.batches(1)
        metric = ConfusionMatrixMetric(case.classes, **for_torch(batches, case.options))
        truth, pred, *weight = (torch.from_numpy(part[RANK::RANKS]) for part in batches[0])
        if len(truth):
            metric.update(pred, truth, *weight)
        case.check_result(metric.matrix)


def plain_loops():
    for batch_size, shuffle in (8, False), (1, True), (50, True), (200, False):
        metric = ConfusionMatrixMetric(3, keep_predictions=True)
        sampler = DistributedSampler(DATA, shuffle=shuffle)
        sampler.set_epoch(3)
        for batch in metric.unpadded(DataLoader(DATA, batch_size, sampler=sampler)):
            metric.update(*batch)
        if RANK == 0:
            assert_whole(metric.matrix())
    cmdl.Run("plain").record("val", metric.matrix())

    metric = ConfusionMatrixMetric(3)
    for logits, truth in DataLoader(DATA, 8, sampler=UnpaddedSampler(DATA)):
        metric.update(logits.repeat(2, 1), truth.repeat(2))
    assert np.array_equal(metric.compute(), 2 * EXPECTED)
    metric.reset()
    for logits, truth in metric.unpadded(DataLoader(DATA, 8, sampler=DistributedSampler(DATA))):
        metric.update(logits.repeat(2, 1), truth.repeat(2))
    with pytest.raises(cmdl.CmdlError, match="UnpaddedSampler"):
        metric.compute()


def many_classes_and_mixed_weights():
    for classes in 5, 21_841:
        metric, label = ConfusionMatrixMetric(classes), torch.tensor([classes - 1])
        metric.update(label, label, torch.tensor([0.5]) if RANK else None)
        assert metric.matrix().tp[-1] == 1 + 0.5 * (RANKS - 1)


def ddp(*callbacks, **options):
    return trainer(*callbacks, strategy="ddp", devices=RANKS, **options)


class OnTheFirstLoader(Echo):
    def training_step(self, batch):
        return super().training_step(batch["a"])


def lightning():
    class ReadsOnRankZero(Echo):
        def on_validation_epoch_end(self):
            if self.global_rank == 0 and not self.trainer.sanity_checking:
                assert_whole(self.confusion.matrix())

    callback = ConfusionMatrixCallback("lightning")
    module = ReadsOnRankZero(phases=("train", "val"), keep_predictions=True, top_k=2)
    saver = ModelCheckpoint("saved", "{step}", every_n_train_steps=2, save_top_k=-1)
    fitter = ddp(callback, saver, max_epochs=2, enable_checkpointing=True)
    fitter.fit(module, loader(TRUTH, LOGITS, shuffle=True), loader(TRUTH, LOGITS))
    for matrix in *callback.run["val"], *callback.run["train"]:
        assert_whole(matrix)
    assert fitter.callback_metrics["val_accuracy"] == pytest.approx(EXPECTED.trace() / 101)

    callback = ConfusionMatrixCallback()
    module = Echo(phases=("train",), keep_predictions=True)
    ddp(callback).fit(module, loader(TRUTH, LOGITS), ckpt_path="saved/step=2.ckpt")
    resumed = callback.run["train"][0]  # Lightning loads the first batches again, all of them full
    assert resumed.total == len(resumed.predictions) == -(-101 // (8 * RANKS)) * 8 * RANKS

    ddp(callback, limit_test_batches=2).test(Echo(), loader(TRUTH, LOGITS))
    assert callback.run["test"][-1].total == 16 * RANKS
    ddp(callback).test(Echo(), loader(TRUTH[:1], LOGITS[:1]))
    assert callback.run["test"][-1].total == 1
    with pytest.raises(cmdl.CmdlError, match="out of range"):
        ddp(callback).test(Echo(), loader(np.r_[TRUTH[:-1], 3], LOGITS))
    with pytest.warns(cmdl.CmdlWarning, match="whole data set"):
        ddp(callback, use_distributed_sampler=False).test(Echo(), loader(TRUTH, LOGITS))

    two_loaders = {"a": loader(TRUTH, LOGITS), "b": loader(TRUTH, LOGITS)}
    ddp(callback).fit(OnTheFirstLoader(), two_loaders, loader(TRUTH, LOGITS))
    assert_whole(callback.run["val"][-1])
    with pytest.raises(cmdl.CmdlError, match="drop_last"):
        ddp(callback).fit(OnTheFirstLoader(phases=("train",)), two_loaders)

    (logged,) = ddp().validate(LogsItself(), loader(TRUTH, LOGITS))
    assert logged["val_own_accuracy"] == pytest.approx(EXPECTED.trace() / 101)


every_case()
plain_loops()
many_classes_and_mixed_weights()
lightning()
dist.barrier()
dist.destroy_process_group()
