"""One matrix in a run."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TypeAlias

from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.matrices.multilabel import MultilabelConfusionMatrix, as_matrix
from cmdl.tables.result import Result

Matrix: TypeAlias = ConfusionMatrix | MultilabelConfusionMatrix

_LONGEST_NAME = 60


@dataclass(frozen=True, eq=False)
class Record:
    """A split's matrix at one epoch. It cannot be changed.

    Attributes:
        split: The split's name, such as "val".
        epoch: The epoch, counted from 0.
        step: The training step, if it is known.
        time: When it was recorded, in UTC. Runs of cmdl 0.1.0 do not say.
        fingerprint: A digest of the model's weights, where a callback takes one.
    """

    split: str
    epoch: int
    step: int | None
    _counts: Result | Callable[[], Result] = field(repr=False)  # or how to read them
    time: datetime | None = None
    fingerprint: str | None = field(default=None, repr=False)

    @cached_property
    def result(self) -> Result:
        """The counts, in the immutable form that cmdl's layers share."""
        if isinstance(self._counts, Result):
            return self._counts
        return self._counts()

    @property
    def matrix(self) -> Matrix:
        """A new matrix of these counts. Updating or resetting it leaves the run as it is."""
        return as_matrix(self.result)

    @property
    def title(self) -> str:
        """Such as "val, epoch 3"."""
        return f"{self.split}, epoch {self.epoch}"


def safe_name(text: str) -> str:
    """A file name or log key for any text. Different texts get different ones."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-")[:_LONGEST_NAME]
    if plain and plain == text:
        return plain
    checksum = zlib.crc32(text.encode(errors="surrogatepass"))
    return f"{plain or 'split'}-{checksum:08x}"
