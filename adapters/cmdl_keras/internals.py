"""Everything that cmdl assumes about Keras beyond its documentation.

A callback is given neither labels nor predictions, but `compute_loss` is. So for the length of one
step, the model's `test_function` or `train_function` gives way to a copy that also counts. Between
steps the model holds nothing of ours. If any of this stops being true, the checks on the number
of calls and of steps raise an error.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NamedTuple

import keras
from keras.src.backend.common.masking import get_keras_mask

from cmdl.common.errors import CmdlError

UNSUPPORTED = (
    f"cmdl's callback needs Keras's own fit() or evaluate(), and may not support Keras "
    f"{keras.__version__}. In a custom loop, use cmdl.ConfusionMatrix, or the counter or metric "
    "for your backend."
)


class Loop:
    """The call of `fit` or `evaluate` that is running the present hook."""

    def __init__(self) -> None:
        frame: FrameType | None = sys._getframe()
        while frame and not _is_callback_list(frame):
            frame = frame.f_back
        self.callbacks: Any = frame and frame.f_locals["self"]
        while frame and _is_callback_list(frame):
            frame = frame.f_back
        if frame is None:
            raise CmdlError(UNSUPPORTED)
        self.frame_id = id(frame)
        self.ran_dry = False
        # Reading a frame's variables changes the order in which they are freed, and then tf.data
        # often stalls at the end of `evaluate`. So they are read only where they are needed.
        is_needed = frame.f_code.co_name != "evaluate" or keras.backend.backend() == "torch"
        variables = frame.f_locals if is_needed else {}
        self.validates = variables.get("validation_data") is not None
        self._iterator: Any = variables.get("epoch_iterator")

    @property
    def data_loader(self) -> Any:
        """The torch loader, as Keras has sharded it."""
        return getattr(self._iterator.data_adapter, "_dataloader", None)

    @property
    def shards_by_batch(self) -> bool:
        return bool(getattr(keras.distribution.distribution(), "auto_shard_dataset", False))

    @property
    def batch_index(self) -> int:
        """The place in the loader of the first batch of the step at hand."""
        return self._iterator._steps_seen - self._iterator.steps_per_execution

    def sort_callbacks(self, key: Callable[[Any], bool]) -> None:
        self.callbacks.callbacks = sorted(self.callbacks.callbacks, key=key)


def _is_callback_list(frame: FrameType) -> bool:
    in_hook = frame.f_code.co_name.startswith("on_")
    return in_hook and isinstance(frame.f_locals.get("self"), keras.callbacks.CallbackList)


class LossCall(NamedTuple):
    y: Any
    y_pred: Any
    sample_weight: Any
    masks: Any


def loss_spy(model: Any, report: Callable[[LossCall], None]) -> Callable[..., Any]:
    compute_loss = model.compute_loss

    def spy(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(("x", "y", "y_pred", "sample_weight"), args, strict=False), **kwargs)
        y_pred = given.get("y_pred")
        nested = isinstance(y_pred, dict | list | tuple)
        masks = (
            keras.tree.map_structure(get_keras_mask, y_pred) if nested else get_keras_mask(y_pred)
        )
        report(LossCall(given.get("y"), y_pred, given.get("sample_weight"), masks))
        return compute_loss(*args, **kwargs)

    return spy


def only_call(calls: list[LossCall]) -> LossCall:
    if len(calls) != 1:
        raise CmdlError(
            f"This model's step calls compute_loss {len(calls)} times, but cmdl needs exactly one "
            "call of self.compute_loss(x, y, y_pred) to see the labels and predictions. Work out "
            "any other loss without that method."
        )
    return calls.pop()


class OneStep:
    """Takes the place of the model's step function until the loop has called it once."""

    def __init__(self, model: Any, phase: str) -> None:
        self._slots, self._name = vars(model), f"{phase}_function"
        self._armed: Any = None
        self._failed = False
        self.original = self._slots[self._name]
        if isinstance(self.original, OneStep):  # left by an exception in another callback
            self.original = self.original.original

    def is_current(self) -> bool:
        """False once `compile()` has replaced the function, or a step has failed."""
        return self._slots[self._name] is self.original and not self._failed

    def arm(self, loop: Loop, counted: Callable[..., Any], spy: Callable[..., Any]) -> None:
        self._armed = loop, counted, spy
        loop.ran_dry = False
        self._slots[self._name] = self

    def __call__(self, *args: Any) -> Any:
        loop, counted, spy = self._armed
        if id(sys._getframe(1)) != loop.frame_id:  # another callback is evaluating something else
            return self.original(*args)
        slots = self._slots
        slots[self._name], self._armed = self.original, None  # and lets go of the loop's data
        own_loss = slots.get("compute_loss")
        slots["compute_loss"] = spy
        try:
            return counted(*args)
        except StopIteration:
            loop.ran_dry = True
            raise
        except Exception:
            self._failed = True
            raise
        finally:
            del slots["compute_loss"]
            if own_loss is not None:
                slots["compute_loss"] = own_loss


