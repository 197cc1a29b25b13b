"""What differs between the tasks' reports."""

from collections.abc import Callable
from typing import NamedTuple

from cmdl.common.names import listing
from cmdl.rendering.document import Block
from cmdl.rendering.report import entities, findings, inputs
from cmdl.statistics.scores import Scores
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl.tables.tasks import ENTITIES, MULTILABEL, SINGLE_LABEL

USUAL_RATES = ("precision", "recall", "f1")


class TaskParts(NamedTuple):
    """The defaults are those of single labels.

    Attributes:
        errors: The findings on the commonest errors.
        orientation: What the rows and columns of the counts are.
        what_is_counted: Sentences on what the rates are taken over.
        tables: More tables, after those of the rates.
        plain: Their contents, for JSON.
        per_input_rates: The default columns if counts were kept for each input.
        unlisted_classes: How many classes, at the end, have no row.
        has_accuracy: Whether the accuracy has a row.
        micro_is_accuracy: Whether the micro average of all classes only repeats the accuracy.
    """

    errors: Callable[[Scores], list[str]] = findings.class_errors
    orientation: str = "Rows are true classes and columns are predictions."
    what_is_counted: Callable[[Result], list[str]] = inputs.pooling
    tables: Callable[[Scores, int], list[Block]] = inputs.tables
    plain: Callable[[Scores], dict[str, object]] = inputs.plain
    per_input_rates: tuple[str, ...] = ("precision", "recall", "dice", "iou")
    unlisted_classes: int = 0
    has_accuracy: bool = True
    micro_is_accuracy: bool = True


PARTS = {
    SINGLE_LABEL: TaskParts(),
    MULTILABEL: TaskParts(findings.label_errors, "Each row is one label.", micro_is_accuracy=False),
    ENTITIES: TaskParts(
        entities.errors,
        what_is_counted=entities.what_is_counted,
        tables=entities.tables,
        plain=entities.plain,
        per_input_rates=USUAL_RATES,
        unlisted_classes=1,  # "nothing"
        has_accuracy=False,
    ),
}


def listed_count(spec: Spec) -> int:
    """How many classes have a row."""
    return spec.size - PARTS[spec.task].unlisted_classes


def averages(spec: Spec) -> tuple[str, ...]:
    if PARTS[spec.task].micro_is_accuracy and not (spec.ignored_classes or spec.background):
        return "macro", "weighted"
    return "micro", "macro", "weighted"


def findings_of(scores: Scores, digits: int) -> list[str]:
    return findings.findings(scores, digits, PARTS[scores.spec.task].errors)


def how_to_read(result: Result) -> list[str]:
    """Sentences on what the rates, averages and intervals were taken over."""
    spec = result.spec
    sentences = PARTS[spec.task].what_is_counted(result)
    count = listed_count(spec)
    if background := [spec.classes[position] for position in spec.background if position < count]:
        sentences.append(f"Averages leave out the background, {listing(background)}.")
    return [*sentences, *inputs.clusters(result)]
