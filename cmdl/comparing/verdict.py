"""What a comparison or a ranking concludes, in words."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cmdl.comparing.sides import Side
from cmdl.rendering.document import number, p_value

if TYPE_CHECKING:
    from cmdl.comparing.standings import Standings

DIGITS = 4
_MOST_NAMED = 5


def verdict(standings: "Standings") -> str:
    score = standings.score
    best, *others = standings.ranking
    if math.isnan(best.value(score)):
        return f"{score} is undefined on every side, so none can win. Choose another score."
    if not others:
        return f"{best.title} is the only recipe, with {score} {_figure(best, score)}."
    if len(others) == 1:
        return _of_two(standings, others[0])
    return _of_many(standings, others)


def _of_two(standings: "Standings", other: Side) -> str:
    score, best = standings.score, standings.ranking[0]
    if math.isnan(other.value(score)):
        return (
            f"{best.title} has {score} {_figure(best, score)}. For {other.title} it is undefined."
        )
    if best.value(score) == other.value(score):
        return f"{best.title} and {other.title} tie on {score}, at {_figure(best, score)}."

    figures = f"{_figure(best, score)} against {_figure(other, score)}"
    standing = standings.standing(other)
    if standing == "untested":
        return f"{best.title} leads {other.title} on {score}, {figures}, but that is untested."
    figures += f", {state_p(standings.p_against_best[other])}"
    if standing == "tied":
        return f"No clear difference in {score} between {best.title} and {other.title}: {figures}."
    if standings.winner is None:
        return (
            f"No winner between the recipes, but {_as_judged(best)} scores better than "
            f"{_as_judged(other)} on {score}: {figures}."
        )
    return f"{best.title} beats {other.title} on {score}: {figures}."


def _as_judged(side: Side) -> str:
    if side.shows_training_noise:
        return f"the typical run of {side.title}"
    return f"the one model of {side.title}"


def _of_many(standings: "Standings", others: Sequence[Side]) -> str:
    score, best = standings.score, standings.ranking[0]
    by_standing: dict[str, list[Side]] = {"tied": [], "behind": [], "untested": []}
    for side in others:
        by_standing[standings.standing(side)].append(side)
    tied, behind, untested = by_standing.values()

    lead = f"{best.title} leads on {score}, with {_figure(best, score)}"
    if standings.winner is not None:
        figures = f"{_figure(best, score)}, {state_p(standings.p)}"
        sentences = [f"{best.title} beats the other {len(others):,} on {score}: {figures}."]
    elif tied:
        sentences = [f"{lead}, but cannot be told from {in_words([s.title for s in tied])}."]
    else:
        sentences = [f"{lead}."]
    if behind:
        gaps = [f"{side.title} by {number(standings.gap(side), DIGITS)}" for side in behind]
        sentences.append(f"Clearly behind: {in_words(gaps)}.")
    if untested:
        sentences.append(f"Untested: {in_words([side.title for side in untested])}.")
    return " ".join(sentences)


def _figure(side: Side, score: str) -> str:
    return number(side.value(score), DIGITS)


def state_p(p: float) -> str:
    text = p_value(p)
    if text.startswith("<"):
        return f"p {text}"
    return f"p = {text}"


def in_words(items: Sequence[str]) -> str:
    """The first few, as "a, b and c". Semicolons part those that have commas of their own."""
    shown = list(items[:_MOST_NAMED])
    if len(items) > len(shown):
        shown.append(f"{len(items) - len(shown):,} more")
    if len(shown) == 1:
        return shown[0]
    if any(", " in item for item in shown):
        return f"{'; '.join(shown[:-1])}; and {shown[-1]}"
    return f"{', '.join(shown[:-1])} and {shown[-1]}"
