"""Counting inside a custom TensorFlow loop."""

from typing import Any, Unpack

import tensorflow as tf

from cmdl.common.names import ClassSpec
from cmdl.counting.layout import Batch
from cmdl.tables.spec import Options, check_weighted, make_loop_spec
from cmdl.runs.recorder import checked_matrix
from cmdl_tensorflow.ops import locate_tensors
from cmdl_tensorflow.tables import Tables


class ConfusionCounter:
    """Counts in variables, to update inside `tf.function`. Make it in the strategy's scope.

    counter = ConfusionCounter(10)

    @tf.function
    def step(x, y):
        counter.update(y, model(x))
    """

    def __init__(
        self,
        classes: ClassSpec,
        *,
        multilabel: bool = False,
        weighted: bool = False,
        **options: Unpack[Options],
    ) -> None:
        self.spec, self._weighted = make_loop_spec(classes, options, multilabel), weighted
        self._tables = Tables(self.spec, weighted)

    @tf.autograph.experimental.do_not_convert
    def update(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None, *, mask: Any = None
    ) -> None:
        """Count a batch. Where `mask` is false, samples are left out."""
        check_weighted(self._weighted, sample_weight)
        batch = Batch(y_true, y_pred, sample_weight, mask)
        self._tables.add(locate_tensors(self.spec, batch).additions)

    def matrix(self) -> Any:
        """A core matrix of the counts, summed over replicas. Every worker must call it."""
        return checked_matrix(self.spec, self._tables.read())

    def reset(self) -> None:
        self._tables.reset(self._tables.read())
