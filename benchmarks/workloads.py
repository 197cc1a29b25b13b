"""The batches of the update benchmark."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch

from benchmarks import update_peers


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


def masks(size, classes, side, dtype=torch.int64):
    """Smooth label maps, whose predicted borders are a few pixels off."""

    def make():
        patches = torch.randint(classes, (size, 1, 12, 12)).float()
        target = torch.nn.functional.interpolate(patches, (side, side))[:, 0].to(dtype)
        return target.roll((3, 5), (1, 2)), target

    return make


def blobs(size, classes, side, dtype=torch.int64):
    """Label maps with curved borders, as a segmentation network's upsampled scores give."""

    def winners(coarse):
        return torch.nn.functional.interpolate(coarse, (side, side), mode="bicubic").argmax(1)

    def make():
        coarse = torch.randn(size, classes, 6, 6)
        noisy = coarse + 0.25 * torch.randn_like(coarse)
        return winners(noisy).to(dtype), winners(coarse).to(dtype)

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


@dataclass
class Workload:
    name: str
    classes: int
    make: Callable
    target: float | None = 2
    peers: Callable = update_peers.for_scores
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
IGNORING = {"peers": update_peers.ignoring, "options": {"ignore_index": -100}}
CURVES = {"peers": update_peers.curves, "options": {"curves": True, **DECLARED}, "tolerance": 0.01}
TOP_5 = {"peers": update_peers.top_5, "options": {"top_k": 5}, "score": "top_5_accuracy"}
MULTILABEL = {"peers": update_peers.multilabel, "options": {"multilabel": True, **DECLARED}}

MAIN = [
    of_scores(128, 10),
    of_scores(4096, 10),
    of_scores(256, 100, 3),
    of_scores(256, 1000, 15),
    of_scores(256, 10_000, 1000),
    Workload("2 × 19 × 512 × 512", 19, SEGMENTS, 10, update_peers.for_grids),
    Workload("256 labels", 10, labels(256), 2, update_peers.for_labels),
    Workload("1,000,000 labels, default peers", 10, labels(10**6), 15, update_peers.with_defaults),
    Workload("1,000,000 labels", 10, labels(10**6), 1.2, update_peers.for_labels),
]
VARIANTS = [
    *(of_scores(n, c) for n, c in [(32, 3), (1024, 2), (1024, 32), (2048, 64), (65_536, 5)]),
    *(of_scores(n, c) for n, c in [(700, 62), (3000, 27), (512, 300)]),
    of_scores(256, 100, 3, ", log-probabilities", log_softmax),
    Workload("16 × 21 × 32 × 32", 21, scores(16, 21, 32, 32), 2, update_peers.for_grids),
    Workload("4,096 labels", 10, labels(4096), 2, update_peers.for_labels),
    Workload("50,000 labels", 10, labels(50_000), 1.2, update_peers.for_labels),
    Workload("256 binary scores", 2, probabilities(256), 2, update_peers.binary, DECLARED),
    Workload("100,000 binary scores", 2, probabilities(100_000), 2, update_peers.binary, DECLARED),
    of_scores(128, 10, note=", float16", dtype=torch.float16),
    of_scores(256, 1000, note=", bfloat16", dtype=torch.bfloat16),
    of_scores(128, 10, note=", ignore_index", change=padded, **IGNORING),
    Workload("2 × 19 × 512 × 512, ignore_index", 19, changed(SEGMENTS, padded), **IGNORING),
    of_scores(4096, 10, note=", not contiguous", change=strided),
    of_scores(128, 10, None, ", weights (peers without)", weighted),
    of_scores(128, 10, note=", forward", call="forward", peers=update_peers.called),
    of_scores(256, 1000, note=", forward", call="forward", peers=update_peers.called),
    of_scores(128, 10, note=", core", call="core"),
    of_scores(128, 10, note=", core, ignore_index", call="core", change=padded, **IGNORING),
    of_scores(256, 32, note=", core", call="core"),
    of_scores(256, 100, note=", core", call="core"),
    of_scores(256, 1000, note=", core", call="core"),
    Workload("256 labels, core", 10, labels(256), 2, update_peers.for_labels, call="core"),
    Workload("4,096 labels, core", 10, labels(4096), 2, update_peers.for_labels, call="core"),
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


def drawn(rng, smallest=False):
    """Sizes that no code was tuned for, by the title of their table."""

    def between(low, high):
        if smallest:
            return low
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    def of_labels(size, classes, target, peers):
        name = f"{size:,} labels of {classes}"
        return Workload(name, classes, labels(size, classes), target, peers)

    def of_masks(target, peers, dtype=torch.int64, shapes=masks, **rest):
        size, classes, side = between(2, 4), between(4, 24), between(160, 400)
        name = f"{size} {shapes.__name__} of {side} × {side}, {classes} classes, {str(dtype)[6:]}"
        return Workload(name, classes, shapes(size, classes, side, dtype), target, peers, **rest)

    size, classes, side = between(2, 4), between(4, 24), between(100, 260)
    grid = f"{size} × {classes} × {side} × {side}", classes, scores(size, classes, side, side)
    rows, width = between(32, 1000), between(5, 300)
    tags = f"{rows:,} × {width} multilabel", width, probabilities(rows, width)
    by_image = {"options": {"per_input": True}, "tolerance": 0.02}
    return {
        "Sizes drawn at random": [
            of_scores(between(16, 512), between(2, 30)),
            of_scores(between(1000, 20_000), between(10, 100), 3),
            of_scores(between(64, 512), between(200, 1500), 3),
            of_labels(between(100, 5000), between(2, 50), 2, update_peers.for_labels),
            of_labels(between(10**5, 10**6), between(2, 50), 1.2, update_peers.for_labels),
            Workload(*grid, 2, update_peers.for_grids),
            Workload(*tags, **MULTILABEL),
        ],
        "Against hotcoco": [
            of_labels(between(10**5, 10**6), between(2, 50), 1, update_peers.hotcoco),
            of_masks(2, update_peers.hotcoco),
            of_masks(2, update_peers.hotcoco, torch.uint8),
            of_masks(2, update_peers.hotcoco, shapes=blobs),
            of_masks(2, update_peers.hotcoco, torch.uint8, blobs),
        ],
        "Dice of each image": [
            of_masks(10, update_peers.dice, **by_image),
            Workload(*grid, 10, update_peers.dice, **by_image),
        ],
    }
