"""The page of a matrix or a run."""

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.metrics import precision_score, recall_score

import cmdl
from cmdl.rendering.page import Page
from tests.helpers import oracle
from tests.rendering.page.reading import (
    LOGITS,
    RIGHT,
    TEXTS,
    TRUTH,
    cell_texts,
    class_rates,
    click_cell,
    colour_of,
    listed,
    matrix_of,
    run_of,
    run_of_counts,
    spelled,
    table_rows,
)

PREDICTED = LOGITS.argmax(1)


def test_a_cell_lists_its_samples_with_their_pictures(show):
    cm = matrix_of(LOGITS)
    tab = show(cm.page(inputs=np.random.default_rng(0).random((300, 8, 8))))
    low, high = cm.interval("accuracy")
    expect(tab.locator("h1")).to_have_text(
        f"Accuracy {cm.accuracy:.3f} on 300 samples (95% interval {low:.3f} to {high:.3f})."
    )
    assert cell_texts(tab) == spelled(oracle(TRUTH, PREDICTED, 3))

    click_cell(tab, 2, 1)
    mistakes = cm.mistakes(2, 1)
    expect(tab.locator("#samples-title")).to_have_text("Actual 2, predicted 1")
    expect(tab.locator(".readout")).to_contain_text(f"{len(mistakes)} samples")
    assert listed(tab) == [f"#{index}" for index in mistakes.index]
    expect(tab.locator("#samples img").first).to_have_js_property("naturalWidth", 8)


def test_the_matrix_the_samples_and_the_class_table_follow_the_slider(show):
    tab = show(run_of(-LOGITS, LOGITS).page(inputs=TEXTS))
    click_cell(tab, 2, 1)
    for epoch, predicted in enumerate([LOGITS.argmin(1), PREDICTED]):
        tab.locator("#epoch").fill(str(epoch))
        assert cell_texts(tab) == spelled(oracle(TRUTH, predicted, 3))
        for column, score in (1, precision_score), (2, recall_score):
            expected = score(TRUTH, predicted, average=None)
            assert class_rates(tab, column) == pytest.approx(expected, abs=6e-4)
        members = np.flatnonzero((TRUTH == 2) & (predicted == 1))
        assert set(listed(tab, "text")) == {TEXTS[index] for index in members}


def test_a_count_has_one_colour_in_every_epoch(show):
    tab = show(run_of_counts([[9, 5], [8, 9]], [[9, 5], [1, 9]]).page())
    last = colour_of(tab, 0, 1)
    tab.locator("#epoch").fill("0")
    assert colour_of(tab, 0, 1) == last != colour_of(tab, 1, 0)


def test_the_chart_keeps_a_confusion_that_went_away(show):
    late = np.ones((5, 5), int) + 50 * np.eye(5, dtype=int)
    early = late.copy()
    early[4, 3], late[4, 3] = 40, 0
    tab = show(run_of_counts(early, late).page())
    chart = tab.locator(".chart", has_text="Main errors")
    chart.get_by_text("As a table").click()
    expect(chart.locator("table")).to_be_visible()
    column = chart.locator("thead th").all_text_contents().index("4 → 3")
    assert [row[column] for row in table_rows(tab, ".chart details")] == ["40", "0"]


def test_splits_switch_and_share_the_charts(show):
    run = cmdl.Run()
    for lead in 0, 1:
        run.record("train", matrix_of(LOGITS + (lead + 1) * RIGHT))
        run.record("val", matrix_of(LOGITS + lead * RIGHT))
    tab = show(run.page(epoch=0, inputs=TEXTS))
    assert tab.locator(".chart .legend").first.locator("li").all_text_contents() == ["val", "train"]
    assert listed(tab, "text")

    tab.select_option("#split", label="train")
    expect(tab.locator("h1:visible")).to_contain_text(f"{run['train'][0].accuracy:.3f}")
    assert cell_texts(tab) == spelled(run["train"][0].counts)
    assert listed(tab) and not listed(tab, "text")  # the inputs were validation's


def test_samples_that_are_always_wrong(show):
    epochs = [LOGITS, LOGITS + RIGHT, LOGITS[::-1]]
    tab = show(run_of(*epochs).page(inputs=TEXTS))
    always = np.all([logits.argmax(1) != TRUTH for logits in epochs], axis=0)
    expect(tab.locator(".gallery h2")).to_have_text(f"Wrong in every epoch ({always.sum()})")
    assert set(listed(tab, "text", ".gallery")) == set(np.array(TEXTS)[always])


def test_by_keyboard_alone(show):
    cm = matrix_of(LOGITS)
    tab = show(cm.page())
    while tab.evaluate("document.activeElement.tagName") != "svg":
        tab.keyboard.press("Tab")
    for key in "Shift+ArrowUp", "Shift+ArrowLeft", "ArrowDown", "ArrowRight", "ArrowRight":
        tab.keyboard.press(key)
    expect(tab.locator("#samples-title")).to_have_text("Actual 1, predicted 2")

    tab.get_by_role("button", name="recall").focus()
    for sign in 1, -1:
        tab.keyboard.press("Enter")
        names = tab.locator("#class-table tbody th").all_inner_texts()
        assert names == list(map(str, np.argsort(sign * cm.recall)))


def test_back_returns_to_the_same_view(show):
    tab = show(run_of(-LOGITS, LOGITS).page())
    tab.locator("#epoch").fill("0")
    tab.select_option("#normalize", "row")
    before = cell_texts(tab)
    tab.goto(Page("<p>Another page</p>").save("other.html").absolute().as_uri())
    tab.go_back()
    expect(tab.locator("#epoch")).to_have_value("0")
    expect(tab.locator("#normalize")).to_have_value("row")
    assert cell_texts(tab) == before and before[0].endswith("%")


