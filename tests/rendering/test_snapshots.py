from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cmdl
from cmdl import ConfusionMatrix
from cmdl.rendering.snapshots import curves_png, heatmap_png
from cmdl.rendering.style import LINES, RIGHT, WRONG
from tests.helpers import classified, python
from tests.rendering.pictures import pixels

CURVES = {"curves": True, "from_logits": True}


def where(picture, colour):
    return np.argwhere((picture == colour).all(axis=2))


@pytest.mark.parametrize("classes", [3, 40, 150, 1000])
def test_an_error_lies_in_its_row_and_column(classes):
    table = np.eye(classes, dtype=int) * 1000
    table[-1, 0] = 7
    picture = pixels(heatmap_png(ConfusionMatrix.from_counts(table).result, "val"))
    without_bars = picture[:, :-80]
    diagonal, error = where(without_bars, RIGHT[-1]), where(without_bars, WRONG[-1])
    assert (error[:, 0].max(), error[:, 1].min()) == (diagonal[:, 0].max(), diagonal[:, 1].min())
    assert max(picture.shape) < 1100


def test_a_count_is_written_in_its_own_cell():
    picture = pixels(heatmap_png(ConfusionMatrix.from_counts([[9, 88], [0, 9]]).result))[:, :-80]
    cell = where(picture, WRONG[-1])
    (top, left), (bottom, right) = cell.min(axis=0), cell.max(axis=0)
    assert picture[top:bottom, left:right].min(axis=2).max() > 200  # white ink


def test_counts_names_and_the_title_are_written():
    def picture(count=10, name="a", title="val"):
        cm = ConfusionMatrix.from_counts([[count, 0], [0, 1000]], [name, "long name"])
        return heatmap_png(cm.result, title)

    variants = [picture(), picture(count=11), picture(name="猫"), picture(name="犬")]
    assert len({*variants, picture(name="🐶"), picture(name="🦊"), picture(title="test")}) == 7


@pytest.mark.parametrize("classes", [2, 3, 30])
def test_each_shown_class_has_a_curve(classes):
    cm = ConfusionMatrix.from_predictions(*classified(600, classes), **CURVES)
    roc = pixels(curves_png(cm.result))[:280, :310]
    has_line = [len(where(roc, list(bytes.fromhex(colour[1:])))) > 0 for colour in LINES[:6]]
    assert sum(has_line) == {2: 1, 3: 3, 30: 6}[classes]


@pytest.mark.parametrize(
    "cm",
    [
        ConfusionMatrix(1),
        ConfusionMatrix(3, **CURVES),
        ConfusionMatrix.from_predictions([1, 1], [0.2, 3.0], 2, **CURVES),
        ConfusionMatrix.from_counts([[1e-9, 0], [1e14, 0.5]], ["", "\n"], unanswered=[1, 0]),
        ConfusionMatrix.from_predictions([5], [700_000], 1_000_000),
        cmdl.MultilabelConfusionMatrix.from_predictions(np.eye(50), np.eye(50) - 0.5, **CURVES),
    ],
)
def test_odd_results_get_pictures(cm):
    assert pixels(heatmap_png(cm.result, "")).min() < 100
    if cm.result.spec.curves:
        assert pixels(curves_png(cm.result)).min() < 100


def test_threads_draw_the_same_pictures():
    results = [
        ConfusionMatrix.from_predictions(*classified(300, 5 + seed, seed), **CURVES).result
        for seed in range(8)
    ]

    def both(result):
        return heatmap_png(result, "val"), curves_png(result)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(both, results)) == list(map(both, results))


def test_they_do_not_load_matplotlib():
    code = """
import sys, cmdl
from cmdl.rendering.snapshots import curves_png, heatmap_png
cm = cmdl.ConfusionMatrix.from_predictions([0, 1], [-1.0, 2.0], curves=True, from_logits=True)
heatmap_png(cm.result, "val, epoch 1"), curves_png(cm.result)
print("matplotlib" in sys.modules)
"""
    assert python("-c", code).split()[-1] == "False"
