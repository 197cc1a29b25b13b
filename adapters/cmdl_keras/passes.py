"""One pass over a data set, with each step counted exactly once."""

from collections.abc import Sequence
from typing import Any

from cmdl.counting.counts import NOTHING, Counts, merge
from cmdl.common.errors import CmdlError
from cmdl_keras import internals
from cmdl_keras.counter import Counter
from cmdl_keras.internals import Loop, OneStep


class Tap:
    """The counting copy of a model's step function, which several callbacks share."""

    def __init__(self, model: Any, phase: str, counters: Sequence[Counter]) -> None:
        self.counters = list(counters)
        self.one_step = OneStep(model, phase)
        self._function, report = type(counters[0]).counting_function(
            model, phase, self.one_step.original, counters
        )
        self._spy = internals.loss_spy(model, report)

    def arm(self, loop: Loop) -> None:
        self.one_step.arm(loop, self._function, self._spy)


class Pass:
    """Holds on the host what the counter had when another pass needed it."""

    def __init__(
        self, loop: Loop, counter: Counter, members: list[Any], steps_per_execution: int
    ) -> None:
        self.loop, self.counter = loop, counter
        self.members = members  # the callbacks that count this pass
        self.executions = 0  # begun by Keras
        self._steps_per_execution = steps_per_execution
        self._counts, self._steps = NOTHING, 0

    def drain(self) -> None:
        counts, steps = self.counter.drain()
        self._counts, self._steps = merge([self._counts, counts]), self._steps + steps

    def result(self) -> Counts:
        each = self._steps_per_execution
        # Data of unknown length shows its end only to an execution that then does nothing.
        ran = self.executions - self.loop.ran_dry
        if not (ran - 1) * each < self._steps <= ran * each:
            raise CmdlError(
                f"Keras began {self.executions} executions of {each} steps, but {self._steps} "
                f"steps were counted. {internals.UNSUPPORTED}"
            )
        return self._counts
