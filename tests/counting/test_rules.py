"""Values that could mean two things get the right count or an error."""

import numpy as np
import pytest

from cmdl import CmdlError, ConfusionMatrix, MultilabelConfusionMatrix


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("axis", [1, -1])
def test_integer_one_hot_masks(classes, axis):
    labels = np.arange(20).reshape(1, 4, 5) % classes
    one_hot = np.moveaxis(np.eye(classes, dtype=int)[labels], -1, axis)
    with pytest.raises(CmdlError, match="class_axis="):
        ConfusionMatrix(classes).update(one_hot, one_hot)
    declared = ConfusionMatrix(classes, class_axis=axis)
    declared.update(one_hot, one_hot)
    assert declared.total == 20


def test_masks_that_only_happen_to_be_as_wide_as_the_classes():
    labels = np.arange(18).reshape(2, 3, 3) % 3
    assert ConfusionMatrix.from_predictions(labels, labels, 3).total == 18


def test_smoothed_truth_counts_as_the_nearer_class():
    cm = ConfusionMatrix(2, from_logits=False)
    cm.update([0.05, 0.95, 0.4, 0.5], [0.1, 0.8, 0.7, 0.2])
    assert cm.counts.tolist() == [[2, 1], [0, 1]]
    tags = MultilabelConfusionMatrix(2, from_logits=True)
    tags.update([[0.05, 0.95]], [[-1.0, 2.0]])
    assert tags.exact_match == 1


@pytest.mark.parametrize("labels", [[0, 1], [0.0, 1.0]], ids=["integers", "floats"])
def test_swapped_arguments_are_not_taken_for_smoothed_truth(labels):
    cm = ConfusionMatrix(2, from_logits=False)
    with pytest.raises(CmdlError, match="swapped"):
        cm.update([0.2, 0.9], labels)
    assert cm.total == 0


def test_labels_of_minus_one_get_advice_that_keeps_them():
    with pytest.raises(CmdlError, match="must first become 0 and 1"):
        ConfusionMatrix(2).update([-1, 1], [0, 1])


def test_an_answer_that_is_no_class():
    with pytest.raises(CmdlError, match='unknown="unanswered"'):
        ConfusionMatrix(3).update([0, 1], [0, 7])
    cm = ConfusionMatrix(3, unknown="unanswered")
    cm.update([0, 1, 2], [0, 7, -1])
    assert (cm.unanswered.tolist(), cm.total) == ([0, 1, 1], 3)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, 1e308])
def test_unusable_weights(weight):
    with pytest.raises(CmdlError, match="sample_weight"):
        ConfusionMatrix(2).update([0, 1], [0, 1], [1, weight])


def test_a_threshold_on_two_logits_is_one_on_their_softmax():
    logits = np.random.default_rng(0).normal(size=(500, 2))
    second = 1 / (1 + np.exp(logits[:, 0] - logits[:, 1]))
    cm = ConfusionMatrix(2, from_logits=True, threshold=0.8)
    cm.update(np.ones(500, int), logits)
    assert cm.tp[1] == (second > 0.8).sum()
