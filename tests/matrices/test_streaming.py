"""Many batches of one shape, which the core counts together."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from cmdl import CmdlError, ConfusionMatrix


def batches(count, size=8, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.integers(classes, size=(count, size)), rng.random((count, size, classes))


def expected(truth, scores):
    return metrics.confusion_matrix(truth.ravel(), scores.argmax(-1).ravel(), labels=range(3))


def fed(truth, scores, **options):
    cm = ConfusionMatrix(3, **options)
    for batch in zip(truth, scores, strict=True):
        cm.update(*batch)
    return cm


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 80), st.booleans()), max_size=5))
def test_runs_of_batches_with_reads_between(runs):
    cm, total = ConfusionMatrix(3), np.zeros((3, 3), int)
    for seed, (size, count, read) in enumerate(runs):
        truth, scores = batches(count, size, seed=seed)
        for batch in zip(truth, scores, strict=True):
            cm.update(*batch)
        total += expected(truth, scores)
        if read:
            assert cm.accuracy == pytest.approx(total.trace() / total.sum())
    assert np.array_equal(cm.counts, total)


def test_the_caller_may_reuse_its_arrays():
    truth, scores = batches(5)
    cm, buffers = ConfusionMatrix(3), (truth[0].copy(), scores[0].copy())
    for batch in zip(truth, scores, strict=True):
        buffers[0][:], buffers[1][:] = batch
        cm.update(*buffers)
    assert np.array_equal(cm.counts, expected(truth, scores))


@pytest.mark.parametrize(
    ("side", "value", "message"),
    [(0, 3, "found 3"), (0, -1, "found -1"), (1, 1.5, "outside"), (1, -0.5, "outside")],
)
def test_a_late_fault_raises_at_once_and_loses_nothing(side, value, message):
    truth, scores = batches(5)
    cm, bad = fed(truth, scores, from_logits=False), [truth[0].copy(), scores[0].copy()]
    bad[side][2] = value
    with pytest.raises(CmdlError, match=message):
        cm.update(*bad)
    assert np.array_equal(cm.counts, expected(truth, scores))


@pytest.mark.parametrize("dtype", ["int64", "int8", "float32"])
def test_ignored_labels_do_not_hide_a_fault(dtype):
    truth, scores = batches(5)
    truth = truth.astype(dtype)
    truth[:, 0] = -100
    cm = fed(truth, scores, ignore_index=-100)
    bad = truth[0].copy()
    bad[2] = 0.5 if dtype == "float32" else -1
    with pytest.raises(CmdlError, match="A true label"):
        cm.update(bad, scores[0])
    assert np.array_equal(cm.counts, expected(truth[:, 1:].astype(int), scores[:, 1:]))


def test_a_late_nan_warns_at_once():
    truth, scores = batches(5)
    cm = fed(truth, scores)
    scores[0, 2, 1] = np.nan
    with pytest.warns(UserWarning, match="NaN"):
        cm.update(truth[0], scores[0])
    assert (cm.total, cm.unanswered.sum()) == (48, 1)


def test_weights_and_top_k_hold_for_every_batch():
    truth, scores = batches(5)
    weights, flat = scores.sum(-1), (truth.ravel(), scores.reshape(-1, 3))
    plain, weighted = fed(truth, scores, top_k=2), ConfusionMatrix(3, top_k=2)
    for batch in zip(truth, scores, weights, strict=True):
        weighted.update(*batch)
    for cm, weight in (plain, None), (weighted, weights.ravel()):
        top_2 = metrics.top_k_accuracy_score(*flat, k=2, sample_weight=weight)
        assert cm.score("top_2_accuracy") == pytest.approx(top_2)


@pytest.mark.parametrize(
    "duplicate",
    [copy.copy, copy.deepcopy, lambda cm: pickle.loads(pickle.dumps(cm)), lambda cm: sum([cm])],
)
def test_a_copy_has_every_batch_and_a_reset_none(duplicate):
    truth, scores = batches(5)
    cm = fed(truth, scores)
    other = duplicate(cm)
    cm.reset()
    cm.update(truth[0], scores[0])
    assert np.array_equal(other.counts, expected(truth, scores))
    assert np.array_equal(cm.counts, expected(truth[0], scores[0]))


def test_memory_does_not_follow_the_batches():
    truth, scores = batches(2000, size=256)
    tracemalloc.start()
    fed(truth, scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < scores.nbytes / 5
