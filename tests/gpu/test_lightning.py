"""Lightning on the device. It cannot drive `lazy`, so there the step moves its own batch."""

import numpy as np
import pytest

from cmdl.lightning import ConfusionMatrixCallback
from tests import definitions
from tests.adapters.lightning.models import Echo, loader, trainer
from tests.adapters.torch.interfaces import accelerator, on_device, syncs_forbidden
from tests.helpers import classified


class OnDevice(Echo):
    def count(self, phase, batch):
        batch = [on_device(part) for part in batch]
        with syncs_forbidden():
            self.confusion.update(*batch)


def test_a_fit_counts_without_a_sync():
    truth, logits = classified(101, 3)
    expected = definitions.counts(truth, logits.argmax(1), 3)
    kind = accelerator().type.replace("lazy", "cpu")
    callback = ConfusionMatrixCallback(verbose=False)
    fitter = trainer(callback, accelerator=kind, devices=1, max_epochs=2)
    batches = loader(truth, logits)
    fitter.fit(OnDevice(keep_predictions=True), batches, batches)
    for matrix in *callback.run["train"], *callback.run["val"]:
        assert np.array_equal(matrix.counts, expected)
    assert fitter.callback_metrics["val_accuracy"].item() == pytest.approx(expected.trace() / 101)
