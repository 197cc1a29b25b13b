"""Phones and laptops, both themes, and names of any kind."""

import numpy as np
import pytest
from playwright.sync_api import expect

import cmdl
from tests.helpers import classified
from tests.rendering.page.reading import (
    LOGITS,
    centre_of,
    click_cell,
    heatmap,
    row_labels,
    run_of,
    table_rows,
)

MARKUP = [
    "</script><script>window.hacked=1</script><!--",
    '<img src=x onerror="window.hacked=1">',
    "{{7*7}} $x$ &amp;",
]
LONG_NAMES = [f"a name that is long enough to wrap on a phone, number {n}" for n in range(10)]


@pytest.fixture(scope="module")
def comparison_page():
    truth, logits = classified(2000, 10)
    options = {"from_logits": True, "keep_predictions": True, "curves": True}
    runs = cmdl.Run(), cmdl.Run()
    for lead, run in enumerate(runs):
        for epoch in range(2):
            scores = logits + (lead + epoch) * np.eye(10)[truth] / 4
            cm = cmdl.ConfusionMatrix.from_predictions(truth, scores, LONG_NAMES, **options)
            run.record("val", cm)
    return cmdl.compare(*runs).page(inputs=np.zeros((2000, 4, 4)))


def title_of(row, column):
    return f"Actual {LONG_NAMES[row]}, predicted {LONG_NAMES[column]}"


def width_of_page(tab):
    return tab.evaluate("document.documentElement.scrollWidth")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_tap_selects_its_cell_and_moves_nothing(show, comparison_page, theme):
    tab = show(comparison_page, phone=True, theme=theme)
    assert width_of_page(tab) == 390
    heatmap(tab).evaluate("figure => figure.scrollIntoView()")
    box = heatmap(tab).locator(".target").bounding_box()
    for row, column in (0, 9), (4, 4), (7, 2):
        tab.touchscreen.tap(*centre_of(tab, row, column))
        expect(tab.locator("#samples-title")).to_have_text(title_of(row, column))
        expect(tab.locator("#samples img").first).to_be_in_viewport()
        assert heatmap(tab).locator(".target").bounding_box() == box
    tab.get_by_role("button", name="Close").tap()
    expect(tab.locator("#inspector")).to_be_hidden()


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_on_a_laptop_the_samples_are_beside_every_heatmap(show, comparison_page, theme):
    tab = show(comparison_page, theme=theme)
    assert width_of_page(tab) <= 1280
    expect(heatmap(tab).locator(".target")).to_be_in_viewport()
    for panel in range(3):
        click_cell(tab, panel, 5, panel)
        expect(tab.locator("#samples-title")).to_have_text(title_of(panel, 5))
        expect(tab.locator("#samples img").first).to_be_in_viewport()

    tab.mouse.move(*centre_of(tab, 0, 1, panel=2))
    expect(tab.locator("#tooltip")).to_contain_text(title_of(0, 1))
    tab.keyboard.press("ArrowRight")
    expect(tab.locator("#tooltip")).to_be_hidden()

    paper = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (paper == "rgb(255, 255, 255)") == (theme == "light")


@pytest.mark.parametrize("phone", [False, True])
def test_shortened_names_stay_distinct_and_whole(show, phone):
    family = "👨‍👩‍👧‍👦"
    stem = "the same long beginning of a name"
    names = [f"{stem} {a} {stem} {b} {stem}" for a in "12" for b in "12"]
    names += [f"{stem} left", f"{stem} right", family * 30]
    tab = show(cmdl.ConfusionMatrix.from_counts(np.ones((7, 7), int), names).page(), phone=phone)
    labels = row_labels(tab)
    assert len(set(labels)) == 7
    assert labels[4].endswith("left") and labels[5].endswith("right")
    assert labels[6].replace(family, "") == "…"


def test_users_text_stays_text(show):
    runs = [
        run_of(LOGITS, LOGITS, classes=MARKUP, ids=MARKUP * 100, slices={MARKUP[0]: MARKUP * 100})
        for _ in range(2)
    ]
    pages = runs[0].page(inputs=MARKUP * 100), cmdl.compare(*runs, names=MARKUP[:2]).page()
    for page in pages:
        tab = show(page)
        click_cell(tab, 0, 1)
        expect(tab.locator("#samples-title")).to_have_text(
            f"Actual {MARKUP[0]}, predicted {MARKUP[1]}"
        )
        assert [row[0] for row in table_rows(tab, "#class-table")] == MARKUP
        assert tab.evaluate("window.hacked") is None
        assert tab.locator("img[src=x]").count() == 0


def test_search_among_a_thousand_numbered_classes(show):
    truth = np.arange(20_000) % 1000
    predicted = np.where(np.arange(20_000) % 7, truth, (truth * 31 + 5) % 1000)
    predicted[truth == 7] = 900
    tab = show(cmdl.ConfusionMatrix.from_predictions(truth, predicted, 1000).page())
    labels = row_labels(tab)
    assert (len(labels), abs(labels.index("7") - labels.index("900"))) == (20, 1)
    expect(tab.locator("#grid-note")).to_have_text("Showing the 20 most confused of 1,000 classes.")

    tab.fill("#search", "7")
    assert {"7", "900"} <= set(row_labels(tab)) and len(row_labels(tab)) <= 20
    assert [row[0] for row in table_rows(tab, "#class-table")] == ["7"]
    tab.fill("#search", "no such")
    expect(tab.locator("#grid-note")).to_have_text("No class matches the search.")

    tab.select_option("#zoom", label="all 1,000")
    tab.select_option("#order", "given")
    tab.locator("#errors button").first.click()
    expect(tab.locator("#samples-title")).to_have_text("Actual 7, predicted 900")
