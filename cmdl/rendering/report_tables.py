from cmdl.rendering.report.tables import score_table  # noqa: F401
