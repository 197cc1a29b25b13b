"""Adding up on the host the positions that compiled steps have returned."""

from collections import deque

import numpy as np

from cmdl.counting.counts import Counts
from cmdl.counting.rules import Additions
from cmdl.tables.spec import Spec
from cmdl.counting.tally import Tally

_AT_ONCE = 4  # waiting for XLA has a cost of its own
_RUNNING = 2  # the newest steps are left alone, so that XLA always has work


class HostTables:
    def __init__(self, spec: Spec) -> None:
        self._tally = Tally(spec)
        self._waiting: deque[Additions] = deque()
        self.steps = 0

    def add(self, returned: Additions) -> None:
        self._waiting.append(returned)
        self.steps += 1
        if len(self._waiting) == _AT_ONCE + _RUNNING:
            self._add_all_but(_RUNNING)

    def _add_all_but(self, newest: int) -> None:
        while len(self._waiting) > newest:
            for name, (positions, weights) in self._waiting.popleft().items():
                amounts = None if weights is None else np.asarray(weights)
                self._tally.add({name: (np.array(positions), amounts)})

    def read(self) -> Counts:
        self._add_all_but(0)
        return self._tally.read()
