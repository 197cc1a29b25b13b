"""What the single-label and the multilabel matrix share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmdl.tables.spec import cost_table
from cmdl.common.errors import CmdlError
from cmdl.matrices.predictions import Predictions
from cmdl.rendering.report import Report
from cmdl.statistics import rates
from cmdl.matrices.streaming import Streaming

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cmdl.matrices.curves import Curves


class PerClass:
    """An attribute that gives the rate of its name, for each class."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, counted: Streaming | None, owner: type) -> NDArray[np.float64]:
        return self if counted is None else counted.per_class(self._name)  # type: ignore[return-value]


class Overall:
    """An attribute that gives the score of its name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, counted: Streaming | None, owner: type) -> float:
        return self if counted is None else counted.score(self._name)  # type: ignore[return-value]


class BaseMatrix(Streaming, ABC):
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
    iou = PerClass()
    positive_likelihood_ratio = PerClass()
    negative_likelihood_ratio = PerClass()
    accuracy = Overall()
    error_rate = Overall()

    def update(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None, *, ids: Any = None
    ) -> None:
        """Count a batch: lists, NumPy, pandas or any framework's tensors.

        Bad input raises `CmdlError` and leaves the counts as they were.
        """
        self._count(y_true, y_pred, sample_weight, ids)

    @property
    @abstractmethod
    def counts(self) -> NDArray[Any]: ...

    @abstractmethod
    def plot(self) -> "Figure": ...

    @property
    def tp(self) -> NDArray[Any]:
        return self.scoring.outcomes.tp.copy()

    @property
    def fp(self) -> NDArray[Any]:
        return self.scoring.outcomes.fp.copy()

    @property
    def fn(self) -> NDArray[Any]:
        return self.scoring.outcomes.fn.copy()

    @property
    def tn(self) -> NDArray[Any]:
        return self.scoring.outcomes.tn.copy()

    @property
    def support(self) -> NDArray[Any]:
        """How many samples truly belong to each class, unanswered ones included."""
        return self.scoring.outcomes.positives.copy()

    @property
    def unanswered(self) -> NDArray[Any]:
        """How many samples of each class had a NaN score. They count as wrong."""
        return self.scoring.unanswered.copy()

    @property
    def total(self) -> float:
        """The number of samples, or their summed weight."""
        return self.scoring.total.item()

    def fbeta(self, beta: float) -> NDArray[np.float64]:
        """Per-class F-beta, in which recall matters `beta` times as much as precision."""
        return rates.divide(*rates.f_beta(beta).fraction(self.scoring.outcomes))

    def cost(self, costs: ArrayLike) -> float:
        """The mean cost per sample, where `costs[i][j]` is that of taking class i for class j."""
        return float(self.scoring.cost(cost_table(costs, self.spec.size, self.spec.multilabel)))

    @property
    def curves(self) -> "Curves":
        """The score histograms so far. Needs `curves=True`."""
        from cmdl.matrices.curves import Curves

        _ = self.scoring.histograms  # raises if there are none
        return Curves.holding(self.spec, self.counted)

    @property
    def predictions(self) -> Predictions:
        """Each counted sample, in data-set order. Needs `keep_predictions=True`."""
        if not self.spec.keep_predictions:
            raise CmdlError("No predictions were kept. Pass keep_predictions=True when counting.")
        return Predictions.from_kept(self.spec, self.counted.kept)

    def report(
        self,
        *,
        rates: Sequence[str] | None = None,
        digits: int = 3,
        intervals: bool = False,
        limit: int | None = None,
    ) -> Report:
        """A table of `rates` by class, and plain findings. `limit` keeps the weakest classes."""
        return Report(self.__copy__(), rates=rates, digits=digits, intervals=intervals, limit=limit)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        mine, theirs = self._comparable(), other._comparable()
        return self.classes == other.classes and all(map(np.array_equal, mine, theirs))

    @abstractmethod
    def _comparable(self) -> list[NDArray[Any]]: ...

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {self.spec.size:,} classes, {self.total:,} samples, "
            f"accuracy {self.accuracy:.3f}>"
        )
