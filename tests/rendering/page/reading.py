"""Data for the page's tests, and ways to read a page as a person would."""

import base64
import io
import json
import re

import numpy as np
from PIL import Image

import cmdl
from tests.helpers import classified

TRUTH, LOGITS = classified(300, 3)
RIGHT = np.eye(3, dtype="float32")[TRUTH]
TEXTS = [f"text {index}" for index in range(300)]


def matrix_of(logits, classes=3, **options):
    options = {"from_logits": True, "keep_predictions": True, **options}
    return cmdl.ConfusionMatrix.from_predictions(TRUTH, logits, classes, **options)


def run_of(*epochs, params=None, **options):
    run = cmdl.Run(params=params)
    for logits in epochs:
        run.record("val", matrix_of(logits, **options))
    return run


def run_of_counts(*epochs):
    run = cmdl.Run()
    for counts in epochs:
        run.record("val", cmdl.ConfusionMatrix.from_counts(counts))
    return run


def heatmap(tab, panel=0):
    return tab.locator(".heatmap").nth(panel)


def row_labels(tab, panel=0):
    return heatmap(tab, panel).locator(".row-labels text").all_text_contents()


def centre_of(tab, row, column, panel=0, shape=None, offset=0.5):
    """Where the cell at this place in the heatmap is on the screen."""
    figure = heatmap(tab, panel)
    rows, columns = shape or (
        figure.locator(".row-labels text").count(),
        figure.locator(".column-labels text").count(),
    )
    box = figure.locator(".target").bounding_box()
    x = box["x"] + (column + offset) * box["width"] / columns
    return x, box["y"] + (row + offset) * box["height"] / rows


def click_cell(tab, row, column, panel=0, shape=None):
    heatmap(tab, panel).scroll_into_view_if_needed()
    tab.mouse.click(*centre_of(tab, row, column, panel, shape))


def colour_of(tab, row, column, panel=0):
    """The colour on the screen, a little off the cell's text."""
    heatmap(tab, panel).scroll_into_view_if_needed()
    x, y = centre_of(tab, row, column, panel, offset=0.2)
    picture = tab.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
    return Image.open(io.BytesIO(picture)).convert("RGB").getpixel((0, 0))


def cell_texts(tab, panel=0):
    """The texts of the cells that are not empty, row by row."""
    return heatmap(tab, panel).locator(".values text").all_text_contents()


def spelled(counts):
    return [f"{count:,}" for count in np.ravel(counts).tolist() if count]


def listed(tab, part="name", within="#samples"):
    return tab.locator(f"{within} .card .{part}").all_text_contents()


def table_rows(tab, selector):
    return tab.locator(f"{selector} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def class_rates(tab, column):
    """A column of the class table, without the intervals."""
    return [float(row[column][:5]) for row in table_rows(tab, "#class-table")]


def views_of(page):
    """The data in a page, for the tests that need no browser."""

    def unpack(value):
        if "base64" not in value:
            return value
        return np.frombuffer(base64.b64decode(value["base64"]), value["dtype"])

    text = re.search('<script id="views" type="application/json">(.*?)</script>', page.html)[1]
    return json.loads(text, object_hook=unpack)
