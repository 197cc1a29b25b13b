"""Frames whose indexes, titles or extra columns contradict a plain reading."""

import numpy as np
import pandas as pd
import pytest

import cmdl
from cmdl import CmdlError, ConfusionMatrix, MultilabelConfusionMatrix

count = ConfusionMatrix.from_predictions

ROWS = 40
RANDOM = np.random.default_rng(0)
TRUTH = np.arange(ROWS) % 2
YES = np.where(TRUTH, 0.7, 0.1) + RANDOM.random(ROWS) / 5
REORDERED = "same index in different orders"


@pytest.mark.parametrize(
    ("truth_index", "pred_index"),
    [([0, 1, 2], [2, 0, 1]), ([5, 5, 6], [6, 5, 5]), (["a", "b", "c"], ["b", "a", "z"])],
)
def test_predictions_in_another_order(truth_index, pred_index):
    with pytest.raises(CmdlError, match=REORDERED):
        count(pd.Series([0, 0, 1], truth_index), pd.Series([1, 0, 0], pred_index))


@pytest.mark.parametrize(
    ("truth_index", "pred_index"),
    [
        ([2, 0, 1], [0, 1, 2]),
        ([1, 2, 3], [2, 3, 4]),
        ([0, 1, 2], [2, 0, 7]),
        ([7, 8, 9], [0, 1, 0]),
    ],
)
def test_indexes_that_say_nothing_of_the_pairing(truth_index, pred_index):
    assert count(pd.Series([0, 0, 1], truth_index), pd.Series([0, 0, 1], pred_index)).accuracy == 1


def test_weights_ids_and_slices_in_another_order():
    truth = pd.Series([0, 0, 1])
    backwards = pd.Series([1, 2, 3])[::-1]
    with pytest.raises(CmdlError, match=REORDERED):
        count(truth, truth, sample_weight=backwards)
    with pytest.raises(CmdlError, match=REORDERED):
        count(truth, truth, ids=truth, slices={"site": backwards})


@pytest.mark.parametrize("titles", [("0", "1"), ("p0", "p1")])
@pytest.mark.parametrize(
    "stray",
    [
        {"id": np.arange(ROWS)},
        {"label": TRUTH},
        {"confidence": np.maximum(YES, 1 - YES)},
        {"age": RANDOM.integers(20, 90, ROWS), "fold": np.arange(ROWS) % 5},
    ],
    ids=lambda stray: next(iter(stray)),
)
def test_a_stray_column_is_no_class(titles, stray):
    scores = pd.DataFrame({titles[0]: 1 - YES, titles[1]: YES, **stray})
    with pytest.raises(CmdlError, match=f"'{next(iter(stray))}'"):
        count(TRUTH, scores)


@pytest.mark.parametrize("absent", [0.0, 0.01, -100.0])
def test_a_class_that_never_occurs_keeps_its_column(absent):
    scores = pd.DataFrame({"en": 1 - YES, "fr": YES, "id": absent})
    if absent < 0:
        scores[["en", "fr"]] = np.log(scores[["en", "fr"]])
    assert count(np.array(["en", "fr"])[TRUTH], scores).classes == ["en", "fr", "id"]


def test_ids_beside_labels():
    labels = pd.DataFrame({"id": [7, 8], "red": [0, 1]})
    for kind in ConfusionMatrix, MultilabelConfusionMatrix:
        with pytest.raises(CmdlError, match="holds ids"):
            kind.from_predictions(labels, labels)


def test_a_stray_score_in_a_table():
    table = pd.DataFrame({"label": TRUTH, "p_0": 1 - YES, "p_1": YES, "p_value": 0.95})
    with pytest.raises(CmdlError, match="'value'"):
        cmdl.read_predictions(table)
    assert cmdl.read_predictions(table, scores=["p_0", "p_1"]).accuracy == 1


SAMPLES = pd.DataFrame({"label": list("aaaabbb"), "pred": list("abbbbba")})
COUNTS = [[1, 3], [1, 2]]


@pytest.mark.parametrize(
    "table",
    [
        pd.crosstab(SAMPLES.label, SAMPLES.pred),
        pd.crosstab(SAMPLES.pred, SAMPLES.label),
        pd.crosstab(SAMPLES.pred, SAMPLES.label, margins=True),
        pd.crosstab(SAMPLES.pred, SAMPLES.label).reset_index(),
        pd.crosstab(SAMPLES.pred.rename("model"), SAMPLES.label.rename("y_true")),
        pd.DataFrame(COUNTS, ["actual a", "actual b"], ["predicted a", "predicted b"]).T,
        pd.DataFrame(COUNTS, pd.Index(["a", "b"], name="label/prediction"), ["a", "b"]),
        pd.DataFrame(COUNTS, pd.Index(["a", "b"], name="target vs predicted"), ["a", "b"]),
    ],
)
def test_titles_say_which_way_round_counts_are(table):
    assert ConfusionMatrix.from_counts(table).counts.tolist() == COUNTS


def test_a_tally_stands_for_its_samples(tmp_path):
    tally = SAMPLES.value_counts().reset_index()
    tally.to_csv(tmp_path / "tally.csv", index=False)
    expected = count(SAMPLES.label, SAMPLES.pred)
    for source in tally, tmp_path / "tally.csv":
        cm = cmdl.read_predictions(source)
        assert cm.counts.tolist() == COUNTS
        assert cm.interval("accuracy") == expected.interval("accuracy")
    assert cmdl.read_predictions(tally, weight=False).total == 4
    assert cmdl.read_predictions(SAMPLES.assign(count=5)).total == 7
    assert cmdl.read_predictions(tally[["label", "pred"]].assign(n=[1, 2, 3, 4])).total == 4


def test_slices_by_the_label_itself():
    assert cmdl.read_predictions(SAMPLES, slices="label").by("label")["a"].accuracy == 0.25


def test_attached_slices_in_another_order():
    table = pd.DataFrame({"id": [7, 8, 9], "site": list("aab")})
    cm = count([0, 0, 1], [0, 0, 0], ids=table.id, keep_predictions=True)
    assert cm.attach(table.id[::-1], slices=table[["site"]][::-1]).by("site")["b"].accuracy == 0
    with pytest.raises(CmdlError, match=REORDERED):
        cm.attach(table.id, slices=table[["site"]][::-1])


def test_the_records_of_a_pipeline():
    ranked = [
        [{"label": "yes", "score": 0.9}, {"label": "no", "score": 0.1}],
        [{"label": "no", "score": 0.6}, {"label": "yes", "score": 0.4}],
        [{"label": "no", "score": 0.8}, {"label": "yes", "score": 0.2}],
    ]
    truth, classes = ["yes", "yes", "no"], ["no", "yes"]
    best = [records[0] for records in ranked]
    for answers in best, ranked:
        assert count(truth, answers, classes).counts.tolist() == [[1, 0], [1, 1]]
        assert count(truth, answers).accuracy == 2 / 3
    assert count(truth, ranked, classes, curves=True, from_logits=False).score("roc_auc") == 1
    tags = MultilabelConfusionMatrix.from_predictions(
        [["yes"], ["yes"], ["no"]], ranked, from_logits=False
    )
    assert tags.exact_match == 2 / 3


@pytest.mark.parametrize("column", ["ids", "clusters", "slices"])
def test_a_column_in_another_order_than_the_truth(column):
    truth = pd.Series([0, 0, 1])
    with pytest.raises(CmdlError, match=REORDERED):
        count(truth, [0, 0, 1], **{column: pd.Series([1, 2, 3], name="site")[::-1]})
