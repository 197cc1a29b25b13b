"""The page in a real browser. Set CHROMIUM to its path if it is not on PATH."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import cmdl
from cmdl.rendering.page import ordering
from tests.helpers import classified

HOSTILE = [
    "</script><script>window.hacked=1</script>",
    '<img src=x onerror="window.hacked=1">',
    "{{7*7}} $x$",
]
TRUTH, LOGITS = classified(300, 3)
IMAGES = np.random.default_rng(0).random((300, 8, 8))


@pytest.fixture(scope="module")
def browser():
    names = os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "Install Chromium, or set CHROMIUM to the path of it or of Chrome."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser):
    tab, problems = browser.new_page(offline=True), []
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on(
        "console",
        lambda message: problems.append(message.text) if message.type == "error" else None,
    )
    tab.on(
        "request",
        lambda r: problems.append(r.url) if not r.url.startswith(("file:", "data:")) else None,
    )

    def open_page(page):
        tab.goto(page.save("page.html").absolute().as_uri())
        return tab

    yield open_page
    tab.close()
    assert not problems


def run_of(*epochs, classes=3, **options):
    run = cmdl.Run()
    for logits in epochs:
        run.record(
            "val",
            cmdl.ConfusionMatrix.from_predictions(
                TRUTH, logits, classes, from_logits=True, keep_predictions=True, **options
            ),
        )
    return run


def point_at(tab, row, column, panel=0):
    position = tab.evaluate(
        """([panel, row, column]) => {
            const map = panels[panel].heatmap;
            return {
                x: map.left + (column + 0.5) * map.cellWidth,
                y: map.top + (row + 0.5) * map.cellHeight,
            };
        }""",
        [panel, row, column],
    )
    tab.locator("canvas").nth(panel).click(position=position)


def shown_rows(tab):
    return tab.evaluate("panels[0].heatmap.grid.rows")


def test_a_cell_lists_its_samples(show):
    run = run_of(-LOGITS, LOGITS, curves=True)
    tab = show(run.page(inputs=IMAGES))
    expect(tab.locator("h1")).to_contain_text(f"Accuracy {run['val'][1].accuracy:.3f}")
    point_at(tab, 2, 1)
    mistakes = run.mistakes(2, 1)
    expect(tab.locator("#readout")).to_contain_text(f"True 2, predicted 1: {len(mistakes)} ")
    listed = tab.locator("#samples img").evaluate_all(
        "all => all.map(each => each.naturalWidth && each.alt)"
    )
    assert listed == [f"Sample #{index}" for index in mistakes.index]

    tab.locator("#epoch").fill("0")
    expect(tab.locator("#samples-note")).to_contain_text(f"of {run['val'][0].counts[2, 1]},")
    tab.select_option("#normalize", "row")
    expect(tab.locator("#heatmaps figcaption")).to_contain_text("%")
    assert tab.locator("main > section > figure img, .charts img").count() == 3


def test_by_keyboard_alone(show):
    run = run_of(LOGITS)
    tab = show(run.page())
    while tab.evaluate("document.activeElement.tagName") != "CANVAS":
        tab.keyboard.press("Tab")
    for key in "ArrowDown", "ArrowRight", "ArrowRight", "Enter":
        tab.keyboard.press(key)
    expect(tab.locator("#samples-title")).to_have_text("True 1, predicted 2")

    tab.get_by_role("button", name="recall").focus()
    for sign in 1, -1:
        tab.keyboard.press("Enter")
        names = tab.locator("#classes tbody th").all_inner_texts()
        assert names == list(map(str, np.argsort(sign * run["val"][0].recall)))


def test_names_ids_and_inputs_stay_text(show):
    run = run_of(LOGITS, LOGITS, classes=HOSTILE, ids=HOSTILE * 100)
    tab = show(cmdl.compare(run, run, names=HOSTILE[:2]).page(inputs=HOSTILE * 100))
    point_at(tab, 0, 1)
    expect(tab.locator("#samples-title")).to_have_text(f"True {HOSTILE[0]}, predicted {HOSTILE[1]}")
    assert tab.locator("#classes tbody th").all_text_contents()[:3] == HOSTILE
    assert tab.evaluate("window.hacked") is None
    assert tab.locator("img[src=x]").count() == 0


def test_a_comparison(show):
    comparison = cmdl.compare(run_of(LOGITS), run_of(LOGITS + np.eye(3)[TRUTH]))
    tab = show(comparison.page(inputs=IMAGES))
    expect(tab.locator("h1")).to_have_text(comparison.verdict)
    point_at(tab, 0, 0, panel=2)
    a, b = (side.pooled.counts[0, 0] for side in comparison.sides)
    assert f"A {a} (" in (readout := tab.inner_text("#readout")) and f"B {b} (" in readout
    tab.get_by_role("button", name="Fixed by B").click()
    expect(tab.locator("#samples li")).to_have_count(len(comparison.fixed))


def test_seeds_and_three_sides(show):
    runs = [run_of(LOGITS * 0, LOGITS + k * np.eye(3)[TRUTH]) for k in (0, 0.1, 1, 1.1)]
    assert show(cmdl.compare(runs[:2], runs[2:]).page()).locator("canvas").count() == 3
    assert show(cmdl.compare(*runs).page()).locator("canvas").count() == 4


def test_a_thousand_classes(show):
    truth = np.arange(20_000) % 1000
    pred = np.where(np.arange(20_000) % 7, truth, (truth * 31 + np.arange(20_000) // 1000) % 1000)
    pred[truth == 17] = 900
    run = cmdl.Run()
    run.record(
        "val",
        cmdl.ConfusionMatrix.from_predictions(
            truth, pred, [f"kind {at}." for at in range(1000)], keep_predictions=True
        ),
    )
    tab = show(run.page())
    assert Path("page.html").stat().st_size < 2e6
    rows = shown_rows(tab)
    assert (len(rows), abs(rows.index(17) - rows.index(900))) == (20, 1)
    tab.fill("#search", "KIND 17.")
    assert {17, 900} <= set(shown_rows(tab))
    expect(tab.locator("#classes tbody tr:visible")).to_have_count(1)
    tab.fill("#search", "no such")
    expect(tab.locator("#readout")).to_contain_text("No class matches")
    tab.fill("#search", "")
    tab.select_option("#zoom", "0")
    assert sorted(shown_rows(tab)) == list(range(1000))


def test_multilabel(show):
    run, tags = cmdl.Run(), np.eye(3)[TRUTH]
    run.record(
        "val",
        cmdl.MultilabelConfusionMatrix.from_predictions(
            tags, LOGITS, list("abc"), from_logits=True, keep_predictions=True
        ),
    )
    tab = show(run.page())
    point_at(tab, 1, 1)
    expect(tab.locator("#samples-title")).to_have_text("b: false negative")
    assert tab.locator("#samples li > :first-child").all_inner_texts() == [
        f"#{i}" for i in run.mistakes(true="b").index
    ]


def test_in_a_notebook(show):
    tab = show(cmdl.rendering.page.Page(run_of(LOGITS).page()._repr_html_()))
    expect(tab.frame_locator("iframe").locator("#samples-title")).to_contain_text("predicted")


def test_confused_classes_end_up_side_by_side():
    order = ordering.side_by_side(7, [(0, 5), (2, 6), (5, 6), (1, 3)])
    assert sorted(order) == list(range(7))
    assert all(
        abs(order.index(a) - order.index(b)) == 1 for a, b in [(0, 5), (2, 6), (5, 6), (1, 3)]
    )


def test_inputs_follow_the_ids(show):
    options = {"classes": 2, "keep_predictions": True}
    a = cmdl.ConfusionMatrix.from_predictions([0, 0, 1], [0, 0, 1], ids=list("uvw"), **options)
    b = cmdl.ConfusionMatrix.from_predictions([1, 0, 0], [0, 0, 0], ids=list("wvu"), **options)
    tab = show(cmdl.compare(a, b).page(inputs=["text u", "text v", "text w"]))
    point_at(tab, 1, 0, panel=1)
    expect(tab.locator("#samples")).to_contain_text("text w")
    tab.get_by_role("button", name="Broken by B").click()
    expect(tab.locator("#samples")).to_contain_text("text w")
