"""Keras on several devices or processes, under the backend's own way to distribute."""

import contextlib
import os
import warnings

import keras
import numpy as np
import pytest

import cmdl
from tests.adapters.keras.models import (
    BACKEND,
    KERAS,
    LOSS,
    SEVERAL_STEPS,
    Batches,
    X,
    Y,
    assert_matches,
    evaluated,
    fit,
    mlp,
    quiet,
)

warnings.simplefilter("error", cmdl.CmdlWarning)

HAS_WORKERS = "TF_CONFIG" in os.environ
scope, size = contextlib.nullcontext, 101
if BACKEND == "tensorflow":
    import tensorflow as tf

    import cmdl.tensorflow

    if HAS_WORKERS:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    else:
        (cpu,) = tf.config.list_physical_devices("CPU")
        two_devices = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(cpu, two_devices)
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
        import cmdl_keras.on_tensorflow.devices

        cmdl_keras.on_tensorflow.devices.counts_on_host = lambda: False  # as on two GPUs
    assert strategy.num_replicas_in_sync == 2
    scope = strategy.scope
elif BACKEND == "jax":
    assert len(keras.distribution.list_devices()) == 2
    keras.distribution.set_distribution(keras.distribution.DataParallel())
    size = 96  # Keras needs each batch to divide evenly

x, y = X[:size], Y[:size]
data = {"x": x, "y": y, "validation_data": (x, y)}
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


def check_fit(steps):
    with scope():
        model = mlp(steps_per_execution=steps)
        if HAS_WORKERS:
            mend_for_workers(model)
    if BACKEND == "torch" and KERAS < (3, 16):  # it would let each rank's weights drift apart
        model.optimizer.learning_rate = 0
    ids = [f"s{at}" for at in range(size)]
    columns = {"clusters": np.arange(size) // 2, "slices": {"label": y}}
    kept = quiet(log_dir=f"log{steps}", train=True, keep_predictions=True, top_k=2, ids=ids)
    grouped = quiet(**columns)
    fit(model, kept, grouped, epochs=2, **data)

    matrix = kept.run["val"][-1]
    assert [each.total for each in kept.run["train"]] == [size, size]
    assert np.array_equal(matrix.predictions.truth, y)
    assert matrix.predictions.ids.tolist() == ids
    alone = mlp()
    alone.set_weights(model.get_weights())
    assert_matches(matrix, alone, x, y)

    core = cmdl.ConfusionMatrix(3)
    core.update(y, matrix.predictions.predicted, **columns)
    assert dict(grouped.run["val"][-1].by("label")) == dict(core.by("label"))
    assert grouped.run["val"][-1].interval("accuracy") == core.interval("accuracy")


def check_tensorflow_loop():
    """The table is large enough to be read in slices."""
    with scope():
        counter = cmdl.tensorflow.ConfusionCounter(2000)
    for _ in range(2):
        counter.reset()
        tf.function(lambda: strategy.run(lambda: counter.update([1999, 0], [1998, 0])))()
    assert [part.tolist() for part in counter.matrix().cells()] == [[0, 1999], [0, 1998], [2, 2]]


def check_torch_with_a_sorting_collate_fn():
    def by_label(rows):
        return torch.utils.data.default_collate(sorted(rows, key=lambda row: int(row[1])))

    model = mlp()
    sorting = torch.utils.data.DataLoader(samples, 16, sampler=sampler, collate_fn=by_label)
    assert_matches(evaluated(model, quiet(keep_predictions=True), sorting), model)
    with pytest.raises(cmdl.CmdlError, match="in_order=True"):
        evaluated(model, quiet(ids=range(101)), sorting)


def check_torch_with_the_same_data_on_every_rank():
    model = mlp()
    assert_matches(evaluated(model, quiet(), X, Y), model)


def check_batches_that_keras_deals_out():
    import tensorflow as tf

    keras.distribution.set_distribution(keras.distribution.DataParallel())
    model = mlp()
    batches = Batches(list(zip(np.split(X[:96], 6), np.split(Y[:96], 6), strict=True)))
    for source in batches, tf.data.Dataset.from_tensor_slices((X[:96], Y[:96])).batch(16):
        callback = quiet(keep_predictions=True, ids=Y[:96])
        kept = evaluated(model, callback, source).predictions
        assert kept.truth.tolist() == kept.ids.tolist() == Y[:96].tolist()


def check_jax_with_the_classes_split_over_devices():
    mesh = keras.distribution.DeviceMesh((1, 2), ["batch", "model"])
    layouts = keras.distribution.LayoutMap(mesh)
    layouts["head/kernel"] = (None, "model")
    keras.distribution.set_distribution(keras.distribution.ModelParallel(layout_map=layouts))
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(4, name="head")])
    model.compile(loss=LOSS)
    assert_matches(evaluated(model, quiet(4), x, y), model, x, y)


# Keras's own fit fails under a TensorFlow strategy with several steps per execution.
for steps in [1] if BACKEND == "tensorflow" else sorted({1, SEVERAL_STEPS}):
    check_fit(steps)
if BACKEND == "tensorflow":
    check_tensorflow_loop()
if BACKEND == "jax":
    check_jax_with_the_classes_split_over_devices()
if BACKEND == "torch":
    check_torch_with_a_sorting_collate_fn()
    check_torch_with_the_same_data_on_every_rank()
    if KERAS >= (3, 16):
        check_batches_that_keras_deals_out()
