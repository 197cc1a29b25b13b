"""Tables whose columns have types: .npz archives, Parquet and data frames."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

import numpy as np

from cmdl.common.errors import CmdlError, needs_extra
from cmdl.counting.intake import frames
from cmdl.counting.intake.containers import object_array, to_numpy
from cmdl.counting.intake.discovery import categories_of
from cmdl.files.predictions.file import check_size
from cmdl.files.predictions.roles import Wanted, find_roles
from cmdl.files.predictions.sheet import Sheet
from cmdl.tables.arrays import Values

if TYPE_CHECKING:
    from pyarrow import Schema
    from pyarrow.parquet import ColumnChunkMetaData, FileMetaData

_CLASS_LISTS = ("classes", "classes_", "class_names", "target_names")
_NPZ_FIX = "Save it with numpy.savez, and text as str arrays."
_PARQUET_FIX = "Check that it is a whole Parquet file."


def read_npz(stream: IO[bytes], wanted: Wanted) -> Sheet:
    with _decoding(_NPZ_FIX):
        archive = zipfile.ZipFile(stream)
    members = archive.infolist()
    check_size(sum(member.file_size for member in members))
    header = [member.filename.removesuffix(".npy") for member in members]

    def load(at: int) -> Values:
        with _decoding(_NPZ_FIX), archive.open(members[at]) as packed:
            array = np.atleast_1d(np.lib.format.read_array(packed, allow_pickle=False))
        if len(array) and not array.nbytes:
            raise CmdlError(f"The array {header[at]!r} of shape {array.shape} holds nothing.")
        return array

    roles = find_roles(header, wanted)
    lists = [at for at in roles.others if header[at].lower() in _CLASS_LISTS]
    classes = load(lists[0]) if lists else None
    return Sheet(header, roles, load, lambda row: f"index {row}", classes=classes)


def read_parquet(stream: IO[bytes], wanted: Wanted) -> Sheet:
    try:
        with needs_extra("parquet"):
            import pyarrow.parquet as parquet
    except ModuleNotFoundError as error:
        raise CmdlError(str(error)) from None
    with _decoding(_PARQUET_FIX):
        metadata = parquet.read_metadata(stream)
        schema = metadata.schema.to_arrow_schema()
        sizes = _unpacked_sizes(metadata)
        reader = parquet.ParquetFile(stream, read_dictionary=_repeated_texts(metadata, schema))
        header = schema.names
    roles = find_roles(header, wanted)
    passed_over = set(roles.others)
    check_size(sum(sizes[name] for at, name in enumerate(header) if at not in passed_over))
    loaded_bytes = 0

    def series(at: int) -> object:
        nonlocal loaded_bytes
        loaded_bytes += sizes[header[at]]
        check_size(loaded_bytes)
        with _decoding(_PARQUET_FIX):
            column = reader.read([header[at]], use_threads=False).column(0)
            column.validate(full=True)
            return column.to_pandas()

    truth = series(roles.truth)

    def load(at: int) -> Values:
        return _column(truth if at == roles.truth else series(at))

    return Sheet(header, roles, load, _row_number, is_typed=True, categories=categories_of(truth))


def _chunks(metadata: "FileMetaData") -> Iterator["ColumnChunkMetaData"]:
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        yield from map(group.column, range(group.num_columns))


def _repeated_texts(metadata: "FileMetaData", schema: "Schema") -> list[str]:
    """What to read as a dictionary, so that a long label that repeats is held once."""
    texts = {
        chunk.path_in_schema
        for chunk in _chunks(metadata)
        if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
    }
    ranked = {field.name for field in schema if getattr(field.type, "ordered", False)}
    return sorted(texts - ranked)  # asking for those would lose their order


def _unpacked_sizes(metadata: "FileMetaData") -> Counter[str]:
    """The bytes of each column. A run of equal values takes next to none in the file."""
    sizes: Counter[str] = Counter()
    for chunk in _chunks(metadata):
        size = max(chunk.total_uncompressed_size, 8 * chunk.num_values)
        path = chunk.path_in_schema
        for name in {path, path.partition(".")[0]}:  # a list or a record has leaves below it
            sizes[name] += size
    return sizes


def read_frame(values: object, wanted: Wanted) -> Sheet:
    import narwhals.stable.v2 as nw

    columns = frames.named_columns(values)
    if columns is None:
        kind = type(values).__name__
        raise CmdlError(f"Pass a path, a URL or a data frame, not a {kind}.")
    frame = frames.as_frame(values)
    index = None if frame is None else nw.maybe_get_index(frame)
    if index is not None:
        names = [name for name in index.names if name is not None and name not in columns]
        columns |= {name: index.get_level_values(name) for name in names}

    header = [str(name).strip() for name in columns]
    series = list(columns.values())
    roles = find_roles(header, wanted)
    categories = categories_of(series[roles.truth])

    def load(at: int) -> Values:
        return _column(series[at])

    return Sheet(header, roles, load, _row_number, is_typed=True, categories=categories)


def _column(values: object) -> Values:
    """An array in which a list stays one entry, since it may be a list of labels."""
    import narwhals.stable.v2 as nw

    series = frames.as_series(values)
    if series is None:
        return object_array(values) if isinstance(values, list) else to_numpy(values)
    if frames.holds_numbers(series):
        return to_numpy(series)
    if series.implementation.is_pandas():
        native = series.to_native()
        return (
            native.array if series.dtype in (nw.Categorical, nw.Enum) else native.to_numpy(object)
        )
    return object_array(series.to_list())


def _row_number(row: int) -> str:
    return f"row {row}"


@contextmanager
def _decoding(fix: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zip, zlib, NumPy and Arrow each have their own
        cause = " ".join(str(error).split()) or type(error).__name__
        raise CmdlError(f"It cannot be read ({cause:.200}). {fix}") from None
