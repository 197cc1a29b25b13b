"""From what a page should show to the page."""

import zlib
from collections.abc import Sequence

import numpy as np

from cmdl.common.progress import progress
from cmdl.rendering.document import plural, printable
from cmdl.rendering.page import budget, history, samples, thresholds
from cmdl.rendering.page.content import Chart, Split
from cmdl.rendering.page.grid import Grid
from cmdl.rendering.page.packing import to_json
from cmdl.rendering.page.page import Page
from cmdl.rendering.page.previews import Previews
from cmdl.rendering.page.sides import Sides
from cmdl.rendering.report.tasks import listed_count
from cmdl.rendering.templating import render


def build_page(splits: Sequence[Split], opening: int = 0) -> Page:
    """The page opens on the split at `opening`. The others share a budget half as large."""
    allowances = [budget.Budget().divided(2 * max(len(splits) - 1, 1))] * len(splits)
    allowances[opening] = budget.Budget()
    views = to_json([_view(*pair) for pair in zip(splits, allowances, strict=True)])
    settings = {
        "split": opening,
        "opening": budget.OPENING_CLASSES,
        "wholeUpTo": budget.WHOLE_UP_TO,
        "sidesShown": budget.MODELS_SHOWN,
        "checksum": zlib.crc32(views.encode()),
    }
    html = render("page/page.html", splits=splits, opening=opening, views=views, settings=settings)
    return Page(html)


def _view(split: Split, allowance: budget.Budget) -> dict[str, object]:
    """The data behind one split's heatmaps, lists and charts."""
    previews = Previews(split.order_of_inputs, split.inputs)
    sides = Sides(split, previews, allowance)
    grid = sides.grid
    with progress("Building the page", sides.frame_count) as advance:
        frames = sides.data(advance)

    results = [
        result
        for model in split.models
        for track in model.tracks
        for result in (track.judged, *track.by_epoch.values())
    ]
    is_weighted = any(result.matrix.is_weighted for result in results)
    unit = "weight" if is_weighted else plural(grid.spec.task.sample_word)
    charts = [*split.charts, *history.confusion_charts(split.models, grid, unit)]
    curves = None if sides.curve_rows is None else thresholds.control(grid, sides.curve_rows)
    return {
        "name": printable(split.name),
        **_classes(grid),
        "weighted": is_weighted,
        "unanswered": any(grid.spec.size in result.matrix.coordinates[1] for result in results),
        "sides": frames,
        "stops": sides.stops.epochs,
        "judged": sides.stops.judged,
        "slices": [each.title for each in sides.slices],
        "curves": curves,
        "p": None if split.class_p is None else split.class_p[grid.held],
        "charts": [_chart(chart) for chart in charts],
        "historyNote": _history_note(split, sides.stops),
        "lists": [samples.listed(each, previews, is_gallery=False) for each in split.lists],
        "galleries": [samples.listed(each, previews, is_gallery=True) for each in split.galleries],
        "inputs": previews.render(allowance),  # last, when every request is in
        "inputNotes": previews.notes,
    }


def _classes(grid: Grid) -> dict[str, object]:
    spec, task = grid.spec, grid.spec.task
    return {
        "classes": [printable(str(spec.classes[position])) for position in grid.held.tolist()],
        "omitted": spec.size - grid.size,
        "outcomes": grid.outcomes,
        "listed": int(
            grid.held.searchsorted(listed_count(spec))
        ),  # of entities, the last class has no rates
        "positive": spec.positive if spec.binary else None,
        "ranked": grid.ranked,
        "order": grid.order,
        "words": {
            "class": [task.class_word, plural(task.class_word)],
            "sample": [task.sample_word, plural(task.sample_word)],
        },
    }


def _chart(chart: Chart) -> dict[str, object]:
    lines = [
        {
            "name": printable(line.name),
            "epochs": list(line.values),
            "values": np.array(list(line.values.values()), np.float64),
            "side": line.side,
            "colour": line.colour,
            "dashed": line.dashed,
        }
        for line in chart.lines
    ]
    return {"title": printable(chart.title), "lines": lines, "side": chart.side, "unit": chart.unit}


def _history_note(split: Split, stops: history.Stops) -> str:
    sentences = []
    for model in split.models:
        if len({max(track.epochs, default=None) for track in model.tracks}) > 1:
            sentences = ["A run that has stopped stays in its mean with its last epoch."]
    held = sum(epoch is not None for epoch in stops.epochs)
    every = len(history.every_epoch(split.models))
    if held < every:
        sentences.append(f"To keep the page small, the slider has {held:,} of {every:,} epochs.")
    return " ".join(sentences)
