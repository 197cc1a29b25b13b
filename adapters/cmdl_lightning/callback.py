"""The Lightning callback."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

from cmdl.common.errors import CmdlError, warn
from cmdl.runs.record import Record, safe_name
from cmdl.runs.recorder import Recorder, checked_matrix
from cmdl.runs.run import Run
from cmdl_lightning.base import Callback
from cmdl_lightning.loggers import ScoreLog, trackers_for
from cmdl_lightning.streams import Streams
from cmdl_torch.metric import ConfusionMatrixMetric


class ConfusionMatrixCallback(Callback):
    """Finds the module's `ConfusionMatrixMetric`s, and resets, syncs, logs and saves them.

    Each phase and each loader gets a matrix of its own. `scores` names what is logged, as
    `val_macro_f1` and so on. With `log_dir` the run is saved there. Pictures and reports also go
    to the trainer's TensorBoard, MLflow and Weights & Biases loggers.
    """

    def __init__(
        self,
        log_dir: str | PathLike[str] | None = None,
        *,
        scores: str | Iterable[str] | None = None,
        verbose: bool = True,
    ) -> None:
        self._recorder = Recorder(log_dir, scores, verbose)
        self._streams = Streams({})
        self._log = ScoreLog()
        self._finished = self._counted = False  # any phase, in the present call of the trainer
        self._restored: dict[str, Any] = {}
        self._resumed_at: int | None = None

    @property
    def run(self) -> Run:
        return self._recorder.run

    def _start(self, trainer: Any, module: Any) -> None:
        if sum(isinstance(each, ConfusionMatrixCallback) for each in trainer.callbacks) > 1:
            raise CmdlError("One ConfusionMatrixCallback serves every metric. Remove the other.")
        metrics = {
            path: each
            for path, each in module.named_modules()
            if isinstance(each, ConfusionMatrixMetric)
        }
        if not metrics:
            raise CmdlError(
                f"{type(module).__name__} has no ConfusionMatrixMetric. Assign one to an attribute "
                "in __init__, and call its update() in the step."
            )
        self._recorder.check_scores([metric.spec for metric in metrics.values()])
        self._streams = Streams(metrics)
        self._log, self._finished, self._counted = ScoreLog(), False, False
        self.run.trackers = trackers_for(trainer)

    def _stop(self) -> None:
        self._streams.release()
        self._restored, self._resumed_at = {}, None
        self.run.trackers = []  # their clients may not survive pickling

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        self._start(trainer, pl_module)

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        step, specs = trainer.global_step, [m.spec for m in self._streams.metrics.values()]
        happened = (lambda record: (record.step or 0) <= step) if step else None
        self._recorder.begin_fit(happened, specs, self._restored.get("run"))
        self._resumed_at = step or None
        self._streams.begin("train", trainer, self._restored.get("counts"))

    def on_train_epoch_start(self, trainer: Any, pl_module: Any) -> None:
        self._streams.begin("train", trainer)

    def on_train_batch_start(
        self, trainer: Any, pl_module: Any, batch: Any, batch_idx: int
    ) -> None:
        if "counts" in self._restored and batch_idx == 0:
            # An epoch that was saved on its last batch gets no end hook.
            self._record("train", trainer, trainer.current_epoch - 1)
            self._streams.begin("train", trainer)
        self._restored = {}
        self._streams.enter("train", 0, batch_idx)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        self._finish("train", trainer, pl_module)

    def on_train_end(self, trainer: Any, pl_module: Any) -> None:
        self._recorder.print_reports()

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        if trainer.state.fn != "fit":
            self._start(trainer, pl_module)
        self._streams.begin("val", trainer)

    def on_validation_batch_start(
        self, trainer: Any, pl_module: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self._streams.enter("val", dataloader_idx, batch_idx)

    def on_validation_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        self._finish("val", trainer, pl_module)

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        if trainer.state.fn != "fit":
            self._recorder.print_reports()

    def on_test_start(self, trainer: Any, pl_module: Any) -> None:
        self._start(trainer, pl_module)
        self._streams.begin("test", trainer)

    def on_test_batch_start(
        self, trainer: Any, pl_module: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self._streams.enter("test", dataloader_idx, batch_idx)

    def on_test_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        self._finish("test", trainer, pl_module)

    def on_test_end(self, trainer: Any, pl_module: Any) -> None:
        self._recorder.print_reports()

    def teardown(self, trainer: Any, pl_module: Any, stage: str) -> None:
        if stage != "predict" and self._finished and not self._counted:
            warn("No metric was updated in a step, so nothing was recorded. Call update() there.")
        self._stop()
        self._streams = Streams({})

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._stop()
        if trainer.world_size > 1:  # a checkpoint saved now could not count on the other ranks
            self._streams = Streams({})

    def _finish(self, phase: str, trainer: Any, module: Any) -> None:
        if phase != "train" and self._streams.was_cut_short(phase):
            warn("Lightning resumed inside a validation, so its matrix covers only some batches.")
        self._finished = True
        if scores := self._record(phase, trainer, trainer.current_epoch):
            self._counted = True
            self._log.write(trainer, module, scores)

    def _record(self, phase: str, trainer: Any, epoch: int) -> dict[str, float]:
        logged: dict[str, float] = {}
        for split, spec, counts in self._streams.finish(phase):
            record = Record(split, epoch, trainer.global_step, checked_matrix(spec, counts))
            scores = self._recorder.scores(record.matrix)
            logged |= {f"{safe_name(split)}_{name}": value for name, value in scores.items()}
            if not trainer.sanity_checking and not self._has_already(record):
                self._recorder.record(record, track_scores=False)
        return logged

    def _has_already(self, record: Record) -> bool:
        """Resuming can repeat the validation at which the checkpoint was saved."""
        if record.step != self._resumed_at or record.split not in self.run:
            return False
        return self.run.records(record.split)[-1].step == record.step

    def state_dict(self) -> dict[str, Any]:
        """Which saved run to continue, and the counts of a training epoch in progress."""
        state: dict[str, Any] = {"run": self.run.id} if self.run.log_dir else {}
        if counts := self._streams.unfinished("train"):
            state["counts"] = counts
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._restored = state_dict
