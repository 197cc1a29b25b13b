"""Costs, thresholds and shares that name their classes are matched by name."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cmdl import CmdlError, ConfusionMatrix, MultilabelConfusionMatrix

A_TAKEN_FOR_B = ConfusionMatrix.from_predictions(["a", "b"], ["b", "b"])


@pytest.mark.parametrize(
    "costs",
    [
        [[0, 5], [1, 0]],
        pd.DataFrame([[0, 5], [1, 0]]),
        pd.DataFrame([[0, 1], [5, 0]], index=["b", "a"], columns=["b", "a"]),
        pd.DataFrame([[5, 0], [0, 1]], index=["a", "b"], columns=["b", "a"]),
        pl.DataFrame({"a": [0, 1], "b": [5, 0]}),
        {"b": {"b": 0, "a": 1}, "a": {"b": 5, "a": 0}},
    ],
)
def test_costs(costs):
    assert A_TAKEN_FOR_B.cost(costs) == 2.5


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_thresholds_and_shares(kind):
    tags = MultilabelConfusionMatrix(
        ["a", "b"], from_logits=False, threshold=kind({"b": 0.1, "a": 0.9})
    )
    tags.update([[0, 1]], [[0.5, 0.5]])
    assert tags.exact_match == 1
    cm = ConfusionMatrix.from_predictions(list("abc"), list("abb"))
    moved = cm.at_prevalence(kind({"c": 0.7, "a": 0.1, "b": 0.2}))
    np.testing.assert_allclose(moved.prevalence, [0.1, 0.2, 0.7])


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: A_TAKEN_FOR_B.cost(pl.DataFrame({"b": [0, 1], "a": [5, 0]})), "Name the rows"),
        (lambda: A_TAKEN_FOR_B.at_prevalence({"a": 1}), "Name each of 'a', 'b' once"),
        (lambda: A_TAKEN_FOR_B.at_prevalence({"a": 0.5, "z": 0.5}), "no class 'z'"),
        (lambda: ConfusionMatrix(2, threshold="x"), "threshold must be numbers"),
        (lambda: ConfusionMatrix(2, costs="x"), "costs must be numbers"),
        (lambda: ConfusionMatrix(2, class_axis="x"), "class_axis is a whole number"),
    ],
)
def test_errors(action, message):
    with pytest.raises(CmdlError, match=message):
        action()
