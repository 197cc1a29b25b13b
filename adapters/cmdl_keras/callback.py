"""The Keras callback."""

import weakref
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Unpack

import keras

from cmdl.common.errors import CmdlError, survive, warn
from cmdl.common.names import ClassSpec
from cmdl.runs.record import Record, safe_name
from cmdl.runs.recorder import Recorder
from cmdl.runs.run import Run
from cmdl.runs.trackers import TrackerSpec
from cmdl.statistics.registry import find_score
from cmdl.tables.options import Options
from cmdl.tables.result import Result
from cmdl_keras import history
from cmdl_keras.columns import Column, DataColumns, Slices
from cmdl_keras.loops import Loop
from cmdl_keras.passes import Passes
from cmdl_keras.reading import Request

Logs = dict[str, float]


class ConfusionMatrixCallback(keras.callbacks.Callback):
    """Counts a confusion matrix in each epoch of `fit`, and in `evaluate`, on any backend.

    Validation is the split "val" and `evaluate` is "test". The scores go into the logs, as
    `val_macro_f1` and so on, where every other callback finds them. There is no second forward
    pass, and the model trains and saves as it would without the callback.

    Args:
        classes: How many classes there are, or their names. Labels are positions among them.
        log_dir: The folder or fsspec URL to save the run in. Without it, `run` lives in memory.
        scores: What to log, such as "mcc", "recall[cat]" or "worst_accuracy[site]". By default
            accuracy, macro precision, recall and F1, and the scores that options add.
        train: Also count the training batches, as the split "train".
        output: The name or position of the output to count, if the model has several.
        name: Goes into the log keys, as in `val_<name>_macro_f1`. By default it is `output`.
        multilabel: Count each label as a yes or a no.
        weighted: Weight the matrix by `sample_weight` and `class_weight`. A weight of zero leaves
            a sample out either way.
        ids: One id for each input of the first data set that is validated or evaluated, in its
            order. For several, a mapping such as `{"val": ..., "test": ...}`.
        clusters: Likewise each input's cluster, such as its patient, which intervals respect.
        slices: Likewise named columns of subgroups, such as `{"site": site}`, for `matrix.by`.
        in_order: Vouch that data whose order cmdl cannot see, such as a generator's, comes in the
            order of `ids`, `clusters`, `slices` and any `inputs=` that you pass later.
        params: Settings to store with the run, beside those read from the model and optimizer.
        trackers: "tensorboard", "mlflow", "wandb", or a list of them.
        verbose: Print the report at the end.
        **options: See `cmdl.Options`. `from_logits` is read from the model where it shows.

    Raises:
        CmdlError: For a bad option, and in `fit` or `evaluate` for data that cannot be counted.

    Example:
        >>> import keras, numpy as np
        >>> from cmdl.keras import ConfusionMatrixCallback
        >>> x = np.eye(3)
        >>> model = keras.Sequential([keras.Input((3,)), keras.layers.Softmax()])
        >>> model.compile(loss="sparse_categorical_crossentropy")
        >>> confusion = ConfusionMatrixCallback(["cat", "dog", "fox"], verbose=False)
        >>> _ = model.evaluate(x, np.array([0, 1, 2]), callbacks=[confusion], verbose=0)
        >>> confusion.run["test"][-1].accuracy
        1.0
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
        ids: Column | Mapping[str, Column] | None = None,
        clusters: Column | Mapping[str, Column] | None = None,
        slices: Slices | Mapping[str, Slices] | None = None,
        in_order: bool = False,
        params: Mapping[str, object] | None = None,
        trackers: TrackerSpec = (),
        verbose: bool = True,
        **options: Unpack[Options],
    ) -> None:
        super().__init__()
        request = Request(classes, options, output, multilabel=multilabel, weighted=weighted)
        self._spec = request.provisional_spec
        self._passes = Passes(request, DataColumns(ids, clusters, slices), in_order=in_order)
        self._recorder = Recorder(log_dir, scores, verbose, trackers, params, framework="keras")
        self._recorder.check_scores([self._spec])
        self._counts_training = train
        self._name = name
        if name is None and output is not None:
            self._name = str(output)

        self._fit: Loop | None = None
        self._last_fitted: weakref.ref[keras.Model] | None = None
        self._final_weights: str | None = None  # of the last fit, unless it was interrupted
        self._is_first_epoch = True
        self._epoch = 0
        self._logs: Logs = {}

    @property
    def run(self) -> Run:
        """The matrices of the latest `fit`, and of later evaluations: `run["val"][-1]`."""
        return self._recorder.run

    def __getstate__(self) -> dict[str, object]:
        """A copy keeps the options and the run, and nothing that is tied to a model."""
        return vars(self) | {"_model": None, "_fit": None, "_last_fitted": None}

    def set_model(self, model: keras.Model) -> None:
        wrapped = getattr(model, "module", None)
        if not isinstance(model, keras.Model) and not isinstance(wrapped, keras.Model):
            raise CmdlError("cmdl needs a Keras 3 model. The legacy tf_keras is not supported.")
        super().set_model(model)

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._fit = Loop(reads_data=True)
        self._is_first_epoch = True
        self._passes.begin_fit(self._fit)
        self._fit.drop_repeats_of(self)
        self._fit.sort_callbacks(_is_another_kind)  # so that the others find the scores in the logs
        if not (self._fit.validates or self._counts_training):
            warn("fit() has no validation data to count. Pass some, or train=True.")

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        assert self._fit is not None
        self._epoch = epoch
        self._logs = {}
        if self._is_first_epoch:  # only now has BackupAndRestore loaded its weights
            self._begin_run(self._fit, epoch)
        if self._counts_training:
            self._passes.begin(self.model, "train", self._fit)

    def on_train_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        if self._counts_training:
            self._passes.before_step("train")

    def on_test_begin(self, logs: Logs | None = None) -> None:
        loop = Loop(reads_data=self._passes.need_the_data)
        if self._fit is not None and loop.has_callbacks_of(self._fit):
            self._passes.begin(self.model, "val", loop)
            return
        loop.drop_repeats_of(self)
        loop.sort_callbacks(_is_this_kind)  # so that the progress bar ends before the report
        self._passes.begin(self.model, "test", loop)

    def on_test_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        self._passes.before_step("test")

    def on_test_end(self, logs: Logs | None = None) -> None:
        split, result = self._passes.finish("test")
        if split == "val":
            self._log(split, result)
            return
        self._record(split, result)
        self._recorder.finish(lambda each: each == "test")

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        assert self._fit is not None and logs is not None
        if self._counts_training:
            self._log(*self._passes.finish("train"))
        for key, value in self._logs.items():
            logs.setdefault(key, value)  # a compiled metric of the same name keeps its key
        if self._fit.validates and self._is_first_epoch:
            keys = [self._key("val", name) for name in self._recorder.score_names(self._spec)]
            history.keep_csv_columns(self._fit.callbacks, keys)
        self._is_first_epoch = False

    def on_train_end(self, logs: Logs | None = None) -> None:
        assert self._fit is not None
        kept_epoch = history.kept_epoch(self._fit.callbacks)
        self._fit = None
        self._final_weights = history.fingerprint(self.model)
        if kept_epoch is not None:
            self._epoch = kept_epoch
        self._recorder.finish(kept_epoch=kept_epoch)

    def _begin_run(self, fit: Loop, epoch: int) -> None:
        """Start a run or, past epoch 0, go on with the one that made this model's weights."""
        if epoch == 0:
            self._recorder.begin_fit(None, [self._spec])
        else:
            self._resume_run(epoch)
        self._last_fitted = weakref.ref(self.model)
        self._final_weights = None
        with survive("read the hyperparameters"):
            self._recorder.describe(history.hyperparameters(self.model, fit))

    def _resume_run(self, epoch: int) -> None:
        def happened(record: Record) -> bool:
            return record.epoch < epoch

        weights = history.fingerprint(self.model)
        is_same_model = self._last_fitted is not None and self._last_fitted() is self.model
        if is_same_model and self._final_weights in (None, weights):
            self._recorder.begin_fit(happened, [self._spec], run_key=self._recorder.run_key)
        else:
            self._recorder.begin_fit(happened, [self._spec], fingerprint=weights)

    def _record(self, split: str, result: Result) -> None:
        fingerprint = history.fingerprint(self.model)
        self._recorder.record(split, result, epoch=self._epoch, fingerprint=fingerprint)

    def _log(self, split: str, result: Result) -> None:
        self._record(split, result)
        for name, value in self._recorder.scores(result).items():
            self._logs[self._key(split, name)] = value

    def _key(self, split: str, score: str) -> str:
        """Keras gives training scores no prefix. Callbacks that share a name are numbered."""
        assert self._fit is not None
        of_this_kind = filter(_is_this_kind, self._fit.callbacks)
        namesakes = [each for each in of_this_kind if each._name == self._name]
        parts = []
        if split != "train":
            parts.append(split)
        if self._name:
            parts.append(safe_name(self._name))
        if self in namesakes[1:]:
            parts.append(str(namesakes.index(self) + 1))
        return "_".join([*parts, find_score(self._spec, score).log_key])


def _is_this_kind(callback: keras.callbacks.Callback) -> bool:
    return isinstance(callback, ConfusionMatrixCallback)


def _is_another_kind(callback: keras.callbacks.Callback) -> bool:
    return not _is_this_kind(callback)
