"""The rows about one model: its intervals, its findings and its thresholds."""

from benchmarks.calibration import coverage, findings, slices

ROWS = [*coverage.ROWS, *findings.ROWS, *slices.ROWS]
