import csv
import json

import numpy as np
import pytest
from sklearn.metrics import classification_report

import cmdl
from cmdl import ConfusionMatrix
from tests.helpers import classified

ODD_NAMES = ["<b>&", "a|b *c* $x$", "=1+1", "two\nlines\x1b[31m"]


def test_it_prints_like_scikit_learn():
    truth, logits = classified(300, 4)
    ours = str(ConfusionMatrix.from_predictions(truth, logits).report(digits=2))
    theirs = classification_report(truth, logits.argmax(1))
    lines = [line.split() for line in theirs.splitlines()]
    assert [line.split() for line in ours.splitlines()][: len(lines)] == lines
    assert "Rows are true classes and columns are predictions" in ours


def test_findings():
    report = ConfusionMatrix.from_counts([[90, 0, 0], [7, 0, 0], [2, 0, 0]], list("abc")).report()
    assert report.findings == [
        "Largest confusions: b taken for a (7 of 7); c taken for a (2 of 2).",
        "Weakest class: b, with F1 0.000 (precision -, recall 0.000).",
        "Never predicted: 'b', 'c'.",
        "Accuracy 0.909 does not beat the baseline of 0.909 from always predicting a.",
    ]


@pytest.mark.parametrize(
    ("positive", "false_alarms", "recall"), [(None, 10, "0.952"), ("no", 5, "0.833")]
)
def test_two_classes_show_the_named_outcomes(positive, false_alarms, recall):
    text = str(
        ConfusionMatrix.from_counts([[50, 10], [5, 100]], ["no", "yes"], positive=positive).report()
    )
    assert f" {false_alarms} false positives" in text
    assert f"recall (sensitivity) {recall}" in " ".join(text.split())


def test_unanswered_samples_show():
    text = str(ConfusionMatrix.from_counts([[1, 0], [0, 1]], unanswered=[3, 0]).report())
    assert "unanswered" in text.splitlines()[0]
    assert "3 had a NaN score" in text


def test_json_is_strict_and_whole():
    result = json.loads(
        ConfusionMatrix.from_counts([[2, 0], [0, 0]], ["a", "b"]).report().to_json()
    )
    assert (result["classes"], result["counts"], result["accuracy"]) == (
        ["a", "b"],
        [[2, 0], [0, 0]],
        1,
    )
    assert result["per_class"]["b"]["recall"] is None


def test_many_classes_are_listed_by_cell():
    result = ConfusionMatrix.from_predictions([5], [7], 3000).report().to_dict()
    assert (result["counts"], result["cells"]) == (None, [[5, 7, 1]])


def test_names_stay_text():
    report = ConfusionMatrix.from_counts(np.eye(4, dtype=int) + 1, ODD_NAMES).report()
    assert "<b>" not in report._repr_html_()
    assert "&lt;b&gt;&amp;" in report.to_html()
    assert r"| a\|b \*c\* \$x\$ |" in report.to_markdown()
    assert "\x1b" not in str(report)
    rows = list(csv.DictReader(report.to_csv().splitlines(keepends=True)))
    assert [row["class"] for row in rows[:4]] == [*ODD_NAMES[:2], "'=1+1", ODD_NAMES[3]]
    assert float(rows[0]["recall"]) == 0.4


def test_a_report_is_a_snapshot():
    cm = ConfusionMatrix.from_predictions([0, 1], [0, 1])
    report = cm.report()
    cm.update([0], [1])
    assert report.to_dict()["accuracy"] == 1


def test_limit_keeps_the_weakest():
    cm = ConfusionMatrix.from_counts([[9, 0, 0], [0, 9, 1], [0, 5, 1]], ["fine", "fair", "poor"])
    table = str(cm.report(limit=1)).split("accuracy")[0]
    assert "poor" in table
    assert "fine" not in table


def test_multilabel():
    cm = cmdl.MultilabelConfusionMatrix.from_predictions(
        [[1, 1], [0, 1]], [[1, 0], [0, 1]], ["red", "big"]
    )
    assert "Most often missed: big (1 of 2)" in str(cm.report())
    assert cm.report().to_dict()["hamming_loss"] == 0.25
