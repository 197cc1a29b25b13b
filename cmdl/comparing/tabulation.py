"""The tables of a comparison and of a ranking."""

import math
from typing import TYPE_CHECKING

import numpy as np

from cmdl.comparing.naming import setting_text
from cmdl.comparing.sides import Side
from cmdl.comparing.sources import LoneRun
from cmdl.comparing.standings import Standings
from cmdl.comparing.verdict import DIGITS
from cmdl.rendering.document import DASH, Block, Table, amount, number, p_value, plural, span
from cmdl.tables.arrays import Indices, Values

if TYPE_CHECKING:
    from cmdl.comparing.comparison import Comparison

_MOST_EPOCHS = 20
_MOST_SETTINGS = 8
_STANDING_IN_WORDS = {
    "best": "best",
    "tied": "cannot be told",
    "behind": "behind",
    "untested": "untested",
}


def score_table(comparison: "Comparison") -> Table:
    """Of two sides, a row for each score. Of more, a row for each side."""
    if len(comparison.sides) > 2:
        return _scores_of_many(comparison)
    first, second = sides = comparison.sides
    rows = []
    for name in comparison.score_names:
        title = name if comparison.is_higher_better(name) else f"{name} (lower is better)"
        difference = number(comparison.difference(name), DIGITS, "+")
        interval = span(comparison.evidence.intervals.get(name), DIGITS, "+")
        rows.append([title, *(_with_spread(side, name) for side in sides), difference, interval])

    is_weighted = any(side.results[0].matrix.is_weighted for side in sides)
    size_title = "weight" if is_weighted else "samples"
    rows.append([size_title, *(amount(side.samples) for side in sides), "", ""])
    if any(_epochs(side) != DASH for side in sides):
        rows.append(["epoch", *map(_epochs, sides), "", ""])
    if first.contents or second.contents:
        rows.append(["runs", *(side.contents or "1" for side in sides), "", ""])
    return Table([comparison.split, first.name, second.name, "difference", "95% interval"], rows)


def _scores_of_many(standings: Standings) -> Table:
    names = standings.score_names
    rows = []
    for side in standings.ranking:
        scores = [_with_spread(side, name) for name in names]
        labels = [side.name, str(len(side.runs)), _epochs(side)]
        rows.append([*labels, *scores, *_against_best(standings, side)])
    return Table([standings.split, "runs", "epoch", *names, "gap", "p", "standing"], rows)


def ranking_table(standings: Standings) -> Table:
    """A row for each recipe, with the settings that differ."""
    keys = standings.settings[:_MOST_SETTINGS]
    # A name that is made of the settings would only repeat them.
    are_names_needed = not all(side.is_named_by_settings for side in standings.sides)
    are_names_needed |= not keys or keys != standings.settings
    rows = []
    for place, entry in enumerate(standings.entries, 1):
        row = [str(place)]
        if are_names_needed:
            row.append(entry.name)
        for key in keys:
            row.append(setting_text(entry.settings[key]) if key in entry.settings else DASH)
        row += [str(len(entry.values)), _with_spread(entry.side, standings.score)]
        row += [span((entry.low, entry.high), DIGITS), *_against_best(standings, entry.side)]
        rows.append(row)
    labels = ["rank", "name"] if are_names_needed else ["rank"]
    figures = ["runs", standings.score, "95% interval", "gap", "p", "standing"]
    return Table([*labels, *keys, *figures], rows)


def _against_best(standings: Standings, side: Side) -> list[str]:
    standing = _STANDING_IN_WORDS[standings.standing(side)]
    if side is standings.ranking[0]:
        return [DASH, DASH, standing]
    return [number(standings.gap(side), DIGITS), p_value(standings.p_against_best[side]), standing]


def _with_spread(side: Side, name: str) -> str:
    value = number(side.value(name), DIGITS)
    if side.kind != "seeds":
        return value
    return f"{value} ± {number(side.values(name).std(ddof=1), DIGITS)}"


