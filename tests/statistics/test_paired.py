"""The tests of a difference, against SciPy and statsmodels."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from cmdl.statistics import paired
from cmdl.statistics.paired import Estimate


def between_means(first, second):
    variance = paired.total_variance([*map(paired.variance_of_mean, (first, second))])
    return paired.t_test(second.mean(0) - first.mean(0), variance)


def test_variances_of_many_means_give_welchs_test():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(30, 4)), rng.normal(1, 3, size=(20, 4))
    ours, theirs = between_means(first, second), stats.ttest_ind(second, first, equal_var=False)
    np.testing.assert_allclose(ours.p, theirs.pvalue, rtol=0.02)
    np.testing.assert_allclose((ours.low, ours.high), theirs.confidence_interval(), atol=1e-3)


@pytest.mark.parametrize("spread", [1, 2, 4, 8, 16])
@pytest.mark.parametrize(("noisy", "steady"), [(2, 2), (2, 6), (3, 3), (3, 10)])
def test_a_few_noisy_seeds_win_no_more_than_they_should(noisy, steady, spread):
    rng = np.random.default_rng(0)
    first, second = rng.normal(0, spread, (noisy, 6000)), rng.normal(size=(steady, 6000))
    assert (between_means(first, second).p < 0.05).mean() < 0.072


def shifts_of_mean(values):
    return (values.mean() - values) / (len(values) - 1)


def test_the_jackknife_of_a_mean_is_the_t_test():
    values = np.random.default_rng(0).random(25) - 0.4
    variance = paired.jackknife_variance(shifts_of_mean(values), np.zeros(()))
    assert paired.t_test(values.mean(), variance).p == pytest.approx(
        stats.ttest_1samp(values, 0)[1]
    )


def test_a_variance_from_few_units_has_few_degrees_of_freedom():
    sparse = np.r_[np.ones(3), -np.ones(3), np.zeros(194)]
    assert paired.jackknife_variance(shifts_of_mean(sparse), np.zeros(())).freedom == 5
    outlying = np.r_[50, np.random.default_rng(0).normal(size=199)]
    assert paired.jackknife_variance(shifts_of_mean(outlying), np.zeros(())).freedom == 3


def test_without_variance_only_a_tie_is_judged():
    found = paired.t_test(np.array([0, 0.1]), paired.Variance(np.zeros(2), 5))
    np.testing.assert_array_equal(found.p, [1, np.nan])
    assert np.isnan(found.low).all()


def test_mcnemar():
    gained, lost = np.indices((12, 12)).reshape(2, -1)[:, 1:]
    found = paired.mcnemar(gained, lost, np.array(40))
    expected = [stats.binomtest(a, a + b).pvalue for a, b in zip(gained, lost, strict=True)]
    np.testing.assert_allclose(found.p, expected)
    assert ((found.low < found.value) & (found.value < found.high)).all()


def test_mcnemars_interval_covers():
    gained, lost, _ = np.random.default_rng(0).multinomial(80, [0.08, 0.03, 0.89], 4000).T
    found = paired.mcnemar(gained, lost, np.array(80))
    assert 0.94 < ((found.low <= 0.05) & (found.high >= 0.05)).mean() < 0.985


def test_fisher():
    rng = np.random.default_rng(0)
    trials = rng.integers(1, 30, size=(2, 200))
    trials[1, :100] = trials[0, :100]
    hits = rng.binomial(trials, rng.random((2, 200)))
    tables = np.stack([hits, trials - hits], -1).swapaxes(0, 1)
    expected = [stats.fisher_exact(table).pvalue for table in tables]
    np.testing.assert_allclose(paired.fisher((hits[0], trials[0]), (hits[1], trials[1])), expected)


def test_holm_passes_over_tests_that_were_not_made():
    p = np.random.default_rng(0).random(20) ** 4
    corrected = paired.holm(np.r_[np.nan, p])
    np.testing.assert_allclose(corrected, np.r_[np.nan, multipletests(p, method="holm")[1]])


def test_bounds_that_disagree_claim_nothing():
    up, down = Estimate(*np.array([3, 2, 4, 0.001])), Estimate(*np.array([-3, -4, -2, 0.002]))
    assert paired.enclose(np.array(1.0), [up, down]) == (1, -4, 4, 1)
    assert paired.enclose(np.array(1.0), [up, up]) == (1, 1, 4, 0.001)


def test_sides_that_are_behind_drop_out_of_the_correction():
    corrected = paired.against_best(np.array([0.04, 0.001, 0.01]))
    np.testing.assert_allclose(corrected, [0.04, 0.001 * 6, 0.01 * 3])
    with_untested = paired.against_best(np.array([np.nan, 0.001, 0.01]))
    np.testing.assert_allclose(with_untested, [np.nan, 0.001 * 6, 0.01 * 3])
    np.testing.assert_allclose(paired.against_best(np.array([0.02, 0.021])), [0.06, 0.06])


def test_a_claim_must_survive_the_jackknifes_bias():
    values = np.random.default_rng(0).normal(size=12)
    shifts = np.array([np.delete(values, at).var() for at in range(12)]) - values.var()
    bias = paired.jackknife_variance(shifts, np.zeros(())).bias
    assert values.var() - bias == pytest.approx(values.var(ddof=1))

    for bias, low, high in (2.0, -0.96, 4.96), (-2.0, 1.04, 6.96):
        found = paired.t_test(np.array(3.0), paired.Variance(np.ones(()), np.inf, bias))
        assert (found.low, found.high) == pytest.approx((low, high), abs=1e-3)
        assert (found.p < 0.05) == (low > 0)
