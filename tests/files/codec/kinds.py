"""One matrix of each kind that the format has to hold."""

import dataclasses

import numpy as np

from cmdl import ConfusionMatrix, MultilabelConfusionMatrix

TRUTH = [0, 1, 2, 1, 0, 2]
SCORES = np.array([[8, 1, 1], [2, 7, 1], [1, 6, 3], [3, 4, 3], [1, 2, 7], [0, 1, 9]]) / 10
WEIGHTS = [1, 2, 0.5, 1, 1.5, 3]


def counted(cm, *batch, **columns):
    cm.update(*batch, **columns)
    return cm


def plain():
    return ConfusionMatrix.from_counts([[50, 10], [5, 100]], classes=["no", "yes"])


def everything():
    options = {"top_k": 2, "curves": True, "from_logits": False, "keep_predictions": True}
    cm = ConfusionMatrix(["a", "ü", "c"], costs=1 - np.eye(3), background="c", **options)
    slices = {"site/ä": list("nnnsss"), "age": [1, 2, 1, 2, 1, 2]}
    ids = ["one", "two", 3, "4", "x" * 40, "\U0001f600"]
    return counted(cm, TRUTH, SCORES, WEIGHTS, ids=ids, clusters=[7, 7, 8, 8, 9, 9], slices=slices)


def two_classes():
    options = {"curves": True, "from_logits": False, "keep_predictions": True, "threshold": 0.25}
    cm = ConfusionMatrix([False, True], positive=False, **options)
    return counted(cm, np.array(TRUTH) > 0, SCORES[:, 1], ids=np.arange(6) + 2**60)


def groups():
    cm = ConfusionMatrix(3, unknown="unanswered")
    columns = {"clusters": list("ppqqrr"), "slices": {"site": list("nnnsss")}}
    return counted(cm, TRUTH, [0, 1, 9, 1, 2, 2], WEIGHTS, **columns)


def images():
    cm = ConfusionMatrix(3, per_input=True, ignore_index=255)
    return counted(cm, [[0, 1, 255], [2, 2, 1]], [[0, 2, 2], [2, 2, 1]], ids=["left", "right"])


def entities():
    cm = ConfusionMatrix(["O", "B-PER", "I-PER", "B-LOC"], scheme="IOB2", strict=True)
    truth = [["B-PER", "I-PER", "O"], ["B-LOC", "B-PER"]]
    return counted(cm, truth, [["B-PER", "O", "O"], ["B-LOC", "B-LOC"]])


def tags():
    cm = MultilabelConfusionMatrix(3, from_logits=False, threshold=[0.15, 0.5, 0.8])
    return counted(cm, np.eye(3, dtype=int)[TRUTH], SCORES)


def kept_tags():
    options = {"curves": True, "from_logits": False, "keep_predictions": True}
    cm = MultilabelConfusionMatrix(3, costs=np.ones((3, 2, 2)), **options)
    return counted(cm, np.eye(3, dtype=int)[TRUTH], SCORES, WEIGHTS)


def empty():
    return ConfusionMatrix(3, keep_predictions=True, per_input=True)


KINDS = [plain, everything, two_classes, groups, images, entities, tags, kept_tags, empty]


def contents(value):
    """A result as nested built-in values, with the type of every array."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind, value.shape, repr(value.tolist())
    if dataclasses.is_dataclass(value):
        return {
            each.name: contents(getattr(value, each.name)) for each in dataclasses.fields(value)
        }
    if isinstance(value, dict):
        return {name: contents(part) for name, part in value.items()}
    if isinstance(value, tuple):
        return [contents(part) for part in value]
    return type(value), value
