"""What is written about a record."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cmdl.runs.background import NO_FORK
from cmdl.runs.record import Record

if TYPE_CHECKING:
    from cmdl.rendering.report import Report

_MOST_REPORTED = 1000  # classes


class Renderings:
    """A record's report and pictures, made once however many destinations want them.

    Attributes:
        record: The split, epoch, step and matrix.
    """

    def __init__(self, record: Record, scores: Sequence[str] | None = None) -> None:
        self.record = record
        self._scores = scores
        self._report: Report | None = None
        self._pictures: dict[str, bytes] | None = None

    @property
    def report(self) -> "Report":
        """The report, with the scores that are logged."""
        with NO_FORK:
            if self._report is None:
                from cmdl.rendering.report import Report

                self._report = Report(self.record.result, limit=_MOST_REPORTED, scores=self._scores)
            return self._report

    @property
    def pictures(self) -> dict[str, bytes]:
        """PNG files by name: "heatmap" and, if curves were counted, "curves"."""
        with NO_FORK:
            if self._pictures is None:
                from cmdl.rendering.snapshots import curves_png, heatmap_png

                result = self.record.result
                pictures = {"heatmap": heatmap_png(result, self.record.title)}
                if result.spec.curves:
                    pictures["curves"] = curves_png(result)
                self._pictures = pictures
            return self._pictures
