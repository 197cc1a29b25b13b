"""What the single-label and the multilabel matrix share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from cmdl.matrices.display import Displayed
from cmdl.matrices.pages import Paged
from cmdl.matrices.scored import Scored
from cmdl.tables.arrays import Values
from cmdl.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BaseMatrix(Scored, Displayed, Paged, ABC):
    """Either kind of confusion matrix. Two are equal if their classes and counts are."""

    def update(
        self,
        y_true: object,
        y_pred: object,
        sample_weight: object = None,
        *,
        ids: object = None,
        clusters: object = None,
        slices: object = None,
    ) -> None:
        """Count a batch.

        Every argument may be a list, a NumPy array, a column or frame of pandas, polars or Arrow,
        or any framework's tensor. An input is an entry of the first axis: a row, an image or a
        sentence. Give `ids`, `clusters` and `slices` with every batch or with none.

        Args:
            y_true: Class names, positions among the classes, or one-hot rows. In multilabel, rows
                of 0 and 1, or a list of labels for each sample.
            y_pred: The same, or a score for each class. With two classes or in multilabel, one
                score can stand for a yes, given `from_logits`.
            sample_weight: One weight for each sample or input. Zero leaves a sample out.
            ids: What each input is called. `keep_predictions` keeps them, and two runs are paired
                by them. Inputs that share an id are one cluster.
            clusters: For each input, the patient, speaker or document that it comes from.
                Intervals and tests allow for a cluster's inputs going wrong together.
            slices: Columns that put each input in a subgroup, as a dict or a frame. See `by`.

        Raises:
            CmdlError: For bad input. The counts then stay as they were.

        Example:
            >>> import cmdl
            >>> cm = cmdl.ConfusionMatrix(["cat", "dog"])
            >>> cm.update(["cat", "dog"], ["cat", "cat"], slices={"light": ["day", "night"]})
            >>> cm.accuracy
            0.5
        """
        self._count(y_true, y_pred, sample_weight, ids, clusters, slices)

    @property
    @abstractmethod
    def counts(self) -> Values:
        """The full table: int64, or float64 with weights."""

    @abstractmethod
    def plot(self) -> "Figure":
        """A heatmap."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        mine, theirs = self.result, other.result
        if mine.spec.classes != theirs.spec.classes or mine.spec.task is not theirs.spec.task:
            return False
        names = mine.spec.task.table_shapes(mine.spec.size)
        return all(_are_equal(mine.tables[name], theirs.tables[name]) for name in names)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {self.result.spec.size:,} classes, {self.total:,} samples, "
            f"accuracy {self.accuracy:.3f}>"
        )


def _are_equal(first: Table, second: Table) -> bool:
    same_cells = np.array_equal(first.coordinates, second.coordinates)
    return same_cells and np.array_equal(first.values, second.values)
