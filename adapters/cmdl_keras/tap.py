"""Getting the labels and predictions out of a model's step.

A callback is given neither, but `compute_loss` is. So the model's `train_function` or
`test_function` is replaced by a tap: the same step, which also hands out what `compute_loss` got.

A traced step has a history. It remembers which layers were frozen, and how far its random
operations have come. Two traces would drift apart, so the tap is the model's only step function
until the next `compile()`, and it knows nothing of what any callback counts.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import keras
from keras.src.backend.common.masking import get_keras_mask

from cmdl.common.errors import CmdlError

Phase: TypeAlias = Literal["train", "test"]
Nest: TypeAlias = Any  # a backend's tensor, or lists and dicts of them
StepFunction: TypeAlias = Callable[..., Nest]

NESTED = (dict, list, tuple)
MODEL_HAS_CHANGED = "the model has changed since, as when a layer is frozen or unfrozen"

Found = TypeVar("Found")


class LossCall(NamedTuple):
    """What `compute_loss` was given on one replica."""

    y: Nest
    y_pred: Nest
    sample_weight: Nest
    masks: Nest


class Listener(Protocol):
    def take_step(self, calls: Sequence[LossCall], tap: "Tap") -> None:
        """One step has run, with one call for each of this process's replicas."""

    def skip_execution(self) -> None:
        """Data of unknown length shows its end only to an execution that then does nothing."""


class Tap(ABC):
    """Stands in for one of a model's step functions.

    Attributes:
        is_activated: For each output, whether Keras has noted that it is a sigmoid or a softmax.
    """

    _END_OF_DATA: tuple[type[Exception], ...] = (StopIteration,)

    def __init__(self, model: keras.Model, phase: Phase) -> None:
        self._model = model
        self._phase = phase
        self._original: StepFunction = getattr(model, f"{phase}_function")
        self._own_step: StepFunction = getattr(model, f"{phase}_step")
        self._listeners: dict[int, list[Listener]] = {}
        self._calls: dict[int, list[LossCall]] = {}  # by replica
        self._calls_per_step = 1
        self._has_run = False
        self._compute_loss: StepFunction | None = None
        self._spy: StepFunction | None = None
        self.is_activated: Nest = None

    @classmethod
    def of(cls, model: keras.Model, phase: Phase) -> Self:
        """The model's tap, which is put in if there is none."""
        function = vars(model)[f"{phase}_function"]
        if isinstance(function, cls):
            return function
        tap = cls(model, phase)
        vars(model)[f"{phase}_function"] = tap
        return tap

    def listen(self, frame_id: int, listener: Listener) -> None:
        """Report the next call from this frame. Other callbacks may run steps of their own."""
        self._listeners.setdefault(frame_id, []).append(listener)

    def __call__(self, *arguments: Nest) -> Nest:
        listeners = self._listeners.pop(id(sys._getframe(1)), [])
        try:
            outputs = self._execute(listeners, *arguments)
        except self._END_OF_DATA:
            for listener in listeners:
                listener.skip_execution()
            raise
        except BaseException:
            if not self._has_run:
                vars(self._model)[f"{self._phase}_function"] = self._original
            raise
        self._has_run = True
        return outputs

    @abstractmethod
    def _execute(self, listeners: Sequence[Listener], *arguments: Nest) -> Nest:
        """Do what the original function does, and `_report` each step."""

    def _spying(self) -> "Shadowed":
        """A block in which `_watch` can see the calls of `compute_loss`."""
        if self._compute_loss != self._model.compute_loss:
            self._compute_loss = self._model.compute_loss
            self._spy = _loss_spy(self._compute_loss, self._calls, self._replica)
        return Shadowed(self._model, compute_loss=self._spy)

    @staticmethod
    def _replica() -> int:
        """Tells apart the replicas whose steps are under way at once."""
        return 0

    def _watch(self, step: StepFunction, *arguments: Nest) -> tuple[Nest, LossCall | None]:
        """What a step returns, and its call of `compute_loss` if it made exactly one."""
        replica = self._replica()
        self._calls[replica] = []
        try:
            outputs = step(*arguments)
        finally:
            calls = self._calls.pop(replica, [])
        self._calls_per_step = len(calls)
        if len(calls) != 1:
            return outputs, None
        if self.is_activated is None:
            self.is_activated = _map_outputs(_has_logits, calls[0].y_pred)
        return outputs, calls[0]

    def _report(self, listeners: Sequence[Listener], calls: Sequence[LossCall | None]) -> None:
        made = [call for call in calls if call is not None]
        if listeners and not made:
            raise CmdlError(
                f"This model's step calls compute_loss {self._calls_per_step} times, but cmdl "
                "needs exactly one call of self.compute_loss(x, y, y_pred) to see the labels and "
                "predictions. Work out any other loss without that method."
            )
        for listener in listeners:
            listener.take_step(made, self)

    def _build(self, step: StepFunction, **settings: object) -> StepFunction:
        """The function that Keras would build if `step` and these settings were the model's."""
        replacements = {f"{self._phase}_step": step, f"{self._phase}_function": None}
        with Shadowed(self._model, **replacements, **settings):
            getattr(self._model, f"make_{self._phase}_function")(force=True)
            return getattr(self._model, f"{self._phase}_function")

    def _stale_trace_error(self, cause: str) -> CmdlError:
        return CmdlError(
            f"This model's {self._phase}_step was traced before cmdl was there, and {cause}. "
            "Counting needs a new trace, which would change the results. Call model.compile() "
            "again, or give the model's first fit() or evaluate() the callback too."
        )


class Shadowed:
    """Gives a model other attributes inside a block, without Keras tracking them."""

    def __init__(self, model: keras.Model, **values: object) -> None:
        self._attributes = vars(model)
        self._values = values
        self._before: dict[str, object] = {}

    def __enter__(self) -> None:
        for name in self._values:
            if name in self._attributes:
                self._before[name] = self._attributes[name]
        self._attributes.update(self._values)

    def __exit__(self, *exception: object) -> None:
        for name in self._values:
            del self._attributes[name]
        self._attributes.update(self._before)


def _loss_spy(
    compute_loss: StepFunction, calls: dict[int, list[LossCall]], replica: Callable[[], int]
) -> StepFunction:
    def spy(*args: Nest, **kwargs: Nest) -> Nest:
        given = dict(zip(("x", "y", "y_pred", "sample_weight"), args, strict=False), **kwargs)
        y_pred = given.get("y_pred")
        masks = _map_outputs(get_keras_mask, y_pred)
        call = LossCall(given.get("y"), y_pred, given.get("sample_weight"), masks)
        calls.get(replica(), []).append(call)
        return compute_loss(*args, **kwargs)

    return spy


def _map_outputs(function: Callable[[Nest], object], outputs: Nest) -> Nest:
    if isinstance(outputs, NESTED):
        return keras.tree.map_structure(function, outputs)
    return function(outputs)


def _has_logits(output: Nest) -> bool:
    return hasattr(output, "_keras_logits")


def enclosed(function: object, kind: type[Found], depth: int = 4) -> Iterator[Found]:
    """The compiled functions inside one of Keras's step functions, which holds them in closures."""
    if isinstance(function, kind):
        yield function
    elif isinstance(function, FunctionType) and depth:
        for cell in function.__closure__ or ():
            yield from enclosed(cell.cell_contents, kind, depth - 1)
