"""Batches that come without a loader get pictures only where their order is confirmed."""

import numpy as np
import pandas as pd
import pytest
import torch

import cmdl
from cmdl.torch import ConfusionMatrixMetric

COUNT = 120
RNG = np.random.default_rng(0)
TRUTH, PREDICTED = RNG.integers(3, size=(2, COUNT))
TEXTS = [f"text {at}" for at in range(COUNT)]
WRONG = [text for text, is_wrong in zip(TEXTS, TRUTH != PREDICTED, strict=True) if is_wrong]
SLICES = [slice(start, start + 50) for start in range(0, COUNT, 50)]
COPIES = np.arange(COUNT).reshape(3, -1)
SHUFFLED = RNG.permutation(COUNT).reshape(3, -1)
UNKNOWN = pytest.raises(cmdl.CmdlError, match=r"cmdl\.InOrder")


def in_core(batches, truth=TRUTH, **described):
    cm = cmdl.ConfusionMatrix(3, keep_predictions=True)
    for rows in batches:
        slices = {name: column[rows] for name, column in described.items()}
        cm.update(truth[rows], PREDICTED[rows], slices=slices or None)
    return cm


def in_torch(batches):
    metric = ConfusionMatrixMetric(3, keep_predictions=True)
    truth, predicted = torch.tensor(TRUTH), torch.tensor(PREDICTED)
    for rows in batches:
        metric.update(predicted[rows], truth[rows])
    return metric.matrix()


def shown(cm, inputs):
    mistakes = cm.mistakes(inputs=inputs)
    return [mistakes.preview(at) for at in np.argsort(mistakes.index)]


@pytest.mark.parametrize("count", [in_core, in_torch])
def test_one_call_and_consecutive_slices_need_nothing_more(count):
    assert shown(count([slice(None)]), TEXTS) == shown(count(SLICES), TEXTS) == WRONG


@pytest.mark.parametrize(
    "truth",
    [
        pd.Series(TRUTH),
        pd.Series(TRUTH, RNG.permutation(COUNT), "Int64"),
        pd.Series(TRUTH, dtype="category"),
        torch.tensor(TRUTH),
        np.repeat(TRUTH, 2)[::2],
    ],
    ids=type,
)
def test_slices_of_other_containers(truth):
    assert shown(in_core(SLICES, truth), TEXTS) == WRONG


@pytest.mark.parametrize("count", [in_core, in_torch])
@pytest.mark.parametrize("batches", [SHUFFLED, COPIES, SLICES[::-1], [*SLICES[1:], SLICES[0]]])
def test_other_batches_get_no_picture(count, batches):
    cm = count(batches)
    with UNKNOWN:
        cm.mistakes(inputs=TEXTS)
    with UNKNOWN:
        cm.mistakes(inputs=dict(enumerate(TEXTS)))


def test_the_user_or_the_labels_can_confirm_the_order():
    cm = in_core(COPIES)
    assert shown(cm, cmdl.InOrder(TEXTS)) == WRONG
    assert shown(cm, list(zip(TEXTS, TRUTH, strict=True))) == WRONG
    named = cm.group({"x": [0], "y": [1], "z": [2]})
    assert shown(named, [(text, "xyz"[at]) for text, at in zip(TEXTS, TRUTH, strict=True)]) == WRONG


def test_the_users_word_comes_before_ids_and_what_looks_like_labels():
    cm = cmdl.ConfusionMatrix.from_predictions(
        TRUTH, PREDICTED, ids=SHUFFLED.ravel(), keep_predictions=True
    )
    with_question = [(text, "Is it true?") for text in TEXTS]
    assert shown(cm, cmdl.InOrder(with_question)) == WRONG
    assert shown(cm, dict(zip(SHUFFLED.ravel().tolist(), with_question, strict=True))) == WRONG


def test_sorted_classes_in_another_order_are_not_taken_for_renamed_ones():
    truth = np.arange(COUNT) // 40
    with UNKNOWN:
        in_core(COPIES[::-1], truth).mistakes(inputs=list(zip(TEXTS, truth, strict=True)))


def test_where_labels_vouch_each_shown_input_is_checked():
    truth = np.arange(5000) % 3
    order = np.arange(5000)
    order[[2001, 2002]] = 2002, 2001
    cm = cmdl.ConfusionMatrix(3, keep_predictions=True)
    for rows in order.reshape(2, -1):
        cm.update(truth[rows], np.where(rows == 2001, 1, truth[rows]))
    data = [(f"text {at}", label) for at, label in enumerate(truth)]
    mistakes = cm.mistakes(inputs=data)
    with pytest.raises(cmdl.CmdlError, match="labels in inputs"):
        mistakes.preview(0)
    assert "No inputs are shown" in cm.page(inputs=data).html


def test_a_refused_batch_leaves_no_trace():
    cm = cmdl.ConfusionMatrix(3, keep_predictions=True)
    with pytest.raises(cmdl.CmdlError, match="out of range"):
        cm.update(TRUTH + 5, PREDICTED)
    cm.update(TRUTH, PREDICTED)
    assert shown(cm, TEXTS) == WRONG


def test_a_shuffle_shows_even_if_one_class_has_nearly_every_sample():
    truth = (np.arange(COUNT) % 40 == 7).astype(int)
    with pytest.raises(cmdl.CmdlError, match="labels in inputs"):
        in_core(SHUFFLED, truth).mistakes(inputs=list(zip(TEXTS, truth, strict=True)))


def test_labels_of_one_class_confirm_nothing():
    with UNKNOWN:
        in_core(SHUFFLED, TRUTH * 0).mistakes(inputs=[(text, 0) for text in TEXTS])


def test_sums_slices_and_saved_runs_remember_it(tmp_path):
    cm = in_core(SHUFFLED, site=np.arange(COUNT) % 2)
    run = cmdl.Run(tmp_path)
    run.record("val", cm)
    run.flush()
    folds = sum(in_core([rows]) for rows in SHUFFLED)
    for each in cm.by("site")[0], cmdl.Run.load(tmp_path), folds:
        with UNKNOWN:
            each.mistakes(inputs=TEXTS)


def test_counts_that_go_on_from_others():
    first, second = (ConfusionMatrixMetric(3, keep_predictions=True) for _ in range(2))
    for metric, rows in zip((first, second), SHUFFLED.reshape(2, -1), strict=True):
        metric.update(torch.tensor(PREDICTED[rows]), torch.tensor(TRUTH[rows]))
    continued = first.matrix()
    continued.update(TRUTH[:60], PREDICTED[:60])
    first.merge_state(second)
    for cm in continued, first.matrix():
        with UNKNOWN:
            cm.mistakes(inputs=TEXTS)


def test_an_unconfirmed_place_is_not_called_an_index():
    cm = in_core(COPIES)
    assert cm.mistakes().to_frame().index.name == "order counted"
    assert cm.mistakes(inputs=cmdl.InOrder(TEXTS)).to_frame().index.name == "index"


def test_a_page_gives_the_reason():
    assert "cmdl.InOrder" in in_core(SHUFFLED).page(inputs=TEXTS).html


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_table_that_is_counted_in_parts_keeps_its_order(multilabel, monkeypatch):
    monkeypatch.setattr("cmdl.files.predictions.counting._Counter._rows_at_once", lambda *_: 50)
    frame = pd.DataFrame({"label": TRUTH, "prediction": PREDICTED}).map("xyz".__getitem__)
    cm = cmdl.read_predictions(frame, multilabel=multilabel, keep_predictions=True)
    assert shown(cm, TEXTS) == WRONG
