"""The one way to add results up, whether they come from batches, ranks or folds."""

from collections.abc import Sequence
from dataclasses import replace

from cmdl.common.errors import CmdlError
from cmdl.common.names import listing
from cmdl.tables.groups import Groups
from cmdl.tables.inputs import Inputs, check_same_columns
from cmdl.tables.result import Result
from cmdl.tables.samples import Samples
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables

_OPTION_OF_FIELD = {
    "ignore": "ignore_index",
    "ignore_names": "ignore_index",
    "task": "multilabel or scheme",
    "tags": "classes",
}


def merge(results: Sequence[Result]) -> Result:
    """The sum of one or more results of one spec. Inputs and samples keep their order."""
    if len(results) == 1:
        return results[0]
    spec = results[0].spec
    for result in results[1:]:
        check_counted_alike(spec, result.spec)
    notes = frozenset().union(*(result.notes for result in results))
    faults = frozenset().union(*(result.faults for result in results))
    parts = [result for result in results if result.has_samples] or [results[0]]
    first = parts[0]
    if len(parts) == 1:
        is_whole = first.notes == notes and first.faults == faults
        return first if is_whole else replace(first, notes=notes, faults=faults)
    for part in parts:
        check_same_columns(first.column_names, part.column_names)

    inputs = [part.inputs for part in parts if part.inputs is not None]
    samples = [part.samples for part in parts if part.samples is not None]
    input_counts = [part.input_counts for part in parts if part.input_counts is not None]
    groups = [part.groups for part in parts if part.groups is not None]
    return Result(
        spec,
        {name: Table.total([part.tables[name] for part in parts]) for name in spec.shapes},
        inputs=Inputs.join(inputs) if inputs else None,
        samples=Samples.join(samples) if samples else None,
        input_counts=concatenate_tables(input_counts) if input_counts else None,
        groups=Groups.join(groups) if len(groups) == len(parts) else None,
        notes=notes,
        faults=faults,
    )


def concatenate_tables(parts: Sequence[Tables]) -> Tables:
    return {name: Table.concatenate([part[name] for part in parts]) for name in parts[0]}


def check_counted_alike(first: Spec, second: Spec) -> None:
    """Raise unless counts of these two specs mean the same."""
    if first == second:
        return
    if first.classes != second.classes:
        raise CmdlError(
            f"The classes differ: {listing(first.classes)} against {listing(second.classes)}. "
            "Count both with the same classes=."
        )
    options = [_OPTION_OF_FIELD.get(name, name) for name in first.differences(second)]
    raise CmdlError(
        f"The two differ in {', '.join(dict.fromkeys(options))}. Count both with the same options."
    )
