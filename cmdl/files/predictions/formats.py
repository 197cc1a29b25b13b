"""Choosing the reader for a file, by the ending of its name."""

from cmdl.common.errors import CmdlError
from cmdl.files.predictions import binary, delimited, json_text, saved_matrix
from cmdl.files.predictions.counting import Matrix, count_sheet
from cmdl.files.predictions.file import File, check_size
from cmdl.files.predictions.sheet import Request

__all__ = ["File", "Request", "count_file", "count_frame"]

_BINARY_READERS = {
    ".npz": binary.read_npz,
    ".parquet": binary.read_parquet,
    ".pq": binary.read_parquet,
}
_OTHER_FORMATS = {
    *(".xlsx", ".xls", ".ods", ".npy", ".pkl", ".pickle", ".pt", ".pth", ".h5", ".feather"),
    *(".arrow", ".tar", ".tgz", ".7z", ".rar", ".zst"),
}


def count_file(file: File, request: Request) -> Matrix:
    file.check()
    if file.suffix in _OTHER_FORMATS:
        raise CmdlError(
            f"cmdl does not read {file.suffix} files. Save it as CSV, JSON Lines, Parquet or .npz."
        )
    if file.suffix in _BINARY_READERS:
        check_size(file.size)
        with file.open() as stream:
            return count_sheet(_BINARY_READERS[file.suffix](stream, request.wanted), request)
    if file.suffix in (".json", ".jsonl", ".ndjson"):
        return count_sheet(json_text.read(file, request), request)

    head = delimited.read_head(file)
    matrix = saved_matrix.read(file, head, request)
    if matrix is not None:
        return matrix
    return count_sheet(delimited.read(file, head, request.wanted), request)


def count_frame(frame: object, request: Request) -> Matrix:
    return count_sheet(binary.read_frame(frame, request.wanted), request)
