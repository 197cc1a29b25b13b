import dataclasses
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

from cmdl import CmdlError, ConfusionMatrix, MultilabelConfusionMatrix, Run
from tests.helpers import classified
from tests.runs.filling import filled, of_size, totals


def with_errors(*errors):
    run = Run()
    for count in errors:
        run.record("val", ConfusionMatrix.from_counts([[10, count], [0, 10]]))
    return run


def kept(truth, predicted, classes=3, **columns):
    cm = ConfusionMatrix(classes, keep_predictions=True)
    cm.update(truth, predicted, **columns)
    return cm


def run_of(*matrices):
    run = Run()
    for matrix in matrices:
        run.record("val", matrix)
    return run


def test_in_memory_it_writes_nothing_and_copies():
    run, cm = Run(), of_size(1)
    run.record("val", cm)
    cm.update([0], [0])
    assert (totals(run), list(run), list(Path().iterdir())) == ([1], ["val"], [])
    with pytest.raises(KeyError, match="'val'"):
        run["test"]


def test_nothing_that_a_run_hands_out_changes_it():
    run = filled(1, 2, run=Run(params={"layers": [1, 2]}))
    run["val"][-1].reset()
    run["val"].clear()
    run.records().clear()
    run.find().matrix.update([0], [0])
    run.params["layers"].append(3)
    with pytest.raises(dataclasses.FrozenInstanceError):
        run.find().epoch = 7
    assert (totals(run), run.params) == ([1, 2], {"layers": [1, 2]})


def test_writing_into_kept_predictions_leaves_the_run_alone():
    run = run_of(kept([0, 1], [0, 2], ids=[5, 6]))
    predictions = run["val"][-1].predictions
    predictions.truth[:] = predictions.ids[:] = 0
    assert run.mistakes().ids.tolist() == [6]
    assert run.mistakes().truth.tolist() == [1]


def test_everything_comes_back():
    truth, logits = classified(50, 3)
    options = {"top_k": 2, "curves": True, "from_logits": True, "keep_predictions": True}
    cm = ConfusionMatrix(["a", "ü", "c"], ignore_index="a", costs=1 - np.eye(3), **options)
    cm.update(truth, logits, np.linspace(1, 2, 50), ids=[f"s{at}" for at in range(50)])
    before = datetime.now(UTC)
    run = Run("log", params={"lr": 0.1}, framework="jax")
    run.record("val", cm, epoch=3, step=70)

    loaded = Run.load("log")
    record = loaded.find()
    assert (record.split, record.epoch, record.step, record.matrix) == ("val", 3, 70, cm)
    assert record.matrix.report().to_json() == cm.report().to_json()
    assert repr(record.matrix.predictions) == repr(cm.predictions)
    assert (loaded.params, loaded.framework, loaded.id) == ({"lr": 0.1}, "jax", run.id)
    assert before <= loaded.started <= loaded.ended == run.ended <= datetime.now(UTC)
    names = sorted(path.name for path in (run.path / "val").iterdir())
    assert names == [f"epoch-0003.{kind}" for kind in ("curves.png", "npz", "png", "txt")]


def test_choosing_an_epoch():
    run = with_errors(5, 1, 3)
    choices = "last", "best", "best:macro_f1", "best:error_rate", 0, -1
    assert [run.find(epoch=each).epoch for each in choices] == [2, 1, 1, 1, 0, 2]
    with pytest.raises(CmdlError, match="no epoch 7"):
        run.find(epoch=7)


def test_no_epoch_is_best_by_a_score_that_none_has():
    cm = ConfusionMatrix(2, curves=True, from_logits=False)
    cm.update([0, 0], [0.1, 0.7])
    with pytest.raises(CmdlError, match="undefined in every epoch"):
        run_of(cm, cm).find(epoch="best:roc_auc")


