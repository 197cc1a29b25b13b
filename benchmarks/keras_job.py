"""Keras `evaluate` with and without the callback. It runs in one process for each backend."""

import gc
import time

import keras
import numpy as np

from benchmarks.timing import at_most, duration, row
from cmdl.keras import ConfusionMatrixCallback

SAMPLES, BATCH, PAIRS = 50_000, 128, 60


def seconds(model, x, y, callbacks):
    gc.collect()  # or a full collection falls on the same side of every pair
    start = time.perf_counter()
    model.evaluate(x, y, batch_size=BATCH, verbose=0, callbacks=callbacks)
    return time.perf_counter() - start


def measure(classes):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(SAMPLES, 784)).astype("float32"), rng.integers(classes, size=SAMPLES)
    layers = keras.layers.Dense(128, activation="relu"), keras.layers.Dense(classes)
    model = keras.Sequential([keras.Input((784,)), *layers])
    model.compile(loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    callback = ConfusionMatrixCallback(classes, verbose=False)
    seconds(model, x, y, [])
    first = seconds(model, x, y, [callback])
    gc.freeze()
    pairs = []
    for order in [1, -1] * (PAIRS // 2):  # each side goes first as often
        pairs.append([seconds(model, x, y, each) for each in [[], [callback]][::order]][::order])

    expected = np.zeros((classes, classes), int)
    np.add.at(expected, (y, model.predict(x, batch_size=BATCH, verbose=0).argmax(1)), 1)
    assert np.array_equal(callback.run["test"][-1].counts, expected), "the results differ"
    # tf.data stalls at the end of about one pass in three, with or without a callback.
    bare, counted = np.quantile(pairs, 0.25, axis=0)
    backend = keras.backend.backend()
    row(
        f"{backend}, {classes:,} classes",
        duration(bare),
        duration(counted),
        *at_most(counted / bare, 1.10 if backend == "torch" else 1.05),
        duration(max(first - counted, 0)),
    )


if __name__ == "__main__":
    for classes in 10, 1000:
        measure(classes)
