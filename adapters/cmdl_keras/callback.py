"""The Keras callback."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Unpack

import keras
import numpy as np

from cmdl.common.names import ClassSpec, class_names
from cmdl.counting.codes import Note
from cmdl.counting.counts import Counts
from cmdl.counting.intake.containers import id_array
from cmdl.tables.spec import Options, make_spec
from cmdl.common.errors import CmdlError, warn
from cmdl.runs.record import Record, safe_name
from cmdl.runs.recorder import Recorder, checked_matrix
from cmdl.runs.run import Run
from cmdl.runs.trackers import TrackerSpec
from cmdl_keras import internals
from cmdl_keras.counter import Counter, counter_type
from cmdl_keras.internals import Loop
from cmdl_keras.outputs import Output, with_loss_options
from cmdl_keras.passes import Pass, Tap


class ConfusionMatrixCallback(keras.callbacks.Callback):
    """Counts validation in `fit`, as the split "val", and `evaluate`, as "test".

    `classes` is a count or the names, and labels are positions among them. See `cmdl.Options`
    for the remaining keywords; `from_logits` is read from the compiled loss where possible.

    Args:
        log_dir: Where to save the run. Without it, `.run` lives in memory.
        scores: What to log, as `val_macro_f1` and so on.
        train: Also count the training batches.
        output: The name or position of the output to count, if the model has several.
        name: Goes into the log keys, as in `val_<name>_macro_f1`. By default the output's.
        weighted: Weight the matrix by `sample_weight` and `class_weight`.
        ids: The samples' ids for `keep_predictions`, or a mapping from split to ids.
        trackers: "tensorboard", "mlflow", "wandb", or several.
        verbose: Print the report at the end.
    """

    def __init__(
        self,
        classes: ClassSpec,
        *,
        log_dir: str | PathLike[str] | None = None,
        scores: str | Iterable[str] | None = None,
        train: bool = False,
        output: str | int | None = None,
        name: str | None = None,
        multilabel: bool = False,
        weighted: bool = False,
        ids: Any = None,
        trackers: TrackerSpec = (),
        verbose: bool = True,
        **options: Unpack[Options],
    ) -> None:
        super().__init__()
        self._classes, self._options, self._multilabel = class_names(classes), options, multilabel
        self._train, self._output, self._weighted, self._ids = train, output, weighted, ids
        self._name = name if name is not None or output is None else str(output)
        self._recorder = Recorder(log_dir, scores, verbose, trackers)
        # Bad options fail here, although from_logits may have to wait for the loss.
        provisional = options.copy()
        provisional["from_logits"] = options.get("from_logits") or False
        spec = make_spec(self._classes, provisional, multilabel=multilabel)
        self._recorder.check_scores([spec])
        self._needs_scale = spec.answers == 2 or spec.curves or spec.keep_predictions
        if ids is not None:
            spec.check_ids_are_kept()

        self._counter: Counter | None = None
        self._counter_key: Any = None
        self._taps: dict[str, Tap] = {}
        self._passes: dict[str, Pass] = {}
        self._active: Pass | None = None
        self._group: list[ConfusionMatrixCallback] = [self]
        self._fit: Loop | None = None
        self._first_epoch = True
        self._epoch = 0
        self._logs: dict[str, float] = {}

    @property
    def run(self) -> Run:
        return self._recorder.run

    def __getstate__(self) -> dict[str, Any]:
        """A copy keeps the options and the run, and nothing that is tied to a model."""
        detached = dict.fromkeys(["_model", "_counter", "_counter_key", "_active", "_fit"])
        return {**vars(self), **detached, "_taps": {}, "_passes": {}, "_group": []}

    def set_model(self, model: Any) -> None:
        if not any(isinstance(m, keras.Model) for m in (model, getattr(model, "module", None))):
            raise CmdlError("cmdl needs a Keras 3 model. The legacy tf_keras is not supported.")
        super().set_model(model)

    def on_train_begin(self, logs: Any = None) -> None:
        self._fit, self._first_epoch, self._passes = Loop(), True, {}
        # First in line, so that every other callback finds the scores in the logs.
        self._fit.sort_callbacks(lambda each: not isinstance(each, ConfusionMatrixCallback))
        self._prepare(self._fit)
        if not (self._fit.validates or self._train):
            warn("fit() has no validation data to count. Pass some, or train=True.")

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        assert self._fit is not None
        self._epoch, self._logs = epoch, {}
        counter = self._prepare(self._fit)
        if self._first_epoch:
            happened = (lambda record: record.epoch < epoch) if epoch else None
            self._recorder.begin_fit(happened, [counter.spec])
            self._first_epoch = False
        if self._train:
            self._begin("train", self._fit, counter)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self._train:
            self._before_step("train")

    def on_test_begin(self, logs: Any = None) -> None:
        loop = Loop()
        if not self._is_validation(loop):  # last in line, so the progress bar ends first
            loop.sort_callbacks(lambda each: isinstance(each, ConfusionMatrixCallback))
        self._begin("test", loop, self._prepare(loop))

    def on_test_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._before_step("test")

    def on_test_end(self, logs: Any = None) -> None:
        if self._is_validation(self._passes["test"].loop):
            self._logs |= self._finish("test", "val")
        else:
            self._finish("test", "test")
            self._recorder.print_reports(lambda split: split == "test")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        assert self._fit is not None and self._counter is not None
        if self._train:
            self._logs |= self._finish("train", "train")
        logs.update(self._logs | logs)  # a compiled metric of the same name keeps its key
        if self._fit.validates:
            keys = [self._key("val", n) for n in self._recorder.score_names(self._counter.spec)]
            internals.keep_csv_columns(self._fit.callbacks.callbacks, keys)

    def on_train_end(self, logs: Any = None) -> None:
        self._fit = None
        self._recorder.print_reports()

    def _is_validation(self, loop: Loop) -> bool:
        return self._fit is not None and loop.callbacks is self._fit.callbacks

    def _prepare(self, loop: Loop) -> Counter:
        """The counter for the model as it is now compiled."""
        model = self.model
        ours = [c for c in loop.callbacks.callbacks if isinstance(c, ConfusionMatrixCallback)]
        self._group = ours if self in ours else [self]
        output = Output(self._output, tuple(getattr(model, "output_names", ())), self._weighted)
        options = with_loss_options(model, output, self._options, self._needs_scale)
        spec = make_spec(self._classes, options, multilabel=self._multilabel)
        if self._counter is None or self._counter_key != (model, spec, output):
            self._counter, self._taps, self._active = None, {}, None  # frees the old table first
            self._counter = counter_type()(model, spec, output)
            self._counter_key = model, spec, output
        return self._counter

    def _begin(self, phase: str, loop: Loop, counter: Counter) -> None:
        members = [member for member in self._group if phase == "test" or member._train]
        self._passes[phase] = Pass(loop, counter, members, self.model.steps_per_execution)

    def _before_step(self, phase: str) -> None:
        current = self._passes[phase]
        current.executions += 1
        if current is not self._active:
            self._take_turn(current)
        if self is current.members[-1]:  # it arms the model for them all
            if current.executions == 1 or not self._taps[phase].one_step.is_current():
                self._refresh_tap(phase, current)
            self._taps[phase].arm(current.loop)

    def _take_turn(self, current: Pass | None) -> None:
        """Training and validation share one table on the device."""
        if self._active is not None:
            self._active.drain()
        self._active = current
        if current is not None:
            current.counter.begin(current.loop)

    def _refresh_tap(self, phase: str, current: Pass) -> None:
        counters = [member._passes[phase].counter for member in current.members]
        tap = self._taps.get(phase)
        if tap is None or not tap.one_step.is_current() or tap.counters != counters:
            self._taps[phase] = Tap(self.model, phase, counters)

    def _finish(self, phase: str, split: str) -> dict[str, float]:
        self._take_turn(None)
        done = self._passes.pop(phase)
        matrix = checked_matrix(done.counter.spec, self._with_ids(split, done.result()))
        self._recorder.record(Record(split, self._epoch, None, matrix))
        return {self._key(split, n): value for n, value in self._recorder.scores(matrix).items()}

    def _key(self, split: str, score: str) -> str:
        """Keras gives training scores no prefix. Unnamed callbacks after the first are numbered."""
        rivals = [member for member in self._group if member._name == self._name]
        number = rivals.index(self) + 1
        parts = (
            split != "train" and split,
            self._name and safe_name(self._name),
            number > 1 and number,
        )
        return "_".join([*map(str, filter(None, parts)), score])

    def _with_ids(self, split: str, counts: Counts) -> Counts:
        if self._ids is None or not counts.kept or split == "train":
            return counts
        if not isinstance(self._ids, Mapping):  # plain ids belong to the first data set counted
            self._ids = {split: self._ids}
        if split not in self._ids:
            return counts
        ids, samples = id_array(self._ids[split]), len(counts.kept["truth"])
        each = samples // max(len(ids), 1) if counts.has_note(Note.GROUPED) else 1
        if len(ids) * each != samples:
            raise CmdlError(f"There are {len(ids):,} ids for {samples:,} samples. Give one each.")
        return Counts(counts.tables, {**counts.kept, "id": np.repeat(ids, each)})
