import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import metrics

import cmdl
from cmdl import CmdlError, ConfusionMatrix
from cmdl.rendering.figures.history import plot_history
from tests.helpers import classified, python
from tests.rendering.pictures import (
    assert_legible,
    cell_colours,
    cell_texts,
    legend_names,
    names,
    pixels,
)


def scored(seed, skill=1.0, **options):
    truth, logits = classified(400, 2, seed, skill)
    probability = (1 / (1 + np.exp(logits[:, 0] - logits[:, 1]))).round(2).astype(float)
    curves = cmdl.Curves(["no", "yes"], from_logits=False, **options)
    curves.update(truth, probability)
    return curves, truth, probability


def curves_of(ax):
    return [line for line in ax.lines if "(A" in line.get_label()]


@pytest.mark.parametrize(
    ("kind", "oracle"),
    [("roc", metrics.roc_auc_score), ("precision_recall", metrics.average_precision_score)],
)
def test_the_area_under_the_drawn_line_is_the_stated_one(kind, oracle):
    curves, truth, probability = scored(0)
    (line,) = curves_of(curves.plot(kind).axes[0])
    area = oracle(truth, probability)
    assert np.trapezoid(line.get_ydata(), line.get_xdata()) == pytest.approx(area, abs=1e-3)
    assert f"{area:.4f}" in line.get_label()


@pytest.mark.parametrize(
    ("kind", "score"), [("roc", "roc_auc"), ("precision_recall", "average_precision")]
)
def test_unanswered_samples_shrink_the_drawn_area_too(kind, score):
    curves, _, _ = scored(0)
    with pytest.warns(cmdl.CmdlWarning):
        curves.update([0] * 30 + [1] * 50, np.full(80, np.nan))
        (line,) = curves_of(curves.plot(kind).axes[0])
    area = np.trapezoid(line.get_ydata(), line.get_xdata())
    assert area == pytest.approx(curves.score(score), abs=1e-3)


@pytest.mark.parametrize("kind", ["roc", "precision_recall", "reliability"])
def test_several_models_share_an_ax(kind):
    figure = Figure((3.3, 3), layout="constrained")
    ax = figure.add_subplot()
    for seed, name in enumerate(["resnet18", "resnet50", "_vit $x$"]):
        scored(seed)[0].plot(kind, ax=ax, label=name)
    assert [name.split(" (")[0] for name in legend_names(ax)] == [
        "resnet18",
        "resnet50",
        r"_vit \$x\$",
    ]
    assert len({handle.get_color() for handle in ax.get_legend().legend_handles}) == 3
    assert_legible(figure, smallest=7)


@pytest.mark.parametrize("threshold", [0, 0.3, 0.5, 0.77])
@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_threshold_is_marked_where_its_matrix_lies(threshold, positive):
    curves, _, _ = scored(1, positive=positive)
    ax = curves.plot("roc", threshold=threshold).axes[0]
    (mark,) = [line for line in ax.lines if line.get_marker() == "o"]
    said = curves.at(threshold)
    expected = said.score("false_positive_rate"), said.score("recall")
    assert mark.get_xydata()[0] == pytest.approx(expected)
    assert f"at {threshold:g}" in legend_names(ax)[0]


def test_of_many_curves_the_weakest_are_drawn():
    truth, logits = classified(2000, 12, skill=3)
    logits[:, 7] = 0
    cm = ConfusionMatrix.from_predictions(truth, logits, curves=True, from_logits=True)
    figure = cm.curves.plot()
    assert len(figure.axes) == 3
    assert "the 8 weakest classes" in figure.axes[0].get_title()
    assert any(name.startswith("7 (") for name in legend_names(figure.axes[0]))


@pytest.mark.parametrize("options", [{"kind": "det"}, {"threshold": 5}, {"classes": ["maybe"]}])
def test_bad_curve_options(options):
    with pytest.raises(CmdlError):
        scored(0)[0].plot(**options)


