"""Counts and scores against scikit-learn, and the laws of batching and merging."""

import jax
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import cmdl
from cmdl.jax import ConfusionCounter
from cmdl.torch import ConfusionMatrixMetric
from tests.helpers import oracle

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn", "ignore:Some scores are NaN")
seeds = st.integers(0, 2**32 - 1)


@st.composite
def problems(draw):
    classes = draw(st.integers(2, 6))
    label = st.integers(0, classes - 1)
    rows = draw(st.lists(st.tuples(label, label, st.floats(0.01, 100)), min_size=1, max_size=40))
    truth, pred, weight = map(np.array, zip(*rows, strict=True))
    return classes, truth, pred, weight if draw(st.booleans()) else None


def counted(classes, truth, pred, weight):
    return cmdl.ConfusionMatrix.from_predictions(truth, pred, classes, sample_weight=weight)


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=1e-7)


@given(problems())
def test_counts_and_rates(problem):
    classes, y, p, w = problem
    cm, every = counted(*problem), {"labels": range(classes), "sample_weight": w}
    close(cm.counts, metrics.confusion_matrix(y, p, **every))
    tn, fp, fn, tp = metrics.multilabel_confusion_matrix(y, p, **every).reshape(-1, 4).T.round(9)
    close([cm.tn, cm.fp, cm.fn, cm.tp], [tn, fp, fn, tp])
    expected = metrics.precision_recall_fscore_support(y, p, zero_division=np.nan, **every)
    close([cm.precision, cm.recall, cm.f1, cm.support], expected)
    close(
        cm.fbeta(2), metrics.fbeta_score(y, p, beta=2, average=None, zero_division=np.nan, **every)
    )
    with np.errstate(all="ignore"):
        close(cm.specificity, tn / (tn + fp))
        close(cm.false_positive_rate, fp / (tn + fp))
        close(cm.false_negative_rate, fn / (tp + fn))
        close(cm.false_discovery_rate, fp / (tp + fp))
        close(cm.negative_predictive_value, tn / (tn + fn))
        close(cm.prevalence, (tp + fn) / cm.total)


@given(problems(), st.sampled_from(["macro", "weighted", "micro"]))
def test_averages(problem, average):
    _, y, p, w = problem
    cm, options = counted(*problem), {"average": average, "sample_weight": w, "zero_division": 0}
    for name, function in [
        ("precision", metrics.precision_score),
        ("recall", metrics.recall_score),
        ("f1", metrics.f1_score),
        ("iou", metrics.jaccard_score),
    ]:
        close(cm.score(f"{average}_{name}"), function(y, p, **options))
    close(cm.score(f"{average}_f0.5"), metrics.fbeta_score(y, p, beta=0.5, **options))


@given(problems())
def test_overall_scores(problem):
    classes, y, p, w = problem
    cm = counted(*problem)
    close(cm.accuracy, metrics.accuracy_score(y, p, sample_weight=w))
    close(cm.error_rate, metrics.zero_one_loss(y, p, sample_weight=w))
    close(cm.balanced_accuracy, metrics.balanced_accuracy_score(y, p, sample_weight=w))
    close(cm.baseline_accuracy, np.bincount(y, w).max() / np.bincount(y, w).sum())
    close(
        cm.mcc,
        metrics.matthews_corrcoef(y, p, sample_weight=w)
        if min(len(set(y)), len(set(p))) > 1
        else 0,
    )
    for ours, weights in (
        (cm.kappa, None),
        (cm.linear_kappa, "linear"),
        (cm.quadratic_kappa, "quadratic"),
    ):
        close(
            ours,
            metrics.cohen_kappa_score(
                y, p, labels=range(classes), weights=weights, sample_weight=w
            ),
        )


