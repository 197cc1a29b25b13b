"""What a reader should take from a matrix, in plain sentences. A claim is made only if tested."""

from collections.abc import Callable

import numpy as np

from cmdl.common.names import listing
from cmdl.rendering.document import amount, counted, number, p_value, plural
from cmdl.statistics import claims
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import Mask


def findings(scores: Scores, digits: int, errors: Callable[[Scores], list[str]]) -> list[str]:
    """What casts doubt on the counts comes first. `errors` words the task's own errors."""
    if not scores.total:
        return [f"No {plural(scores.spec.task.sample_word)} were counted."]
    return [
        *_weights(scores),
        *_unanswered(scores),
        *errors(scores),
        *_weakest(scores, digits),
        *_never_predicted(scores),
        *_baseline(scores, digits),
    ]


def class_errors(scores: Scores) -> list[str]:
    return [*(_shifted_labels(scores) or _never_true(scores)), *_confusions(scores)]


def _counted(scores: Scores, value: float) -> str:
    return counted(value, scores.spec.task.sample_word, scores.result.matrix.is_weighted)


def _named(scores: Scores, chosen: Mask) -> str:
    return listing([scores.spec.classes[position] for position in np.flatnonzero(chosen)])


def _weights(scores: Scores) -> list[str]:
    if not scores.result.matrix.is_weighted:
        return []
    return ["The samples are weighted, so each count is a sum of weights."]


def _unanswered(scores: Scores) -> list[str]:
    if not np.count_nonzero(scores.summary.unanswered):
        return []
    lost = scores.summary.unanswered.sum().item()
    other_cause = (
        "an answer that is no class" if scores.spec.unknown == "unanswered" else "no answer"
    )
    share = counted(lost, weighted=True) if isinstance(lost, float) else amount(lost)
    return [f"Unanswered, and so wrong: {share} had a NaN score or {other_cause}."]


def _shifted_labels(scores: Scores) -> list[str]:
    """Labels that count from 1 beside predictions that count from 0, or the reverse."""
    outcomes = scores.outcomes
    if not outcomes.positives[0]:
        shift, direction = -1, "before"
    elif not (outcomes.tp[0] or outcomes.fp[0]):
        shift, direction = 1, "after"
    else:
        return []
    matrix = scores.result.matrix
    rows, columns = matrix.coordinates
    neighbours = matrix.where((columns == rows + shift) & (columns < scores.spec.size))
    shifted = neighbours.values.sum().item()
    true, predicted = neighbours.coordinates
    by_chance = outcomes.positives[true] / scores.total @ (outcomes.tp + outcomes.fp)[predicted]
    is_common = shifted > scores.total / 2 or (shifted >= 10 and shifted > 5 * by_chance)
    if neighbours.cell_count < 2 or shifted < 3 * scores.summary.right or not is_common:
        return []
    return [
        f"The labels look shifted by one: in {_counted(scores, shifted)} of "
        f"{amount(scores.total.item())}, the prediction is the class just {direction} the true "
        "one. If the labels count from 1 and the model from 0, or the reverse, pass the classes "
        "in the order of the model's outputs, or renumber one side."
    ]


def _never_true(scores: Scores) -> list[str]:
    outcomes = scores.outcomes
    if np.count_nonzero(outcomes.positives) == scores.spec.size:
        return []
    never_true = (outcomes.positives == 0) & (outcomes.fp > 0) & scores.foreground
    if not never_true.any():
        return []
    answers = _counted(scores, outcomes.fp[never_true].sum().item())
    return [
        f"Predicted but never true: {_named(scores, never_true)} ({answers}). Each counts in macro "
        "averages as a class that scores 0. If these answers are no classes, pass "
        'unknown="unanswered" (--unknown unanswered) and leave them out of the classes.'
    ]


def _confusions(scores: Scores) -> list[str]:
    names, support = scores.spec.classes, scores.outcomes.positives
    largest = [
        f"{names[true]} taken for {names[predicted]} "
        f"({amount(count)} of {amount(support.item(true))})"
        for true, predicted, count in scores.confusions(3)
    ]
    if not largest:
        return []
    return [f"Largest confusions: {'; '.join(largest)}."]


def label_errors(scores: Scores) -> list[str]:
    outcomes = scores.outcomes
    found = []
    for how, errors, among in [
        ("missed", outcomes.fn, outcomes.positives),
        ("wrongly given", outcomes.fp, outcomes.negatives),
    ]:
        if errors.any():
            most = int(errors.argmax())
            share = f"{amount(errors.item(most))} of {amount(among.item(most))}"
            found.append(f"Most often {how}: {scores.spec.classes[most]} ({share}).")
    return found


def _weakest(scores: Scores, digits: int) -> list[str]:
    weakest = claims.weakest_class(scores)
    if weakest is None:
        return []
    word = scores.spec.task.class_word
    name = scores.spec.classes[weakest.position]
    evidence = (
        f"{weakest.rate} {number(weakest.value, digits)} on {_counted(scores, weakest.support)}"
    )
    if weakest.is_clear:
        return [f"Weakest {word}: {name}, with {evidence}."]
    return [
        f"No {word} is shown to be weaker than the rest. The likeliest is {name}, with {evidence}."
    ]


def _never_predicted(scores: Scores) -> list[str]:
    outcomes = scores.outcomes
    if np.count_nonzero(outcomes.tp) == scores.spec.size:
        return []
    never = (outcomes.positives > 0) & (outcomes.tp + outcomes.fp == 0) & scores.foreground
    if not never.any():
        return []
    return [f"Never predicted: {_named(scores, never)}."]


def _baseline(scores: Scores, digits: int) -> list[str]:
    test = claims.against_baseline(scores)
    if test is None:
        return []
    how = "always giving each label's usual answer"
    if test.position is not None:
        how = f"always predicting {scores.spec.classes[test.position]}"
    baseline = f"the baseline of {number(test.baseline, digits)} from {how}"
    title, is_ahead = "Accuracy", test.value > test.baseline
    if test.score == "hamming_loss":
        title, is_ahead = "Hamming loss", test.value < test.baseline
    score = f"{title} {number(test.value, digits)}"

    if test.beats:
        return [f"{score} beats {baseline}."]
    if not is_ahead:
        return [f"{score} does not beat {baseline}."]
    if test.p_value is None:
        return [f"{score} is ahead of {baseline}, but that is untested, because {test.reason}."]
    return [f"{score} is within chance of {baseline} (p = {p_value(test.p_value)})."]
