"""Reading figures back."""

import io
import itertools

import numpy as np
from PIL import Image

from cmdl.rendering.figures.cells import CellValues
from cmdl.rendering.figures.lettering import Lettering


def pixels(picture):
    """A figure or a PNG as RGB values."""
    if not isinstance(picture, bytes):
        buffer = io.BytesIO()
        picture.savefig(buffer, format="png")
        picture = buffer.getvalue()
    return np.asarray(Image.open(io.BytesIO(picture)).convert("RGB")).astype(int)


def cell_texts(ax):
    """What is written in each (row, column)."""
    return {
        (int(row), int(column)): text
        for values in ax.findobj(CellValues)
        for (column, row), text in zip(values.positions, values.texts, strict=True)
    }


def cell_colours(ax):
    return np.asarray(ax.images[0].get_array())[..., :3].astype(int)


def bar_texts(ax):
    letterings = [each for each in ax.findobj(Lettering) if not isinstance(each, CellValues)]
    return [text for each in letterings for text in each.texts]


def names(labels):
    return [label.get_text().strip() for label in labels]


def legend_names(ax):
    return names(ax.get_legend().get_texts())


def assert_legible(figure, smallest=5):
    """No text is tiny, overlaps its neighbour or leaves the figure."""
    picture = pixels(figure)
    edges = picture[0], picture[-1], picture[:, 0], picture[:, -1]
    assert all(edge.min() > 200 for edge in edges)

    ax = figure.axes[0]
    letterings = [each for each in ax.findobj(Lettering) if each.texts]
    groups = [each.boxes() for each in letterings]
    sizes = [each.size for each in letterings]
    ticks = ax.get_xticklabels(), ax.get_yticklabels()
    figure.canvas.draw()
    for labels in ticks:
        groups.append([label.get_window_extent().padded(-0.5) for label in labels])
        sizes += [label.get_size() for label in labels]
    assert min(sizes) >= smallest
    for boxes in groups:
        assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all()
    assert (drawn.max <= figure.get_size_inches()).all()
