"""Settling how an output is counted, which takes the compiled model and its first scores."""

import keras

from cmdl.common.errors import CmdlError
from cmdl.counting.layout import Batch
from cmdl.counting.ops import Array
from cmdl_keras.backend import Backend
from cmdl_keras.counters import Counter
from cmdl_keras.meaning import last_layer_squashes
from cmdl_keras.outputs import Output
from cmdl_keras.reading import Reading, Request
from cmdl_keras.tap import Tap


class OutputReader:
    """Belongs to one model. It keeps counters between passes, so that nothing compiles again."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self._logit_check = LogitCheck()
        self._has_doubts = False
        self._idle_counter: Counter | None = None

    def counter(self, backend: Backend, tap: Tap, first: Batch) -> Counter:
        """An empty counter, for a pass that starts with this batch."""
        reading = self._reading(backend, tap, first)
        self._has_doubts = reading.may_be_squashed and not self._logit_check.is_settled
        idle, self._idle_counter = self._idle_counter, None
        if idle is not None and idle.reading == reading:
            return idle
        return backend.make_counter(reading)

    def watch(self, scores: Array) -> None:
        if self._has_doubts:
            self._logit_check.watch(scores)

    def conclude(self, backend: Backend, drained: Counter) -> None:
        self._idle_counter = drained
        if self._has_doubts:
            self._logit_check.conclude(backend)
            self._has_doubts = not self._logit_check.is_settled

    def _reading(self, backend: Backend, tap: Tap, first: Batch) -> Reading:
        model = backend.model
        is_activated = Output.of(model, self.request.output).pick(tap.is_activated)
        reading = self.request.reading(model, is_activated=is_activated)
        if not reading.may_be_squashed or self._logit_check.is_settled:
            return reading
        # Two signs that agree. Should a later score be no probability, that is still an error.
        if last_layer_squashes(model) and not _leaves_unit_interval(first.pred):
            return self.request.reading(model, is_activated=True)
        return reading


class LogitCheck:
    """Looks at an output's scores until one of them cannot be a probability."""

    def __init__(self) -> None:
        self.is_settled = False
        self._has_logit = False
        self._has_probability = False

    def watch(self, scores: Array) -> None:
        if self._has_logit:
            return
        self._has_logit = _leaves_unit_interval(scores)
        self._has_probability |= bool(keras.ops.any(scores > 0))  # and not only 0 or NaN

    def conclude(self, backend: Backend) -> None:
        """At the end of a pass, on every process."""
        self.is_settled = backend.on_any_process(self._has_logit)
        if not self.is_settled and backend.on_any_process(self._has_probability):
            raise CmdlError(
                "The loss takes the model's scores for logits, but all of them lie between 0 and "
                "1. If the model ends in a sigmoid or a softmax, give the callback "
                "from_logits=False. If not, give it from_logits=True."
            )


def _leaves_unit_interval(scores: Array) -> bool:
    """This waits for the device. Logits answer it in their first batch, as a rule."""
    return bool(keras.ops.any((scores < 0) | (scores > 1)))
