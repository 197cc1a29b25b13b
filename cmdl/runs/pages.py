"""A run as an interactive page, with a view of each split."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import class_positions
from cmdl.matrices.pages import listing_of
from cmdl.rendering.document import counted, printable
from cmdl.rendering.matching import Lookup
from cmdl.rendering.page import Page
from cmdl.rendering.page.build import build_page
from cmdl.rendering.page.content import Chart, Line, Listing, Split, Track
from cmdl.rendering.page.single import single_split
from cmdl.rendering.page.telling import telling_of
from cmdl.runs.mistakes import always_wrong_predictions
from cmdl.runs.record import Record
from cmdl.statistics.scores import Scores
from cmdl.tables.regrouping import regroup
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec

if TYPE_CHECKING:
    from cmdl.runs.run import Run


def run_page(run: "Run", record: Record, inputs: Lookup | None) -> Page:
    """The page opens on this record. The other splits are shown at its epoch, or at their last."""
    records = {split: _counterpart(run, split, record) for split in run}
    given = inputs_by_split(list(run), record.split, inputs)
    charts: dict[tuple[str, ...], list[Chart]] = {}

    splits = []
    for name, chosen in records.items():
        scores = _charted_scores(chosen.result)
        if scores not in charts:
            charts[scores] = _score_charts(run, scores, [record, *records.values()])
        split = _split(run, chosen)
        splits.append(replace(split, inputs=given.get(name), charts=charts[scores]))
    return build_page(splits, list(records).index(record.split))


def _counterpart(run: "Run", split: str, record: Record) -> Record:
    if split == record.split:
        return record
    records = run.records(split)
    return {each.epoch: each for each in records}.get(record.epoch, records[-1])


def inputs_by_split(
    splits: Sequence[str], opening: str, inputs: Lookup | None
) -> Mapping[str, Lookup | None]:
    """Inputs are the opening split's, unless they come in a dict whose keys are all splits."""
    if isinstance(inputs, Mapping) and inputs and all(key in splits for key in inputs):
        return inputs
    return {opening: inputs}


def results_by_epoch(run: "Run", judged: Record) -> dict[int, Result]:
    """The split's last result in each epoch, and the judged one in its own."""
    latest = {record.epoch: record for record in [*run.records(judged.split), judged]}
    return {epoch: latest[epoch].result for epoch in sorted(latest)}


def _track(run: "Run", judged: Record) -> Track:
    by_epoch = {}
    for epoch, result in results_by_epoch(run, judged).items():
        aligned = _in_classes_of(result, judged.result.spec)
        if aligned is not None:
            by_epoch[epoch] = aligned
    return Track(judged.result, judged.epoch, by_epoch)


def _in_classes_of(result: Result, spec: Spec) -> Result | None:
    """The result with these classes, or None if it has any others."""
    own = result.spec
    if own.task is not spec.task:
        return None
    if own.classes == spec.classes:
        return result
    positions = class_positions(spec.classes)
    if not all(str(name) in positions for name in own.classes):
        return None
    if not spec.task.is_square and own.size != spec.size:
        return None
    return regroup(result, spec.classes, np.array([positions[str(name)] for name in own.classes]))


def _split(run: "Run", judged: Record) -> Split:
    track = _track(run, judged)
    name = printable(run.name or "Run")
    split = single_split(judged.split, printable(f"{name}: {judged.title}"), judged.split, track)
    findings = list(split.summary.findings)
    records = run.records(judged.split)
    left_out = len({record.epoch for record in records}) - len(track.by_epoch)
    if left_out:
        findings.append(f"The slider leaves out {counted(left_out, 'epoch')} with other classes.")

    results = [record.result for record in records]
    call = f"run.always_wrong({judged.split!r})"
    always_wrong = always_wrong_listings(results, "epoch", call)
    summary = split.summary._replace(findings=findings)
    return replace(split, summary=summary, galleries=[*split.galleries, *always_wrong])


def always_wrong_listings(results: Sequence[Result], each: str, call: str) -> list[Listing]:
    """A list of the samples that are wrong in all results, if there are any and it can be known.

    `each` is what a result is of, such as "epoch".
    """
    if len(results) < 2 or any(result.samples is None for result in results):
        return []
    try:
        samples = always_wrong_predictions(results)
    except CmdlError:  # shuffled without ids, or not the same samples
        return []
    if not len(samples):
        return []
    note = f"Wrong in all {len(results):,} {each}s, so check their labels."
    return [listing_of(f"Wrong in every {each}", note, call, results[-1], samples)]


def _charted_scores(result: Result) -> tuple[str, ...]:
    """The verdict's score, and the last of the class table's rates."""
    telling = telling_of(result)
    average = "" if result.spec.binary else "macro_"
    return telling.score, average + telling.rates[-1]


def _score_charts(run: "Run", scores: Sequence[str], judged: Sequence[Record]) -> list[Chart]:
    """A chart for each score with a line for each split. Training is dashed."""
    lines: dict[str, list[Line]] = {score: [] for score in scores}
    for colour, record in enumerate(dict.fromkeys(judged)):
        split = record.split
        results = results_by_epoch(run, record)
        by_epoch = {epoch: Scores(result) for epoch, result in results.items()}
        for score in scores:
            values = score_history(by_epoch, score)
            if values:
                lines[score].append(Line(split, values, colour=colour, dashed=is_training(split)))
    return [Chart(score, lines[score]) for score in scores if has_course(lines[score])]


def score_history(by_epoch: Mapping[int, Scores], score: str) -> dict[int, float]:
    """The score in each epoch whose counts have it."""
    values = {}
    for epoch, scores in by_epoch.items():
        with suppress(CmdlError):
            values[epoch] = float(scores.value(score))
    return values


def is_training(split: str) -> bool:
    return split.startswith("train")


def has_course(lines: Sequence[Line]) -> bool:
    return any(len(line.values) > 1 for line in lines)
