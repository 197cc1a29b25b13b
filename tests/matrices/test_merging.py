"""Adding matrices, and sharing one between threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cmdl import CmdlError, ConfusionMatrix
from tests.helpers import classified, oracle

TRUTH, LOGITS = classified(50, 2)


def counted(**options):
    return ConfusionMatrix.from_predictions(TRUTH, LOGITS, 2, **{"from_logits": True, **options})


@pytest.mark.parametrize(
    "option",
    [
        {"threshold": 0.3},
        {"costs": [[0, 1], [5, 0]]},
        {"ignore_index": 255},
        {"positive": 0},
        {"background": 0},
    ],
    ids=lambda option: next(iter(option)),
)
def test_counts_that_mean_different_things_do_not_add(option):
    for first, second in (counted(), counted(**option)), (counted(**option), counted()):
        with pytest.raises(CmdlError, match=f"differ in {next(iter(option))}"):
            first + second


@pytest.mark.parametrize(
    "option",
    [{"top_k": 1}, {"curves": True}, {"keep_predictions": True}, {"per_input": True}],
    ids=lambda option: next(iter(option)),
)
def test_what_only_one_side_has_is_dropped_in_either_order(option):
    first, second = counted() + counted(**option), counted(**option) + counted()
    assert first.result.spec == second.result.spec == counted().result.spec
    assert np.array_equal(first.counts, 2 * counted().counts)


def test_slices_are_not_lost_in_silence():
    sliced = counted(slices={"site": TRUTH})
    for other in counted(), counted(slices={"site": TRUTH}, keep_predictions=True):
        with pytest.raises(CmdlError, match="slice"):
            sliced + other
    assert (sliced + sliced).by("site")[1].total == 2 * TRUTH.sum()


@pytest.mark.parametrize("size", [8, 20_000])
def test_four_threads_share_a_matrix(size):
    truth, logits = classified(size, 3)
    cm = ConfusionMatrix(3)
    rounds = 4_000_000 // (size + 2000)

    def work(_):
        for done in range(rounds):
            cm.update(truth, logits)
            if done % 50 == 0:
                assert cm.total % size == 0

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert np.array_equal(cm.counts, 4 * rounds * oracle(truth, logits.argmax(1), 3))
