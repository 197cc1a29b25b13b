import numpy as np
import pytest
from scipy import stats

import cmdl
from cmdl.statistics import claims


def of_counts(counts, **options):
    return cmdl.ConfusionMatrix.from_counts(counts, **options).result


def of_recalls(supports, hits, **options):
    counts = np.diag(hits) + np.roll(np.diag(np.subtract(supports, hits)), 1, axis=1)
    return of_counts(counts, **options)


@pytest.mark.parametrize(("false_alarms", "beats"), [(10, True), (24, False)])
def test_the_baseline_gets_mcnemars_test(false_alarms, beats):
    found = claims.against_baseline(of_counts([[100, false_alarms], [20, 30]]))
    expected = stats.binomtest(30, 30 + false_alarms, alternative="greater").pvalue
    assert found.value > found.baseline
    assert (found.p_value, found.beats, found.position) == (
        pytest.approx(expected, rel=0.05),
        beats,
        0,
    )


def test_the_baseline_itself_does_not_beat_the_baseline():
    found = claims.against_baseline(of_counts([[100, 0], [20, 0]]))
    assert (found.p_value, found.beats) == (1, False)


def test_copies_of_a_patient_do_not_beat_the_baseline():
    truth, predicted = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [8, 4, 4, 6], 1).repeat(50, 1)
    patient = np.arange(len(truth)) // 50
    for clusters, beats in (None, True), (patient, False):
        cm = cmdl.ConfusionMatrix.from_predictions(truth, predicted, clusters=clusters)
        assert claims.against_baseline(cm.result).beats is beats


def test_a_good_multilabel_model_beats_each_labels_usual_answer():
    truth = np.random.default_rng(0).random((100, 3)) < [0.2, 0.5, 0.8]
    cm = cmdl.MultilabelConfusionMatrix.from_predictions(truth, truth)
    found = claims.against_baseline(cm.result)
    assert (found.score, found.value, found.beats) == ("hamming_loss", 0, True)
    assert found.baseline == pytest.approx(np.minimum(truth.mean(0), 1 - truth.mean(0)).mean())


def test_without_a_sample_size_nothing_is_claimed():
    result = of_counts([[0.5, 0.0], [0.2, 0.3]])
    found = claims.against_baseline(result)
    assert (found.p_value, found.beats) == (None, False)
    assert "weighted sums" in found.reason
    weakest = claims.weakest_class(result)
    assert (weakest.position, weakest.is_clear) == (1, False)


@pytest.mark.parametrize("rate", ["recall", "fnr"])
def test_the_weakest_class_allows_for_support(rate):
    result = of_recalls([3, 500, 500, 500], [1, 450, 300, 460])
    weakest = claims.weakest_class(result, rate)
    assert (weakest.position, weakest.support, weakest.is_clear) == (2, 500, True)
    assert claims.weakness_order(result, rate)[0] == 2


def test_a_slightly_lower_class_is_not_clearly_the_weakest():
    weakest = claims.weakest_class(of_recalls([100, 100, 100], [85, 80, 86]))
    assert (weakest.position, weakest.is_clear) == (1, False)


def test_background_and_absent_classes_are_not_judged():
    result = of_recalls([100, 0, 100, 100], [10, 0, 90, 60], background=0)
    assert claims.weakest_class(result).position == 3
    assert claims.weakness_order(result)[:2].tolist() == [3, 2]


def test_a_perfect_model_has_no_weakest_class():
    assert claims.weakest_class(of_counts(np.eye(3, dtype=int))) is None
