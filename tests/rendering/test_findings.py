import numpy as np
import pytest

from cmdl import ConfusionMatrix, MultilabelConfusionMatrix
from tests.helpers import classified


def said(cm):
    return " ".join(cm.report().findings)


@pytest.mark.parametrize(
    ("counts", "claim"),
    [
        ([[45, 5], [5, 45]], "0.900 beats the baseline of 0.500"),
        ([[27, 23], [24, 26]], "0.530 is within chance of the baseline"),
        ([[20, 30], [30, 20]], "0.400 does not beat the baseline"),
        ([[4.5, 0.5], [0.5, 4.5]], "untested, because"),
    ],
)
def test_the_baseline_is_only_beaten_by_a_test(counts, claim):
    assert claim in said(ConfusionMatrix.from_counts(counts))


def test_guessing_gives_few_claims_and_no_alarms():
    texts = [
        said(ConfusionMatrix.from_predictions(*classified(300, 10, seed, skill=0)))
        for seed in range(200)
    ]
    assert sum(" beats " in text for text in texts) <= 13
    assert sum("Weakest class" in text for text in texts) <= 13
    assert not any("shifted" in text for text in texts)


def test_the_weakest_class_allows_for_support():
    counts = np.diag([900, 600, 1, 900])
    counts[1:3, 0] = 400, 2
    cm = ConfusionMatrix.from_counts(counts, ["good", "weak", "tiny", "fine"])
    assert "Weakest class: weak, with recall 0.600 on 1,000 samples" in said(cm)


def test_junk_answers_are_named_with_the_option():
    truth = ["yes", "no"] * 500
    answers = ["Yes!", "maybe", "I cannot", *truth[3:]]
    text = said(ConfusionMatrix.from_predictions(truth, answers))
    assert "never true: 'I cannot', 'Yes!', 'maybe' (3 samples)" in text
    assert 'unknown="unanswered"' in text

    text = said(ConfusionMatrix.from_predictions(truth, answers, unknown="unanswered"))
    assert "never true" not in text
    assert "3 had a NaN score or an answer that is no class" in text


def test_an_ignored_class_is_no_junk_answer():
    cm = ConfusionMatrix.from_predictions([0, 1, 2, 2], [0, 1, 0, 2], ignore_index=0)
    assert "never true" not in said(cm)


@pytest.mark.parametrize(("classes", "skill"), [(2, 9), (10, 3), (300, 2)])
def test_labels_that_are_shifted_by_one(classes, skill):
    truth, logits = classified(1000, classes, skill=skill)
    predicted = logits.argmax(1)
    assert "just before" in said(ConfusionMatrix.from_predictions(truth + 1, predicted))
    assert "just after" in said(ConfusionMatrix.from_predictions(truth, predicted + 1))
    assert "shifted" not in said(
        ConfusionMatrix.from_predictions(truth + 1, predicted + 1, classes + 1)
    )


def test_labels_from_one_beside_score_columns():
    cm = ConfusionMatrix.from_predictions([1, 2], [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1]])
    assert "shifted by one" in cm.report().findings[0]


def test_a_model_with_one_answer_is_not_shifted():
    assert "shifted" not in said(ConfusionMatrix.from_predictions([1, 1, 1, 2], [0, 0, 0, 0]))


@pytest.mark.parametrize(
    "cm",
    [
        ConfusionMatrix(2),
        ConfusionMatrix(3, per_input=True, curves=True, from_logits=True),
        ConfusionMatrix(["O", "B-X"], scheme="IOB2"),
        MultilabelConfusionMatrix(3),
    ],
)
def test_an_empty_matrix_claims_nothing(cm):
    report = cm.report(intervals=True)
    assert report.findings in (["No samples were counted."], ["No entities were counted."])
    assert "No intervals apply" in str(report)
    assert report.to_dict()["macro_f1"] is None
