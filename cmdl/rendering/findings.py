"""What a reader should take from a matrix, in plain sentences."""

import numpy as np

from cmdl.common.names import listing
from cmdl.rendering.document import amount, number
from cmdl.statistics.multilabel import LabelScores
from cmdl.statistics.scores import Scores
from cmdl.statistics.single_label import ClassScores


def findings(scores: Scores, digits: int) -> list[str]:
    if not scores.total:
        return ["No samples were counted."]
    found = []
    if scores.counts.table("matrix").weighted:
        found.append("The samples are weighted, so each count is a sum of weights.")
    if lost := sum(scores.unanswered.tolist()):
        found.append(f"Unanswered: {amount(lost)} had a NaN score, and count as wrong.")
    if isinstance(scores, ClassScores):
        found += [*_confusions(scores), *_weakest(scores, digits), _baseline(scores, digits)]
    elif isinstance(scores, LabelScores):
        found += [*_label_errors(scores), *_weakest(scores, digits), _hamming(scores, digits)]
    return found


def _confusions(scores: ClassScores) -> list[str]:
    names, support = scores.spec.classes, scores.outcomes.positives
    largest = [
        f"{names[true]} taken for {names[predicted]} ({amount(n)} of {amount(support.item(true))})"
        for true, predicted, n in scores.confusions(3)
    ]
    return [f"Largest confusions: {'; '.join(largest)}."] if largest else []


def _label_errors(scores: LabelScores) -> list[str]:
    names, outcomes = scores.spec.classes, scores.outcomes
    return [
        f"Most often {how}: {names[errors.argmax()]} ({amount(errors.max())} of "
        f"{amount(among[errors.argmax()])})."
        for how, errors, among in [
            ("missed", outcomes.fn, outcomes.positives),
            ("wrongly given", outcomes.fp, outcomes.negatives),
        ]
        if errors.any()
    ]


def _weakest(scores: Scores, digits: int) -> list[str]:
    names, o = scores.spec.classes, scores.outcomes
    f1 = np.where(o.positives > 0, scores.per_class("f1"), 1)
    at = f1.argmin()
    if f1[at] == 1:
        return []
    precision, recall = (scores.per_class(rate).item(at) for rate in ("precision", "recall"))
    found = [
        f"Weakest {'label' if scores.spec.multilabel else 'class'}: {names[at]}, with F1 "
        f"{number(f1.item(at), digits)} (precision {number(precision, digits)}, recall "
        f"{number(recall, digits)})."
    ]
    if f1[at] == 0 and len(never := np.flatnonzero((o.positives > 0) & (o.tp + o.fp == 0))):
        found.append(f"Never predicted: {listing([names[each] for each in never])}.")
    return found


def _baseline(scores: ClassScores, digits: int) -> str:
    accuracy, baseline = float(scores.value("accuracy")), float(scores.value("baseline_accuracy"))
    largest = scores.spec.classes[scores.outcomes.positives.argmax()]
    return (
        f"Accuracy {number(accuracy, digits)} {'beats' if accuracy > baseline else 'does not beat'}"
        f" the baseline of {number(baseline, digits)} from always predicting {largest}."
    )


def _hamming(scores: LabelScores, digits: int) -> str:
    loss, baseline = (float(scores.value(n)) for n in ("hamming_loss", "baseline_hamming_loss"))
    return (
        f"Hamming loss {number(loss, digits)} {'beats' if loss < baseline else 'does not beat'} "
        f"the baseline of {number(baseline, digits)} from always giving each label's usual answer."
    )
