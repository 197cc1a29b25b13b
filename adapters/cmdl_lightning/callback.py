"""The Lightning callback."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from cmdl.common.errors import CmdlError, survive, warn
from cmdl.counting.faults import checked
from cmdl.runs.record import Record, safe_name
from cmdl.runs.recorder import Recorder
from cmdl.runs.run import Run
from cmdl.statistics.registry import find_score
from cmdl_lightning.base import Callback, LightningModule, Trainer
from cmdl_lightning.handover import Handover
from cmdl_lightning.hyperparameters import visible_params
from cmdl_lightning.loggers import ScoreLog, trackers_for
from cmdl_lightning.streams import Streams
from cmdl_torch.loops.lightning import Position, check_ranks_can_be_summed
from cmdl_torch.shared import counts_in


class ConfusionMatrixCallback(Callback):
    """Finds the module's `ConfusionMatrixMetric`s, and resets, syncs, logs and saves them.

    Each phase and each loader gets a matrix of its own. Pictures and reports also go to the
    trainer's TensorBoard, MLflow and Weights & Biases loggers.

    Args:
        log_dir: A folder or an fsspec URL to save the run in. By default it is kept in memory.
        scores: The scores to log, under keys such as "val_macro_f1". By default, accuracy and
            macro precision, recall and F1.
        verbose: Whether to print the last reports when the trainer ends.
        params: Settings to store with the run, beside the module's `hparams`.

    Example:
        >>> confusion = ConfusionMatrixCallback(scores=["accuracy", "mcc"])
        >>> list(confusion.run)  # its splits, once a trainer has run with callbacks=[confusion]
        []
    """

    def __init__(
        self,
        log_dir: str | PathLike[str] | None = None,
        *,
        scores: str | Iterable[str] | None = None,
        verbose: bool = True,
        params: Mapping[str, object] | None = None,
    ) -> None:
        self._recorder = Recorder(log_dir, scores, verbose, params=params, framework="lightning")
        self._handover = Handover()
        self._streams = Streams({}, None)
        self._log = ScoreLog()
        self._has_finished = self._has_counted = False  # any phase, in this call of the trainer
        self._restored: dict[str, Any] = {}
        self._resumed_at: int | None = None

    @property
    def run(self) -> Run:
        """The matrices of the latest `fit` and of what followed it, by split and epoch."""
        self._recorder = self._handover.receive() or self._recorder
        return self._recorder.run

    def _start(self, trainer: Trainer, module: LightningModule) -> None:
        if sum(isinstance(each, ConfusionMatrixCallback) for each in trainer.callbacks) > 1:
            raise CmdlError("One ConfusionMatrixCallback serves every metric. Remove the other.")
        metrics = counts_in(module)
        if not metrics:
            raise CmdlError(
                f"{type(module).__name__} has no ConfusionMatrixMetric. Assign one to an attribute "
                "in __init__, and call its update() in the step."
            )
        check_ranks_can_be_summed(trainer)
        self.run.trackers = trackers_for(trainer)
        self._recorder.check_scores([counts.spec for counts in metrics.values()])
        self._streams = Streams(metrics, trainer.strategy.root_device)
        self._log = ScoreLog()
        self._has_finished = self._has_counted = False

    def _start_evaluation(self, phase: str, trainer: Trainer, module: LightningModule) -> None:
        if trainer.state.fn != "fit":
            self._start(trainer, module)
            self._describe(trainer, module)
        self._streams.begin(phase, trainer)

    def _describe(self, trainer: Trainer, module: LightningModule) -> None:
        with survive("read the hyperparameters"):
            self._recorder.describe(visible_params(trainer, module))

    def _stop(self) -> None:
        self._streams.release()
        self._restored, self._resumed_at = {}, None
        self._recorder.flush()
        self.run.trackers = []  # their clients may not survive pickling

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._start(trainer, pl_module)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        step = trainer.global_step

        def had_happened(record: Record) -> bool:
            return (record.step or 0) <= step

        specs = [counts.spec for counts in self._streams.metrics.values()]
        run_key = self._restored.get("run")
        self._recorder.begin_fit(had_happened if step else None, specs, run_key=run_key)
        self._describe(trainer, pl_module)
        self._resumed_at = step or None
        self._streams.begin("train", trainer)
        self._streams.restore("train", self._restored.get("counts", {}))

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._streams.begin("train", trainer)

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: object, batch_idx: int
    ) -> None:
        if "counts" in self._restored and batch_idx == 0:
            # An epoch that was saved on its last batch gets no end hook.
            self._record("train", trainer, trainer.current_epoch - 1)
            self._streams.begin("train", trainer)
        self._restored = {}
        self._streams.enter("train", trainer, Position(0, batch_idx, batch))

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._finish("train", trainer, pl_module)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._recorder.finish()

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._start_evaluation("val", trainer, pl_module)

    def on_validation_batch_start(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        batch: object,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        self._streams.enter("val", trainer, Position(dataloader_idx, batch_idx, batch))

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._finish("val", trainer, pl_module)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn != "fit":
            self._recorder.finish()

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._start_evaluation("test", trainer, pl_module)

    def on_test_batch_start(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        batch: object,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        self._streams.enter("test", trainer, Position(dataloader_idx, batch_idx, batch))

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._finish("test", trainer, pl_module)

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._recorder.finish()

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "predict":
            return
        self._stop()
        self._streams = Streams({}, None)
        with survive("hand the run back to the main process"):
            self._handover.send(trainer, self._recorder)
        if self._has_finished and not self._has_counted:
            warn("No metric was updated in a step, so nothing was recorded. Call update() there.")

    def on_exception(
        self, trainer: Trainer, pl_module: LightningModule, exception: BaseException
    ) -> None:
        self._stop()
        if trainer.world_size > 1:  # a checkpoint saved now could not count on the other ranks
            self._streams = Streams({}, None)

    def _finish(self, phase: str, trainer: Trainer, module: LightningModule) -> None:
        if phase != "train" and self._streams.was_cut_short(phase):
            warn("Lightning resumed inside a validation, so its matrix covers only some batches.")
        self._has_finished = True
        scores = self._record(phase, trainer, trainer.current_epoch)
        if scores:
            self._log.write(trainer, module, scores)

    def _record(self, phase: str, trainer: Trainer, epoch: int) -> dict[str, float]:
        """Save the phase's matrices, and return their scores by log key."""
        logged = {}
        step = trainer.global_step
        for split, result in self._streams.finish(phase).items():
            self._has_counted = True
            for name, value in self._recorder.scores(checked(result)).items():
                logged[f"{safe_name(split)}_{find_score(result.spec, name).log_key}"] = value
            if not trainer.sanity_checking and not self._has_already(split, step):
                self._recorder.record(split, result, epoch=epoch, step=step, tracked=())
        return logged

    def _has_already(self, split: str, step: int) -> bool:
        """Resuming can repeat the validation at which the checkpoint was saved."""
        if step != self._resumed_at or split not in self.run:
            return False
        return self.run.records(split)[-1].step == step

    def state_dict(self) -> dict[str, Any]:
        """Which saved run to continue, and the counts of a training epoch in progress."""
        state: dict[str, Any] = {}
        if self.run.log_dir:
            state["run"] = self._recorder.run_key
        counts = self._streams.unfinished("train")
        if counts:
            state["counts"] = counts
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Keep what `state_dict` gave, until training starts."""
        self._restored = state_dict