def _epochs(side: Side) -> str:
    if all(isinstance(run, LoneRun) for run in side.runs):
        return DASH
    epochs = sorted({record.epoch for record in side.records})
    if len(epochs) > 4:
        return f"{epochs[0]} to {epochs[-1]}"
    return ", ".join(map(str, epochs))


def class_table(comparison: "Comparison", most: int) -> list[Block]:
    """Each side's recall and F1 by class. Of many classes, those that differ most in F1."""
    sides = comparison.sides
    word = comparison.spec.task.class_word
    f1 = np.array([side.class_values("f1") for side in sides])
    shown, caption = _classes_to_show(comparison, f1, most)

    header = [word]
    columns = [[str(comparison.spec.classes[position]) for position in shown]]

    def add(title: str, values: Values, sign: str = "") -> None:
        header.append(title)
        columns.append([number(value, 3, sign) for value in values[shown].tolist()])

    recall = np.array([side.class_values("recall") for side in sides])
    for title, rates in (("recall", recall), ("F1", f1)):
        for side, values in zip(sides, rates, strict=True):
            add(f"{title} of {side.name}", values)
        if len(sides) == 2:
            add(f"change in {title}", rates[1] - rates[0], "+")
        if len(sides) == 2 and rates is recall:
            header.append("corrected p")
            columns.append([p_value(p) for p in comparison.evidence.class_p[shown].tolist()])
    return [caption, Table(header, list(zip(*columns, strict=True)))]


def _classes_to_show(comparison: "Comparison", f1: Values, most: int) -> tuple[Indices, str]:
    spec = comparison.spec
    word = spec.task.class_word
    shown = np.arange(spec.size)
    if spec.scheme is not None:  # "nothing" is no entity type
        shown = shown[:-1]
    if len(shown) <= most:
        return shown, f"By {word}:"
    spreads = np.nan_to_num(np.fmax.reduce(f1, 0) - np.fmin.reduce(f1, 0), nan=-1)[shown]
    cutoff = np.partition(spreads, -most)[-most]
    candidates = np.flatnonzero(spreads >= cutoff)
    widest = candidates[np.argsort(-spreads[candidates], kind="stable")[:most]]
    return widest, f"The {most:,} of {len(shown):,} {plural(word)} that differ most in F1:"


def slice_table(comparison: "Comparison", most: int) -> list[Block]:
    """The deciding score in each slice. Of many, those where the leader is worse come first."""
    slices = comparison.slices
    if not slices:
        return []
    caption = f"{comparison.score} by slice:"
    if len(slices) > most:
        caption = f"{comparison.score} in the {most:,} of {len(slices):,} slices that differ most:"
        slices = sorted(slices, key=lambda s: (not s.is_reversed, np.nan_to_num(s.p, nan=2)))[:most]
    rows = [
        [
            f"{each.column}: {each.value}",
            amount(each.samples),
            number(each.first, DIGITS),
            number(each.second, DIGITS),
            number(each.second - each.first, DIGITS, "+"),
            span((each.low, each.high), DIGITS, "+"),
            p_value(each.p),
        ]
        for each in slices
    ]
    size_title = "weight" if comparison.sides[0].results[0].matrix.is_weighted else "samples"
    names = [side.name for side in comparison.sides]
    header = ["slice", size_title, *names, "difference", "95% interval", "corrected p"]
    return [caption, Table(header, rows)]


def epoch_table(comparison: Standings) -> list[Block]:
    """The deciding score of each side, at evenly spaced epochs and at the last."""
    histories = [side.history(comparison.score) for side in comparison.sides]
    epochs = sorted({epoch for history in histories for epoch in history})
    if len(epochs) < 2:
        return []
    step = math.ceil(len(epochs) / _MOST_EPOCHS)
    rows = [
        [str(epoch), *(number(history.get(epoch, math.nan), DIGITS) for history in histories)]
        for epoch in dict.fromkeys([*epochs[::step], epochs[-1]])
    ]
    header = ["epoch", *(side.name for side in comparison.sides)]
    return [f"{comparison.score} by epoch:", Table(header, rows)]
