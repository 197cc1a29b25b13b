"""Scores and intervals by name, which matrices and curves share."""

import numpy as np
from numpy.typing import NDArray

from cmdl.matrices.streaming import Streaming
from cmdl.statistics import intervals
from cmdl.statistics.intervals import RESAMPLES, Interval
from cmdl.statistics.scores import Scores


class Measured(Streaming):
    _latest_scores: Scores | None = None

    @property
    def _scores(self) -> Scores:
        result = self.result
        if self._latest_scores is None or self._latest_scores.result is not result:
            self._latest_scores = Scores(result)
        return self._latest_scores

    def score(self, name: str) -> float:
        """Any score by name, under the same name as in logs and comparisons.

        Args:
            name: A score of the whole matrix ("accuracy", "mcc"), a rate with an average
                ("macro_f1", "weighted_recall", "micro_iou", "per_input_dice"), one class's rate
                ("recall[cat]") or the worst slice's score ("worst_accuracy[site]"). With two
                classes, a bare rate such as "recall" is the positive class's.

        Returns:
            The score. An undefined rate counts as 0. Without samples, every score is NaN.

        Raises:
            CmdlError: If there is no such score, or it needs an option that was off.

        Example:
            >>> import cmdl
            >>> cm = cmdl.ConfusionMatrix.from_counts([[3, 1], [2, 2]], ["cat", "dog"])
            >>> cm.score("macro_recall"), cm.score("recall[cat]")
            (0.625, 0.75)
        """
        return float(self._scores.value(name))

    def per_class(self, rate: str) -> NDArray[np.float64]:
        """Any rate by name, for each class against the rest.

        Args:
            rate: Such as "recall", "dice", "f2", "top_5_recall" or "roc_auc".

        Returns:
            One value for each class, which is NaN where the rate is undefined.

        Raises:
            CmdlError: If there is no such rate, or it needs an option that was off.
        """
        return self._scores.per_class(rate)

    def interval(
        self, name: str, *, level: float = 0.95, resamples: int = RESAMPLES, seed: int = 0
    ) -> Interval[float]:
        """A confidence interval: where this model's score lies on all data like the test set.

        It allows for clusters, repeated ids and weights, and for the labels, pixels or tokens of
        one input going wrong together.

        Args:
            name: Any name that `score` takes.
            level: The share of test sets on which such an interval holds the true score.
            resamples: The most groups that the jackknife deals independent samples into.
            seed: Fixes that dealing. A closed form uses neither this nor `resamples`.

        Returns:
            The ends `low` and `high`. They are NaN if the score is undefined.

        Raises:
            CmdlError: If no interval would hold, as with too few clusters. It says why.

        Example:
            >>> import cmdl
            >>> cm = cmdl.ConfusionMatrix.from_counts([[45, 5], [5, 45]])
            >>> [round(end, 3) for end in cm.interval("accuracy")]
            [0.826, 0.945]
        """
        return intervals.of_scores(self.result, [name], level, resamples, seed)[name]

    def class_intervals(
        self, rate: str, *, level: float = 0.95, resamples: int = RESAMPLES, seed: int = 0
    ) -> Interval[NDArray[np.float64]]:
        """A confidence interval for a rate of each class.

        Args:
            rate: Any name that `per_class` takes.
            level: The share of test sets on which a class's interval holds its true rate.
            resamples: As for `interval`.
            seed: As for `interval`.

        Returns:
            The arrays `low` and `high`, with NaN for a class whose rate is undefined.

        Raises:
            CmdlError: If no interval would hold, as with too few clusters. It says why.
        """
        return intervals.of_classes(self.result, rate, level, resamples, seed)
