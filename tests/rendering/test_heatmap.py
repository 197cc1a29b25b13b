import io
import pickle
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import cmdl
from cmdl import CmdlError, ConfusionMatrix
from cmdl.rendering.figures.cells import CellValues
from cmdl.rendering.figures.lettering import Lettering
from cmdl.rendering.names import short_names
from tests.helpers import classified
from tests.rendering.pictures import (
    assert_legible,
    bar_texts,
    cell_colours,
    cell_texts,
    names,
    pixels,
)

SMALL = ConfusionMatrix.from_counts([[3, 1], [0, 4]], ["no", "yes"])


def model(classes, name=None, size=5000):
    labels = classes if name is None else [name.format(at) for at in range(classes)]
    return ConfusionMatrix.from_predictions(*classified(size, classes, skill=4), labels)


@pytest.mark.parametrize("classes", [2, 10, 40, 110, 1000])
@pytest.mark.parametrize("name", [None, "a rather long class name {}"])
def test_it_is_legible_at_any_size(classes, name):
    figure = model(classes, name).plot(title="A title")
    assert_legible(figure)
    ax = figure.axes[0]
    assert (ax.get_ylabel(), ax.get_xlabel().splitlines()[0]) == ("True class", "Predicted class")
    assert bool(cell_texts(ax)) == (classes <= 40)


@pytest.mark.parametrize("normalize", [None, "row"])
@pytest.mark.parametrize(("classes", "name"), [(2, "class {}"), (10, None), (10, "a long name {}")])
def test_it_fits_one_column_of_a_paper(classes, name, normalize):
    figure = model(classes, name).plot(figsize=(3.3, 3.3), normalize=normalize)
    assert figure.get_size_inches().tolist() == [3.3, 3.3]
    assert_legible(figure)
    assert cell_texts(figure.axes[0])
    assert len(set(names(figure.axes[0].get_yticklabels()))) == classes


def test_each_count_is_written_in_full_in_its_own_cell():
    figure = ConfusionMatrix.from_counts([[1_234_567, 3], [0, 20]]).plot()
    expected = {(0, 0): "1,234,567", (0, 1): "3", (1, 0): "0", (1, 1): "20"}
    assert cell_texts(figure.axes[0]) == expected


def test_the_text_is_really_drawn_where_its_cell_is():
    table = np.eye(6, dtype=int)
    table[1, 4] = 88
    cm = ConfusionMatrix.from_counts(table)
    figure = cm.plot()
    has_ink = (pixels(figure) != pixels(cm.plot(values=False))).any(axis=2)
    ys, xs = np.nonzero(has_ink[::-1])
    inked = figure.axes[0].transData.inverted().transform(np.column_stack([xs, ys]))
    assert {(row, column) for column, row in inked.round()} == set(
        zip(*table.nonzero(), strict=True)
    )


@pytest.mark.parametrize(
    ("normalize", "expected"),
    [("row", "25.0%"), ("column", "20.0%"), ("total", "12.5%"), ("pred", "20.0%")],
)
def test_rates(normalize, expected):
    assert cell_texts(SMALL.plot(normalize=normalize).axes[0])[0, 1] == expected


def test_small_cells_are_not_zero_and_weights_are_not_samples():
    cm = ConfusionMatrix.from_counts([[10.03, 0.0004], [0.0, 2.0]])
    ax = cm.plot().axes[0]
    assert cell_texts(ax)[0, 1] == "0.00040"
    assert "Errors (weight)" in bar_texts(ax)
    shares = cell_texts(cm.plot(normalize="row").axes[0])
    assert shares == {(0, 0): ">99.9%", (0, 1): "<0.1%", (1, 0): "0%", (1, 1): "100%"}


