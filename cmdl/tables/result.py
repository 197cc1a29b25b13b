"""Everything that has been counted. Scores, reports, runs and comparisons all work on this."""

from dataclasses import dataclass
from enum import StrEnum

from cmdl.tables.groups import Groups
from cmdl.tables.inputs import Inputs
from cmdl.tables.samples import Samples
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables


class Note(StrEnum):
    """Facts about whole batches."""

    GROUPED = "grouped"  # several samples per input, such as the pixels of an image
    ONLY_INDICATORS = "only indicators"  # labels that could all be one-hot or multi-hot rows
    PLAIN_LABELS = "plain labels"  # labels of that shape that could not
    ONLY_TRUTH_IS_SOFT = "only truth is soft"  # fractions as truth beside scores of 0 and 1
    SOFT_SCORES = "soft scores"  # scores that are not all 0 and 1
    NOTHING_SOFT = "nothing soft"  # only 0 and 1 on both sides


@dataclass(frozen=True, eq=False)
class Result:
    """Never changed once made.

    Attributes:
        spec: The classes, the task and the options.
        tables: The counts, with the names and shapes of `spec.shapes`.
        inputs: With `keep_predictions` or `per_input`, the table of inputs.
        samples: With `keep_predictions`, the samples of those inputs.
        input_counts: With `per_input`, every table but the curves, by input.
        groups: Where there is no table of inputs, the tables by slice and cluster, if any.
        notes: What was noticed about the batches.
        faults: Why these counts must not be used. A device cannot raise, so its faults wait here.
    """

    spec: Spec
    tables: Tables
    inputs: Inputs | None = None
    samples: Samples | None = None
    input_counts: Tables | None = None
    groups: Groups | None = None
    notes: frozenset[Note] = frozenset()
    faults: frozenset[str] = frozenset()

    @staticmethod
    def empty(spec: Spec) -> "Result":
        tables = {name: Table.empty(shape) for name, shape in spec.shapes.items()}
        inputs = samples = input_counts = None
        if spec.follows_inputs:
            inputs = Inputs.plain(0)
        if spec.keep_predictions:
            samples = Samples.empty(spec)
        if spec.per_input:
            names = tables_by_input(spec)
            input_counts = {name: Table.empty((0, *spec.shapes[name])) for name in names}
        return Result(spec, tables, inputs, samples, input_counts)

    @property
    def matrix(self) -> Table:
        return self.tables["matrix"]

    @property
    def has_samples(self) -> bool:
        """Whether anything was counted, or any input listed."""
        return bool(self.inputs) or any(table.cell_count for table in self.tables.values())

    @property
    def is_empty(self) -> bool:
        """Whether nothing at all has come, not even a fault or an input that was left out."""
        return not (self.has_samples or self.faults)

    @property
    def slice_names(self) -> list[str]:
        if self.inputs is not None:
            return list(self.inputs.slices)
        if self.groups is not None:
            return list(self.groups.slices)
        return []

    @property
    def column_names(self) -> frozenset[str]:
        """What the user has said of the inputs, as `Inputs.column_names` words it."""
        if self.inputs is not None:
            return self.inputs.column_names
        if self.groups is not None:
            return self.groups.column_names
        return frozenset()


def tables_by_input(spec: Spec) -> list[str]:
    """What `per_input` keeps. One image's curves would be as large as the image."""
    return [name for name in spec.shapes if name != "curves"]
