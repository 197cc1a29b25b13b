"""What the core's matrices and curves share: taking batches, merging and scoring."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from cmdl.common.names import Name, listing
from cmdl.counting import faults, inputs
from cmdl.counting.backlog import Backlog
from cmdl.counting.counts import NOTHING, Counts, merge
from cmdl.counting.layout import Batch, Layout, read_layout
from cmdl.counting.numpy_ops import NUMPY
from cmdl.counting.rules import locate
from cmdl.tables.spec import Spec, is_renumbered
from cmdl.counting.tally import Tally, pieces
from cmdl.common.errors import CmdlError
from cmdl.statistics import intervals
from cmdl.statistics.intervals import RESAMPLES, Interval
from cmdl.statistics.multilabel import LabelScores
from cmdl.statistics.scores import Scores
from cmdl.statistics.single_label import ClassScores


class Streaming:
    """Counts that grow by the batch. `spec`, `counted` and `scoring` are for cmdl's own use."""

    # Both are for batches like the latest, whose shapes and dtypes are in _form.
    _layout: Layout
    _backlog: Backlog

    def _start(self, spec: Spec, counts: Counts = NOTHING) -> None:
        self.spec = spec
        self._tally = Tally(spec, counts)
        self._scoring: Scores | None = None
        self._by_name = not spec.multilabel and is_renumbered(spec.classes)
        self._form: tuple[Any, ...] | None = None
        self._notes: set[int] = set()
        self._warned = False

    @classmethod
    def holding(cls, spec: Spec, counts: Counts) -> Self:
        made = cls.__new__(cls)
        made._start(spec, counts)
        return made

    @property
    def classes(self) -> list[Name]:
        return list(self.spec.classes)

    @property
    def counted(self) -> Counts:
        self._catch_up()
        return self._tally.read()

    @property
    def scoring(self) -> Any:
        if self._scoring is None:
            kind = LabelScores if self.spec.multilabel else ClassScores
            self._scoring = kind(self.spec, self.counted)
        return self._scoring

    def reset(self) -> None:
        self._start(self.spec)

    def __copy__(self) -> Self:
        return self.holding(self.spec, self.counted)

    def _count(self, y_true: Any, y_pred: Any, sample_weight: Any, ids: Any = None) -> None:
        spec = self.spec
        if type(y_pred) is not np.ndarray or type(y_true) is not np.ndarray:
            y_true, y_pred = (inputs.in_class_order(side, spec) for side in (y_true, y_pred))
        weight = None if sample_weight is None else inputs.to_numpy(sample_weight)
        truth, pred = inputs.to_numpy(y_true), inputs.to_numpy(y_pred)
        if not (pred.size or truth.size):
            return
        self._scoring = None
        form = truth.shape, truth.dtype, pred.shape, pred.dtype, weight is None or weight.shape
        repeated = form == self._form
        if repeated and ids is None and self._backlog.accept(truth, pred):
            return
        self._catch_up()
        given = Batch(truth, pred, weight)
        batch, layout = (given, self._layout) if repeated else self._read(given, form)
        self._add(batch, layout, given, ids)

    def _catch_up(self) -> None:
        if self._form is not None and self._backlog.batches:
            batch = self._backlog.take()
            self._add(batch, self._layout, batch, None)

    def _add(self, batch: Batch, layout: Layout, given: Batch, ids: Any) -> None:
        """Check the whole batch first, so that an error leaves the counts as they were."""
        spec, found, unanswered = self.spec, [], False
        for piece in pieces(spec, layout, batch):
            additions, kept, rows, columns = locate(NUMPY, spec, layout, piece)
            source = piece if batch is given else given
            unanswered |= faults.check_codes(spec, rows, columns, source)
            found.append((additions, kept))
        if layout.maybe_rows:
            notes = {int(additions["notes"][0][-1]) for additions, _ in found}
            faults.check_notes(spec, self._notes | notes)
            self._notes |= notes
        if spec.keep_predictions or ids is not None:
            self._tally.admit(
                layout, batch.pred.shape, ids if ids is None else inputs.id_array(ids)
            )
        for additions, kept in found:
            self._tally.add(additions, kept)
        if unanswered and not self._warned:
            self._warned = True
            faults.warn_of_unanswered()

    def _read(self, batch: Batch, form: tuple[Any, ...]) -> tuple[Batch, Layout]:
        """The batch with positions in place of class names, and what it means."""
        truth, pred = batch[:2]
        texts = inputs.is_text(truth), inputs.is_text(pred)
        if texts[0]:
            batch = batch._replace(truth=inputs.positions_of(truth, self.spec, truth=True))
        if texts[1]:
            batch = batch._replace(pred=inputs.positions_of(pred, self.spec, truth=False))
        layout = read_layout(NUMPY, self.spec, batch)
        if self._by_name:
            if layout.truth == "labels" and not texts[0]:
                batch = batch._replace(truth=inputs.positions_of(truth, self.spec, truth=True))
            if layout.pred == "labels" and not texts[1]:
                batch = batch._replace(pred=inputs.positions_of(pred, self.spec, truth=False))
        elif not any(texts):
            self._form, self._layout = form, layout
            self._backlog = Backlog(self.spec, layout, batch)
        return batch, layout

    def __add__(self, other: Self) -> Self:
        """Both sets of samples. Curves, ranks and predictions last if both sides have them."""
        if not isinstance(other, type(self)):
            return NotImplemented
        mine, theirs = self.spec, other.spec
        if (mine.classes, mine.multilabel) != (theirs.classes, theirs.multilabel):
            raise CmdlError(
                f"The classes differ: {listing(mine.classes)} against {listing(theirs.classes)}. "
                "Count both with the same classes=."
            )
        if self.counted.empty or other.counted.empty:
            return (self if other.counted.empty else other).__copy__()
        if (mine.ignored_classes, mine.positive) != (theirs.ignored_classes, theirs.positive):
            raise CmdlError("The two differ in ignore_index or positive. Count both the same way.")
        spec = replace(
            mine,
            top_k=mine.top_k if mine.top_k == theirs.top_k else (),
            curves=mine.curves and theirs.curves,
            keep_predictions=mine.keep_predictions and theirs.keep_predictions,
        )
        parts = (
            Counts(
                {name: cells for name, cells in side.tables.items() if name in spec.shapes},
                side.kept if spec.keep_predictions else {},
            )
            for side in (self.counted, other.counted)
        )
        return self.holding(spec, merge(parts))

    def __radd__(self, other: int) -> Self:
        """Lets `sum()` start from 0."""
        return self.__copy__() if isinstance(other, int) and other == 0 else NotImplemented

    def score(self, name: str) -> float:
        """Any scalar by name, such as "accuracy", "macro_f1" or, with two classes, "recall"."""
        return float(self.scoring.value(name))

    def per_class(self, rate: str) -> np.ndarray[Any, Any]:
        """Any rate by name, for each class. It is NaN where undefined."""
        return np.array(self.scoring.per_class(rate))

    def interval(
        self, name: str, *, level: float = 0.95, resamples: int = RESAMPLES, seed: int = 0
    ) -> Interval:
        """A confidence interval for a score: Wilson's for a proportion, else by bootstrap."""
        return intervals.of_scores(self.scoring, [name], level, resamples, seed)[name]

    def class_intervals(
        self, rate: str, *, level: float = 0.95, resamples: int = RESAMPLES, seed: int = 0
    ) -> Interval:
        """Like `interval`, with an array of lows and one of highs for a per-class rate."""
        return intervals.of_classes(self.scoring, rate, level, resamples, seed)
