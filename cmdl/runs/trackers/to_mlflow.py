"""MLflow, through its client."""

import copy
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from cmdl.common.errors import needs_extra
from cmdl.runs.record import safe_name
from cmdl.runs.renderings import Renderings
from cmdl.runs.trackers.base import Tracker

if TYPE_CHECKING:
    from mlflow import MlflowClient


class MLflow(Tracker):
    """Writes to one MLflow run.

    Args:
        run_id: By default the active run, which is started if there is none.
        client: By default one for the present tracking URI.
    """

    def __init__(self, run_id: str | None = None, client: "MlflowClient | None" = None) -> None:
        with needs_extra("mlflow"):
            import mlflow  # noqa: F401
        self._run_id = run_id
        self._client = client

    def pinned(self) -> "MLflow":
        """Each thread has an active run of its own, so it is looked up on the training thread."""
        import mlflow

        run_id = self._run_id or (mlflow.active_run() or mlflow.start_run()).info.run_id
        pinned = copy.copy(self)
        pinned._run_id = run_id
        pinned._client = self._client or mlflow.MlflowClient()
        return pinned

    def write(
        self,
        scores: Mapping[str, float],
        renderings: Renderings,
        step: int,
        run_path: Path | str | None,
    ) -> None:
        """Log the scores, and the report and pictures under "cmdl".

        Args:
            scores: The values by log key.
            renderings: The record, its report and its pictures.
            step: The step to log them at.
            run_path: Not used.
        """
        from mlflow.entities import Metric

        pinned = self.pinned()
        client, run_id = pinned._client, pinned._run_id
        assert client is not None
        milliseconds = time.time_ns() // 10**6
        metrics = [Metric(key, value, milliseconds, step) for key, value in scores.items()]
        client.log_batch(run_id, metrics)

        files = {"report.txt": f"{renderings.report}\n".encode(errors="backslashreplace")}
        files |= {f"{name}.png": picture for name, picture in renderings.pictures.items()}
        with TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, f"step-{step:06d}-{name}").write_bytes(content)
            client.log_artifacts(run_id, folder, f"cmdl/{safe_name(renderings.record.split)}")
