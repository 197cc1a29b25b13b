"""The callback on models of every shape."""

import keras
import numpy as np
import pytest
from keras import layers, losses

import cmdl
from tests.adapters.keras.models import (
    BACKEND,
    LOSS,
    Batches,
    Echo,
    X,
    Y,
    assert_matches,
    evaluated,
    fit,
    mlp,
    quiet,
)
from tests.helpers import oracle

RNG = np.random.default_rng(0)


def compiled(loss, *stack, shape=(3,)):
    model = keras.Sequential([keras.Input(shape), *stack])
    model.compile("sgd", loss)
    return model


@pytest.mark.usefixtures("either_route")
def test_multilabel_curves_and_ids():
    tags, model = X > 0, compiled(losses.BinaryCrossentropy(from_logits=True), layers.Dense(3))
    ids = [f"s{at}" for at in range(101)]
    matrix = evaluated(
        model, quiet(multilabel=True, curves=True, keep_predictions=True, ids=ids), X, tags
    )
    options = {"curves": True, "from_logits": True}
    expected = cmdl.MultilabelConfusionMatrix.from_predictions(
        tags, model.predict(X, verbose=0), **options
    )
    assert matrix == expected
    assert matrix.score("macro_roc_auc") == pytest.approx(expected.score("macro_roc_auc"), abs=1e-3)
    assert matrix.predictions.ids.tolist() == ids


@pytest.mark.usefixtures("either_route")
def test_masks_and_zero_weights_leave_samples_out():
    tokens, tags = RNG.integers(4, size=(40, 5)), RNG.integers(3, size=(40, 5))
    weights = np.tile([2.0, 0.0], 20)
    model = compiled(LOSS, layers.Embedding(4, 6, mask_zero=True), layers.Dense(3), shape=(5,))
    callback = quiet(train=True)
    fit(
        model,
        callback,
        x=tokens,
        y=tags,
        validation_data=(tokens, tags, weights[:, None] * np.ones(5)),
    )
    counted = (tokens > 0) & (weights[:, None] > 0)
    said = model.predict(tokens, verbose=0).argmax(-1)
    assert np.array_equal(callback.run["val"][0].counts, oracle(tags[counted], said[counted], 3))
    assert callback.run["train"][0].total == (tokens > 0).sum()


def test_loss_weights_count_only_when_asked():
    plain, weighted = quiet(train=True), quiet(train=True, weighted=True, name="weighted")
    history = fit(mlp(), plain, weighted, class_weight={0: 3.0, 1: 1.0, 2: 0.5})
    assert plain.run["train"][0].support.tolist() == np.bincount(Y).tolist()
    assert weighted.run["train"][0].support.tolist() == (np.bincount(Y) * [3, 1, 0.5]).tolist()
    assert {"val_macro_f1", "val_weighted_macro_f1"} <= set(history)


def test_segmentation_with_the_losss_ignored_class():
    images, labels = RNG.normal(size=(6, 4, 5, 2)), RNG.choice([0, 1, 2, 255], (6, 4, 5))
    loss = losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=255)
    model = compiled(loss, layers.Conv2D(3, 1), shape=(4, 5, 2))
    said = model.predict(images, verbose=0).argmax(-1)
    expected = oracle(labels[labels < 3], said[labels < 3], 3)
    assert np.array_equal(evaluated(model, quiet(), images, labels).counts, expected)


@pytest.mark.parametrize("as_dict", [False, True])
def test_several_outputs_and_callbacks(as_dict):
    inputs = keras.Input((3,))
    heads = {
        "kind": layers.Dense(3, name="kind")(inputs),
        "flag": layers.Dense(1, name="flag")(inputs),
    }
    model = keras.Model(inputs, heads if as_dict else list(heads.values()))
    model.compile("sgd", {"kind": LOSS, "flag": losses.BinaryCrossentropy(from_logits=True)})
    y = {"kind": Y, "flag": Y % 2}
    kind, again, flag = (
        quiet(output="kind"),
        quiet(output="kind"),
        quiet(2, output="flag", train=True),
    )
    history = fit(model, kind, flag, again, y=y, validation_data=(X, y))
    said = model.predict(X, verbose=0)
    said = said if as_dict else dict(zip(heads, said, strict=True))
    assert np.array_equal(kind.run["val"][0].counts, oracle(Y, said["kind"].argmax(1), 3))
    assert np.array_equal(flag.run["val"][0].counts, oracle(Y % 2, said["flag"] > 0, 2))
    assert (
        history["val_kind_macro_f1"]
        == history["val_kind_2_macro_f1"]
        != history["val_flag_macro_f1"]
    )
    with pytest.raises(cmdl.CmdlError, match=r"output=.*'kind'"):
        evaluated(model, quiet(), X, y)


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = layers.Dense(3)
        self.compile("sgd", LOSS)

    def call(self, x):
        return self.dense(x)


