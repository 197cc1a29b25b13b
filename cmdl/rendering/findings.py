from cmdl.rendering.report.tasks import findings_of as findings  # noqa: F401
