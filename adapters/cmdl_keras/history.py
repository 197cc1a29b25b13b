"""What ties a model to its run: its weights, its settings and the callbacks around it."""

import hashlib
import math
from collections.abc import Sequence

import keras
from keras.callbacks import Callback, CSVLogger, EarlyStopping

from cmdl_keras.loops import Loop

_LARGEST_READ_WHOLE = 2**15
_CORNER = 16  # of a larger variable, a fingerprint reads this much of each axis


def fingerprint(model: keras.Model) -> str:
    """Tells one job's epoch from another's, since a Keras checkpoint can hold nothing of cmdl's.

    It reads every variable, so that it does not change when layers are frozen or unfrozen.
    """
    digest = hashlib.sha256()
    for variable in model.weights:
        value = variable.value
        if not getattr(value, "is_fully_addressable", True):  # JAX, on several processes
            value = value.addressable_data(0)
        if math.prod(variable.shape) > _LARGEST_READ_WHOLE:
            value = value[(slice(_CORNER),) * variable.ndim]
        digest.update(keras.ops.convert_to_numpy(value).tobytes())
    return digest.hexdigest()[:16]


def hyperparameters(model: keras.Model, loop: Loop) -> dict[str, object]:
    """The plain settings that Keras shows."""
    found: dict[str, object] = {"model": type(model).__name__}
    if model.built:
        found["parameters"] = model.count_params()
    if isinstance(model.loss, str | keras.losses.Loss):
        found["loss"] = getattr(model.loss, "name", model.loss)
    if loop.data is not None:
        found["batch_size"] = loop.data.data_adapter.batch_size
    found |= _optimizer_settings(getattr(model.optimizer, "inner_optimizer", model.optimizer))
    return {name: value for name, value in found.items() if value is not None}


def _optimizer_settings(optimizer: keras.Optimizer | None) -> dict[str, object]:
    if optimizer is None:
        return {}
    settings: dict[str, object] = {"optimizer": type(optimizer).__name__}
    rate = optimizer._learning_rate
    if isinstance(rate, keras.Variable):
        value = keras.ops.convert_to_numpy(rate).item()
        settings["learning_rate"] = float(f"{value:.7g}")  # as typed, and not as float32
    else:
        settings["learning_rate"] = type(rate).__name__
    for name in "momentum", "nesterov", "beta_1", "beta_2", "rho", "weight_decay", "clipnorm":
        settings[name] = getattr(optimizer, name, None)
    return settings


def kept_epoch(callbacks: Sequence[Callback]) -> int | None:
    """The epoch whose weights early stopping puts back at the end of training."""
    for callback in reversed(callbacks):
        if isinstance(callback, EarlyStopping) and callback.best_weights is not None:
            return callback.best_epoch
    return None


def keep_csv_columns(callbacks: Sequence[Callback], keys: Sequence[str]) -> None:
    """`CSVLogger` fixes its columns in the first epoch, which may have had no validation."""
    for logger in callbacks:
        if isinstance(logger, CSVLogger) and logger.keys is None:
            _pad_first_row(logger, keys)


def _pad_first_row(logger: CSVLogger, keys: Sequence[str]) -> None:
    write = logger.on_epoch_end

    def write_padded(epoch: int, logs: dict[str, object]) -> None:
        vars(logger).pop("on_epoch_end", None)
        columns = list(keys)
        if not any(key.startswith("val_") for key in logs):
            columns += [f"val_{key}" for key in logs]
        write(epoch, dict.fromkeys(columns, "NA") | logs)

    logger.on_epoch_end = write_padded
