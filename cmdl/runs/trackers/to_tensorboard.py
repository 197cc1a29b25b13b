"""TensorBoard, through its event files."""

import io
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from cmdl.common.errors import CmdlError, needs_extra
from cmdl.runs.location import Address, Location
from cmdl.runs.record import safe_name
from cmdl.runs.renderings import Renderings
from cmdl.runs.trackers.base import Tracker, as_image

if TYPE_CHECKING:
    from tensorboard.compat.proto.event_pb2 import Event
    from torch.utils.tensorboard import SummaryWriter


class TensorBoard(Tracker):
    """Writes TensorBoard events.

    Args:
        log_dir: A folder or an fsspec URL. By default it is "tensorboard" inside the run. If it
            holds another writer's events, ours go into "cmdl" inside it, because TensorBoard stops
            reading a file once a newer one appears beside it.
        writer: In place of a folder, a torch `SummaryWriter` whose event file is to be shared.
    """

    def __init__(
        self, log_dir: Address | None = None, *, writer: "SummaryWriter | None" = None
    ) -> None:
        with needs_extra("tensorboard"):
            # Now, because a fork in the middle of a background import would hang the child.
            import tensorboard.plugins.text.metadata
            import tensorboard.summary.writer.record_writer
            import tensorboard.util.tensor_util  # noqa: F401
        self.log_dir = log_dir
        self.writer = writer
        self._location = None if log_dir is None else Location.of(log_dir)
        self._files: dict[Location, Location] = {}  # the event file for each folder

    def write(
        self,
        scores: Mapping[str, float],
        renderings: Renderings,
        step: int,
        run_path: Path | str | None,
    ) -> None:
        """Add the scores, then the report and pictures.

        Args:
            scores: The values by log key.
            renderings: The record, its report and its pictures.
            step: The step to add them at.
            run_path: The run's folder, for events without a `log_dir`.
        """
        events = []
        try:
            for event in _events(scores, renderings, step):
                events.append(event)  # one by one, so that the scores arrive if a picture fails
        finally:
            if self.writer is None:
                self._add_to_file(events, run_path)
            else:
                for event in events:
                    self.writer._get_file_writer().add_event(event, step)
                self.writer.flush()

    def _add_to_file(self, events: list["Event"], run_path: Path | str | None) -> None:
        from tensorboard.summary.writer.record_writer import RecordWriter

        folder = self._location
        if folder is None and run_path is not None:
            folder = Location.of(run_path) / "tensorboard"
        if folder is None:
            raise CmdlError("The run has no folder for TensorBoard's events.")
        buffer = io.BytesIO()
        for event in events:
            RecordWriter(buffer).write(event.SerializeToString())

        if folder not in self._files:
            self._files[folder] = _new_event_file(folder)
        file = self._files[folder].address
        if isinstance(file, str):  # an object in a bucket cannot grow
            _new_event_file(folder).write(buffer.getvalue(), durable=True)
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as stream:
            stream.write(buffer.getvalue())


def _new_event_file(folder: Location) -> Location:
    names = [child.name for child in folder.children()]
    if any("tfevents" in name and not name.endswith(".cmdl") for name in names):
        folder = folder / "cmdl"
    return folder / f"events.out.tfevents.{time.time():.6f}.cmdl"


def _events(scores: Mapping[str, float], renderings: Renderings, step: int) -> Iterator["Event"]:
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.proto.summary_pb2 import Summary
    from tensorboard.plugins.text.metadata import create_summary_metadata
    from tensorboard.util.tensor_util import make_tensor_proto

    def event(tag: str, **content: object) -> Event:
        summary = Summary(value=[Summary.Value(tag=tag, **content)])
        return Event(wall_time=time.time(), step=step, summary=summary)

    for key, value in scores.items():
        yield event(key, simple_value=value)
    split = safe_name(renderings.record.split)
    text = make_tensor_proto([renderings.report.to_markdown()])
    yield event(f"{split}/report", tensor=text, metadata=create_summary_metadata("", ""))
    for name, picture in renderings.pictures.items():
        width, height = as_image(picture).size
        image = Summary.Image(height=height, width=width, encoded_image_string=picture)
        yield event(f"{split}/{name}", image=image)
