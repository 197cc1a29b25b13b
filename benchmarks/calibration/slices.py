"""Is a slice called worse only where it is, and as often as a textbook test would?"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import stats

import cmdl
from benchmarks.calibration.populations import Classifier, Segmenter, Tagger
from benchmarks.calibration.rows import Kind, Row
from cmdl.statistics import subgroups


class Sites(NamedTuple):
    """A test set from several sites, of which only site 0 can be worse."""

    truth: np.ndarray
    predicted: np.ndarray
    site: np.ndarray
    patient: np.ndarray | None = None
    weight: np.ndarray | None = None

    def count(self):
        cm = cmdl.ConfusionMatrix(self.truth.max() + 1)
        columns = {"clusters": self.patient, "slices": {"site": self.site}}
        cm.update(self.truth, self.predicted, self.weight, **columns)
        return cm

    @property
    def wrong(self):
        return self.truth != self.predicted


def worse_sites(cm):
    scored = subgroups.score_slices(cm.result, ["site"], scores=[])
    return {scored.values[finding.position] for finding in scored.findings}


def many_sites(rng, drop=0.0):
    """The sites see different mixes of easy and hard classes."""
    model = Classifier(np.ones(4), np.array([0.97, 0.9, 0.8, 0.6]))
    sizes = np.append(200, np.ceil(rng.lognormal(2.8, 1, 590)).astype(int))
    site = np.repeat(np.arange(591), sizes)
    mixes = rng.dirichlet(np.ones(4), 591).cumsum(1)
    truth = (rng.random((len(site), 1)) > mixes[site, :3]).sum(1)
    return Sites(truth, model.predict(rng, truth, model.recalls[truth] - drop * (site == 0)), site)


def six_prevalences(rng, drop=0.0, weighted=False):
    site = rng.integers(6, size=3000)
    truth = (rng.random(3000) < 0.25 - 0.04 * site).astype(int)
    model = Classifier.binary(0.1, 0.85, 0.9)
    predicted = model.predict(rng, truth, model.recalls[truth] - drop * truth * (site == 0))
    return Sites(truth, predicted, site, weight=rng.lognormal(0, 1, 3000) if weighted else None)


def spoiled(rng, sites, share):
    """Make a share of site 0's predictions wrong."""
    is_spoiled = (sites.site == 0) & (rng.random(len(sites.site)) < share)
    return sites._replace(predicted=np.where(is_spoiled, (sites.truth + 1) % 3, sites.predicted))


def patients_by_site(rng, patients, sites, accuracy=0.8, correlation=0.2, share=0.0):
    sizes = rng.integers(5, 40, patients)
    truth, predicted, patient = Classifier.even(3, accuracy).patients(rng, sizes, correlation)
    popularity = np.arange(sites, 0, -1) ** 2.0
    site = rng.choice(sites, patients, p=popularity / popularity.sum())[patient]
    return spoiled(rng, Sites(truth, predicted, site, patient), share)


def patients_at_all_sites(rng, share=0.0, accuracy=0.8, popularity=(0.25,) * 4):
    truth, predicted, patient = Classifier.even(3, accuracy).patients(rng, np.full(40, 40), 0.3)
    site = rng.choice(len(popularity), 1600, p=popularity)
    return spoiled(rng, Sites(truth, predicted, site, patient), share)


def mantel_haenszel(sites):
    """The one-sided p-value of site 0 against the others, within each true class."""
    excess = variance = 0
    for label in np.unique(sites.truth):
        wrong, here = sites.wrong[sites.truth == label], sites.site[sites.truth == label] == 0
        null = stats.hypergeom(len(wrong), wrong.sum(), max(here.sum(), 1))
        excess += (wrong[here].sum() - null.mean()) * here.any()
        variance += null.var() * here.any()
    return stats.norm.sf((excess - 0.5) / np.sqrt(variance))


def fisher_on_positives(sites):
    positive = sites.truth == 1
    table = stats.contingency.crosstab(sites.site[positive] == 0, sites.wrong[positive]).count
    return stats.fisher_exact(table, "greater").pvalue


def shuffled_patients(sites):
    """The share of shuffles of whole patients that give site 0 as large an excess of errors."""
    excess = np.bincount(sites.patient, sites.wrong - sites.wrong.mean())
    here = np.bincount(sites.patient, sites.site == 0) > 0
    shuffles = np.random.default_rng(0).permuted(np.tile(here, (2000, 1)), axis=1)
    return np.mean(shuffles @ excess >= excess[here].sum())


def paired_t(sites):
    excess = sites.wrong - (np.bincount(sites.patient, sites.wrong) / 40)[sites.patient]
    by_patient = np.bincount(sites.patient, excess * (sites.site == 0))
    return stats.ttest_1samp(by_patient, 0, alternative="greater").pvalue


def multilabel_sites(rng):
    cm = cmdl.MultilabelConfusionMatrix(20)
    cm.update(*Tagger(20, 0.5).sample(rng, 600), slices={"site": rng.integers(10, size=600)})
    return cm


def image_sites(rng):
    cm = cmdl.ConfusionMatrix(3, per_input=True)
    cm.update(*Segmenter(0.05).masks(rng, 80), slices={"site": rng.integers(5, size=80)})
    return cm


def equal(case, draw, quick=False):
    def trial(rng):
        drawn = draw(rng)
        return bool(worse_sites(drawn.count() if isinstance(drawn, Sites) else drawn))

    return Row(Kind.FALSE_CLAIMS, f"Worse slice: {case}", trial, quick=quick)


def unequal(case, draw, test, tests):
    """The reference is corrected for this many tests, as cmdl's is."""

    def trial(rng):
        return 0 in worse_sites(draw(rng).count())

    def reference(rng):
        return bool(test(draw(rng)) < 0.05 / tests)

    return Row(Kind.POWER, f"Worse slice: {case}", trial, reference)


ROWS = [
    equal("591 sites with different mixes of classes", many_sites),
    equal("2 classes, 6 prevalences", six_prevalences, quick=True),
    equal("log-normal weights", partial(six_prevalences, weighted=True)),
    equal("60 patients, 6 sites", partial(patients_by_site, patients=60, sites=6), quick=True),
    equal(
        "100 patients, 20 sites, 5% errors", lambda rng: patients_by_site(rng, 100, 20, 0.95, 0.4)
    ),
    equal("1,500 patients, 30 sites", lambda rng: patients_by_site(rng, 1500, 30, 0.9, 0.3)),
    equal("each patient at all sites", patients_at_all_sites),
    equal(
        "each patient at all sites, one of them large, 4% errors",
        partial(patients_at_all_sites, accuracy=0.96, popularity=[0.8, 0.1, 0.05, 0.05]),
    ),
    equal("20 correlated labels, 10 sites", multilabel_sites),
    equal("80 images, 5 sites", image_sites),
    unequal(
        "by 13 points, 1 of 591, against Mantel and Haenszel's test",
        partial(many_sites, drop=0.13),
        mantel_haenszel,
        tests=591,
    ),
    unequal(
        "recall by 16 points, against Fisher's exact test",
        partial(six_prevalences, drop=0.16),
        fisher_on_positives,
        tests=6 * 3,
    ),
    unequal(
        "by 14 points, 60 patients, against shuffling the patients",
        partial(patients_by_site, patients=60, sites=4, correlation=0.1, share=0.18),
        shuffled_patients,
        tests=4,
    ),
    unequal(
        "by 8 points, each patient at all sites, against a paired t test",
        partial(patients_at_all_sites, share=0.1),
        paired_t,
        tests=4,
    ),
]
