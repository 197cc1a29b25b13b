import copy
import pickle
import tracemalloc

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import torch

import cmdl
from cmdl import CmdlError, ConfusionMatrix
from cmdl.statistics.registry import score_names
from tests.helpers import classified, oracle

PETS = ConfusionMatrix.from_counts([[5, 1, 0], [2, 6, 1], [0, 3, 7]], ["cat", "dog", "fox"])


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ([[50, 10], [5, 100]], [0.909, 0.952, 0.167, 0.833, 0.909]),
        ([[40, 5], [10, 90]], [0.897, 0.900, 0.111, 0.889, 0.947]),
    ],
)
def test_textbook_tables(table, expected):
    cm = ConfusionMatrix.from_counts(table, classes=["no", "yes"])
    names = "accuracy", "recall", "false_positive_rate", "specificity", "precision"
    assert [round(cm.score(name), 3) for name in names] == expected


@pytest.mark.parametrize("start", [2**24, 2**31 - 1, 2**53])
def test_counts_stay_exact(start):
    cm = ConfusionMatrix.from_counts([[start, 0], [0, 1]])
    cm.update([0], [0])
    assert (cm.counts[0, 0], cm.support[0], cm.total) == (start + 1, start + 1, start + 2)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        lambda x: pd.DataFrame(x).convert_dtypes(),
        lambda x: torch.tensor(x, dtype=torch.bfloat16, requires_grad=True),
        lambda x: jnp.asarray(x, jnp.bfloat16),
        lambda x: tf.cast(x, tf.bfloat16),
    ],
)
def test_any_array(convert):
    truth, scores = np.array([0, 2, 1]), np.array([[2.0, 0, 1], [0, 0.5, 1], [1, 0, 0]])
    cm = ConfusionMatrix.from_predictions(convert(truth), convert(scores))
    assert np.array_equal(cm.counts, oracle(truth, [0, 2, 0], 3))


def test_labels_by_name():
    cm = ConfusionMatrix(["dog", "cat"], ignore_index="unsure")
    cm.update(pd.Series(["cat", "dog", "unsure"], dtype="category"), ["cat", "cat", "?"])
    cm.update(["dog"], [[0.9, 0.1]])
    assert cm.counts.tolist() == [[1, 1], [0, 1]]
    with pytest.raises(CmdlError, match=r"'fox'.*ignore_index"):
        cm.update(["fox"], ["cat"])


def test_integer_names_are_matched_by_value():
    cm = ConfusionMatrix([3, 1, 2], ignore_index=0)
    cm.update([1, 3, 0], [1, 2, 0])
    assert cm.counts.tolist() == [[0, 0, 1], [0, 1, 0], [0, 0, 0]]


def test_finding_classes():
    find = ConfusionMatrix.from_predictions
    assert find([0, -100, 1], [0, 7, 1], ignore_index=-100).classes == [0, 1]
    assert find([0, 1, 1, 2], [1, 1, 0, 2], ignore_index=0).score("macro_recall") == 0.75
    assert find([1, 1], [0.2, 0.9], from_logits=False).counts.tolist() == [[0, 0], [1, 1]]
    assert find(["b", "a"], [[0.1, 0.9], [0.8, 0.2]]).accuracy == 1
    assert find(np.eye(3), np.eye(3)).classes == [0, 1, 2]
    assert find(np.r_[np.zeros(500, int), 1, 2], np.zeros(502, int)).classes == [0, 1, 2]


def test_an_error_late_in_a_batch_changes_nothing():
    cm = ConfusionMatrix(3, keep_predictions=True)
    cm.update([0], [0])
    truth = np.r_[np.zeros(200_000, int), 5]
    with pytest.raises(CmdlError, match=r"found 5"):
        cm.update(truth, truth * 0)
    with pytest.raises(CmdlError, match="ids"):
        cm.update([1], [1], ids=["late"])
    assert cm.total == len(cm.predictions) == 1


def test_the_callers_arrays_can_be_reused():
    cm, labels, weights = ConfusionMatrix(1000, keep_predictions=True), np.array([1]), np.ones(1)
    cm.update(labels, labels, weights, ids=labels)
    labels[:], weights[:] = 2, 9
    cm.counts[:], cm.support[:], cm.recall[:] = 0, 0, 0
    assert (cm.counts[1, 1], cm.recall[1], cm.predictions.ids[0], cm.predictions.truth[0]) == (
        1,
    ) * 4


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: PETS.score("recall"), "macro_recall, weighted_recall or micro_recall"),
        (lambda: PETS.score("macro_f_1"), "Try .*f1"),
        (lambda: PETS.score("top_5_accuracy"), "top_k=5"),
        (lambda: PETS.score("macro_roc_auc"), "curves=True"),
        (lambda: PETS.predictions, "keep_predictions=True"),
        (lambda: PETS + ConfusionMatrix(3), "classes differ"),
        (lambda: PETS.cost([[0, 1], [1, 0]]), r"shape \(3, 3\)"),
        (lambda: PETS.select(["owl"]), "no class 'owl'"),
        (lambda: ConfusionMatrix(["a", "a"]), "repeats 'a'"),
        (lambda: ConfusionMatrix({"a": 0}), "list of names"),
        (lambda: ConfusionMatrix(0), "no classes"),
        (lambda: ConfusionMatrix(10**9), "over the limit"),
        (lambda: ConfusionMatrix(40_000).counts, "over the limit"),
        (lambda: ConfusionMatrix(6000, curves=True, from_logits=True), "over the limit"),
        (lambda: ConfusionMatrix(2, threshold=2), "probability"),
        (lambda: ConfusionMatrix(3, threshold=0.7), "two classes"),
        (lambda: ConfusionMatrix(3, top_k=4), "from 1 to 3"),
        (lambda: ConfusionMatrix(3, curves=True), "from_logits"),
        (lambda: ConfusionMatrix(3).update([0, 1], [0]), "number of samples"),
        (lambda: ConfusionMatrix(3).update([0, 1], [0, 1], [1.0]), "sample_weight has shape"),
        (lambda: ConfusionMatrix(3).update([0, None], [0, 1]), "missing values"),
        (lambda: ConfusionMatrix(3).update([[0], [1, 2]], [0, 1]), "rectangular"),
        (lambda: ConfusionMatrix.from_counts([[1, 2, 3]]), "square"),
        (lambda: ConfusionMatrix.from_counts([[-1]]), "not negative"),
        (lambda: ConfusionMatrix.from_predictions([0, 1], [0.2, 0.9]), "from_logits"),
        (lambda: ConfusionMatrix.from_predictions(["a"], [0]), "mix text and numbers"),
    ],
)
def test_errors_name_the_fix(action, message):
    with pytest.raises(CmdlError, match=message):
        action()


