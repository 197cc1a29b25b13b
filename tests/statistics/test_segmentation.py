import numpy as np
import pytest
from sklearn import metrics

import cmdl
from cmdl.statistics.registry import headline_scores
from tests.helpers import ROOT, classified, python


def four_masks():
    """A perfect large object, a missed small one, a false small one, and an empty image."""
    truth, predicted = np.zeros((2, 4, 10, 10), int)
    truth[0, :5] = predicted[0, :5] = 1
    truth[1, 0, :2] = 1
    predicted[2, 0, :2] = 1
    return truth, predicted


def test_pooled_and_per_image_dice_differ():
    cm = cmdl.ConfusionMatrix.from_predictions(*four_masks(), 2, per_input=True)
    assert cm.score("dice") == pytest.approx(100 / 104)
    assert cm.score("per_input_dice") == pytest.approx(1 / 3)
    np.testing.assert_array_equal(cm.per_input("dice")[:, 1], [1, 0, 0, np.nan])
    assert {"dice", "per_input_dice"} <= set(headline_scores(cm.result.spec))


@pytest.mark.parametrize("rate", ["dice", "iou"])
def test_each_images_rates_equal_scikit_learns(rate):
    truth, logits = classified((12, 3, 3), 6)
    predicted = logits.argmax(-1)
    cm = cmdl.ConfusionMatrix(6, per_input=True, background=0)
    for rows in slice(5), slice(5, None):
        cm.update(truth[rows], predicted[rows])

    oracle = metrics.f1_score if rate == "dice" else metrics.jaccard_score
    expected = np.full((12, 6), np.nan)
    for image, masks in enumerate(zip(truth.reshape(12, 9), predicted.reshape(12, 9), strict=True)):
        expected[image, np.union1d(*masks)] = oracle(*masks, average=None)
    np.testing.assert_allclose(cm.per_input(rate), expected)
    assert cm.score(f"per_input_{rate}") == pytest.approx(np.nanmean(expected[:, 1:], 1).mean())
    assert cm.score(f"per_input_{rate}[3]") == pytest.approx(np.nanmean(expected[:, 3]))


def test_the_worst_images_come_first_under_their_ids():
    truth = [[0, 1, 2, 2], [0, 0, 0, 0], [1, 1, 2, 2], [0, 1, 1, 2]]
    predicted = [[0, 1, 2, 2], [0, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 2]]
    cm = cmdl.ConfusionMatrix(3, per_input=True, background=0)
    cm.update(truth, predicted, ids=list("abcd"))
    assert cm.worst_inputs(2) == [(2, "c", 0.5, 2), (3, "d", pytest.approx(5 / 6), 1)]
    assert [each.name for each in cm.worst_inputs(9, "fnr")] == ["c", "d", "a"]


def test_the_worst_slice_by_its_images():
    cm = cmdl.ConfusionMatrix(2, per_input=True)
    cm.update(*four_masks(), slices={"scanner": ["old", "old", "new", "none"]})
    assert cm.by("scanner")["old"].score("per_input_dice") == 0.5
    assert cm.score("worst_per_input_dice[scanner]") == 0


def test_images_of_one_patient_are_one_unit():
    truth, logits = classified((60, 40), 2)
    masks = truth, logits.argmax(-1)
    once = cmdl.ConfusionMatrix.from_predictions(*masks, 2, per_input=True)
    copies = cmdl.ConfusionMatrix(2, per_input=True)
    for _ in range(5):
        copies.update(*masks, clusters=np.arange(60))
    assert copies.interval("per_input_dice") == pytest.approx(once.interval("per_input_dice"))


def test_without_per_input_it_names_the_option():
    cm = cmdl.ConfusionMatrix.from_predictions(*four_masks(), 2)
    for ask in cm.worst_inputs, lambda: cm.per_input("dice"):
        with pytest.raises(cmdl.CmdlError, match="per_input=True"):
            ask()


def test_the_example_finds_that_small_lesions_are_missed():
    printed = python(ROOT / "examples/segmentation.py")
    pooled, per_image = (float(line.split()[-3]) for line in printed.splitlines()[-2:])
    assert per_image < pooled - 0.1
