"""The hyperparameters that a Trainer shows, and its trackers."""

from dataclasses import MISSING, fields

from transformers import Trainer

from cmdl.common.errors import survive
from cmdl.runs.trackers import MLflow, TensorBoard, Tracker, WandB

_PLAIN = (bool, int, float, str, list, dict)
_ALWAYS = ("learning_rate", "per_device_train_batch_size", "num_train_epochs", "seed")
# Where a job writes and how it reports say nothing of its model, and would set every run apart.
_BOOKKEEPING = (
    "output_dir", "run_name", "project", "report_to", "resume_from_checkpoint", "local_rank",
    "disable_tqdm", "log_", "logging_", "save_", "hub_", "push_to_hub", "trackio_", "do_", "debug",
    "overwrite_output_dir", "accelerator_config", "fsdp_config",
)  # fmt: skip


def hyperparameters(trainer: Trainer) -> dict[str, object]:
    """The model's name, and the training arguments that are not at their defaults."""
    config = getattr(trainer.model, "config", None)
    found: dict[str, object] = {
        "model": getattr(config, "name_or_path", "") or type(trainer.model).__name__
    }
    for field in fields(trainer.args):
        if field.name.startswith(("_", *_BOOKKEEPING)):
            continue
        value = getattr(trainer.args, field.name, field.default)
        default = field.default if field.default_factory is MISSING else field.default_factory()
        is_default = value is default or (isinstance(value, _PLAIN) and value == default)
        if field.name in _ALWAYS or not is_default:
            found[field.name] = value
    return found | dict(trainer.state.trial_params or {})


def trackers_of(trainer: Trainer) -> dict[object, Tracker]:
    """Trackers for the pictures and reports, by where they write. The Trainer sends the scores."""
    trackers: dict[object, Tracker] = {}
    if not trainer.is_world_process_zero():
        return trackers
    for callback in trainer.callback_handler.callbacks:
        kinds = {kind.__name__ for kind in type(callback).__mro__}
        with survive(f"reach {type(callback).__name__}"):
            if "TensorBoardCallback" in kinds and callback.tb_writer is not None:
                trackers[callback.tb_writer] = TensorBoard(writer=callback.tb_writer)
            elif "MLflowCallback" in kinds and callback._ml_flow.active_run() is not None:
                trackers["mlflow"] = MLflow()
            elif "WandbCallback" in kinds and callback._wandb.run is not None:
                trackers["wandb"] = WandB()
    for tracker in trackers.values():
        tracker.takes_scores = False
    return trackers
