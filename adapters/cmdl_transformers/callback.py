"""Following a Trainer through training and evaluation."""

import math
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

from torch.nn import Module
from torch.utils.data import DataLoader
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.trainer_utils import EvalLoopOutput

from cmdl.common.errors import warn
from cmdl.rendering.document import counted
from cmdl.runs.record import Record
from cmdl.runs.recorder import Recorder
from cmdl.runs.run import Run
from cmdl.runs.trackers import Tracker
from cmdl.statistics.registry import find_score
from cmdl.tables.result import Result
from cmdl_transformers.best_model import check_direction, monitored_score
from cmdl_transformers.columns import Columns
from cmdl_transformers.evaluation import Evaluation, dropped_by
from cmdl_transformers.heads import Head
from cmdl_transformers.settings import hyperparameters, trackers_of

# A checkpoint's trainer_state.json keeps this entry, and loads all the same without cmdl.
_STATE_KEY = "cmdl"


class ConfusionMatrixCallback(TrainerCallback):
    """What `attach` returns. Its `run` holds the matrices.

    A callback never sees logits or the start of an evaluation, so this one also wraps the two
    methods of its trainer that do: `evaluation_loop` and `prediction_step`.
    """

    def __init__(self, trainer: Trainer, recorder: Recorder, head: Head, columns: Columns) -> None:
        self._trainer = trainer
        self._recorder = recorder
        self._head = head
        self._columns = columns
        self._given_trackers = recorder.run.trackers
        self._found_trackers: dict[object, Tracker] = {}  # by what each writes to
        self._evaluation: Evaluation | None = None
        self._resumed_at: int | None = None
        self._check_monitor()

        wrappers: dict[str, object] = {"evaluation_loop": self._loop, "prediction_step": self._step}
        if columns.names:
            wrappers["_remove_unused_columns"] = self._strip
        self._overridden = {name: vars(trainer).get(name) for name in wrappers}
        vars(trainer).update(wrappers)

    @property
    def run(self) -> Run:
        """The matrices by split, such as `run["val"][-1]`."""
        return self._recorder.run

    def detach(self) -> None:
        """Leave the trainer as it was before `attach`. The run stays readable."""
        if self not in self._trainer.callback_handler.callbacks:
            return
        self._trainer.remove_callback(self)
        for name, method in self._overridden.items():
            vars(self._trainer).pop(name, None)
            if method is not None:
                vars(self._trainer)[name] = method

    def _original(self, name: str) -> Callable[..., Any]:
        return self._overridden[name] or partial(getattr(type(self._trainer), name), self._trainer)

    def _check_monitor(self) -> None:
        specs = self._head.possible_specs(self._trainer.model)
        score = monitored_score(self._trainer, specs, self._recorder)
        if score is not None:
            check_direction(self._trainer, score)
            self._recorder.also_log(score.name)

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        """Start a run, or go on with the one that the checkpoint names."""
        self._check_monitor()
        step = state.global_step
        self._resumed_at = step or None

        def happened(record: Record) -> bool:
            return (record.step or 0) <= step

        specs = self._head.possible_specs(self._trainer.model)
        run_key = state.stateful_callbacks.get(_STATE_KEY, {}).get("run", "")
        self._recorder.begin_fit(happened if step else None, specs, run_key=run_key)
        self._recorder.describe(hyperparameters(self._trainer))
        state.stateful_callbacks[_STATE_KEY] = {"run": self._recorder.run_key}

    def on_evaluate(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        """Print the report of a lone evaluation."""
        if not self._trainer.is_in_train:
            self._recorder.finish()
        elif control.should_training_stop:  # the Trainer's trackers are about to close
            self._recorder.flush()

    def on_predict(
        self,
        args: TrainingArguments,
        state: TrainerState,
        control: TrainerControl,
        metrics: object,
        **_: object,
    ) -> None:
        """Print the report, if the data had labels."""
        self.on_evaluate(args, state, control)

    def on_train_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        """Wait for the pictures, and print the report of the model that was kept."""
        kept_step = None
        if args.load_best_model_at_end and state.best_model_checkpoint is not None:
            kept_step = state.best_global_step
        self._recorder.finish(kept_step=kept_step)

    def _loop(
        self,
        dataloader: DataLoader[object],
        description: str,
        prediction_loss_only: bool | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
        **more: object,
    ) -> EvalLoopOutput:
        read_columns = partial(self._columns.read, getattr(dataloader, "dataset", None))
        evaluation = Evaluation(self._trainer.model, self._head, dataloader, read_columns)
        self._evaluation = evaluation
        try:
            output: EvalLoopOutput = self._original("evaluation_loop")(
                dataloader,
                description=description,
                prediction_loss_only=prediction_loss_only,
                ignore_keys=ignore_keys,
                metric_key_prefix=metric_key_prefix,
                **more,
            )
        finally:
            self._evaluation = None

        result = evaluation.result()
        is_prediction = description == "Prediction"
        if result.matrix.cell_count:
            self._warn_of_dropped(dataloader)
            self._record(_split_for(metric_key_prefix, is_prediction), result)
            scores = self._recorder.scores(result)
            keyed = {find_score(result.spec, name).log_key: scores[name] for name in scores}
            metrics = {f"{metric_key_prefix}_{key}": value for key, value in keyed.items()}
            return output._replace(metrics=metrics | (output.metrics or {}))
        if not is_prediction:
            warn(
                "The evaluation had no labelled sample, so nothing was counted. Check that the "
                "data has labels, and that label_names in TrainingArguments names them."
            )
        return output

    def _step(
        self,
        model: Module,
        inputs: object,
        prediction_loss_only: bool,
        *more: object,
        **options: object,
    ) -> tuple[object, object, object]:
        step = self._original("prediction_step")
        if self._evaluation is None:
            return step(model, inputs, prediction_loss_only, *more, **options)
        batch = copy(inputs)  # a loss of the user's may pop the labels
        loss, outputs, labels = step(model, inputs, False, *more, **options)
        self._evaluation.count(batch, outputs, labels)
        if prediction_loss_only:
            return loss, None, None
        return loss, outputs, labels

    def _strip(self, dataset: object, *more: object, **options: object) -> object:
        stripped = self._original("_remove_unused_columns")(dataset, *more, **options)
        self._columns.note_source(stripped, dataset)
        return stripped

    def _record(self, split: str, result: Result) -> None:
        trainer, step = self._trainer, self._trainer.state.global_step
        if trainer.is_in_train and step == self._resumed_at and split in self.run:
            is_repeated = self.run.find(split).step == step
            if is_repeated:  # resuming can repeat the evaluation at which the checkpoint was saved
                return
        if not self.run:
            self._recorder.describe(hyperparameters(trainer))
        self._follow_trackers()
        epoch = max(math.ceil(round(trainer.state.epoch or 0, 9)) - 1, 0)
        self._recorder.record(split, result, epoch=epoch, step=step)

    def _follow_trackers(self) -> None:
        """The Trainer opens and closes its trackers as it goes."""
        found = trackers_of(self._trainer)
        if found.keys() != self._found_trackers.keys():
            self._found_trackers = found
            self.run.trackers = [*self._given_trackers, *found.values()]

    def _warn_of_dropped(self, loader: DataLoader[object]) -> None:
        args = self._trainer.args
        if not args.dataloader_drop_last:
            return
        dropped = dropped_by(loader, args.eval_batch_size * args.world_size)
        if dropped != 0:
            amount = "the last samples" if dropped is None else counted(dropped)
            warn(
                f"dataloader_drop_last also leaves {amount} out of evaluation, so the matrix "
                "lacks them. Turn it off to count every sample."
            )


def _split_for(prefix: str, is_prediction: bool) -> str:
    """The Trainer's "eval" is "val", and "eval_news" is "val_news"."""
    if prefix == "eval" or prefix.startswith("eval_"):
        return "val" + prefix.removeprefix("eval")
    if is_prediction and prefix == "predict":
        return "test"
    return prefix
