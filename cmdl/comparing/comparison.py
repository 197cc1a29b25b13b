"""`compare`, and what it returns."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cmdl.common.names import Name
from cmdl.comparing import verdict
from cmdl.comparing.sides import Side, line_up
from cmdl.comparing.sources import LONE_SPLIT, Group, Source, open_group
from cmdl.common.errors import CmdlError
from cmdl.matrices.predictions import Predictions
from cmdl.rendering.document import Block, Bullets, Document, Printable, json_ready
from cmdl.runs.run import Epoch
from cmdl.statistics.rates import lower_is_better
from cmdl.statistics.scores import headline_scores, needs_option, optional_scores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cmdl.comparing.evidence import Evidence
    from cmdl.rendering.page import Page

_MOST_PRINTED_CLASSES = 30


def compare(
    a: Source | Sequence[Source],
    b: Source | Sequence[Source],
    *others: Source | Sequence[Source],
    split: str | None = None,
    epoch: Epoch = "last",
    score: str = "accuracy",
    names: Sequence[str] | None = None,
    seed: int = 0,
) -> "Comparison":
    """Compare runs, run folders, matrices or predictions files. Differences are b minus a.

    A side that is a list, or a folder of runs, is taken as several seeds of one recipe. The
    verdict is on `score`. `epoch` is a number, "last", "best" by that score, or "best:<score>".
    """
    groups = [open_group(source) for source in (a, b, *others)]
    if names is not None:
        if len(names) != len(groups):
            raise CmdlError(f"There are {len(names)} names for {len(groups)} sides.")
        groups = [Group(name, group.runs) for name, group in zip(names, groups, strict=True)]
    return Comparison(groups, split, epoch, score, seed)


class Comparison(Printable):
    """Print it, `plot()` it, save its `page()`, or convert it like a report."""

    def __init__(
        self, groups: Sequence[Group], split: str | None, epoch: Epoch, score: str, seed: int = 0
    ) -> None:
        self.sides = line_up(groups, split, f"best:{score}" if epoch == "best" else epoch)
        self.score, self._seed = score, seed
        records = [record for side in self.sides for record in side.records]
        self.split = next((r.split for r in records if r.split != LONE_SPLIT), LONE_SPLIT)
        self.classes: list[Name] = self.sides[0].pooled.classes
        plain = [n for n in headline_scores(self.sides[0].pooled.spec) if not needs_option(n)]
        offered = [optional_scores(record.matrix.spec) for record in records]
        in_all = [name for name in offered[0] if all(name in each for each in offered)]
        if not all(
            np.array_equal(r.matrix.spec.costs, records[0].matrix.spec.costs) for r in records
        ):
            if score == "cost":
                raise CmdlError("The runs have different costs=, so their costs do not compare.")
            in_all = [name for name in in_all if name != "cost"]
        self.score_names = list(dict.fromkeys([score, *plain, *in_all]))
        sign = 1 if lower_is_better(score) else -1
        merits = [sign * side.values(score).mean() for side in self.sides]
        self.ranking = [self.sides[at] for at in np.argsort(merits, kind="stable")]

    def _weigh(self, a: Side, b: Side) -> "Evidence":
        from cmdl.comparing.evidence import weigh

        others = self.score_names if len(self.sides) == 2 else []
        return weigh(a, b, self.score, others, self._seed)

    @cached_property
    def evidence(self) -> "Evidence":
        """On the two sides or, among more, on the best two."""
        return self._weigh(*self.sides if len(self.sides) == 2 else self.ranking[1::-1])

    @cached_property
    def p_against_best(self) -> dict[Side, float]:
        """Corrected for every pair, since any run could have come out best (Bonferroni)."""
        best, *rest = self.ranking
        pairs = len(self.sides) * (len(self.sides) - 1) / 2
        found = [self.evidence, *(self._weigh(side, best) for side in rest[1:])]
        return {s: float(np.minimum(e.p * pairs, 1)) for s, e in zip(rest, found, strict=True)}

    @property
    def p(self) -> float:
        """The p-value behind the verdict. It is NaN if no test applies."""
        return self.p_against_best[self.ranking[1]]

    @property
    def winner(self) -> str | None:
        return self.ranking[0].name if self.p < verdict.SIGNIFICANT else None

    @property
    def verdict(self) -> str:
        return verdict.verdict(self)

    @property
    def findings(self) -> list[str]:
        return verdict.findings(self)

    @property
    def paired(self) -> bool:
        return len(self.sides) == 2 and self.evidence.design == "paired"

    @property
    def mcnemar_p(self) -> float | None:
        return self.evidence.mcnemar_p if self.paired else None

    @property
    def fixed(self) -> Predictions:
        """The samples that only b got right, with a's wrong answers."""
        return self._pairs.a[self._pairs.fixed].mistakes()

    @property
    def broken(self) -> Predictions:
        """The samples that only a got right, with b's wrong answers."""
        return self._pairs.b[self._pairs.broken].mistakes()

    @property
    def _pairs(self) -> Any:
        if not self.paired:
            raise CmdlError(f"That needs one run against one, paired. {self.evidence.method}")
        return self.evidence.pairs

    def difference(self, score: str) -> float:
        """The last side's score minus the first's."""
        return float(self.sides[-1].values(score).mean() - self.sides[0].values(score).mean())

    def document(self) -> Document:
        blocks: list[Block] = [self.verdict, Bullets(self.findings), verdict.score_table(self)]
        if len(self.sides) == 2:
            blocks += verdict.class_table(self, _MOST_PRINTED_CLASSES) + verdict.epoch_table(self)
        return Document(blocks)

    def to_dict(self) -> dict[str, Any]:
        evidence, two = self.evidence, len(self.sides) == 2
        result: dict[str, Any] = {
            "verdict": self.verdict,
            "winner": self.winner,
            "score": self.score,
            "p": self.p,
            "design": evidence.design,
            "paired": self.paired,
            "findings": self.findings,
            "split": self.split,
            "classes": self.classes,
            "runs": [self._describe(side) for side in self.sides],
        }
        if two:
            result["differences"] = {name: self.difference(name) for name in self.score_names}
            result["intervals"] = evidence.intervals
            result["class_p"] = evidence.class_p.tolist()
        if self.paired:
            result |= {
                "mcnemar_p": self.mcnemar_p,
                "fixed": len(self.fixed),
                "broken": len(self.broken),
            }
        return json_ready(result)

    def _describe(self, side: Side) -> dict[str, Any]:
        return {
            "name": side.name,
            "epochs": [record.epoch for record in side.records],
            "scores": {name: float(side.values(name).mean()) for name in self.score_names},
            "by_seed": {name: side.values(name).tolist() for name in self.score_names},
            "per_class": {
                r: side.per_class(r).mean(0).tolist() for r in ("precision", "recall", "f1")
            },
            "history": list(side.history(self.score).items()),
        }

    def plot(self) -> "Figure":
        """Both heatmaps, their difference, and the score by epoch."""
        from cmdl.comparing.plots import plot_comparison

        return plot_comparison(self)

    def page(self, *, inputs: Any = None) -> "Page":
        """One self-contained HTML page. `inputs` are the samples' images or texts."""
        from cmdl.rendering.page import comparison_page

        return comparison_page(self, inputs)
