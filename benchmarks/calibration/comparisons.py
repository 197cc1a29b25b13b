"""The rows about comparisons and rankings."""

from benchmarks.calibration.rows import Row

ROWS: list[Row] = []
