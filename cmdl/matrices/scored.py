"""A matrix's counts and scores as attributes, by class, by input and by slice."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmdl.common.errors import CmdlError
from cmdl.matrices.attributes import Overall, PerClass
from cmdl.matrices.measured import Measured
from cmdl.statistics.rates import f_beta
from cmdl.tables.arrays import Values
from cmdl.tables.options import cost_table

if TYPE_CHECKING:
    from cmdl.matrices.curves import Curves


class Scored(Measured):
    precision = PerClass()
    recall = PerClass()
    sensitivity = PerClass()
    true_positive_rate = PerClass()
    specificity = PerClass()
    negative_predictive_value = PerClass()
    false_positive_rate = PerClass()
    false_negative_rate = PerClass()
    false_discovery_rate = PerClass()
    prevalence = PerClass()
    f1 = PerClass()
    dice = PerClass()
    iou = PerClass()
    positive_likelihood_ratio = PerClass()
    negative_likelihood_ratio = PerClass()
    accuracy = Overall()
    error_rate = Overall()

    @property
    def tp(self) -> Values:
        """True positives: how many samples of each class were found."""
        return self._scores.outcomes.tp.copy()

    @property
    def fp(self) -> Values:
        """False positives: how many other samples were taken for each class."""
        return self._scores.outcomes.fp.copy()

    @property
    def fn(self) -> Values:
        """False negatives: how many samples of each class were missed or unanswered."""
        return self._scores.outcomes.fn.copy()

    @property
    def tn(self) -> Values:
        """True negatives: for each class, how many other samples were given another class."""
        return self._scores.outcomes.tn.copy()

    @property
    def support(self) -> Values:
        """How many samples truly belong to each class, unanswered ones included."""
        return self._scores.outcomes.positives.copy()

    @property
    def unanswered(self) -> Values:
        """How many samples of each class got no answer, as with a NaN score. They are wrong."""
        return self._scores.summary.unanswered.copy()

    @property
    def total(self) -> float:
        """The number of samples, or their summed weight."""
        total: float = self._scores.total.item()
        return total

    def fbeta(self, beta: float) -> NDArray[np.float64]:
        """The weighted harmonic mean of precision and recall, for each class.

        Args:
            beta: How many times as much recall matters as precision.

        Returns:
            One value for each class, which is NaN if it is neither present nor predicted.
        """
        return f_beta(beta).per_class(self._scores)

    def cost(self, costs: ArrayLike) -> float:
        """The mean cost per sample. An unanswered one costs the most that its class can.

        Args:
            costs: `costs[i][j]` is the cost of taking class i for class j. Multilabel takes one
                table of two by two, or one for each label.

        Returns:
            The summed cost, divided by `total`.

        Raises:
            CmdlError: If the costs have another shape, or are not finite.
        """
        return float(self._scores.cost(cost_table(costs, self.result.spec)))

    def per_input(self, rate: str) -> NDArray[np.float64]:
        """A rate for each image or sequence by itself. It needs `per_input=True`.

        Args:
            rate: Such as "dice", "iou" or "recall".

        Returns:
            An array of inputs by classes. It is NaN where a class is neither present nor
            predicted, or its rate is undefined.

        Raises:
            CmdlError: If there is no such rate, or `per_input` was off.

        Example:
            >>> import cmdl
            >>> cm = cmdl.ConfusionMatrix(["sky", "bird"], per_input=True)
            >>> cm.update([[0, 0, 1, 1], [0, 0, 0, 0]], [[0, 1, 1, 0], [0, 0, 0, 0]])
            >>> cm.per_input("dice").tolist()
            [[0.5, 0.5], [1.0, nan]]
        """
        return self._scores.per_input(rate)

    @property
    def curves(self) -> "Curves":
        """The histograms of the scores so far. It needs `curves=True`."""
        from cmdl.matrices.curves import Curves

        if not self.result.spec.curves:
            raise CmdlError("No scores were kept for curves. Pass curves=True when counting.")
        return Curves.holding(self.result)


class ClassScored(Scored):
    """The scores that need one class for each sample."""

    balanced_accuracy = Overall()
    baseline_accuracy = Overall()
    kappa = Overall()
    linear_kappa = Overall()
    quadratic_kappa = Overall()
    mcc = Overall()


class LabelScored(Scored):
    """The scores of multilabel alone."""

    exact_match = Overall()
    hamming_loss = Overall()
