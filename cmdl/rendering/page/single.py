"""What a page says of one model on one split: its verdict, its slices and its worst inputs."""

import math

import numpy as np

from cmdl.common.progress import progress
from cmdl.rendering import report_details, report_tables
from cmdl.rendering.document import Block, counted, number, printable
from cmdl.rendering.findings import findings
from cmdl.rendering.page import budget, thresholds
from cmdl.rendering.page.content import Listing, Model, Section, Split, Summary, Track
from cmdl.rendering.page.frames import table_rates
from cmdl.rendering.page.slices import slice_sections
from cmdl.rendering.report_values import ValuesWithIntervals
from cmdl.statistics.registry import headline_scores
from cmdl.statistics.scores import Scores
from cmdl.statistics.worst_inputs import worst_inputs
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl.tables.tasks import ENTITIES

_DIGITS = 3
_MOST_ROWS = 6
_MOST_WORST_INPUTS = 48
_SCORE_TITLES = {"micro_f1": "Entity F1", "macro_dice": "Macro Dice", "dice": "Dice"}


def single_split(name: str, subject: str, model_name: str, track: Track) -> Split:
    """A split with one model, as yet without inputs or charts."""
    result = track.judged
    spec, scores = result.spec, Scores(result)
    rates = table_rates(result) if spec.size <= budget.CLASSES else []
    with progress("Scoring", total=3) as advance:
        found = findings(scores, _DIGITS)
        advance(1)
        values = ValuesWithIntervals(scores, _DIGITS, rates, headline_scores(spec))
        advance(1)
        sections, worse_slices = slice_sections(result, main_score(spec))
        advance(1)

    # The heatmap's axes already give the orientation.
    orientation = report_details.orientation(result)
    how_to_read = report_details.how_to_read(result).removeprefix(orientation).strip()
    found = [*worse_slices, *found, how_to_read]
    if spec.task is ENTITIES:
        blocks = report_details.details(scores, _DIGITS)
        sections.insert(0, Section("What became of each entity", blocks))

    summary = Summary(
        subject=", ".join(filter(None, [subject, thresholds.in_words(spec)])),
        verdict=_verdict(values),
        findings=[printable(finding) for finding in found if finding],
        scores=[*_score_tables(values), *values.notes()],
    )
    return Split(
        name=name,
        summary=summary,
        models=[Model(model_name, [track])],
        order_of_inputs=result,
        sections=sections,
        galleries=_worst_inputs(result),
        class_intervals=values.by_rate,
    )


def main_score(spec: Spec) -> str:
    """The accuracy of pixels is mostly that of the background, so images are judged by Dice."""
    if spec.per_input and spec.task is not ENTITIES:
        return "dice" if spec.binary else "macro_dice"
    return spec.task.headline[0]


def _verdict(values: ValuesWithIntervals) -> str:
    scores = values.scores
    result, task = scores.result, scores.spec.task
    if not scores.total:
        return "No samples were counted."
    name = main_score(scores.spec)
    title = _SCORE_TITLES.get(name, task.accuracy_title.capitalize())
    value = number(float(scores.value(name)), _DIGITS)

    total = scores.total.item()
    if task is ENTITIES:  # the total also has the entities that were only predicted
        total = scores.outcomes.positives[:-1].sum().item()
    extent = f"on {counted(total, task.sample_word, result.matrix.is_weighted)}"
    if name.endswith("dice") and result.inputs is not None:
        extent = f"pooled over {counted(len(result.inputs), 'input')}"

    if name not in values.by_score:
        return f"{title} {value} {extent}."
    low, high = (number(end, _DIGITS) for end in values.by_score[name])
    return f"{title} {value} {extent} (95% interval {low} to {high})."


def _score_tables(values: ValuesWithIntervals) -> list[Block]:
    """Two short tables leave more of the first screen to the matrix than one long one."""
    names = headline_scores(values.scores.spec)
    if len(names) <= _MOST_ROWS:
        return report_tables.score_table(values, names)
    half = math.ceil(len(names) / 2)
    first, second = (
        report_tables.score_table(values, part) for part in (names[:half], names[half:])
    )
    return [*first, *second]


def _worst_inputs(result: Result) -> list[Listing]:
    if result.input_counts is None or result.spec.task is ENTITIES:
        return []
    worst = [each for each in worst_inputs(result, _MOST_WORST_INPUTS) if each.value < 1]
    if not worst:
        return []
    assert result.inputs is not None
    classes = result.spec.classes
    captions = [f"Dice {each.value:.2f}, weakest: {classes[each.weakest]}" for each in worst]
    note = (
        f"The {len(worst):,} of {counted(len(result.inputs), 'input')} with the lowest Dice of "
        "their own, the worst first. In Python, per_input('dice') has every input."
    )
    rows = np.array([each.row for each in worst])
    return [Listing("Worst inputs", note, "worst_inputs()", len(worst), result, rows, captions)]
