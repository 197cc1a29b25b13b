"""Any mix of options gives a page, and any order of using its controls keeps it whole."""

import numpy as np
import pytest

import cmdl
from tests.helpers import ROOT

# Uses a random visible control, and returns the page's text and the numbers of its drawings.
USE_A_CONTROL = """([which, how]) => {
    const controls = [...document.querySelectorAll("select, input, button, .target")]
        .filter((each) => each.checkVisibility() && !each.disabled);
    const control = controls[Math.floor(which * controls.length)];
    if (control.tagName === "SELECT") control.selectedIndex = Math.floor(how * control.length);
    if (control.type === "search") control.value = ["", "1", "x", "("][Math.floor(how * 4)];
    if (["range", "number"].includes(control.type)) control.value = how * control.max;
    const box = control.getBoundingClientRect();
    const place = { clientX: box.left + how * box.width, clientY: box.top + how * box.height };
    const type = ["SELECT", "INPUT"].includes(control.tagName) ? "input" : "click";
    control.dispatchEvent(new MouseEvent(type, place));
    return [...document.querySelectorAll("main > section")].map((each) => each.innerHTML).join();
}"""


def random_run(rng, kind, options, described):
    size = {"binary": 2, "many": 35}.get(kind, 3)
    shape = (60, 4) if kind == "masks" else (60,)
    truth = np.random.default_rng(0).integers(size, size=shape)
    make = cmdl.ConfusionMatrix
    if kind == "multilabel":
        make, truth = cmdl.MultilabelConfusionMatrix, np.eye(size, dtype=int)[truth]
    run = cmdl.Run()
    for _ in range(rng.integers(1, 4)):
        for split in "train", "val":
            logits = rng.normal(size=(*shape, size))
            cm = make.from_predictions(
                truth, logits, size, from_logits=True, **options, **described
            )
            run.record(split, cm)
    return run


def random_page(rng, kind):
    options = {name: rng.random() < 0.6 for name in ("curves", "keep_predictions")}
    options["per_input"] = kind == "masks" and rng.random() < 0.6
    columns = {
        "slices": {"even": np.arange(60) % 2 == 0, "dose": np.arange(60) % 3 / 2},
        "clusters": np.arange(60) // 2,
        "ids": [f"id {n}" for n in range(60)],
        "sample_weight": rng.random((60, 4) if kind == "masks" else 60),
    }
    described = {name: column for name, column in columns.items() if rng.random() < 0.5}
    sides = [
        [random_run(rng, kind, options, described) for _ in range(rng.integers(1, 3))]
        for _ in range(rng.choice([1, 2, 2, 4]))
    ]
    source = sides[0][0] if len(sides) == 1 else cmdl.compare(*sides)
    return source.page(inputs=rng.random((60, 3, 3)))


def use_at_random(tab, rng):
    for _ in range(25):
        shown = tab.evaluate(USE_A_CONTROL, rng.random(2).tolist())
        assert not [word for word in ("NaN", "undefined<", "Infinity", ">null") if word in shown]


@pytest.mark.parametrize("seed", range(10))
def test_random_options(show, seed):
    rng = np.random.default_rng(seed)
    kind = ["binary", "few", "many", "multilabel", "masks"][seed % 5]
    use_at_random(show(random_page(rng, kind), phone=seed % 4 == 0), rng)


def test_a_run_of_format_1_whose_splits_differ_in_task(show):
    tab = show(cmdl.Run.load(ROOT / "tests/fixtures/format-1").page())
    assert tab.locator("#split option").count() == 2
    use_at_random(tab, np.random.default_rng(0))


def test_sides_that_were_counted_differently(show):
    truth, score = [0, 0, 1, 1], np.array([0.1, 0.6, 0.4, 0.9])
    options = {"from_logits": False, "curves": True, "costs": [[0, 1], [2, 0]]}
    full = cmdl.ConfusionMatrix.from_predictions(truth, score, ["no", "yes"], **options)
    reversed_classes = cmdl.ConfusionMatrix.from_counts([[2, 0], [1, 1]], ["yes", "no"])
    for sides in (full, reversed_classes), (reversed_classes, full):
        use_at_random(show(cmdl.compare(*sides).page()), np.random.default_rng(0))
