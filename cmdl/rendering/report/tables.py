"""The tables of a report."""

from collections.abc import Sequence

import numpy as np

from cmdl.rendering.document import Block, Table, amount, plural
from cmdl.rendering.report.tasks import PARTS, averages, listed_count
from cmdl.rendering.report.values import PlainValues
from cmdl.statistics import claims
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import Indices, Values

POSITIVE_RATES = {
    "precision": "precision",
    "recall": "recall (sensitivity)",
    "specificity": "specificity",
    "negative_predictive_value": "negative predictive value",
    "false_positive_rate": "false positive rate",
    "false_negative_rate": "false negative rate",
    "false_discovery_rate": "false discovery rate",
}


def class_table(values: PlainValues, rates: Sequence[str], limit: int | None) -> list[Block]:
    scores = values.scores
    spec = scores.spec
    count = listed_count(spec)
    notes: list[Block] = []
    shown: Indices | slice = slice(count)
    names = spec.classes[:count]
    if limit is not None and limit < count:
        shown = _weakest(scores, count, limit)
        names = tuple(spec.classes[position] for position in shown)
        notes.append(
            f"These are the {limit:,} weakest of {count:,} {plural(spec.task.class_word)}."
        )

    titles = ["f1-score" if rate == "f1" else rate for rate in rates]
    header = ["", *titles, "weight" if scores.result.matrix.is_weighted else "support"]
    columns = [values.of_classes(rate, shown) for rate in rates]
    columns.append(_supports(scores.outcomes.positives[shown]))
    unanswered = scores.summary.unanswered
    if np.count_nonzero(unanswered):
        header.append("unanswered")
        columns.append(_supports(unanswered[shown]))

    rows = zip(map(str, names), *columns, strict=True)
    footer = [row + [""] * (len(header) - len(row)) for row in _footer(values, rates)]
    return [Table(header, [[], *rows, [], *footer]), *notes]


def _weakest(scores: Scores, count: int, limit: int) -> Indices:
    order = claims.weakness_order(scores, "f1")
    return order[order < count][:limit]


def _footer(values: PlainValues, rates: Sequence[str]) -> list[list[str]]:
    scores = values.scores
    task = scores.spec.task
    rows = []
    if PARTS[task].has_accuracy:
        cells = [""] * len(rates)
        like_accuracy = (rates.index(rate) for rate in ("f1", "dice", "recall") if rate in rates)
        cells[next(like_accuracy, -1)] = values.of_score("accuracy")
        rows.append([task.accuracy_title, *cells, *_supports(scores.total)])
    support = _supports(scores.pooled(scores.outcomes.positives))
    for average in averages(scores.spec):
        cells = [values.of_average(average, rate) for rate in rates]
        rows.append([f"{average} avg", *cells, *support])
    return rows


def _supports(counts: Values) -> list[str]:
    """Without thousands separators, as scikit-learn prints them."""
    values = counts.reshape(-1).tolist()
    if counts.dtype.kind == "f":
        return [amount(value).replace(",", "") for value in values]
    return list(map(str, values))


def positive_class(values: PlainValues) -> list[Block]:
    """The four named outcomes of two classes, and the rates of the positive one."""
    spec = values.scores.spec
    counts = values.scores.result.matrix.dense().tolist()

    def outcome(true: int, predicted: int) -> str:
        correctness = "true" if true == predicted else "false"
        answer = "positives" if predicted == spec.positive else "negatives"
        return f"{amount(counts[true][predicted])} {correctness} {answer}"

    title = "by weight" if values.scores.result.matrix.is_weighted else ""
    header = [title, *(f"predicted {name}" for name in spec.classes)]
    outcomes = [
        [f"actual {name}", outcome(true, 0), outcome(true, 1)]
        for true, name in enumerate(spec.classes)
    ]
    positive = slice(spec.positive, spec.positive + 1)
    rates = [[title, *values.of_classes(rate, positive)] for rate, title in POSITIVE_RATES.items()]
    rates_header = [f"positive class: {spec.classes[spec.positive]}", "rate"]
    return [Table(header, outcomes), Table(rates_header, rates)]


def score_table(values: PlainValues, names: Sequence[str]) -> list[Block]:
    if not names:
        return []
    return [Table(["score", "value"], [[name, values.of_score(name)] for name in names])]
