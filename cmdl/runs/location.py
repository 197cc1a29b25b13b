"""A file or a folder, on a local disk or behind an fsspec URL."""

import glob
import os
import posixpath
import re
import uuid
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

from cmdl.common.errors import CmdlError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

Address: TypeAlias = str | os.PathLike[str]

_URL = re.compile(r"(?:\w+::)*[A-Za-z][\w+.-]+://")
_CREDENTIALS = re.compile(r"(?<=://)[^/:@]*:[^/]*@|\?\w+=[^/]*")


class Location(ABC):
    """What a run needs of its storage. `Location.of` gives the right kind."""

    @staticmethod
    def of(address: "Address | Location") -> "Location":
        if isinstance(address, Location):
            return address
        if not isinstance(address, str | os.PathLike):
            raise CmdlError(f"Pass a folder or a URL, not a {type(address).__name__}.")
        # The URL classes of universal-pathlib and cloudpathlib keep their protocol only in str().
        text = str(address) if _URL.match(str(address)) else os.fspath(address)
        if not _URL.match(text):
            return LocalLocation(Path(text).expanduser().absolute())
        remote = RemoteLocation.from_url(text)
        if text.startswith(("file://", "local://")):
            return LocalLocation(Path(remote.path))
        return remote

    @property
    @abstractmethod
    def address(self) -> Path | str:
        """A `Path`, or the URL."""

    @property
    @abstractmethod
    def parent(self) -> "Location": ...

    @abstractmethod
    def __truediv__(self, name: str) -> "Location": ...

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def is_dir(self) -> bool: ...

    @abstractmethod
    def children(self) -> list["Location"]:
        """What a folder holds, by name. Anything else holds nothing."""

    @abstractmethod
    def glob(self) -> list["Location"]:
        """What this location matches as a pattern."""

    @abstractmethod
    def open(self) -> BinaryIO:
        """For reading."""

    @abstractmethod
    def write(self, data: bytes, *, durable: bool = False) -> None:
        """Write a file that appears whole or not at all.

        A durable one survives a power cut, and its folder is made if need be.
        """

    @abstractmethod
    def claim(self) -> None:
        """Make an empty file and its folders, or raise `FileExistsError` if it is there."""

    @abstractmethod
    def remove(self) -> None: ...

    @property
    def name(self) -> str:
        return posixpath.basename(str(self).replace(os.sep, "/"))

    def __str__(self) -> str:
        return str(self.address)


@dataclass(frozen=True)
class LocalLocation(Location):
    path: Path

    @property
    def address(self) -> Path:
        return self.path

    @property
    def parent(self) -> Location:
        return LocalLocation(self.path.parent)

    def __truediv__(self, name: str) -> Location:
        return LocalLocation(self.path / name)

    def exists(self) -> bool:
        return os.path.exists(self.path)  # noqa: PTH110 (Path.exists can raise)

    def is_dir(self) -> bool:
        return os.path.isdir(self.path)  # noqa: PTH112 (as above)

    def children(self) -> list[Location]:
        if not self.is_dir():
            return []
        return [LocalLocation(child) for child in sorted(self.path.iterdir())]

    def glob(self) -> list[Location]:
        matches = sorted(glob.glob(str(self.path)))  # noqa: PTH207 (the pattern is absolute)
        return [LocalLocation(Path(match)) for match in matches]

    def open(self) -> BinaryIO:
        return self.path.open("rb")

    def write(self, data: bytes, *, durable: bool = False) -> None:
        if durable:
            self.path.parent.mkdir(exist_ok=True)
        draft = self.path.with_name(f".draft-{uuid.uuid4().hex}")
        try:
            _write_file(draft, data, durable)
            try:
                draft.replace(self.path)
            except OSError:  # a mounted bucket cannot rename, but shows a file once it is closed
                _write_file(self.path, data, durable)
        finally:
            with suppress(OSError):
                draft.unlink()

    def claim(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except FileExistsError as error:
            raise NotADirectoryError(f"{error.filename} is a file") from error
        self.path.open("xb").close()

    def remove(self) -> None:
        self.path.unlink()


def _write_file(path: Path, data: bytes, durable: bool) -> None:
    with path.open("wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


@dataclass(frozen=True, repr=False)
class RemoteLocation(Location):
    """An object store shows a file only once it is whole, so nothing is renamed."""

    url: str
    path: str  # as the file system spells it

    @staticmethod
    def from_url(url: str) -> "RemoteLocation":
        import fsspec

        try:
            _, path = fsspec.url_to_fs(url)
        except (ValueError, ImportError) as error:
            raise CmdlError(f"{_CREDENTIALS.sub('', url)} cannot be opened: {error}") from None
        return RemoteLocation(url.rstrip("/"), path.rstrip("/"))

    @property
    def _files(self) -> "AbstractFileSystem":
        """fsspec keeps one for each process, so a location can be pickled and forked."""
        import fsspec

        return fsspec.url_to_fs(self.url)[0]

    @property
    def address(self) -> str:
        return self.url

    @property
    def parent(self) -> Location:
        return RemoteLocation(posixpath.dirname(self.url), posixpath.dirname(self.path))

    def __truediv__(self, name: str) -> Location:
        return RemoteLocation(f"{self.url}/{name}", f"{self.path}/{name}")

    def exists(self) -> bool:
        return bool(self._files.exists(self.path))

    def is_dir(self) -> bool:
        return bool(self._files.isdir(self.path))

    def children(self) -> list[Location]:
        self._files.invalidate_cache()  # another job may have written since
        if not self.is_dir():
            return []
        paths = {path.rstrip("/") for path in self._files.ls(self.path, detail=False)}
        return [self / posixpath.basename(path) for path in sorted(paths - {self.path})]

    def glob(self) -> list[Location]:
        if not glob.has_magic(self.path):
            return [self] if self.exists() else []
        inside = [child for folder in self.parent.glob() for child in folder.children()]
        return [child for child in inside if fnmatchcase(child.name, self.name)]

    def open(self) -> BinaryIO:
        return self._files.open(self.path, "rb")

    def write(self, data: bytes, *, durable: bool = False) -> None:
        if durable:
            self._files.makedirs(posixpath.dirname(self.path), exist_ok=True)
        self._files.pipe_file(self.path, data)

    def claim(self) -> None:
        self._files.makedirs(posixpath.dirname(self.path), exist_ok=True)
        self._files.pipe_file(self.path, b"", mode="create")

    def remove(self) -> None:
        self._files.rm_file(self.path)

    def __str__(self) -> str:
        return _CREDENTIALS.sub("", self.address)

    def __repr__(self) -> str:
        return f"<{self}>"
