"""Making sure that `metric_for_best_model` finds its score, and reads it the right way up."""

from collections.abc import Sequence
from contextlib import suppress

from transformers import Trainer

from cmdl.common.errors import CmdlError
from cmdl.runs.recorder import Recorder
from cmdl.statistics.catalogue import Score
from cmdl.statistics.registry import find_score
from cmdl.tables.spec import Spec


def monitored_score(trainer: Trainer, specs: Sequence[Spec], recorder: Recorder) -> Score | None:
    """The score that chooses the best model, if it is one of ours."""
    key = (trainer.args.metric_for_best_model or "").removeprefix("eval_")
    names = [key]
    if isinstance(trainer.eval_dataset, dict):
        names = [key.removeprefix(f"{name}_") for name in trainer.eval_dataset]
    for spec in specs:
        logged = {find_score(spec, name).log_key: name for name in recorder.score_names(spec)}
        for name in names:
            with suppress(CmdlError):
                return find_score(spec, logged.get(name, name))
    return None


def check_direction(trainer: Trainer, score: Score) -> None:
    """The Trainer takes every name that does not end in "loss" for one to raise."""
    if bool(trainer.args.greater_is_better) == score.higher_is_better:
        return
    better = "higher" if score.higher_is_better else "lower"
    raise CmdlError(
        f"A {better} {score.name} is better, so the Trainer would keep its worst model. Pass "
        f"greater_is_better={score.higher_is_better} to TrainingArguments."
    )
