"""What matrices and curves share: they take batches, and can be added up."""

import threading
from collections.abc import Callable
from typing import Self

from cmdl.common.names import Name
from cmdl.counting.checked_tally import CheckedTally, Description
from cmdl.counting.subsets import add_results
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec


class Streaming:
    """Counts that grow by the batch. Several threads may share one."""

    def _start(self, spec: Spec, start: Result | None = None) -> None:
        self._tally = CheckedTally(spec, start)
        self._lock = threading.RLock()

    @classmethod
    def holding(cls, result: Result) -> Self:
        """One that starts from a result. It is for cmdl's own layers, as `result` is."""
        made = cls.__new__(cls)
        made._start(result.spec, result)
        return made

    @property
    def result(self) -> Result:
        """The counts so far, which later batches leave as they are. Its fields are not public."""
        with self._lock:
            return self._tally.read()

    @property
    def classes(self) -> list[Name]:
        """The names of the classes, in the order of the rows."""
        return list(self._tally.spec.classes)

    def reset(self) -> None:
        """Forget the counts, and keep the classes and options."""
        with self._lock:
            self._tally = CheckedTally(self._tally.spec)

    def _count(
        self,
        y_true: object,
        y_pred: object,
        sample_weight: object = None,
        ids: object = None,
        clusters: object = None,
        slices: object = None,
    ) -> None:
        description = None
        if ids is not None or clusters is not None or slices is not None:
            description = Description(ids, clusters, slices)
        with self._lock:
            self._tally.update(y_true, y_pred, sample_weight, description)

    def __add__(self, other: Self) -> Self:
        """Both sets of samples. Curves, ranks and kept predictions last if both sides have them.

        Raises:
            CmdlError: If the classes differ, or an option that changes what is counted.
        """
        if not isinstance(other, type(self)):
            return NotImplemented
        return self.holding(add_results(self.result, other.result))

    def __radd__(self, other: int) -> Self:
        """Lets `sum()` start from 0."""
        if isinstance(other, int) and other == 0:
            return self.holding(self.result)
        return NotImplemented

    def __reduce__(self) -> tuple[Callable[[Result], Self], tuple[Result]]:
        """Copies and pickles hold the counts alone, and not the lock."""
        return type(self).holding, (self.result,)
