"""Simulated test sets, each from a population whose true scores are known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

import cmdl


@dataclass(frozen=True, eq=False)
class Classifier:
    """Each class has a share of the samples and a recall. Its mistakes spread over the others."""

    shares: np.ndarray
    recalls: np.ndarray

    @staticmethod
    def even(classes, recall):
        return Classifier(np.full(classes, 1 / classes), np.full(classes, recall))

    @staticmethod
    def binary(prevalence, recall, specificity):
        return Classifier(np.array([1 - prevalence, prevalence]), np.array([specificity, recall]))

    @staticmethod
    def long_tailed(classes, recall):
        """The rarer classes are also the harder ones."""
        shares = 1 / np.arange(1, classes + 1)
        return Classifier(shares / shares.sum(), np.linspace(recall + 0.1, recall - 0.1, classes))

    @property
    def size(self):
        return len(self.shares)

    def truth(self, name, **options):
        table = np.outer(self.shares * (1 - self.recalls), np.ones(self.size)) / (self.size - 1)
        np.fill_diagonal(table, self.shares * self.recalls)
        return cmdl.ConfusionMatrix.from_counts(table, **options).score(name)

    def labels(self, rng, count):
        return rng.choice(self.size, count, p=self.shares)

    def predict(self, rng, labels, chance_of_right=None):
        if chance_of_right is None:
            chance_of_right = self.recalls[labels]
        other = (labels + rng.integers(1, self.size, labels.shape)) % self.size
        return np.where(rng.random(labels.shape) < chance_of_right, labels, other)

    def sample(self, rng, count):
        labels = self.labels(rng, count)
        return labels, self.predict(rng, labels)

    def patients(self, rng, sizes, correlation, *, one_class_each=False):
        """Each patient has an own recall of each class, from a beta distribution."""
        patient = np.repeat(np.arange(len(sizes)), sizes)
        labels = self.labels(rng, len(patient))
        if one_class_each:
            labels = self.labels(rng, len(sizes))[patient]
        spread = 1 / correlation - 1
        ease = rng.random((len(sizes), 1))
        recalls = special.betaincinv(self.recalls * spread, (1 - self.recalls) * spread, ease)
        return labels, self.predict(rng, labels, recalls[patient, labels]), patient


@dataclass(frozen=True)
class Tagger:
    """Multilabel. Whether a sample's labels are there, and whether they are right, go together."""

    labels: int
    correlation: float
    prevalence: float = 0.3
    accuracy: float = 0.85

    def _events(self, rng, count, chance):
        shared = np.sqrt(self.correlation) * rng.normal(size=(count, 1))
        own = np.sqrt(1 - self.correlation) * rng.normal(size=(count, self.labels))
        return shared + own < special.ndtri(chance)

    def sample(self, rng, count):
        truth = self._events(rng, count, self.prevalence)
        return truth, truth == self._events(rng, count, self.accuracy)

    def truth(self, name):
        found = 2 * self.prevalence * self.accuracy
        f1 = found / (found + 1 - self.accuracy)
        return {"micro_f1": f1, "macro_f1": f1, "hamming_loss": 1 - self.accuracy}[name]


@dataclass(frozen=True)
class Scorer:
    """Two classes with normal logits. A share of their variance can belong to the patient."""

    auc: float
    spread_of_positives: float = 1.0

    @property
    def distance(self):
        return special.ndtri(self.auc) * np.hypot(1, self.spread_of_positives)

    def sample(self, rng, positives, negatives, each=1, correlation=0.0):
        patient = np.repeat(np.arange(positives + negatives), each)
        labels = patient < positives
        shared = np.sqrt(correlation) * rng.normal(size=positives + negatives)[patient]
        noise = shared + np.sqrt(1 - correlation) * rng.normal(size=len(patient))
        logits = np.where(labels, self.distance + self.spread_of_positives * noise, noise)
        return labels, logits, patient

    def rates_at(self, logit):
        """The recall and the specificity."""
        return special.ndtr((self.distance - logit) / self.spread_of_positives), special.ndtr(logit)

    def precision_at(self, logit, prevalence):
        recall, specificity = self.rates_at(logit)
        found = prevalence * recall
        return found / (found + (1 - prevalence) * (1 - specificity))

    def average_precision(self, prevalence):
        quantiles = (np.arange(20_000) + 0.5) / 20_000
        logits = stats.norm.ppf(quantiles, self.distance, self.spread_of_positives)
        return self.precision_at(logits, prevalence).mean()


@dataclass(frozen=True)
class Ranker:
    """Logits for many classes, where some samples are much harder than others."""

    classes: int
    margin: float
    multilabel: bool = False

    def count(self, rng, count, each=1, **options):
        patient = np.arange(count) // each
        ease = rng.gamma(4, self.margin / 4, (patient[-1] + 1, 1))[patient]
        logits = rng.normal(size=(count, self.classes))
        clusters = patient if each > 1 else None
        if self.multilabel:
            truth = rng.random(logits.shape) < 0.3
            cm = cmdl.MultilabelConfusionMatrix(self.classes, from_logits=True, **options)
            cm.update(truth, logits + ease * (truth - 0.5), clusters=clusters)
            return cm
        truth = rng.integers(self.classes, size=count)
        logits[np.arange(count), truth] += ease[:, 0]
        cm = cmdl.ConfusionMatrix(self.classes, from_logits=True, **options)
        cm.update(truth, logits, clusters=clusters)
        return cm

    def truth(self, name, **options):
        """From a sample that is hundreds of times as large as a test set."""
        return self.count(np.random.default_rng(0), 300_000, **options).score(name)


@dataclass(frozen=True)
class Segmenter:
    """Strips of pixels with two objects, of sizes that vary. Some images fail outright."""

    failures: float = 0.0
    pixels: int = 128

    def masks(self, rng, images):
        place = np.arange(self.pixels)
        lengths = np.clip(rng.lognormal(2.8, 0.6, (2, images, 1)), 3, self.pixels / 2 - 1)
        found = lengths * np.clip(rng.normal(1, 0.2, lengths.shape), 0, None)
        found *= rng.random((images, 1)) >= self.failures

        def paint(left, right):
            return np.where(place < left, 1, np.where(place >= self.pixels - right, 2, 0))

        return paint(*lengths), paint(*found)

    def count(self, rng, images):
        cm = cmdl.ConfusionMatrix(3, per_input=True, background=0)
        cm.update(*self.masks(rng, images))
        return cm

    @cached_property
    def _population(self):
        return self.count(np.random.default_rng(0), 40_000)

    def truth(self, name):
        return self._population.score(name)


@dataclass(frozen=True)
class EntityTagger:
    """Sentences of IOB2 tags. Some sentences are hard throughout."""

    tags = ("O", "B-PER", "I-PER", "B-LOC", "I-LOC")

    def count(self, rng, sentences):
        slots = (sentences, 6)  # each holds an entity of two tokens or none, and then an "O"
        types = rng.choice(3, slots, p=[0.4, 0.4, 0.2])
        is_wrong = rng.random(slots) < rng.beta(0.5, 2.5, (sentences, 1))
        guessed = np.where(is_wrong, (types + rng.integers(1, 3, slots)) % 3, types)
        tokens = np.array([[0, 0, 0], [1, 2, 0], [3, 4, 0]])
        cm = cmdl.ConfusionMatrix(self.tags, scheme="IOB2")
        cm.update(tokens[types].reshape(sentences, -1), tokens[guessed].reshape(sentences, -1))
        return cm

    def truth(self, name):
        return self.count(np.random.default_rng(0), 60_000).score(name)