@given(st.lists(st.integers(1, 50), min_size=4, max_size=4))
def test_likelihood_ratios(cells):
    cm = cmdl.ConfusionMatrix.from_counts(np.reshape(cells, (2, 2)))
    expected = metrics.class_likelihood_ratios([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=cells)
    close([cm.score("positive_likelihood_ratio"), cm.score("negative_likelihood_ratio")], expected)


@given(problems(), seeds)
def test_batching_and_merging_order_change_nothing(problem, seed):
    classes, y, p, w = problem
    rng = np.random.default_rng(seed)
    parts = np.split(rng.permutation(len(y)), np.sort(rng.integers(len(y) + 1, size=3)))
    batches = [(y[at], p[at], None if w is None else w[at]) for at in parts]
    streamed, metric = cmdl.ConfusionMatrix(classes), ConfusionMatrixMetric(classes)
    for truth, pred, weight in batches:
        streamed.update(truth, pred, weight)
        metric.update(pred, truth, weight)
        assert streamed.total == pytest.approx(metric.matrix().total)  # reading changes nothing
    a, b, c, d = (counted(classes, *batch) for batch in batches)
    for result in (
        streamed,
        metric.matrix(),
        (a + b) + (c + d),
        d + (c + (b + a)),
        sum([b, d, a, c]),
    ):
        close(result.counts, counted(*problem).counts)


@given(
    st.sampled_from([2, 3, 10, 11, 23, 24, 55, 56, 128, 300]),
    st.sampled_from([(), (7,), (3, 50), (2, 40, 70), (70_001,), (5000, 3)]),
    st.sampled_from([torch.float32, torch.float64, torch.float16, torch.bfloat16]),
    st.booleans(),
    seeds,
)
def test_every_fast_path_is_an_argmax(classes, shape, dtype, channels_last, seed):
    """Coarse scores make ties, and the shapes cross each switch between strategies."""
    shape = (shape or (300,)) if classes < 100 or np.prod(shape) < 10_000 else (900,)
    generator = torch.Generator().manual_seed(seed)
    truth = torch.randint(-1, classes, shape, generator=generator)
    scores = torch.randint(-3, 3, (*shape, classes), generator=generator).to(dtype)
    scores.view(-1)[seed % 7 :: 1013] = torch.nan
    answer = scores.float().argmax(-1).masked_fill(scores.isnan().any(-1), classes)
    expected = oracle(truth[truth >= 0], answer[truth >= 0], classes + 1)[:classes]

    first = scores.movedim(-1, 1) if channels_last else scores.movedim(-1, 1).contiguous()
    metric = ConfusionMatrixMetric(classes, ignore_index=-1)
    for _ in range(2):
        metric.update(first, truth)
    core = cmdl.ConfusionMatrix.from_predictions(
        truth, first, classes, ignore_index=-1, class_axis=1
    )
    for matrix in metric.matrix(), core + core:
        assert np.array_equal(np.column_stack([matrix.counts, matrix.unanswered]), 2 * expected)


@pytest.mark.parametrize("classes", [2, 7, 9, 24, 47, 100, 128, 1001])
@pytest.mark.parametrize("offset", [0, -2, -50], ids=["logits", "some negative", "all negative"])
def test_rare_values_among_ordinary_scores(classes, offset):
    """Most rows have one clear winner, so the others must be picked out from them."""
    rng = np.random.default_rng(classes)
    scores = rng.normal(offset, size=(4100, classes)).astype("float32")
    for value in np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 3e38, -3e38, 9:
        rows = rng.integers(4100, size=(30, 1))
        scores[rows, rng.integers(classes, size=(30, 2))] = value
        scores[rng.integers(4100)] = value
    truth = rng.integers(classes, size=4100)
    answer = np.where(np.isnan(scores).any(1), classes, scores.argmax(1))
    expected = oracle(truth, answer, classes + 1)[:classes]

    metric = ConfusionMatrixMetric(classes)
    for part in np.array_split(np.arange(4100), [200, 400, 500]):
        metric.update(torch.from_numpy(scores[part]), torch.from_numpy(truth[part]))
    in_jax = jax.jit(ConfusionCounter.update)(ConfusionCounter(classes), truth, scores)
    with pytest.warns(cmdl.CmdlWarning, match="NaN"):
        core = cmdl.ConfusionMatrix.from_predictions(truth, scores, classes)
        matrices = core, metric.matrix(), in_jax.matrix()
    for matrix in matrices:
        assert np.array_equal(np.column_stack([matrix.counts, matrix.unanswered]), expected)


@given(
    st.integers(2, 5), st.integers(1, 30), st.sampled_from(["macro", "weighted", "micro"]), seeds
)
def test_multilabel(labels, size, average, seed):
    y, p = np.random.default_rng(seed).random((2, size, labels)) < 0.4
    y[0] = True  # scikit-learn would also average over labels that never occur
    cm = cmdl.MultilabelConfusionMatrix.from_predictions(y, p)
    assert np.array_equal(cm.counts, metrics.multilabel_confusion_matrix(y, p))
    close(
        [cm.hamming_loss, cm.exact_match],
        [metrics.hamming_loss(y, p), metrics.accuracy_score(y, p)],
    )
    expected = metrics.precision_recall_fscore_support(y, p, average=average, zero_division=0)[:3]
    close([cm.score(f"{average}_{name}") for name in ("precision", "recall", "f1")], expected)
    assert np.array_equal(cm.label(1).counts, cm.counts[1])


@given(st.lists(st.tuples(*[st.sampled_from([-5, 0, 2, 3, 10**7])] * 2), min_size=1), st.booleans())
def test_classes_are_found_as_scikit_learn_finds_them(rows, as_text):
    y, p = np.array(rows).astype(str if as_text else int).T
    cm = cmdl.ConfusionMatrix.from_predictions(y, p)
    assert cm.classes == sorted({*y.tolist(), *p.tolist()})
    assert np.array_equal(cm.counts, metrics.confusion_matrix(y, p))
