"""What a page holds: the right input beside each sample, and no more than its budget."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import cmdl
from cmdl.rendering.page import budget, ordering
from cmdl.rendering.page.slices import slice_sections
from tests.helpers import oracle
from tests.rendering.page.reading import LOGITS, TEXTS, TRUTH, matrix_of, run_of, views_of

KEPT = {"keep_predictions": True}


def shown_beside(view, frame):
    """Each listed sample's name, and the text that the page shows beside it."""
    samples = frame["samples"]
    texts = [view["inputs"].get(str(key), {}).get("text") for key in samples["inputs"]]
    return dict(zip(list(samples["names"]), texts, strict=True))


def shuffled(cm):
    inputs = replace(cm.result.inputs, is_shuffled=True)
    return cmdl.ConfusionMatrix.holding(replace(cm.result, inputs=inputs))


@pytest.mark.parametrize("ids", [np.arange(300), np.array([f"id {n}" for n in range(300)])])
def test_inputs_follow_the_ids_through_sides_and_epochs(ids):
    order = np.random.default_rng(0).permutation(300)
    in_order = matrix_of(LOGITS, ids=ids)
    mixed = cmdl.ConfusionMatrix.from_predictions(
        TRUTH[order], -LOGITS[order], 3, ids=ids[order], **KEPT
    )
    run = cmdl.Run()
    run.record("val", mixed)
    run.record("val", in_order)
    (view,) = views_of(cmdl.compare(run, mixed).page(inputs=TEXTS))
    expected = dict(zip(map(str, ids), TEXTS, strict=True))
    frames = [frame for side in view["sides"] for frame in side["frames"]]
    assert [shown_beside(view, frame) for frame in frames] == [expected] * 3
    for changes in view["lists"]:
        assert shown_beside(view, {"samples": changes}).items() <= expected.items()


def test_shuffled_samples_get_no_inputs_and_the_reason(show):
    page = shuffled(matrix_of(LOGITS)).page(inputs=TEXTS)
    assert "text 1" not in page.html
    expect(show(page).locator("#samples")).to_contain_text("may have been shuffled")


@pytest.mark.parametrize(
    "other",
    [
        lambda: shuffled(matrix_of(LOGITS)),
        lambda: cmdl.ConfusionMatrix.from_predictions(TRUTH[::-1], LOGITS, 3, **KEPT),
    ],
)
def test_an_epoch_in_an_unknown_order_borrows_no_inputs(other):
    run = cmdl.Run()
    run.record("val", other())
    run.record("val", matrix_of(LOGITS))
    (view,) = views_of(run.page(inputs=TEXTS))
    judged, earlier = view["sides"][0]["frames"]
    assert shown_beside(view, judged) == dict(enumerate(TEXTS))
    assert set(shown_beside(view, earlier).values()) == {None}


def test_inputs_for_each_split():
    run = run_of(LOGITS)
    run.record("test", matrix_of(LOGITS))
    views = views_of(run.page(inputs={"val": TEXTS, "test": TEXTS[::-1]}))
    assert [view["inputs"]["0"]["text"] for view in views] == ["text 0", "text 299"]


def test_an_input_for_each_token():
    cm = cmdl.ConfusionMatrix(3, **KEPT)
    cm.update(TRUTH.reshape(30, 10), LOGITS.reshape(30, 10, 3))
    (view,) = views_of(cm.page(inputs=TEXTS))
    assert shown_beside(view, view["sides"][0]["frames"][0]) == dict(enumerate(TEXTS))


def test_inputs_of_another_length_are_refused():
    with pytest.raises(cmdl.CmdlError, match="299 inputs"):
        matrix_of(LOGITS).page(inputs=TEXTS[1:])


class Photographs:
    def __len__(self):
        return 50_000

    def __getitem__(self, index):
        return np.random.default_rng(index).integers(256, size=(64, 64, 3), dtype=np.uint8)


def test_pictures_go_to_the_opening_view_and_the_rest_are_owned_up_to(show):
    rng = np.random.default_rng(0)
    truth = np.arange(50_000) % 1000
    near = (truth + rng.geometric(0.3, 50_000)) % 1000
    predicted = np.where(rng.random(50_000) < 0.3, near, truth)
    page = cmdl.ConfusionMatrix.from_predictions(truth, predicted, **KEPT).page(
        inputs=Photographs()
    )
    assert len(page.html) < 8e6

    (view,) = views_of(page)
    samples = view["sides"][0]["frames"][0]["samples"]
    opening = view["ranked"][: budget.OPENING_CLASSES]
    is_in_view = np.isin(np.divmod(samples["cells"], 1002), opening).all(axis=0)
    assert is_in_view.sum() == np.count_nonzero(oracle(truth, predicted, 1000)[opening][:, opening])
    firsts = samples["inputs"][samples["starts"][:-1]]
    assert all(str(key) in view["inputs"] for key in firsts[is_in_view])

    tab = show(page)
    tab.fill("#search", str(view["ranked"][-1]))
    tab.locator("#errors button").last.click()
    expect(tab.locator("#samples")).to_contain_text("come without their input")


