"""The shared cases on the core, the torch metric and Lightning, all on the CPU."""

import numpy as np
import pytest
import torch
from sklearn import metrics

from cmdl.lightning import ConfusionMatrixCallback
from tests import definitions
from tests.adapters.lightning.models import Echo, trainer
from tests.adapters.torch import interfaces
from tests.adapters.torch.interfaces import for_torch, torch_batches
from tests.cases import core_matrix, every_case_with_inputs
from tests.helpers import classified


def core(classes, batches, options):
    matrix = core_matrix(classes, options)
    for batch in batches:
        matrix.update(*batch)
    return matrix


def core_with_tensors(classes, batches, options):
    return core(classes, [tuple(map(torch.from_numpy, batch)) for batch in batches], options)


def lightning(classes, batches, options):
    callback = ConfusionMatrixCallback(verbose=False)
    loader = torch.utils.data.DataLoader(torch_batches(batches), None)
    trainer(callback).test(Echo(classes, **for_torch(batches, options)), loader, verbose=False)
    return callback.run["test"][-1]


INTERFACES = [
    core,
    core_with_tensors,
    interfaces.metric,
    interfaces.metric_called,
    interfaces.metric_compiled,
    lightning,
]


@every_case_with_inputs
@pytest.mark.parametrize("interface", INTERFACES)
def test_case(interface, case):
    case.check(interface)


def test_the_cases_expect_what_scikit_learn_gives():
    truth, scores = classified(200, 4)
    rows, answers = np.eye(4)[truth], scores.argmax(1)
    weights = np.random.default_rng(0).random(200)
    weighted = {"sample_weight": weights}
    pairs = [
        (
            definitions.counts(truth, answers, 4, weights),
            metrics.confusion_matrix(truth, answers, **weighted),
        ),
        (
            definitions.label_counts(rows, scores > 0, weights),
            metrics.multilabel_confusion_matrix(rows, scores > 0, **weighted),
        ),
        (
            definitions.top_k_accuracy(truth, scores, 2, weights),
            metrics.top_k_accuracy_score(truth, scores, k=2, **weighted),
        ),
        (
            definitions.roc_auc(rows, scores, weights),
            metrics.roc_auc_score(rows, scores, **weighted),
        ),
        (
            definitions.average_precision(rows, scores, weights),
            metrics.average_precision_score(rows, scores, **weighted),
        ),
        (
            definitions.dice_by_input([truth], [answers], 4)[0],
            metrics.f1_score(truth, answers, average=None),
        ),
    ]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs)
