"""A progress bar for long work, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE = 0.3  # seconds before a bar appears


@contextmanager
def progress(task: str, total: int, *, quiet: bool = False) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with each amount of work done."""
    if quiet or not (sys.stderr and sys.stderr.isatty()):
        yield lambda amount: None
        return
    from tqdm import tqdm

    bar_format = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=task, total=total, delay=_PATIENCE, leave=False, bar_format=bar_format) as bar:
        yield lambda amount: bar.update(min(amount, total - bar.n))
