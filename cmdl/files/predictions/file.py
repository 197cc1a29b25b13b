"""A file on any fsspec file system, opened through its compression."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import urlsplit

from cmdl.common import limits
from cmdl.common.errors import CmdlError

_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGE = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    NotImplementedError,
)
_BYTES_AT_ONCE = 2**22


class File:
    """A path or a URL. It can be opened again, to find the line of a fault."""

    def __init__(self, address: str, encoding: str = "utf-8") -> None:
        self._address = address
        self._is_url = "://" in address
        self.encoding = encoding

    def __str__(self) -> str:
        """The address without a password or a signed query."""
        if not self._is_url:
            return self._address
        parts = urlsplit(self._address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @cached_property
    def _name(self) -> PurePosixPath:
        return PurePosixPath(str(self).lower())

    @cached_property
    def suffix(self) -> str:
        """The ending that says the format, under any compression."""
        if self._name.suffix == ".zip":
            with self._open_packed() as packed, _unpacking():
                return PurePosixPath(_only_member(zipfile.ZipFile(packed)).lower()).suffix
        if self._name.suffix in _UNPACKERS:
            return self._name.with_suffix("").suffix
        return self._name.suffix

    def check(self) -> None:
        try:
            "text".encode(self.encoding)
        except (LookupError, ValueError):
            problem = f"There is no encoding {self.encoding!r}."
            raise CmdlError(f'{problem} Try "cp1252" or "utf-16".') from None
        with self._open_packed() as packed:
            check_size(packed.seek(0, io.SEEK_END))

    @cached_property
    def size(self) -> int:
        """The unpacked size. An archive may lie about it, so it is unpacked once, to nowhere."""
        with self.open() as stream:
            if self._name.suffix not in (".zip", *_UNPACKERS):
                return stream.seek(0, io.SEEK_END)
            size = 0
            while piece := stream.read(_BYTES_AT_ONCE):
                size += len(piece)
                check_size(size)
            return size

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack, _unpacking():
            stream = stack.enter_context(self._open_packed())
            if self._name.suffix == ".zip":
                archive = zipfile.ZipFile(stream)
                stream = stack.enter_context(_open_member(archive))
            elif self._name.suffix in _UNPACKERS:
                stream = stack.enter_context(_UNPACKERS[self._name.suffix](stream))
            yield stream

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        with self.open() as stream:
            text = io.TextIOWrapper(stream, self.encoding)
            try:
                yield text
            finally:
                text.detach()  # the stream has its own owner

    @cached_property
    def _piped(self) -> bytes | None:
        """A pipe can be read only once, so its content is kept."""
        if self._is_url or not Path(self._address).is_fifo():
            return None
        content = io.BytesIO()
        with Path(self._address).open("rb") as pipe:
            while content.write(pipe.read(_BYTES_AT_ONCE)):
                check_size(content.tell())
        return content.getvalue()

    @contextmanager
    def _open_packed(self) -> Iterator[IO[bytes]]:
        if self._piped is not None:
            yield io.BytesIO(self._piped)
            return
        if not self._is_url:
            with Path(self._address).expanduser().open("rb") as stream:
                yield stream
            return
        import fsspec

        try:
            system, path = fsspec.url_to_fs(self._address)
            opened = system.open(path, "rb")
        except (ImportError, ValueError) as error:
            raise CmdlError(f"fsspec cannot open it: {error}") from None
        except FileNotFoundError:
            raise CmdlError("There is no such file.") from None
        with opened as stream:
            yield stream


def check_size(size: int) -> None:
    limits.refuse_above(limits.FILE_BYTES, size, "unpacked bytes", "Split the file.")


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise CmdlError(f"It cannot be unpacked ({error}). Check that it is whole.") from None


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise CmdlError(f"The archive holds {len(names)} files. Unpack it, and name one.")
    return names[0]


def _open_member(archive: zipfile.ZipFile) -> IO[bytes]:
    name = _only_member(archive)
    check_size(archive.getinfo(name).file_size)
    try:
        return archive.open(name)
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise CmdlError(f"It cannot be unpacked ({error}). Unpack it yourself.") from None
