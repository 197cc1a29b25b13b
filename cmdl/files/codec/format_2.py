"""Format 2, which holds all of a result."""

import json
from collections.abc import Mapping
from typing import get_args

import numpy as np

from cmdl.common.names import plain_name
from cmdl.files.codec.archive import Archive, json_array
from cmdl.files.codec.fields import Json, require
from cmdl.files.codec.parts import read_samples, read_tables
from cmdl.files.codec.specs import decode_spec, encode_spec
from cmdl.tables.arrays import Values
from cmdl.tables.groups import BUCKETS, Groups, UnitKind
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Note, Result, tables_by_input
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables
from cmdl.tables.tasks import TASKS

_LARGEST_INPUT = 2**40  # samples
_PLAIN_TYPES = {str, int, float, bool, type(None)}


def encode(result: Result) -> tuple[dict[str, Json], dict[str, Values]]:
    """The keys of "meta", and the other arrays."""
    meta = encode_spec(result.spec)
    meta["notes"] = sorted(note.value for note in result.notes)
    meta["faults"] = sorted(result.faults)
    meta["slices"] = result.slice_names
    arrays = _table_arrays("", result.tables)
    if result.spec.costs is not None:
        arrays["costs"] = result.spec.costs
    if result.samples is not None:
        arrays |= {f"sample_{name}": each for name, each in result.samples.columns().items()}
    if result.inputs is not None:
        meta["shuffled"] = bool(result.inputs.is_shuffled)
        meta["order_unconfirmed"] = bool(result.inputs.is_order_unconfirmed)
        arrays |= _input_arrays(result.inputs)
    if result.input_counts is not None:
        arrays |= _table_arrays("by_input_", result.input_counts)
    if result.groups is not None:
        meta["group_unit"] = result.groups.unit
        meta["group_slices"] = list(result.groups.slices)
        arrays["group_bucket"] = result.groups.buckets
        arrays |= _slice_arrays("group_", result.groups.slices)
        arrays |= _table_arrays("by_group_", result.groups.tables)
    return meta, arrays


def _table_arrays(prefix: str, tables: Tables) -> dict[str, Values]:
    arrays = {}
    for short_name, table in tables.items():
        name = prefix + short_name
        coordinate_type, values = np.dtype(np.int32), table.values
        if name != "matrix":  # other programs read the matrix; the rest is long, and kept small
            coordinate_type = np.min_scalar_type(max(table.shape))
            values = _narrowed(table)
        arrays[f"{name}_at"] = np.array(table.coordinates, coordinate_type)
        arrays[f"{name}_count"] = values
        if table.squares is not None:
            arrays[f"{name}_squares"] = table.squares
    return arrays


def _narrowed(table: Table) -> Values:
    if table.is_weighted:
        return table.values
    return table.values.astype(np.min_scalar_type(table.values.max(initial=0)))


def _input_arrays(inputs: Inputs) -> dict[str, Values]:
    columns = {"id": inputs.ids, "cluster": inputs.clusters, "place": inputs.places}
    arrays = {f"input_{name}": _stored(each) for name, each in columns.items() if each is not None}
    return {"input_size": inputs.sizes, **arrays, **_slice_arrays("input_", inputs.slices)}


def _slice_arrays(prefix: str, slices: Mapping[str, Values]) -> dict[str, Values]:
    """A slice's name is any text, so its array is named by its position."""
    return {f"{prefix}slice_{at}": _stored(column) for at, column in enumerate(slices.values())}


def _stored(column: Values) -> Values:
    """Numbers stay an array. Text becomes JSON, in which a long value does not widen the rest."""
    if column.dtype.kind in "biuf":
        return column
    values = column.tolist()
    if not set(map(type, values)) <= _PLAIN_TYPES:
        values = [each if type(each) in _PLAIN_TYPES else plain_name(each) for each in values]
    return json_array(values)


def decode(archive: Archive) -> Result:
    meta = archive.meta
    tasks = {task.name: task for task in TASKS}
    require(meta.get("task", str) in tasks, "the task is unknown")
    spec = decode_spec(archive, tasks[meta.get("task", str)])
    tables = read_tables(archive, "", spec.shapes)

    inputs = samples = input_counts = groups = None
    if spec.follows_inputs or "input_size" in archive:
        inputs = _read_inputs(archive)
    if inputs is not None and spec.keep_predictions:
        samples = read_samples(archive, spec)
        require(inputs.sizes.sum() == len(samples), "the inputs do not hold the kept samples")
    if inputs is not None and spec.per_input:
        input_counts = _read_stack(archive, "by_input_", spec, tables_by_input(spec), len(inputs))
    if "group_bucket" in archive:
        groups = _read_groups(archive, spec)

    notes = frozenset(map(Note, meta.items("notes", str)))
    faults = frozenset(meta.items("faults", str))
    return Result(spec, tables, inputs, samples, input_counts, groups, notes, faults)


def _read_inputs(archive: Archive) -> Inputs:
    sizes = archive.integers("input_size", (None,), 0, _LARGEST_INPUT)
    if sizes.dtype != np.int32:
        sizes = sizes.astype(np.int64)
    count = len(sizes)
    ids = clusters = places = None
    if "input_id" in archive:
        ids = _read_column(archive, "input_id", count)
    if "input_cluster" in archive:
        clusters = _read_column(archive, "input_cluster", count)
    if "input_place" in archive:
        places = archive.integers("input_place", (count,), 0, 2**63 - 1).astype(np.int64)
    slices = _read_slices(archive, "input_", "slices", count)
    is_shuffled = archive.meta.get("shuffled", bool)
    is_order_unconfirmed = bool(archive.meta.optional("order_unconfirmed", bool))
    return Inputs(sizes, ids, clusters, slices, places, is_shuffled, is_order_unconfirmed)


def _read_groups(archive: Archive, spec: Spec) -> Groups:
    buckets = archive.integers("group_bucket", (None,), 0, BUCKETS - 1).astype(np.int64)
    units: dict[str | None, UnitKind | None] = {unit: unit for unit in (*get_args(UnitKind), None)}
    unit = archive.meta.optional("group_unit", str)
    require(unit in units, "group_unit has no such value")
    slices = _read_slices(archive, "group_", "group_slices", len(buckets))
    names = [name for name in spec.shapes if name == "matrix" or f"by_group_{name}_at" in archive]
    tables = _read_stack(archive, "by_group_", spec, names, len(buckets))
    return Groups(slices, buckets, units[unit], tables)


def _read_stack(archive: Archive, prefix: str, spec: Spec, names: list[str], count: int) -> Tables:
    shapes = {name: (count, *spec.shapes[name]) for name in names}
    return read_tables(archive, prefix, shapes)


def _read_slices(archive: Archive, prefix: str, key: str, length: int) -> dict[str, Values]:
    names = enumerate(archive.meta.items(key, str))
    return {name: _read_column(archive, f"{prefix}slice_{at}", length) for at, name in names}


def _read_column(archive: Archive, name: str, length: int) -> Values:
    if archive.shape(name):
        return archive.array(name, "biuf", (length,))
    values = json.loads(archive.array(name, "S", ()).item())
    require(isinstance(values, list) and len(values) == length, f"{name} has the wrong length")
    require(set(map(type, values)) <= _PLAIN_TYPES, f"{name} does not hold plain values")
    return np.array(values, object)
