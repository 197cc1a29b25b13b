"""Counting one pass of the Trainer's evaluation loop.

Each rank counts its own batches before anything is gathered, and the counts are summed at the end.
"""

from collections.abc import Callable, Sized

from torch import Tensor
from torch.nn import Module
from torch.utils.data import DataLoader

from cmdl.common.errors import CmdlError
from cmdl.counting import faults
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result
from cmdl_torch.distributed import sum_over_ranks
from cmdl_torch.loaders import Share
from cmdl_torch.tally import TorchTally
from cmdl_transformers.columns import of_batch
from cmdl_transformers.heads import Head, at_size_of, class_axis


class Evaluation:
    """It is made when a pass starts, so one that was interrupted leaves nothing behind."""

    def __init__(
        self,
        model: Module,
        head: Head,
        loader: DataLoader[object],
        read: Callable[[], Inputs | None],
    ) -> None:
        self._model = model
        self._head = head
        self._share = Share(loader)
        self._read_columns = read
        self._described: Inputs | None = None
        self._tally: TorchTally | None = None
        self._steps = 0

    def count(self, batch: object, outputs: object, labels: object) -> None:
        step = self._share.step(self._steps, batch)
        self._steps += 1
        if outputs is None or labels is None:
            return
        if not isinstance(labels, Tensor):
            raise CmdlError(
                "Each sample has several labels, as in question answering, and a confusion matrix "
                "takes one. If the model is a classifier, set label_names=['labels']."
            )
        logits = at_size_of(labels, self._head.logits(outputs))
        if self._tally is None:
            spec = self._head.spec(self._model)
            self._tally = TorchTally(spec, class_axis(logits, labels, spec))
            self._described = self._read_columns()  # only now: data without labels needs none

        about = None
        if self._described is not None:
            about = of_batch(self._described, step.rows(labels, logits, None, True).places)
        self._tally.enter(step)
        self._tally.update(labels, logits, about=about)

    def result(self) -> Result:
        """The counts of all ranks. Every rank must call."""
        tally = self._tally
        if tally is None:
            tally = TorchTally(self._head.possible_specs(self._model)[0], -1)
        return faults.checked(sum_over_ranks(tally))


def dropped_by(loader: DataLoader[object], total_batch_size: int) -> int | None:
    """How many samples `dataloader_drop_last` leaves out, or None for a stream."""
    if not isinstance(loader.dataset, Sized):
        return None
    try:
        return len(loader.dataset) % total_batch_size
    except TypeError:  # Accelerate's wrapper has a length only if the stream has
        return None
