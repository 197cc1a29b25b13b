"""Lightning modules whose input is their own prediction."""

import lightning
import torch
from torch.utils.data import DataLoader, TensorDataset

from cmdl.torch import ConfusionMatrixMetric

QUIET = {
    "accelerator": "cpu",
    "logger": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "enable_checkpointing": False,
}


class Steps:
    """Updates one metric in each of the `phases`."""

    def __init__(self, classes=3, phases=("val", "test"), **options):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.confusion = ConfusionMatrixMetric(classes, **options)
        self.phases = phases

    def count(self, phase, batch):
        if phase in self.phases:
            has_weights = len(batch) == 3
            self.confusion.update(*(batch if has_weights else batch[:2]))

    def training_step(self, batch):
        self.count("train", batch)
        return self.weight.sum()

    def validation_step(self, batch, batch_idx, dataloader_idx=0):
        self.count("val", batch)

    def test_step(self, batch, batch_idx, dataloader_idx=0):
        self.count("test", batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


class Echo(Steps, lightning.LightningModule):
    pass


class LogsItself(Echo):
    def count(self, phase, batch):
        super().count(phase, batch)
        if phase in self.phases:
            for name in "accuracy", "macro_f1":
                self.log(
                    f"{phase}_own_{name}", self.confusion.score(name), on_step=False, on_epoch=True
                )


class FetchesForItself(Echo):
    def validation_step(self, dataloader_iter):
        self.count("val", next(dataloader_iter)[0])

    def test_step(self, dataloader_iter):
        self.count("test", next(dataloader_iter)[0])


def trainer(*callbacks, **options):
    return lightning.Trainer(callbacks=list(callbacks), **(QUIET | {"max_epochs": 1} | options))


def dataset(truth, pred):
    return TensorDataset(torch.as_tensor(pred), torch.as_tensor(truth))


def loader(truth, pred, batch_size=8, **options):
    return DataLoader(dataset(truth, pred), batch_size, **options)
