"""A run holds its own history, and says what it was."""

import copy

import keras
import pytest

import cmdl
from cmdl.keras import ConfusionMatrixCallback
from tests.adapters.keras.models import LOSS, X, Y, assert_matches, evaluated, fit, mlp, quiet

MAY_WARN = pytest.mark.filterwarnings("ignore::cmdl.CmdlWarning")


def job(model, size, *callbacks, **options):
    """Jobs are told apart by the size of their data."""
    data = {"x": X[:size], "y": Y[:size], "validation_data": (X[:size], Y[:size])}
    return fit(model, *callbacks, **data, **options)


def totals(run):
    return {record.epoch: record.matrix.total for record in run.records("val")}


class Dies(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        if epoch == 2:
            raise KeyboardInterrupt


def test_backup_and_restore_beside_another_job():
    with pytest.raises(KeyboardInterrupt):
        backup = keras.callbacks.BackupAndRestore("backup")
        job(mlp(), 16, quiet(log_dir="log"), backup, Dies(), epochs=3)
    job(mlp(), 32, quiet(log_dir="log"), epochs=3)

    callback = quiet(log_dir="log")
    job(mlp(), 16, callback, keras.callbacks.BackupAndRestore("backup"), epochs=3)
    assert totals(callback.run) == totals(cmdl.Run.load("log")) == {0: 16, 1: 16, 2: 16}


def test_trials_that_go_on_from_their_checkpoints_as_in_hyperband():
    template = quiet(log_dir="log")
    for size in 16, 32:
        saver = keras.callbacks.ModelCheckpoint(f"{size}.weights.h5", save_weights_only=True)
        job(mlp(), size, copy.deepcopy(template), saver)

    model, callback = mlp(), copy.deepcopy(template)
    model.optimizer.build(model.trainable_weights)
    model.load_weights("16.weights.h5")
    job(model, 16, callback, initial_epoch=1, epochs=2)
    assert totals(callback.run) == {0: 16, 1: 16}


@MAY_WARN
@pytest.mark.parametrize("log_dir", [None, "log"])
def test_other_weights_start_without_a_history(log_dir):
    callback = quiet(log_dir=log_dir)
    job(mlp(), 16, callback)
    job(mlp(), 32, callback, initial_epoch=1, epochs=2)
    assert totals(callback.run) == {1: 32}


def test_resuming_recompiling_and_starting_afresh():
    model, callback = mlp(), quiet(log_dir="log")
    job(model, 16, callback, epochs=2)
    model.layers[0].trainable = False
    model.compile("sgd", LOSS)
    job(model, 16, callback, initial_epoch=2, epochs=3)
    assert_matches(callback.run["val"][2], model, X[:16], Y[:16])

    model.layers[0].trainable = True
    model.compile("sgd", LOSS)
    another = quiet(log_dir="log")
    job(model, 16, another, initial_epoch=3, epochs=4)
    assert list(totals(another.run)) == [0, 1, 2, 3]
    job(model, 16, callback)
    assert list(totals(cmdl.Run.load("log"))) == [0]


def test_a_later_evaluation_leaves_validation_findable():
    model = mlp()
    job(model, 16, quiet(log_dir="log"), epochs=2)
    evaluated(model, quiet(log_dir="log"), X, Y)
    run = cmdl.Run.load("log")
    assert totals(run) == {0: 16, 1: 16}
    assert run["test"][-1].total == 101


def test_the_final_report_is_of_the_weights_that_early_stopping_keeps(capsys):
    model, callback = mlp(), ConfusionMatrixCallback(3)
    model.optimizer.learning_rate = 0.05
    stop = keras.callbacks.EarlyStopping("loss", mode="max", patience=2, restore_best_weights=True)
    fit(model, callback, stop, epochs=9)
    kept, *_, discarded = callback.run["val"]
    assert kept != discarded
    assert_matches(kept, model)
    printed = capsys.readouterr().out
    assert f"{kept.accuracy:.3f}" in printed
    assert f"accuracy {discarded.accuracy:.3f}" not in printed
    assert "kept" in printed


def test_plain_hyperparameters_are_stored():
    model = mlp()
    model.compile(keras.optimizers.SGD(0.003, momentum=0.9), LOSS)
    job(model, 16, quiet(log_dir="log", params={"seed": 3, "batch_size": 64, "api_key": "hush"}))
    run = cmdl.Run.load("log")
    expected = {"optimizer": "SGD", "learning_rate": 0.003, "momentum": 0.9, "parameters": 59}
    assert dict(run.params).items() >= (expected | {"seed": 3, "batch_size": 64}).items()
    assert "hush" not in str(run.params)
    assert run.framework == "keras"


def test_a_callback_that_is_listed_twice_counts_once():
    model, callback = mlp(), quiet(train=True)
    history = fit(model, callback, callback, epochs=2)
    model.evaluate(X, Y, verbose=0, callbacks=[callback, callback])
    found = {split: [each.total for each in matrices] for split, matrices in callback.run.items()}
    assert found == {"train": [101, 101], "val": [101, 101], "test": [101]}
    assert len(history["val_macro_f1"]) == 2
