"""Results of some of the inputs, of inputs in another order, and of two sets together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, listing, plain_name
from cmdl.counting.recounting import recountable, tables_by
from cmdl.tables.arrays import Indices, Values, factorize, factorize_rows, ranges
from cmdl.tables.groups import Groups
from cmdl.tables.inputs import Inputs, join_values
from cmdl.tables.merging import merge
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables

SliceKey = Name | tuple[Name, ...]


def split_by(result: Result, names: Sequence[str]) -> dict[SliceKey, Result]:
    """One result for each value of a slice, or for each combination of several, in order."""
    for name in names:
        if name not in result.slice_names:
            known = f"The slices are {listing(result.slice_names)}. " if result.slice_names else ""
            raise CmdlError(
                f"There is no slice {name!r}. {known}Count with slices={{{name!r}: values}}."
            )
    result = _with_places(result)
    described = result.groups if result.inputs is None else result.inputs
    assert described is not None
    columns = [described.slices[name] for name in names]
    examples, slice_of_row = factorize_rows(columns, len(described))
    limits.check_slices(len(examples))
    ends = np.cumsum(np.bincount(slice_of_row, minlength=len(examples)))
    rows_by_slice = np.split(np.argsort(slice_of_row, kind="stable"), ends[:-1])

    if result.inputs is None:
        assert result.groups is not None
        tables = result.groups.tables
        totals: Tables = {name: tables[name].moved(slice_of_row, len(ends)) for name in tables}
    else:
        totals = tables_by(result, slice_of_row, len(ends))
    spec = _spec_with_tables(result.spec, totals)

    parts: dict[SliceKey, Result] = {}
    for number, (example, rows) in enumerate(zip(examples, rows_by_slice, strict=False)):
        values = tuple(plain_name(column[example]) for column in columns)
        own_tables = {name: totals[name].part(number) for name in spec.shapes}
        part = _with_rows(replace(result, spec=spec, tables=own_tables), rows)
        parts[values[0] if len(values) == 1 else values] = part
    return parts


def _with_places(result: Result) -> Result:
    """Inputs that came in the data set's order must say so before some are taken out."""
    inputs = result.inputs
    if inputs is None or inputs.places is not None or inputs.is_shuffled:
        return result
    return replace(result, inputs=replace(inputs, places=np.arange(len(inputs))))


def take_inputs(result: Result, rows: Indices) -> Result:
    """The result of these rows of the table of inputs, in this order. No row may repeat."""
    assert result.inputs is not None
    taken = _with_rows(result, rows)
    if len(rows) == len(result.inputs):
        return taken
    spec = _spec_with_tables(result.spec, recountable(result))
    totals = tables_by(taken, np.zeros(len(rows), np.int64), 1)
    return replace(taken, spec=spec, tables={name: totals[name].part(0) for name in spec.shapes})


def in_data_order(result: Result) -> Result:
    """Sort the inputs by their checked places in the data set."""
    inputs = result.inputs
    if inputs is None or inputs.places is None or (np.diff(inputs.places) > 0).all():
        return result
    if _are_parts_of_one_data_set(inputs):
        return take_inputs(result, np.argsort(inputs.places))
    return replace(result, inputs=replace(inputs, places=None))


def attach(
    result: Result,
    ids: Values,
    slices: Mapping[str, Values] | None = None,
    clusters: Values | None = None,
) -> Result:
    """Give the inputs more columns, from a table in which each of their ids has a row."""
    inputs = result.inputs
    if inputs is None or inputs.ids is None:
        raise CmdlError(
            "Slices and clusters are attached by id, and no ids were kept. Count with ids= and "
            "keep_predictions=True, or pass slices= and clusters= when counting."
        )
    slices = slices or {}
    columns = [*slices.values(), *([] if clusters is None else [clusters])]
    rows = _rows_with_ids(inputs.ids, ids, columns)
    attached = {name: column[rows] for name, column in slices.items()}
    inputs = replace(inputs, slices={**inputs.slices, **attached})
    if clusters is not None:
        inputs = replace(inputs, clusters=clusters[rows])
    return replace(result, inputs=inputs)


def _rows_with_ids(wanted: Values, ids: Values, columns: Sequence[Values]) -> Indices:
    distinct, codes = factorize(join_values([ids, wanted]))
    codes_of_rows, wanted_codes = codes[: len(ids)], codes[len(ids) :]
    row_of_code = np.full(len(distinct), -1)
    row_of_code[codes_of_rows] = np.arange(len(ids))
    for column in columns:
        differs = column != column[row_of_code[codes_of_rows]]
        if differs.any():
            raise CmdlError(
                f"The id {plain_name(ids[differs.argmax()])!r} is listed twice, with different "
                "values. List each id once."
            )
    rows = row_of_code[wanted_codes]
    if (rows < 0).any():
        missing = listing(factorize(wanted[rows < 0]).distinct.tolist())
        raise CmdlError(f"No values are given for the ids {missing}. List every counted id.")
    return rows


