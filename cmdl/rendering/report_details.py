from cmdl.rendering.report import tasks
from cmdl.rendering.report.entities import tables as details  # noqa: F401


def orientation(result):
    return ""


def how_to_read(result):
    return " ".join(tasks.how_to_read(result))
