import pydoc
import re

import numpy as np
import pytest
from sklearn import metrics

import cmdl
from cmdl.statistics import registry
from cmdl.statistics.catalogue import WHOLE_SCORES
from cmdl.statistics.rates import RATES
from cmdl.statistics.scores import Scores
from cmdl.tables.result import Result
from tests.helpers import classified

PETS = cmdl.ConfusionMatrix.from_counts([[5, 1, 0], [2, 6, 1], [0, 3, 7]], ["cat", "dog", "a/b"])
EVERYTHING = {"curves": True, "from_logits": True, "top_k": 2}

RATE_ORACLES = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "dice": metrics.f1_score,
    "iou": metrics.jaccard_score,
    "f0.5": lambda *labels, **options: metrics.fbeta_score(*labels, beta=0.5, **options),
}


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("seed", range(8))
def test_scores_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(2, 9)
    truth, logits = classified(rng.integers(8, 60), classes, seed)
    labels = truth, logits.argmax(1)
    weights = {"sample_weight": rng.lognormal(size=len(truth)) if seed % 2 else None}
    cm = cmdl.ConfusionMatrix.from_predictions(*labels, classes, **weights)

    expected = {
        "accuracy": metrics.accuracy_score(*labels, **weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(*labels, **weights),
        "mcc": metrics.matthews_corrcoef(*labels, **weights),
    }
    for name, kind in ("kappa", None), ("linear_kappa", "linear"), ("quadratic_kappa", "quadratic"):
        every = range(classes)
        expected[name] = metrics.cohen_kappa_score(*labels, labels=every, weights=kind, **weights)
    for rate, oracle in RATE_ORACLES.items():
        for average in "macro", "weighted", "micro":
            value = oracle(*labels, average=average, zero_division=0, **weights)
            expected[f"{average}_{rate}"] = value
    assert {name: cm.score(name) for name in expected} == pytest.approx(expected)


def test_rates_of_two_classes():
    cm = cmdl.ConfusionMatrix.from_counts([[50, 10], [5, 35]])
    truth, predicted = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [50, 10, 5, 35], 1)
    ratios = cm.score("positive_likelihood_ratio"), cm.score("negative_likelihood_ratio")
    assert ratios == pytest.approx(metrics.class_likelihood_ratios(truth, predicted))
    expected = {"tnr": 50 / 60, "npv": 50 / 55, "fpr": 10 / 60, "fnr": 5 / 40, "fdr": 10 / 45}
    expected |= {"prevalence": 0.4, "baseline_accuracy": 0.6, "error_rate": 0.15}
    assert {name: cm.score(name) for name in expected} == pytest.approx(expected)


def test_top_k_and_cost():
    truth, logits = classified(300, 6)
    costs = np.arange(36.0).reshape(6, 6)
    cm = cmdl.ConfusionMatrix.from_predictions(truth, logits, top_k=3, costs=costs)
    assert cm.score("top_2_accuracy") == pytest.approx(metrics.top_k_accuracy_score(truth, logits))
    assert cm.score("weighted_top_3_recall") == pytest.approx(cm.score("top_3_accuracy"))
    assert cm.score("cost") == pytest.approx(costs[truth, logits.argmax(1)].mean())


def test_an_unanswered_sample_costs_the_most_of_its_row():
    cm = cmdl.ConfusionMatrix.from_counts([[1, 0], [0, 1]], unanswered=[1, 1])
    assert cm.cost([[0, 2], [10, 0]]) == 3


@pytest.mark.parametrize("classes", [2, 4])
def test_a_stack_of_tables_gives_each_tables_scores(classes):
    costs = 1 - np.eye(classes)
    counted = cmdl.ConfusionMatrix.from_predictions(
        *classified(80, classes), costs=costs, **EVERYTHING
    )
    result = counted.result
    rng = np.random.default_rng(0)
    stack = {
        name: table.with_values(rng.integers(0, 4, (3, table.cell_count)))
        for name, table in result.tables.items()
    }
    together = Scores(Result(result.spec, stack))
    for row in range(3):
        tables = {name: table.with_values(table.values[row]) for name, table in stack.items()}
        alone = Scores(Result(result.spec, tables))
        for name in alone.names():
            assert together.value(name)[row] == pytest.approx(alone.value(name), nan_ok=True), name


def test_background_is_counted_but_left_out_of_averages():
    truth, logits = classified(400, 4)
    labels = truth, logits.argmax(1)
    cm = cmdl.ConfusionMatrix.from_predictions(*labels, background=0)
    for average in "macro", "weighted", "micro":
        expected = metrics.f1_score(*labels, labels=[1, 2, 3], average=average)
        assert cm.score(f"{average}_f1") == pytest.approx(expected)
    assert cm.balanced_accuracy == pytest.approx(cm.recall[1:].mean())
    assert cm.accuracy == pytest.approx(metrics.accuracy_score(*labels))


