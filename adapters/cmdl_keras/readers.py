"""Settling how an output is read, which takes the compiled model and its scores."""

import keras

from cmdl.common.errors import CmdlError
from cmdl.counting.ops import Array
from cmdl.tables.spec import Spec
from cmdl_keras.backend import Backend
from cmdl_keras.meaning import last_layer_squashes
from cmdl_keras.outputs import Output
from cmdl_keras.reading import Reading, Request
from cmdl_keras.tap import Tap


class OutputReader:
    """Belongs to one model. Where only its loss says "logits", the scores must bear that out."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self._are_logits = False  # as all processes have agreed
        self._has_seen_logit = False
        self._has_seen_probability = False

    def reading(self, model: keras.Model, tap: Tap, first_scores: Array) -> Reading:
        """How to count a pass that starts with these scores."""
        is_activated = Output.of(model, self.request.output).pick(tap.is_activated)
        reading = self.request.reading(model, is_activated=is_activated)
        if not reading.may_be_squashed or self._are_logits:
            return reading
        if _only_the_winner_counts(reading.spec, first_scores):
            return reading._replace(may_be_squashed=False)
        # Two signs that agree. Should a later score be no probability, that is still an error.
        if last_layer_squashes(model) and not _leave_unit_interval(first_scores):
            return self.request.reading(model, is_activated=True)
        return reading

    def watch(self, reading: Reading, scores: Array) -> None:
        """Look at the scores until one of them cannot be a probability."""
        if reading.may_be_squashed and not (self._has_seen_logit or self._are_logits):
            self._has_seen_logit = _leave_unit_interval(scores)
            self._has_seen_probability |= bool(keras.ops.any(scores > 0))  # not only 0 or NaN

    def conclude(self, reading: Reading, backend: Backend) -> None:
        """At the end of a pass, on every process."""
        if not reading.may_be_squashed or self._are_logits:
            return
        self._are_logits = backend.on_any_process(self._has_seen_logit)
        if not self._are_logits and backend.on_any_process(self._has_seen_probability):
            raise CmdlError(
                "The loss takes the model's scores for logits, but all of them lie between 0 and "
                "1. If the model ends in a sigmoid or a softmax, give the callback "
                "from_logits=False. If not, give it from_logits=True."
            )


def _only_the_winner_counts(spec: Spec, scores: Array) -> bool:
    """The higher of two classes' scores is the same on either scale."""
    axis = -1 if spec.class_axis is None else spec.class_axis
    has_two_scores = spec.binary and len(scores.shape) > 1 and scores.shape[axis] == 2
    return has_two_scores and spec.threshold == 0.5 and not (spec.curves or spec.keep_predictions)


def _leave_unit_interval(scores: Array) -> bool:
    """This waits for the device. Logits show themselves in their first batch, as a rule."""
    return bool(keras.ops.any((scores < 0) | (scores > 1)))