def test_a_mistyped_option():
    with pytest.raises(TypeError, match="'ignore_idx'"):
        ConfusionMatrix(3, ignore_idx=0)


def test_an_empty_matrix_has_no_scores():
    cm = ConfusionMatrix(2)
    cm.update([], [])
    assert np.isnan([cm.score(name) for name in score_names(cm.result.spec)]).all()
    assert "No samples" in str(cm.report())


def test_unanswered_samples_never_help():
    cm = ConfusionMatrix.from_counts([[4, 0], [0, 4]], unanswered=[1, 1])
    assert (cm.accuracy, cm.score("specificity"), cm.score("false_positive_rate")) == (
        0.8,
        0.8,
        0.2,
    )
    assert cm.cost([[0, 1], [10, 0]]) == 1.1
    assert max(cm.mcc, cm.kappa, cm.quadratic_kappa) < 0.8


def test_select_and_group():
    assert PETS.most_confused(2) == [("fox", "dog", 3), ("dog", "cat", 2)]
    assert PETS.select(["fox", "dog"]).counts.tolist() == [[7, 3], [1, 6]]
    assert PETS.select(["dog"], rest="other").recall[0] == PETS.recall[1]
    grouped = PETS.group({"pet": ["cat", "dog"]})
    assert (grouped.classes, grouped.counts.tolist()) == (["pet", "fox"], [[14, 1], [3, 7]])


def test_predictions_follow_a_regrouping():
    truth, logits = classified(200, 4)
    cm = ConfusionMatrix.from_predictions(truth, logits, keep_predictions=True)
    for new in cm.select([3, 0]), cm.group({"low": [0, 1]}):
        kept = new.predictions
        assert np.array_equal(oracle(kept.truth, kept.predicted, len(new.classes)), new.counts)


def test_another_prevalence():
    cm = ConfusionMatrix.from_counts([[90, 10], [20, 80]]).at_prevalence(0.01)
    assert cm.score("precision") == pytest.approx(0.008 / (0.008 + 0.099))
    assert (cm.score("recall"), cm.score("specificity")) == pytest.approx((0.8, 0.9))


def test_mistakes_come_most_confident_first():
    scores = [[0.4, 0.6], [0.1, 0.9], [0.8, 0.2], [0.7, 0.3]]
    cm = ConfusionMatrix.from_predictions(
        [0, 0, 0, 1], scores, ids=list("wxyz"), keep_predictions=True
    )
    assert cm.predictions.mistakes().ids.tolist() == list("xzw")
    assert cm.predictions.mistakes(true=0, predicted=1).index.tolist() == [1, 0]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_are_independent(clone):
    other = clone(PETS)
    assert other == PETS
    other.update([0], [0])
    assert other.total == PETS.total + 1


def test_memory_follows_the_cells_that_occur(tmp_path):
    truth, pred = np.random.default_rng(0).integers(21_841, size=(2, 500_000))
    ConfusionMatrix(2).plot()  # loading matplotlib is not the matrix's memory
    tracemalloc.start()
    cm = ConfusionMatrix(21_841)
    for part in np.split(np.arange(500_000), 100):
        cm.update(truth[part], pred[part])
    cmdl.Run(tmp_path).record("val", cm)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6
    assert np.array_equal(cm.tp, np.bincount(truth[truth == pred], minlength=21_841))
    assert cmdl.Run.load(tmp_path)["val"][-1] == cm


def test_pandas_labels_are_used():
    find, scores = (
        ConfusionMatrix.from_predictions,
        pd.DataFrame({"dog": [0.1, 0.9], "cat": [0.9, 0.1]}),
    )
    assert (
        find(["cat", "dog"], scores).accuracy == find([0, 1], scores, ["cat", "dog"]).accuracy == 1
    )
    grades = pd.Series(pd.Categorical(["mid", "low"], ["low", "mid", "high"], ordered=True))
    assert find(grades, grades).classes == ["low", "mid", "high"]
    crossed = ConfusionMatrix.from_counts(pd.crosstab(pd.Series(["a", "b"]), pd.Series(["b", "c"])))
    assert crossed == find(["a", "b"], ["b", "c"])
    tags = scores > 0.5
    assert cmdl.MultilabelConfusionMatrix.from_predictions(tags, tags[["cat", "dog"]]).accuracy == 1


def test_a_named_positive_class_owns_the_single_score():
    options = {"from_logits": False, "positive": "fraud"}
    assert ConfusionMatrix.from_predictions(["fraud", "ok"], [0.9, 0.1], **options).accuracy == 1