def test_multilabel_without_any_positive_scores_0_in_every_average():
    cm = cmdl.MultilabelConfusionMatrix.from_predictions(*np.zeros((2, 4, 3), int))
    for average in "macro", "weighted", "micro":
        assert (cm.score(f"{average}_f1"), cm.score(f"{average}_specificity")) == (0, 1)
    assert np.isnan(cm.f1).all()
    assert (cm.exact_match, cm.hamming_loss) == (1, 0)


def test_without_samples_every_score_is_nan():
    cm = cmdl.ConfusionMatrix(2, per_input=True, costs=np.eye(2), **EVERYTHING)
    names = [*registry.score_names(cm.result.spec), "worst_accuracy[site]"]
    assert np.isnan([cm.score(name) for name in names]).all()


def test_a_bare_rate_of_entities_is_the_micro_average():
    cm = cmdl.ConfusionMatrix(["O", "B-PER", "I-PER", "B-LOC"], scheme="IOB2")
    cm.update([["B-PER", "I-PER", "O", "B-LOC"]], [["B-PER", "O", "B-LOC", "B-LOC"]])
    assert (cm.score("precision"), cm.score("recall")) == pytest.approx((1 / 3, 1 / 2))
    assert cm.score("f1") == cm.score("micro_f1")
    assert cm.score("macro_f1") == pytest.approx((0 + 2 / 3) / 2)


def test_one_classes_rate():
    assert PETS.score("recall[dog]") == PETS.score("recall_dog") == PETS.score("tpr[dog]") == 6 / 9
    assert PETS.score("precision[a/b]") == 7 / 8
    numbered = cmdl.ConfusionMatrix.from_counts([[1, 1], [0, 2]], [7, 3])
    assert numbered.score("recall[7]") == 0.5


def test_log_keys_are_plain_and_distinct():
    names = ["cat", "a/b", "a b", "a_b", "../..", "{x}", "猫", "犬", "x]", "x", "x" * 300, "a,b"]
    spec = cmdl.ConfusionMatrix(names).result.spec
    keys = [registry.find_score(spec, f"recall[{name}]").log_key for name in names]
    assert keys[0] == "recall_cat"
    assert len(set(keys)) == len(names)
    assert all(re.fullmatch(r"\w{1,120}", key, re.ASCII) for key in keys)
    assert registry.find_score(spec, "worst_macro_f0.5[a]").log_key == "worst_macro_f0.5_a"


def test_direction_is_declared_and_not_read_from_a_class_name():
    spec = cmdl.ConfusionMatrix(["error", "cost", "false_alarm"]).result.spec
    higher = ["recall[error]", "f1[cost]", "worst_recall[false_alarm][loss]"]
    lower = ["error_rate", "macro_fpr", "fnr[cost]", "worst_error_rate[site]"]
    assert all(registry.find_score(spec, name).higher_is_better for name in higher)
    assert not any(registry.find_score(spec, name).higher_is_better for name in lower)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("macro_f", "Try macro_f1"),
        ("recall", "macro_recall"),
        ("recall[fox]", "no class 'fox'"),
        ("macro_recall[cat]", "no score"),
        ("hamming_loss", "no score"),
        ("top_2_accuracy", "top_k=2"),
        ("macro_roc_auc", "curves=True"),
        ("cost", "costs="),
        ("per_input_dice", "per_input=True"),
        ("worst_accuracy", "slice column"),
        ("worst_accuracy[site]", "No slices were counted"),
        (None, "named by text"),
    ],
)
def test_a_score_that_is_not_there_says_why(name, message):
    with pytest.raises(cmdl.CmdlError, match=re.escape(message)):
        PETS.score(name)


def test_help_explains_each_score():
    text = " ".join(pydoc.plain(pydoc.render_doc(cmdl.ConfusionMatrix)).replace("|", " ").split())
    assert WHOLE_SCORES["mcc"].description in text
    assert RATES["dice"].description in text
    with pytest.raises(AttributeError, match="cannot be set"):
        PETS.accuracy = 1


def test_scores_follow_later_batches():
    cm = cmdl.ConfusionMatrix(2)
    cm.update([0, 1], [0, 1])
    assert cm.accuracy == 1
    cm.update([0, 1], [1, 0])
    assert cm.accuracy == 0.5
    cm.reset()
    assert np.isnan(cm.accuracy)
