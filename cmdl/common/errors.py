"""What cmdl raises and warns with."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class CmdlError(ValueError):
    """Bad input. The message names the cause and the fix."""


class CmdlWarning(UserWarning):
    """Something the user should know, which does not stop the work."""


def warn(message: str) -> None:
    warnings.warn(message, CmdlWarning, stacklevel=3)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error}. Install cmdl's {extra} extra: "
            f'pip install "cmdl-metrics[{extra}] @ <path or git URL of cmdl>", '
            f'or pip install ".[{extra}]" in a checkout.',
            name=error.name,
        ) from error


@contextmanager
def survive(task: str) -> Iterator[None]:
    """Bookkeeping must never end a training run."""
    try:
        yield
    except Exception as error:
        warn(
            f"cmdl could not {task} ({type(error).__name__}: {error}). Training goes on, and the "
            "counts stay in memory, in the run."
        )