def test_one_long_id_costs_only_its_own_length():
    truth = np.arange(50_000) % 1000
    ids = ["x" * 10_000, *map(str, range(1, 50_000))]
    cm = cmdl.ConfusionMatrix.from_predictions(truth, np.roll(truth, 1), ids=ids, **KEPT)
    matrix_of(LOGITS).page()  # imports are not what is measured
    tracemalloc.start()
    page = cm.page()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 60e6 and len(page.html) < 1.5e6


def test_too_many_classes_keep_the_most_confused_with_exact_rates(show):
    size = budget.CLASSES + 1000
    truth = np.r_[np.arange(size), np.arange(size), [size - 1] * 6]
    predicted = np.r_[np.arange(size), (np.arange(size) + 7) % size, [3] * 6]
    tab = show(cmdl.ConfusionMatrix.from_predictions(truth, predicted, size).page())
    expect(tab.locator("#samples-title")).to_have_text(f"Actual {size - 1}, predicted 3")
    expect(tab.locator(".readout")).to_have_text("6 samples, 75% of the true class")
    expect(tab.locator("#classes-note")).to_contain_text("leaves out 1,000 classes")


def test_many_epochs_are_thinned_and_the_page_says_so():
    run = cmdl.Run()
    for epoch in range(budget.EPOCHS + 50):
        run.record("val", cmdl.ConfusionMatrix.from_counts([[epoch, 1], [1, 1]]))
    (view,) = views_of(run.page(epoch=2))
    side = view["sides"][0]
    assert [side["frames"][frame]["support"][0] - 1 for frame in side["stops"]] == view["stops"]
    assert view["stops"][view["judged"]] == 2 and len(view["stops"]) <= budget.EPOCHS + 1
    assert "of 250 epochs" in view["historyNote"]
    assert len(view["charts"][0]["lines"][0]["epochs"]) == 250


def test_epochs_with_other_classes():
    run = cmdl.Run()
    for names in "bz", "cb", "abc":
        run.record("val", cmdl.ConfusionMatrix.from_predictions(list(names), list(names)))
    page = run.page()
    (view,) = views_of(page)
    assert view["sides"][0]["frames"][1]["support"].tolist() == [0, 1, 1]
    assert "leaves out 1 epoch with other classes" in page.html


def test_confused_classes_end_up_side_by_side():
    pairs = np.array([(0, 5), (2, 6), (5, 6), (1, 3)])
    places = np.argsort(ordering.side_by_side(7, pairs))
    assert abs(places[pairs[:, 0]] - places[pairs[:, 1]]).tolist() == [1, 1, 1, 1]
    assert ordering.most_confused_first(7, pairs).tolist() == [0, 5, 2, 6, 1, 3, 4]


def test_the_same_ids_on_other_data_borrow_no_inputs():
    ids = [f"id {n}" for n in range(300)]
    other = cmdl.ConfusionMatrix.from_predictions(TRUTH[::-1], LOGITS, 3, ids=ids, **KEPT)
    (view,) = views_of(cmdl.compare(matrix_of(LOGITS, ids=ids), other).page(inputs=TEXTS))
    first, second = (shown_beside(view, side["frames"][0]) for side in view["sides"])
    assert first == dict(zip(ids, TEXTS, strict=True))
    assert set(second.values()) == {None}


@pytest.mark.parametrize(("order", "is_shown"), [(1, True), (-1, False)])
def test_images_of_another_epoch_are_checked_by_their_truth(order, is_shown):
    masks = TRUTH.reshape(30, 10)
    run = cmdl.Run()
    for truth in masks[::order], masks:
        run.record("val", cmdl.ConfusionMatrix.from_predictions(truth, masks, 3, per_input=True))
    (view,) = views_of(run.page(inputs=TEXTS[:30]))
    earlier = shown_beside(view, view["sides"][0]["frames"][1])
    assert earlier == {row: TEXTS[row] if is_shown else None for row in range(30)}


def test_slice_findings_allow_for_the_number_of_columns():
    rows = np.arange(1200)
    truth, is_south = rows % 3, rows < 600
    is_wrong = (rows < 84) | (rows >= 1143)
    predicted = np.where(is_wrong, (truth + 1) % 3, truth)

    def has_finding(**other_columns):
        slices = {"site": np.where(is_south, "south", "north"), **other_columns}
        cm = cmdl.ConfusionMatrix.from_predictions(truth, predicted, slices=slices)
        return bool(slice_sections(cm.result, "accuracy")[1])

    assert has_finding()
    assert not has_finding(**{f"remainder_{step}": rows % step for step in (2, 4, 5, 7)})
