"""The sentences under a verdict: what was compared, how, and what would settle the rest."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cmdl.comparing.evidence import Evidence
from cmdl.comparing.naming import setting_text, settings_that_vary
from cmdl.comparing.sides import Side
from cmdl.comparing.slices import SliceDifference
from cmdl.comparing.verdict import DIGITS, in_words, state_p
from cmdl.rendering.document import counted, number
from cmdl.statistics.paired import SIGNIFICANT

if TYPE_CHECKING:
    from cmdl.comparing.standings import Standings

_MOST_METHODS = 3


def findings(standings: "Standings") -> list[str]:
    every = list(standings.evidence_against_best.values())
    if not every:
        return []
    found = list(dict.fromkeys(evidence.method for evidence in every))[:_MOST_METHODS]
    if len(every) > 1:
        found.append("Each p is against the best, corrected for the number of pairs of sides.")
    found += _subject(standings.sides, every)
    if any(evidence.allows_for_chosen_epochs for evidence in every):
        found.append(
            "The best epochs were chosen on the compared data, which flatters them. So a side wins "
            "only if even its last epoch beats the other's best. To judge the best epochs alone, "
            'choose them on another split, as in split="test", choose_on="val".'
        )
    for side in standings.sides:
        if keys := settings_that_vary(side.runs):
            found.append(
                f"The runs of {side.name} were taken for one recipe, but differ in "
                f"{in_words(keys)}. To tell them apart, rank them."
            )
    if _have_other_class_sizes(standings.sides):
        found.append("The class sizes differ between the runs, so they were scored on other data.")
    if len(every) == 1:
        found += _what_would_settle(standings, every[0])
        found += _differing_settings(standings)
    return found


def _subject(sides: Sequence[Side], every: Sequence[Evidence]) -> list[str]:
    if all(evidence.subject == "recipes" for evidence in every):
        return []
    if all(side.kind == "single" for side in sides):
        these = "these two" if len(sides) == 2 else "these"
        return [
            f"This speaks of {these} trained models only. Another seed can matter as much, so to "
            "compare recipes, pass several runs a side."
        ]
    found = []
    if lone := [side.name for side in sides if side.kind == "single"]:
        found.append(
            f"With one run, it is unknown how much another seed would change {in_words(lone)}. "
            "So this speaks of that trained model, not of its recipe. More seeds would settle it."
        )
    if same := [s.name for s in sides if s.kind != "single" and not s.shows_training_noise]:
        found.append(
            f"The runs of {in_words(same)} gave exactly the same predictions, so they are one "
            "model and leave no spread to judge a recipe by. Check that their seeds differ."
        )
    return found


def _have_other_class_sizes(sides: Sequence[Side]) -> bool:
    if any(side.folds is not None for side in sides):
        return False
    supports = [
        scores.outcomes.positives[scores.foreground] for side in sides for scores in side.scores
    ]
    first = supports[0]
    return not all(each.shape == first.shape and np.allclose(each, first) for each in supports[1:])


def _what_would_settle(standings: "Standings", evidence: Evidence) -> list[str]:
    difference = evidence.difference
    if evidence.p < SIGNIFICANT or np.isnan(evidence.p) or np.isnan(difference.low):
        return []
    largest = number(float(max(abs(difference.low), abs(difference.high))), DIGITS)
    remedies = {"seeds": "More seeds or a larger test set", "folds": "More data"}
    remedy = remedies.get(evidence.design, "A larger test set")
    if any(side.kind == "seeds" and len(side.runs) == 2 for side in standings.sides):
        remedy = "Two seeds say very little about the spread between seeds, so a third"
    return [
        f"The two are not shown to be equal: they may differ in {standings.score} by up to "
        f"{largest}. {remedy} would narrow that."
    ]


def _differing_settings(standings: "Standings") -> list[str]:
    first, second = standings.sides
    differences = []
    for key in standings.settings:
        before, after = (setting_text(side.settings.get(key)) for side in (first, second))
        differences.append(f"{key} ({before} against {after})")
    if not differences:
        return []
    return [f"Their settings differ in {in_words(differences)}."]


def changed_samples(first: Side, second: Side, evidence: Evidence) -> list[str]:
    if evidence.changes is None:
        return []
    fixed, broken = evidence.changes.fixed.sum(), evidence.changes.broken.sum()
    new = "1 new one" if broken == 1 else f"{broken:,} new ones"
    return [f"Of the mistakes of {first.name}, {second.name} fixed {fixed:,}. It made {new}."]


def class_claims(first: Side, second: Side, evidence: Evidence) -> list[str]:
    p = evidence.class_p
    tested = int(np.count_nonzero(~np.isnan(p)))
    if not tested:
        return []
    word = first.spec.task.class_word
    correction = f"after Holm's correction for {counted(tested, word)}"
    clear = np.flatnonzero(p < SIGNIFICANT)
    if not len(clear):
        return [f"No {word} differs clearly in recall, {correction}."]

    before, after = (side.class_values("recall") for side in (first, second))
    claims = [
        f"{word} {first.spec.classes[at]} ({number(before[at], 3)} to {number(after[at], 3)})"
        for at in clear[np.argsort(p[clear], kind="stable")]
    ]
    changes = f"recall changes clearly for {in_words(claims)}, {correction}"
    return [f"From {first.name} to {second.name}, {changes}."]


def slice_claims(standings: "Standings", slices: Sequence[SliceDifference]) -> list[str]:
    if all(np.isnan(each.p) for each in slices):
        return []
    best, other = standings.ranking
    correction = f"after Holm's correction for {counted(len(slices), 'slice')}"
    reversed_slices = sorted((each for each in slices if each.is_reversed), key=lambda s: s.p)
    if not reversed_slices:
        return [f"In no slice is {best.name} clearly worse than {other.name}, {correction}."]

    claims = []
    for each in reversed_slices:
        own, others = each.first, each.second
        if best is standings.sides[1]:
            own, others = others, own
        figures = f"{number(own, 3)} against {number(others, 3)}, {state_p(each.p)}"
        claims.append(f"{each.column} is {each.value} ({figures})")
    overall = "wins" if standings.winner is not None else "leads"
    return [
        f"Although {best.name} {overall} overall, its {standings.score} is clearly worse where "
        f"{in_words(claims)}, {correction}."
    ]
