"""Experiment trackers. Each gets an epoch's scores, pictures and report."""

from collections.abc import Iterable
from typing import TypeAlias

from cmdl.common.errors import CmdlError
from cmdl.common.names import several
from cmdl.runs.trackers.base import Tracker
from cmdl.runs.trackers.to_mlflow import MLflow
from cmdl.runs.trackers.to_tensorboard import TensorBoard
from cmdl.runs.trackers.to_wandb import WandB

__all__ = ["MLflow", "TensorBoard", "Tracker", "TrackerSpec", "WandB", "make_trackers"]

TrackerSpec: TypeAlias = str | Tracker | Iterable[str | Tracker]
_BY_NAME: dict[str, type[Tracker]] = {"tensorboard": TensorBoard, "mlflow": MLflow, "wandb": WandB}


def make_trackers(trackers: TrackerSpec, has_folder: bool) -> list[Tracker]:
    given: list[object] = several(trackers)
    made = [_as_tracker(each) for each in given]
    for tracker in made:
        is_homeless = isinstance(tracker, TensorBoard) and not (tracker.log_dir or tracker.writer)
        if is_homeless and not has_folder:
            raise CmdlError(
                "TensorBoard needs a folder: pass log_dir=, or trackers.TensorBoard(folder)."
            )
    return made


def _as_tracker(given: object) -> Tracker:
    if isinstance(given, Tracker):
        return given
    if not isinstance(given, str) or given not in _BY_NAME:
        raise CmdlError(f"A tracker is {', '.join(_BY_NAME)} or a Tracker, not {given!r}.")
    return _BY_NAME[given]()
