"""The batches of the update benchmark, and what each library is given to count them with."""

from collections.abc import Callable
from dataclasses import dataclass, field

import ignite.metrics as ignite
import torch
import torcheval.metrics as torcheval
import torchmetrics.classification as tm

THRESHOLDS = 200  # the peers' bins; cmdl has over 3,000


def scores(size, classes, *grid, dtype=torch.float32):
    """Logits of a model that is mostly right."""

    def make():
        target = torch.randint(classes, (size, *grid))
        logits = torch.randn(size, classes, *grid)
        logits.scatter_add_(1, target[:, None], torch.full((size, 1, *grid), 3.5))
        return logits.to(dtype), target

    return make


def labels(size, classes=10):
    def make():
        target = torch.randint(classes, (size,))
        return target.where(torch.rand(size) < 0.8, torch.randint(classes, (size,))), target

    return make


def probabilities(*shape):
    def make():
        target = torch.randint(2, shape)
        return torch.sigmoid(torch.randn(shape) + 3 * target - 1.5), target

    return make


def changed(make, change):
    return lambda: change(*make())


def padded(preds, target):
    return preds, target.where(torch.rand(target.shape) < 0.9, -100)


def strided(preds, target):
    return preds.T.contiguous().T, target.repeat_interleave(2)[::2]


def weighted(preds, target):
    return preds, target, torch.rand(len(target))


def softmax(preds, target):
    return preds.softmax(1), target


def log_softmax(preds, target):
    return preds.log_softmax(1), target


def checks_on_and_off(kind, *args, **options):
    return {
        "torchmetrics": kind(*args, **options),
        "torchmetrics unchecked": kind(*args, validate_args=False, **options),
    }


def torchmetrics_only(classes, device, **options):
    return checks_on_and_off(tm.MulticlassConfusionMatrix, classes, **options)


def label_peers(classes, device):
    others = {"torcheval": torcheval.MulticlassConfusionMatrix(classes, device=device)}
    return torchmetrics_only(classes, device) | others


def score_peers(classes, device):
    return label_peers(classes, device) | {"ignite": ignite.ConfusionMatrix(classes, device=device)}


def grid_peers(classes, device):
    others = {"ignite": ignite.ConfusionMatrix(classes, device=device)}
    return torchmetrics_only(classes, device) | others


def binary_peers(classes, device):
    others = {"torcheval": torcheval.BinaryConfusionMatrix(device=device)}
    return checks_on_and_off(tm.BinaryConfusionMatrix) | others


def ignoring_peers(classes, device):
    return torchmetrics_only(classes, device, ignore_index=-100)


def default_peers(classes, device):
    return {n: p for n, p in label_peers(classes, device).items() if "unchecked" not in n}


def top_k_peers(classes, device):
    return checks_on_and_off(tm.MulticlassAccuracy, classes, top_k=5, average="micro")


def multilabel_peers(classes, device):
    return checks_on_and_off(tm.MultilabelConfusionMatrix, classes)


def curve_peers(classes, device):
    if classes == 2:
        return checks_on_and_off(tm.BinaryAUROC, thresholds=THRESHOLDS)
    return checks_on_and_off(tm.MulticlassAUROC, classes, thresholds=THRESHOLDS)


@dataclass
class Workload:
    name: str
    classes: int
    make: Callable
    target: float | None = 2
    peers: Callable = score_peers
    options: dict = field(default_factory=dict)
    call: str = "update"  # or "forward", or "core"
    score: str | None = None  # what the peers compute, if not the matrix
    tolerance: float = 1e-6


def of_scores(size, classes, target=2, note="", change=None, dtype=torch.float32, **rest):
    make = scores(size, classes, dtype=dtype)
    name = f"{size:,} × {classes:,}{note}"
    return Workload(name, classes, changed(make, change) if change else make, target, **rest)


SEGMENTS = scores(2, 19, 512, 512)
DECLARED = {"from_logits": False}
IGNORING = {"peers": ignoring_peers, "options": {"ignore_index": -100}}
CURVES = {"peers": curve_peers, "options": {"curves": True, **DECLARED}, "tolerance": 0.01}
TOP_5 = {"peers": top_k_peers, "options": {"top_k": 5}, "score": "top_5_accuracy"}
MULTILABEL = {"peers": multilabel_peers, "options": {"multilabel": True, **DECLARED}}

MAIN = [
    of_scores(128, 10),
    of_scores(4096, 10),
    of_scores(256, 100, 3),
    of_scores(256, 1000, 15),
    of_scores(256, 10_000, 1000),
    Workload("2 × 19 × 512 × 512", 19, SEGMENTS, 10, grid_peers),
    Workload("256 labels", 10, labels(256), 2, label_peers),
    Workload("1,000,000 labels, default peers", 10, labels(10**6), 15, default_peers),
    Workload("1,000,000 labels", 10, labels(10**6), 1.2, label_peers),
]
VARIANTS = [
    *(of_scores(n, c) for n, c in [(32, 3), (1024, 2), (1024, 32), (2048, 64), (65_536, 5)]),
    *(of_scores(n, c) for n, c in [(700, 62), (3000, 27), (512, 300)]),
    of_scores(256, 100, 3, ", log-probabilities", log_softmax),
    Workload("16 × 21 × 32 × 32", 21, scores(16, 21, 32, 32), 2, grid_peers),
    Workload("4,096 labels", 10, labels(4096), 2, label_peers),
    Workload("50,000 labels", 10, labels(50_000), 1.2, label_peers),
    Workload("256 binary scores", 2, probabilities(256), 2, binary_peers, DECLARED),
    Workload("100,000 binary scores", 2, probabilities(100_000), 2, binary_peers, DECLARED),
    of_scores(128, 10, note=", float16", dtype=torch.float16),
    of_scores(256, 1000, note=", bfloat16", dtype=torch.bfloat16),
    of_scores(128, 10, note=", ignore_index", change=padded, **IGNORING),
    Workload("2 × 19 × 512 × 512, ignore_index", 19, changed(SEGMENTS, padded), **IGNORING),
    of_scores(4096, 10, note=", not contiguous", change=strided),
    of_scores(128, 10, None, ", weights (peers without)", weighted),
    of_scores(128, 10, note=", forward", call="forward", peers=torchmetrics_only),
    of_scores(256, 1000, note=", forward", call="forward", peers=torchmetrics_only),
    of_scores(128, 10, note=", core", call="core"),
    of_scores(128, 10, note=", core, ignore_index", call="core", change=padded, **IGNORING),
    of_scores(256, 32, note=", core", call="core"),
    of_scores(256, 100, note=", core", call="core"),
    of_scores(256, 1000, note=", core", call="core"),
    Workload("256 labels, core", 10, labels(256), 2, label_peers, call="core"),
    Workload("4,096 labels, core", 10, labels(4096), 2, label_peers, call="core"),
]
FEATURES = [
    of_scores(128, 10, note=", top-5", **TOP_5),
    of_scores(256, 1000, note=", top-5", **TOP_5),
    Workload("128 × 14 multilabel", 14, probabilities(128, 14), **MULTILABEL),
    Workload("1,024 × 200 multilabel", 200, probabilities(1024, 200), **MULTILABEL),
    Workload("256 binary, curves", 2, probabilities(256), 10, score="roc_auc", **CURVES),
    Workload("100,000 binary, curves", 2, probabilities(10**5), 10, score="roc_auc", **CURVES),
    of_scores(128, 10, 10, ", curves", softmax, score="macro_roc_auc", **CURVES),
    of_scores(1024, 50, 10, ", curves", softmax, score="macro_roc_auc", **CURVES),
]
