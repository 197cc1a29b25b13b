"""Each kind of test, against a textbook one."""

import numpy as np
import pytest
from scipy import stats
from seqeval.metrics import f1_score as entity_f1
from sklearn.metrics import f1_score, roc_auc_score

import cmdl
from benchmarks.calibration import comparison_data as data
from benchmarks.calibration import comparison_references as references
from benchmarks.calibration.comparison_trials import in_top_five
from benchmarks.calibration.comparisons import ROWS
from benchmarks.calibration.rows import measure
from cmdl import compare
from tests.comparing.models import TRUTH, A, B, answers, matrix, run

PATIENTS = np.arange(600) // 20


def z_of(p):
    """On this scale, two tests that nearly agree are close whatever their p."""
    return stats.norm.isf(p / 2)


def close_to(p, share=0.1):
    return pytest.approx(z_of(p), rel=share)


def both(outputs, **options):
    return [matrix(pred, outputs.truth, **options) for pred in outputs[1:]]


@pytest.mark.parametrize("row", [row for row in ROWS if row.quick], ids=lambda row: row.case)
def test_calibration(row):
    assert measure(row, 100).passes(2.5)


@pytest.mark.parametrize("kept", [True, False])
@pytest.mark.parametrize("column", ["clusters", "ids"])
def test_patients_are_the_units(column, kept):
    outputs = data.patients(np.random.default_rng(3), 20, gain=0.08)
    comparison = compare(*both(outputs, keep=kept, **{column: PATIENTS}))
    by_patient = [(pred == outputs.truth).reshape(30, 20).mean(1) for pred in outputs[1:]]
    expected = stats.ttest_rel(*by_patient[::-1]).confidence_interval()
    assert comparison.evidence.intervals["accuracy"] == pytest.approx(expected, abs=0.002)
    assert comparison.paired
    assert comparison.mcnemar_p is None


def test_one_runs_clusters_hold_for_both():
    order = np.random.default_rng(0).permutation(600)
    first = matrix(A, ids=np.arange(600), clusters=PATIENTS)
    lent = compare(first, matrix(B[order], TRUTH[order], ids=order))
    assert lent.p == pytest.approx(compare(first, matrix(B, clusters=PATIENTS)).p)
    assert "30 clusters" in lent.evidence.method

    unknown = compare(first, matrix(B, keep=False))
    assert (unknown.evidence.design, unknown.winner) == ("none", None)
    assert "only some of the runs have clusters" in unknown.findings[0]


def test_kept_clusters_pair_with_those_that_were_not_kept():
    names = np.array([f"patient {number}" for number in PATIENTS])
    sides = matrix(A, clusters=names), matrix(B, clusters=names, keep=False)
    assert compare(*sides).paired


def test_weights():
    weights = np.random.default_rng(0).lognormal(sigma=0.5, size=600)
    comparison = compare(*(matrix(pred, sample_weight=weights) for pred in (A, B)))
    expected = references.weighted_accuracy(A == TRUTH, B == TRUTH, weights)
    assert z_of(comparison.p) == close_to(expected)
    assert comparison.mcnemar_p is None
    scaled = compare(*(matrix(pred, sample_weight=1000 * weights) for pred in (A, B)))
    assert scaled.p == pytest.approx(comparison.p)


def test_images_are_paired():
    outputs = data.masks(np.random.default_rng(1), gain=0.3)
    sides = both(outputs, keep=False, classes=2, per_input=True)
    comparison = compare(*sides, score="per_input_dice")
    dice = [[*map(f1_score, outputs.truth, pred)] for pred in outputs[1:]]
    assert comparison.difference("per_input_dice") == pytest.approx(np.mean(np.diff(dice, axis=0)))
    assert z_of(comparison.p) == close_to(references.paired_t(*dice))


