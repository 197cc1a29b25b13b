import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.calibration import calibration_curve

import cmdl
from tests.helpers import classified, oracle


def binary(size=4000, prevalence=0.3, scale=1.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < prevalence
    return truth, scale * (rng.normal(size=size) + 2.5 * truth - 1.5)


def curves_of(truth, scores, classes=2, from_logits=False, **options):
    curves = cmdl.Curves(classes, from_logits=from_logits, **options)
    curves.update(truth, scores)
    return curves


RARE, PLAIN, SURE = binary(300_000, 0.001), binary(), binary(scale=25)
PROBABILITIES = expit(PLAIN[1])


@pytest.mark.parametrize(
    ("truth", "scores", "from_logits"),
    [
        (RARE[0], expit(RARE[1] - 6), False),
        (*SURE, True),
        (SURE[0], expit(SURE[1] / 3).astype("float32"), False),
        (PLAIN[0], PROBABILITIES.round(2), False),
        (PLAIN[0], expit(PLAIN[1] / 50), False),
    ],
    ids=["0.1% positives", "huge logits", "saturated", "tied", "all near one half"],
)
def test_binary_areas(truth, scores, from_logits):
    curves = curves_of(truth, scores, from_logits=from_logits)
    for ours, theirs in (
        (curves.roc_auc, metrics.roc_auc_score),
        (curves.average_precision, metrics.average_precision_score),
    ):
        assert ours == pytest.approx([theirs(~truth, -scores), theirs(truth, scores)], abs=1e-3)


@pytest.mark.parametrize(("classes", "scale"), [(2, 1), (10, 1), (10, 8), (300, 2)])
@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_one_against_the_rest(classes, scale, average):
    truth, logits = classified(3000, classes, skill=2.5)
    curves = curves_of(truth, logits * scale, classes, from_logits=True)
    rows, probabilities = np.eye(classes)[truth], softmax(logits.astype(float) * scale, 1)
    for name, theirs in (
        ("roc_auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
    ):
        expected = theirs(rows, probabilities, average=average)
        assert curves.score(f"{average}_{name}") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_round_thresholds_are_exact(dtype):
    scores = (np.arange(1001) / 1000).astype(dtype)
    curves = curves_of(np.ones(1001, int), scores)
    assert [curves.at(k / 1000).counts[1, 1] for k in range(1001)] == list(range(1000, -1, -1))


def test_at_one_class_of_many():
    truth, logits = classified(500, 4)
    curves = curves_of(truth, logits, list("abcd"), from_logits=True)
    expected = oracle(truth == 2, softmax(logits, 1)[:, 2] > 0.3, 2)
    assert np.array_equal(curves.at(0.3, of="c").counts, expected)
    with pytest.raises(cmdl.CmdlError, match="of="):
        curves.at(0.3)


def test_points_of_the_curves():
    curves = curves_of(PLAIN[0], PROBABILITIES)
    for of in 0, 1:
        false_positives, recalls, _ = curves.roc(of)
        assert metrics.auc(false_positives, recalls) == pytest.approx(curves.roc_auc[of])
    precisions, recalls, thresholds = curves.precision_recall()
    said = thresholds[500] < PROBABILITIES
    assert precisions[500] == pytest.approx(metrics.precision_score(PLAIN[0], said), abs=2e-3)


def test_best_thresholds_match_a_search():
    truth, scores = PLAIN[0], PROBABILITIES.round(3)
    curves = curves_of(truth, scores)
    precision, recall, _ = metrics.precision_recall_curve(truth, scores)

    def applied(**goal):
        threshold = curves.best_threshold(**goal)
        matrix = cmdl.ConfusionMatrix.from_predictions(truth, scores > threshold)
        assert np.array_equal(curves.at(threshold).counts, matrix.counts)
        return matrix

    assert applied().score("f1") == pytest.approx(
        (2 * precision * recall / (precision + recall)).max()
    )
    assert applied(min_recall=0.9).score("precision") == precision[recall >= 0.9].max()
    assert applied(min_precision=0.9).score("recall") == recall[precision >= 0.9].max()
    costs = [[0, 1], [20, 0]]
    cheapest = min(np.mean((scores > t) * ~truth + 20 * (scores <= t) * truth) for t in set(scores))
    assert applied(costs=costs).cost(costs) == pytest.approx(cheapest)
    assert curves.best_threshold(costs=costs, prevalence=0.01) > curves.best_threshold(costs=costs)
    with pytest.raises(cmdl.CmdlError, match="No threshold reaches"):
        curves.best_threshold(min_recall=1, min_precision=1)


def test_a_threshold_for_each_label():
    truth = np.array([[0, 0], [1, 0], [1, 1]])
    scores = np.array([[0.1, 0.6], [0.2, 0.7], [0.3, 0.9]])
    thresholds = curves_of(truth, scores, multilabel=True).best_threshold("f1")
    cm = cmdl.MultilabelConfusionMatrix.from_predictions(
        truth, scores, threshold=thresholds, from_logits=False
    )
    assert cm.exact_match == 1


def test_calibration():
    confidence, frequency, count = curves_of(PLAIN[0], PROBABILITIES).reliability(10)
    expected = calibration_curve(PLAIN[0], PROBABILITIES, n_bins=10)
    np.testing.assert_allclose([frequency, confidence], expected, atol=1e-4)
    assert count.sum() == len(PROBABILITIES)

    truth, logits = classified(5000, 5)
    winner, right = softmax(logits, 1).max(1), logits.argmax(1) == truth
    gaps = np.bincount((winner * 15).astype(int), winner - right)
    error = curves_of(truth, logits, 5, from_logits=True).calibration_error()
    assert error == pytest.approx(abs(gaps).sum() / 5000, abs=5e-4)


def test_curves_merge():
    halves = [
        curves_of(PLAIN[0][part], PROBABILITIES[part]) for part in (slice(100), slice(100, None))
    ]
    assert np.array_equal(sum(halves).roc_auc, curves_of(PLAIN[0], PROBABILITIES).roc_auc)


def test_a_curve_reaches_its_end_when_scores_are_zero():
    curves = curves_of([0, 0, 1, 1], [0.0, 0.4, 0.0, 1.0])
    assert metrics.auc(*curves.roc()[:2]) == curves.score("roc_auc") == 0.625


def test_a_threshold_for_the_first_class():
    curves = curves_of(PLAIN[0], PROBABILITIES)
    assert curves.at(curves.best_threshold(min_recall=0.99, of=0)).recall[0] >= 0.99


def test_a_floor_of_0_is_a_floor():
    curves = curves_of(PLAIN[0], PROBABILITIES)
    assert curves.best_threshold(min_recall=0) == curves.best_threshold("precision")
    assert curves.best_threshold(min_precision=0) == curves.best_threshold("recall")
    assert curves.best_threshold(min_recall=0) != curves.best_threshold()


def test_a_floor_on_specificity_gives_the_best_recall():
    truth, scores = PLAIN[0], PROBABILITIES.round(3)
    curves = curves_of(truth, scores)
    false_positives, recalls, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    cm = curves.at(curves.best_threshold(min_specificity=0.95))
    assert cm.score("specificity") >= 0.95
    assert cm.score("recall") == recalls[false_positives <= 0.05].max()


@pytest.mark.parametrize("rate", ["recall", "specificity"])
def test_a_confident_floor_is_the_binomial_order_statistic(rate):
    curves = curves_of(PLAIN[0], PROBABILITIES)
    cm = curves.at(curves.best_threshold(**{f"min_{rate}": 0.95}, confidence=0.9))
    row = int(rate == "recall")
    hits, trials = cm.tp[row], cm.support[row]
    assert stats.binom.sf(hits - 1, trials, 0.95) <= 0.1 < stats.binom.sf(hits - 4, trials, 0.95)


def test_two_floors_share_the_risk():
    curves = curves_of(PLAIN[0], PROBABILITIES)
    both = curves.best_threshold(min_recall=0.9, min_specificity=0.1, confidence=0.8)
    assert both == curves.best_threshold(min_recall=0.9, confidence=0.9)


def test_a_confident_floor_on_precision_is_stricter():
    curves = curves_of(PLAIN[0], PROBABILITIES)
    for prevalence in None, 0.5:
        goal = {"min_precision": 0.85, "prevalence": prevalence}
        assert curves.best_threshold(**goal, confidence=0.95) > curves.best_threshold(**goal)


def test_95_percent_recall_with_95_percent_confidence_takes_59_positives():
    def threshold(positives):
        truth = np.arange(200) < positives
        curves = curves_of(truth, np.linspace(0.99, 0.01, 200))
        return curves.best_threshold(min_recall=0.95, confidence=0.95)

    assert 0.69 < threshold(59) < 0.71
    with pytest.raises(cmdl.CmdlError, match="at least 59 positives"):
        threshold(58)


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"min_recall": 95}, "share from 0 to 1"),
        ({"min_specificity": np.nan}, "share from 0 to 1"),
        ({"confidence": 0.9}, "how surely a floor holds"),
        ({"confidence": 95, "min_recall": 0.9}, "between 0 and 1"),
        ({"score": "f1", "costs": np.eye(2)}, "not by both"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(goal, message):
    with pytest.raises(cmdl.CmdlError, match=message):
        curves_of(PLAIN[0], PROBABILITIES).best_threshold(**goal)


def test_weighted_areas_equal_scikit_learns():
    weights = np.random.default_rng(1).lognormal(size=len(PROBABILITIES))
    curves = cmdl.Curves(2, from_logits=False)
    curves.update(PLAIN[0], PROBABILITIES, weights)
    for name in "roc_auc", "average_precision":
        oracle_score = getattr(metrics, f"{name}_score")
        expected = oracle_score(PLAIN[0], PROBABILITIES, sample_weight=weights)
        assert curves.score(name) == pytest.approx(expected, abs=1e-4)


def test_a_nan_score_ranks_at_the_wrong_end():
    with pytest.warns(cmdl.CmdlWarning):
        curves = curves_of([0, 0, 1, 1], [0.1, np.nan, np.nan, 0.9])
        assert curves.roc_auc.tolist() == [0.25, 0.25]
    assert curves.at(0.5).unanswered.tolist() == [1, 1]


def test_two_classes_pool_with_mirrored_scores():
    truth, scores = np.array([0, 1, 1, 0, 1]), np.array([0.0, 0.5005, 0.3005, 0.6995, 1.0])
    rows = np.column_stack([1 - scores, scores]).round(4)
    expected = metrics.roc_auc_score(np.eye(2)[truth], rows, average="micro")
    assert curves_of(truth, scores).score("micro_roc_auc") == pytest.approx(expected)
