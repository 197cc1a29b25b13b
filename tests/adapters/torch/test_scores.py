"""Scores in place of torchmetrics' own."""

import copy
import pickle

import matplotlib.pyplot as plt
import pytest
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torchmetrics import Accuracy, F1Score, MetricCollection, MetricTracker

import cmdl
from cmdl.torch import ConfusionMatrixMetric
from tests.adapters.torch.test_metric import EXPECTED, LOGITS, TRUTH, updated

BATCHES = list(zip(LOGITS.split(20), TRUTH.split(20), strict=True))
NAMES = {"acc": "accuracy", "f1": "macro_f1"}


def theirs():
    f1 = F1Score("multiclass", num_classes=3, average="macro")
    return MetricCollection({"acc": Accuracy("multiclass", num_classes=3), "f1": f1})


def by_hand(metric):
    return MetricCollection({key: metric.score(name) for key, name in NAMES.items()})


@pytest.mark.parametrize("make", [lambda metric: metric.scores(NAMES), by_hand])
def test_a_collection_behaves_as_torchmetrics_own(make):
    metric = ConfusionMatrixMetric(3)
    ours, reference = make(metric), theirs()
    for _ in range(2):
        for batch in BATCHES:
            torch.testing.assert_close(ours(*batch), reference(*batch))
        ours.update(*BATCHES[-1])
        reference.update(*BATCHES[-1])
        torch.testing.assert_close(ours.compute(), reference.compute())
        assert metric.matrix().total == 80
        ours.reset()
        reference.reset()
        assert metric.matrix().total == 0


@pytest.mark.parametrize("key", ["a", "z"], ids=["matrix first", "matrix last"])
def test_the_matrix_can_be_a_member_beside_its_scores(key):
    metric = ConfusionMatrixMetric(3)
    collection = MetricCollection({key: metric, "f1": metric.score("macro_f1")})
    collection.update(LOGITS, TRUTH)
    results = collection(LOGITS, TRUTH)
    assert torch.equal(results[key], EXPECTED)
    assert results["f1"] == pytest.approx(theirs()(LOGITS, TRUTH)["f1"])
    assert torch.equal(collection.compute()[key], 2 * EXPECTED)


def test_members_are_named_after_their_scores():
    metric = ConfusionMatrixMetric(["cat", "dog", "fox"])
    listed = MetricCollection([metric.score("mcc"), metric.score("recall[cat]")])
    assert set(listed(LOGITS, TRUTH)) == {"mcc", "recall_cat"}
    assert list(metric.scores("mcc", prefix="val_").compute()) == ["val_mcc"]
    assert "macro_f1" in metric.scores().compute()
    with pytest.raises(cmdl.CmdlError, match="no score"):
        metric.scores(["macro_f"])


@pytest.mark.parametrize("clone", [MetricCollection.clone, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_clone_has_one_count_of_its_own(clone):
    original = ConfusionMatrixMetric(3).scores(NAMES)
    other = clone(original)
    other.update(LOGITS, TRUTH)
    assert [score.update_count for score in (*original.values(), *other.values())] == [0, 0, 1, 1]


def test_scores_that_are_used_one_by_one():
    metric = ConfusionMatrixMetric(3)
    accuracy, f1 = map(metric.score, NAMES.values())
    expected = theirs()(LOGITS, TRUTH)
    for _ in range(2):
        for logits, truth in BATCHES:
            accuracy(logits.softmax(1), truth.int())
            f1(logits.softmax(1), truth.int())
        assert metric.matrix().total == 60
        for key, score in zip(NAMES, (accuracy, f1), strict=True):
            assert score.compute() == pytest.approx(expected[key])
            score.reset()


def test_different_batches_for_different_scores_all_count():
    metric = ConfusionMatrixMetric(3)
    for score, batch in zip(["accuracy", "mcc", "kappa"], BATCHES, strict=True):
        metric.score(score).update(*batch)
    assert torch.equal(metric.compute(), EXPECTED)


def test_a_bad_label_raises_in_a_step():
    with pytest.raises(cmdl.CmdlError, match="out of range"):
        ConfusionMatrixMetric(3).scores()(LOGITS, TRUTH + 1)


def test_a_compiled_step_returns_its_scores():
    torch.compiler.reset()
    metric = ConfusionMatrixMetric(3)
    accuracy, f1 = map(metric.score, NAMES.values())

    @torch.compile(fullgraph=True, backend="aot_eager")
    def step(logits, truth):
        return {"acc": accuracy(logits, truth), "f1": f1(logits, truth)}

    for batch in BATCHES:
        torch.testing.assert_close(step(*batch), theirs()(*batch))
    assert torch.equal(metric.compute(), EXPECTED)


def test_a_tracker_knows_which_way_is_better():
    tracker = MetricTracker(ConfusionMatrixMetric(3).score("error_rate"), maximize=None)
    for preds in LOGITS, TRUTH, LOGITS:
        tracker.increment()
        tracker.update(preds, TRUTH)
    assert tracker.best_metric(return_step=True) == (0, 1)


def test_plot_keeps_torchmetrics_contract():
    metric = updated()
    tags = ConfusionMatrixMetric(3, multilabel=True, from_logits=True)
    score = copy.deepcopy(metric).score("accuracy")
    plots = [
        metric.plot(),
        metric.plot(metric(LOGITS, TRUTH), normalize="row"),
        tags.plot(tags(LOGITS, torch.eye(3)[TRUTH])),
        score.plot([score(*batch) for batch in BATCHES]),
        *MetricCollection({"matrix": metric, "acc": score}).plot(),
    ]
    for figure, axes in plots:
        assert isinstance(figure, Figure)
        assert isinstance(axes, Axes)
    figure, axes = plt.subplots()
    assert metric.plot(ax=axes) == (figure, axes)
    plt.close("all")
