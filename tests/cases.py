"""Inputs that are easy to get wrong, with the right results. Each runs on every interface.

An interface is a function of (classes, batches, options) that returns a core matrix. A batch is
(truth, predictions) or (truth, predictions, weights), as NumPy arrays with the class axis last.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest

import cmdl
from cmdl.tables.result import Note
from tests import definitions
from tests.definitions import counts as oracle
from tests.definitions import expit, softmax
from tests.helpers import classified

NAN, INF = np.nan, np.inf


@dataclass
class Case:
    name: str
    classes: object
    truth: object
    pred: object
    counts: object = None
    scores: dict = field(default_factory=dict)
    error: str | None = None
    unanswered: list | None = None
    weight: object = None
    options: dict = field(default_factory=dict)
    also: Callable | None = None

    def batches(self, parts):
        columns = [self.truth, self.pred] + ([] if self.weight is None else [self.weight])
        arrays = [np.asarray(c, "float32") if _is_float_list(c) else np.asarray(c) for c in columns]
        return [
            b for b in zip(*(np.array_split(a, parts) for a in arrays), strict=True) if len(b[0])
        ]

    def check(self, count):
        for parts in 1, 2:
            self.check_result(
                lambda parts=parts: count(self.classes, self.batches(parts), dict(self.options))
            )

    def check_result(self, get_matrix):
        if self.error:
            with pytest.raises(cmdl.CmdlError, match=self.error):
                get_matrix()
            return
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            matrix = get_matrix()
        assert sum("NaN" in str(each.message) for each in caught) == bool(self.unanswered)
        if self.unanswered:
            assert matrix.unanswered.tolist() == self.unanswered
        if self.counts is not None:
            assert matrix.counts.dtype == ("int64" if self.weight is None else "float64")
            np.testing.assert_allclose(
                matrix.counts, self.counts, rtol=0 if self.weight is None else 1e-6
            )
        for name, expected in self.scores.items():
            binned = any(word in name for word in ("auc", "average_precision"))
            assert matrix.score(name) == pytest.approx(expected, abs=1e-3 if binned else 1e-6), name
        if self.also:
            self.also(matrix)


def _is_float_list(column):
    return isinstance(column, list) and np.asarray(column).dtype.kind == "f"


LOGITS, PROBABILITIES = {"from_logits": True}, {"from_logits": False}
rng = np.random.default_rng(1)
Y, SCORES = classified(40, 4)
SOFTMAX, WEIGHTS = softmax(SCORES), rng.random(40).astype("float32")
GRID_Y, GRID_SCORES = classified((4, 5, 6), 3)
GRID_WEIGHTS = np.array([1, 0.5, 0, 2], "float32")
WIDE_Y, WIDE_PRED = rng.integers(1000, size=(2, 300)).astype("uint16")
TAGS = (rng.random((30, 3)) < 0.4).astype("int64")
TAG_LOGITS = (rng.normal(size=(30, 3)) + 2 * TAGS - 1).astype("float32")
TAGGED = expit(TAG_LOGITS) > [0.3, 0.5, 0.8]
MANY_WEIGHTS = rng.random(200_000).astype("float32")
ALL_ZERO = np.zeros(len(MANY_WEIGHTS), "int64")


def kept_in_order(matrix):
    kept, counted = matrix.predictions, Y != 3
    assert kept.index.tolist() == np.flatnonzero(counted).tolist()
    assert kept.truth.tolist() == Y[counted].tolist()
    assert kept.predicted.tolist() == SCORES.argmax(1)[counted].tolist()
    np.testing.assert_allclose(kept.confidence, SOFTMAX.max(1)[counted], rtol=1e-5)


def kept_tags(matrix):
    assert matrix.predictions.predicted.tolist() == TAGGED.tolist()


def is_known_to_be_grouped(matrix):
    assert Note.GROUPED in matrix.result.notes


def curves_cut_at_a_third(matrix):
    expected = oracle(TAGS[:, 0], expit(TAG_LOGITS[:, 0]) > 0.333, 2)
    assert matrix.curves.at(0.333).counts.tolist() == expected.tolist()


CASES = [
    Case("logits inside [0, 1]", 2, [1, 0], [0.3, -2.0], [[1, 0], [0, 1]], options=LOGITS),
    Case(
        "probabilities a hair outside",
        2,
        [1, 0, 0, 1],
        [1.00001, -1e-5, 0.2, 0.4],
        [[2, 0], [1, 1]],
        options=PROBABILITIES,
    ),
    Case(
        "logits declared as probabilities",
        2,
        [1, 0],
        [1.5, 0.2],
        error="from_logits",
        options=PROBABILITIES,
    ),
    Case(
        "rows declared as probabilities",
        3,
        [1],
        [[2.0, -1, 0]],
        error="from_logits",
        options=PROBABILITIES,
    ),
    Case(
        "a NaN beside a stray probability",
        3,
        [0],
        [[NAN, 5, 0]],
        error="from_logits",
        options={"curves": True, **PROBABILITIES},
    ),
    Case("undeclared scores", 2, [1, 0], [0.9, 0.2], error="from_logits"),
    Case("undeclared 0 and 1", 2, [1, 0], [1.0, 1.0], [[0, 1], [0, 1]]),
    Case(
        "a score at the threshold",
        2,
        [1, 1],
        [0.25, 0.26],
        [[0, 0], [1, 1]],
        options={"threshold": 0.25, **PROBABILITIES},
    ),
    Case(
        "a threshold on logits",
        2,
        [1, 1],
        [0.8, 0.9],
        [[0, 0], [1, 1]],
        options={"threshold": 0.7, **LOGITS},
    ),
    Case(
        "a threshold on two columns",
        2,
        [1, 1],
        [[1.0, 1.8], [1.0, 1.9]],
        [[0, 0], [1, 1]],
        options={"threshold": 0.7, **LOGITS},
    ),
    Case(
        "another positive class",
        ["ill", "well"],
        [0, 0, 1],
        [0, 1, 1],
        scores={"recall": 0.5, "precision": 1},
        options={"positive": "ill"},
    ),
    Case("an absent class", 4, [0, 1, 1], [0, 1, 1], scores={"macro_f1": 1}),
    Case("a class never predicted", 3, [0, 1, 2], [0, 1, 1], scores={"macro_f1": 5 / 9}),
    Case(
        "an ignored class",
        3,
        [0, 1, 1, 2],
        [1, 1, 0, 2],
        scores={"macro_recall": 0.75},
        options={"ignore_index": 0},
    ),
    Case(
        "several ignored labels",
        2,
        [255, -100, 1],
        [7, 0, 1],
        [[0, 0], [0, 1]],
        options={"ignore_index": [-100, 255]},
    ),
    Case("no mean of batch scores", 2, [0, 0, 1, 1], [0, 0, 1, 0], scores={"macro_f1": 11 / 15}),
    Case(
        "a missing class keeps the names",
        list("abc"),
        [0, 2],
        [0, 2],
        [[1, 0, 0], [0, 0, 0], [0, 0, 1]],
    ),
    Case("uint16 labels", 1000, WIDE_Y, WIDE_PRED, oracle(WIDE_Y, WIDE_PRED, 1000)),
    Case(
        "uint8 labels",
        200,
        np.array([199, 3], "uint8"),
        np.array([199, 4], "uint8"),
        oracle([199, 3], [199, 4], 200),
        options={"ignore_index": 455},
    ),
    Case("bool labels", 2, [True, False], [True, True], [[0, 1], [0, 1]]),
    Case(
        "float labels in a column",
        3,
        [[2.0], [0.0]],
        [[0.1, 0, 0.9], [0, 1.0, 0]],
        oracle([2, 0], [2, 1], 3),
    ),
    Case(
        "labels beside a column of scores",
        2,
        [1, 0],
        [[0.9], [0.1]],
        scores={"f1": 1},
        options=PROBABILITIES,
    ),
    Case(
        "all NaN",
        2,
        [0, 0],
        [[NAN, NAN]] * 2,
        [[0, 0], [0, 0]],
        {"accuracy": 0, "specificity": 0, "macro_f1": 0},
        unanswered=[2, 0],
    ),
    Case(
        "one NaN in a row",
        3,
        [0, 1, 2],
        [[9, NAN, 0], [0, 1, 0], [NAN, 0, 9]],
        scores={"accuracy": 1 / 3},
        unanswered=[1, 0, 1],
    ),
    Case(
        "a NaN in a wide row",
        300,
        [0, 0],
        np.where(np.arange(600).reshape(2, 300) == 170, NAN, 0).astype("float32"),
        unanswered=[1] + [0] * 299,
    ),
    Case(
        "a single NaN score",
        2,
        [0, 1],
        [NAN, 3.0],
        [[0, 0], [0, 1]],
        unanswered=[1, 0],
        options=LOGITS,
    ),
    Case(
        "infinities and ties",
        3,
        [0, 1, 2, 0],
        [[-INF] * 3, [0, INF, INF], [-INF, 3e38, INF], [1, 1, 1]],
        np.diag([2, 1, 1]),
    ),
    Case("a true label too high", 3, [0, 5], [0, 0], error="out of range.*ignore_index"),
    Case("a negative true label", 3, [-1, 0], [0, 0], error="out of range.*ignore_index"),
    Case("a prediction too high", 3, [0, 0], [0, 3], error="predicted label is out of range"),
    Case("a negative prediction", 3, [1, 0], [-1, 0], error="predicted label is out of range"),
    Case("fractions as predictions", 3, [0, 0], [0.2, 0.9], error="not a whole number"),
    Case("a NaN as the truth", 3, [NAN, 0], [0, 0], error="not a whole number"),
    Case("soft truth", 3, [[0.3, 0.7, 0]], [[0.1, 0.8, 0.1]], np.diag([0, 1, 0])),
    Case(
        "one-hot truth beside labels",
        3,
        [[0.0, 0, 1], [1, 0, 0]],
        [2, 1],
        oracle([2, 0], [2, 1], 3),
    ),
    Case("a row of zeros", 3, [[0, 0, 0]], [[0.1, 0.8, 0.1]], error="all zeros"),
    Case("multi-hot truth", 3, [[1, 1, 0]], [[0.1, 0.8, 0.1]], error="MultilabelConfusionMatrix"),
    Case(
        "multi-hot integers on both sides",
        3,
        [[1, 1, 0], [0, 0, 1]],
        [[1, 0, 0], [0, 0, 1]],
        error="MultilabelConfusionMatrix",
    ),
    Case(
        "sequences as long as the classes are many",
        3,
        [[1, 2, 0], [0, 0, 1]],
        [[1, 2, 0], [0, 1, 1]],
        [[2, 1, 0], [0, 2, 0], [0, 0, 1]],
    ),
    Case("swapped arguments", 3, [[0.1, 0.8, 0.1], [0.6, 0.3, 0.1]], [1, 0], error="swapped"),
    Case("too few scores", 4, [1, 0], [[0.1, 0.8, 0.1]] * 2, error="do not fit 4 classes"),
    Case(
        "one-hot masks on both sides",
        3,
        np.eye(3, dtype="int64")[GRID_Y],
        np.eye(3, dtype="int64")[GRID_SCORES.argmax(-1)],
        error="class_axis",
    ),
    Case(
        "smoothed binary truth",
        2,
        [0.05, 0.95, 0.6],
        [0.2, 0.7, 0.1],
        [[1, 0], [1, 1]],
        options=PROBABILITIES,
    ),
    Case(
        "a background class",
        3,
        [0, 0, 1, 2],
        [0, 1, 1, 2],
        scores={"macro_precision": 0.75, "macro_recall": 1, "accuracy": 0.75},
        options={"background": 0},
    ),
    Case(
        "answers that are no class",
        3,
        [0, 1, 2, 2],
        [0, 7, -1, 2],
        np.diag([1, 0, 1]),
        {"accuracy": 0.5},
        options={"unknown": "unanswered"},
    ),
    Case("fractional weights", 2, [0, 1], [0, 1], [[0.5, 0], [0, 1.5]], weight=[0.5, 1.5]),
    Case("a zero weight hides a bad label", 2, [9, 1], [0, 1], [[0, 0], [0, 2]], weight=[0.0, 2.0]),
    Case("a negative weight", 2, [0, 1], [0, 1], weight=[-1.0, 1.0], error="negative"),
    Case(
        "many weights in one cell",
        2,
        ALL_ZERO,
        ALL_ZERO,
        [[MANY_WEIGHTS.sum(dtype="float64"), 0], [0, 0]],
        weight=MANY_WEIGHTS,
    ),
    Case(
        "pixels",
        3,
        GRID_Y,
        GRID_SCORES,
        oracle(GRID_Y, GRID_SCORES.argmax(-1), 3),
        also=is_known_to_be_grouped,
    ),
    Case(
        "classes first",
        3,
        GRID_Y,
        np.moveaxis(GRID_SCORES, -1, 1),
        oracle(GRID_Y, GRID_SCORES.argmax(-1), 3),
        options={"class_axis": 1},
    ),
    Case(
        "a weight for each image",
        3,
        GRID_Y,
        GRID_SCORES,
        oracle(GRID_Y, GRID_SCORES.argmax(-1), 3, weights=GRID_WEIGHTS.repeat(30)),
        weight=GRID_WEIGHTS,
    ),
    Case(
        "costs",
        2,
        [0, 0, 1, 1],
        [0, 1, 0, 1],
        scores={"cost": 11 / 4},
        options={"costs": [[0, 1], [10, 0]]},
    ),
    Case(
        "top-k",
        4,
        Y,
        SCORES,
        scores={"top_2_accuracy": definitions.top_k_accuracy(Y, SCORES, 2, WEIGHTS)},
        weight=WEIGHTS,
        options={"top_k": 2},
    ),
    Case(
        "top-k of sequences",
        3,
        GRID_Y,
        GRID_SCORES,
        scores={
            "top_2_accuracy": definitions.top_k_accuracy(
                GRID_Y.ravel(), GRID_SCORES.reshape(-1, 3), k=2
            )
        },
        options={"top_k": 2},
    ),
    Case(
        "top-k with ties and NaN",
        3,
        [1, 2, 0, -100],
        [[1.0, 1, 1], [1, 1, 1], [9, NAN, 0], [0, 0, 0]],
        scores={"top_2_accuracy": 1 / 3, "top_1_accuracy": 0},
        unanswered=[1, 0, 0],
        options={"top_k": 2, "ignore_index": -100},
    ),
    Case(
        "curves",
        4,
        Y,
        SCORES,
        scores={
            "macro_roc_auc": definitions.roc_auc(np.eye(4)[Y], SOFTMAX, WEIGHTS),
            "macro_average_precision": definitions.average_precision(
                np.eye(4)[Y], SOFTMAX, WEIGHTS
            ),
        },
        weight=WEIGHTS,
        options={"curves": True, **LOGITS},
    ),
    Case(
        "binary curves",
        2,
        TAGS[:, 0],
        TAG_LOGITS[:, 0],
        scores={"roc_auc": definitions.roc_auc(TAGS[:, :1], TAG_LOGITS[:, :1])},
        options={"curves": True, **LOGITS},
        also=curves_cut_at_a_third,
    ),
    Case(
        "curves with NaN",
        2,
        [0, 1, 0, 1],
        [NAN, NAN, 0.1, 0.9],
        scores={"roc_auc": 0.25},
        unanswered=[1, 1],
        options={"curves": True, **PROBABILITIES},
    ),
    Case(
        "kept predictions",
        4,
        Y,
        SCORES,
        options={"keep_predictions": True, "ignore_index": 3, **LOGITS},
        also=kept_in_order,
    ),
    Case(
        "multilabel",
        3,
        TAGS,
        TAG_LOGITS,
        definitions.label_counts(TAGS, TAGGED),
        {
            "exact_match": (TAGS == TAGGED).all(1).mean(),
            "hamming_loss": (TAGS != TAGGED).mean(),
            "macro_roc_auc": definitions.roc_auc(TAGS, TAG_LOGITS),
        },
        options={
            "multilabel": True,
            "threshold": [0.3, 0.5, 0.8],
            "curves": True,
            "keep_predictions": True,
            **LOGITS,
        },
        also=kept_tags,
    ),
    Case(
        "weighted multilabel",
        3,
        TAGS,
        TAGGED,
        definitions.label_counts(TAGS, TAGGED, WEIGHTS[:30]),
        weight=WEIGHTS[:30],
        options={"multilabel": True},
    ),
    Case(
        "multilabel with gaps",
        2,
        [[1, -1], [0, 1], [-1, -1]],
        [[0.9, 0.9], [NAN, 0.9], [0, 0]],
        [[[0, 0], [0, 1]], [[0, 0], [0, 1]]],
        {"exact_match": 0.5, "hamming_loss": 1 / 3},
        unanswered=[1, 0],
        options={"multilabel": True, "ignore_index": -1, **PROBABILITIES},
    ),
]

# These need a table of inputs.
TAG_NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
TRUE_TAGS = [[1, 2, 0, 3, -100, -100], [2, 0, 3, 4, 0, 1]]
PREDICTED_TAGS = [[1, 2, 0, 1, 1, 1], [2, 0, 3, 0, 0, 1]]


def assert_counts_by_input(matrix, truth, pred):
    """Each input's counts, as shares of their total. Scores by input would need SciPy."""
    found = matrix.result.input_counts["matrix"].dense()[..., :-1]
    expected = np.array(
        [oracle(*each, len(matrix.classes)) for each in zip(truth, pred, strict=True)]
    )
    np.testing.assert_allclose(found / found.sum((1, 2), keepdims=True), expected / truth[0].size)


