"""What each Keras backend supplies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Self

import keras

from cmdl.common import limits
from cmdl.counting.counts import Counts
from cmdl.tables.spec import Spec
from cmdl_keras.internals import Loop, LossCall
from cmdl_keras.outputs import Output

USE_TORCH = "Use Keras's torch backend, which holds only the cells that occur."


class Counter(ABC):
    """One callback's counts on the device."""

    def __init__(self, model: Any, spec: Spec, output: Output) -> None:
        self.spec, self.output = spec, output
        self._kept_count = 0

    def begin(self, loop: Loop) -> None:  # noqa: B027
        """The steps that follow come from this loop."""

    @abstractmethod
    def drain(self) -> tuple[Counts, int]:
        """The counts over all replicas and this replica's number of steps. Both start again."""

    @classmethod
    @abstractmethod
    def counting_function(
        cls, model: Any, phase: str, original: Any, counters: Sequence[Self]
    ) -> tuple[Callable[..., Any], Callable[[LossCall], None]]:
        """A stand-in for the step function that feeds the counters, and where loss calls go."""

    def _note_kept(self, count: int) -> None:
        self._kept_count += count
        limits.check_kept(self._kept_count)


def counter_type() -> type[Counter]:
    return import_module(f"cmdl_keras.on_{keras.backend.backend()}").BackendCounter
