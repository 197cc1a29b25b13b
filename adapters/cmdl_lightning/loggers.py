"""The trackers that follow from a trainer's loggers."""

from typing import Any

from cmdl.trackers import MLflow, TensorBoard, Tracker, WandB


def tracker_for(logger: Any) -> Tracker | None:
    kinds = {kind.__name__ for kind in type(logger).__mro__}  # under either import name
    if "TensorBoardLogger" in kinds:
        return TensorBoard(logger.log_dir)
    if "MLFlowLogger" in kinds:
        return MLflow(logger.run_id, logger.experiment)
    if "WandbLogger" in kinds:
        return WandB(logger.experiment)
    return None
