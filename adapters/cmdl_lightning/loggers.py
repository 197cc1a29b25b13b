"""Getting scores to a trainer's monitors and loggers."""

from typing import Any

import torch

from cmdl.common.errors import survive
from cmdl.runs.trackers import MLflow, TensorBoard, Tracker, WandB


def trackers_for(trainer: Any) -> list[Tracker]:
    trackers: list[Tracker] = []
    for logger in trainer.loggers if trainer.is_global_zero else []:
        kinds = {kind.__name__ for kind in type(logger).__mro__}  # under either import name
        with survive(f"reach {type(logger).__name__}"):
            if "TensorBoardLogger" in kinds:
                trackers.append(TensorBoard(logger.log_dir))
            elif "MLFlowLogger" in kinds:
                trackers.append(MLflow(logger.run_id, logger.experiment))
            elif "WandbLogger" in kinds:
                trackers.append(WandB(logger.experiment))
    return trackers


class ScoreLog:
    """A key that the module logs itself stays the module's."""

    def __init__(self) -> None:
        self._ours: dict[str, torch.Tensor] = {}

    def write(self, trainer: Any, module: Any, scores: dict[str, float]) -> None:
        known = trainer.callback_metrics
        scores = {
            k: v for k, v in scores.items() if k not in known or known[k] is self._ours.get(k)
        }
        if trainer.state.fn != "fit":
            _log_as_result(trainer, module, scores)
            return
        # Through self.log, a logger whose server is down would end the training.
        tensors = {
            k: torch.tensor(v, dtype=torch.float32, device=module.device) for k, v in scores.items()
        }
        self._ours |= tensors
        known.update(tensors)
        if not trainer.sanity_checking:
            trainer.logged_metrics.update(tensors)
            row = {**scores, "epoch": trainer.current_epoch}
            for logger in trainer.loggers:
                with survive(f"send scores to {type(logger).__name__}"):
                    logger.log_metrics(row, max(trainer.global_step - 1, 0))


def _log_as_result(trainer: Any, module: Any, scores: dict[str, float]) -> None:
    """Only `self.log` reaches what `validate()` and `test()` return.

    It files each key under the running hook, where the module's own key of that name would clash.
    """
    hook = module._current_fx_name
    module._current_fx_name = "on_test_start" if trainer.testing else "on_validation_start"
    try:  # every rank has the same values, and the sync only keeps Lightning from asking for one
        module.log_dict(scores, sync_dist=True, reduce_fx="max")
    finally:
        module._current_fx_name = hook
