"""Where small batches wait to be counted together. Each is copied, as the caller may reuse it."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch

from cmdl.counting.layout import Batch


class HostQueue:
    """Views of CPU tensors, copied end to end into arrays that are used again."""

    FULL: ClassVar = 2**18  # values
    LARGEST_BATCH: ClassVar = 2**15

    def __init__(self) -> None:
        self._arrays: list[Any] = []
        self.length = 0

    def put(self, parts: Sequence[Any]) -> None:
        if not self._arrays:
            each = sum(math.prod(part.shape[1:]) for part in parts[:2])
            inputs = (self.FULL + self.LARGEST_BATCH) // each
            self._arrays = [
                x if x is None else np.empty((inputs, *x.shape[1:]), x.dtype) for x in parts
            ]
        start, end = self.length, self.length + len(parts[0])
        for at, part in enumerate(parts):
            if part is not None:
                self._arrays[at][start:end] = part
        self.length = end

    def take(self) -> Batch:
        """Views, which the next `put` writes over."""
        end, self.length = self.length, 0
        return Batch(*(x if x is None else x[:end] for x in self._arrays))


class DeviceQueue:
    """Tensors that are copies already, joined on their device."""

    FULL: ClassVar = 2**23
    LARGEST_BATCH: ClassVar = 2**18

    def __init__(self) -> None:
        self._batches: list[Sequence[Any]] = []
        self.length = 0

    def put(self, parts: Sequence[Any]) -> None:
        self._batches.append(parts)
        self.length += 1

    def take(self) -> Batch:
        batches, self._batches, self.length = self._batches, [], 0
        return Batch(*(x[0] if x[0] is None else torch.cat(x) for x in zip(*batches, strict=True)))