@pytest.mark.parametrize("classes", [10, 1000])
def test_a_rare_error_stands_out(classes):
    table = np.eye(classes, dtype=int) * 1000
    table[classes // 2, 0] = 1
    image = cell_colours(ConfusionMatrix.from_counts(table).plot().axes[0])
    red, _, blue = image[len(image) // 2, 0]
    assert red - blue > 100
    assert image[0, -1].min() == 255


def test_a_colour_map_puts_all_cells_on_one_scale():
    ax = SMALL.plot(cmap="viridis").axes[0]
    expected = matplotlib.colormaps["viridis"](SMALL.counts / 4, bytes=True)[..., :3]
    np.testing.assert_allclose(cell_colours(ax), expected, atol=3)
    assert bar_texts(ax) == ["0", "1", "2", "3", "4", "Samples"]


def test_values_and_bars_can_be_switched():
    ax = SMALL.plot(values=False, colorbar=False).axes[0]
    assert (cell_texts(ax), bar_texts(ax), list(ax.collections)) == ({}, [], [])
    cm = model(45, size=500)
    assert len(cell_texts(cm.plot(values=True).axes[0])) == np.count_nonzero(cm.counts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalize": "rows"}, "normalize"),
        ({"cmap": "no such"}, "cmap"),
        ({"figsize": (3300, 3000)}, "inches"),
        ({"figsize": 3}, "inches"),
        ({"figsize": (3, 3), "ax": Figure().add_subplot()}, "not both"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(CmdlError, match=message):
        SMALL.plot(**options)


def test_a_misspelt_option_and_too_many_values_are_refused():
    with pytest.raises(TypeError, match="colorbar"):
        SMALL.plot(colourbar=False)
    with pytest.raises(CmdlError, match="select"):
        ConfusionMatrix(50_000).plot(values=True)


def test_on_a_given_ax_with_unanswered_samples():
    figure = Figure()
    cm = ConfusionMatrix.from_counts([[1, 0], [0, 1]], [r"$\broken{$", "_b"], unanswered=[1, 0])
    assert cm.plot(ax=figure.add_subplot(), title="$^$") is figure
    pixels(figure)  # it would raise if the names were read as mathematics
    assert names(figure.axes[0].get_xticklabels())[-1] == "unanswered"
    assert cell_texts(figure.axes[0])[0, 2] == "1"


@pytest.mark.parametrize(
    "restyle",
    [
        lambda ax: ax.tick_params(labelcolor="lime"),
        lambda ax: ax.get_xticklabels()[1].set_color("lime"),
        lambda ax: ax.set_yticks([0, 1], ["A", "B"], color="lime"),
        lambda ax: ax.set_xlabel("Guess", color="lime"),
    ],
)
def test_the_axes_can_be_restyled_afterwards(restyle):
    def has_lime(figure):
        red, green, blue = np.moveaxis(pixels(figure), 2, 0)
        return (green - np.maximum(red, blue) > 100).any()

    figure = SMALL.plot()
    assert not has_lime(figure)
    restyle(figure.axes[0])
    assert has_lime(figure)


def test_lettered_names_lie_where_matplotlibs_own_would():
    def ink_in_each_row(figure):
        box = figure.axes[0].bbox
        margin = pixels(figure)[::-1][int(box.y0) : int(box.y1), : int(box.x0) - 1]
        return [(255 - row).sum() for row in np.array_split(margin, 3)]

    figure = ConfusionMatrix.from_counts(np.eye(3, dtype=int), ["i", "wide", "much wider"]).plot()
    lettered = ink_in_each_row(figure)
    figure.axes[0].get_yticklabels()
    assert lettered == pytest.approx(ink_in_each_row(figure), rel=0.25)


def test_no_ticks_are_made_unless_they_are_asked_for():
    for ax in None, Figure().add_subplot():
        figure = model(12, "class {}").plot(ax=ax, title="val")
        assert (pixels(figure) == pixels(figure)).all()
        axis = figure.axes[0].yaxis
        assert (len(axis.majorTicks), axis.get_visible()) == (1, True)


def test_the_users_own_axis_settings_hold():
    figure = Figure()
    left, right = figure.subplots(1, 2, sharey=True)
    left.set_axis_off()
    SMALL.plot(ax=right, colorbar=False)
    assert pixels(figure)[:, : int(right.bbox.x0) - 45].min() == 255
    assert pixels(figure)[:, int(right.bbox.x0) - 6 : int(right.bbox.x0) - 2].min() == 255


def test_cell_text_contrasts_and_the_bars_rise():
    ax = ConfusionMatrix.from_counts([[100, 0], [0, 1]]).plot().axes[0]
    ink = {text: values.colour for values in ax.findobj(CellValues) for text in values.texts}
    assert ink == {"100": "white", "1": "black", "0": "black"}
    (ticks,) = [each for each in ax.findobj(Lettering) if "80" in each.texts]
    heights = dict(zip(ticks.texts, ticks.positions[:, 1], strict=True))
    assert heights["20"] < heights["80"] < heights["100"] == pytest.approx(1)


def test_vector_formats_hold_real_text():
    cm = ConfusionMatrix.from_counts([[777, 1], [0, 4]], ["<a> $x$", "b"])
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        cm.plot().savefig(svg, format="svg")
    for text in ">777<", "&lt;a&gt; $x$", "True class", "Errors (samples)":
        assert text in svg.getvalue()
    cm.plot().savefig("heatmap.pdf", bbox_inches="tight")


def test_names_are_never_given_to_tex():
    cm = ConfusionMatrix.from_counts([[1, 1], [0, 1]], [r"\input{x}", "50%"])
    with matplotlib.rc_context({"text.usetex": True}):
        for ax in None, Figure().add_subplot():
            figure = cm.plot(ax=ax, title="a_b", normalize="row")
            ax = figure.axes[0]
            texts = [ax.title, ax.xaxis.label, *ax.get_xticklabels(), *ax.get_yticklabels()]
            assert not any(text.get_usetex() for text in texts)


def test_a_figure_can_be_pickled():
    figure = SMALL.plot()
    assert cell_texts(pickle.loads(pickle.dumps(figure)).axes[0]) == cell_texts(figure.axes[0])


def test_an_empty_matrix_is_blank():
    assert cell_colours(ConfusionMatrix(5).plot(normalize="row").axes[0]).min() == 255


@pytest.mark.parametrize("most", [8, 14, 28])
def test_long_names_stay_distinct(most):
    stem = "a very long name that goes on "
    given = [stem + end for end in ("v1", "v2", f"1 {stem}", f"2 {stem}", f"1 {stem} x {stem}")]
    short = short_names(given, most)
    assert len(set(short)) == len(given)
    assert max(map(len, short)) <= most + 3
    assert (short[0][-1], short[1][-1]) == ("1", "2")


def test_an_emoji_is_never_cut():
    family = "👨‍👩‍👧"
    (short,) = short_names([family * 30], 10)
    assert short.replace(family, "") == "…"


def test_no_character_is_drawn_as_a_box():
    classes = ["🐶", "🦊", "猫", "\U00013000", "plain"]
    truth, logits = classified(200, 5)
    cm = ConfusionMatrix.from_predictions(truth, logits, classes, curves=True, from_logits=True)
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns of each glyph that it lacks
        heatmap = cm.plot(title="🦊")
        pixels(heatmap)
        pixels(cm.plot(title="猫", ax=Figure().add_subplot()))
        pixels(cm.curves.plot("roc", label="🐶 猫", ax=Figure().add_subplot()))
        other = ConfusionMatrix.from_predictions(truth, truth, classes)
        pixels(cmdl.compare(cm, other, names=["猫", "🦊"]).plot())
        sliced = ConfusionMatrix.from_predictions([0, 1], [0, 1], slices={"猫": ["犬", "🦊"]})
        pixels(sliced.by("猫").plot(ax=Figure().add_subplot()))
    assert len(set(names(heatmap.axes[0].get_yticklabels()))) == 5


@pytest.mark.parametrize("options", [{}, {"figsize": (3.3, 2), "cmap": "Greys"}])
def test_multilabel(options):
    truth = [[1, 0], [1, 0], [1, 1], [0, 1]]
    predicted = [[1, 0], [0, 0], [1, 1], [1, 1]]
    cm = cmdl.MultilabelConfusionMatrix.from_predictions(truth, predicted, ["red", "big"])
    figure = cm.plot(**options)
    assert_legible(figure)
    assert names(figure.axes[0].get_xticklabels())[1] == "false\nnegative"
    assert "33.3%" in cell_texts(figure.axes[0])[0, 1]
    assert "100%" in cell_texts(figure.axes[0])[0, 2]


def test_of_many_labels_the_weakest_are_shown():
    truth = np.ones((4, 50), int)
    predicted = truth.copy()
    predicted[:, 47] = 0
    ax = cmdl.MultilabelConfusionMatrix.from_predictions(truth, predicted).plot().axes[0]
    assert (names(ax.get_yticklabels())[0], ax.get_ylabel()) == (
        "47",
        "The 40 weakest of 50 labels",
    )
