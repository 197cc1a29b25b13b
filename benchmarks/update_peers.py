"""What other libraries count a batch with. Those that are not installed are left out."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import torchmetrics.classification as tm
from torchmetrics.segmentation import DiceScore

THRESHOLDS = 200  # the peers' bins; cmdl has over 3,000


class Peer(NamedTuple):
    update: Callable  # of the predictions and the truth
    compute: Callable


def _module(name):
    return import_module(name) if find_spec(name.partition(".")[0]) else None


def torchmetrics(kind, device, *arguments, call="update", **options):
    checked = kind(*arguments, **options).to(device)
    unchecked = kind(*arguments, validate_args=False, **options).to(device)
    metrics = {"torchmetrics": checked, "torchmetrics unchecked": unchecked}
    return {name: Peer(getattr(each, call), each.compute) for name, each in metrics.items()}


def torcheval(kind, device, *arguments):
    module = _module("torcheval.metrics")
    if module is None:
        return {}
    metric = getattr(module, kind)(*arguments, device=device)
    return {"torcheval": Peer(metric.update, metric.compute)}


def ignite(classes, device):
    module = _module("ignite.metrics")
    if module is None:
        return {}
    metric = module.ConfusionMatrix(classes, device=device)
    return {"ignite": Peer(lambda *batch: metric.update(batch), metric.compute)}


def hotcoco(classes, device):
    """It takes one two-dimensional mask at a time, on the CPU."""
    module = _module("hotcoco") if device.type == "cpu" else None
    if module is None:
        return {}
    counter = module.semantic.SemanticEval(classes, ignore_index=None)

    def update(preds, target):
        width = target.shape[-1]
        counter.update(target.numpy().reshape(-1, width), preds.numpy().reshape(-1, width))

    return {"hotcoco": Peer(update, lambda: np.asarray(counter.confusion()))}


def plain(classes, device, **options):
    return torchmetrics(tm.MulticlassConfusionMatrix, device, classes, **options)


def called(classes, device):
    return plain(classes, device, call="forward")


def ignoring(classes, device):
    return plain(classes, device, ignore_index=-100)


def for_labels(classes, device):
    return plain(classes, device) | torcheval("MulticlassConfusionMatrix", device, classes)


def with_defaults(classes, device):
    peers = for_labels(classes, device)
    return {name: peer for name, peer in peers.items() if "unchecked" not in name}


def for_scores(classes, device):
    return for_labels(classes, device) | ignite(classes, device)


def for_grids(classes, device):
    return plain(classes, device) | ignite(classes, device)


def binary(classes, device):
    others = torcheval("BinaryConfusionMatrix", device)
    return torchmetrics(tm.BinaryConfusionMatrix, device) | others


def top_5(classes, device):
    return torchmetrics(tm.MulticlassAccuracy, device, classes, top_k=5, average="micro")


def multilabel(classes, device):
    return torchmetrics(tm.MultilabelConfusionMatrix, device, classes)


def curves(classes, device):
    if classes == 2:
        return torchmetrics(tm.BinaryAUROC, device, thresholds=THRESHOLDS)
    return torchmetrics(tm.MulticlassAUROC, device, classes, thresholds=THRESHOLDS)


def dice(classes, device):
    """Both take labels, so with scores the argmax is part of their update."""

    def labels(preds):
        return preds.argmax(1) if preds.is_floating_point() else preds

    score = DiceScore(classes, average="macro", input_format="index").to(device)
    peers = {"torchmetrics": Peer(lambda x, y: score.update(labels(x), y), score.compute)}
    module = _module("monai.metrics")
    if module is not None:
        metric = module.DiceMetric(num_classes=classes)
        peers["MONAI"] = Peer(lambda x, y: metric(labels(x)[:, None], y[:, None]), metric.aggregate)
    return peers
