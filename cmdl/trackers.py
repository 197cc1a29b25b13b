"""Experiment trackers, for the `trackers=` of a run or a callback."""

from cmdl.runs.trackers import MLflow, TensorBoard, Tracker, TrackerSpec, WandB

__all__ = ["MLflow", "TensorBoard", "Tracker", "TrackerSpec", "WandB"]