def test_a_history_has_a_panel_for_each_score_and_a_style_for_each_split():
    scores = {
        "accuracy": {"train": {1: 0.7, 0: 0.5}, "val": {0: 0.4, 1: 0.6}},
        "macro_f1": {"val": {0: 0.3, 1: 0.5}},
    }
    first, second = plot_history(scores).axes
    assert first.lines[0].get_xydata().tolist() == [[0, 0.5], [1, 0.7]]
    assert (legend_names(first), legend_names(second)) == (["train", "val"], ["val"])
    assert first.lines[1].get_color() == second.lines[0].get_color()


def test_a_run_plots_its_history():
    run = cmdl.Run()
    for right in 1, 3:
        run.record("val", ConfusionMatrix.from_counts([[right, 1], [0, 0]]))
    ax = run.plot(["accuracy"]).axes[0]
    assert ax.lines[0].get_ydata().tolist() == [0.5, 0.75]


def with_errors(errors):
    return ConfusionMatrix.from_counts([[100 - errors, errors, 0], [2, 98, 0], [0, 0, 100]])


@pytest.mark.parametrize("style", [{}, {"cmap": "Greys"}])
def test_the_sides_of_a_comparison_share_one_scale(style):
    figure = cmdl.compare(with_errors(8), with_errors(5)).plot(**style)
    worse, better = (cell_colours(ax) for ax in figure.axes[:2])
    assert better[0, 1].sum() > worse[0, 1].sum()  # fewer errors are lighter
    assert (better[1, 0] == worse[1, 0]).all()
    assert cell_texts(figure.axes[2])[0, 1] == "−3.0%"
    red, _, blue = cell_colours(figure.axes[2])[0, 1]
    assert blue > red  # and fewer errors are better


def test_multilabel_sides_share_one_scale():
    truth = np.ones((20, 2), int)

    def missing(count):
        predicted = truth.copy()
        predicted[:count, 0] = 0
        return cmdl.MultilabelConfusionMatrix.from_predictions(truth, predicted)

    worse, better = map(cell_colours, cmdl.compare(missing(8), missing(5)).plot().axes[:2])
    assert better[0, 1].sum() > worse[0, 1].sum()


def test_twelve_runs_give_a_ranking():
    sides = [with_errors(errors) for errors in range(1, 61, 5)]
    comparison = cmdl.compare(*sides[::-1], names=[f"lr {at}" for at in range(12)])
    figure = comparison.plot()
    assert max(pixels(figure).shape) < 1200
    (ax,) = figure.axes
    assert names(ax.get_yticklabels()) == [f"lr {at}" for at in range(11, -1, -1)]
    assert ax.lines[0].get_xdata() == pytest.approx(sides[0].interval("accuracy"))
    assert_legible(comparison.plot(figsize=(3.3, 3)))


def test_slices_are_drawn_worst_first_with_their_intervals():
    site = np.repeat(["north", "south", "west"], 200)
    truth = np.arange(600) % 2
    predicted = np.where((site == "south") & (np.arange(600) % 5 < 2), 1 - truth, truth)
    sites = ConfusionMatrix.from_predictions(truth, predicted, slices={"site": site}).by("site")
    figure = sites.plot("accuracy")
    ax = figure.axes[0]
    assert names(ax.get_yticklabels()) == ["south (200)", "north (200)", "west (200)"]
    assert ax.lines[0].get_xdata() == pytest.approx(sites["south"].interval("accuracy"), abs=0.01)
    assert [line.get_marker() for line in ax.lines[1:6:2]] == ["D", "o", "o"]
    assert_legible(figure)


def test_slices_of_a_loss_start_with_the_highest():
    cm = ConfusionMatrix.from_predictions([0] * 4, [0, 0, 0, 1], slices={"s": list("aabb")})
    assert names(cm.by("s").plot("error_rate").axes[0].get_yticklabels()) == ["b (2)", "a (2)"]


def test_figures_leave_nothing_behind():
    code = """
import gc, sys, cmdl
from matplotlib.figure import Figure
for _ in range(5):
    cmdl.ConfusionMatrix.from_counts([[1, 0], [0, 1]]).plot().savefig("heatmap.png")
gc.collect()
print("matplotlib.pyplot" in sys.modules, sum(isinstance(x, Figure) for x in gc.get_objects()))
"""
    assert python("-c", code).split()[-2:] == ["False", "0"]
