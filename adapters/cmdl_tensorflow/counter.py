"""Counting inside a custom TensorFlow loop."""

from typing import Generic, Literal, TypeVar, Unpack, cast, overload

import tensorflow as tf
from numpy.typing import ArrayLike

from cmdl.common.names import ClassSpec, Name
from cmdl.counting import faults
from cmdl.counting.layout import Batch, read_layout
from cmdl.counting.loops import check_weighted, make_loop_spec
from cmdl.counting.rules import locate
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.matrices.multilabel import MultilabelConfusionMatrix, as_matrix
from cmdl.tables.options import Options
from cmdl_tensorflow.ops import TENSORFLOW
from cmdl_tensorflow.ragged import dense_batch
from cmdl_tensorflow.tables import Tables

Matrix = TypeVar("Matrix", ConfusionMatrix, MultilabelConfusionMatrix)


class ConfusionCounter(Generic[Matrix]):
    """A confusion matrix in TensorFlow variables, to update inside `tf.function`.

    It counts on the device, with or without XLA. Under a strategy, make it in the strategy's scope.

    Args:
        classes: How many classes there are, or their names. Labels are positions among them.
        multilabel: Count each label as a yes or a no.
        weighted: Hold sums of `sample_weight` instead of whole counts.
        **options: See `cmdl.Options`. The state has a fixed size, so `keep_predictions`,
            `per_input` and `scheme` are refused.

    Example:
        >>> import tensorflow as tf
        >>> from cmdl.tensorflow import ConfusionCounter
        >>> counter = ConfusionCounter(3)
        >>> step = tf.function(lambda y, scores: counter.update(y, scores), autograph=False)
        >>> step(tf.constant([0, 1, 1]), tf.eye(3))
        >>> counter.matrix().counts.tolist()
        [[1, 0, 0], [0, 1, 1], [0, 0, 0]]
    """

    @overload
    def __init__(
        self: "ConfusionCounter[ConfusionMatrix]",
        classes: ClassSpec,
        *,
        multilabel: Literal[False] = False,
        weighted: bool = False,
        **options: Unpack[Options],
    ) -> None: ...

    @overload
    def __init__(
        self: "ConfusionCounter[MultilabelConfusionMatrix]",
        classes: ClassSpec,
        *,
        multilabel: Literal[True],
        weighted: bool = False,
        **options: Unpack[Options],
    ) -> None: ...

    def __init__(
        self,
        classes: ClassSpec,
        *,
        multilabel: bool = False,
        weighted: bool = False,
        **options: Unpack[Options],
    ) -> None:
        self._spec = make_loop_spec(classes, options, multilabel)
        self._weighted = weighted
        self._tables = Tables(self._spec, weighted)

    @property
    def classes(self) -> tuple[Name, ...]:
        """The class names, in label order."""
        return self._spec.classes

    @tf.autograph.experimental.do_not_convert
    def update(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        mask: ArrayLike | None = None,
    ) -> None:
        """Count a batch. Bad labels raise only in `matrix`, as a device cannot raise.

        Args:
            y_true: Labels, or one-hot rows. Like the other arguments, it may be ragged.
            y_pred: Labels, or scores with the class axis last.
            sample_weight: One weight for each sample or input. It needs `weighted=True`.
            mask: False for the samples to leave out, such as those that pad a last batch.

        Raises:
            CmdlError: If the shapes or types do not fit the classes.
        """
        check_weighted(self._weighted, sample_weight)
        batch = dense_batch(Batch(y_true, y_pred, sample_weight, mask))
        layout = read_layout(TENSORFLOW, self._spec, batch)
        located = locate(TENSORFLOW, self._spec, layout, batch, self._tables.next_sample())
        self._tables.add(located.additions, located.rows)

    def matrix(self) -> Matrix:
        """Read the counts, summed over replicas. Every worker must call this.

        Returns:
            A `cmdl.ConfusionMatrix`, or a `cmdl.MultilabelConfusionMatrix`.

        Raises:
            CmdlError: If any batch held a bad label, score or weight.
        """
        return cast(Matrix, as_matrix(faults.checked(self._tables.read())))

    def reset(self) -> None:
        """Start again from zero. Call it outside `tf.function`."""
        self._tables.reset()