def with_custom_step(loss_calls):
    class Custom(Subclassed):
        def test_step(self, *state_and_data):
            *state, (x, y) = state_and_data
            if BACKEND == "jax":
                y_pred, _ = self.stateless_call(*state[0][:2], x)
            else:
                y_pred = self(x)
            total = keras.ops.zeros(())
            for _ in range(loss_calls):
                total = total + self.compute_loss(y=y, y_pred=y_pred)
            return ({"own": total}, *state) if state else {"own": total}

    return Custom()


@pytest.mark.parametrize("make", [Subclassed, lambda: with_custom_step(1)])
def test_an_unbuilt_model_and_a_custom_step(make):
    model, callback = make(), quiet(train=True)
    fit(model, callback)
    assert_matches(callback.run["val"][0], model)


@pytest.mark.parametrize("loss_calls", [0, 2])
def test_a_step_that_cannot_be_counted_once_is_an_error(loss_calls):
    with pytest.raises(cmdl.CmdlError, match=f"compute_loss {loss_calls} times"):
        fit(with_custom_step(loss_calls), quiet())


@pytest.mark.usefixtures("either_route")
def test_one_callback_follows_data_of_changing_forms():
    """Each batch has a length of its own, and weights come and go between the passes."""
    model, callback = Echo(), quiet()
    sequences = [(X[:, None].repeat(n, 1)[n:9], Y[:, None].repeat(n, 1)[n:9]) for n in (1, 2, 3, 2)]
    weighted = [(x, y, np.ones(y.shape, "float32")) for x, y in sequences]
    for batches in sequences, weighted, sequences:
        model.evaluate(Batches(batches), callbacks=[callback], verbose=0)
    expected = sum(oracle(y.ravel(), x.argmax(-1).ravel(), 3) for x, y in sequences)
    assert [matrix.counts.tolist() for matrix in callback.run["test"]] == [expected.tolist()] * 3


def test_a_models_own_test_function_still_runs():
    class Wrapping(Subclassed):
        def make_test_function(self, force=False):
            super().make_test_function(force)
            inner = self.test_function
            self.test_function = lambda *args: executions.append(1) or inner(*args)

    executions, model, callback = [], Wrapping(), quiet()
    model.evaluate(X, Y, 16, callbacks=[callback], verbose=0)
    assert len(executions) == 7
    assert_matches(callback.run["test"][0], model)


def test_a_layer_may_need_the_static_batch_size():
    class Static(Subclassed):
        def call(self, x):
            return self.dense(keras.ops.reshape(x, (x.shape[0], 3)))

    model, callback = Static(), quiet()
    model.evaluate(X[:96], Y[:96], 16, callbacks=[callback], verbose=0)
    assert_matches(callback.run["test"][0], model, X[:96], Y[:96])


def test_an_input_may_be_left_out():
    class Optional(Subclassed):
        def call(self, inputs):
            return self.dense(inputs["x"])

    model, callback = Optional(), quiet()
    model({"x": X})  # older versions of Keras cannot build from a None
    model.evaluate({"x": X, "unused": None}, Y, 16, callbacks=[callback], verbose=0)
    assert_matches(callback.run["test"][0], model, {"x": X})


if BACKEND == "tensorflow":

    @pytest.mark.usefixtures("either_route")
    @pytest.mark.parametrize("steps", [1, 2])
    def test_ragged_outputs(steps):
        import tensorflow as tf

        lengths = [30, 1, 0, 50, 20]
        sides = tuple(tf.RaggedTensor.from_row_lengths(side, lengths) for side in (X, Y))
        model = Echo(steps_per_execution=steps)
        data = tf.data.Dataset.from_tensor_slices(sides).batch(2)
        matrix = evaluated(model, quiet(slices={"part": list("aabbb")}), data)
        assert np.array_equal(matrix.counts, oracle(Y, X.argmax(1), 3))
        assert matrix.by("part")["a"].total == 31
