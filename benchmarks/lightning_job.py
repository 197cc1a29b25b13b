"""What cmdl adds to a Lightning validation, and to a whole `fit` with `log_dir`."""

import argparse
import logging
import random
import statistics
import tempfile
import time
import warnings

import lightning
import torch
import torchmetrics.classification as tm
from torch.utils.data import DataLoader
from torchmetrics import MetricCollection

from benchmarks.timing import at_least, at_most, duration, ratio, row, side_by_side, table
from cmdl.lightning import ConfusionMatrixCallback
from cmdl.torch import ConfusionMatrixMetric

FEATURES = 64
EPOCHS, EPOCH_SECONDS = 4, 1.0
QUIET = {
    "logger": False,
    "enable_progress_bar": False,
    "enable_checkpointing": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
}


class Model(lightning.LightningModule):
    def __init__(self, net, metric=None):
        super().__init__()
        self.net, self.metric = net, metric

    def training_step(self, batch):
        return torch.nn.functional.cross_entropy(self.net(batch[0]), batch[1])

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


def batches(count, size, classes):
    data = [(torch.randn(size, FEATURES), torch.randint(classes, (size,))) for _ in range(count)]
    return DataLoader(data, None)


def seconds(device, model, callbacks, train, val, **options):
    """Of one `fit`, its end included."""
    trainer = lightning.Trainer(
        accelerator=device.type, devices=1, callbacks=callbacks, **QUIET, **options
    )
    start = time.perf_counter()
    trainer.fit(model, train, val)
    return time.perf_counter() - start


def validation(classes, size, device, rounds):
    val, net = batches(50_000 // size, size, classes), torch.nn.Linear(FEATURES, classes)
    callback = ConfusionMatrixCallback(verbose=False)
    checked = Model(net, collection(classes))
    setups = [
        (Model(net), []),
        (Model(net, ConfusionMatrixMetric(classes)), [callback]),
        (checked, []),
        (Model(net, collection(classes, validate_args=False)), []),
    ]
    once = {"max_epochs": 1, "limit_train_batches": 1}
    times = [[seconds(device, *each, val, val, **once) for each in setups] for _ in range(rounds)]
    assert (callback.run["val"][-1].counts == checked.counts.cpu().numpy()).all()

    bare = statistics.median(each[0] for each in times)
    ours, theirs, unchecked = (
        max(statistics.median(each[column] - each[0] for each in times), 1e-4)
        for column in (1, 2, 3)
    )
    durations = map(duration, (bare, ours, theirs))
    name = f"{classes:,} classes, batches of {size}"
    row(name, *durations, *at_least(theirs / ours, 5), ratio(unchecked / ours))


def whole_fit(classes, device, rounds):
    """With `log_dir`, as in the README, against neither metric nor callback."""
    layers = torch.nn.Linear(FEATURES, 512), torch.nn.ReLU(), torch.nn.Linear(512, classes)
    net, val = torch.nn.Sequential(*layers), batches(40, 128, classes)
    trial = min(seconds(device, Model(net), [], val, val, max_epochs=2) for _ in range(2))
    train = batches(round(EPOCH_SECONDS * 2 * len(val) / trial), 128, classes)

    def fit(model, callbacks):
        return seconds(device, model, callbacks, train, val, max_epochs=EPOCHS)

    def with_cmdl():
        with tempfile.TemporaryDirectory() as log_dir:
            callback = ConfusionMatrixCallback(log_dir, verbose=False)
            return fit(Model(net, ConfusionMatrixMetric(classes)), [callback])

    bare, ours = side_by_side(lambda: fit(Model(net), []), with_cmdl, rounds)
    row(f"{classes:,} classes", duration(bare), duration(ours), *at_most(ours / bare, 1.05))


def run(device, is_thorough=True):
    logging.disable(logging.INFO)
    warnings.filterwarnings("ignore", module="lightning")
    few, many = random.randint(5, 40), random.randint(300, 1000)
    columns = "no metric", "cmdl adds", "torchmetrics adds", "ratio", "target", "ratio, unchecked"
    table("Lightning validation of 50,000 samples", "job", *columns)
    for classes in few, many:
        validation(classes, random.randint(100, 250), device, rounds=15 if is_thorough else 3)

    title = f"A Lightning `fit` of {EPOCHS} one-second epochs"
    table(title, "job", "no cmdl", "with `log_dir`", "ratio", "target")
    for classes in (few, many) if is_thorough else (few,):
        whole_fit(classes, device, rounds=6 if is_thorough else 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lightning_job", description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu", help="for example cuda")
    parser.add_argument("--all", action="store_true", help="more rounds, and many classes too")
    arguments = parser.parse_args()
    run(arguments.device, arguments.all)
