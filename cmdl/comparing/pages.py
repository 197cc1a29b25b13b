"""A comparison or a ranking as an interactive page."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from cmdl.common.errors import CmdlError
from cmdl.comparing import page_tables, tabulation
from cmdl.comparing.comparison import Comparison
from cmdl.comparing.ranking import Ranking
from cmdl.comparing.sides import Side
from cmdl.comparing.sources import LoneRun
from cmdl.comparing.standings import Standings
from cmdl.matrices.pages import listing_of
from cmdl.rendering.document import printable
from cmdl.rendering.matching import Lookup
from cmdl.rendering.page import Page, budget
from cmdl.rendering.page.build import build_page
from cmdl.rendering.page.content import Chart, Line, Listing, Model, Split, Summary, Track
from cmdl.rendering.page.frames import with_samples_of
from cmdl.rendering.page.history import mean_by_epoch
from cmdl.runs.pages import (
    always_wrong_listings,
    has_course,
    inputs_by_split,
    is_training,
    results_by_epoch,
)
from cmdl.runs.record import Record
from cmdl.runs.run import Run
from cmdl.statistics.scores import Scores

Compared = TypeVar("Compared", Comparison, Ranking)

_MOST_SIDES_WITH_TRAINING = 4  # beyond this, the dashed lines would crowd the chart


def comparison_page(comparison: Comparison, inputs: Lookup | None) -> Page:
    splits = [_comparison_split(each) for each in _on_every_split(comparison)]
    return _page(splits, comparison.split, inputs)


def ranking_page(ranking: Ranking, inputs: Lookup | None) -> Page:
    splits = [_split_of_many(each, "Ranking") for each in _on_every_split(ranking)]
    return _page(splits, ranking.split, inputs)


def _page(splits: Sequence[Split], opening: str, inputs: Lookup | None) -> Page:
    names = [split.name for split in splits]
    given = inputs_by_split(names, opening, inputs)
    with_inputs = [replace(split, inputs=given.get(split.name)) for split in splits]
    return build_page(with_inputs, names.index(opening))


def _on_every_split(compared: Compared) -> list[Compared]:
    """The same question on each split that all runs have, and on which it can be asked."""
    runs = [run for side in compared.sides for run in side.runs]
    if any(isinstance(run, LoneRun) for run in runs):
        return [compared]
    found = []
    for split in runs[0]:
        if split == compared.split:
            found.append(compared)
        elif all(split in run for run in runs):
            with suppress(CmdlError):
                found.append(compared.on_split(split))
    return found


def _comparison_split(comparison: Comparison) -> Split:
    sides = comparison.sides
    if len(sides) > 2:
        return _split_of_many(comparison, f"{len(sides):,} sides compared")
    subject = f"{sides[0].title} against {sides[1].title}: {comparison.split}"
    scores = [tabulation.score_table(comparison)]
    summary = Summary(printable(subject), comparison.verdict, comparison.findings, scores)
    return replace(
        _split(comparison, sides, summary),
        sections=page_tables.slice_sections(comparison),
        lists=_changes(comparison),
        class_p=comparison.evidence.class_p,
    )


def _split_of_many(standings: Standings, subject: str) -> Split:
    shown = standings.ranking[: budget.MODELS]
    findings = standings.findings
    if len(shown) < len(standings.sides):
        findings.append(f"The matrices and charts below are of the best {len(shown):,}.")
    subject = printable(f"{subject} by {standings.score}: {standings.split}")
    summary = Summary(subject, standings.verdict, findings, [], page_tables.ranking(standings))
    sections = page_tables.other_scores(standings)
    return replace(_split(standings, shown, summary), sections=sections)


def _split(standings: Standings, sides: Sequence[Side], summary: Summary) -> Split:
    models = [Model(side.name, _tracks(side), side.kind == "folds") for side in sides]
    first = standings.sides[0]
    return Split(
        name=standings.split,
        summary=summary,
        models=models,
        order_of_inputs=with_samples_of(first.results, first.kind == "folds"),
        charts=_score_charts(standings, sides),
        galleries=_always_wrong(sides),
    )


def _tracks(side: Side) -> list[Track]:
    tracks = []
    for run, record, judged in zip(side.runs, side.records, side.results, strict=True):
        if isinstance(run, LoneRun):
            tracks.append(Track(judged, None, {}))
            continue
        by_epoch = {record.epoch: judged}
        for epoch, result in results_by_epoch(run, record).items():
            if epoch != record.epoch:
                by_epoch[epoch] = side.aligned(result)
        tracks.append(Track(judged, record.epoch, by_epoch))
    return tracks


def _changes(comparison: Comparison) -> list[Listing]:
    changes = comparison.changes
    if changes is None:
        return []
    first, second = (printable(side.name) for side in comparison.sides)
    fixed = listing_of(
        f"Fixed by {second}",
        f"Only {second} got these right. The wrong answers are those of {first}.",
        "comparison.fixed",
        changes.first,
        comparison.fixed,
    )
    broken = listing_of(
        f"Broken by {second}",
        f"Only {first} got these right. The wrong answers are those of {second}.",
        "comparison.broken",
        changes.second,
        comparison.broken,
    )
    return [fixed, broken]


def _always_wrong(sides: Sequence[Side]) -> list[Listing]:
    """Two models share many honest mistakes, so it takes three to point at the labels."""
    results = [result for side in sides for result in side.results]
    if len(results) < 3 or any(side.kind == "folds" for side in sides):
        return []
    return always_wrong_listings(results[::-1], "run", "run.always_wrong(seeds=other_runs)")


def _score_charts(standings: Standings, sides: Sequence[Side]) -> list[Chart]:
    """The deciding score, with each side's training dashed, and one more score."""
    second = [name for name in standings.score_names[1:] if name.endswith("f1")][-1:]
    charts = []
    for score in [standings.score, *second]:
        lines = []
        for index, side in enumerate(sides):
            lines.append(Line(side.name, _history(side, side.records, score), side=index))
            training = _training_records(side)
            if training and len(sides) <= _MOST_SIDES_WITH_TRAINING:
                name = f"{side.name}, {training[0].split}"
                lines.append(Line(name, _history(side, training, score), side=index, dashed=True))
        if has_course(lines):
            charts.append(Chart(score, [line for line in lines if line.values]))
    return charts


def _training_records(side: Side) -> list[Record]:
    """Each run's last record of training, unless that is what is compared or a run has none."""
    for split in side.runs[0]:
        is_shared = all(split in run for run in side.runs)
        if is_shared and is_training(split) and split != side.records[0].split:
            return [run.find(split) for run in side.runs]
    return []


def _history(side: Side, records: Sequence[Record], score: str) -> Mapping[int, float]:
    runs = zip(side.runs, records, strict=True)
    return mean_by_epoch([_history_of_run(side, run, record, score) for run, record in runs])


def _history_of_run(side: Side, run: Run, record: Record, score: str) -> dict[int, float]:
    values: dict[int, float] = {}
    if isinstance(run, LoneRun):
        return values
    for epoch, result in results_by_epoch(run, record).items():
        with suppress(CmdlError):  # that epoch was counted with other options
            values[epoch] = float(Scores(side.scored_by(score, result)).value(score))
    return values
