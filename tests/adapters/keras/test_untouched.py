"""A model trains as it would without cmdl, whatever was traced when."""

import functools
import pickle

import keras
import numpy as np
import pytest
from keras import layers

import cmdl
from tests.adapters.keras.models import BACKEND, LOSS, X, Y, fit, quiet

IS_TRACED = BACKEND != "torch"
DATA = {"x": X[:32], "y": Y[:32], "validation_data": (X[:21], Y[:21])}


class Scale(layers.Layer):
    """A trace remembers the factor that it saw."""

    factor = 1.0

    def call(self, x):
        return x * self.factor


class Noise(layers.Layer):
    """Draws from the backend's own global generator, where it has one."""

    def call(self, x):
        if BACKEND == "tensorflow":
            import tensorflow as tf

            return x + tf.random.normal(tf.shape(x))
        if BACKEND == "torch":
            import torch

            return x + torch.randn_like(x)
        return x

    def compute_output_shape(self, shape):
        return shape


def make(middle, trainable=True, **options):
    keras.utils.set_random_seed(0)
    first = layers.Dense(4, trainable=trainable)
    model = keras.Sequential([keras.Input((3,)), first, middle(), layers.Dense(3)])
    model.compile(keras.optimizers.SGD(momentum=0.5), LOSS, metrics=["accuracy"], **options)
    return model


def freeze(model):
    model.layers[0].trainable = False


def unfreeze(model):
    model.layers[0].trainable = True


def rescale(model):
    model.layers[1].factor = 2.0


def leave(model):
    pass


def outcome(build, change, first, second):
    """The weights and losses after two fits, or the kind of error that Keras raises."""
    model = build()
    fit(model, *first, **DATA)
    change(model)
    try:
        history = fit(model, *second, **DATA)
    except cmdl.CmdlError:
        raise
    except ValueError as error:
        return type(error)
    return [weights.tobytes() for weights in model.get_weights()], history["val_loss"]


CHANGES = {
    "frozen": (lambda: make(Scale), freeze),
    "unfrozen": (lambda: make(Scale, trainable=False), unfreeze),
    "attribute": (lambda: make(Scale), rescale),
    "random": (lambda: make(Noise), leave),
}
if BACKEND == "tensorflow":
    CHANGES["random, several steps"] = (lambda: make(Noise, steps_per_execution=2), leave)


@functools.cache
def without_cmdl(name):
    return outcome(*CHANGES[name], [], [])


@pytest.mark.parametrize("name", CHANGES)
def test_a_second_fit_with_another_callback_or_none(name):
    expected = without_cmdl(name)
    another = quiet(train=True, top_k=2, keep_predictions=True)
    assert outcome(*CHANGES[name], [quiet(train=True)], [another]) == expected
    assert outcome(*CHANGES[name], [quiet(train=True)], []) == expected


CANNOT_BE_TRACED_AGAIN = {"tensorflow": list(CHANGES), "jax": ["attribute"], "torch": []}[BACKEND]


@pytest.mark.parametrize("name", CHANGES)
def test_a_first_fit_without_cmdl_is_followed_exactly_or_refused(name):
    if name not in CANNOT_BE_TRACED_AGAIN:
        assert outcome(*CHANGES[name], [], [quiet(train=True)]) == without_cmdl(name)
        return
    build, change = CHANGES[name]
    model = build()
    fit(model, **DATA)
    change(model)
    weights = model.get_weights()
    with pytest.raises(cmdl.CmdlError, match=r"traced before cmdl.*compile\(\)"):
        fit(model, quiet(train=True), **DATA)
    assert all(map(np.array_equal, model.get_weights(), weights))

    model.compile("sgd", LOSS)
    callback = quiet(train=True)
    fit(model, callback, **DATA)
    assert callback.run["train"][0].total == 32


def test_a_trace_from_before_cmdl_of_an_unchanged_model():
    def build():
        return make(lambda: keras.Sequential([layers.BatchNormalization(), layers.Dropout(0.5)]))

    assert outcome(build, leave, [], [quiet(train=True)]) == outcome(build, leave, [], [])


def test_a_new_callback_traces_nothing():
    class Counting(layers.Layer):
        calls = 0

        def call(self, x):
            Counting.calls += 1
            return x

    model = make(Counting)
    fit(model, quiet(train=True), **DATA)
    Counting.calls = 0
    fit(model, quiet(train=True, curves=True), **DATA)
    assert Counting.calls == (0 if IS_TRACED else 4)


def test_single_batches_and_pickles_work_afterwards():
    model = make(layers.ReLU)
    before = model.test_on_batch(X[:16], Y[:16])
    model.evaluate(X[:16], Y[:16], verbose=0, callbacks=[quiet()])
    assert model.test_on_batch(X[:16], Y[:16]) == before
    stored = pickle.dumps(model)
    assert b"cmdl" not in stored
    assert pickle.loads(stored).test_on_batch(X[:16], Y[:16]) == before
