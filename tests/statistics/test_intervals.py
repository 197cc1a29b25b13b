import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

import cmdl
from tests.helpers import classified

TEXTBOOK = cmdl.ConfusionMatrix.from_counts([[50, 10], [5, 100]])


def test_proportions_get_wilsons_interval():
    assert TEXTBOOK.interval("accuracy") == pytest.approx(
        proportion_confint(150, 165, method="wilson")
    )
    expected = proportion_confint(100, 110, alpha=0.01, method="wilson")
    assert TEXTBOOK.interval("precision", level=0.99) == pytest.approx(expected)
    expected = proportion_confint([50, 100], [60, 105], method="wilson")
    np.testing.assert_allclose(TEXTBOOK.class_intervals("recall"), expected)


def test_the_bootstrap_agrees_with_scipy_and_is_seeded():
    truth, logits = classified(600, 3)
    cm = cmdl.ConfusionMatrix.from_predictions(truth, logits)
    data = truth, logits.argmax(1)
    theirs = stats.bootstrap(
        data,
        metrics.matthews_corrcoef,
        paired=True,
        n_resamples=500,
        method="percentile",
        random_state=0,
    )
    assert cm.interval("mcc") == pytest.approx(theirs.confidence_interval, abs=0.012)
    assert cm.interval("mcc") == cm.interval("mcc") != cm.interval("mcc", seed=1)


@pytest.mark.parametrize("multilabel", [False, True])
def test_every_score_has_an_interval(multilabel):
    truth, logits = classified(300, 2)
    options = {"curves": True, "from_logits": True, "costs": [[0, 1], [5, 0]]}
    if multilabel:
        cm = cmdl.MultilabelConfusionMatrix.from_predictions(np.eye(2)[truth], logits, **options)
    else:
        cm = cmdl.ConfusionMatrix.from_predictions(truth, logits, top_k=1, **options)
    for name in cm.scoring.names():
        low, high = cm.interval(name, resamples=100)
        assert low <= cm.score(name) <= high, name


@pytest.mark.parametrize(("classes", "size"), [(2, 300), (5, 500), (60, 1500)])
def test_95_percent_intervals_cover_about_95_percent(classes, size):
    rng = np.random.default_rng(0)
    shares = rng.random((classes, classes)) / classes + np.eye(classes) * 2
    shares /= shares.sum()
    population = cmdl.ConfusionMatrix.from_counts(shares)
    trials = 300 if classes < 10 else 120
    samples = [
        cmdl.ConfusionMatrix.from_counts(t.reshape(shares.shape))
        for t in rng.multinomial(size, shares.ravel(), trials)
    ]
    for name in "accuracy", "macro_f1", "mcc":
        low, high = np.transpose([sample.interval(name, resamples=300) for sample in samples])
        truth = population.score(name)
        assert 0.9 <= np.mean((low <= truth) & (truth <= high)) <= 0.995, name


def test_the_interval_of_an_area_covers_too():
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        truth, curves = rng.random(500) < 0.3, cmdl.Curves(2, from_logits=True)
        curves.update(truth, rng.normal(1.0 * truth))
        low, high = curves.interval("roc_auc", resamples=300)
        covered.append(low <= stats.norm.cdf(2**-0.5) <= high)
    assert 0.9 <= np.mean(covered) <= 0.99


def test_weights_have_no_interval():
    cm = cmdl.ConfusionMatrix.from_predictions([0, 1], [0, 1], sample_weight=[0.5, 2])
    with pytest.raises(cmdl.CmdlError, match="weighted"):
        cm.interval("accuracy")
    assert "No intervals apply" in str(cm.report(intervals=True))


@pytest.mark.parametrize(
    "table", [[[0.495, 0.005], [0.005, 0.495]], [[0.95, 0.02], [0.015, 0.015]]]
)
def test_intervals_hold_with_hardly_any_errors(table):
    population = cmdl.ConfusionMatrix.from_counts(table)
    tables = np.random.default_rng(0).multinomial(150, np.ravel(table), 150)
    samples = [cmdl.ConfusionMatrix.from_counts(each.reshape(2, 2)) for each in tables]
    for name in "f1", "balanced_accuracy", "mcc":
        low, high = np.transpose([sample.interval(name, resamples=300) for sample in samples])
        assert np.mean((low <= population.score(name)) & (population.score(name) <= high)) >= 0.9, (
            name
        )
