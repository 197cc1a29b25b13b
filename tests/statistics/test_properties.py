"""Tiny and lopsided test sets, on which every answer must be sane or a `CmdlError`."""

import contextlib

import numpy as np
import pytest

import cmdl
from cmdl.statistics import claims, intervals, registry
from cmdl.statistics.subgroups import score_slices

pytestmark = pytest.mark.filterwarnings("error", "ignore::cmdl.CmdlWarning")


def random_matrix(seed):
    rng = np.random.default_rng(seed)

    def sometimes(chance=0.3):
        return rng.random() < chance

    is_multilabel = sometimes()
    classes = rng.integers(1 if is_multilabel else 2, 5)
    inputs = rng.choice([1, 2, 5, 8, 30])
    shape = (inputs, 6) if sometimes() else (inputs,)
    shares = rng.dirichlet(np.full(classes, 0.4))
    if is_multilabel:
        truth = rows = rng.random((*shape, classes)) < shares
    else:
        truth = rng.choice(classes, shape, p=shares)
        rows = np.eye(classes)[truth]
    logits = rng.normal(size=rows.shape) + rng.choice([-20, 0, 2, 20]) * (rows - 0.5)
    if sometimes(0.2):
        logits[rng.random(shape) < 0.3] = np.nan

    options = {name: sometimes(0.5) for name in ("curves", "keep_predictions", "per_input")}
    answers = 2 if is_multilabel else classes
    options["costs"] = rng.integers(-1, 3, (answers, answers))
    if sometimes():
        options["background"] = 0
    if not is_multilabel:
        options |= {"top_k": 2, "ignore_index": 1 if sometimes(0.15) else None}
    kind = cmdl.MultilabelConfusionMatrix if is_multilabel else cmdl.ConfusionMatrix
    cm = kind(classes, from_logits=True, class_axis=-1, **options)
    weights = rng.lognormal(0, 3, inputs) * (rng.random(inputs) < 0.9) if sometimes() else None
    clusters = rng.integers(12, size=inputs) if sometimes() else None
    cm.update(truth, logits, weights, clusters=clusters, slices={"site": np.arange(inputs) % 3})
    return cm


@pytest.mark.parametrize("seed", range(80))
def test_every_answer_is_sane(seed):
    cm = random_matrix(seed)
    spec = cm.result.spec
    names = [*registry.score_names(spec), "worst_macro_f1[site]", "worst_error_rate[site]"]
    for name, (low, high) in intervals.available(cm.result, names).items():
        value = cm.score(name)
        lowest, highest = registry.find_score(spec, name).bounds
        if not np.isnan([value, low, high]).any():
            assert lowest - 1e-9 <= low <= value + 1e-9, name
            assert value - 1e-9 <= high <= highest + 1e-9, name
            assert low < high or lowest == highest, name

    for rate in registry.rate_names(spec):
        assert sorted(claims.weakness_order(cm.result, rate)) == list(range(spec.size))
        claims.weakest_class(cm.result, rate)
        with contextlib.suppress(cmdl.CmdlError):
            low, high = cm.class_intervals(rate)
            assert not (low >= high).any(), rate

    baseline = claims.against_baseline(cm.result)
    if baseline is not None and baseline.beats:
        assert (baseline.value > baseline.baseline) == (baseline.score == "accuracy")
    if cm.total:
        sites = score_slices(cm.result, ["site"])
        assert sites.totals.sum() == pytest.approx(cm.total)
        assert all(0 <= finding.p_value < 0.05 for finding in sites.findings)
