"""Adding up on the host the positions that compiled steps have returned."""

from collections import defaultdict
from typing import Any, TypeAlias

import numpy as np
from jax import Array

from cmdl.counting.counts import Counts
from cmdl.counting.spec import Spec
from cmdl.counting.tally import Tally

Returned: TypeAlias = dict[str, tuple[Array, Array | None]]  # positions and weights, by table

_BUNDLE = 8  # steps that are added together
_RUNNING = 2  # the newest steps are left alone, so that XLA always has work


class HostTables:
    def __init__(self, spec: Spec) -> None:
        self._tally = Tally(spec)
        self._waiting: list[Returned] = []
        self.steps = 0

    def add(self, returned: Returned) -> None:
        self._waiting.append(returned)
        self.steps += 1
        if len(self._waiting) == _BUNDLE + _RUNNING:
            self._add_oldest(_BUNDLE)

    def _add_oldest(self, steps: int) -> None:
        alike: dict[tuple[str, bool], list[Any]] = defaultdict(list)
        for returned in self._waiting[:steps]:
            for name, addition in returned.items():
                alike[name, addition[1] is not None].append(addition)
        del self._waiting[:steps]
        for (name, weighted), additions in alike.items():
            positions, weights = zip(*additions, strict=True)
            amounts = np.concatenate(weights) if weighted else None
            self._tally.add([(name, np.concatenate(positions), amounts)])

    def read(self) -> Counts:
        self._add_oldest(len(self._waiting))
        return self._tally.read()
