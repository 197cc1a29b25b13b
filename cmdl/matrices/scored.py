"""A matrix's counts and scores as attributes, by class, by input and by slice."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmdl.common.errors import CmdlError
from cmdl.common.names import several
from cmdl.counting import subsets
from cmdl.counting.intake import describe_inputs, to_column
from cmdl.matrices.attributes import Overall, PerClass
from cmdl.matrices.measured import Measured
from cmdl.matrices.slices import Slices
from cmdl.statistics.rates import f_beta
from cmdl.statistics.worst_inputs import WorstInput, worst_inputs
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
        return f_beta(beta).per_class(self._scores).copy()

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

    def worst_inputs(self, count: int = 5, rate: str = "dice") -> list[WorstInput]:
        """The images or sequences with the worst mean rate. It needs `per_input=True`.

        Args:
            count: How many to give at most.
            rate: The rate to judge by. It is averaged over the classes that an input holds or was
                given, background aside. With two classes, it is the positive one's.

        Returns:
            The worst first, each with its `row` in `per_input`, its id or index as `name`, its
            `value`, and the position of its `weakest` class.

        Raises:
            CmdlError: If there is no such rate, or `per_input` was off.
        """
        return worst_inputs(self.result, count, rate)

    def by(self, *names: str | Sequence[str]) -> Slices[Self]:
        """Split the samples by a slice, or by several crossed.

        Args:
            *names: Columns that were given as `slices=`.

        Returns:
            A mapping from each value, or tuple of values, to its matrix. It has `report()`,
            `plot()` and `to_frame()`.

        Raises:
            CmdlError: If there is no such slice.

        Example:
            >>> import cmdl
            >>> cm = cmdl.ConfusionMatrix(2)
            >>> cm.update([0, 1, 1], [0, 1, 0], slices={"site": ["north", "south", "south"]})
            >>> cm.by("site")["south"].accuracy
            0.5
        """
        columns: list[str] = []
        for name in names:
            columns += several(name)
        return Slices(self.result, columns, self.holding)

    def attach(self, ids: object, *, slices: object = None, clusters: object = None) -> Self:
        """Add slices or clusters afterwards, from a table with a row for each id.

        The matrix must have been counted with `ids=`, and with `keep_predictions` or `per_input`.

        Args:
            ids: The table's ids, in any order. It may list more than were counted.
            slices: Columns with a value for each of those ids, as a dict or a frame.
            clusters: The cluster of each of those ids.

        Returns:
            A new matrix. This one stays as it is.

        Raises:
            CmdlError: If no ids were kept, a counted id is not listed, or an id is listed twice
                with different values.

        Example:
            >>> import cmdl
            >>> cm = cmdl.ConfusionMatrix(2, keep_predictions=True)
            >>> cm.update([0, 1], [0, 0], ids=["a", "b"])
            >>> cm.attach(["b", "a"], slices={"site": ["south", "north"]}).by("site")["north"].total
            1
        """
        listed = to_column(ids)
        sizes = np.ones(len(listed), np.int32)
        table = describe_inputs(sizes, None, clusters, slices, beside={"ids": ids})
        return self.holding(subsets.attach(self.result, listed, table.slices, table.clusters))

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
