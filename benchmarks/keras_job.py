"""What the Keras callback costs, on the backend that KERAS_BACKEND names.

Name parts to run only those: python -m benchmarks.keras_job evaluate train epoch fit
"""

import gc
import sys
import tempfile
import time
from functools import partial

import keras
import numpy as np

from benchmarks.timing import duration, row, side_by_side, table
from cmdl.keras import ConfusionMatrixCallback

BACKEND = keras.backend.backend()
BATCH = 128
rng = np.random.default_rng()


def make_job(classes, samples, features, hidden):
    """A small network, and data that fills the matrix's diagonal and some of the rest."""
    y = rng.integers(classes, size=samples)
    centres = rng.normal(size=(classes, features)) * 3 / features**0.5
    x = (centres[y] + rng.normal(size=(samples, features))).astype("float32")
    layers = keras.layers.Dense(hidden, activation="relu"), keras.layers.Dense(classes)
    model = keras.Sequential([keras.Input((features,)), *layers])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model, x, y


def twin(model):
    """A model that has met the callback keeps its step function, so each side needs its own."""
    other = keras.models.clone_model(model)
    other.compile("adam", model.loss)
    other.set_weights(model.get_weights())
    return other


def seconds(job):
    gc.collect()  # or a full collection falls on the same side of every pair
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def in_turns(bare, counted, rounds):
    gc.freeze()
    return side_by_side(partial(seconds, bare), partial(seconds, counted), rounds)


def print_pair(name, bare, counted):
    row(f"{BACKEND}, {name}", duration(bare), duration(counted), f"{counted / bare:.2f}x")


def time_evaluate(classes):
    model, x, y = make_job(classes, int(rng.integers(15_000, 25_000)), 784, 128)
    other = twin(model)
    callback = ConfusionMatrixCallback(classes, verbose=False)

    def bare():
        other.evaluate(x, y, BATCH, verbose=0)

    def counted():
        model.evaluate(x, y, BATCH, verbose=0, callbacks=[callback])

    bare()
    counted()
    expected = np.zeros((classes, classes), int)
    np.add.at(expected, (y, model.predict(x, BATCH, verbose=0).argmax(1)), 1)
    assert np.array_equal(callback.run["test"][-1].counts, expected), "the results differ"
    print_pair(f"evaluate, {classes:,} classes", *in_turns(bare, counted, 30))


def time_train():
    classes = int(rng.integers(5, 15))
    model, x, y = make_job(classes, int(rng.integers(30_000, 50_000)), 32, 64)
    other = twin(model)
    callback = ConfusionMatrixCallback(classes, train=True, verbose=False)

    def bare():
        other.fit(x, y, BATCH, epochs=2, verbose=0)

    def counted():
        model.fit(x, y, BATCH, epochs=2, verbose=0, callbacks=[callback])

    bare()
    counted()
    assert callback.run["train"][-1].total == len(y), "the results differ"
    print_pair("fit with train=True, a small network", *in_turns(bare, counted, 30))


class EpochClock(keras.callbacks.Callback):
    """Times what lies between the last step of an epoch and the start of the next."""

    def __init__(self, pause):
        super().__init__()
        self.pause = pause
        self.waits = []
        self.last_step = None

    def on_test_batch_end(self, batch, logs=None):
        self.last_step = time.perf_counter()

    def on_epoch_begin(self, epoch, logs=None):
        if self.last_step is not None:
            self.waits.append(time.perf_counter() - self.last_step)
        time.sleep(self.pause)  # as if the epoch were longer


def time_end_of_epoch(classes):
    model, x, y = make_job(classes, int(rng.integers(4_000, 6_000)), 32, 64)
    waits = []
    with tempfile.TemporaryDirectory() as folder:
        for log_dir in None, folder:
            clock = EpochClock(0.2 if log_dir else 0)
            callback = ConfusionMatrixCallback(classes, log_dir=log_dir, verbose=False)
            options = {"validation_data": (x, y), "callbacks": [callback, clock], "verbose": 0}
            model.fit(x, y, 1024, epochs=7, **options)
            waits.append(np.median(clock.waits))
    without, saving = waits
    added = max(saving - without, 0)
    row(f"{BACKEND}, {classes:,} classes", duration(without), duration(saving), duration(added))


def time_whole_fit():
    classes = int(rng.integers(24, 48))
    model, x, y = make_job(classes, 20_000, 128, 128)
    other = twin(model)
    options = {"validation_data": (x[:4096], y[:4096]), "batch_size": BATCH, "verbose": 0}
    other.fit(x, y, **options)
    model.fit(x, y, callbacks=[ConfusionMatrixCallback(classes, verbose=False)], **options)
    epoch = seconds(lambda: other.fit(x, y, **options))
    rows = np.arange(int(len(y) / epoch) // BATCH * BATCH) % len(y)  # for a second an epoch
    x, y = x[rows], y[rows]

    with tempfile.TemporaryDirectory() as folder:

        def bare():
            other.fit(x, y, epochs=5, **options)

        def counted():
            callback = ConfusionMatrixCallback(classes, log_dir=folder, verbose=False)
            model.fit(x, y, epochs=5, callbacks=[callback], **options)

        name = f"a whole fit of 5 epochs with log_dir, {classes} classes"
        print_pair(name, *in_turns(bare, counted, 3))


def main(parts):
    if parts & {"evaluate", "train", "fit"}:
        table("The Keras callback", "Job", "Without", "With", "Ratio")
    if "evaluate" in parts:
        for classes in 10, 1000:
            time_evaluate(classes)
    if "train" in parts:
        time_train()
    if "fit" in parts:
        time_whole_fit()
    if "epoch" in parts:
        table("What `log_dir` adds to a Keras epoch", "Job", "Without", "With", "Added")
        for classes in 10, 26, 30, 1000:
            time_end_of_epoch(classes)


if __name__ == "__main__":
    main(set(sys.argv[1:] or ["evaluate", "train", "fit", "epoch"]))
