"""Finding the classes of a full set, and reading ready tables of counts."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cmdl import CmdlError, ConfusionMatrix

COUNTS = [[5, 1, 0], [2, 6, 1], [0, 3, 7]]


@pytest.mark.parametrize("classes", [[1, 2, 3], [0, 1, 2], [2, 0, 1], ["fox", "cat", "dog"]])
@pytest.mark.parametrize(
    "load",
    [
        lambda text: pd.read_csv(text, index_col=0),
        lambda text: pd.read_csv(text, index_col=0).iloc[:, ::-1],
        lambda text: pd.read_csv(text, index_col=0).add_prefix("pred_").add_prefix("true_", axis=0),
        pd.read_csv,
        pl.read_csv,
    ],
)
def test_a_saved_matrix_keeps_its_classes(classes, load):
    frame = load(io.StringIO(pd.DataFrame(COUNTS, classes, classes).to_csv()))
    cm = ConfusionMatrix.from_counts(frame)
    assert (cm.classes, cm.counts.tolist()) == (classes, COUNTS)
    reversed_cm = ConfusionMatrix.from_counts(frame, classes[::-1])
    assert np.array_equal(reversed_cm.counts, np.flip(COUNTS))


@pytest.mark.parametrize("margins", [False, True])
def test_a_crosstab(margins):
    truth, pred = pd.Series(list("abbd")), pd.Series(list("bbca"))
    cm = ConfusionMatrix.from_counts(pd.crosstab(truth, pred, margins=margins), list("abcd"))
    assert cm == ConfusionMatrix.from_predictions(truth, pred)


def test_a_frame_without_row_names():
    for frame in pd.DataFrame, lambda rows, columns: pl.DataFrame(rows, columns, orient="row"):
        cm = ConfusionMatrix.from_counts(frame(COUNTS, columns=["b", "a", "c"]))
        assert (cm.classes, cm.counts.tolist()) == (["b", "a", "c"], COUNTS)
    named = ConfusionMatrix.from_counts(pd.DataFrame(COUNTS), ["b", "a", "c"])
    assert named.counts.tolist() == COUNTS


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([[2**62, 2**62], [0, 0]], "64 bits"),
        ([[1e308, 1e308], [0, 0]], "64 bits"),
        ([[np.nan]], "finite"),
        ([], "no classes"),
        (pd.DataFrame(np.eye(2), ["a", "a"], ["a", "b"]), "repeat a class"),
    ],
)
def test_bad_counts(counts, message):
    with pytest.raises(CmdlError, match=message):
        ConfusionMatrix.from_counts(counts)


def test_whole_floats_name_the_scores_as_integers_do():
    cm = ConfusionMatrix.from_predictions([1.0, 2.0, 3.0], np.eye(3))
    assert (cm.classes, cm.accuracy) == ([1, 2, 3], 1)


@pytest.mark.parametrize(
    "rows",
    [
        np.random.default_rng(0).integers(2, size=(3, 10)),
        np.moveaxis(np.eye(3, dtype=int)[[[[0, 1], [2, 2]]]], -1, 1),
        np.eye(3, dtype=bool)[[[0, 1], [2, 2]]],
    ],
)
def test_zeros_and_ones_that_may_have_a_class_axis(rows):
    with pytest.raises(CmdlError, match=r"class_axis=.*multi-hot.*classes=2"):
        ConfusionMatrix.from_predictions(rows, rows)
    assert ConfusionMatrix.from_predictions(rows, rows, 2).total == rows.size


def test_a_batch_of_binary_masks():
    masks = np.random.default_rng(0).integers(2, size=(3, 8, 8))
    assert ConfusionMatrix.from_predictions(masks, masks).total == masks.size


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64", "float32"])
@pytest.mark.parametrize("last", [[1], [2], [1, 5], [100, 3]])
def test_a_class_that_comes_late(dtype, last):
    truth = np.array([0] * 5000 + last, dtype)
    assert ConfusionMatrix.from_predictions(truth, truth).classes == sorted({0, *last})


def test_an_ignored_class_loses_its_row():
    cm = ConfusionMatrix.from_counts(COUNTS, [3, 1, 2], ignore_index=1)
    assert cm.counts.tolist() == [COUNTS[0], [0, 0, 0], COUNTS[2]]