def add_results(first: Result, second: Result) -> Result:
    """Both sets of samples. Curves, ranks and what is kept of inputs last if both have them."""
    if first.spec.classes == second.spec.classes and first.spec.task is second.spec.task:
        if second.is_empty:
            return first
        if first.is_empty:
            return second
    total = merge([_as_in_both(first, second.spec), _as_in_both(second, first.spec)])
    if total.inputs is None or _are_parts_of_one_data_set(total.inputs):
        return total
    is_in_order = _is_in_data_order(first.inputs) and _is_in_data_order(second.inputs)
    # Two folds, say, are each in order, but not together.
    inputs = replace(
        total.inputs, places=None, is_shuffled=not is_in_order, is_order_unconfirmed=True
    )
    return replace(total, inputs=inputs)


def _are_parts_of_one_data_set(inputs: Inputs) -> bool:
    """Places that repeat are those of two data sets, and say nothing of the two together."""
    return inputs.places is not None and len(factorize(inputs.places).distinct) == len(inputs)


def _is_in_data_order(inputs: Inputs | None) -> bool:
    assert inputs is not None
    if inputs.places is None:
        return not inputs.is_shuffled
    return np.array_equal(inputs.places, np.arange(len(inputs)))


def _as_in_both(result: Result, other: Spec) -> Result:
    """The result without what the other lacks, ready to be merged with it."""
    own = result.spec
    spec = replace(
        own,
        top_k=own.top_k if own.top_k == other.top_k else (),
        curves=own.curves and other.curves,
        keep_predictions=own.keep_predictions and other.keep_predictions,
        per_input=own.per_input and other.per_input,
        from_logits=_agreed_scale(own, other),
        class_axis=own.class_axis if own.class_axis == other.class_axis else None,
    )
    if own.follows_inputs and not spec.follows_inputs and result.column_names:
        raise CmdlError(
            "Only one of the two kept its inputs, so their ids, clusters and slices would be "
            "lost. Count both with the same keep_predictions= and per_input=."
        )

    def shared(tables: Tables) -> Tables:
        return {name: table for name, table in tables.items() if name in spec.shapes}

    samples = result.samples if spec.keep_predictions else None
    if samples is not None and not spec.top_k:
        samples = replace(samples, rank=None)
    if samples is not None and not spec.curves:
        samples = replace(samples, bins=None)
    groups = result.groups
    return replace(
        result,
        spec=spec,
        tables=shared(result.tables),
        inputs=result.inputs if spec.follows_inputs else None,
        samples=samples,
        input_counts=shared(result.input_counts or {}) if spec.per_input else None,
        groups=None if groups is None else replace(groups, tables=shared(groups.tables)),
    )


def _agreed_scale(own: Spec, other: Spec) -> bool | None:
    """Counts are the same on either scale. Where the two differ, later batches must say."""
    if own.from_logits == other.from_logits:
        return own.from_logits
    if own.curves and other.curves:  # these need a scale, and probabilities are checked
        return False
    return None


def _spec_with_tables(spec: Spec, names: Collection[str]) -> Spec:
    if all(name in names for name in spec.shapes):
        return spec
    return replace(spec, top_k=spec.top_k if "ranks" in names else (), curves="curves" in names)


def _with_rows(result: Result, rows: Indices) -> Result:
    """Only these inputs or, where there are none, these groups. The totals are left as they are."""
    inputs, groups = result.inputs, result.groups
    if inputs is None:
        assert groups is not None
        slices = {name: column[rows] for name, column in groups.slices.items()}
        tables = _table_rows(groups.tables, rows)
        return replace(result, groups=Groups(slices, groups.buckets[rows], groups.unit, tables))
    if result.samples is not None:
        result = replace(result, samples=result.samples.take(inputs.sample_rows(rows)))
    if result.input_counts is not None:
        result = replace(result, input_counts=_table_rows(result.input_counts, rows))
    return replace(result, inputs=inputs.take(rows))


def _table_rows(tables: Tables, rows: Indices) -> Tables:
    """`table[rows]` for each table, in time that follows the cells that are taken."""
    taken = {}
    for name, table in tables.items():
        starts = table.coordinates[0].searchsorted(rows, "left")
        lengths = table.coordinates[0].searchsorted(rows, "right") - starts
        cells = table.where(ranges(starts, lengths))
        coordinates = (np.repeat(np.arange(len(rows)), lengths), *cells.coordinates[1:])
        taken[name] = Table((len(rows), *table.shape[1:]), coordinates, cells.values, cells.squares)
    return taken
