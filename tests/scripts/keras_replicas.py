"""Keras on several devices or processes, under the backend's own way to distribute."""

import contextlib
import os

import keras
import numpy as np

from tests.adapters.keras.models import (
    BACKEND,
    KERAS,
    SEVERAL_STEPS,
    Batches,
    X,
    Y,
    assert_matches,
    fit,
    mlp,
    quiet,
)

scope, size = contextlib.nullcontext, 101
if BACKEND == "tensorflow":
    import tensorflow as tf

    import cmdl.tensorflow

    if "TF_CONFIG" in os.environ:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    else:
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    assert strategy.num_replicas_in_sync == 2
    scope = strategy.scope
elif BACKEND == "jax":
    assert len(keras.distribution.list_devices()) == 2
    keras.distribution.set_distribution(keras.distribution.DataParallel())
    size = 96  # Keras needs each batch to divide evenly

data = {"x": X[:size], "y": Y[:size], "validation_data": (X[:size], Y[:size])}
if BACKEND == "torch":
    import torch

    torch.distributed.init_process_group("gloo")
    samples = torch.utils.data.TensorDataset(torch.from_numpy(X), torch.from_numpy(Y))
    sampler = torch.utils.data.DistributedSampler(samples)
    loader = torch.utils.data.DataLoader(samples, 16, sampler=sampler)
    data = {"x": loader, "y": None, "validation_data": loader, "batch_size": None, "shuffle": False}


def mend_for_workers(model):
    """Keras itself fails on several workers, in its first build and on scalar logs."""
    model._symbolic_build(data_batch=(X[:4], Y[:4]))
    model._maybe_symbolic_build = lambda **options: None
    for name in "train_step", "test_step":
        step = getattr(model, name)
        setattr(model, name, lambda data, step=step: {"loss": step(data)["loss"][None]})


# Keras's own fit fails under a TensorFlow strategy with several steps per execution.
for steps in [1] if BACKEND == "tensorflow" else {1, SEVERAL_STEPS}:
    with scope():
        model = mlp(steps_per_execution=steps)
        if "TF_CONFIG" in os.environ:
            mend_for_workers(model)
    if BACKEND == "torch" and KERAS < (3, 16):  # it would let each rank's weights drift apart
        model.optimizer.learning_rate = 0
    callback = quiet(log_dir=f"log{steps}", train=True, keep_predictions=True, top_k=2)
    fit(model, callback, epochs=2, **data)
    matrix = callback.run["val"][-1]
    assert [each.total for each in callback.run["train"]] == [size, size]
    assert np.array_equal(matrix.predictions.truth, Y[:size])
    alone = mlp()
    alone.set_weights(model.get_weights())
    assert_matches(matrix, alone, X[:size], Y[:size])

if BACKEND == "tensorflow":  # a custom loop, with a table large enough to be read in slices
    with scope():
        counter = cmdl.tensorflow.ConfusionCounter(2000)
    for _ in range(2):
        counter.reset()
        tf.function(lambda: strategy.run(lambda: counter.update([1999, 0], [1998, 0])))()
    assert [part.tolist() for part in counter.matrix().cells()] == [[0, 1999], [0, 1998], [2, 2]]

if BACKEND == "torch" and KERAS >= (3, 16):  # Keras itself deals the batches out to the ranks
    keras.distribution.set_distribution(keras.distribution.DataParallel())
    model, callback = mlp(), quiet(keep_predictions=True)
    batches = Batches(list(zip(np.split(X[:96], 6), np.split(Y[:96], 6), strict=True)))
    import tensorflow as tf

    for source in batches, tf.data.Dataset.from_tensor_slices((X[:96], Y[:96])).batch(16):
        model.evaluate(source, verbose=0, callbacks=[callback])
        assert np.array_equal(callback.run["test"][-1].predictions.truth, Y[:96])
