import json

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep

import cmdl
from cmdl import CmdlError, ConfusionMatrix, compare

TRUTH = np.random.default_rng(0).integers(4, size=600)


def answers(accuracy, seed):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(600) < accuracy, TRUTH, (TRUTH + rng.integers(1, 4, 600)) % 4)


def matrix(pred, truth=TRUTH, keep=True, **options):
    return ConfusionMatrix.from_predictions(truth, pred, keep_predictions=keep, **options)


A, B = answers(0.7, 1), answers(0.8, 2)


def exact_mcnemar(rows):
    was, now = (A == TRUTH)[rows], (B == TRUTH)[rows]
    return mcnemar([[0, (was & ~now).sum()], [(~was & now).sum(), 0]], exact=True).pvalue


def test_paired():
    comparison = compare(matrix(A), matrix(B), names=["old", "new"])
    assert comparison.mcnemar_p == comparison.p == pytest.approx(exact_mcnemar(slice(None)))
    assert comparison.verdict.startswith("new beats old on accuracy")
    assert "these two trained models only" in str(comparison)
    assert sorted(comparison.fixed.index) == list(np.flatnonzero((A != TRUTH) & (B == TRUTH)))
    assert sorted(comparison.broken.index) == list(np.flatnonzero((A == TRUTH) & (B != TRUTH)))
    by_class = multipletests([exact_mcnemar(at == TRUTH) for at in range(4)], method="holm")[1]
    np.testing.assert_allclose(comparison.evidence.class_p, by_class)
    assert compare(matrix(A), matrix(A)).mcnemar_p == 1


def test_the_paired_bootstrap_agrees_with_scipy():
    def gain(truth, a, b):
        return f1_score(truth, b, average="macro") - f1_score(truth, a, average="macro")

    theirs = stats.bootstrap(
        (TRUTH, A, B), gain, paired=True, n_resamples=400, method="percentile", random_state=0
    )
    ours = compare(matrix(A), matrix(B), score="macro_f1")
    assert ours.evidence.intervals["macro_f1"] == pytest.approx(
        theirs.confidence_interval, abs=0.008
    )
    assert ours.winner == "B"


def test_ids_pair_samples_in_any_order():
    order, ids = np.random.default_rng(0).permutation(600), np.arange(600)
    comparison = compare(
        matrix(A, ids=ids), matrix(B[order], TRUTH[order], ids=ids[order].astype(str))
    )
    assert comparison.mcnemar_p == pytest.approx(exact_mcnemar(slice(None)))


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (matrix(B, keep=False), "keep_predictions"),
        (matrix(B[::-1], TRUTH[::-1]), "true labels differ"),
        (matrix(B[1:], TRUTH[1:]), "599"),
        (matrix(B, ids=np.arange(600) + 1), "ids differ"),
    ],
)
def test_samples_that_do_not_match_are_compared_unpaired(other, reason):
    first = matrix(A, ids=np.arange(600))
    comparison = compare(first, other)
    assert not comparison.paired
    assert "mcnemar_p" not in comparison.to_dict()
    assert comparison.findings[0].startswith("Unpaired")
    assert reason in comparison.findings[0]
    table = [[each.tp.sum(), each.fn.sum()] for each in (first, other)]
    assert comparison.p == pytest.approx(stats.fisher_exact(table).pvalue)
    newcombe = confint_proportions_2indep(
        table[1][0], other.total, table[0][0], 600, method="newcomb"
    )
    assert comparison.evidence.intervals["accuracy"] == pytest.approx(newcombe)


def test_seeds_decide_between_recipes():
    sides = [
        [matrix(answers(a, seed)) for seed, a in enumerate(each, 1)]
        for each in ([0.6, 0.7, 0.8], [0.8, 0.65, 0.75, 0.7])
    ]
    assert compare(sides[0][0], sides[1][0]).winner == "B"
    comparison = compare(*sides)
    accuracies = [[each.accuracy for each in side] for side in sides]
    welch = stats.ttest_ind(*accuracies[::-1], equal_var=False)
    assert (comparison.p, comparison.winner) == (pytest.approx(welch.pvalue), None)
    assert comparison.evidence.intervals["accuracy"] == pytest.approx(welch.confidence_interval())
    lone = stats.ttest_ind(accuracies[0][:1], accuracies[1])
    assert compare(sides[0][0], sides[1]).p == pytest.approx(lone.pvalue)
    assert compare([sides[0][0]] * 2, [sides[1][0]] * 2).winner is None


def test_three_runs_get_one_table():
    comparison = compare(matrix(A), matrix(B), matrix(answers(0.5, 3)))
    assert [side.name for side in comparison.ranking] == ["B", "A", "C"]
    assert comparison.p == pytest.approx(3 * exact_mcnemar(slice(None)))
    assert comparison.to_markdown().count("|:--|") == 1


