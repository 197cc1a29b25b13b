"""Modules that were written for a `MetricCollection` log the same with cmdl's."""

import lightning
import pytest
import torch
from lightning.pytorch.loggers import CSVLogger

from cmdl.lightning import ConfusionMatrixCallback
from cmdl.torch import ConfusionMatrixMetric
from tests.adapters.lightning.models import loader, trainer
from tests.adapters.torch.test_scores import NAMES, theirs
from tests.helpers import classified

TRAIN, VAL = loader(*classified(40, 3), 10), loader(*classified(21, 3, seed=1))


class LogsValues(lightning.LightningModule):
    def __init__(self, metrics):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.train_metrics = metrics.clone(prefix="train_")
        self.val_metrics = metrics.clone(prefix="val_")

    def training_step(self, batch):
        self.log_dict(self.train_metrics(*batch))
        return self.weight.sum()

    def validation_step(self, batch):
        self.val_metrics.update(*batch)

    def on_validation_epoch_end(self):
        self.log_dict(self.val_metrics.compute())
        self.val_metrics.reset()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


class LogsObjects(LogsValues):
    def training_step(self, batch):
        self.train_metrics(*batch)
        self.log_dict(self.train_metrics, on_step=True, on_epoch=True)
        return self.weight.sum()

    def validation_step(self, batch):
        self.val_metrics.update(*batch)
        self.log_dict(self.val_metrics)

    def on_validation_epoch_end(self):
        pass


class Rows(CSVLogger):
    def __init__(self):
        super().__init__("rows")
        self.logged = {}

    def log_metrics(self, metrics, step=None):
        self.logged |= {(key, step): value for key, value in metrics.items()}


def logged(module, *callbacks):
    rows = Rows()
    trainer(*callbacks, max_epochs=2, logger=rows, log_every_n_steps=1).fit(module, TRAIN, VAL)
    return rows.logged


@pytest.mark.parametrize("kind", [LogsValues, LogsObjects])
def test_only_the_constructor_changes(kind):
    expected = logged(kind(theirs()))
    assert logged(kind(ConfusionMatrixMetric(3).scores(NAMES))) == pytest.approx(expected)

    callback = ConfusionMatrixCallback(verbose=False)
    with_callback = logged(kind(ConfusionMatrixMetric(3).scores(NAMES)), callback)
    assert {key: with_callback[key] for key in expected} == pytest.approx(expected)
    totals = {split: [each.total for each in matrices] for split, matrices in callback.run.items()}
    assert totals == {"train": [40, 40], "val": [21, 21]}


def test_a_score_of_an_updated_matrix_can_be_logged_per_step():
    class LogsScores(LogsValues):
        def training_step(self, batch):
            self.confusion.update(*batch)
            for key, name in NAMES.items():
                self.log(f"train_{key}", self.confusion.score(name))
            return self.weight.sum()

    module = LogsScores(theirs())
    module.confusion = ConfusionMatrixMetric(3)
    assert logged(module) == pytest.approx(logged(LogsValues(theirs())))
