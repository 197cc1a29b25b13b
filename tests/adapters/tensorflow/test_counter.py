import numpy as np
import pytest
import tensorflow as tf

import cmdl
from cmdl.tensorflow import ConfusionCounter
from tests.helpers import classified, oracle

TRUTH, LOGITS = classified((6, 10), 3)
EXPECTED = oracle(TRUTH, LOGITS.argmax(-1), 3)


def test_masks_and_resets():
    counter = ConfusionCounter(3)

    @tf.function
    def epoch(dataset):
        for truth, logits in dataset:
            counter.update(truth, logits, mask=truth != 1)

    for _ in range(2):
        counter.reset()
        epoch(tf.data.Dataset.from_tensor_slices((TRUTH, LOGITS)).batch(4))
    assert np.array_equal(counter.matrix().counts, EXPECTED * [[1], [0], [1]])


def test_every_scatter_has_a_kernel_on_a_gpu():
    """TensorFlow scatters only floats there, and float64 counts on past float32's 2^24."""
    counter = ConfusionCounter(3, top_k=2, curves=True, from_logits=True)
    update = tf.function(lambda: counter.update(TRUTH, LOGITS))
    operations = update.get_concrete_function().graph.get_operations()
    scatters = [each for each in operations if "Scatter" in each.type]
    assert [each.get_attr("dtype") for each in scatters] == [tf.float64] * 4


def test_ragged_rows_and_a_mask_for_each():
    lengths = [10, 0, 35, 15]
    truth, logits = TRUTH.ravel(), LOGITS.reshape(-1, 3)
    sides = [tf.RaggedTensor.from_row_lengths(side, lengths) for side in (truth, logits)]
    counter = ConfusionCounter(3)
    counter.update(*sides, mask=[False, True, True, True])
    assert np.array_equal(counter.matrix().counts, oracle(truth[10:], logits[10:].argmax(1), 3))


def test_intervals_equal_the_cores():
    weights = np.random.default_rng(0).random(TRUTH.shape)
    weights[0] = 1
    counter = ConfusionCounter(3, weighted=True)
    counter.update(TRUTH[0], LOGITS[0])
    for batch in zip(TRUTH[1:], LOGITS[1:], weights[1:], strict=True):
        counter.update(*batch)
    core = cmdl.ConfusionMatrix(3)
    core.update(TRUTH.ravel(), LOGITS.reshape(-1, 3), weights.ravel())
    assert counter.matrix().interval("accuracy") == pytest.approx(core.interval("accuracy"))

    tags = np.eye(3, dtype=int)[TRUTH]
    counter = ConfusionCounter(3, multilabel=True, from_logits=True)
    for batch in zip(tags, LOGITS, strict=True):
        counter.update(*batch)
    core = cmdl.MultilabelConfusionMatrix(3, from_logits=True)
    core.update(tags.reshape(-1, 3), LOGITS.reshape(-1, 3))
    assert counter.matrix().interval("micro_f1") == core.interval("micro_f1")


def test_what_does_not_fit_the_state_is_refused():
    with pytest.raises(cmdl.CmdlError, match="weighted=True"):
        ConfusionCounter(2).update([0], [0], [0.5])
    with pytest.raises(cmdl.CmdlError, match="over the limit"):
        ConfusionCounter(50_000)
