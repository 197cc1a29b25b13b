"""The one accumulator. Whatever device did the counting, its totals end up here."""

from dataclasses import replace

from cmdl.common import limits
from cmdl.counting import flat
from cmdl.counting.cells import Additions
from cmdl.counting.layout import Batch, Layout
from cmdl.counting.ledger import Ledger
from cmdl.counting.numpy_ops import NUMPY
from cmdl.counting.ops import Array
from cmdl.counting.pairs import PairCounter
from cmdl.counting.rules import locate
from cmdl.counting.running_table import RunningTable
from cmdl.tables.arrays import Values
from cmdl.tables.inputs import Inputs, check_same_columns
from cmdl.tables.merging import check_counted_alike, merge
from cmdl.tables.result import Note, Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table

_INTEGER_LABELS = Layout("labels", "labels", None, False, False, False, None)


class Tally:
    """Adds located batches up on the host. It is not safe to share between threads.

    Attributes:
        spec: What is counted.
        next_sample: For `rules.locate`'s `first`. Whoever locates the batches moves it on.
    """

    def __init__(self, spec: Spec, start: Result | None = None) -> None:
        self.spec = spec
        self.next_sample = 0
        self._results: list[Result] = []
        self._tables: dict[tuple[str, str], RunningTable] = {}  # by name and kind of amount
        self._ledger: Ledger | None = None
        self._pairs: PairCounter | None = None
        self._notes: set[Note] = set()
        self._columns: frozenset[str] | None = None  # what is said of each input, once any came
        self._kept_values = 0
        if start is not None:
            self.absorb(start)

    def check_room(self, sample_count: int) -> None:
        """Refuse to keep too many predictions, before any memory goes into them."""
        if self.spec.keep_predictions:
            limits.check_kept(self._kept_values + sample_count * self.spec.decisions)

    def check_columns(self, inputs: Inputs | None) -> None:
        """Refuse ids, clusters or slices that the earlier batches lack, and the reverse."""
        if self._columns is not None:
            check_same_columns(self._columns, _columns_of(inputs))

    def admit(self, inputs: Inputs | None) -> None:
        """Refuse a batch that cannot join the others. Call it once, before any of it is added."""
        kept_values = 0
        if inputs is not None and self.spec.keep_predictions:
            kept_values = int(inputs.sizes.sum()) * self.spec.decisions
        self._admit(_columns_of(inputs), kept_values)

    def _admit(self, columns: frozenset[str], kept_values: int) -> None:
        if self._columns is not None:
            check_same_columns(self._columns, columns)
        if kept_values:
            limits.check_kept(self._kept_values + kept_values)
        self._columns = columns
        self._kept_values += kept_values

    def add(self, additions: Additions) -> None:
        """Add to the totals alone."""
        for name, (positions, amounts) in additions.items():
            key = name, "" if amounts is None else amounts.dtype.kind
            table = self._tables.get(key)
            if table is None:
                size = flat.flat_size(self.spec, name)
                table = self._tables[key] = RunningTable(size, flat.may_be_dense(self.spec, name))
            table.add(positions, amounts)

    def add_inputs(
        self,
        additions: Additions,
        kept: dict[str, Array] | None,
        inputs: Inputs,
        lengths: Values | None = None,
    ) -> None:
        """Add a batch whose inputs are followed, or have ids, clusters or slices.

        Args:
            additions: In the order of the inputs, whether or not through `rules.sum_by_input`.
            kept: With `keep_predictions`, the columns that `rules.locate` gave.
            inputs: Whose samples these are.
            lengths: How many of the matrix's positions each input has, if that is not in step
                with its size.
        """
        self._locate_pairs()  # their inputs came first
        self.add(additions)
        if not self._follows(inputs):
            return
        if self._ledger is None:
            self._ledger = Ledger(self.spec)
        self._ledger.add(additions, kept, inputs, lengths)

    def _follows(self, inputs: Inputs | None) -> bool:
        return self.spec.follows_inputs or bool(_columns_of(inputs))

    def add_pairs(self, layout: Layout, batch: Batch, inputs: Inputs | None) -> bool:
        """Take a large batch of labels by its pairs, if that is quicker and none is bad."""
        if self._pairs is None:
            self._pairs = PairCounter(self.spec)
        pairs = self._pairs
        if not pairs.suits(layout, batch):
            return False
        if inputs is not None and self._follows(inputs):
            is_taken = pairs.add_by_input(batch.truth, batch.pred, inputs)
            if pairs.is_full:
                self._locate_pairs()
        else:
            is_taken = pairs.add_to_total(batch.truth, batch.pred)
        if is_taken and layout.grouped:
            self.note(Note.GROUPED)
        return is_taken

    def _locate_pairs(self) -> None:
        pairs = None if self._pairs is None else self._pairs.take()
        if pairs is None:
            return
        cells, _ = locate(NUMPY, self.spec, _INTEGER_LABELS, pairs.batch).additions["matrix"]
        additions: Additions = {"matrix": (cells, pairs.counts)}
        if pairs.inputs is None:
            self.add(additions)
        else:
            self.add_inputs(additions, None, pairs.inputs, pairs.lengths)

    def absorb(self, result: Result) -> None:
        """Add what was counted elsewhere, with the same spec."""
        check_counted_alike(self.spec, result.spec)
        if result.has_samples:
            kept_values = 0 if result.samples is None else result.samples.truth.size
            self._admit(result.column_names, kept_values)
        self._locate_pairs()
        if self._ledger is not None:  # its inputs came first
            self._close_batches()
        self._results.append(result)

    def note(self, note: Note) -> None:
        self._notes.add(note)

    def refuse(self, message: str) -> None:
        """Make reading these counts an error, on every rank that they are summed with."""
        self._results.append(replace(Result.empty(self.spec), faults=frozenset([message])))

    def read(self) -> Result:
        """The totals so far. The working tables are freed, and come back with the next batch."""
        self._locate_pairs()
        if self._tables or self._notes or not self._results:
            self._close_batches()
        if len(self._results) > 1:
            self._results = [flat.without_dependent_copies(merge(self._results))]
        return self._results[0]

    def _close_batches(self) -> None:
        result = self._totals()
        if self._ledger is not None:
            result = self._ledger.complete(result)
        elif self.spec.follows_inputs:  # no batch has come
            result = replace(Result.empty(self.spec), notes=result.notes, faults=result.faults)
        self._results.append(result)
        self._tables, self._ledger, self._notes = {}, None, set()

    def _totals(self) -> Result:
        """Counts and weighted sums are read apart, as only the sums come with their squares."""
        by_kind: dict[str, dict[str, Table]] = {}
        for (name, kind), table in self._tables.items():
            by_kind.setdefault(kind, {})[name] = table.finish()
        kinds = list(by_kind.values()) or [{}]
        return merge([flat.to_result(self.spec, tables, self._notes) for tables in kinds])


def _columns_of(inputs: Inputs | None) -> frozenset[str]:
    return frozenset() if inputs is None else inputs.column_names
