"""From what the user asked for, and what `compute_loss` got, to a batch that can be counted."""

from typing import NamedTuple

import keras

from cmdl.common.names import ClassSpec, class_names
from cmdl.counting.layout import Batch
from cmdl.counting.ops import Array, Ops
from cmdl.tables.options import Options, make_spec
from cmdl.tables.spec import Spec
from cmdl_keras.meaning import read_meaning
from cmdl_keras.outputs import Output


class Reading(NamedTuple):
    """How one output of one model is counted. `Meaning` explains the last two fields."""

    spec: Spec
    weighted: bool
    has_signed_labels: bool
    may_be_squashed: bool

    def adjusted(self, ops: Ops, batch: Batch) -> Batch:
        """The batch with plain labels, and with weights that are not counted turned into a mask."""
        truth, pred, weight, mask = batch
        if self.has_signed_labels:
            truth = ops.mark(truth, ops.real(truth) == -1, 0)
        if weight is None or self.weighted:
            return Batch(truth, pred, weight, mask)
        if mask is None:
            return Batch(truth, pred, None, weight)
        return Batch(truth, pred, None, _both(ops.real(weight) != 0, ops.real(mask) != 0))


class Request:
    """The user's classes and options, which a model has yet to complete.

    Attributes:
        provisional_spec: The same but for `from_logits`, so that bad options fail at once.
    """

    def __init__(
        self,
        classes: ClassSpec,
        options: Options,
        output: str | int | None,
        *,
        multilabel: bool,
        weighted: bool,
    ) -> None:
        self.output = output
        self._classes = class_names(classes)
        self._options = options
        self._multilabel = multilabel
        self._weighted = weighted
        provisional = options.copy()
        provisional["from_logits"] = options.get("from_logits") or False
        self.provisional_spec = make_spec(self._classes, provisional, multilabel=multilabel)

    def reading(self, model: keras.Model, *, is_activated: bool) -> Reading:
        spec = self.provisional_spec.for_batches
        meaning = read_meaning(
            model,
            Output.of(model, self.output),
            self._options,
            needs_scale=spec.answers == 2 or spec.curves or spec.keep_predictions,
            is_activated=is_activated,
        )
        spec = make_spec(self._classes, meaning.options, multilabel=self._multilabel)
        return Reading(spec, self._weighted, meaning.has_signed_labels, meaning.may_be_squashed)


def _both(first: Array, second: Array) -> Array:
    """Two masks that each cover the leading axes of the samples."""
    shorter, longer = sorted((first, second), key=lambda mask: len(mask.shape))
    for _ in range(len(longer.shape) - len(shorter.shape)):
        shorter = shorter[..., None]
    return shorter & longer
