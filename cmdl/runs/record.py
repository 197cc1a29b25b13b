"""One matrix in a run, and what is written about it."""

import re
import zlib
from functools import cached_property
from typing import Any, NamedTuple

from cmdl.rendering.report import Report

_MOST_REPORTED = 1000


class Record(NamedTuple):
    split: str
    epoch: int
    step: int | None
    matrix: Any

    @property
    def title(self) -> str:
        return f"{self.split}, epoch {self.epoch}"


class Renderings:
    """A record's report and pictures, made once however many destinations want them."""

    def __init__(self, record: Record) -> None:
        self.record = record

    @cached_property
    def report(self) -> Report:
        return self.record.matrix.report(limit=_MOST_REPORTED)

    @cached_property
    def pictures(self) -> dict[str, bytes]:
        from cmdl.rendering.figures.canvas import png

        matrix = self.record.matrix
        pictures = {"heatmap": png(matrix.plot(title=self.record.title))}
        if matrix.spec.curves:
            pictures["curves"] = png(matrix.curves.plot())
        return pictures


def safe_name(text: str) -> str:
    """A file name or log key for any text. Different texts get different ones."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-")[:60]
    if plain and plain == text:
        return plain
    return f"{plain or 'split'}-{zlib.crc32(text.encode(errors='replace')):08x}"
