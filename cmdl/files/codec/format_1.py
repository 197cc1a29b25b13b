"""What cmdl 0.1.0 wrote: format 1 records, and checkpoints that do not name their classes.

Its tables had spare rows and columns after the classes, for faulty and left-out samples.
"""

import math
from dataclasses import replace

import numpy as np

from cmdl.common.names import plain_name
from cmdl.files.codec.archive import Archive, Mismatch
from cmdl.files.codec.fields import require
from cmdl.files.codec.parts import read_amounts, read_samples, read_table
from cmdl.files.codec.specs import decode_spec
from cmdl.tables.arrays import Shape, Values
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Note, Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables, unravel
from cmdl.tables.tasks import MULTILABEL, SINGLE_LABEL

# How much longer each table's last axes were. The last spare row was for left-out samples.
_SPARE = {"matrix": (7, 3), "exact": (1,), "ranks": (1, 0), "curves": (1,)}
_NOTES = {0: Note.GROUPED, 1: Note.ONLY_INDICATORS, 2: Note.PLAIN_LABELS}
_UNEVEN_PADDING = 3
_NOTE_CELLS = 4

_FAULT = (
    "The checkpoint's counts hold a label that is out of range, or another fault, or else they "
    "were counted with other classes. Check classes=, or call reset() to start from nothing."
)


def decode_record(archive: Archive) -> Result:
    is_multilabel = archive.meta.get("multilabel", bool)
    spec = decode_spec(archive, MULTILABEL if is_multilabel else SINGLE_LABEL)
    require(not spec.per_input, "format 1 has no counts by input")
    padded = {name: read_table(archive, name, shape) for name, shape in _padded(spec).items()}
    require(not _has_faults(spec, padded["matrix"]), "a cell lies outside the classes")
    is_training = archive.meta.get("split", str).startswith("train")
    return _result(archive, spec, padded, "sample_", is_shuffled=is_training)


def decode_checkpoint(archive: Archive, spec: Spec) -> Result:
    """It holds flat positions, which mean something only with the classes that they were for."""
    stored = {name.removeprefix("keys/") for name in archive.names if name.startswith("keys/")}
    if not archive.names:
        return Result.empty(spec)
    require("matrix" in stored, "it has no matrix")
    mismatch = Mismatch(
        "The checkpoint's confusion matrix was counted with other classes or options. Give the "
        "metric those that it was saved with."
    )
    has_samples = "kept/truth" in archive
    has_tables = stored - {"notes"} == set(spec.shapes)
    if not has_tables or has_samples != spec.keep_predictions or spec.per_input:
        raise mismatch

    padded = {"notes": Table.empty((_NOTE_CELLS,))}
    for name in stored:
        shape = _padded(spec)[name]
        positions = archive.integers(f"keys/{name}", (None,), 0, 2**63 - 1)
        if (positions >= math.prod(shape)).any():
            raise mismatch
        values = read_amounts(archive, f"values/{name}", len(positions))
        padded[name] = Table.gather(shape, unravel(positions, shape), values)
    result = _result(archive, spec, padded, "kept/", is_shuffled=False)
    if _has_faults(spec, padded["matrix"]) or _UNEVEN_PADDING in padded["notes"].coordinates[0]:
        return replace(result, faults=frozenset([_FAULT]))  # the model beside it must still load
    return result


def _padded(spec: Spec) -> dict[str, Shape]:
    shapes: dict[str, Shape] = {"notes": (_NOTE_CELLS,)}
    for name, shape in spec.shapes.items():
        spare = (0,) * (len(shape) - len(_SPARE[name])) + _SPARE[name]
        shapes[name] = tuple(length + extra for length, extra in zip(shape, spare, strict=True))
    return shapes


def _has_faults(spec: Spec, matrix: Table) -> bool:
    rows, columns = matrix.coordinates[-2:]
    is_left_out = rows == matrix.shape[-2] - 1
    is_counted = (rows < spec.answers) & (columns <= spec.answers)
    return not (is_left_out | is_counted).all()


def _result(
    archive: Archive, spec: Spec, padded: Tables, prefix: str, *, is_shuffled: bool
) -> Result:
    tables = {name: _trimmed(padded[name], shape) for name, shape in spec.shapes.items()}
    noted = padded["notes"].coordinates[0].tolist()
    notes = frozenset(_NOTES[cell] for cell in noted if cell in _NOTES)
    if not spec.keep_predictions:
        return Result(spec, tables, notes=notes)

    samples = read_samples(archive, spec, prefix)
    ids = None
    if f"{prefix}id" in archive:
        ids = archive.array(f"{prefix}id", "biufUSmM", (len(samples),))
    inputs = _inputs(len(samples), ids, Note.GROUPED in notes)
    return Result(spec, tables, replace(inputs, is_shuffled=is_shuffled), samples, notes=notes)


def _trimmed(table: Table, shape: Shape) -> Table:
    inside = [axis < length for axis, length in zip(table.coordinates, shape, strict=True)]
    cells = table.where(np.logical_and.reduce(inside))
    return Table(shape, cells.coordinates, cells.values)


def _inputs(sample_count: int, ids: Values | None, is_grouped: bool) -> Inputs:
    """Each sample carried its input's id, so a run of equal ids is one image or sentence."""
    if not (is_grouped and sample_count):
        inputs = Inputs.plain(sample_count)
    elif ids is None:  # nothing says where an input ends, so none counts as independent
        inputs = Inputs.plain(1, sample_count)
    else:
        starts = np.flatnonzero(np.append(True, ids[1:] != ids[:-1]))
        inputs = Inputs(np.diff(starts, append=sample_count))
        ids = ids[starts]
    if ids is not None and ids.dtype.kind not in "biuf":  # text, bytes or dates
        ids = np.array([plain_name(each) for each in ids], object)
    return replace(inputs, ids=ids)
