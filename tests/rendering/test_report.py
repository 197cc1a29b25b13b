import csv
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from seqeval.metrics import classification_report as entity_report
from sklearn.metrics import classification_report
from wcwidth import wcswidth

import cmdl
from cmdl import CmdlError, ConfusionMatrix
from tests.helpers import classified

ODD_NAMES = ["<b>&", "a|b *c* $x$", "=1+1", "two\nlines\x1b[31m"]

INTERVAL = r"(\d\.\d+) \[(\d\.\d+), (\d\.\d+)\]"


def words(report):
    return " ".join(str(report).split())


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
        "Weakest class: b, with recall 0.000 on 7 samples.",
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


def test_wide_characters_align():
    classes = ["猫と犬の写真です", "👨‍👩‍👧", "e\u0301", "plain"]
    table = str(ConfusionMatrix.from_counts(np.eye(4, dtype=int), classes).report())
    lines = [line for line in table.splitlines()[:10] if line]
    assert len(lines) == 8
    assert len(set(map(wcswidth, lines))) == 1
    assert classes[1] in table


def test_latex_escapes_names():
    classes = [r"\input{x} 5% & $_#^~", "[a]--b", "two\nlines"]
    counts = np.eye(3, dtype=int) + 1
    latex = ConfusionMatrix.from_counts(counts, classes).report(digits=1).to_latex()
    lines = latex.splitlines()
    assert lines[:4] == [
        r"\begin{tabular}{lrrrr}",
        r"\toprule",
        r" & precision & recall & f1-score & support \\",
        r"\midrule",
    ]
    escaped = r"\textbackslash{}input\{x\} 5\% \& \$\_\#\textasciicircum{}\textasciitilde{}"
    assert lines[4] == escaped + r" & 0.5 & 0.5 & 0.5 & 4 \\"
    assert lines[5].startswith("{}[a]-{}-b &")
    sentences = latex.split(r"\end{tabular}")[1].splitlines()
    assert all(line.startswith("% ") for line in sentences if line)


def test_the_frame_equals_scikit_learns():
    truth, logits = classified(300, 4)
    cm = ConfusionMatrix.from_predictions(truth, logits, list("abcd"))
    theirs = classification_report(
        truth, logits.argmax(1), target_names=list("abcd"), output_dict=True
    )
    del theirs["accuracy"]
    ours = cm.report().to_frame()
    assert ours.index.tolist() == list(theirs)
    np.testing.assert_allclose(ours.iloc[:, :4], pd.DataFrame(theirs).T)
    assert ours["tp"][:4].tolist() == cm.tp.tolist()


@pytest.mark.parametrize("classes", [2, 3])
def test_every_rate_gets_its_interval(classes):
    options = {"curves": True, "from_logits": True, "top_k": 1}
    cm = ConfusionMatrix.from_predictions(*classified(600, classes), **options)
    report = cm.report(intervals=True, scores=["mcc"])
    tables = str(report).split("Brackets hold 95% intervals")[0]
    lacking = re.search("There is none for ([^.]*)", str(report))
    bare = re.findall(r"\d\.\d+", re.sub(INTERVAL, "", tables))
    assert len(bare) == (len(lacking[1].split(",")) if lacking else 0) <= 1
    for value, low, high in re.findall(INTERVAL, tables):
        assert low <= value <= high and low < high

    low, high = cm.class_intervals("recall")
    assert f"{cm.recall[1]:.3f} [{low[1]:.3f}, {high[1]:.3f}]" in tables
    assert report.to_frame()["recall_high"][:classes].tolist() == high.tolist()
    assert report.to_dict()["intervals"]["accuracy"] == list(cm.interval("accuracy"))
    assert pd.read_csv(io.StringIO(report.to_csv()))["recall_low"][1] == pytest.approx(low[1])


def test_it_says_why_there_is_no_interval():
    cm = ConfusionMatrix.from_predictions([0, 1] * 50, [0, 0] * 50, clusters=[1] * 50 + [2] * 50)
    text = str(cm.report(intervals=True))
    assert re.search("No intervals apply, because .*clusters", text)
    assert "take whole clusters" in text
    assert "[" not in text


def test_it_shows_the_scores_that_are_logged():
    cm = ConfusionMatrix.from_predictions(*classified(300, 3), ["cat", "dog", "fox"])
    logged = ["accuracy", "macro_iou", "mcc", "recall[dog]"]
    report = cm.report(scores=logged)
    assert report.rates == ["precision", "recall", "f1", "iou"]
    for name in logged:
        assert words(report).count(f"{name} {cm.score(name):.3f}") == 1
    assert report.to_dict()["recall[dog]"] == cm.recall[1]


