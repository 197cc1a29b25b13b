"""What a page says of one model on one split."""

import math

from cmdl.common.progress import progress
from cmdl.rendering.document import Block, number, printable
from cmdl.rendering.page import budget, thresholds
from cmdl.rendering.page.content import Model, Split, Summary, Track
from cmdl.rendering.page.slices import slice_sections
from cmdl.rendering.page.telling import Telling, telling_of
from cmdl.rendering.report.tables import score_table
from cmdl.rendering.report.tasks import findings_of, how_to_read
from cmdl.rendering.report.values import ValuesWithIntervals
from cmdl.statistics.registry import headline_scores
from cmdl.statistics.scores import Scores

_DIGITS = 3
_MOST_ROWS = 6


def single_split(name: str, subject: str, model_name: str, track: Track) -> Split:
    """A split with one model, as yet without inputs or charts."""
    result = track.judged
    spec, scores = result.spec, Scores(result)
    telling = telling_of(result)
    rates = telling.rates if spec.size <= budget.CLASSES else []
    with progress("Scoring", total=3) as advance:
        findings = findings_of(scores, _DIGITS)
        advance(1)
        values = ValuesWithIntervals(scores, _DIGITS, rates, headline_scores(spec))
        advance(1)
        sections, worse_slices = slice_sections(result, telling.score)
        advance(1)

    findings = [*worse_slices, *findings, *how_to_read(result)]
    summary = Summary(
        subject=", ".join(filter(None, [subject, thresholds.in_words(spec)])),
        verdict=_verdict(telling, values),
        findings=[printable(finding) for finding in findings],
        scores=[*_score_tables(values), *values.notes()],
    )
    return Split(
        name=name,
        summary=summary,
        models=[Model(model_name, [track])],
        order_of_inputs=result,
        sections=[*telling.sections(scores, _DIGITS), *sections],
        galleries=telling.galleries(),
        class_intervals=values.by_rate,
    )


def _verdict(telling: Telling, values: ValuesWithIntervals) -> str:
    scores = values.scores
    if not scores.total:
        return "No samples were counted."
    value = number(float(scores.value(telling.score)), _DIGITS)
    verdict = f"{telling.title} {value} {telling.extent(scores)}"
    if telling.score not in values.by_score:
        return f"{verdict}."
    low, high = (number(end, _DIGITS) for end in values.by_score[telling.score])
    return f"{verdict} (95% interval {low} to {high})."


def _score_tables(values: ValuesWithIntervals) -> list[Block]:
    """Two short tables leave more of the first screen to the matrix than one long one."""
    names = headline_scores(values.scores.spec)
    if len(names) <= _MOST_ROWS:
        return score_table(values, names)
    half = math.ceil(len(names) / 2)
    return [*score_table(values, names[:half]), *score_table(values, names[half:])]
