"""What a metric adds to a Lightning validation."""

import itertools
import logging
import statistics
import time
import warnings

import lightning
import torch
import torchmetrics.classification as tm
from torchmetrics import MetricCollection

from benchmarks.timing import at_least, duration, row, table
from cmdl.lightning import ConfusionMatrixCallback
from cmdl.torch import ConfusionMatrixMetric

BATCHES, BATCH, ROUNDS = 391, 128, 21  # 50,000 samples


class Model(lightning.LightningModule):
    def __init__(self, net, metric):
        super().__init__()
        self.net, self.metric = net, metric

    def training_step(self, batch):
        return self.net(batch[0]).sum() * 0

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0)

    def validation_step(self, batch):
        logits = self.net(batch[0])
        if self.metric is not None:
            self.metric.update(logits, batch[1])

    def on_validation_epoch_end(self):
        if isinstance(self.metric, MetricCollection):
            results = self.metric.compute()
            self.counts = results.pop("MulticlassConfusionMatrix")
            self.log_dict(results)
            self.metric.reset()


def collection(classes, **options):
    kinds = [tm.MulticlassConfusionMatrix, tm.MulticlassPrecision, tm.MulticlassRecall]
    kinds += [tm.MulticlassF1Score, tm.MulticlassAccuracy]
    return MetricCollection([kind(classes, **options) for kind in kinds])


def run(device):
    logging.disable(logging.INFO)
    warnings.filterwarnings("ignore", module="lightning")
    columns = "no metric", "cmdl adds", "torchmetrics adds", "ratio", "target", "ratio, unchecked"
    table("Lightning validation of 50,000 samples", "classes", *columns)
    for classes, call in itertools.product([10, 1000], ["fit", "validate"]):
        measure(classes, call, device)


def measure(classes, call, device):
    data = [(torch.randn(BATCH, 64), torch.randint(classes, (BATCH,))) for _ in range(BATCHES)]
    loader, net = torch.utils.data.DataLoader(data, None), torch.nn.Linear(64, classes)
    callback = ConfusionMatrixCallback(verbose=False)
    setups = [
        (Model(net, None), []),
        (Model(net, ConfusionMatrixMetric(classes)), [callback]),
        (Model(net, collection(classes)), []),
        (Model(net, collection(classes, validate_args=False)), []),
    ]
    quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
    quiet |= {"max_epochs": 1, "limit_train_batches": 1, "num_sanity_val_steps": 0}
    quiet |= {"enable_model_summary": False}

    def seconds(model, callbacks):
        trainer = lightning.Trainer(
            accelerator=device.type, devices=1, callbacks=callbacks, **quiet
        )
        start = time.perf_counter()
        if call == "fit":
            trainer.fit(model, loader, loader)
        else:
            trainer.validate(model, loader, verbose=False)
        return time.perf_counter() - start

    rounds = [[seconds(*setup) for setup in setups] for _ in range(ROUNDS)]
    assert (callback.run["val"][-1].counts == setups[2][0].counts.cpu().numpy()).all()
    ours, theirs, unchecked = (statistics.median(r[at] - r[0] for r in rounds) for at in (1, 2, 3))
    times = map(duration, (statistics.median(r[0] for r in rounds), ours, theirs))
    row(
        f"{classes:,}, in `{call}`",
        *times,
        *at_least(theirs / ours, 5),
        at_least(unchecked / ours, None)[0],
    )
