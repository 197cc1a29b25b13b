"""The callback among Keras's ways to feed, compile and watch a model."""

import copy
import csv
from pathlib import Path

import keras
import numpy as np
import pytest
import torch

import cmdl
from cmdl.keras import ConfusionMatrixCallback
from cmdl.torch import ConfusionMatrixMetric
from tests.adapters.keras.models import (
    LOSS,
    SEVERAL_STEPS,
    Batches,
    X,
    Y,
    assert_matches,
    fit,
    mlp,
    quiet,
)
from tests.helpers import python

BATCHES = [(X[at : at + 16], Y[at : at + 16]) for at in range(0, 101, 16)]
COMPILE_OPTIONS = [{"jit_compile": True}, {"jit_compile": False}, {"run_eagerly": True}]
COMPILE_OPTIONS += [{"steps_per_execution": SEVERAL_STEPS}]


@pytest.mark.parametrize("options", COMPILE_OPTIONS, ids=str)
def test_training_is_bit_identical(options):
    torch.compiler.reset()
    plain = mlp(**options)
    plain_history = fit(plain, epochs=2)
    model, callback = mlp(**options), quiet(train=True, keep_predictions=True)
    slots = set(vars(plain))
    history = fit(model, callback, epochs=2)

    assert all(map(np.array_equal, model.get_weights(), plain.get_weights()))
    assert history["val_loss"] == plain_history["val_loss"]
    assert set(vars(model)) == slots
    assert [matrix.total for matrix in callback.run["train"]] == [101, 101]
    assert_matches(callback.run["val"][-1], model)
    assert np.array_equal(callback.run["val"][-1].predictions.truth, Y)


def tf_data():
    import tensorflow as tf

    return tf.data.Dataset.from_tensor_slices((X, Y)).shuffle(101).batch(16)


def data_loader():
    data = torch.utils.data.TensorDataset(torch.from_numpy(X), torch.from_numpy(Y))
    return torch.utils.data.DataLoader(data, 16, shuffle=True)


@pytest.mark.parametrize("steps", [1, SEVERAL_STEPS])
@pytest.mark.parametrize(
    "data",
    [tf_data, lambda: tf_data().filter(lambda x, y: True), data_loader, lambda: Batches(BATCHES)],
    ids=["tf.data", "unknown length", "DataLoader", "PyDataset"],
)
def test_kinds_of_data(data, steps):
    model, callback = mlp(steps_per_execution=steps), quiet(train=True)
    fit(
        model,
        callback,
        x=data(),
        y=None,
        validation_data=data(),
        batch_size=None,
        epochs=2,
        shuffle=False,
    )
    assert_matches(callback.run["val"][-1], model)
    assert [matrix.total for matrix in callback.run["train"]] == [101, 101]


def test_validation_options_and_csv_columns():
    model, callback = mlp(), quiet()
    options = {"validation_split": 0.5, "validation_freq": 2, "validation_steps": 2, "epochs": 4}
    history = fit(
        model, keras.callbacks.CSVLogger("log.csv"), callback, validation_data=None, **options
    )
    assert [record.epoch for record in callback.run.records("val")] == [1, 3]
    assert_matches(callback.run["val"][-1], model, X[50:82], Y[50:82])
    rows = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    assert [row["val_macro_f1"] for row in rows[2:]] == ["NA", str(history["val_macro_f1"][1])]
    assert rows[3]["val_loss"] == str(history["val_loss"][1])


@pytest.mark.parametrize("order", [1, -1])
def test_scores_reach_other_callbacks_in_any_order(order, capsys):
    model, callback = (
        mlp(),
        ConfusionMatrixCallback(3, log_dir="log", train=True, scores=["macro_f1", "mcc"]),
    )
    stop = keras.callbacks.EarlyStopping("val_macro_f1", mode="max", min_delta=1)
    best = keras.callbacks.ModelCheckpoint("best.keras", "mcc", mode="max", save_best_only=True)
    history = fit(model, *[stop, best, callback][::order], epochs=9)
    run = cmdl.Run.load("log")
    assert history["val_macro_f1"] == list(run.history("macro_f1"))
    assert (len(run["val"]), best.best) == (2, max(run.history("mcc", "train")))
    assert f"{run['val'][-1].accuracy:.3f}" in capsys.readouterr().out


def test_a_saved_model_loads_without_cmdl():
    saver = keras.callbacks.ModelCheckpoint("model.keras", save_freq=2)
    fit(mlp(), quiet(train=True), saver)
    code = "import sys, keras; sys.modules['cmdl'] = None; "
    code += "print(keras.saving.load_model('model.keras').metrics_names)"
    assert "['loss']" in python("-c", code)


