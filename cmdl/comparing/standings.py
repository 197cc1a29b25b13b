"""Sides in order of one score, each tested against the best."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name
from cmdl.common.progress import progress
from cmdl.comparing.alignment import why_incomparable
from cmdl.comparing.entries import Entry, Standing, own_estimate
from cmdl.comparing.evaluations import can_pool
from cmdl.comparing.evidence import Evidence
from cmdl.comparing.lineup import Request, line_up
from cmdl.comparing.sides import Side
from cmdl.comparing.sources import Group, LoneRun
from cmdl.rendering.document import Printable
from cmdl.statistics.paired import SIGNIFICANT, against_best
from cmdl.statistics.registry import find_score, headline_scores
from cmdl.tables.spec import Spec


class Standings(Printable):
    """What a comparison and a ranking share.

    Attributes:
        sides: The sides, in the order in which they were given.
        ranking: The sides, best first.
        score: The name of the score that decides.
        score_names: That score, and the headline scores that every run has.
        split: The split that was compared. For files and bare matrices it is "predictions".
        spec: The classes and the task that all sides share.
    """

    def __init__(self, groups: Sequence[Group], request: Request) -> None:
        self._groups = list(groups)
        self._request = request
        self.sides = line_up(groups, request)
        self.spec: Spec = self.sides[0].spec
        self.score = self.spec.task.headline[0] if request.score is None else request.score
        self.score_names = _score_names(self.sides, self.score)

        judged = [pair for side in self.sides for pair in zip(side.runs, side.records, strict=True)]
        splits = [record.split for run, record in judged if not isinstance(run, LoneRun)]
        self.split = splits[0] if splits else judged[0][1].split

        values = np.array([side.value(self.score) for side in self.sides])
        if self.is_higher_better(self.score):
            values = -values
        self.ranking = [self.sides[position] for position in np.argsort(values, kind="stable")]

    @property
    def classes(self) -> list[Name]:
        """The classes of all sides, in the first side's order."""
        return list(self.spec.classes)

    def is_higher_better(self, score: str) -> bool:
        """The direction of a score."""
        return find_score(self.sides[0].originals[0].spec, score).higher_is_better

    @cached_property
    def evidence_against_best(self) -> dict[Side, Evidence]:
        """For each other side, the uncorrected tests of its difference from the best."""
        best, *others = self.ranking
        return {side: Evidence(side, best, [self.score], self._request.seed) for side in others}

    @cached_property
    def p_against_best(self) -> dict[Side, float]:
        """Each other side's p-value against the best, or NaN if no test applies.

        Any side could have come out best, so it is corrected for the pairs of sides that are not
        yet clearly behind.
        """
        every = self.evidence_against_best
        uncorrected = []
        with progress("Comparing sides", len(every), quiet=len(every) == 1) as advance:
            for evidence in every.values():
                uncorrected.append(evidence.p)
                advance(1)
        return dict(zip(every, against_best(np.array(uncorrected)).tolist(), strict=True))

    @property
    def p(self) -> float:
        """The p-value behind the verdict: the largest against the best. NaN if untested."""
        if len(self.sides) == 1:
            return math.nan
        return float(np.max(list(self.p_against_best.values())))

    @property
    def winner(self) -> str | None:
        """The name of the side that clearly beats every other, if one does.

        One model and a recipe have no winner, as the one model's luck is unknown.
        """
        subjects = {evidence.subject for evidence in self.evidence_against_best.values()}
        if self.p < SIGNIFICANT and "model and recipe" not in subjects:
            return self.ranking[0].name
        return None

    @property
    def tied(self) -> list[str]:
        """The names of the other sides that cannot be told from the best."""
        return [side.name for side in self.ranking[1:] if self.standing(side) != "behind"]

    def standing(self, side: Side) -> Standing:
        """Whether a side is the "best", "tied" with it, clearly "behind" it, or "untested"."""
        if side is self.ranking[0]:
            return "best"
        p = self.p_against_best[side]
        if math.isnan(p):
            return "untested"
        return "behind" if p < SIGNIFICANT else "tied"

    def gap(self, side: Side) -> float:
        """How far a side's score is from the best."""
        return abs(self.ranking[0].value(self.score) - side.value(self.score))

    @cached_property
    def entries(self) -> list[Entry]:
        """Each side's score, interval and standing, best first."""
        return [self._entry(side) for side in self.ranking]

    def _entry(self, side: Side) -> Entry:
        own = own_estimate(side, self.score, self._request.seed)
        return Entry(
            side=side,
            name=side.name,
            settings=side.settings,
            value=side.value(self.score),
            values=side.values(self.score),
            low=float(own.low),
            high=float(own.high),
            behind=self.gap(side),
            p=self.p_against_best.get(side, math.nan),
            standing=self.standing(side),
        )

    @property
    def settings(self) -> list[str]:
        """The names of the params in which the sides differ."""
        return list(dict.fromkeys(key for side in self.sides for key in side.settings))

    @property
    def verdict(self) -> str:
        """What may be concluded, in a sentence or two."""
        from cmdl.comparing.verdict import verdict

        return verdict(self)

    @property
    def findings(self) -> list[str]:
        """How the sides were tested, what the verdict is about, and what would settle the rest."""
        from cmdl.comparing.findings import findings

        return findings(self)

    def _summary(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "winner": self.winner,
            "score": self.score,
            "p": self.p,
            "tied": self.tied,
            "findings": self.findings,
            "split": self.split,
        }

    def _describe(self, side: Side) -> dict[str, Any]:
        return {
            "name": side.name,
            "settings": side.settings,
            "kind": side.kind,
            "standing": self.standing(side),
            "p": self.p_against_best.get(side),
            "epochs": [record.epoch for record in side.records],
            "scores": {name: side.value(name) for name in self.score_names},
            "by_seed": {name: side.values(name).tolist() for name in self.score_names},
        }


def _score_names(sides: Sequence[Side], score: str) -> list[str]:
    specs = [result.spec for side in sides for result in side.originals]
    for side in sides:
        try:
            side.values(score)
        except CmdlError as error:
            raise CmdlError(f"{side.name}: {error}") from None
    if reason := why_incomparable(specs, score):
        raise CmdlError(reason)

    offered = [headline_scores(spec) for spec in specs]
    are_poolable = all(side.folds is None or can_pool(side.originals) for side in sides)
    names = [score]
    for name in offered[0]:
        is_in_all = all(name in each for each in offered)
        can_be_had = is_in_all and (are_poolable or find_score(specs[0], name).needs is None)
        if can_be_had and name != score and not why_incomparable(specs, name):
            names.append(name)
    return names
