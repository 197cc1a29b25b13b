"""Experiment trackers. Each gets an epoch's scores, pictures and report."""

import io
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from cmdl.common.errors import CmdlError, needs_extra, survive
from cmdl.runs.record import Renderings, safe_name


class Tracker(ABC):
    """A destination. Subclass it to add one."""

    _epochs_missed = 0

    def offer(
        self, scores: Mapping[str, float], renderings: Renderings, run_path: Path | None
    ) -> None:
        """A server that is down can take minutes to say so, so it is tried ever more rarely."""
        self._epochs_missed += 1
        record = renderings.record
        if self._epochs_missed <= 3 or self._epochs_missed.bit_count() == 1:
            with survive(f"send {record.title} to {type(self).__name__}"):
                step = record.epoch if record.step is None else record.step
                self.write(scores, renderings, step, run_path)
                self._epochs_missed = 0

    @abstractmethod
    def write(
        self, scores: Mapping[str, float], renderings: Renderings, step: int, run_path: Path | None
    ) -> None:
        """Send the scores first, so that they arrive even if a picture fails."""


class TensorBoard(Tracker):
    """Writes events to `log_dir`, by default the folder "tensorboard" inside the run."""

    def __init__(self, log_dir: str | PathLike[str] | None = None) -> None:
        with needs_extra("tensorboard"):
            import tensorboard  # noqa: F401
        self.log_dir = log_dir
        self._file_name = f"events.out.tfevents.{time.time():.6f}.cmdl"

    def write(
        self, scores: Mapping[str, float], renderings: Renderings, step: int, run_path: Path | None
    ) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.plugins.text.metadata import create_summary_metadata
        from tensorboard.summary.writer.record_writer import RecordWriter
        from tensorboard.util.tensor_util import make_tensor_proto

        folder = self.log_dir or (run_path and run_path / "tensorboard")
        if folder is None or "://" in str(folder):
            raise CmdlError(f"TensorBoard events need a local folder, not {folder}.")
        Path(folder).mkdir(parents=True, exist_ok=True)
        split = safe_name(renderings.record.split)
        with (Path(folder) / self._file_name).open("ab") as file:

            def add(tag: str, **content: Any) -> None:
                summary = Summary(value=[Summary.Value(tag=tag, **content)])
                event = Event(wall_time=time.time(), step=step, summary=summary)
                RecordWriter(file).write(event.SerializeToString())

            for key, value in scores.items():
                add(key, simple_value=value)
            text = make_tensor_proto([renderings.report.to_markdown()])
            add(f"{split}/report", tensor=text, metadata=create_summary_metadata("", ""))
            for name, picture in renderings.pictures.items():
                width, height = _image(picture).size
                image = Summary.Image(height=height, width=width, encoded_image_string=picture)
                add(f"{split}/{name}", image=image)


class MLflow(Tracker):
    """Writes to one MLflow run: by default the active one, which is started if there is none."""

    def __init__(self, run_id: str | None = None, client: Any = None) -> None:
        with needs_extra("mlflow"):
            import mlflow  # noqa: F401
        self._run_id, self._client = run_id, client

    def write(
        self, scores: Mapping[str, float], renderings: Renderings, step: int, run_path: Path | None
    ) -> None:
        import mlflow

        run_id = self._run_id or (mlflow.active_run() or mlflow.start_run()).info.run_id
        client = self._client or mlflow.MlflowClient()
        now = time.time_ns() // 10**6
        client.log_batch(run_id, [mlflow.entities.Metric(*s, now, step) for s in scores.items()])
        stem = f"cmdl/{safe_name(renderings.record.split)}/step-{step:06d}"
        client.log_text(run_id, f"{renderings.report}\n", f"{stem}-report.txt")
        for name, picture in renderings.pictures.items():
            client.log_image(run_id, _image(picture), f"{stem}-{name}.png")


class WandB(Tracker):
    """Writes to one Weights & Biases run: by default the one that `wandb.init()` started."""

    def __init__(self, run: Any = None) -> None:
        with needs_extra("wandb"):
            import wandb  # noqa: F401
        self._run = run

    def write(
        self, scores: Mapping[str, float], renderings: Renderings, step: int, run_path: Path | None
    ) -> None:
        import wandb

        run = self._run or wandb.run
        if run is None:
            raise CmdlError("Weights & Biases has no run. Call wandb.init() before training.")
        split = safe_name(renderings.record.split)
        # The step is left to wandb, which drops whatever is logged at an earlier one.
        row: dict[str, Any] = {**scores, "epoch": renderings.record.epoch}
        try:
            row[f"{split}/report"] = wandb.Html(io.StringIO(renderings.report.to_html()))
            for name, picture in renderings.pictures.items():
                row[f"{split}/{name}"] = wandb.Image(_image(picture))
        finally:
            run.log(row)


TrackerSpec: TypeAlias = str | Tracker | Iterable[str | Tracker]
_BY_NAME: dict[str, type[Tracker]] = {"tensorboard": TensorBoard, "mlflow": MLflow, "wandb": WandB}


def make_trackers(trackers: TrackerSpec, has_folder: bool) -> list[Tracker]:
    made = []
    for each in [trackers] if isinstance(trackers, str | Tracker) else trackers:
        if not isinstance(each, Tracker) and each not in _BY_NAME:
            raise CmdlError(f"A tracker is {', '.join(_BY_NAME)} or a Tracker, not {each!r}.")
        made.append(each if isinstance(each, Tracker) else _BY_NAME[each]())
    if not has_folder and any(isinstance(t, TensorBoard) and t.log_dir is None for t in made):
        raise CmdlError(
            "TensorBoard needs a folder: pass log_dir=, or trackers.TensorBoard(folder)."
        )
    return made


def _image(picture: bytes) -> Any:
    from PIL import Image

    return Image.open(io.BytesIO(picture))
