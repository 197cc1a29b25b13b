"""A matrix in a notebook cell."""

from base64 import b64encode

from cmdl.rendering.figures.canvas import png
from cmdl.rendering.figures.heatmap import plot_matrix
from cmdl.rendering.figures.labels import plot_labels
from cmdl.rendering.report import Report
from cmdl.rendering.templating import render
from cmdl.tables.result import Result

_SCREEN_DPI = 90


def heatmap_and_report(result: Result, report: Report) -> str:
    plot = plot_matrix if result.spec.task.is_square else plot_labels
    figure = plot(result)
    return render(
        "notebook.html",
        picture=b64encode(png(figure)).decode(),
        width=round(figure.get_figwidth() * _SCREEN_DPI),
        blocks=report.document().blocks,
    )
