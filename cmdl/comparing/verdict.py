"""A comparison in words and tables."""

from typing import TYPE_CHECKING

import numpy as np

from cmdl.comparing.sides import Side
from cmdl.rendering.document import DASH, Block, Table, amount, number, p_value, span
from cmdl.statistics.rates import lower_is_better

if TYPE_CHECKING:
    from cmdl.comparing.comparison import Comparison

SIGNIFICANT = 0.05
DIGITS = 4
_MOST_CLAIMS = 5
_MOST_EPOCHS = 20


def verdict(comparison: "Comparison") -> str:
    score, (best, second, *_) = comparison.score, comparison.ranking
    p = comparison.p_against_best[second]
    ahead, behind = (side.values(score).mean() for side in (best, second))
    figures = f"{number(ahead, DIGITS)} against {number(behind, DIGITS)}"
    if ahead == behind:
        return f"{best.name} and {second.name} tie on {score}, at {number(ahead, DIGITS)}."
    if p != p:
        return f"{best.name} leads {second.name} on {score}, {figures}, but that is untested."
    figures += f", p {'' if p < 1e-300 else '= '}{p_value(p)}"
    if p < SIGNIFICANT:
        return f"{best.name} beats {second.name} on {score}: {figures}."
    return f"No clear difference in {score} between {best.name} and {second.name}: {figures}."


def findings(comparison: "Comparison") -> list[str]:
    sides, evidence = comparison.sides, comparison.evidence
    found = [evidence.method]
    if evidence.design == "seeds" and evidence.p != evidence.p:
        found.append("The seeds all gave the same score, which leaves no spread to judge by.")
    if evidence.design != "seeds":
        found.append(
            f"This speaks of these {'two ' * (len(sides) == 2)}trained models only. Another "
            "seed can matter as much, so to compare recipes, pass several runs a side."
        )
    supports = [matrix.support for side in sides for matrix in side.matrices]
    if not all(np.allclose(each, supports[0]) for each in supports):
        found.append("The class sizes differ between the runs, so they were scored on other data.")
    if len(sides) > 2:
        return [*found, "Each p is against the best run, corrected for the number of pairs."]
    if evidence.pairs is not None:
        fixed, broken = evidence.pairs.fixed.sum(), evidence.pairs.broken.sum()
        a, b = (side.name for side in sides)
        found.append(f"Of the mistakes of {a}, {b} fixed {fixed:,}. It made {broken:,} new ones.")
    return found + _class_claims(comparison)


def _class_claims(comparison: "Comparison") -> list[str]:
    p, (a, b) = comparison.evidence.class_p, comparison.sides
    tested = np.count_nonzero(p == p)
    if not tested:
        return []
    clear = np.argsort(p)[: np.count_nonzero(p < SIGNIFICANT)]
    correction = f"after Holm's correction for {tested:,} classes"
    if not len(clear):
        return [f"No class differs clearly in recall, {correction}."]
    before, after = (side.per_class("recall").mean(0) for side in (a, b))
    claims = [
        f"class {comparison.classes[at]} ({number(before[at], 3)} to {number(after[at], 3)})"
        for at in clear[:_MOST_CLAIMS]
    ]
    rest = f", and {len(clear) - len(claims):,} more" if len(clear) > len(claims) else ""
    changes = f"recall changes clearly for {', '.join(claims)}{rest}, {correction}"
    return [f"From {a.name} to {b.name}, {changes}."]


def _spread(side: Side, name: str) -> str:
    values = side.values(name)
    mean = number(values.mean(), DIGITS)
    return mean if len(values) == 1 else f"{mean} ± {number(values.std(ddof=1), DIGITS)}"


def _epochs(side: Side) -> str:
    return ", ".join(map(str, sorted({record.epoch for record in side.records})))


def score_table(comparison: "Comparison") -> Table:
    sides, names = comparison.sides, comparison.score_names
    if len(sides) > 2:
        p = comparison.p_against_best
        rows = [
            [s.name, _epochs(s), *(_spread(s, n) for n in names), p_value(p.get(s, np.nan))]
            for s in comparison.ranking
        ]
        return Table([comparison.split, "epoch", *names, "p"], rows)
    a, b = sides
    rows = [
        [
            name + " (lower is better)" * lower_is_better(name),
            *(_spread(side, name) for side in sides),
            number(comparison.difference(name), DIGITS, "+"),
            span(comparison.evidence.intervals.get(name), DIGITS, "+"),
        ]
        for name in names
    ]
    rows.append(["samples", *(amount(side.matrices[0].total) for side in sides), "", ""])
    rows.append(["epoch", *map(_epochs, sides), "", ""])
    return Table([comparison.split, a.name, b.name, "difference", "95% interval"], rows)


def class_table(comparison: "Comparison", most: int) -> list[Block]:
    """Recall and F1 from the first side to the second. Of many classes, the largest changes."""
    a, b = comparison.sides
    rates = [[side.per_class(rate).mean(0) for side in (a, b)] for rate in ("recall", "f1")]
    shown = np.arange(len(comparison.classes))
    caption = f"By class, from {a.name} to {b.name}"
    if len(shown) > most:
        shown = np.argsort(-abs(rates[1][1] - rates[1][0]), kind="stable")[:most]
        caption += f", for the {most:,} largest changes in F1"
    rows = []
    for at in shown:
        row = [str(comparison.classes[at])]
        for before, after in rates:
            row += [
                number(before[at], 3),
                number(after[at], 3),
                number(after[at] - before[at], 3, "+"),
            ]
        rows.append([*row[:4], p_value(comparison.evidence.class_p[at]), *row[4:]])
    header = ["class", "recall", "to", "change", "corrected p", "F1", "to", "change"]
    return [f"{caption}:", Table(header, rows)]


def epoch_table(comparison: "Comparison") -> list[Block]:
    histories = [side.history(comparison.score) for side in comparison.sides]
    epochs = sorted({epoch for history in histories for epoch in history})
    if len(epochs) < 2:
        return []
    shown = epochs[:: -(-len(epochs) // _MOST_EPOCHS)]
    rows = [
        [str(epoch), *(number(h[epoch], DIGITS) if epoch in h else DASH for h in histories)]
        for epoch in dict.fromkeys([*shown, epochs[-1]])
    ]
    header = ["epoch", *(side.name for side in comparison.sides)]
    return [f"{comparison.score} by epoch:", Table(header, rows)]
