"""Matching labels and named columns to the classes."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

import cmdl
from cmdl import CmdlError, ConfusionMatrix, MultilabelConfusionMatrix

count = ConfusionMatrix.from_predictions
count_labels = MultilabelConfusionMatrix.from_predictions

TABLES = [pd.DataFrame, pl.DataFrame, pa.table, dict, lambda x: pd.DataFrame(x).to_dict("records")]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("title", ["{}", "prob_{}", "P({})", "{}_score"])
@pytest.mark.parametrize("classes", [["cat", "dog", "fox"], [0, 1, 2], [3, 5, 10]])
def test_named_scores_are_matched_in_any_order(table, title, classes):
    for order in itertools.permutations(range(3)):
        scores = table({title.format(classes[at]).title(): np.eye(3)[at] for at in order})
        assert count(classes, scores).accuracy == 1
        assert count(classes, scores, classes[::-1]).accuracy == 1


def test_numbered_columns():
    scores = pd.DataFrame([[0.1, 0.9], [0.8, 0.2]], columns=[1, 0])
    assert count([0, 1], scores).accuracy == count(["b", "a"], scores, ["b", "a"]).accuracy == 1
    assert count([1, 2], pd.DataFrame(np.eye(2)), [1, 2]).accuracy == 1
    for frame in pd.DataFrame, pl.DataFrame:
        with pytest.raises(CmdlError, match="numbered from 0"):
            count([1, 0], frame(np.eye(2)), [1, 0])


def test_columns_that_name_only_some_classes():
    scores = pd.DataFrame(np.eye(3), columns=["dog", "cat", "wolf"])
    for classes in ["cat", "dog", "fox"], None:
        with pytest.raises(CmdlError, match="only some of the classes"):
            count(["cat", "dog", "fox"], scores, classes)


def test_frames_are_matched_to_each_other():
    truth = pd.DataFrame({"red": [1, 0], "round": [1, 1]})
    assert count_labels(truth, truth[["round", "red"]], 2).accuracy == 1
    said = truth[["round", "red"]].add_prefix("pred_")
    assert count_labels(truth.add_prefix("true_"), said).accuracy == 1
    one_hot = pd.get_dummies(pd.Series(["a", "b", "b"]))
    assert count(one_hot, one_hot[["b", "a"]].astype(float)).accuracy == 1


def test_a_single_score_named_after_a_class():
    truth, scores = ["fraud", "ok"], pd.Series([0.9, 0.1], name="p_fraud")
    assert count(truth, scores, from_logits=False).accuracy == 1
    assert count(truth, (1 - scores).rename("p_not_fraud"), from_logits=False).accuracy == 1
    with pytest.raises(CmdlError, match="other order"):
        count(truth, scores, truth, from_logits=False)


def from_a_file(truth, answers, **options):
    pd.DataFrame({"label": truth, "prediction": answers}).to_csv("answers.csv", index=False)
    return cmdl.read_predictions("answers.csv", **options)


def from_a_frame(truth, answers, **options):
    return cmdl.read_predictions(pl.DataFrame({"label": truth, "prediction": answers}), **options)


every_way_in = pytest.mark.parametrize("read", [count, from_a_file, from_a_frame])


@every_way_in
def test_one_rule_for_spelling(read):
    cm = read(["yes", "no", "no"], ["yes.", "No", " NO "])
    assert (cm.classes, cm.accuracy) == (["no", "yes"], 1)
    assert read(["yes", "no"], ["yes!", "no"]).classes == ["no", "yes", "yes!"]
    assert read(["a", "A", "b"], ["A", "A", "B"]).accuracy == 1 / 3


@every_way_in
def test_answers_outside_the_classes(read):
    truth, answers = ["yes", "no", "no", "yes"], ["yes", "no", "As a language model", "1"]
    for classes in None, ["no", "yes"]:
        cm = read(truth, answers, classes=classes, unknown="unanswered")
        assert (cm.classes, cm.unanswered.tolist(), cm.accuracy) == (["no", "yes"], [1, 1], 0.5)
        expected = metrics.f1_score(truth, answers, labels=["no", "yes"], average="macro")
        assert cm.score("macro_f1") == pytest.approx(expected)
    with pytest.raises(CmdlError, match=r"'As a language model'.*unknown=\"unanswered\""):
        read(truth, answers, classes=["no", "yes"])


@every_way_in
def test_a_blank_answer_is_unanswered(read):
    with pytest.warns(cmdl.CmdlWarning):
        cm = read(["yes", "no", "no"], ["yes", "", " "])
    assert (cm.classes, cm.unanswered.tolist()) == (["no", "yes"], [2, 0])


@every_way_in
def test_numbers_among_text_answers_stay_names(read):
    cm = read([1, 2, 3, 3], ["1", "2", "3", "unsure"])
    assert (list(map(str, cm.classes)), cm.accuracy) == (["1", "2", "3", "unsure"], 0.75)


def test_names_in_the_shape_of_one_hot_rows():
    truth = [["a", "b"], ["b", "a"]]
    assert count(truth, truth).total == 4


LISTS = [[0, 3], [], [1], [1, 2, 3]], [[3], [0], [1], [3, 2, 1]]


@pytest.mark.parametrize("row", [list, tuple, set, np.array])
@pytest.mark.parametrize("column", [list, pd.Series])
def test_lists_of_label_ids(row, column):
    truth, pred = (MultiLabelBinarizer(classes=range(4)).fit_transform(side) for side in LISTS)
    expected = metrics.multilabel_confusion_matrix(truth, pred)
    listed = [column([row(ids) for ids in side]) for side in LISTS]
    assert np.array_equal(count_labels(*listed).counts, expected)
    assert np.array_equal(count_labels(listed[0], pred * 0.9, from_logits=False).counts, expected)
    cm = MultilabelConfusionMatrix(4)
    for true_ids, said_ids in zip(*listed, strict=True):
        cm.update([true_ids], [said_ids])
    assert np.array_equal(cm.counts, expected)


@pytest.mark.parametrize("column", [list, pl.Series, pa.array])
def test_lists_of_label_names(column):
    cm = count_labels(column([["red"], ["red", "round"]]), column([["Red"], ["round"]]))
    assert (cm.classes, cm.recall.tolist()) == (["red", "round"], [0.5, 1])


@pytest.mark.parametrize(
    ("classes", "truth", "message"),
    [
        (3, [[0], [1, 7]], "holds 7"),
        (3, [[0, 1, 0], [1, 0]], "3 entries in each row"),
        (2, [[0], [0, 1]], "both labels' ids, or a no and a yes"),
        (3, [[0], None], "missing"),
        (3, [[0], 1], "single values"),
    ],
)
def test_doubtful_lists_of_labels(classes, truth, message):
    with pytest.raises(CmdlError, match=message):
        MultilabelConfusionMatrix(classes).update(truth, np.zeros((2, classes), int))


def test_sentences_of_different_lengths():
    truth, pred = [["B-PER", "I-PER", "O"], ["B-LOC"]], [["B-PER", "O", "O"], ["B-LOC"]]
    assert count(truth, pred, scheme="IOB2").score("micro_f1") == 0.5
    assert count(truth, pred, scheme="IOB2", sample_weight=[1, 3]).score("micro_f1") == 0.75
    with pytest.raises(CmdlError, match="Sequence 0 has 3 entries in the truth and 1"):
        count(truth, pred[::-1], scheme="IOB2")


@every_way_in
def test_an_ignored_label_is_not_taken_for_a_class_in_another_case(read):
    assert read(["a", "A", "b"], ["A", "a", "b"], ignore_index="a").accuracy == 0.5
    cm = read(["a", "A", "b"], ["A", "A", "b"], ignore_index="a")
    assert cm.counts.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("read", [count, from_a_frame])
def test_numbers_beside_text_could_be_names_or_positions(read):
    with pytest.raises(CmdlError, match="mix text and numbers"):
        read(["0", "1", "10", "2"], [0, 1, 2, 2])


def test_numbers_in_the_names_of_scores():
    assert count([1, -1], {"p_1": [0.9, 0.2], "p_-1": [0.1, 0.8]}).classes == [-1, 1]
    assert count([0, 1, 2], pd.DataFrame(np.eye(3), columns=["c1", "c2", "c3"])).accuracy == 1
    with pytest.raises(CmdlError, match="named after the first"):
        count([0, 1], pd.Series([0.9, 0.1], name="prob_0"), from_logits=False)
    for truth in [0, 0], [0, 1], [1, 1]:
        frame = pd.DataFrame({"label": truth, "prob_0": 0.9 - 0.8 * np.array(truth)})
        assert cmdl.read_predictions(frame).accuracy == 1


def test_indexes_that_contradict_the_positions():
    truth = pd.Series([0, 1, 1], ["x", "y", "z"])
    with pytest.raises(CmdlError, match="same index in different orders"):
        count(truth, truth[::-1])
    shuffled = pd.Series([0, 1, 1], [2, 0, 1])
    assert count(shuffled, pd.Series([0, 1, 1])).accuracy == 1


def test_records_with_different_keys():
    with pytest.raises(CmdlError, match="Record 1 has other keys"):
        count(["a", "b"], [{"a": 0.9, "b": 0.1}, {"b": 0.6, "c": 0.4}])


@every_way_in
def test_more_labels_than_a_byte_can_number(read):
    truth, answers = np.random.default_rng(0).integers(300, size=(2, 3000)).astype(str)
    truth, answers = (np.char.add("class ", side).tolist() for side in (truth, answers))
    assert np.array_equal(read(truth, answers).counts, metrics.confusion_matrix(truth, answers))


def test_a_listed_answer_that_is_no_label():
    truth, answers = [["red"], ["round"]], [["red", "shiny"], ["round"]]
    with pytest.raises(CmdlError, match="'shiny'"):
        count_labels(truth, answers, ["red", "round"])
    cm = count_labels(truth, answers, unknown="unanswered")
    assert (cm.exact_match, cm.unanswered.tolist()) == (0.5, [1, 1])
