import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cmdl
from cmdl.jax import ConfusionCounter
from cmdl_jax import tables
from tests.helpers import ON_CPU, classified, free_port, oracle, python, pythons, script

TRUTH, LOGITS = classified((6, 10), 3)
EXPECTED = oracle(TRUTH, LOGITS.argmax(-1), 3)


def scanned(counter, *batches):
    return jax.lax.scan(lambda each, batch: (each.update(*batch), None), counter, batches)[0]


def test_scan_and_vmap():
    empty = ConfusionCounter(3)
    counter = scanned(empty, TRUTH, LOGITS)
    assert np.array_equal(counter.matrix().counts, EXPECTED)
    assert np.array_equal(jax.vmap(empty.update)(TRUTH, LOGITS).matrix().counts, EXPECTED)
    assert counter.reset().matrix().total == empty.matrix().total == 0


@pytest.mark.parametrize("start", [2**24, 2**31 - 1, 2**32 - 2, 2**40 - 1])
def test_counts_pass_32_bits(start):
    counter = ConfusionCounter(2)
    high, low = counter._state.tables["matrix"]
    high = high.at[0].set(np.uint32(start >> tables.LOW_BITS))
    counter._state.tables["matrix"] = tables.Sums(high, low.at[0].set(np.uint32(start % 2**32)))
    for _ in range(2):
        counter = counter.update(jnp.zeros(3, int), jnp.zeros(3, int))
    assert counter.matrix().counts[0, 0] == start + 6


def test_weights_survive_many_small_batches():
    weights = np.random.default_rng(0).random((50_000, 2), "float32")
    labels = np.zeros(weights.shape, int)
    counter = scanned(ConfusionCounter(2, weighted=True), labels, labels, weights)
    assert counter.matrix().total == pytest.approx(weights.sum(dtype="float64"), rel=1e-7)


def test_intervals_equal_the_cores():
    weights = np.random.default_rng(0).random(TRUTH.shape, "float32")
    weights[0] = 1
    counter = ConfusionCounter(3, weighted=True).update(TRUTH[0], LOGITS[0])
    counter = scanned(counter, TRUTH[1:], LOGITS[1:], weights[1:])
    core = cmdl.ConfusionMatrix(3)
    core.update(TRUTH.ravel(), LOGITS.reshape(-1, 3), weights.ravel())
    assert counter.matrix().interval("accuracy") == pytest.approx(core.interval("accuracy"), 1e-5)

    tags = np.eye(3, dtype=int)[TRUTH]
    counter = scanned(ConfusionCounter(3, multilabel=True, from_logits=True), tags, LOGITS)
    core = cmdl.MultilabelConfusionMatrix(3, from_logits=True)
    core.update(tags.reshape(-1, 3), LOGITS.reshape(-1, 3))
    assert counter.matrix().interval("micro_f1") == core.interval("micro_f1")


def test_what_does_not_fit_the_state_is_refused():
    with pytest.raises(cmdl.CmdlError, match="weighted=True"):
        ConfusionCounter(2).update([0], [0], [0.5])
    with pytest.raises(cmdl.CmdlError, match="over the limit"):
        ConfusionCounter(50_000)


def test_any_mesh():
    python(*script("jax_meshes"), **ON_CPU, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES=4)


def test_two_processes():
    shared = ON_CPU | {"JAX_PLATFORMS": "cpu", "PORT": free_port()}
    pythons([(script("jax_processes"), shared | {"RANK": rank}) for rank in range(2)])
