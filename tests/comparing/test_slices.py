import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from benchmarks.calibration.comparison_references import mcnemar
from cmdl import CmdlError, compare
from tests.comparing.models import TRUTH, A, answers, matrix

SITE = np.repeat(["west", "north", "south", "east"], [100, 200, 150, 150])
SLICES = {"site": SITE, "sex": np.arange(600) % 2}


def worse_in_the_west(seed=5):
    return np.where(SITE == "west", answers(0.3, seed), answers(0.95, seed))


def test_the_winner_is_worse_in_one_slice():
    pred = worse_in_the_west()
    comparison = compare(matrix(A, slices=SLICES), matrix(pred, slices=SLICES), by="site")
    assert comparison.winner == "B"
    assert [each.value for each in comparison.slices if each.is_reversed] == ["west"]
    assert "Although B wins overall, its accuracy is clearly worse where site is west" in str(
        comparison
    )

    members = [each.value == SITE for each in comparison.slices]
    raw = [mcnemar((A == TRUTH)[rows], (pred == TRUTH)[rows]) for rows in members]
    expected = multipletests(raw, method="holm")[1]
    np.testing.assert_allclose([each.p for each in comparison.slices], expected)
    for each, rows in zip(comparison.slices, members, strict=True):
        assert (each.samples, each.second) == (rows.sum(), (pred == TRUTH)[rows].mean())
    assert comparison.to_dict()["slices"][-1]["value"] == "west"


@pytest.mark.parametrize("keep", [True, False])
@pytest.mark.parametrize("seeds", [1, 3])
def test_every_shared_column_is_searched_in_either_order(keep, seeds):
    first = [matrix(answers(0.7, seed), keep=keep, slices=SLICES) for seed in range(seeds)]
    second = [
        matrix(worse_in_the_west(5 + seed), keep=keep, slices=SLICES) for seed in range(seeds)
    ]
    for comparison in compare(first, second), compare(second, first):
        assert {each.column for each in comparison.slices} == {"site", "sex"}
        assert [each.value for each in comparison.slices if each.is_reversed] == ["west"]


def test_a_slice_without_positives_has_no_recall():
    truth = (TRUTH > 1) & (SITE != "west")
    sides = [matrix(pred > 1, truth, slices=SLICES) for pred in (A, worse_in_the_west())]
    found = compare(*sides, score="recall", by="site").slices
    assert [each.value for each in found] == ["east", "north", "south"]


def test_folds_are_pooled_within_a_slice():
    folds = np.array_split(np.random.default_rng(0).permutation(600), 5)
    sides = [
        [matrix(pred[ids], TRUTH[ids], ids=ids, slices={"site": SITE[ids]}) for ids in folds]
        for pred in (A, worse_in_the_west())
    ]
    west = compare(*sides).slices[-1]
    assert (west.samples, west.first) == (100, (A == TRUTH)[:100].mean())
    assert west.high < 0


def test_slices_take_two_sides():
    sides = [matrix(A, slices=SLICES)] * 3
    assert compare(*sides).slices == []
    with pytest.raises(CmdlError, match="two at a time"):
        compare(*sides, by="site")


def test_sides_must_agree_on_each_samples_slice():
    sides = matrix(A, slices=SLICES), matrix(A, slices={**SLICES, "sex": np.arange(600) % 3})
    assert {each.column for each in compare(*sides).slices} == {"site"}
    with pytest.raises(CmdlError, match="different slices of 'sex'"):
        compare(*sides, by="sex")
