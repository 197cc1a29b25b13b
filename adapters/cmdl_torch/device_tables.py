"""Counts that stay on an accelerator until they are read."""

import math
from collections import deque
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cmdl.counting.cells import Cells
from cmdl.counting.counts import Counts
from cmdl.counting.rules import Located
from cmdl.counting.tally import Tally, may_be_dense
from cmdl_torch.ops import has_float64

_LISTED_VALUES = 2**20  # positions that gather on the device before they go to the host


class DeviceTables:
    """Scatter-adds into dense tables, and lists what is too sparse for one.

    The lists go to the host in the background, which bounds their memory without a sync.
    """

    def __init__(self, host: Tally) -> None:
        self._host, self._spec = host, host.spec
        self._tables: dict[tuple[str, bool, torch.device], Tensor] = {}
        self._ones: dict[torch.device, Tensor] = {}
        self._listed: list[Located] = []
        self._listed_values = 0
        self._in_transit: deque[tuple[list[Located], Any]] = deque()

    def add(self, located: Located) -> None:
        sparse = {}
        for name, (positions, weights) in located.additions.items():
            device = positions.device
            if not may_be_dense(self._spec, name) or not (weights is None or has_float64(device)):
                sparse[name] = positions, None if weights is None else weights.clone()
                continue
            key = name, weights is not None, device
            if key not in self._tables:
                self._allocate(*key)
            amounts = self._ones[device].expand(len(positions)) if weights is None else weights
            self._tables[key].index_add_(0, positions, amounts)
        if sparse or located.kept:
            kept = located.kept and {name: rows.clone() for name, rows in located.kept.items()}
            self._listed.append(Located(sparse, kept, None, None))
            # An allocation takes at least 512 bytes, so a short list counts as a longer one.
            self._listed_values += max(located.rows.numel(), 256)
            if self._listed_values > _LISTED_VALUES:
                self._send(located.rows.device)

    def _allocate(self, name: str, weighted: bool, device: torch.device) -> None:
        size, dtype = math.prod(self._spec.shapes[name]), torch.float64 if weighted else torch.int64
        with torch.inference_mode(False):  # or training could not update what validation made
            self._tables[name, weighted, device] = torch.zeros(size, dtype=dtype, device=device)
            self._ones[device] = torch.ones(1, dtype=torch.int64, device=device)

    def _send(self, device: torch.device | None) -> None:
        """Start the lists on their way. Without a device to wait on later, wait now."""
        in_background = device is not None and device.type == "cuda"
        copies = [
            _each(item, lambda x: x.to("cpu", non_blocking=in_background)) for item in self._listed
        ]
        arrival = torch.cuda.current_stream(device).record_event() if in_background else None
        self._in_transit.append((copies, arrival))
        self._listed, self._listed_values = [], 0
        while self._in_transit:
            copies, arrival = self._in_transit[0]
            if arrival is not None and not in_background:
                arrival.synchronize()
            if arrival is not None and not arrival.query():
                return
            for item in self._in_transit.popleft()[0]:
                self._host.add(*_each(item, Tensor.numpy)[:2])

    def drain(self) -> None:
        """Move everything to the host. This is the one place that waits for the device."""
        if self._listed or self._in_transit:
            self._send(None)
        for (name, _, _), table in self._tables.items():
            self._host.absorb(Counts({name: Cells.from_dense(np.asarray(table.cpu()))}, {}))
        self._tables = {}


def _each(located: Located, change: Any) -> Located:
    additions = {
        name: (change(positions), None if weights is None else change(weights))
        for name, (positions, weights) in located.additions.items()
    }
    kept = located.kept and {name: change(column) for name, column in located.kept.items()}
    return Located(additions, kept, None, None)
