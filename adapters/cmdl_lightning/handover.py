"""Getting a run back from the processes that `ddp_spawn` and `ddp_fork` start."""

import os
import pickle
import tempfile
import uuid
import weakref
from pathlib import Path

from cmdl.runs.recorder import Recorder
from cmdl_lightning.base import Trainer


class Handover:
    """A private file that rank 0 writes when it ends. Lightning has no channel for callbacks."""

    def __init__(self) -> None:
        self._home = os.getpid()
        self._path = Path(tempfile.gettempdir(), f"cmdl-{uuid.uuid4().hex}")
        self._received = b""  # each message starts with a number of its own
        weakref.finalize(self, _remove, self._path, self._home)

    def send(self, trainer: Trainer, recorder: Recorder) -> None:
        is_worker = hasattr(trainer.strategy.launcher, "get_extra_results")
        if not (is_worker and trainer.is_global_zero and os.getpid() != self._home):
            return
        descriptor, draft = tempfile.mkstemp(dir=self._path.parent)  # only this user can read it
        with os.fdopen(descriptor, "wb") as file:
            file.write(uuid.uuid4().bytes)
            pickle.dump(recorder, file)
        Path(draft).replace(self._path)

    def receive(self) -> Recorder | None:
        """What has been sent since the last call, if anything."""
        if not self._path.exists():
            return None
        with self._path.open("rb") as file:
            number = file.read(16)
            if number == self._received:
                return None
            self._received = number
            return pickle.load(file)


def _remove(path: Path, home: int) -> None:
    if os.getpid() == home:
        path.unlink(missing_ok=True)
