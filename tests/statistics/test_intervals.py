from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

import cmdl
from benchmarks.calibration.populations import Classifier, Scorer, Tagger
from cmdl.statistics import intervals, registry
from cmdl.statistics.rates import RATES, Rate
from tests.helpers import classified

TEXTBOOK = cmdl.ConfusionMatrix.from_counts([[50, 10], [5, 100]])
KINDS = ["plain", "weights", "clusters", "kept", "ids", "multilabel", "images"]


def width(ends):
    return ends[1] - ends[0]


def resampled_width(measure, units, times=300):
    """Of the percentile bootstrap over units, which is right where they are many."""
    rng = np.random.default_rng(0)
    values = [measure(rng.integers(units, size=units)) for _ in range(times)]
    return 2 * 1.96 * np.std(values)


def counted(kind, classes, skill):
    truth, logits = classified(400, classes, skill=skill)
    rng = np.random.default_rng(0)
    options = {"curves": True, "from_logits": True}
    if kind == "multilabel":
        labels = np.eye(classes, dtype=int)[truth], logits - skill / 2
        costs = [[0, 1], [5, 0]]
        return cmdl.MultilabelConfusionMatrix.from_predictions(*labels, costs=costs, **options)
    options |= {"top_k": 1, "costs": 1 - np.eye(classes)}
    if kind == "images":
        truth, logits = truth.reshape(40, 10), logits.reshape(40, 10, classes)
    options |= {
        "weights": {"sample_weight": rng.lognormal(size=400)},
        "clusters": {"clusters": np.arange(400) // 10},
        "kept": {"clusters": np.arange(400) // 10, "keep_predictions": True},
        "ids": {"ids": np.arange(400)},
        "images": {"per_input": True, "keep_predictions": True},
    }.get(kind, {})
    return cmdl.ConfusionMatrix.from_predictions(truth, logits, classes, **options)


@pytest.mark.parametrize("skill", [1.5, 30], ids=["fair", "perfect"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_every_interval_holds_its_estimate_and_is_never_zero_wide(kind, classes, skill):
    cm = counted(kind, classes, skill)
    spec = cm.result.spec
    for name, (low, high) in intervals.of_scores(cm.result, registry.score_names(spec)).items():
        if not np.isnan(cm.score(name)):
            lowest, highest = registry.find_score(spec, name).bounds
            assert lowest <= low <= cm.score(name) <= high <= highest, name
            assert high - low > 0.002, name
    for rate in registry.rate_names(spec):
        low, high = cm.class_intervals(rate)
        values = cm.per_class(rate)
        assert not ((values < low) | (values > high)).any(), rate
        assert (high - low > 0.002).all(), rate


def test_proportions_get_wilsons_interval():
    expected = proportion_confint(150, 165, method="wilson")
    assert TEXTBOOK.interval("accuracy") == pytest.approx(expected)
    expected = proportion_confint(100, 110, alpha=0.01, method="wilson")
    assert TEXTBOOK.interval("precision", level=0.99) == pytest.approx(expected)
    expected = proportion_confint([50, 100], [60, 105], method="wilson")
    np.testing.assert_allclose(TEXTBOOK.class_intervals("recall"), expected)


def test_one_labels_rates_get_wilsons_interval():
    cm = cmdl.MultilabelConfusionMatrix.from_predictions(
        *Tagger(4, 0.5).sample(np.random.default_rng(0), 200)
    )
    expected = proportion_confint(cm.tp, cm.support, method="wilson")
    np.testing.assert_allclose(cm.class_intervals("recall"), expected)


@pytest.mark.parametrize("classes", [3, 40], ids=["each cell", "random groups"])
@pytest.mark.parametrize("name", ["mcc", "macro_f1", "quadratic_kappa", "f2[1]"])
def test_widths_agree_with_the_bootstrap(classes, name):
    truth, logits = classified(4000, classes, skill=2)
    predicted = logits.argmax(1)

    def measure(rows):
        return cmdl.ConfusionMatrix.from_predictions(truth[rows], predicted[rows]).score(name)

    cm = cmdl.ConfusionMatrix.from_predictions(truth, predicted)
    assert width(cm.interval(name)) == pytest.approx(resampled_width(measure, 4000), rel=0.17)


@pytest.mark.parametrize("name", ["accuracy", "f1", "mcc", "roc_auc"])
def test_widths_agree_with_the_bootstrap_over_patients(name):
    truth, logits, patient = Scorer(0.8).sample(np.random.default_rng(0), 100, 100, 10, 0.6)
    curves = cmdl.Curves(2, from_logits=True)
    curves.update(truth, logits, clusters=patient)
    oracle = {
        "accuracy": lambda truth, logits: np.mean(truth == (logits > 0)),
        "f1": lambda truth, logits: 2 * np.sum(truth & (logits > 0)) / np.sum([truth, logits > 0]),
        "mcc": lambda truth, logits: np.corrcoef(truth, logits > 0)[0, 1],
        "roc_auc": metrics.roc_auc_score,
    }[name]

    def measure(patients):
        return oracle(*(side.reshape(200, 10)[patients].ravel() for side in (truth, logits)))

    assert width(curves.interval(name)) == pytest.approx(resampled_width(measure, 200), rel=0.15)


def test_the_influence_on_average_precision_agrees_with_the_bootstrap():
    truth, logits, patient = Scorer(0.8).sample(np.random.default_rng(0), 100, 150, 30, 0.7)
    curves = cmdl.Curves(2, from_logits=True)
    curves.update(truth, logits, clusters=patient)

    def measure(patients):
        sides = (side.reshape(250, 30)[patients].ravel() for side in (truth, logits))
        return metrics.average_precision_score(*sides)

    expected = resampled_width(measure, 250, times=150)
    assert width(curves.interval("average_precision")) == pytest.approx(expected, rel=0.2)


def test_the_auc_of_independent_samples_has_delongs_width():
    """With few, widely spread negatives, the variance exceeds Newcombe's."""
    is_negative, logits, _ = Scorer(0.7, 4).sample(np.random.default_rng(0), 200, 3000)
    curves = cmdl.Curves(2, from_logits=True)
    curves.update(~is_negative, -logits)
    wins = logits[is_negative, None] > logits[~is_negative]
    variance = wins.mean(0).var() / 3000 + wins.mean(1).var() / 200
    assert width(curves.interval("roc_auc")) == pytest.approx(3.92 * np.sqrt(variance), rel=0.03)


def test_a_perfect_area_from_few_samples_is_uncertain():
    curves = cmdl.Curves(2, from_logits=False)
    curves.update(np.arange(100) >= 80, np.linspace(0, 1, 100))
    expected = proportion_confint(20, 20, method="wilson")
    assert curves.interval("average_precision") == pytest.approx(expected)
    assert 0.8 < curves.interval("roc_auc").low < 0.9


def test_intervals_allow_for_the_bias_of_many_small_classes():
    model = Classifier.even(3000, 0.7)
    cm = cmdl.ConfusionMatrix.from_predictions(*model.sample(np.random.default_rng(0), 24_000))
    assert cm.score("macro_f1") < 0.69
    assert cm.interval("macro_f1").high > 0.7


def test_average_precision_allows_for_its_bias_with_few_positives():
    truth, logits = classified(1000, 200, skill=0)
    options = {"curves": True, "from_logits": True, "keep_predictions": True}
    cm = cmdl.ConfusionMatrix.from_predictions(truth, logits, **options)
    assert cm.score("macro_average_precision") > 0.009
    assert cm.interval("macro_average_precision").low < 0.005


def test_an_average_over_classes_of_single_samples_gets_no_interval():
    model = Classifier.even(500, 0.7)
    cm = cmdl.ConfusionMatrix.from_predictions(*model.sample(np.random.default_rng(0), 500), 500)
    assert list(intervals.available(cm.result, ["macro_f1", "micro_f1"])) == ["micro_f1"]
    assert "fewer than two samples" in intervals.why_no_interval(cm.result, "macro_f1")


def test_a_calibrated_models_interval_reaches_0():
    rng = np.random.default_rng(0)
    for _ in range(10):
        stated = rng.random(2000)
        curves = cmdl.Curves(2, from_logits=False)
        curves.update(rng.random(2000) < stated, stated)
        low, high = curves.interval("calibration_error")
        assert low == 0 < curves.calibration_error() < high < 0.07


def test_few_clusters_get_students_t():
    rights = [30, 40, 45, 55, 60, 70]
    is_right = np.arange(100) < np.array(rights)[:, None]
    cm = cmdl.ConfusionMatrix(2, keep_predictions=True)
    cm.update(np.ones(600, int), is_right.ravel(), clusters=np.arange(600) // 100)
    size = 0.25 / stats.sem(np.divide(rights, 100)) ** 2 * (1.959964 / stats.t.ppf(0.975, 5)) ** 2
    expected = proportion_confint(size / 2, size, method="wilson")
    assert cm.interval("accuracy").high == pytest.approx(expected[1], rel=1e-4)


def test_heavy_mistakes_shrink_the_sample_size_below_kishs():
    is_right = np.arange(1000) >= 50
    weights = np.where(is_right, 1.0, 5.0)
    cm = cmdl.ConfusionMatrix.from_predictions(
        np.ones(1000, int), is_right, 2, sample_weight=weights
    )
    error = np.sqrt(np.sum((weights * (is_right - cm.accuracy)) ** 2)) / weights.sum()
    assert width(cm.interval("accuracy")) == pytest.approx(3.92 * error, rel=0.02)


def test_the_seed_fixes_the_random_groups():
    cm = cmdl.ConfusionMatrix.from_predictions(*classified(3000, 40))
    assert cm.interval("mcc") == cm.interval("mcc") != cm.interval("mcc", seed=1)
    assert cm.interval("mcc", resamples=50) == pytest.approx(cm.interval("mcc"), abs=0.008)
    assert width(cm.interval("mcc", level=0.99)) > 1.25 * width(cm.interval("mcc"))


@pytest.mark.parametrize("by", ["clusters", "ids"])
@pytest.mark.parametrize("keep", [False, True])
def test_copies_of_a_sample_add_no_certainty(by, keep):
    truth, logits = classified(100, 3)
    once = cmdl.ConfusionMatrix.from_predictions(truth, logits)
    copies = cmdl.ConfusionMatrix(3, keep_predictions=keep)
    for _ in range(20):
        copies.update(truth, logits, **{by: [f"patient {number}" for number in range(100)]})
    for name in "accuracy", "macro_f1", "recall[0]":
        assert width(copies.interval(name)) == pytest.approx(width(once.interval(name)), rel=0.2)


def test_copies_of_a_label_add_no_certainty():
    truth, predicted = Tagger(1, 0).sample(np.random.default_rng(0), 640)
    once = cmdl.ConfusionMatrix.from_predictions(truth[:, 0], predicted[:, 0])
    copies = cmdl.MultilabelConfusionMatrix.from_predictions(
        truth.repeat(16, 1), predicted.repeat(16, 1)
    )
    from_an_old_run = copies.holding(replace(copies.result, groups=None))
    for cm in copies, from_an_old_run:
        assert width(cm.interval("micro_f1")) == pytest.approx(width(once.interval("f1")), rel=0.3)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_equal_weights_are_as_good_as_none(scale):
    labels = classified(500, 2)
    options = {"curves": True, "from_logits": True}
    plain = cmdl.ConfusionMatrix.from_predictions(*labels, **options)
    weighted = cmdl.ConfusionMatrix.from_predictions(
        *labels, sample_weight=np.full(500, 0.3 * scale), **options
    )
    for name in "accuracy", "f1", "mcc", "macro_f1", "roc_auc", "average_precision", "ece":
        assert weighted.interval(name) == pytest.approx(plain.interval(name), rel=1e-4), name


def test_unequal_weights_give_at_most_kishs_sample_size():
    truth, predicted = Classifier.even(2, 0.8).sample(np.random.default_rng(0), 1000)
    weights = np.where(truth == predicted, np.arange(1000) % 10 + 1.0, 1)
    cm = cmdl.ConfusionMatrix.from_predictions(truth, predicted, sample_weight=weights)
    kish = weights.sum() ** 2 / (weights**2).sum()
    expected = proportion_confint(cm.accuracy * kish, kish, method="wilson")
    assert cm.interval("accuracy") == pytest.approx(expected)


def test_a_rare_class_without_errors_is_not_taken_for_certain():
    cm = cmdl.ConfusionMatrix.from_counts([[5000, 0], [0, 5]])
    lowest_recall = proportion_confint(5, 5, method="wilson")[0]
    assert cm.interval("balanced_accuracy").low == pytest.approx((1 + lowest_recall) / 2)
    assert cm.interval("mcc").low < 0.8


def test_alike_images_leave_room_for_one_that_fails():
    truth = np.tile([0, 1], (30, 50))
    predicted = truth.copy()
    predicted[:, :4] = 0
    predicted[::2, 5] = 0
    cm = cmdl.ConfusionMatrix.from_predictions(truth, predicted, 2, per_input=True)
    low, high = cm.interval("per_input_dice")
    assert low == pytest.approx(cm.score("per_input_dice") * 0.05 ** (1 / 30))
    assert high < cm.score("per_input_dice") + 0.005


def test_a_likelihood_ratio_without_false_alarms_has_no_upper_end():
    low, high = cmdl.ConfusionMatrix.from_counts([[100, 0], [5, 45]]).interval(
        "positive_likelihood_ratio"
    )
    assert 5 < low < 30
    assert high == np.inf


def test_a_likelihood_ratio_gets_the_log_interval():
    low, high = cmdl.ConfusionMatrix.from_counts([[900, 100], [200, 800]]).interval(
        "positive_likelihood_ratio"
    )
    expected = stats.contingency.relative_risk(800, 1000, 100, 1000).confidence_interval()
    assert (low, high) == pytest.approx((expected.low, expected.high), rel=0.01)


def test_huge_counts_give_a_tight_interval():
    cm = cmdl.ConfusionMatrix.from_counts(np.array([[50, 10], [5, 100]]) * 10**10)
    expected = width(cmdl.ConfusionMatrix.from_counts(TEXTBOOK.counts * 10**4).interval("mcc"))
    assert width(cm.interval("mcc")) == pytest.approx(expected / 1000, rel=0.05)


@pytest.fixture
def informedness(monkeypatch):
    """A newly declared rate that is no proportion, and can be negative."""

    def fraction(o):
        return o.tp * o.negatives - o.fp * o.positives, o.positives * o.negatives

    rate = Rate("informedness", "", fraction, is_proportion=False, bounds=(-1, 1))
    monkeypatch.setitem(RATES, rate.name, rate)
    return rate


@pytest.mark.usefixtures("informedness")
@pytest.mark.parametrize("copies", [1, 10])
def test_a_new_rate_gets_averages_and_intervals(copies):
    labels = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [40, 60, 50, 50], 1).repeat(copies, 1)
    clusters = np.arange(200).repeat(copies) if copies > 1 else None
    cm = cmdl.ConfusionMatrix.from_predictions(*labels, clusters=clusters)
    reach = 1.96 * np.sqrt(0.4 * 0.6 / 100 + 0.5 * 0.5 / 100)
    for name in "informedness", "macro_informedness":
        assert cm.score(name) == pytest.approx(-0.1)
        assert cm.interval(name) == pytest.approx((-0.1 - reach, -0.1 + reach), abs=0.01)


def test_a_new_rate_without_bounds_gets_no_interval(informedness, monkeypatch):
    monkeypatch.setitem(RATES, "informedness", replace(informedness, bounds=(0, np.inf)))
    for ask in TEXTBOOK.interval, TEXTBOOK.class_intervals:
        with pytest.raises(cmdl.CmdlError, match="without bounds"):
            ask("informedness")


def test_an_undefined_rate_has_no_interval():
    cm = cmdl.ConfusionMatrix.from_counts([[5, 0], [3, 0]])
    assert np.isnan(cm.interval("precision")).all()


PIXELS = np.eye(8, dtype=int)


@pytest.mark.parametrize(
    ("cm", "reason"),
    [
        (lambda: cmdl.ConfusionMatrix(2), "no samples"),
        (lambda: cmdl.ConfusionMatrix.from_counts([[0.5, 0.1], [0.1, 0.3]]), "weighted sums"),
        (lambda: TEXTBOOK.at_prevalence(0.1), "weighted sums"),
        (lambda: cmdl.ConfusionMatrix.from_predictions(PIXELS, PIXELS, 2), "per_input=True"),
        (
            lambda: cmdl.ConfusionMatrix.from_predictions([0, 1] * 4, [0] * 8, clusters=[1, 2] * 4),
            "takes 5 clusters",
        ),
    ],
)
def test_where_no_interval_would_hold_it_says_why(cm, reason):
    cm = cm()
    with pytest.raises(cmdl.CmdlError, match=reason):
        cm.interval("accuracy")
    with pytest.raises(cmdl.CmdlError, match=reason):
        cm.class_intervals("recall")
    assert reason in intervals.why_no_interval(cm.result)
    assert intervals.available(cm.result, ["accuracy"]) == {}


def test_areas_of_images_need_their_kept_scores():
    truth, logits = classified((20, 30), 3)
    options = {"curves": True, "from_logits": True, "per_input": True}
    cm = cmdl.ConfusionMatrix.from_predictions(truth, logits, 3, **options)
    assert list(intervals.available(cm.result, ["macro_roc_auc", "macro_iou"])) == ["macro_iou"]
    with pytest.raises(cmdl.CmdlError, match="keep_predictions=True"):
        cm.interval("macro_roc_auc")


@pytest.mark.parametrize("options", [{"level": 95}, {"level": 0}, {"resamples": 1}])
def test_bad_settings_are_refused(options):
    with pytest.raises(cmdl.CmdlError, match="level lies between"):
        TEXTBOOK.interval("accuracy", **options)