@pytest.mark.parametrize(
    "arguments", [{"epoch": "two"}, {"step": float("nan")}, {"epoch": 2**70}, {"scores": "acuracy"}]
)
def test_a_bad_record_leaves_the_run_as_it_was(arguments):
    run = Run("log")
    with pytest.raises(CmdlError):
        run.record("val", of_size(1), **arguments)
    assert (len(run), run.path) == (0, None)


def test_the_frame_has_a_row_for_each_record():
    run = Run()
    expected = []
    for epoch in range(2):
        truth, logits = classified(60, 3, seed=epoch)
        run.record("val", ConfusionMatrix.from_predictions(truth, logits), step=10 * epoch)
        expected.append(f1_score(truth, logits.argmax(1), average="macro"))
    run.record("tags", MultilabelConfusionMatrix.from_predictions([[0, 1]], [[1, 1]]))

    frame = run.to_frame()
    assert list(frame.columns[:5]) == ["split", "epoch", "step", "time", "accuracy"]
    assert frame.macro_f1[:2].tolist() == pytest.approx(expected)
    assert frame.step.isna().tolist() == [False, False, True]
    assert run.to_frame("hamming_loss").hamming_loss.tolist()[2] == 0.5
    assert Run().to_frame().shape == (0, 4)
    with pytest.raises(CmdlError, match="macro_f1"):
        run.to_frame("macro_f")


def test_the_plot_has_a_panel_for_each_score_and_a_line_for_each_split():
    run = filled(1, 1, run=with_errors(5, 0), split="train")
    accuracy, _ = [ax for ax in run.plot().axes if ax.get_visible()]
    assert [list(line.get_ydata()) for line in accuracy.lines] == [[0.8, 1], [1, 1]]
    (only,) = run.plot("error_rate", splits="val").axes
    assert [list(line.get_ydata()) for line in only.lines] == [pytest.approx([0.2, 0])]


def test_samples_wrong_in_every_epoch():
    truth = [0, 1, 2, 0]
    run = run_of(kept(truth, [1, 1, 0, 1]), kept(truth, [2, 0, 0, 0]), kept(truth, [1, 0, 1, 1]))
    assert sorted(run.always_wrong().index.tolist()) == [0, 2]


def test_samples_are_followed_by_id_and_classes_by_name():
    first = kept(list("abc"), list("bbb"), list("cab"), ids=["x", "y", "z"])
    second = kept(list("cab"), list("cba"), list("abc"), ids=["z", "x", "y"])
    assert run_of(second).always_wrong(seeds=[run_of(first)]).ids.tolist() == ["x"]


def test_seeds_count_with_their_last_epochs():
    truth = [0, 1, 2]
    first = run_of(kept(truth, truth), kept(truth, [1, 2, 2]))
    second = run_of(kept(truth, truth), kept(truth, [0, 2, 1]))
    assert first.always_wrong(seeds=[second]).index.tolist() == [1]
    assert len(first.always_wrong()) == 0


def test_multilabel_samples_wrong_in_every_epoch():
    run = Run()
    for predicted in [[1, 1], [0, 0], [1, 1]], [[0, 0], [1, 0], [1, 1]]:
        cm = MultilabelConfusionMatrix(2, keep_predictions=True)
        cm.update([[0, 1], [1, 0], [1, 1]], predicted)
        run.record("val", cm)
    assert run.always_wrong().index.tolist() == [0]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: kept([1, 0], [0, 1]), "same truth"),
        (lambda: kept([0], [1]), "same samples"),
        (lambda: of_size(2), "keep_predictions"),
    ],
)
def test_samples_that_cannot_be_followed_are_refused(other, cause):
    with pytest.raises(CmdlError, match=cause):
        run_of(other(), kept([0, 1], [1, 0])).always_wrong()


def test_shuffled_samples_are_not_followed_by_position():
    result = kept([0, 0], [1, 0]).result
    inputs = dataclasses.replace(result.inputs, is_shuffled=True)
    shuffled = ConfusionMatrix.holding(dataclasses.replace(result, inputs=inputs))
    with pytest.raises(CmdlError, match=r"shuffled.*ids="):
        run_of(shuffled, shuffled).always_wrong()