def counts_of_each_image(matrix):
    assert_counts_by_input(matrix, GRID_Y, GRID_SCORES.argmax(-1))


INPUT_CASES = [
    Case(
        "counts by image",
        3,
        GRID_Y,
        GRID_SCORES,
        oracle(GRID_Y, GRID_SCORES.argmax(-1), 3),
        options={"per_input": True, "top_k": 2, "curves": True, **LOGITS},
        also=counts_of_each_image,
    ),
    Case(
        "weighted counts by image",
        3,
        GRID_Y.repeat(20, 1),
        GRID_SCORES.repeat(20, 1),
        oracle(GRID_Y, GRID_SCORES.argmax(-1), 3, np.full(GRID_Y.size, 40.0)),
        weight=np.full(4, 2, "float32"),
        options={"per_input": True},
        also=counts_of_each_image,
    ),
    Case(
        "entities",
        TAG_NAMES,
        TRUE_TAGS,
        np.eye(5, dtype="float32")[PREDICTED_TAGS],
        scores={"micro_precision": 3 / 5, "micro_recall": 3 / 5},
        options={"scheme": "IOB2", "ignore_index": -100},
    ),
    Case(
        "entities, strictly",
        TAG_NAMES,
        TRUE_TAGS,
        PREDICTED_TAGS,
        scores={"micro_precision": 2 / 4, "micro_recall": 2 / 4},
        options={"scheme": "IOB2", "strict": True, "ignore_index": -100},
    ),
]

every_case_with_inputs = pytest.mark.parametrize(
    "case", CASES + INPUT_CASES, ids=lambda case: case.name
)
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def core_matrix(classes, options):
    multilabel = options.pop("multilabel", False)
    return (cmdl.MultilabelConfusionMatrix if multilabel else cmdl.ConfusionMatrix)(
        classes, **options
    )
