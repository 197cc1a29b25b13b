"""The stored form of a result, for runs and checkpoints. docs/run-format.md describes it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from io import BytesIO

from cmdl.files.codec import format_1, format_2
from cmdl.files.codec.archive import Archive, opened, pack
from cmdl.files.codec.fields import Json
from cmdl.tables.merging import check_counted_alike
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec

FORMAT = 2


def to_bytes(result: Result, labels: Mapping[str, Json] | None = None) -> bytes:
    """All of a result as an .npz file without pickles. `labels` are added to its "meta"."""
    meta, arrays = format_2.encode(result)
    return pack({"format": FORMAT, **(labels or {}), **meta}, arrays)


def from_bytes(data: bytes) -> Result:
    """The result that `to_bytes` stored, or that of a format 1 record."""
    with opened(partial(BytesIO, data), "The stored result") as archive:
        return decode(archive)


def from_checkpoint_bytes(data: bytes, spec: Spec) -> Result:
    """A checkpoint's counts, for a metric of this spec. Counts of another spec are refused."""
    with opened(partial(BytesIO, data), "The checkpoint's confusion matrix") as archive:
        if "meta" not in archive:
            return format_1.decode_checkpoint(archive, spec)
        result = decode(archive)
    check_counted_alike(result.spec, spec)
    return replace(result, spec=spec)


def decode(archive: Archive) -> Result:
    meta = archive.meta
    if "format" not in meta:
        return format_1.decode_record(archive)
    version = meta.integer("format")
    if version != FORMAT:
        raise ValueError(f"it is of format {version}; if that is newer, upgrade cmdl")
    return format_2.decode(archive)
