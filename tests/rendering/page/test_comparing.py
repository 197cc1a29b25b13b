"""The page of a comparison or a ranking."""

import numpy as np
import pytest
from playwright.sync_api import expect

import cmdl
from tests.rendering.page.reading import (
    LOGITS,
    RIGHT,
    TEXTS,
    TRUTH,
    cell_texts,
    click_cell,
    colour_of,
    heatmap,
    listed,
    matrix_of,
    run_of,
    run_of_counts,
    spelled,
    table_rows,
)


def test_two_runs(show):
    names = ["resnet18", "resnet50"]
    first, second = matrix_of(LOGITS), matrix_of(LOGITS + RIGHT)
    comparison = cmdl.compare(first, second, names=names)
    tab = show(comparison.page(inputs=TEXTS))
    expect(tab.locator("h1")).to_have_text(comparison.verdict)
    changes = [int(text.replace("−", "-")) for text in cell_texts(tab, 2)]
    assert changes == [change for change in (second.counts - first.counts).flat if change]

    click_cell(tab, 0, 0, panel=2)
    readouts = tab.locator(".readout").all_text_contents()
    assert readouts[0].startswith(f"resnet50: {second.counts[0, 0]} samples")
    assert readouts[1].startswith(f"resnet18: {first.counts[0, 0]} samples")
    assert tab.locator("#class-table thead tr").last.inner_text().split()[1:4] == [*names, "change"]

    tab.get_by_role("button", name="Fixed by resnet50").click()
    assert listed(tab, "text") == [TEXTS[index] for index in comparison.fixed.index]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_sides_share_their_colour_scale(show, theme):
    runs = run_of_counts([[90, 5], [8, 90]]), run_of_counts([[90, 5], [2, 96]])
    tab = show(cmdl.compare(*runs).page(), theme=theme)
    assert colour_of(tab, 0, 1, panel=0) == colour_of(tab, 0, 1, panel=1)

    def distance_from_paper(colour):
        return abs(sum(colour) - (765 if theme == "light" else 0))

    eight, five = colour_of(tab, 1, 0, panel=0), colour_of(tab, 0, 1, panel=1)
    assert distance_from_paper(eight) > distance_from_paper(five) + 50


def test_seeds_are_averaged_and_the_slider_keeps_their_total(show):
    def seed(epochs, errors):
        return run_of_counts(*([[90 + e, 10 - e], [errors, 100 - errors]] for e in range(epochs)))

    tab = show(cmdl.compare([seed(1, 2), seed(3, 5)], [seed(2, 9), seed(2, 7)]).page())
    judged = cell_texts(tab)
    assert judged == ["91", "9", "3.5", "96.5"]
    expect(heatmap(tab).locator(".note")).to_have_text("mean of 2 seeds, epochs 0, 2")
    for epoch in range(3):
        tab.locator("#epoch").fill(str(epoch))
        assert sum(map(float, cell_texts(tab))) == 200
    assert cell_texts(tab) == judged


def test_best_epochs_have_a_position_of_their_own(show):
    good, poor = [[9, 1], [1, 9]], [[6, 4], [4, 6]]
    comparison = cmdl.compare(run_of_counts(good, poor), run_of_counts(poor, good), epoch="best")
    tab = show(comparison.page())
    tab.locator("#epoch").fill("1")
    assert [cell_texts(tab, panel) for panel in (0, 1)] == [spelled(poor), spelled(good)]
    tab.locator("#epoch").press("End")
    expect(tab.locator("#epoch-number")).to_have_text("as judged")
    assert [cell_texts(tab, panel) for panel in (0, 1)] == [spelled(good)] * 2


def test_folds_are_pooled(show):
    def folds(logits):
        options = {"classes": 3, "from_logits": True, "keep_predictions": True}
        return [
            cmdl.ConfusionMatrix.from_predictions(TRUTH[rows], logits[rows], ids=rows, **options)
            for rows in np.random.default_rng(0).permutation(300).reshape(3, -1)
        ]

    tab = show(cmdl.compare(folds(LOGITS), folds(LOGITS + RIGHT)).page(inputs=TEXTS))
    whole = matrix_of(LOGITS)
    expect(heatmap(tab).locator(".note")).to_have_text("3 folds pooled")
    assert cell_texts(tab) == spelled(whole.counts)
    click_cell(tab, 0, 1)
    expected = [TEXTS[index] for index in whole.mistakes(0, 1).index]
    assert listed(tab, "text", ".side:first-child") == expected


def test_three_recipes_all_get_a_table_and_charts(show):
    recipes = [
        [run_of(-LOGITS, LOGITS + (lead + seed / 10) * RIGHT) for seed in range(2)]
        for lead in (2, 1.9, -1)
    ]
    comparison = cmdl.compare(*recipes, names=["first", "second", "third"])
    tab = show(comparison.page())
    gap = comparison.entries[2].behind
    assert gap > 0.18 and f"{gap:.4f}" in table_rows(tab, "header .forest")[2]
    assert tab.locator(".heatmap h3").all_text_contents() == ["first", "second", "third"]
    expect(tab.locator("#class-table thead")).to_contain_text("third")
    expect(tab.get_by_text("Main errors of third")).to_be_visible()
    expect(tab.locator(".gallery h2")).to_contain_text("Wrong in every run")


def test_a_ranking_shows_settings_and_any_two_recipes(show):
    runs = [
        run_of(LOGITS + (rate + seed / 10) * RIGHT, params={"lr": rate, "seed": seed})
        for rate in (0.0, 0.5, 1.0, 2.0, -1.0)
        for seed in range(2)
    ]
    ranking = cmdl.rank(runs)
    tab = show(ranking.page())
    expect(tab.locator("h1")).to_have_text(ranking.verdict)
    assert [float(row[1]) for row in table_rows(tab, "header .forest")] == [2, 1, 0.5, 0, -1]

    tab.select_option("#second-side", index=4)
    mean = (runs[8]["val"][0].counts + runs[9]["val"][0].counts) / 2
    assert list(map(float, cell_texts(tab, 1))) == mean.ravel().tolist()


def test_splits_and_slices(show):
    site = np.where(np.arange(300) < 60, "rural", "urban")
    runs = cmdl.Run(), cmdl.Run()
    leads = np.where(site == "rural", -3, 3)[:, None]
    for run, logits in zip(runs, [LOGITS, LOGITS + leads * RIGHT], strict=True):
        run.record("val", matrix_of(logits, slices={"site": site}))
        run.record("test", matrix_of(-logits))
    tab = show(cmdl.compare(*runs).page())
    rural = table_rows(tab, ".forest")[0]
    assert (rural[0], rural[-1]) == ("rural", "B is worse")

    tab.select_option("#split", label="test")
    expect(tab.locator("h1:visible")).to_have_text(cmdl.compare(*runs, split="test").verdict)


def test_a_long_list_says_how_much_is_left_out(show):
    truth = np.arange(3000) % 2
    wrong, right = (
        cmdl.ConfusionMatrix.from_predictions(truth, predicted, keep_predictions=True)
        for predicted in (1 - truth, truth)
    )
    tab = show(cmdl.compare(wrong, right).page())
    expect(tab.locator("#samples")).to_contain_text("Listing 200 of 1,500 samples")
    tab.get_by_role("button", name="Fixed by B (3,000)").click()
    expect(tab.locator("#samples")).to_contain_text("first 1,000 of 3,000")
    assert len(listed(tab)) == 1000
