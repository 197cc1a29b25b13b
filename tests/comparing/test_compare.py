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
from tests.comparing.models import TRUTH, A, B, answers, matrix, run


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


def test_the_paired_interval_agrees_with_a_bootstrap():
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


def test_three_runs_say_who_lost():
    comparison = compare(matrix(A), matrix(B), matrix(answers(0.5, 3)))
    assert [side.name for side in comparison.ranking] == ["B", "A", "C"]
    assert comparison.p == pytest.approx(exact_mcnemar(slice(None)))  # C has dropped out
    assert comparison.verdict.startswith("B beats the other 2 on accuracy")
    gap = (B == TRUTH).mean() - (answers(0.5, 3) == TRUTH).mean()
    assert f"C by {gap:.4f}" in comparison.verdict
    assert "| recall of A | recall of B | recall of C |" in comparison.to_markdown()
    assert list(comparison.to_frame().standing) == ["best", "behind", "behind"]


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


def test_folders_epochs_and_groups():
    for name, preds in {"a/0": [A, B, A], "a/1": [B, A, B], "b": [A, A, A]}.items():
        run(*preds, log_dir=name)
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


def test_different_costs_do_not_compare():
    a, b = (matrix(A, costs=price * (1 - np.eye(4))) for price in (1, 9))
    assert "cost" not in compare(a, b).score_names
    with pytest.raises(CmdlError, match="different costs"):
        compare(a, b, score="cost")


def test_costs_are_matched_by_name():
    names, costs = np.array(["fine", "fraud"]), np.array([[0, 1], [9, 0]])

    def priced(pred, classes, table):
        return matrix(names[pred % 2], names[TRUTH % 2], classes=classes, costs=table)

    first = priced(A, names, costs)
    reordered = compare(first, priced(B, names[::-1], costs[::-1, ::-1]), score="cost")
    in_order = compare(first, priced(B, names, costs), score="cost")
    expected = costs[TRUTH % 2, B % 2].mean() - costs[TRUTH % 2, A % 2].mean()
    assert reordered.difference("cost") == pytest.approx(expected)
    assert reordered.p == pytest.approx(in_order.p)
    assert reordered.ranking[0].name == "B"
    with pytest.raises(CmdlError, match="different costs"):
        compare(first, priced(B, names[::-1], costs), score="cost")


def test_a_split_named_predictions_is_like_any_other():
    first, second = run(A, B, split="predictions"), run(B, B, split="predictions")
    assert compare(first, second).difference("accuracy") == 0
    assert compare(first, second, epoch=0).winner == "B"
    with pytest.raises(CmdlError, match="no split 'val'"):
        compare(first, second, split="val")


def test_a_bare_matrix_stands_for_any_split_and_epoch():
    comparison = compare(matrix(A), run(B, A, split="test"), epoch=0)
    assert (comparison.split, comparison.winner) == ("test", "B")


def test_another_split():
    first, second = run(A), run(B)
    first.record("test", matrix(B))
    second.record("test", matrix(A))
    comparison = compare(first, second)
    assert (comparison.winner, comparison.on_split("test").winner) == ("B", "A")


def test_left_out_samples_are_in_no_test():
    padded = np.where(np.arange(600) % 3 == 0, -100, TRUTH)
    sides = [matrix(pred, padded, classes=4, ignore_index=-100) for pred in (A, B)]
    comparison = compare(*sides)
    assert comparison.p == pytest.approx(exact_mcnemar(padded >= 0))
    expected = np.flatnonzero((A != TRUTH) & (B == TRUTH) & (padded >= 0))
    assert sorted(comparison.fixed.index) == list(expected)


def test_a_class_that_only_one_model_predicts():
    names = np.array(list("wxyz"))
    junk = np.where(np.arange(600) < 5, "junk", names[B])
    comparison = compare(matrix(names[A], names[TRUTH]), matrix(junk, names[TRUTH]))
    assert comparison.classes == [*"wxyz", "junk"]
    assert comparison.paired
    assert comparison.sides[1].value("accuracy") == (junk == names[TRUTH]).mean()


def test_a_frame_and_latex():
    comparison = compare(matrix(A), matrix(B), names=["50%", "a_b"])
    row = comparison.to_frame().loc["accuracy"]
    assert row["a_b"] - row["50%"] == pytest.approx(row["difference"])
    assert (row.low, row.high) == comparison.evidence.intervals["accuracy"]
    assert r"50\% & a\_b" in comparison.to_latex()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["one"]}, "each of the 2 sides, and has 1"),
        ({"names": "ab"}, "names is a list"),
        ({"score": "roc_auc"}, "A: .*curves=True"),
        ({"score": "acuracy"}, "Try accuracy"),
        ({"folds": 1}, "folds is True"),
        ({"folds": True}, "several runs"),
        ({"choose_on": "val"}, "Pass both"),
        ({"seed": -1}, "seed is a whole number"),
        ({"by": TRUTH}, "by is the name"),
        ({"by": "site"}, "no slice 'site'"),
    ],
)
def test_bad_keywords(options, message):
    with pytest.raises(CmdlError, match=message):
        compare(matrix(A), matrix(B), **options)


def test_averages_over_other_classes_do_not_compare():
    with pytest.raises(CmdlError, match="background"):
        compare(matrix(A), matrix(B, background=0))


def test_billions_of_samples():
    counts = np.array([[5, 1], [1, 5]]) * 10**9
    more_hits = counts + np.array([[10**5, -(10**5)], [0, 7]])
    comparison = compare(*map(ConfusionMatrix.from_counts, (counts, more_hits)))
    table = [[np.trace(each), each.sum() - np.trace(each)] for each in (counts, more_hits)]
    expected = stats.chi2_contingency(np.array(table, float)).pvalue
    assert comparison.p == pytest.approx(expected, rel=0.01)


def test_a_bare_rate_needs_one_positive_class():
    sides = matrix(A % 2, TRUTH % 2, positive=0), matrix(B % 2, TRUTH % 2)
    comparison = compare(*sides, score="recall[0]")
    assert comparison.score_names == ["recall[0]", *cmdl.compare(matrix(A), matrix(B)).score_names]
    for attempt in lambda: compare(*sides, score="recall"), lambda: comparison.difference("f1"):
        with pytest.raises(CmdlError, match="differ in positive="):
            attempt()


def test_strict_and_lenient_entities_do_not_compare():
    tags = [["B-X", "I-X", "O"]]
    options = {"keep": False, "classes": ["O", "B-X", "I-X"], "scheme": "IOB2"}
    with pytest.raises(CmdlError, match="differ in strict="):
        compare(matrix(tags, tags, **options), matrix(tags, tags, strict=True, **options))


def test_a_difference_stays_within_what_is_possible():
    truth = np.arange(4) % 2
    comparison = compare(matrix(truth, truth), matrix(1 - truth, truth), score="macro_f1")
    assert comparison.evidence.intervals["macro_f1"].low == -1
