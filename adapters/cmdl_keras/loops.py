"""The call of `fit` or `evaluate` that is running a hook, which Keras does not pass to it."""

import sys
from collections.abc import Callable
from types import FrameType

import keras
from keras.callbacks import Callback, CallbackList
from keras.src.trainers.epoch_iterator import EpochIterator

from cmdl.common.errors import CmdlError

UNSUPPORTED = (
    f"cmdl's callback needs Keras's own fit() or evaluate(), and may not support Keras "
    f"{keras.__version__}. In a custom loop, use cmdl.ConfusionMatrix, or the counter or metric "
    "for your backend."
)


class Loop:
    """Found on the stack, so make one inside a hook.

    Args:
        reads_data: Whether to find out what the loop runs over. Reading a frame's variables
            changes the order in which they are freed, and then tf.data often stalls at the end of
            `evaluate`. So they are read only where they are needed.
    """

    def __init__(self, *, reads_data: bool) -> None:
        self._callback_list, frame = _find_loop()
        self.frame_id = id(frame)
        variables = frame.f_locals if reads_data else {}
        self.validates = variables.get("validation_data") is not None
        self.validation_x: object = variables.get("val_x")
        self.data: EpochIterator | None = variables.get("epoch_iterator")

    @property
    def callbacks(self) -> list[Callback]:
        return self._callback_list.callbacks

    def has_callbacks_of(self, other: "Loop") -> bool:
        """`fit` hands its own list of callbacks to its validation."""
        return self._callback_list is other._callback_list

    def sort_callbacks(self, key: Callable[[Callback], bool]) -> None:
        self._callback_list.callbacks = sorted(self.callbacks, key=key)

    def drop_repeats_of(self, callback: Callback) -> None:
        others = [each for each in self.callbacks if each is not callback]
        if len(others) < len(self.callbacks):
            others.insert(self.callbacks.index(callback), callback)
            self._callback_list.callbacks = others


def _find_loop() -> tuple[CallbackList, FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None and not _is_hook_of_list(frame):
        frame = frame.f_back
    if frame is None:
        raise CmdlError(UNSUPPORTED)
    callback_list = frame.f_locals["self"]
    while frame is not None and _is_hook_of_list(frame):
        frame = frame.f_back
    if frame is None:
        raise CmdlError(UNSUPPORTED)
    return callback_list, frame


def _is_hook_of_list(frame: FrameType) -> bool:
    is_hook = frame.f_code.co_name.startswith("on_")
    return is_hook and isinstance(frame.f_locals.get("self"), CallbackList)