def test_evaluate_returns_what_it_did_and_calls_the_model_once():
    class Counting(keras.layers.Dense):
        calls = 0

        def call(self, x):
            Counting.calls += 1
            return super().call(x)

    model, callback = keras.Sequential([keras.Input((3,)), Counting(3)]), quiet()
    model.compile(loss=LOSS, metrics=["accuracy"], run_eagerly=True)
    before = model.evaluate(X, Y, 16, verbose=0)
    Counting.calls = 0
    assert model.evaluate(X, Y, 16, verbose=0, callbacks=[callback]) == before
    assert Counting.calls == 7
    assert callback.run["test"][0].accuracy == pytest.approx(before[1])


def test_it_agrees_with_the_torch_metric_on_the_same_weights():
    model, callback = mlp(), quiet()
    fit(model, callback)
    twin = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.ReLU(), torch.nn.Linear(8, 3))
    for parameter, weights in zip(twin.parameters(), model.get_weights(), strict=True):
        parameter.data = torch.tensor(weights.T)
    metric = ConfusionMatrixMetric(3)
    metric.update(twin(torch.from_numpy(X)), torch.from_numpy(Y))
    assert metric.matrix() == callback.run["val"][-1]
    assert_matches(metric.matrix(), model)


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision(policy):
    keras.config.set_dtype_policy(policy)
    try:
        model, callback = mlp(), quiet(train=True)
    finally:
        keras.config.set_dtype_policy("float32")
    fit(
        model, callback, validation_data=(X.repeat(30, 0), Y.repeat(30)), validation_batch_size=1024
    )
    assert callback.run["val"][-1].support.tolist() == (30 * np.bincount(Y)).tolist()
    assert callback.run["val"][-1].accuracy == pytest.approx(
        np.mean(model.predict(X, verbose=0).argmax(1) == Y), abs=0.02
    )


def test_other_callbacks_may_use_the_model_in_mid_run():
    probe = quiet()

    class Meddler(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            if batch == 2:
                self.model.save("middle.keras")

        def on_test_batch_begin(self, batch, logs=None):
            if batch == 1:
                self.model.test_on_batch(X[:16], Y[:16])
                self.model.evaluate(X[:16], Y[:16], verbose=0)
                self.model.save("middle.keras")

        def on_epoch_end(self, epoch, logs=None):
            self.model.predict(X[:16], verbose=0)
            self.model.evaluate(X[:32], Y[:32], verbose=0, callbacks=[probe, callback])

    model, callback = mlp(), quiet(train=True)
    history = fit(model, callback, Meddler(), epochs=2)
    assert {split: [m.total for m in found] for split, found in callback.run.items()} == {
        "val": [101, 101],
        "train": [101, 101],
        "test": [32, 32],
    }
    assert probe.run["test"] == callback.run["test"]
    assert len(history["val_macro_f1"]) == 2


class Interrupt(keras.callbacks.Callback):
    def on_train_batch_begin(self, batch, logs=None):
        if batch == 3:
            raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("callbacks", "error"),
    [
        (lambda: [quiet(5, train=True)], cmdl.CmdlError),
        (lambda: [quiet(5)], cmdl.CmdlError),
        (lambda: [quiet(train=True), Interrupt()], KeyboardInterrupt),
    ],
    ids=["in training", "in validation", "in another callback"],
)
def test_after_an_exception_the_model_trains_and_saves(callbacks, error):
    model, callbacks = mlp(), callbacks()
    with pytest.raises(error):
        fit(model, *callbacks)
    model.save("model.keras")
    assert list(fit(model)) == ["loss", "val_loss"]
    callback = callbacks[0] if error is KeyboardInterrupt else quiet(train=True)
    fit(model, callback)
    assert callback.run["train"][-1].total == 101
    assert_matches(callback.run["val"][-1], model)


def test_a_step_that_goes_uncounted_is_an_error():
    class Bypass(keras.callbacks.Callback):
        """Acts as a Keras would that looked its step function up only once."""

        def on_test_batch_begin(self, batch, logs=None):
            if batch == 3:
                vars(self.model)["test_function"] = self.model.test_function._original

    with pytest.raises(cmdl.CmdlError, match="a step that was not counted"):
        fit(mlp(), quiet(), Bypass())


def test_a_model_that_is_not_keras_3_is_refused():
    with pytest.raises(cmdl.CmdlError, match="tf_keras"):
        quiet().set_model(object())


def test_a_compiled_metric_keeps_its_key():
    def always_a_quarter(y, y_pred):
        return keras.ops.zeros_like(y_pred[:, 0]) + 0.25

    model, callback = (
        mlp(metrics=[keras.metrics.MeanMetricWrapper(always_a_quarter, "accuracy")]),
        quiet(),
    )
    assert fit(model, callback)["val_accuracy"] == [0.25]
    assert "val_macro_f1" in fit(model, copy.deepcopy(callback))