def test_classes_are_matched_by_name():
    names, options = np.array(list("wxyz")), {"top_k": 2}
    scores = np.eye(4)[A] + np.random.default_rng(0).random((600, 4)) / 2
    forwards = matrix(scores, names[TRUTH], classes=names, **options)
    backwards = matrix(scores[:, ::-1], names[TRUTH], classes=names[::-1], **options)
    result = compare(forwards, backwards).to_dict()
    assert (result["fixed"], result["broken"], result["classes"]) == (0, 0, list("wxyz"))
    assert result["runs"][0]["per_class"] == result["runs"][1]["per_class"]
    assert set(result["differences"].values()) == {0}
    assert "top_2_accuracy" in result["differences"]


def test_two_classes_keep_one_positive():
    a = ConfusionMatrix.from_counts([[50, 10], [5, 100]], ["no", "yes"])
    b = ConfusionMatrix.from_counts([[100, 5], [10, 50]], ["yes", "no"])
    assert compare(a, b).difference("recall") == 0


def test_multilabel():
    tags = np.eye(4, dtype=bool)
    a = cmdl.MultilabelConfusionMatrix.from_predictions(
        tags[TRUTH], tags[A], list("wxyz"), keep_predictions=True
    )
    b = cmdl.MultilabelConfusionMatrix.from_predictions(
        tags[TRUTH][:, ::-1], tags[B][:, ::-1], list("zyxw"), keep_predictions=True
    )
    comparison = compare(a, b)
    assert comparison.mcnemar_p == pytest.approx(exact_mcnemar(slice(None)))
    np.testing.assert_allclose(
        comparison.evidence.class_p, compare(matrix(A), matrix(B)).evidence.class_p
    )
    assert "hamming_loss" in json.loads(comparison.to_json())["intervals"]


def test_weights_get_no_test():
    comparison = compare(matrix(A, sample_weight=np.full(600, 9.5)), matrix(B))
    assert comparison.winner is None
    assert "untested" in comparison.verdict


def test_folders_epochs_and_groups():
    for name, preds in {"a/0": [A, B, A], "a/1": [B, A, B], "b": [A, A, A]}.items():
        run = cmdl.Run(name)
        for pred in preds:
            run.record("val", matrix(pred))
    assert compare("a/0", "b").difference("accuracy") == 0
    assert compare("a/0", "b", epoch="best").to_dict()["runs"][0]["epochs"] == [1]
    assert compare("a/0", "b", epoch=1).winner == "a/0"
    assert "accuracy by epoch" in str(compare("a/0", "b"))
    for seeds in "a", "a/*", "a/0,a/1", ["a/0", "a/1"]:
        assert len(compare(seeds, "b").sides[0].runs) == 2


def test_what_cannot_be_compared():
    tested, validated = cmdl.Run(), cmdl.Run()
    tested.record("test", matrix(A))
    validated.record("val", matrix(A))
    tags = cmdl.MultilabelConfusionMatrix.from_predictions(np.eye(4), np.eye(4))
    for a, b, message in [
        (tested, validated, "no split in common"),
        (matrix(A), matrix(A, classes=list("wxyz")), "classes differ"),
        (matrix(A), tags, "multilabel"),
        (matrix(A), ConfusionMatrix(4), "no samples"),
        (matrix(A), cmdl.Run(), "empty"),
        (matrix(A), "nowhere", "does not exist"),
    ]:
        with pytest.raises(CmdlError, match=message):
            compare(a, b)


@pytest.mark.parametrize("keep", [False, True])
def test_equal_models_rarely_get_a_winner(keep):
    rng, winners = np.random.default_rng(0), 0
    for _ in range(100):
        truth = np.arange(200) < 6
        sides = [
            matrix(truth ^ (rng.random(200) < np.where(truth, 0.7, 0.01)), truth, keep)
            for _ in "ab"
        ]
        winners += compare(*sides, score="f1").winner is not None
    assert winners <= 8


def test_the_permutation_test_agrees_with_mcnemar():
    close = answers(0.74, 5)
    by_swaps = compare(matrix(A), matrix(close), score="micro_f1").p  # which is accuracy
    assert by_swaps == pytest.approx(compare(matrix(A), matrix(close)).p, abs=0.04)


def test_different_costs_do_not_compare():
    a, b = (matrix(A, costs=price * (1 - np.eye(4))) for price in (1, 9))
    assert "cost" not in compare(a, b).score_names
    with pytest.raises(CmdlError, match="different costs"):
        compare(a, b, score="cost")
