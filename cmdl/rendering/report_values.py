from cmdl.rendering.report.values import ValuesWithIntervals  # noqa: F401
