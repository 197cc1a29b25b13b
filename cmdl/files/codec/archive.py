"""An .npz file without pickles, read in memory that follows its unpacked size."""

import io
import json
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.files.codec.fields import Fields, Json, require
from cmdl.tables.arrays import Values

# Training waits for a record to be written, so only what is long and repetitive is compressed.
_COMPRESSED = ("sample_", "input_", "by_input_")
_INCOMPRESSIBLE = "sample_confidence"
_LONGEST_REASON = 200


def pack(meta: Mapping[str, Json], arrays: Mapping[str, Values]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in {"meta": json_array(meta), **arrays}.items():
            member = io.BytesIO()
            npy.write_array(member, np.asarray(array, order="C"), allow_pickle=False)
            method = zipfile.ZIP_STORED
            if name.startswith(_COMPRESSED) and name != _INCOMPRESSIBLE:
                method = zipfile.ZIP_DEFLATED
            undated = zipfile.ZipInfo(f"{name}.npy")  # so that equal counts give equal bytes
            archive.writestr(undated, member.getvalue(), method, compresslevel=1)
    return buffer.getvalue()


def json_array(value: Json) -> Values:
    """JSON as one string of bytes."""
    return np.array(json.dumps(value, separators=(",", ":")).encode())


@contextmanager
def opened(
    open_file: Callable[[], BinaryIO], name: str, fix: str = "Restore it from a copy."
) -> Iterator["Archive"]:
    """Whatever goes wrong inside the block becomes one line that names the file."""
    try:
        with open_file() as file, zipfile.ZipFile(file) as members:
            yield Archive(members)
    except Mismatch:
        raise
    except Exception as error:  # zip, zlib, JSON and NumPy each have their own
        raise CmdlError(f"{name} is damaged ({reason_for(error)}). {fix}") from error


def reason_for(error: Exception) -> str:
    reason = " ".join(str(error)[:_LONGEST_REASON].split())
    return reason.rstrip(".") or type(error).__name__


class Mismatch(CmdlError):
    """The file is sound, but it does not fit what it is loaded into."""


class Archive:
    """The arrays that it gives are read-only."""

    def __init__(self, members: zipfile.ZipFile) -> None:
        unpacked = sum(member.file_size for member in members.infolist())
        limits.refuse_above(limits.FILE_BYTES, unpacked, "bytes", "No record is this large.")
        self._members = members
        self.names = {name.removesuffix(".npy") for name in members.namelist()}

    def __contains__(self, name: str) -> bool:
        return name in self.names

    @cached_property
    def meta(self) -> Fields:
        return Fields.parse(self.array("meta", "S", ()).item())

    def array(self, name: str, kinds: str, shape: Sequence[int | None]) -> Values:
        """An array of one of these dtype kinds and of this shape, where None is any length."""
        require(name in self, f"{name} is missing")
        entry = self._members.getinfo(f"{name}.npy")
        is_plain_zip = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        require(is_plain_zip, f"{name} is compressed in an unknown way")
        with self._members.open(entry) as member:
            require(npy.read_magic(member) == (1, 0), f"{name} has an unknown header")
            found, is_fortran, dtype = npy.read_array_header_1_0(member)
            require(not dtype.hasobject, f"{name} is a pickle, and allow_pickle is never set")
            require(dtype.kind in kinds, f"{name} has the type {dtype}")
            require(_fits(found, shape), f"{name} has the shape {found}")
            size = math.prod(found) * dtype.itemsize
            require(size == entry.file_size - member.tell(), f"{name} has the wrong length")
            flat = np.frombuffer(member.read(size), dtype)
        native = flat.astype(dtype.newbyteorder("="), copy=False)
        return native.reshape(found, order="F" if is_fortran else "C")

    def shape(self, name: str) -> tuple[int, ...]:
        """An array's shape, without reading it."""
        require(name in self, f"{name} is missing")
        with self._members.open(f"{name}.npy") as member:
            npy.read_magic(member)
            return npy.read_array_header_1_0(member)[0]

    def integers(self, name: str, shape: Sequence[int | None], low: int, high: int) -> Values:
        """Integers from `low` to `high`, in the type that they were stored in."""
        array = self.array(name, "iu", shape)
        if array.size:
            require(low <= int(array.min()) and int(array.max()) <= high, f"{name} is out of range")
        return array


def _fits(found: Sequence[int], wanted: Sequence[int | None]) -> bool:
    if len(found) != len(wanted):
        return False
    return all(want in (None, length) for length, want in zip(found, wanted, strict=True))
