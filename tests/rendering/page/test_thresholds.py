"""The threshold control."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.special import softmax
from sklearn.metrics import multilabel_confusion_matrix, recall_score, roc_auc_score

import cmdl
from tests.helpers import oracle
from tests.rendering.page.reading import (
    LOGITS,
    RIGHT,
    TRUTH,
    cell_texts,
    class_rates,
    click_cell,
    listed,
    matrix_of,
    spelled,
    table_rows,
    views_of,
)

PROBABILITIES = softmax(LOGITS.astype(float), axis=1)
IS_ONE, SCORE = (TRUTH == 1).astype(int), PROBABILITIES[:, 1]
CURVES = {"from_logits": False, "curves": True, "keep_predictions": True}


def operating_point(tab):
    return dict(table_rows(tab, "#operating-point"))


@pytest.mark.parametrize("positive", [0, 1])
def test_two_classes(show, positive):
    costs = np.array([[0, 1], [5, 0]])
    options = {"costs": costs, "threshold": 0.4, "positive": positive, **CURVES}
    tab = show(cmdl.ConfusionMatrix.from_predictions(IS_ONE, SCORE, 2, **options).page())
    expect(tab.locator(".legend").first).to_contain_text(f"{roc_auc_score(IS_ONE, SCORE):.3f}")

    def check(threshold):
        predicted = threshold < SCORE
        counts = oracle(IS_ONE, predicted, 2)
        expect(tab.locator(".heatmap .note")).to_have_text(f"threshold {threshold}")
        assert cell_texts(tab) == spelled(counts)
        recalls = recall_score(IS_ONE, predicted, average=None)
        assert class_rates(tab, 2) == pytest.approx(recalls, abs=6e-4)
        point = operating_point(tab)
        assert float(point["recall"]) == pytest.approx(recalls[positive], abs=6e-4)
        assert point["cost per sample"] == f"{(counts * costs).sum() / 300:.3f}"
        click_cell(tab, 0, 1)
        assert set(listed(tab)) == {f"#{row}" for row in np.flatnonzero(predicted & (IS_ONE == 0))}

    check(0.4)
    tab.locator("#threshold-number").fill("0.137")
    check(0.137)
    tab.locator("#threshold").press("ArrowRight")
    check(0.138)
    tab.get_by_role("button", name="Reset").click()
    check(0.4)


def test_one_class_against_the_rest(show):
    cm = matrix_of(LOGITS, curves=True)
    tab = show(cm.page())
    tab.select_option("#curve", label="2")
    tab.locator("#threshold").fill("0.25")
    expect(tab.locator("#curves-note")).to_contain_text("At threshold 0.25: a sample counts as 2")
    (tn, fp), (fn, tp) = oracle(TRUTH == 2, PROBABILITIES[:, 2] > 0.25, 2)
    assert list(operating_point(tab).values())[:4] == spelled([tp, fn, fp, tn])
    assert cell_texts(tab) == spelled(cm.counts)


def test_multilabel_together_and_label_by_label(show):
    options = {"threshold": [0.5, 0.6, 0.7], **CURVES}
    cm = cmdl.MultilabelConfusionMatrix.from_predictions(RIGHT, PROBABILITIES, 3, **options)
    tab = show(cm.page())

    def check(thresholds, words):
        counts = multilabel_confusion_matrix(RIGHT, np.greater(PROBABILITIES, thresholds))
        assert cell_texts(tab) == spelled(counts.reshape(3, 4)[:, ::-1])
        expect(tab.locator(".heatmap .note")).to_have_text(words)

    check([0.5, 0.6, 0.7], "thresholds from 0.5 to 0.7")
    tab.locator("#threshold").fill("0.3")
    check([0.3] * 3, "threshold 0.3")
    tab.select_option("#curve", label="1")
    tab.locator("#threshold").fill("0.8")
    check([0.3, 0.8, 0.3], "thresholds from 0.3 to 0.8")


def test_the_threshold_holds_across_epochs(show):
    run = cmdl.Run()
    for score in 1 - SCORE, SCORE:
        run.record("val", cmdl.ConfusionMatrix.from_predictions(IS_ONE, score, 2, **CURVES))
    tab = show(run.page())
    tab.locator("#threshold").fill("0.7")
    tab.locator("#epoch").fill("0")
    assert cell_texts(tab) == spelled(oracle(IS_ONE, 1 - SCORE > 0.7, 2))


@pytest.mark.parametrize("seed", range(3))
def test_every_thousandth_splits_the_scores_exactly(seed):
    rng = np.random.default_rng(seed)
    score = np.concatenate([rng.beta(0.2, 0.2, 2000), np.arange(1001) / 1000])
    truth = rng.integers(2, size=len(score))
    cm = cmdl.ConfusionMatrix.from_predictions(truth, score, 2, from_logits=False, curves=True)
    curves = views_of(cm.page())[0]["sides"][0]["frames"][0]["curves"]
    cuts = np.arange(1001)[:, None]
    found = (curves["scores"] > cuts) @ curves["yes"].astype(int)
    assert found.tolist() == (score[truth == 1] > cuts / 1000).sum(1).tolist()


def test_each_epoch_and_seed_states_its_own_threshold(show):
    def run_at(*thresholds):
        run = cmdl.Run()
        for threshold in thresholds:
            options = {"from_logits": False, "threshold": threshold}
            run.record("val", cmdl.ConfusionMatrix.from_predictions(IS_ONE, SCORE, 2, **options))
        return run

    tab = show(cmdl.compare(run_at(0.2, 0.3), [run_at(0.5, 0.4), run_at(0.5, 0.6)]).page())
    captions = tab.locator(".heatmap .note")
    expect(captions).to_contain_text(["threshold 0.3", "thresholds from 0.4 to 0.6"])
    tab.locator("#epoch").fill("0")
    expect(captions).to_contain_text(["threshold 0.2", "threshold 0.5"])
