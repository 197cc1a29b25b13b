"""Weights & Biases, through its run object."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from cmdl.common.errors import CmdlError, needs_extra
from cmdl.runs.record import safe_name
from cmdl.runs.renderings import Renderings
from cmdl.runs.trackers.base import Tracker, as_image

if TYPE_CHECKING:
    from wandb import Run as WandBRun


class WandB(Tracker):
    """Writes to one Weights & Biases run, into the row that is open there.

    W&B drops whatever is logged at an earlier step than its own. So a row is closed only when the
    same split comes for another epoch and nobody else has moved on.

    Args:
        run: By default the one that `wandb.init()` started.
        prefix: What every key starts with. A row holds one value for each key and W&B does not
            show which it has, so without a prefix a score could replace your own of that name.
    """

    in_background = False  # the row that is open depends on the moment; W&B uploads by itself

    def __init__(self, run: "WandBRun | None" = None, *, prefix: str = "cmdl/") -> None:
        with needs_extra("wandb"):
            import wandb  # noqa: F401
        self._run = run
        self._prefix = prefix
        self._open_row: tuple[str, int] | None = None  # the run's id, and the step
        self._epochs_in_row: dict[str, int] = {}  # by split

    def write(
        self,
        scores: Mapping[str, float],
        renderings: Renderings,
        step: int,
        run_path: Path | str | None,
    ) -> None:
        """Add the scores, report and pictures to the open row.

        Args:
            scores: The values by log key.
            renderings: The record, its report and its pictures.
            step: Not used: W&B keeps its own.
            run_path: Not used.
        """
        import wandb

        run = self._run or wandb.run
        if run is None:
            raise CmdlError("Weights & Biases has no run. Call wandb.init() before training.")
        split, epoch = safe_name(renderings.record.split), renderings.record.epoch
        self._make_room(run, split, epoch)
        row: dict[str, object] = {**scores, f"{split}/epoch": epoch}
        try:
            row[f"{split}/report"] = wandb.Html(io.StringIO(renderings.report.to_html()))
            for name, picture in renderings.pictures.items():
                row[f"{split}/{name}"] = wandb.Image(as_image(picture))
        finally:
            run.log({self._prefix + key: value for key, value in row.items()}, commit=False)

    def _make_room(self, run: "WandBRun", split: str, epoch: int) -> None:
        if run.settings.mode == "shared":  # it has no steps to protect
            run.log({}, commit=True)
            return
        row = run.id, run.step
        if row == self._open_row and self._epochs_in_row.get(split, epoch) != epoch:
            run.log({}, commit=True)
            row = run.id, run.step
        if row != self._open_row:
            self._open_row, self._epochs_in_row = row, {}
        self._epochs_in_row[split] = epoch
