import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf

import cmdl.jax
import cmdl.tensorflow
from cmdl_jax import tables
from tests.helpers import classified, oracle

TRUTH, LOGITS = classified((6, 10), 3)
EXPECTED = oracle(TRUTH, LOGITS.argmax(-1), 3)


def test_jax_scan_and_vmap():
    empty = cmdl.jax.ConfusionCounter(3)
    scanned, _ = jax.lax.scan(
        lambda counter, batch: (counter.update(*batch), None), empty, (TRUTH, LOGITS)
    )
    assert np.array_equal(scanned.matrix().counts, EXPECTED)
    assert np.array_equal(jax.vmap(empty.update)(TRUTH, LOGITS).matrix().counts, EXPECTED)
    assert scanned.reset().matrix().total == empty.matrix().total == 0


@pytest.mark.parametrize("start", [2**24, 2**31 - 1, 2**32 - 2, 2**40 - 1])
def test_jax_counts_pass_32_bits(start):
    counter = cmdl.jax.ConfusionCounter(2)
    high, low = counter._tables["matrix"]
    halves = np.uint32(start >> tables._LOW_BITS), np.uint32(start % 2**32)
    counter._tables["matrix"] = high.at[0].set(halves[0]), low.at[0].set(halves[1])
    for _ in range(2):
        counter = jax.jit(lambda c: c.update(jnp.zeros(3, int), jnp.zeros(3, int)))(counter)
    assert counter.matrix().counts[0, 0] == start + 6


def test_jax_weights_survive_many_small_batches():
    weights = np.random.default_rng(0).random((50_000, 2), "float32")
    labels = jnp.zeros(2, int)
    empty = cmdl.jax.ConfusionCounter(2, weighted=True)
    counter, _ = jax.lax.scan(lambda c, w: (c.update(labels, labels, w), None), empty, weights)
    assert counter.matrix().total == pytest.approx(weights.sum(dtype="float64"), rel=1e-7)


def test_tensorflow_masks_and_resets():
    counter = cmdl.tensorflow.ConfusionCounter(3)

    @tf.function
    def epoch(dataset):
        for truth, logits in dataset:
            counter.update(truth, logits, mask=truth != 1)

    for _ in range(2):
        counter.reset()
        epoch(tf.data.Dataset.from_tensor_slices((TRUTH, LOGITS)).batch(4))
    assert np.array_equal(counter.matrix().counts, EXPECTED * [[1], [0], [1]])


@pytest.mark.parametrize("module", [cmdl.jax, cmdl.tensorflow])
def test_weights_must_be_declared(module):
    with pytest.raises(cmdl.CmdlError, match="weighted=True"):
        module.ConfusionCounter(2).update([0], [0], [0.5])
    with pytest.raises(cmdl.CmdlError, match="over the limit"):
        module.ConfusionCounter(50_000)
