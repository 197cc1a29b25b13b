import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

import cmdl
from benchmarks.calibration.populations import Classifier
from benchmarks.calibration.slices import paired_t, patients_at_all_sites
from cmdl.statistics.subgroups import score_slices
from tests.helpers import classified, oracle

RNG = np.random.default_rng(1)
TRUTH, LOGITS = classified(900, 2)
PREDICTED = LOGITS.argmax(1)
PEOPLE = pd.DataFrame(
    {"site": RNG.choice(["south", "north", "east"], 900), "sex": RNG.integers(2, size=900)}
)
ORACLES = {
    "accuracy": metrics.accuracy_score,
    "recall": metrics.recall_score,
    "precision": metrics.precision_score,
    "false_positive_rate": false_positive_rate,
    "mcc": metrics.matthews_corrcoef,
}


def counted(batch=900, **options):
    cm = cmdl.ConfusionMatrix(2, **options)
    for start in range(0, 900, batch):
        rows = slice(start, start + batch)
        cm.update(TRUTH[rows], LOGITS[rows], slices=PEOPLE[rows])
    return cm


def findings(cm):
    scored = score_slices(cm.result, ["site"])
    return [(scored.values[each.position], each.score) for each in scored.findings]


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("columns", [["site"], ["sex", "site"]])
def test_scores_and_gaps_equal_fairlearns(columns, keep):
    cm = counted(batch=128, keep_predictions=keep)
    theirs = MetricFrame(
        metrics=ORACLES, y_true=TRUTH, y_pred=PREDICTED, sensitive_features=PEOPLE[columns]
    )
    ours = cm.by(*columns).to_frame(list(ORACLES))
    assert list(cm.by(*columns)) == list(theirs.by_group.index)
    np.testing.assert_allclose(ours[list(ORACLES)], theirs.by_group)

    gaps = score_slices(cm.result, columns, list(ORACLES)).gaps
    assert {gap.score: gap.size for gap in gaps} == pytest.approx(theirs.difference().to_dict())
    assert [gap.size for gap in gaps] == sorted((gap.size for gap in gaps), reverse=True)
    crossed = ",".join(columns)
    assert cm.score(f"worst_recall[{crossed}]") == pytest.approx(theirs.group_min()["recall"])
    highest = theirs.group_max()["false_positive_rate"]
    assert cm.score(f"worst_fpr[{crossed}]") == pytest.approx(highest)


def test_slices_are_a_mapping_of_matrices():
    cm = counted()
    sites = cm.by("site")
    north = (PEOPLE.site == "north").to_numpy()
    assert (list(sites), len(sites), "west" in sites) == (["east", "north", "south"], 3, False)
    assert np.array_equal(sites["north"].counts, oracle(TRUTH[north], PREDICTED[north], 2))
    assert sum(sites.values()) == cm
    assert sites["north"].by("sex")[np.int64(1)] == cm.by(["site", "sex"])["north", 1]
    with pytest.raises(KeyError, match="'east', 'north'"):
        sites["west"]
    with pytest.raises(cmdl.CmdlError, match="The slices are 'site', 'sex'"):
        cm.by("age")


def test_slices_stay_as_they_were():
    cm = counted()
    sites = cm.by("site")
    total = sites["east"].total
    sites["east"].reset()
    cm.update(TRUTH, LOGITS, slices=PEOPLE)
    assert sites["east"].total == total


def test_a_slices_interval_is_wilsons():
    sites = counted().by("site")
    scored = score_slices(counted().result, ["site"])
    hits, trials = np.transpose([(each.tp[1], each.support[1]) for each in sites.values()])
    expected = proportion_confint(hits, trials, method="wilson")
    np.testing.assert_allclose(scored.intervals["recall"], expected)


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("name", ["accuracy", "recall", "macro_f1"])
def test_the_report_has_each_slices_own_interval_over_clusters(name, keep):
    rng = np.random.default_rng(0)
    truth, predicted, patient = Classifier.even(2, 0.8).patients(rng, np.full(60, 20), 0.3)
    columns = {"clusters": patient, "slices": {"site": patient % 3}}
    cm = cmdl.ConfusionMatrix(2, keep_predictions=keep)
    cm.update(truth, predicted, rng.lognormal(size=1200), **columns)
    expected = [each.interval(name) for each in cm.by("site").values()]
    ends = score_slices(cm.result, ["site"], [name]).intervals[name]
    np.testing.assert_allclose(np.transpose(ends), expected)


def test_the_worst_slice_passes_over_slices_without_the_score():
    cm = cmdl.ConfusionMatrix(2)
    cm.update([0, 0, 1, 1, 1], [0, 0, 1, 1, 0], slices={"site": ["a", "a", "b", "c", "c"]})
    assert cm.score("worst_recall[site]") == cm.score("worst_recall[1][site]") == 0.5
    low, high = cm.interval("worst_recall[site]")
    assert 0 < low < 0.5 < high


