"""One rank of Lightning jobs, in a process group that has been started."""

import math

import numpy as np
import pytest
import torch
from lightning import Fabric
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.strategies import ModelParallelStrategy
from torch.utils.data import DataLoader

import cmdl
from cmdl.lightning import ConfusionMatrixCallback
from cmdl.torch import ConfusionMatrixMetric
from tests.adapters.lightning.models import Echo, FetchesForItself, LogsItself, loader, trainer
from tests.adapters.torch.loading import Numbered, assert_whole, padding, sorting

DATA = Numbered(101)
TRUTH, LOGITS = DATA.truth, DATA.logits
ACCURACY = pytest.approx(DATA.expected.trace() / 101)


class ReadsOnRankZero(Echo):
    def on_validation_epoch_end(self):
        if self.global_rank == 0 and not self.trainer.sanity_checking:
            assert_whole(self.confusion.matrix(), DATA)


class OnTheFirstLoader(Echo):
    def training_step(self, batch):
        return super().training_step(batch["a"])


class Parallel(LogsItself):
    def configure_model(self):
        self.weight.requires_grad_(False)


def fitting_and_resuming(ddp, ranks):
    callback = ConfusionMatrixCallback("lightning")
    options = {"keep_predictions": True, "top_k": 2}
    saver = ModelCheckpoint("saved", "{step}", every_n_train_steps=2, save_top_k=-1)
    fitter = ddp(callback, saver, max_epochs=2, enable_checkpointing=True)
    module = ReadsOnRankZero(phases=("train", "val"), **options)
    fitter.fit(module, loader(TRUTH, LOGITS, shuffle=True), loader(TRUTH, LOGITS))
    for matrix in *callback.run["val"], *callback.run["train"]:
        assert_whole(matrix, DATA)
        assert matrix.result.inputs.places is not None
    assert fitter.callback_metrics["val_accuracy"] == ACCURACY

    callback = ConfusionMatrixCallback()
    module = Echo(phases=("train",), **options)
    ddp(callback).fit(module, loader(TRUTH, LOGITS), ckpt_path="saved/step=2.ckpt")
    resumed = callback.run["train"][0]  # Lightning loads the first batches again, all of them full
    assert resumed.total == len(resumed.predictions) == math.ceil(101 / (8 * ranks)) * 8 * ranks


def evaluating(ddp, ranks):
    callback = ConfusionMatrixCallback(verbose=False)

    def tested(batches, module=None, **options):
        ddp(callback, **options).test(module or Echo(keep_predictions=True), batches, verbose=False)
        return callback.run["test"][-1]

    assert tested(loader(TRUTH, LOGITS), limit_test_batches=2).total == 16 * ranks
    assert tested(loader(TRUTH[:1], LOGITS[:1])).total == 1
    assert_whole(tested(loader(TRUTH, LOGITS), use_distributed_sampler=False), DATA)
    assert_whole(tested(DataLoader(DATA, 8, collate_fn=sorting)), DATA)
    assert_whole(tested(DataLoader(DATA, 8, sampler=range(100, -1, -1), collate_fn=padding)), DATA)
    assert_whole(tested(loader(TRUTH, LOGITS), FetchesForItself()), DATA)
    with pytest.raises(cmdl.CmdlError, match="out of range"):
        tested(loader(np.r_[TRUTH[:-1], 3], LOGITS))
    torch.manual_seed(torch.distributed.get_rank())
    with pytest.raises(cmdl.CmdlError, match="same counts"):
        tested(loader(TRUTH, LOGITS, shuffle=True), use_distributed_sampler=False)

    for batches in loader(TRUTH, LOGITS), DataLoader(DATA, 8, collate_fn=sorting):
        (logged,) = ddp().validate(LogsItself(), batches, verbose=False)
        assert logged["val_own_accuracy"] == ACCURACY


def combined_loaders(ddp):
    callback = ConfusionMatrixCallback(verbose=False)
    two_loaders = {"a": loader(TRUTH, LOGITS), "b": loader(TRUTH, LOGITS)}
    ddp(callback).fit(OnTheFirstLoader(), two_loaders, loader(TRUTH, LOGITS))
    assert_whole(callback.run["val"][-1], DATA)
    with pytest.raises(cmdl.CmdlError, match="drop_last"):
        ddp(callback).fit(OnTheFirstLoader(phases=("train",)), two_loaders)


def tensor_parallel(ranks):
    for callbacks in [], [ConfusionMatrixCallback(verbose=False)]:
        strategy = ModelParallelStrategy(data_parallel_size=1, tensor_parallel_size=ranks)
        module = Parallel(keep_predictions=True)
        tester = trainer(*callbacks, strategy=strategy, devices=ranks)
        (logged,) = tester.test(module, loader(TRUTH, LOGITS), verbose=False)
        assert logged["test_own_accuracy"] == ACCURACY
    assert_whole(callbacks[0].run["test"][-1], DATA)


def fabric(ranks):
    launcher = Fabric(accelerator="cpu", strategy="ddp", devices=ranks)
    launcher.launch()
    batches = launcher.setup_dataloaders(DataLoader(DATA, 8, collate_fn=sorting))
    told, untold = ConfusionMatrixMetric(3), ConfusionMatrixMetric(3)
    for metric, loop in (told, told.unpadded(batches)), (untold, batches):
        for batch in loop:
            metric.update(*batch[:2])
        assert_whole(metric.matrix(), DATA)


def run(ranks):
    def ddp(*callbacks, **options):
        return trainer(*callbacks, strategy="ddp", devices=ranks, **options)

    fitting_and_resuming(ddp, ranks)
    evaluating(ddp, ranks)
    combined_loaders(ddp)
    fabric(ranks)
    tensor_parallel(ranks)