def test_weights_are_not_called_samples_and_never_print_as_zero(show):
    options = {"sample_weight": [10.03, 0.002, 0.002, 1], "keep_predictions": True}
    tab = show(cmdl.ConfusionMatrix.from_predictions([0, 0, 0, 1], [0, 1, 1, 1], **options).page())
    assert cell_texts(tab) == ["10.03", "0.004", "1"]
    expect(tab.locator(".readout")).to_contain_text("weight 0.004, <0.1%")
    expect(tab.locator("#samples")).to_contain_text("Listing 2 of 2 samples")
    expect(tab.locator("h1")).to_contain_text("a weight of 11.03")


def test_unanswered_samples_have_a_column(show):
    scores = [[0.9, 0.1], [np.nan, np.nan], [0.2, 0.8]]
    with pytest.warns(cmdl.CmdlWarning, match="NaN"):
        cm = cmdl.ConfusionMatrix.from_predictions([0, 1, 1], scores, 2, keep_predictions=True)
    tab = show(cm.page())
    click_cell(tab, 1, 2)
    expect(tab.locator("#samples-title")).to_have_text("Actual 1, unanswered")
    assert listed(tab) == ["#1"]


def test_multilabel(show):
    cm = cmdl.MultilabelConfusionMatrix.from_predictions(
        RIGHT, LOGITS, list("abc"), from_logits=True, keep_predictions=True
    )
    tab = show(cm.page())
    assert cell_texts(tab) == spelled(np.column_stack([cm.tp, cm.fn, cm.fp, cm.tn]))
    click_cell(tab, 1, 1, shape=(3, 4))
    expect(tab.locator("#samples-title")).to_have_text("b: false negative")
    assert listed(tab) == [f"#{index}" for index in cm.mistakes(true="b").index]


def test_slices(show):
    site = np.array(["north", "south", "west"])[np.arange(300) % 3]
    logits = np.where((site == "west")[:, None], -LOGITS, LOGITS)
    tab = show(matrix_of(logits, slices={"site": site}).page())
    expect(tab.locator(".findings li").first).to_contain_text("west is worse")
    worst = table_rows(tab, ".forest")[0]
    is_right = logits.argmax(1) == TRUTH
    assert "west" in worst[0] and worst[2] == f"{is_right[site == 'west'].mean():.3f}"
    assert tab.locator(".forest .whisker").count() == 3

    tab.select_option("#slice", label="site = south")
    assert cell_texts(tab) == spelled(oracle(TRUTH[1::3], PREDICTED[1::3], 3))
    click_cell(tab, 0, 1)
    members = np.flatnonzero((site == "south") & (TRUTH == 0) & (PREDICTED == 1))
    assert set(listed(tab)) == {f"#{index}" for index in members}


def test_segmentation_lists_whole_images_and_the_worst(show):
    masks = np.zeros((4, 10, 10), int)
    masks[:, :5] = 1
    predicted = masks.copy()
    predicted[2, :4] = predicted[0, 0] = 0
    cm = cmdl.ConfusionMatrix.from_predictions(
        masks, predicted, 2, per_input=True, ids=list("abcd")
    )
    tab = show(cm.page(inputs=masks))
    expect(tab.locator("h1")).to_contain_text(f"Dice {2 * 150 / 350:.3f} pooled over 4 inputs")
    assert listed(tab, within=".gallery") == ["c", "a"]
    click_cell(tab, 1, 0)
    assert listed(tab) == ["c", "a"]
    assert listed(tab, "caption") == ["40", "10"]


def test_entities(show):
    truth = [["B-PER", "I-PER", "O"], ["B-ORG", "O", "O"], ["B-PER", "O", "O"]]
    predicted = [["B-PER", "O", "O"], ["B-PER", "O", "O"], ["B-PER", "O", "O"]]
    tags = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG"]
    cm = cmdl.ConfusionMatrix(tags, scheme="IOB2", keep_predictions=True)
    cm.update(truth, predicted)
    tab = show(cm.page(inputs=["first", "second", "third"]))
    expect(tab.locator("h1")).to_contain_text("Entity F1 0.333 on 3 entities")
    outcomes = {name: counts for name, *counts in table_rows(tab, "section > .document")}
    assert outcomes == {"PER": ["1", "0", "1", "0", "0"], "ORG": ["0", "1", "0", "0", "0"]}
    assert {row[0] for row in table_rows(tab, "#class-table")} == {"PER", "ORG"}
    click_cell(tab, cm.classes.index("ORG"), cm.classes.index("PER"))
    assert listed(tab, "text") == ["second"]


@pytest.mark.parametrize("counts", [np.zeros((3, 3), int), [[3]], np.diag([3, 2, 1])])
def test_matrices_without_errors(show, counts):
    tab = show(cmdl.ConfusionMatrix.from_counts(counts).page())
    assert cell_texts(tab) == spelled(counts)
    expect(tab.locator("#errors")).to_contain_text("There are none.")


def test_in_a_notebook_whose_output_starts_hidden(show):
    tab = show(Page(f"<div hidden>{run_of(LOGITS).page()._repr_html_()}</div>"))
    tab.locator("div").evaluate("output => output.removeAttribute('hidden')")
    frame = tab.frame_locator("iframe")
    frame.locator(".target").click(position={"x": 5, "y": 5})
    expect(frame.locator("#samples-title")).to_have_text("Actual 0, predicted 0")
