"""A record as an .npz file without pickles. docs/run-format.md describes it."""

import json
import math
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

import numpy as np

from cmdl.common import limits
from cmdl.common.names import class_names
from cmdl.counting.cells import Cells
from cmdl.counting.counts import Counts
from cmdl.counting.faults import split_cells
from cmdl.tables.spec import Spec
from cmdl.common.errors import CmdlError
from cmdl.matrices.multilabel import as_matrix
from cmdl.runs.record import Record

_KEPT = ("truth", "predicted", "confidence", "weight", "id")


def write(file: IO[bytes], record: Record, order: int) -> None:
    spec, counts = record.matrix.spec, record.matrix.counted
    options = {field.name: getattr(spec, field.name) for field in fields(spec)}
    costs = options.pop("costs")
    meta = {"split": record.split, "epoch": record.epoch, "step": record.step, "order": order}
    arrays: dict[str, Any] = {"meta": np.array(json.dumps({**meta, **options}).encode())}
    if costs is not None:
        arrays["costs"] = costs
    for name, shape in spec.shapes.items():
        cells = counts.table(name)
        if name == "matrix":
            cells = cells.where(split_cells(spec, cells.keys)[0] < spec.answers)
        arrays[f"{name}_at"] = np.array(np.unravel_index(cells.keys, shape), np.int32)
        arrays[f"{name}_count"] = cells.values
    arrays |= {f"sample_{name}": column for name, column in counts.kept.items()}
    np.savez_compressed(file, **arrays)


def read(path: Path) -> tuple[int, Record]:
    """The record's place in its run, and the record."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            unpacked = sum(member.file_size for member in arrays.zip.infolist())
            limits.refuse_above(limits.FILE_BYTES, unpacked, "bytes", "No record is this large.")
            return _parse(arrays)
    except Exception as error:  # zip, zlib, JSON and NumPy each have their own
        raise CmdlError(
            f"{path} is damaged ({type(error).__name__}: {error}). Move it out of the run to "
            "open the other epochs."
        ) from error


def _parse(arrays: Any) -> tuple[int, Record]:
    meta = json.loads(arrays["meta"].item())
    split, epoch, step, order = (meta.pop(key) for key in ("split", "epoch", "step", "order"))
    options: dict[str, Any] = {
        key: tuple(v) if isinstance(v, list) else v for key, v in meta.items()
    }
    options["classes"] = class_names(options["classes"])
    spec = Spec(**options, costs=arrays.get("costs"))
    tables = {}
    for name, shape in spec.shapes.items():
        keys = np.ravel_multi_index(tuple(arrays[f"{name}_at"]), shape).astype(np.int64)
        values = arrays[f"{name}_count"]
        in_order = keys.shape == values.shape and (np.diff(keys) > 0).all()
        if not (in_order and ((values >= 0) & (values < math.inf)).all()):
            raise ValueError(f"the {name} table does not hold counts")
        tables[name] = Cells(keys, values)
    rows, columns = split_cells(spec, tables["matrix"].keys)
    if (rows >= spec.answers).any() or (columns > spec.answers).any():
        raise ValueError("a cell lies outside the classes")
    kept = {name: arrays[f"sample_{name}"] for name in _KEPT if f"sample_{name}" in arrays}
    if len({len(column) for column in kept.values()}) > 1:
        raise ValueError("the sample columns differ in length")
    return int(order), Record(str(split), int(epoch), step, as_matrix(spec, Counts(tables, kept)))