@pytest.mark.parametrize(
    "options", [{"rates": ["recal"]}, {"scores": ["mccc"]}, {"digits": -1}, {"limit": -1}]
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(CmdlError):
        ConfusionMatrix(2).report(**options)


def masks(**options):
    """A perfect object, a missed one, a false one and an empty image."""
    truth, predicted = np.zeros((2, 4, 10, 10), int)
    truth[0, :5] = predicted[0, :5] = truth[1, 0, :2] = predicted[2, 0, :2] = 1
    ids = ["perfect", "missed", "false", "empty"]
    classes = ["air", "lesion"]
    return ConfusionMatrix.from_predictions(truth, predicted, classes, ids=ids, **options)


def test_dice_is_given_both_pooled_and_per_image():
    text = words(masks(per_input=True, background="air").report())
    assert "dice 0.962" in text
    assert "per_input_dice 0.333" in text
    assert "pooled over the pixels" in text
    assert "Averages leave out the background, 'air'." in text
    worst = text.split("worst inputs")[1]
    assert "missed 0.000 lesion false 0.000 lesion" in worst
    assert "perfect" not in worst
    plain = json.loads(masks(per_input=True).report().to_json())
    assert plain["worst_inputs"][0] == {"input": "missed", "dice": 0, "weakest": "lesion"}


def test_pooled_dice_says_so():
    text = words(masks().report(rates=["dice"]))
    assert "pooled over the pixels" in text
    assert "per_input=True" in text


def test_entities_equal_seqeval_and_tell_type_from_boundary():
    truth = [["B-PER", "I-PER", "O", "B-LOC"], ["B-LOC", "O", "B-PER", "O"], ["O", "B-PER"]]
    predicted = [["B-PER", "O", "O", "B-PER"], ["B-LOC", "O", "O", "O"], ["B-LOC", "B-PER"]]
    cm = ConfusionMatrix(["O", "B-LOC", "I-LOC", "B-PER", "I-PER"], scheme="IOB2")
    cm.update(truth, predicted)
    text = words(cm.report())
    assert text.startswith(words(entity_report(truth, predicted, digits=3)))
    assert "right wrong type wrong boundary missed invented LOC 1 1 0 0 1 PER 1 0 1 1 0" in text
    assert "nothing" not in text
    assert "baseline" not in text
    assert cm.report().to_dict()["entities"]["PER"]["wrong boundary"] == 1


def test_weighted_sums_are_not_samples_and_small_ones_are_not_zero():
    cm = ConfusionMatrix.from_counts([[10.03, 0.0004, 0], [0, 2, 0.1], [0, 1e-9, 0]])
    text = str(cm.report())
    assert "weight" in text.splitlines()[0]
    assert not re.search(r"\d samples?", text)
    assert "0.00040 of 10.03" in text
    assert "1.0e-09" in text


def test_the_slices_report():
    site = np.repeat(["=north", "south", "west"], 200)
    truth = np.arange(600) % 2
    predicted = np.where((site == "south") & (np.arange(600) % 5 < 2), 1 - truth, truth)
    sites = ConfusionMatrix.from_predictions(truth, predicted, slices={"site": site}).by("site")
    report = sites.report()
    assert re.search(r"south 200 0\.600 \[0\.5\d\d, 0\.6\d\d\]", words(report))
    assert [finding.split(" than")[0] for finding in report.findings] == ["south is worse"]
    frame = report.to_frame()
    assert frame["is_worse"].to_dict() == {"=north": False, "south": True, "west": False}
    assert frame.loc["south", "accuracy"] == 0.6
    assert json.loads(report.to_json())["slices"][1]["slice"] == "south"
    assert report.to_csv().splitlines()[1].startswith("'=north,200,")
    assert "west" not in str(sites.report(limit=1)).split("all together")[0]


def test_crossed_slices_that_do_not_differ():
    truth, logits = classified(800, 3)
    slices = {"site": np.arange(800) % 2, "sex": np.repeat(["f", "m"], 400)}
    report = (
        ConfusionMatrix.from_predictions(truth, logits, slices=slices).by("site", "sex").report()
    )
    assert report.findings == []
    assert "No slice is shown to be worse" in str(report)
    assert re.search(r"site=\d, sex=. against site=\d, sex=.", str(report))
    assert report.to_frame().loc[(1, "m"), "samples"] == 200
    assert len(json.loads(report.to_json())["slices"]) == 4