def second_function(model: Any, phase: str, step: Callable[..., Any], jit: bool) -> Any:
    """What Keras would build if `step` were the model's own."""
    with _shadowed(
        model, **{f"{phase}_step": step, f"{phase}_function": None, "_jit_compile": jit}
    ):
        getattr(model, f"make_{phase}_function")(force=True)
        return getattr(model, f"{phase}_function")


def runs_one_traced_test_step(model: Any) -> bool:
    """Whether the model's `test_function` does nothing but fetch a batch and run `test_step`."""
    is_stock = type(model).make_test_function is keras.Model.make_test_function
    return is_stock and model.steps_per_execution == 1 and not model.run_eagerly


@contextmanager
def _shadowed(model: Any, **values: Any) -> Iterator[None]:
    slots = vars(model)
    before = {name: slots[name] for name in values if name in slots}
    slots.update(values)
    try:
        yield
    finally:
        for name in values:
            del slots[name]
        slots.update(before)


def with_passenger(state: Any, passenger: Any) -> Any:
    """JAX threads only its state through a step, so ours rides with a metric's variable."""
    *weights, metrics = state
    if not metrics:
        raise CmdlError("On JAX, cmdl needs model.metrics to hold a metric, such as the loss.")
    return (*weights, [(metrics[0], passenger), *metrics[1:]])


def without_passenger(state: Any) -> tuple[Any, Any]:
    *weights, ((first, passenger), *metrics) = state
    return (*weights, [first, *metrics]), passenger


def restore_jax_state(model: Any, state: Any) -> None:
    """JAX takes the variables off the model for a step, and an exception leaves them off."""
    groups = [model.trainable_variables, model.non_trainable_variables, model.metrics_variables]
    if len(state) == 4:
        groups.insert(2, model.optimizer.variables)
    for variables, values in zip(groups, state, strict=True):
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)
    model._jax_state = None


def loss_settings(loss: Any) -> dict[str, Any]:
    """A built-in loss's `get_config()` would import TensorFlow, on any backend."""
    if hasattr(loss, "_fn_kwargs"):
        return dict(loss._fn_kwargs)
    return loss.get_config() if isinstance(loss, keras.losses.Loss) else {}


def last_activation(model: Any, pick: Callable[[Any], Any]) -> str | None:
    """The name of the activation that makes an output, where the model's graph shows it."""
    outputs = getattr(getattr(model, "_functional", model), "_outputs_struct", None)
    history = getattr(pick(outputs), "_keras_history", None)
    if history is None:
        return None
    if isinstance(history.operation, keras.Model):
        return last_activation(
            history.operation,
            lambda each: (
                keras.tree.flatten(each)[history.tensor_index] if each is not None else None
            ),
        )
    activation = getattr(history.operation, "activation", type(history.operation))
    return getattr(activation, "__name__", "").lower()


def logits_behind(output: Any) -> Any:
    """What went into an output's sigmoid or softmax, where Keras noted it. Else the output."""
    return getattr(output, "_keras_logits", output)


def keep_csv_columns(callbacks: list[Any], keys: list[str]) -> None:
    """`CSVLogger` fixes its columns in the first epoch, which may have had no validation."""
    for logger in callbacks:
        if isinstance(logger, keras.callbacks.CSVLogger) and logger.keys is None:
            _pad_first_row(logger, keys)


def _pad_first_row(logger: Any, keys: list[str]) -> None:
    write = logger.on_epoch_end

    def write_padded(epoch: int, logs: dict[str, Any]) -> None:
        vars(logger).pop("on_epoch_end", None)
        usual = [] if any(key.startswith("val_") for key in logs) else [f"val_{k}" for k in logs]
        write(epoch, dict.fromkeys([*usual, *keys], "NA") | logs)

    logger.on_epoch_end = write_padded
