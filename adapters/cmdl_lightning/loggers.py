"""Getting scores to a trainer's monitors and loggers."""

import torch

from cmdl.common.errors import survive
from cmdl.runs.trackers import MLflow, TensorBoard, Tracker, WandB
from cmdl_lightning.base import LightningModule, Trainer


def trackers_for(trainer: Trainer) -> list[Tracker]:
    if not trainer.is_global_zero:
        return []
    trackers: list[Tracker] = []
    for logger in trainer.loggers:
        kinds = {kind.__name__ for kind in type(logger).__mro__}  # under either import name
        with survive(f"reach {type(logger).__name__}"):
            if "TensorBoardLogger" in kinds:
                # A second event file would hide the first from whoever reads along.
                trackers.append(TensorBoard(writer=logger.experiment))
            elif "MLFlowLogger" in kinds:
                trackers.append(MLflow(logger.run_id, logger.experiment))
            elif "WandbLogger" in kinds:
                trackers.append(WandB(logger.experiment))
    return trackers


class ScoreLog:
    """Logs the scores of one call of the trainer. A key that the module logs stays the module's."""

    def __init__(self) -> None:
        self._ours: dict[str, torch.Tensor] = {}

    def write(self, trainer: Trainer, module: LightningModule, scores: dict[str, float]) -> None:
        known = trainer.callback_metrics
        taken = {key for key, value in known.items() if value is not self._ours.get(key)}
        free = {key: value for key, value in scores.items() if key not in taken}
        if trainer.state.fn == "fit":
            self._write_in_fit(trainer, module, free)
        else:
            _log_as_result(trainer, module, free)

    def _write_in_fit(
        self, trainer: Trainer, module: LightningModule, scores: dict[str, float]
    ) -> None:
        """Through `self.log`, a logger whose server is down would end the training."""
        values = torch.tensor(list(scores.values()), dtype=torch.float32, device=module.device)
        tensors = dict(zip(scores, values, strict=True))
        self._ours |= tensors
        trainer.callback_metrics.update(tensors)
        if trainer.sanity_checking:
            return
        trainer.logged_metrics.update(tensors)
        row = {**scores, "epoch": trainer.current_epoch}
        for logger in trainer.loggers:
            with survive(f"send scores to {type(logger).__name__}"):
                logger.log_metrics(row, _logger_step(trainer))


def _logger_step(trainer: Trainer) -> int:
    """The step that Lightning logs at. Its `global_step` counts each optimizer apart."""
    stepped: int = trainer.fit_loop.epoch_loop._batches_that_stepped
    if trainer.training:  # the epoch has ended, and its last batch has been counted
        return max(stepped - 1, 0)
    return stepped


def _log_as_result(trainer: Trainer, module: LightningModule, scores: dict[str, float]) -> None:
    """Only `self.log` reaches what `validate()` and `test()` return.

    It files each key under the running hook, where the module's own key of that name would clash.
    """
    hook = module._current_fx_name
    module._current_fx_name = "on_test_start" if trainer.testing else "on_validation_start"
    try:  # every rank has the same values, and the sync only keeps Lightning from asking for one
        module.log_dict(scores, sync_dist=True, reduce_fx="max")
    finally:
        module._current_fx_name = hook
