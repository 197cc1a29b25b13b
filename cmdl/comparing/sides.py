"""One side of a comparison."""

from collections.abc import Sequence
from functools import cached_property

from cmdl.common.errors import CmdlError
from cmdl.comparing.evaluations import Evaluations
from cmdl.comparing.folds import Folds
from cmdl.comparing.naming import Naming
from cmdl.matrices.multilabel import as_matrix
from cmdl.runs.record import Matrix, Record
from cmdl.runs.run import Run
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec


class Side(Evaluations):
    """One run, several seeds of one recipe, or the folds of a cross-validation.

    Attributes:
        name: What the side is called.
        title: The name, with any differing settings that the name does not show.
        settings: Its value of each param in which the sides differ.
        is_named_by_settings: Whether its name is made of those.
        runs: Its runs.
        records: The record of each run that is judged.
    """

    def __init__(
        self,
        naming: Naming,
        runs: Sequence[Run],
        records: Sequence[Record],
        spec: Spec,
        folds: Folds | None = None,
        at_last_epoch: Evaluations | None = None,
    ) -> None:
        super().__init__([record.result for record in records], spec, folds, at_last_epoch)
        self.name, self.title, self.settings, self.is_named_by_settings = naming
        self.runs = list(runs)
        self.records = list(records)
        self._histories: dict[str, dict[int, float]] = {}

    @property
    def contents(self) -> str:
        """How several runs make one score, in words. It is empty for one run."""
        words = {
            "single": "",
            "seeds": f"mean of {len(self.runs):,} seeds",
            "folds": f"{len(self.runs):,} folds, pooled",
        }
        return words[self.kind]

    @property
    def matrices(self) -> list[Matrix]:
        """Each run's matrix, with its classes in the shared order."""
        return [as_matrix(result) for result in self.results]

    @property
    def pooled(self) -> Matrix:
        """The runs' matrices, summed. Seeds share their samples, so it is for looking at."""
        return as_matrix(self.total)

    def by_epoch(self) -> dict[int, list[Result]]:
        """The results of the runs that have each epoch: the judged one there, or else the last."""
        return self._by_epoch

    @cached_property
    def _by_epoch(self) -> dict[int, list[Result]]:
        epochs: dict[int, list[Result]] = {}
        for run, judged in zip(self.runs, self.records, strict=True):
            latest = {record.epoch: record for record in [*run.records(judged.split), judged]}
            for epoch, record in latest.items():
                epochs.setdefault(epoch, []).append(record.result)
        return dict(sorted(epochs.items()))

    def history(self, name: str) -> dict[int, float]:
        """One score by epoch, for the epochs in which every run has it."""
        if name not in self._histories:
            self._histories[name] = {}
            for epoch, results in self._by_epoch.items():
                if len(results) == len(self.runs):
                    self._histories[name] |= self._at_epoch(epoch, results, name)
        return self._histories[name]

    def _at_epoch(self, epoch: int, results: list[Result], name: str) -> dict[int, float]:
        if results == self.originals:
            return {epoch: self.value(name)}
        try:
            return {epoch: Evaluations(results, self.spec, self.folds).value(name)}
        except CmdlError:  # that epoch was counted with other options
            return {}

    def __repr__(self) -> str:
        return f"<Side: {self.title}>"
