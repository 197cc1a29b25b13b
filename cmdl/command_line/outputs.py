"""The files that the command writes, and the images that it shows in them."""

import io
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.files.predictions.file import File
from cmdl.rendering.matching import InOrder, Lookup
from cmdl.tables.arrays import Values

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_targets(args: Namespace, read: Sequence[str]) -> None:
    """Refuse, before any work, to write over something that is read or just written."""
    targets = [target for target in (args.html, args.plot) if target]
    taken = {_identity(path) for path in [*read, args.inputs] if path}
    for target in targets:
        if _identity(target) in taken:
            raise CmdlError(f"{shown(target)} is an input, or written twice. Name another file.")
        taken.add(_identity(target))
    if args.plot and not PurePosixPath(args.plot).suffix:
        raise CmdlError(f"Give {shown(args.plot)} an ending that says the format, such as .png.")
    if args.inputs and not args.html:
        raise CmdlError("--inputs are shown on the page. Add --html FILE.")


def _identity(address: str) -> object:
    """Equal for two names of one file, links included."""
    address = address.removeprefix("file://")
    if "://" in address:
        return address.replace(":///", "://")
    path = Path(address).expanduser()
    if not path.exists():
        return path.resolve()
    status = path.stat()
    return status.st_dev, status.st_ino


def shown(address: str) -> str:
    return str(File(address))


def write(address: str, content: bytes) -> None:
    """The content is made first, so that a failure leaves an earlier file as it was."""
    if "://" in address:
        import fsspec

        with fsspec.open(address, "wb", expand=False) as stream:
            stream.write(content)
        return
    path = Path(address).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def rendered(figure: "Figure", address: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=PurePosixPath(address).suffix[1:].lower())
    return content.getvalue()


def inputs_to_show(args: Namespace) -> Lookup | None:
    if not args.inputs:
        return None
    images = _open_images(args.inputs)
    return InOrder(images) if args.in_order else images


def _open_images(address: str) -> Values:
    try:
        if "://" not in address:
            return np.lib.format.open_memmap(Path(address).expanduser(), mode="r")
        file = File(address)
        file.check()
        with file.open() as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)
    except ValueError as error:
        raise CmdlError(
            f"{shown(address)} is not an array saved with numpy.save ({error})."
        ) from None