def test_the_worst_slices_upper_end_allows_for_picking_it():
    cm = counted()
    worst = min(cm.by("site").values(), key=lambda each: each.accuracy)
    low, high = cm.interval("worst_accuracy[site]")
    assert low == pytest.approx(worst.interval("accuracy").low)
    assert high == pytest.approx(worst.interval("accuracy", level=1 - 0.05 / 3).high)


def test_patients_seen_at_every_site_are_paired():
    sites = patients_at_all_sites(np.random.default_rng(0), share=0.2)
    [finding] = score_slices(sites.count().result, ["site"]).findings
    assert finding.position == 0
    assert finding.p_value == pytest.approx(4 * paired_t(sites), rel=0.3)


def test_a_slice_with_a_harder_mix_of_classes_is_not_worse():
    cells = [[0, 0, 1, 1], [0, 1, 0, 1]]
    cm = cmdl.ConfusionMatrix(2)
    for site, counts in ("clinic", [95, 5, 360, 540]), ("street", [855, 45, 40, 60]):
        cm.update(*np.repeat(cells, counts, 1), slices={"site": [site] * 1000})
    assert cm.by("site")["clinic"].accuracy < cm.by("site")["street"].accuracy - 0.25
    assert findings(cm) == []


def test_a_slice_that_misses_a_rare_class_is_worse():
    cells = [[0, 0, 1, 1], [0, 1, 0, 1]]
    cm = cmdl.ConfusionMatrix(2)
    for site, missed in ("a", 5), ("b", 25), ("c", 5):
        counts = [4000, 950, missed, 50 - missed]
        cm.update(*np.repeat(cells, counts, 1), slices={"site": [site] * 5000})
    assert findings(cm) == [("b", "recall")]
    [finding] = score_slices(cm.result, ["site"]).findings
    assert (finding.value, finding.expected) == pytest.approx((0.5, 0.9))


@pytest.mark.parametrize(("bad_patients", "expected"), [(1, []), (15, [(0, "accuracy")])])
def test_one_bad_patient_does_not_make_a_bad_site(bad_patients, expected):
    rng = np.random.default_rng(0)
    truth, predicted, patient = Classifier.even(3, 0.95).patients(rng, np.full(80, 100), 0.01)
    predicted[patient < bad_patients] = 0
    cm = cmdl.ConfusionMatrix(3)
    cm.update(truth, predicted, clusters=patient, slices={"site": patient // 20})
    assert findings(cm) == expected


def test_a_worse_slice_of_labels_or_entities_is_found():
    rng = np.random.default_rng(0)
    site = np.arange(300) % 3
    truth = rng.random((300, 8)) < 0.3
    predicted = truth ^ (rng.random((300, 8)) < np.where(site == 1, 0.3, 0.1)[:, None])
    labels = cmdl.MultilabelConfusionMatrix(8)
    labels.update(truth, predicted, slices={"site": site})
    assert findings(labels) == [(1, "hamming_loss")]
    entities = cmdl.ConfusionMatrix(["O", "B-X"], scheme="IOB2")
    entities.update(truth.astype(int), predicted.astype(int), slices={"site": site})
    assert findings(entities) == [(1, "micro_f1")]


def test_slices_and_clusters_can_be_attached_by_id():
    ids = np.array([f"scan-{number}" for number in range(900)])
    patient = np.arange(900) // 30
    cm = cmdl.ConfusionMatrix.from_predictions(TRUTH, LOGITS, ids=ids, keep_predictions=True)
    order = RNG.permutation(900)
    attached = cm.attach(ids[order], slices=PEOPLE.iloc[order], clusters=patient[order])

    direct = cmdl.ConfusionMatrix(2, keep_predictions=True)
    direct.update(TRUTH, LOGITS, clusters=patient, slices=PEOPLE)
    assert dict(attached.by("site")) == dict(direct.by("site"))
    assert attached.interval("f1") == direct.interval("f1") != cm.interval("f1")
    with pytest.raises(cmdl.CmdlError, match="scan-0"):
        cm.attach(ids[1:], slices=PEOPLE[1:])


def test_a_threshold_keeps_slices_and_clusters():
    columns = {"clusters": np.arange(900) // 30, "slices": PEOPLE}
    options = {"from_logits": True, "threshold": 0.3}
    cm = cmdl.ConfusionMatrix.from_predictions(TRUTH, LOGITS, curves=True, **options, **columns)
    at = cm.curves.at(0.3)
    assert dict(at.by("site")) == dict(cm.by("site"))
    assert at.interval("recall") == pytest.approx(cm.interval("recall"))


def test_report_and_plot():
    sites = counted().by("site")
    assert "north" in str(sites.report())
    assert "north" in sites._repr_html_()
    labels = [label.get_text() for label in sites.plot("f1").axes[0].get_yticklabels()]
    assert sum("north" in label for label in labels) == 1
