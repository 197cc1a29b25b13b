"""The one line that users write."""

from collections.abc import Iterable, Mapping
from typing import Unpack

from transformers import Trainer

from cmdl.common.errors import CmdlError
from cmdl.common.names import ClassSpec, class_names
from cmdl.runs.location import Address
from cmdl.runs.recorder import Recorder
from cmdl.runs.trackers import TrackerSpec
from cmdl.tables.options import Options
from cmdl_transformers.callback import ConfusionMatrixCallback
from cmdl_transformers.columns import Columns
from cmdl_transformers.heads import Head


def attach(
    trainer: Trainer,
    classes: ClassSpec | None = None,
    *,
    log_dir: Address | None = None,
    scores: str | Iterable[str] | None = None,
    multilabel: bool | None = None,
    output: int | None = None,
    ids: str | None = None,
    clusters: str | None = None,
    slices: str | Iterable[str] = (),
    params: Mapping[str, object] | None = None,
    trackers: TrackerSpec = (),
    verbose: bool = True,
    **options: Unpack[Options],
) -> ConfusionMatrixCallback:
    """Count a Trainer's evaluations, batch by batch on the model's device.

    `evaluate` is the split "val" and `predict` is "test". Several evaluation sets get a split each,
    such as "val_news". The scores join the Trainer's metrics, as `eval_macro_f1` and so on, so
    `metric_for_best_model` and early stopping can use them. A `compute_metrics` of your own works
    as before, and keeps any key that it returns. Without one, no logits are held.

    Args:
        trainer: The Trainer of a text, image, audio or token classifier, or of a semantic
            segmentation model. Attaching again replaces the earlier attachment.
        classes: A count, or the names in label order. By default, the model's `id2label`.
        log_dir: A folder or an fsspec URL to save the run in. Without it, the run lives in memory.
        scores: What to log. By default, the headline scores. `metric_for_best_model` is added if
            it names a score.
        multilabel: By default, whether the model's `problem_type` is multilabel.
        output: If the model returns several tensors, the position of the logits among those after
            the loss. By default it is the first.
        ids: The name of the evaluation data's column that says what each input is called.
        clusters: The name of its column of clusters, such as patients, which intervals respect.
        slices: The names of its columns of subgroups, for `matrix.by` and for scores such as
            "worst_accuracy[site]".
        params: Settings to store with the run, beside the training arguments that are not at their
            defaults.
        trackers: More trackers, beside the Trainer's own TensorBoard, MLflow and W&B.
        verbose: Whether to print the report after training, and after a lone evaluation.
        **options: See `cmdl.Options`. The label -100 is always left out, and `from_logits` is True
            by default. Pass `scheme="IOB2"` to count whole entities.

    Returns:
        The callback, whose `run` holds the matrices.

    Raises:
        CmdlError: If the model is no classifier, or if `greater_is_better` would make the Trainer
            keep its worst model.

    Example:
        >>> confusion = attach(trainer, log_dir="runs/bert")  # doctest: +SKIP
        >>> trainer.train()  # doctest: +SKIP
        >>> confusion.run["val"][-1].macro_f1  # doctest: +SKIP
    """
    if not isinstance(trainer, Trainer):
        raise CmdlError(f"attach takes a transformers.Trainer, not a {type(trainer).__name__}.")
    if getattr(trainer.args, "use_legacy_prediction_loop", False):
        raise CmdlError("cmdl counts the Trainer's own loop. Turn use_legacy_prediction_loop off.")
    head = Head(None if classes is None else class_names(classes), multilabel, output, options)
    columns = Columns(ids, clusters, slices)
    specs = head.possible_specs(trainer.model)
    recorder = Recorder(log_dir, scores, verbose, trackers, params, framework="transformers")
    recorder.check_scores(specs)

    for earlier in list(trainer.callback_handler.callbacks):
        if isinstance(earlier, ConfusionMatrixCallback):
            earlier.detach()
    callback = ConfusionMatrixCallback(trainer, recorder, head, columns)
    trainer.add_callback(callback)
    return callback
