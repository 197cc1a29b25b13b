"""Reading a run: its splits, epochs, scores and mistakes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, listing, several
from cmdl.runs import scoring
from cmdl.runs.journal import Journal
from cmdl.runs.record import Matrix, Record
from cmdl.statistics.registry import find_score, headline_scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from cmdl.matrices.predictions import Predictions
    from cmdl.rendering.matching import Lookup

Epoch: TypeAlias = int | str  # a number, "last", "best" or "best:<score>"


class History(Mapping[str, list[Matrix]]):
    """A mapping from each split to its matrices, oldest first."""

    _journal: Journal

    def __getitem__(self, split: str) -> list[Matrix]:
        if split not in self:
            raise KeyError(f"This run has no split {split!r}. It has {list(self)}.")
        return [record.matrix for record in self._journal.by_split[split]]

    def __contains__(self, split: object) -> bool:
        return split in self._journal.by_split

    def __iter__(self) -> Iterator[str]:
        return iter(self._journal.by_split)

    def __len__(self) -> int:
        return len(self._journal.by_split)

    @property
    def main_split(self) -> str:
        """Validation if there is any, or else the test split, or else the first."""
        if not self:
            raise CmdlError("This run is empty: no epoch has been recorded.")
        return min(self, key=_precedence)

    def records(self, split: str | None = None) -> list[Record]:
        """A split's matrices with their epochs, steps and times, oldest first.

        Args:
            split: By default, `main_split`.
        """
        if split is None:
            split = self.main_split
        if split not in self:
            raise CmdlError(f"This run has no split {split!r}. It has {listing(list(self))}.")
        return list(self._journal.by_split[split])

    def find(self, split: str | None = None, epoch: Epoch = "last") -> Record:
        """The record of one epoch.

        Args:
            split: By default, `main_split`.
            epoch: A number, which counts from the end if it is negative, "last", or "best:" and a
                score, as in "best:macro_f1". Plain "best" is by accuracy, or by F1 for entities.

        Raises:
            CmdlError: If there is no such split or epoch.
        """
        records = self.records(split)
        kind, _, score = str(epoch).partition(":")
        if kind == "last":
            return records[-1]
        if kind == "best":
            return records[self._best(records, score, split)]
        by_epoch = {str(record.epoch): record for record in records}
        by_epoch |= {str(-back): record for back, record in enumerate(reversed(records), 1)}
        if kind not in by_epoch:
            epochs = listing(sorted({record.epoch for record in records}), 12)
            raise CmdlError(
                f'There is no epoch {epoch}. Choose "last", "best:<score>" or {epochs}.'
            )
        return by_epoch[kind]

    def _best(self, records: list[Record], score: str, split: str | None) -> int:
        spec = records[-1].result.spec
        score = score or spec.task.headline[0]
        merit = self.history(score, split)
        if np.isnan(merit).all():
            raise CmdlError(f"{score} is undefined in every epoch, so none is the best.")
        if not find_score(spec, score).higher_is_better:
            merit = -merit
        return int(np.nanargmax(merit))

    def history(self, score: str, split: str | None = None) -> NDArray[np.float64]:
        """One score for each record of a split.

        Args:
            score: Its name, such as "macro_f1".
            split: By default, `main_split`.
        """
        records = self.records(split)
        return np.array([scoring.values_of(each.result, [score])[score] for each in records])

    def to_frame(self, scores: str | Iterable[str] | None = None) -> "DataFrame":
        """A pandas frame with a row for each record: split, epoch, step, time and the scores.

        Args:
            scores: By default, the headline ones. A split that lacks one gets NaN.
        """
        import pandas as pd

        records = self._journal.records
        labels = {
            "split": [record.split for record in records],
            "epoch": np.array([record.epoch for record in records], np.int64),
            "step": pd.array([record.step for record in records], "Int64"),
            "time": pd.to_datetime([record.time for record in records], utc=True),
        }
        values = pd.DataFrame(_scores_of_each(records, scores))
        return pd.concat([pd.DataFrame(labels), values], axis=1)

    def plot(
        self,
        scores: str | Iterable[str] | None = None,
        *,
        splits: str | Iterable[str] | None = None,
        ax: "Axes | None" = None,
        figsize: tuple[float, float] | None = None,
    ) -> "Figure":
        """Scores by epoch, with a panel for each score and a line for each split.

        If epochs have several records each, the lines run by step where every record has one.
        Otherwise each epoch's last is shown.

        Args:
            scores: By default accuracy and macro F1, or for entities micro and macro F1.
            splits: By default, all of them.
            ax: Where to draw a single score. By default, a new figure.
            figsize: The new figure's width and height in inches.
        """
        from cmdl.rendering.figures.history import plot_history

        chosen = several(splits) or [self.main_split, *self]
        records = [record for split in dict.fromkeys(chosen) for record in self.records(split)]
        if scores is None:
            first = records[0].result.spec.task.headline[0]
            scores = [first] if ax is not None else [first, "macro_f1"]
        by_step = _needs_steps(records)
        lines: dict[str, dict[str, dict[int, float]]] = {}
        for record, values in zip(records, _scores_of_each(records, scores), strict=True):
            moment = (record.step or 0) if by_step else record.epoch
            for score, value in values.items():
                lines.setdefault(score, {}).setdefault(record.split, {})[moment] = value
        figure = plot_history(lines, ax=ax, figsize=figsize)
        for panel in figure.axes if ax is None else [ax]:
            if by_step and panel.get_xlabel():
                panel.set_xlabel("Step")
        return figure

    def mistakes(
        self,
        true: Name | None = None,
        predicted: Name | None = None,
        *,
        split: str | None = None,
        epoch: Epoch = "last",
        inputs: "Lookup | None" = None,
    ) -> "Predictions":
        """The wrong samples of one epoch, most confident first. It needs `keep_predictions`.

        Args:
            true: Only those of this true class.
            predicted: Only those with this prediction.
            split: By default, `main_split`.
            epoch: As for `find`.
            inputs: The split's images, image paths or texts, for `.plot()` to show.
        """
        return self.find(split, epoch).matrix.mistakes(true, predicted, inputs=inputs)

    def always_wrong(
        self,
        split: str | None = None,
        *,
        seeds: Iterable["History"] | None = None,
        inputs: "Lookup | None" = None,
    ) -> "Predictions":
        """The samples that were wrong in every epoch or seed, which are often wrongly labelled.

        They come with this run's last predictions, most confident first. It needs
        `keep_predictions`.

        Args:
            split: By default, `main_split`.
            seeds: Other runs on the same samples. The last epoch of each, and of this run, is then
                used in place of this run's epochs.
            inputs: The split's images, image paths or texts, for `.plot()` to show.

        Raises:
            CmdlError: If nothing says which sample is which, as in a shuffled split without ids.
        """
        from cmdl.runs.mistakes import always_wrong_predictions

        records = self.records(split)
        if seeds is not None:
            records = [*(run.find(records[-1].split) for run in seeds), records[-1]]
        return always_wrong_predictions([record.result for record in records]).with_inputs(inputs)


def _needs_steps(records: list[Record]) -> bool:
    if any(record.step is None for record in records):
        return False
    epochs = {(record.split, record.epoch) for record in records}
    return len({(record.split, record.step) for record in records}) > len(epochs)


def _precedence(split: str) -> tuple[bool, ...]:
    return split != "val", not split.startswith("val"), split != "test"


def _scores_of_each(
    records: list[Record], scores: str | Iterable[str] | None
) -> list[dict[str, float]]:
    """For each record, the scores that it has. A score that none has is an error."""
    if scores is None:
        results = [record.result for record in records]
        return [scoring.values_of(result, headline_scores(result.spec)) for result in results]
    names = several(scores)
    found = [scoring.available(record.result, names) for record in records]
    for name in names:
        if records and not any(name in values for values in found):
            scoring.values_of(records[-1].result, [name])  # raises, with the reason
    return found
