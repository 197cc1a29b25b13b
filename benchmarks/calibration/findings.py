"""Does a report claim only what is so, and does a threshold's floor hold on new data?"""

import numpy as np
from scipy import special

import cmdl
from benchmarks.calibration.populations import Classifier, Scorer, Segmenter, Tagger
from benchmarks.calibration.rows import Kind, Row
from cmdl.statistics import claims, subgroups

FALSE = Kind.FALSE_CLAIMS


def counted(size, truth, predicted, **columns):
    cm = cmdl.ConfusionMatrix(size)
    cm.update(truth, predicted, **columns)
    return cm


def beats_baseline(cm):
    return claims.against_baseline(cm.result).beats


def random_guesses(rng):
    return beats_baseline(counted(10, *rng.integers(10, size=(2, 1000))))


def coin_for_each_patient(rng):
    truth, predicted = rng.integers(2, size=(2, 30)).repeat(20, 1)
    return beats_baseline(counted(2, truth, predicted, clusters=np.arange(600) // 20))


def as_good_as_the_commonest_class(rng):
    return beats_baseline(counted(2, *Classifier.binary(0.2, 0.6, 0.85).sample(rng, 500)))


def as_good_as_no_labels(rng):
    labels = Tagger(20, 0.5, prevalence=0.3, accuracy=0.7).sample(rng, 200)
    return beats_baseline(cmdl.MultilabelConfusionMatrix.from_predictions(*labels))


def weakest(rng, supports, recalls):
    labels = np.repeat(np.arange(len(supports)), supports)
    predicted = Classifier(np.ones(len(supports)), np.array(recalls)).predict(rng, labels)
    return claims.weakest_class(counted(len(supports), labels, predicted).result)


def calls_an_equal_class_weakest(supports, recall):
    def trial(rng):
        found = weakest(rng, supports, [recall] * len(supports))
        return found is not None and found.is_clear

    return trial


def weakest_among_patients(rng):
    model = Classifier.even(4, 0.8)
    truth, predicted, patient = model.patients(rng, np.full(60, 20), 0.3, one_class_each=True)
    return claims.weakest_class(counted(4, truth, predicted, clusters=patient).result).is_clear


def names_the_weakest(rng):
    found = weakest(rng, [200] * 5 + [3] * 15, [0.6] + [0.85] * 19)
    return found.position == 0 and found.is_clear


def worse(cm):
    """The values of the slices that have a finding."""
    scored = subgroups.score_slices(cm.result, ["site"], ["accuracy"])
    return {scored.values[finding.position] for finding in scored.findings}


def many_slices(rng, drop=0.0):
    """The sites see different mixes of easy and hard classes. Only the first can be worse."""
    model = Classifier(np.ones(4), np.array([0.97, 0.9, 0.8, 0.6]))
    sizes = np.append(200, np.ceil(rng.lognormal(2.8, 1, 590)).astype(int))
    site = np.repeat(np.arange(591), sizes)
    mixes = rng.dirichlet(np.ones(4), 591).cumsum(1)
    labels = (rng.random((len(site), 1)) > mixes[site, :3]).sum(1)
    predicted = model.predict(rng, labels, model.recalls[labels] - drop * (site == 0))
    return worse(counted(4, labels, predicted, slices={"site": site}))


def two_classes(rng, drop=0.0, weighted=False):
    site = rng.integers(6, size=3000)
    labels = (rng.random(3000) < 0.05 + 0.04 * (5 - site)).astype(int)
    model = Classifier.binary(0.1, 0.85, 0.9)
    chance = model.recalls[labels] - drop * labels * (site == 0)
    weights = rng.lognormal(0, 1, 3000) if weighted else None
    predicted = model.predict(rng, labels, chance)
    return worse(counted(2, labels, predicted, sample_weight=weights, slices={"site": site}))


def patients_by_site(patients, sites, accuracy, correlation, drop=0.0):
    def trial(rng):
        model = Classifier.even(3, accuracy)
        sizes = rng.integers(5, 40, patients)
        truth, predicted, patient = model.patients(rng, sizes, correlation)
        shares = np.arange(sites, 0, -1) ** 2.0
        site = rng.choice(sites, patients, p=shares / shares.sum())[patient]
        spoiled = (site == 0) & (rng.random(len(site)) < drop)
        predicted[spoiled] = (truth[spoiled] + 1) % 3
        found = worse(counted(3, truth, predicted, clusters=patient, slices={"site": site}))
        return 0 in found if drop else bool(found)

    return trial


def slices_within_patients(rng, drop=0.0):
    """Each patient is seen at every site, so how hard a patient is cancels out."""
    truth, predicted, patient = Classifier.even(3, 0.8).patients(rng, np.full(40, 40), 0.3)
    site = rng.integers(4, size=len(truth))
    spoiled = (site == 0) & (rng.random(len(site)) < drop)
    predicted[spoiled] = (truth[spoiled] + 1) % 3
    return worse(counted(3, truth, predicted, clusters=patient, slices={"site": site}))


def multilabel_slices(rng):
    cm = cmdl.MultilabelConfusionMatrix(20)
    cm.update(*Tagger(20, 0.5).sample(rng, 600), slices={"site": rng.integers(10, size=600)})
    return bool(worse(cm))


def image_slices(rng):
    truth, predicted = Segmenter(0.05).masks(rng, 80)
    cm = cmdl.ConfusionMatrix(3, per_input=True)
    cm.update(truth, predicted, slices={"site": rng.integers(5, size=80)})
    return bool(worse(cm))


def floor_fails(positives, negatives, each=1, **floors):
    scorer = Scorer(0.95)

    def trial(rng):
        truth, logits, patient = scorer.sample(rng, positives, negatives, each, 0.5 * (each > 1))
        curves = cmdl.Curves(2, from_logits=True)
        curves.update(truth, logits, clusters=patient if each > 1 else None)
        try:
            logit = special.logit(curves.best_threshold(confidence=0.95, **floors))
        except cmdl.CmdlError:
            return None
        recall, specificity = scorer.rates_at(logit)
        precision = scorer.precision_at(logit, positives / (positives + negatives))
        reached = {"min_recall": recall, "min_specificity": specificity, "min_precision": precision}
        return any(reached[name] < floor for name, floor in floors.items())

    wanted = ", ".join(f"{name}={floor}" for name, floor in floors.items())
    case = f"`{wanted}` fails on new data, from {positives} positives in {positives + negatives}"
    if each > 1:
        case += f" patients of {each} samples"
    return Row(FALSE, case, trial, may_decline=True, quick=each > 1)


ROWS = [
    Row(FALSE, "Beats the baseline: random guesses, 10 classes", random_guesses, quick=True),
    Row(FALSE, "Beats the baseline: one guess for each of 30 patients", coin_for_each_patient),
    Row(FALSE, "Beats the baseline: exactly as accurate", as_good_as_the_commonest_class),
    Row(FALSE, "Beats the baseline: multilabel, the same Hamming loss", as_good_as_no_labels),
    Row(
        FALSE,
        "Weakest class: 5 large and 15 tiny classes, all equal",
        calls_an_equal_class_weakest([200] * 5 + [3] * 15, 0.85),
        quick=True,
    ),
    Row(FALSE, "Weakest class: 2 equal classes", calls_an_equal_class_weakest([100, 100], 0.85)),
    Row(FALSE, "Weakest class: 300 equal classes", calls_an_equal_class_weakest([5] * 300, 0.97)),
    Row(FALSE, "Weakest class: 4 equal classes, 60 patients", weakest_among_patients),
    Row(FALSE, "Worse slice: 591 slices with other class mixes", lambda r: bool(many_slices(r))),
    Row(FALSE, "Worse slice: 2 classes, 6 prevalences", lambda r: bool(two_classes(r)), quick=True),
    Row(FALSE, "Worse slice: log-normal weights", lambda r: bool(two_classes(r, weighted=True))),
    Row(FALSE, "Worse slice: 60 patients, 6 sites", patients_by_site(60, 6, 0.8, 0.2), quick=True),
    Row(FALSE, "Worse slice: 100 patients, 20 sites, 95% right", patients_by_site(100, 20, 0.95, 0.4)),
    Row(FALSE, "Worse slice: 1,500 patients, 30 sites", patients_by_site(1500, 30, 0.9, 0.3)),
    Row(FALSE, "Worse slice: each patient at all sites", lambda r: bool(slices_within_patients(r))),
    Row(FALSE, "Worse slice: 20 correlated labels, 10 sites", multilabel_slices),
    Row(FALSE, "Worse slice: 80 images, 5 sites", image_slices),
    floor_fails(100, 400, min_recall=0.95),
    floor_fails(100, 400, min_specificity=0.95),
    floor_fails(100, 400, min_precision=0.7),
    floor_fails(200, 400, min_recall=0.8, min_specificity=0.8),
    floor_fails(40, 40, each=10, min_recall=0.85),
    Row(Kind.POWER, "Weakest class: 0.60 among 0.85, beside 15 tiny ones", names_the_weakest, 0.95),
    Row(Kind.POWER, "Worse slice: 16 points, 1 of 591", lambda r: 0 in many_slices(r, 0.16), 0.85),
    Row(Kind.POWER, "Worse slice: recall, by 20 points", lambda r: 0 in two_classes(r, 0.2), 0.85),
    Row(Kind.POWER, "Worse slice: 16 points, 60 patients", patients_by_site(60, 4, 0.8, 0.1, 0.2), 0.85),
    Row(
        Kind.POWER,
        "Worse slice: 8 points, each patient at all sites",
        lambda rng: 0 in slices_within_patients(rng, 0.1),
        0.85,
    ),
]
