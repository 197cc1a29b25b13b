import io
import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure

import cmdl
from cmdl import ConfusionMatrix
from tests.helpers import classified, python


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def assert_legible(figure):
    figure.canvas.draw()
    ax = figure.axes[0]
    for group in ax.texts, ax.get_xticklabels(), ax.get_yticklabels():
        boxes = [text.get_window_extent() for text in group]
        assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all()
    assert (drawn.max <= figure.get_size_inches()).all()


@pytest.mark.parametrize("classes", [2, 10, 25, 60, 100, 180, 1000])
@pytest.mark.parametrize("name", ["{}", "a rather long class name {}"])
def test_it_is_legible_at_any_size(classes, name):
    names = [name.format(at) for at in range(classes)]
    figure = ConfusionMatrix.from_predictions(*classified(20_000, classes, skill=4), names).plot()
    assert_legible(figure)
    assert figure.axes[0].get_ylabel() == "True class"
    assert figure.axes[0].get_xlabel().startswith("Predicted class")


def test_counts_are_written_in_full():
    figure = ConfusionMatrix.from_counts([[1_234_567, 0], [0, 20]]).plot()
    assert sorted(texts(figure)) == ["0", "0", "1,234,567", "20"]
    assert_legible(figure)


@pytest.mark.parametrize(
    ("normalize", "expected"), [("row", "25.0%"), ("column", "20.0%"), ("total", "12.5%")]
)
def test_rates(normalize, expected):
    assert (
        texts(ConfusionMatrix.from_counts([[3, 1], [0, 4]]).plot(normalize=normalize))[1]
        == expected
    )


@pytest.mark.parametrize("classes", [10, 1000])
def test_a_rare_error_stands_out(classes):
    table = np.eye(classes, dtype=int) * 1000
    table[classes // 2, 0] = 1
    image = ConfusionMatrix.from_counts(table).plot().axes[0].images[0].get_array()
    red, _, blue, _ = image[len(image) // 2, 0]
    assert red - blue > 0.4
    assert image[0, -1].min() == 1


def test_on_a_given_ax_with_unanswered_samples():
    figure = Figure()
    cm = ConfusionMatrix.from_counts([[1, 0], [0, 1]], [r"$\broken{$", "_b"], unanswered=[1, 0])
    assert cm.plot(ax=figure.add_subplot(), title="$^$") is figure
    figure.savefig(io.BytesIO())  # it would raise if the names were read as mathematics
    assert figure.axes[0].get_xticklabels()[-1].get_text() == "unanswered"


def test_the_other_pictures():
    truth, logits = classified(100, 3)
    options = {"curves": True, "from_logits": True, "keep_predictions": True}
    cm = ConfusionMatrix.from_predictions(truth, logits, **options)
    tags = cmdl.MultilabelConfusionMatrix.from_predictions(np.eye(3)[truth], logits, **options)
    grid = cm.predictions.mistakes().plot(
        np.random.default_rng(0).normal(size=(100, 3, 9, 9)), limit=5
    )
    figures = [
        cm.curves.plot(),
        tags.plot(),
        grid,
        cmdl.compare(cm, cm).plot(),
        cmdl.compare(tags, tags).plot(),
    ]
    assert [len(figure.axes) for figure in figures] == [3, 1, 5, 4, 3]
    assert all(figure._repr_png_().startswith(b"\x89PNG") for figure in figures)


def test_epochs_leave_no_figure_behind():
    code = """
import gc, sys, cmdl
from matplotlib.figure import Figure
run = cmdl.Run("log")
for _ in range(25):
    run.record("val", cmdl.ConfusionMatrix.from_counts([[1, 0], [0, 1]]))
gc.collect()
print("matplotlib.pyplot" in sys.modules, sum(isinstance(x, Figure) for x in gc.get_objects()))
"""
    assert python("-c", code).split()[-2:] == ["False", "0"]
