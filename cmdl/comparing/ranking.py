"""`rank`, and what it returns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cmdl.comparing import tabulation
from cmdl.comparing.entries import as_frame
from cmdl.comparing.lineup import Request
from cmdl.comparing.naming import place_of, recipe_settings
from cmdl.comparing.recipes import group_by_recipe
from cmdl.comparing.sources import Group, LoneRun, Sources, open_sweep
from cmdl.comparing.standings import Standings
from cmdl.comparing.verdict import in_words
from cmdl.rendering.document import Block, Bullets, Document, counted, json_ready
from cmdl.runs.history import Epoch
from cmdl.runs.run import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from cmdl.rendering.matching import Lookup
    from cmdl.rendering.page import Page


def rank(
    source: Sources,
    *,
    score: str | None = None,
    split: str | None = None,
    epoch: Epoch = "last",
    folds: bool | int | None = None,
    choose_on: str | None = None,
    seed: int = 0,
) -> "Ranking":
    """List the runs of a sweep by a score, and say which cannot be told from the best.

    Runs whose params differ only in a seed or a fold are one recipe. Each recipe is tested against
    the best as `cmdl.compare` would, with a correction for the number of pairs.

    Args:
        source: A folder or URL with runs in it or below it, a pattern, or a list of runs, paths
            and matrices.
        score: The score to rank by. By default accuracy, or micro F1 for entities.
        split: The split to rank on. By default validation, or else the test split. A run that
            lacks it is left out, and named in the findings.
        epoch: A number, "last", "best" by `score`, or "best:" and another score's name.
        folds: As in `cmdl.compare`.
        choose_on: As in `cmdl.compare`.
        seed: As in `cmdl.compare`.

    Returns:
        The ranking. Print it, or read its `entries` and `tied`.

    Raises:
        CmdlError: If there is no run, or the runs have other classes or no such score.

    Example:
        >>> import cmdl
        >>> runs = []
        >>> for lr, errors in (0.1, 200), (0.01, 100), (0.001, 110):
        ...     counts = [[1000 - errors, errors], [errors, 1000 - errors]]
        ...     runs.append(cmdl.Run(params={"lr": lr}))
        ...     runs[-1].record("val", cmdl.ConfusionMatrix.from_counts(counts))
        >>> ranking = cmdl.rank(runs)
        >>> ranking.entries[0].settings, ranking.tied
        ({'lr': 0.01}, ['lr=0.001'])
    """
    request = Request(split, epoch, score, None, folds, choose_on, seed)
    return Ranking(open_sweep(source).runs, request)


class Ranking(Standings):
    """The recipes of a sweep, best first. `cmdl.rank` makes one.

    Print it, `plot()` it, save its `page()`, or convert it like a report.

    Attributes:
        left_out: The runs that lack the ranked split, such as those that died early.
    """

    def __init__(self, runs: Sequence[Run], request: Request) -> None:
        self._runs = list(runs)
        split = request.split or _usual_split(runs)
        ranked = [run for run in runs if isinstance(run, LoneRun) or split in run] or self._runs
        kept = set(map(id, ranked))
        self.left_out = [run for run in runs if id(run) not in kept]
        groups: list[Group] = group_by_recipe(ranked)
        super().__init__(groups, replace(request, split=split))

    def on_split(self, split: str) -> "Ranking":
        """The same runs, ranked on another split.

        Raises:
            CmdlError: If no run has that split.
        """
        return Ranking(self._runs, replace(self._request, split=split))

    @property
    def findings(self) -> list[str]:
        """How the recipes were tested, and what is known of them."""
        found = super().findings
        runs = [side.runs[0] for side in self.sides if side.kind == "single"]
        lone = [recipe_settings(run) for run in runs if not isinstance(run, LoneRun)]
        if len(set(map(repr, lone))) < len(lone):
            found.append(
                "Some runs have the same params, and no seeds that differ, so each is ranked by "
                'itself. If they are repeats, record params={"seed": ...}. If they are not, record '
                "what differs."
            )
        if self.left_out:
            names = [place_of(run) or "a run in memory" for run in self.left_out]
            count = counted(len(names), "run")
            found.append(
                f"Left out, for lack of the split {self.split!r}: {count}, {in_words(names)}."
            )
        return found

    def document(self) -> Document:
        """The verdict, the findings, and a row for each recipe."""
        blocks: list[Block] = [self.verdict]
        if findings := self.findings:
            blocks.append(Bullets(findings))
        if not all(isinstance(run, LoneRun) for run in self._runs):
            blocks.append(f"On the split {self.split!r}:")
        return Document([*blocks, tabulation.ranking_table(self)])

    def to_dict(self) -> dict[str, Any]:
        """Everything that is printed, as plain values, with None for what is undefined."""
        recipes = []
        for entry in self.entries:
            recipe = self._describe(entry.side)
            recipe["interval"] = [entry.low, entry.high]
            recipe["behind"] = entry.behind
            recipe["paths"] = [place_of(run) for run in entry.side.runs]
            recipes.append(recipe)
        left_out = [place_of(run) for run in self.left_out]
        listed = {"settings": self.settings, "ranking": recipes, "left_out": left_out}
        return dict(json_ready(self._summary() | listed))

    def to_frame(self) -> "DataFrame":
        """A pandas frame with a row for each recipe, best first.

        Its columns are the settings that differ, `runs`, the score, its interval as `low` and
        `high`, `behind`, `p`, `standing`, and the other headline scores.
        """
        return as_frame(self.entries, self.settings, self.score_names)

    def plot(
        self, *, ax: "Axes | None" = None, figsize: tuple[float, float] | None = None
    ) -> "Figure":
        """Each recipe's score and interval, best at the top.

        Args:
            ax: Where to draw. By default, a new figure.
            figsize: The new figure's width and height in inches.
        """
        from cmdl.comparing.plots import plot_ranking

        return plot_ranking(self, ax=ax, figsize=figsize)

    def page(self, *, inputs: "Lookup | None" = None) -> "Page":
        """One self-contained HTML page, to `save()` or to show in a notebook.

        Args:
            inputs: The split's images, image paths or texts, in the data set's order.
        """
        from cmdl.comparing.pages import ranking_page

        return ranking_page(self, inputs)


def _usual_split(runs: Sequence[Run]) -> str | None:
    """The main split of most runs. One that died in its first epoch has only training."""
    splits = [run.main_split for run in runs if run and not isinstance(run, LoneRun)]
    candidates = dict.fromkeys(splits)
    return max(
        candidates,
        key=lambda name: (not name.startswith("train"), splits.count(name)),
        default=None,
    )