def test_pixels_without_their_images_get_no_test():
    sides = both(data.masks(np.random.default_rng(1), gain=0.9), keep=False, classes=2)
    for comparison in compare(*sides), compare(sides, sides[::-1]):
        assert (comparison.winner, comparison.evidence.intervals) == (None, {})
        assert "per_input" in comparison.findings[0]


def test_entities_are_paired_by_sentence_and_type():
    rng = np.random.default_rng(0)
    tags = np.array(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"])
    truth = rng.integers(5, size=(80, 10))
    preds = [np.where(rng.random(truth.shape) < errors, 0, truth) for errors in (0.2, 0.1)]
    sides = [
        matrix(tags[pred].tolist(), tags[truth].tolist(), False, classes=order, scheme="IOB2")
        for pred, order in zip(preds, (tags, tags[::-1]), strict=True)
    ]
    comparison = compare(*sides)
    before, after = (entity_f1(tags[truth].tolist(), tags[pred].tolist()) for pred in preds)
    assert (comparison.score, comparison.paired, comparison.winner) == ("micro_f1", True, "B")
    assert comparison.difference("micro_f1") == pytest.approx(after - before)
    assert "other data" not in str(comparison)


def test_areas_agree_with_delong():
    outputs = data.binary_logits(np.random.default_rng(0), gain=0.1, size=250)
    comparison = compare(*both(outputs, curves=True, from_logits=True), score="roc_auc")
    areas = [roc_auc_score(outputs.truth, scores) for scores in outputs[1:]]
    assert comparison.difference("roc_auc") == pytest.approx(areas[1] - areas[0], abs=1e-4)
    assert z_of(comparison.p) == close_to(references.delong(*outputs))


def test_top_k_gets_mcnemars_test_in_any_order():
    outputs = data.class_logits(np.random.default_rng(0), gain=0.15)
    order = np.random.default_rng(0).permutation(600)
    first = matrix(outputs.first, outputs.truth, ids=np.arange(600), top_k=5)
    second = matrix(outputs.second[order], outputs.truth[order], ids=order, top_k=5)
    assert compare(first, second, score="top_5_accuracy").p == pytest.approx(in_top_five(*outputs))


def test_multilabel_samples_are_left_out_whole():
    outputs = data.tags(np.random.default_rng(0), gain=0.03, size=250)
    count = cmdl.MultilabelConfusionMatrix.from_predictions
    sides = [count(outputs.truth, pred, keep_predictions=True) for pred in outputs[1:]]
    assert z_of(compare(*sides, score="micro_f1").p) == close_to(references.micro_f1(*outputs))


def test_a_few_flagged_samples_without_an_error_prove_nothing():
    truth = np.arange(400) < 200
    few = np.arange(400) < 4
    many = (np.arange(400) < 160) | (np.arange(400) >= 360)  # a precision of 0.8
    assert compare(matrix(few, truth), matrix(many, truth), score="precision").winner is None


def test_sorted_and_cycling_data_get_the_same_width():
    widths = []
    for truth in np.arange(5120) % 4, np.arange(5120) // 1280:
        first = np.where(truth == 0, answers(0.6, 1, truth), truth)
        second = np.where(truth == 1, answers(0.6, 2, truth), truth)
        low, high = compare(matrix(first, truth), matrix(second, truth)).evidence.intervals[
            "macro_f1"
        ]
        widths.append(high - low)
    assert widths[0] == pytest.approx(widths[1], rel=0.2)


def seeds_of(outputs, **options):
    return [[matrix(pred, outputs.truth, **options) for pred in side] for side in outputs[1:]]


def test_seeds_and_samples_count_together():
    outputs = data.recipes(np.random.default_rng(2), 10, gain=0.03, size=250)
    comparison = compare(*seeds_of(outputs))
    hits = [side == outputs.truth for side in outputs[1:]]
    assert z_of(comparison.p) == close_to(references.seeds_and_samples(*hits), 0.05)
    assert z_of(comparison.p) < 0.7 * z_of(stats.ttest_ind(*(h.mean(1) for h in hits)).pvalue)
    assert compare(*seeds_of(outputs, keep=False)).p > comparison.p
    assert "trained models only" not in str(comparison)


def test_noisy_seeds_hide_a_difference_between_two_models():
    sides = [
        [matrix(answers(accuracy, seed)) for seed, accuracy in enumerate(each, 1)]
        for each in ([0.6, 0.7, 0.8], [0.8, 0.65, 0.75, 0.7])
    ]
    assert compare(sides[0][0], sides[1][0]).winner == "B"
    comparison = compare(*sides)
    accuracies = [[each.accuracy for each in side] for side in sides]
    assert comparison.p == pytest.approx(stats.ttest_ind(*accuracies, equal_var=False).pvalue, 0.1)
    assert comparison.winner is None
    assert "More seeds" in str(comparison)


def test_one_model_says_nothing_of_its_recipe():
    recipe = [matrix(answers(0.7, seed)) for seed in range(3)]
    best = matrix(answers(0.95, 9))
    for lone, reason in ([best], "With one run"), ([best, best], "exactly the same"):
        comparison = compare(recipe, lone)
        assert (comparison.winner, comparison.p < 0.001) == (None, True)
        assert "the one model of B scores better than the typical run of A" in comparison.verdict
        assert reason in str(comparison)


def test_the_best_epoch_must_win_without_its_luck():
    lucky, steady = run(answers(0.9, 3), A), run(A, A)
    flattered = compare(steady, lucky, epoch="best")
    assert flattered.difference("accuracy") > 0.15
    assert (flattered.winner, flattered.mcnemar_p) == (None, 1)
    assert not (flattered.evidence.class_p < 0.05).any()
    assert flattered.evidence.intervals["accuracy"].low < 0
    assert "choose_on" in str(flattered)
    assert compare(steady, run(answers(0.9, 3), B), epoch="best").winner == "B"


def test_epochs_chosen_on_another_split_need_no_allowance():
    sides = run(A, A), run(B, A)
    for side, epochs in zip(sides, ([A, A], [B, answers(0.99, 3)]), strict=True):
        for pred in epochs:
            side.record("test", matrix(pred))
    comparison = compare(*sides, split="test", epoch="best", choose_on="val")
    assert comparison.sides[1].records[0].epoch == 0
    assert comparison.p == compare(matrix(A), matrix(B)).p


def folded(with_ids, repeats=2):
    every = data.cross_validation(np.random.default_rng(0), repeats, gain=0.3)
    sides = [
        [matrix(out[side], out.truth, ids=ids if with_ids else None) for ids, out in every]
        for side in (1, 2)
    ]
    return sides, [out for _, out in every]


@pytest.mark.parametrize(("with_ids", "declared"), [(True, None), (False, 5)])
def test_folds_get_nadeau_and_bengios_test(with_ids, declared):
    (first, second), every = folded(with_ids)
    changes = [b.accuracy - a.accuracy for a, b in zip(first, second, strict=True)]
    if with_ids:
        second.reverse()
    comparison = compare(first, second, folds=declared)
    assert comparison.evidence.design == "folds"
    assert comparison.p == pytest.approx(references.nadeau_bengio(changes, 5))
    truth, pred = (np.concatenate([out[part] for out in every]) for part in (0, 1))
    assert comparison.sides[0].value("f1") == pytest.approx(f1_score(truth, pred))
    assert comparison.sides[0].samples == 200


def test_several_seeds_on_one_fold_are_one_fold():
    (first, second), _ = folded(True, repeats=1)
    assert compare(first * 3, second * 3).p == pytest.approx(compare(first, second).p)


def test_folds_that_cannot_be_recognised_get_a_strict_test():
    (first, second), _ = folded(False)
    comparison = compare(first, second)
    assert comparison.p > compare(first, second, folds=5).p
    assert "pass folds=" in comparison.evidence.method


def test_stratified_folds_of_sorted_data_are_not_taken_for_seeds():
    truth = np.arange(600) // 150
    rng = np.random.default_rng(0)
    on_other_samples = [answers(0.8, seed, truth) for seed in range(6)]
    on_the_same = data.recipe(rng, truth, rng.normal(size=600), 6)
    for preds, words in (on_other_samples, "pass folds="), (on_the_same, "paired by position"):
        sides = [matrix(pred, truth) for pred in preds]
        assert words in compare(sides[:3], sides[3:]).evidence.method


def test_folds_that_cut_through_patients_do_not_hide_them():
    outputs = data.patients(np.random.default_rng(0), 100)
    patient, folds = np.arange(3000) // 100, np.arange(3000).reshape(-1, 10).T
    sides = [
        [matrix(pred[ids], outputs.truth[ids], ids=ids, clusters=patient[ids]) for ids in folds]
        for pred in outputs[1:]
    ]
    comparison = compare(*sides)
    assert comparison.evidence.design == "folds"
    assert comparison.p == pytest.approx(compare(*both(outputs, clusters=patient)).p)


def test_a_score_without_a_test_says_why():
    outputs = data.binary_logits(np.random.default_rng(0), gain=1)
    as_images = data.Outputs(*(each.reshape(20, 30) for each in outputs))
    options = {"classes": 2, "curves": True, "from_logits": True, "per_input": True}
    options["slices"] = {"site": np.arange(20) % 2}
    comparison = compare(*both(as_images, keep=False, **options), score="roc_auc")
    assert comparison.winner is None
    assert comparison.findings[0].startswith("No test applies to roc_auc, because")


def test_other_folds_are_unpaired():
    (first, second), _ = folded(True)
    comparison = compare(first[:5], second[5:])
    assert (comparison.evidence.design, 0 < comparison.p < 1) == ("folds", True)
    assert "unpaired" in comparison.evidence.method


def test_seeds_on_their_own_test_sets_are_no_folds():
    sides = [
        [matrix(answers(accuracy, seed), ids=600 * seed + np.arange(600)) for seed in seeds]
        for accuracy, seeds in ((0.7, range(3)), (0.85, range(3, 6)))
    ]
    comparison = compare(*sides)
    assert (comparison.evidence.design, comparison.winner) == ("seeds", "B")
    assert "not the same for all runs" in comparison.evidence.method


@pytest.mark.parametrize("kind", ["single", "seeds", "folds"])
@pytest.mark.parametrize("keep", [True, False])
def test_every_option_at_once(kind, keep):
    rng = np.random.default_rng(0)
    options = {"curves": True, "from_logits": True, "top_k": 2, "costs": 1 - np.eye(4)}
    every = np.arange(600)
    parts = {"single": [every], "seeds": [every] * 3, "folds": np.split(every, 5)}[kind]
    sides = [[], []]
    for side, skill in zip(sides, (0.5, 2), strict=True):
        for ids in parts:
            logits = rng.normal(size=(len(ids), 4)) + skill * np.eye(4)[TRUTH[ids]]
            side.append(matrix(logits, TRUTH[ids], keep, ids=ids, **options))
    comparison = compare(*sides, score="macro_roc_auc", folds=kind == "folds")
    assert comparison.winner == "B"
    for name in "macro_f1", "macro_roc_auc", "macro_average_precision", "top_2_accuracy":
        low, high = comparison.evidence.intervals[name]
        assert 0 < low < comparison.difference(name) < high
    assert comparison.evidence.intervals["cost"].high < 0
    assert all(entry.low < entry.value < entry.high for entry in comparison.entries)


def test_a_perfect_area_from_few_positives_proves_little():
    truth = np.arange(300) < 20
    perfect = np.where(truth, 9.0, np.linspace(-3, 3, 300))
    nearly = np.where(truth, np.linspace(2.7, 2.9, 20).repeat(15), perfect)
    sides = both(data.Outputs(truth, nearly, perfect), curves=True, from_logits=True)
    assert compare(*sides, score="roc_auc").winner is None
