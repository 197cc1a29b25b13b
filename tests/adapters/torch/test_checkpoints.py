import io

import numpy as np
import pytest
import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_model_state_dict

import cmdl
from cmdl.torch import ConfusionMatrixMetric
from tests.adapters.torch.test_metric import EXPECTED, LOGITS, TRUTH, updated
from tests.helpers import ROOT, oracle

FIXTURES = ROOT / "tests/fixtures/checkpoints-0.1.0"


def saved(metric):
    metric.persistent(True)
    return metric.state_dict()


def test_checkpoints_hold_nothing_unless_asked():
    module = torch.nn.Sequential(updated()).to(torch.bfloat16)
    assert not module.state_dict()
    module[0].persistent(True)
    torch.save(module.state_dict(), file := io.BytesIO())
    fresh = torch.nn.Sequential(ConfusionMatrixMetric(3))
    fresh.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert torch.equal(fresh[0].compute(), EXPECTED)


def test_counting_goes_on_from_a_checkpoint():
    metric = updated(keep_predictions=True)
    metric.load_state_dict(saved(updated(keep_predictions=True)))
    metric.update(LOGITS[:1], TRUTH[:1])
    assert metric.matrix().predictions.truth.tolist() == [*TRUTH.tolist(), TRUTH[0]]


@pytest.mark.parametrize(
    ("classes", "options", "message"),
    [(4, {}, "classes"), (list("abc"), {}, "classes"), (3, {"ignore_index": 0}, "ignore_index")],
)
def test_counts_do_not_load_into_another_kind_of_metric(classes, options, message):
    with pytest.raises(cmdl.CmdlError, match=message):
        ConfusionMatrixMetric(classes, **options).load_state_dict(saved(updated()))


@pytest.mark.filterwarnings("ignore:torch.distributed is")
def test_a_distributed_checkpoint_takes_the_model_but_not_one_ranks_counts():
    model = torch.nn.Sequential(torch.nn.Linear(1, 1), updated())
    dcp.save(get_model_state_dict(model), checkpoint_id="plain")
    model[1].persistent(True)
    with pytest.raises(dcp.CheckpointException, match=r"persistent\(False\)"):
        dcp.save(get_model_state_dict(model), checkpoint_id="persistent")


def test_state_dicts_of_the_first_release_load_whole():
    kept = {"keep_predictions": True, "from_logits": True}
    metrics = torch.nn.ModuleDict(
        {
            "plain": ConfusionMatrixMetric(3),
            "full": ConfusionMatrixMetric(3, top_k=2, ignore_index=2, curves=True, **kept),
            "tags": ConfusionMatrixMetric(3, multilabel=True, **kept),
            "pixels": ConfusionMatrixMetric(3, keep_predictions=True),
            "faulty": ConfusionMatrixMetric(3),
        }
    )
    metrics.load_state_dict(torch.load(FIXTURES / "persistent.pt", weights_only=True))

    pixels = metrics["pixels"].matrix().predictions
    assert np.array_equal(metrics["plain"].compute(), oracle(pixels.truth, pixels.predicted, 3))
    assert len(pixels) == len(metrics["tags"].matrix().predictions) == 40
    full = metrics["full"].matrix()
    assert full.predictions.ids[0] == "s1"
    assert full.total == pytest.approx(full.predictions.weight.sum())
    assert full.accuracy < full.score("top_2_accuracy") < 1
    with pytest.raises(cmdl.CmdlError, match="out of range"):
        metrics["faulty"].compute()

    metrics["full"].update(LOGITS[:1], torch.tensor([0]), ids=["new"])
    assert metrics["full"].matrix().total == pytest.approx(full.total + 1)
