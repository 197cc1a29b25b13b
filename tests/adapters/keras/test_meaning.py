"""Scores and labels are read as the model means them, or refused."""

import keras
import numpy as np
import pytest
from keras import layers, losses

import cmdl
from tests.adapters.keras.models import BACKEND, X, Y, assert_matches, evaluated, fit, quiet
from tests.helpers import oracle

pytestmark = pytest.mark.filterwarnings("ignore:.*does not represent logits")

FLAG = Y % 2
TAKES_LOGITS = losses.BinaryCrossentropy(from_logits=True)


def stack(*parts):
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input((3,)), *parts])


def sigmoid():
    return layers.Dense(1, activation="sigmoid")


class Subclassed(keras.Model):
    def __init__(self, head, finish=keras.ops.copy):
        super().__init__()
        self.head = head
        self.finish = finish

    def call(self, x):
        return self.finish(self.head(x))


def functional(finish):
    inputs = keras.Input((3,))
    return keras.Model(inputs, finish(layers.Dense(1)(inputs)))


def small_logits():
    """They all lie between 0 and 1, as when a model has learnt no more than the base rate."""
    return layers.Dense(
        1, kernel_initializer="zeros", bias_initializer=keras.initializers.Constant(0.3)
    )


MODELS = {
    "logits": (lambda: stack(layers.Dense(1)), TAKES_LOGITS, 0),
    "small logits": (lambda: stack(small_logits(), layers.Flatten()), TAKES_LOGITS, 0),
    "subclassed logits": (lambda: Subclassed(layers.Dense(1)), TAKES_LOGITS, 0),
    "a gate, then logits": (lambda: Subclassed(sigmoid(), lambda p: p - 0.5), TAKES_LOGITS, 0),
    "sigmoid": (lambda: stack(sigmoid()), "binary_crossentropy", 0.5),
    "nested sigmoid": (lambda: stack(stack(sigmoid())), TAKES_LOGITS, 0.5),
    "sigmoid, then Flatten": (lambda: stack(sigmoid(), layers.Flatten()), TAKES_LOGITS, 0.5),
    "sigmoid, then a slice": (lambda: functional(lambda z: keras.ops.sigmoid(z)[:, 0]), "mse", 0.5),
    "subclassed sigmoid": (lambda: Subclassed(sigmoid(), keras.ops.ravel), TAKES_LOGITS, 0.5),
}


@pytest.mark.parametrize("name", MODELS)
def test_one_score_is_cut_where_the_model_means_it(name):
    build, loss, cut = MODELS[name]
    model = build()
    model.compile(loss=loss)
    matrix = evaluated(model, quiet(2), X, FLAG)
    assert np.array_equal(matrix.counts, oracle(FLAG, model.predict(X, verbose=0) > cut, 2))


@pytest.mark.parametrize(
    "build",
    [
        lambda: Subclassed(layers.Dense(1), lambda z: 1 / (1 + keras.ops.exp(-z))),
        lambda: functional(lambda z: (keras.ops.sigmoid(z) + keras.ops.sigmoid(2 * z)) / 2),
    ],
    ids=["by hand", "an ensemble"],
)
def test_a_sigmoid_that_cannot_be_seen_is_an_error_until_it_is_declared(build):
    model = build()
    model.compile(loss=TAKES_LOGITS)
    with pytest.raises(cmdl.CmdlError, match=r"between 0 and 1.*from_logits=False"):
        evaluated(model, quiet(2), X, FLAG)
    matrix = evaluated(model, quiet(2, from_logits=False), X, FLAG)
    assert np.array_equal(matrix.counts, oracle(FLAG, model.predict(X, verbose=0) > 0.5, 2))


def test_a_sigmoid_that_is_no_layer():
    model = Subclassed(layers.Dense(1), keras.activations.sigmoid)
    model.compile(loss=TAKES_LOGITS)
    if BACKEND == "jax":  # whose arrays keep no note of their activation
        with pytest.raises(cmdl.CmdlError, match="from_logits=False"):
            evaluated(model, quiet(2), X, FLAG)
        return
    matrix = evaluated(model, quiet(2), X, FLAG)
    assert np.array_equal(matrix.counts, oracle(FLAG, model.predict(X, verbose=0) > 0.5, 2))


def test_the_higher_of_two_scores_wins_on_any_scale():
    model = Subclassed(layers.Dense(2), lambda z: 1 / (1 + keras.ops.exp(-z)))
    model.compile(loss=losses.SparseCategoricalCrossentropy(from_logits=True))
    assert_matches(evaluated(model, quiet(2), X, FLAG), model, X, FLAG)


def test_a_loss_that_does_not_say_needs_from_logits():
    model = stack(layers.Dense(1))
    model.compile(loss="mse")
    with pytest.raises(cmdl.CmdlError, match="from_logits"):
        evaluated(model, quiet(2), X, FLAG)


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize(
    ("loss", "labels"),
    [("hinge", 2 * FLAG - 1), (losses.SquaredHinge(), 2.0 * FLAG - 1), (losses.hinge, FLAG)],
)
def test_hinge_labels(loss, labels):
    model, callback = stack(layers.Dense(1)), quiet(2)
    model.compile("sgd", loss)
    fit(model, callback, y=labels, validation_data=(X, labels))
    expected = oracle(FLAG, model.predict(X, verbose=0) > 0, 2)
    assert np.array_equal(callback.run["val"][0].counts, expected)
    with pytest.raises(cmdl.CmdlError, match="every negative"):
        evaluated(model, quiet(2, ignore_index=-1), X, labels)
