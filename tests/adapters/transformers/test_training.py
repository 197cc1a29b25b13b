import json
from pathlib import Path

import pytest
import torch
from transformers import EarlyStoppingCallback, Trainer

from cmdl import CmdlError, Run
from cmdl.transformers import attach
from tests.adapters.transformers import models
from tests.adapters.transformers.models import bert, texts, trainer
from tests.helpers import oracle
from tests.runs import tracked

EACH_EPOCH = {"eval_strategy": "epoch", "save_strategy": "epoch"}


def moments(run, split="val"):
    return [(record.epoch, record.step) for record in run.records(split)]


def test_training_is_not_changed():
    jobs = []
    for attached in False, True:
        jobs.append(trainer(num_train_epochs=2, eval_strategy="epoch"))
        if attached:
            attach(jobs[-1], keep_predictions=True, verbose=False)
        jobs[-1].train()
    plain, counted = (job.model.state_dict() for job in jobs)
    assert all(torch.equal(plain[name], counted[name]) for name in plain)
    losses = [[row.get("eval_loss") for row in job.state.log_history] for job in jobs]
    assert losses[0] == losses[1]


def test_a_whole_job(capsys):
    token = "hf_" + "x" * 34
    job = trainer(num_train_epochs=2, eval_strategy="epoch", weight_decay=0.1, hub_token=token)
    confusion = attach(job, log_dir="log", params={"data": "texts"})
    job.train()
    assert capsys.readouterr().out.count("val, epoch") == 1
    assert len(list(Path("log").rglob("*.png"))) == 2
    output = job.predict(texts(9, seed=1))

    run = Run.load("log")
    assert (moments(run), moments(run, "test")) == ([(0, 3), (1, 6)], [(1, 6)])
    expected = oracle(output.label_ids, output.predictions.argmax(1), 3)
    assert run["test"][-1].counts.tolist() == expected.tolist()
    assert output.metrics["test_accuracy"] == confusion.run["test"][-1].accuracy
    assert "test, epoch 1" in capsys.readouterr().out
    wanted = {"learning_rate": 0.05, "weight_decay": 0.1, "seed": 42, "data": "texts"}
    assert (run.framework, wanted.items() <= run.params.items()) == ("transformers", True)
    assert "output_dir" not in run.params
    assert token not in Path("log/run-001/run.json").read_text()


def test_several_evaluation_sets_get_a_split_each():
    sets = {"news": texts(5), "web pages": texts(9)}
    job = trainer(data=sets, num_train_epochs=1, metric_for_best_model="news_mcc", **EACH_EPOCH)
    run = attach(job, verbose=False).run
    job.train()
    assert {split: run[split][0].total for split in run} == {"val_news": 5, "val_web pages": 9}
    assert job.state.best_metric == run["val_news"][0].mcc


@pytest.mark.parametrize("by_batch", [False, True])
def test_the_users_own_metrics_keep_working_and_keep_their_keys(by_batch):
    shapes = []

    def whole(output):
        shapes.append(tuple(output.predictions.shape))
        return {"accuracy": -1.0, "mine": 7}

    def batched(output, compute_result):
        return whole(output)

    parts = {
        "compute_metrics": batched if by_batch else whole,
        "preprocess_logits_for_metrics": lambda logits, labels: logits.argmin(-1),
    }
    job = trainer(parts=parts, batch_eval_metrics=by_batch)
    run = attach(job, verbose=False).run
    logged = job.evaluate()
    assert shapes == ([(4,)] * 5 + [(1,)] if by_batch else [(21,)])
    assert (logged["eval_accuracy"], logged["eval_mine"]) == (-1, 7)
    expected = oracle(*models.truth_and_predictions(job.model, texts()), 3)
    assert run["val"][0].counts.tolist() == expected.tolist()


def test_a_loss_of_the_users_that_pops_the_labels():
    class Weighted(Trainer):
        def compute_loss(self, model, inputs, return_outputs=False, **_):
            labels = inputs.pop("labels")
            outputs = model(**inputs)
            return torch.nn.functional.cross_entropy(outputs.logits, labels), outputs

    job = trainer(kind=Weighted)
    run = attach(job, verbose=False, keep_predictions=True).run
    job.evaluate()
    assert run["val"][0].predictions.truth.tolist() == [row["labels"] for row in texts()]


def test_early_stopping_and_the_report_of_the_best_model(capsys):
    job = trainer(
        parts={"callbacks": [EarlyStoppingCallback(2)]},
        num_train_epochs=30,
        metric_for_best_model="error_rate",
        greater_is_better=False,
        load_best_model_at_end=True,
        **EACH_EPOCH,
    )
    run = attach(job).run
    job.train()
    best = run.find(epoch="best:error_rate")
    assert len(run["val"]) == best.epoch + 3 < 30
    assert f"{best.title} (the weights of step {best.step} were kept" in capsys.readouterr().out
    job.evaluate()
    assert run["val"][-1] == best.matrix


def test_a_score_that_would_be_read_upside_down_is_refused():
    job = trainer(metric_for_best_model="eval_error_rate", **EACH_EPOCH)
    with pytest.raises(CmdlError, match="greater_is_better=False"):
        attach(job)
    assert "prediction_step" not in vars(job)
    with pytest.raises(CmdlError, match="macro_f1"):
        attach(trainer(), scores="macro_f")


def test_resuming_takes_the_checkpoints_own_history():
    def train(data, checkpoint=None, **changes):
        job = trainer(data=data, num_train_epochs=3, **EACH_EPOCH, **changes)
        confusion = attach(job, log_dir="log", verbose=False)
        job.train(checkpoint)
        return confusion.run

    train(texts(5))
    train(texts(6), output_dir="other")
    resumed = train(texts(7), "out/checkpoint-6")
    assert [cm.total for cm in resumed["val"]] == [5, 5, 7]
    assert moments(Run.load("log")) == [(0, 3), (1, 6), (2, 9)]

    bare = trainer(num_train_epochs=3, restore_callback_states_from_checkpoint=True, **EACH_EPOCH)
    assert bare.train("out/checkpoint-3").global_step == 9

    state = Path("other/checkpoint-6/trainer_state.json")
    content = json.loads(state.read_text())
    del content["stateful_callbacks"]["cmdl"]
    state.write_text(json.dumps(content))
    assert [cm.total for cm in train(texts(8), "other/checkpoint-6")["val"]] == [8]


def test_evaluations_within_an_epoch_are_plotted_by_step():
    job = trainer(num_train_epochs=2, eval_strategy="steps", eval_steps=2)
    run = attach(job, verbose=False).run
    job.train()
    assert moments(run) == [(0, 2), (1, 4), (1, 6)]
    (panel,) = run.plot("accuracy").axes
    assert (panel.get_xlabel(), list(panel.lines[0].get_xdata())) == ("Step", [2, 4, 6])


def test_an_interrupted_evaluation_leaves_nothing_behind():
    job = trainer()
    run = attach(job, verbose=False).run
    with pytest.raises(IndexError):
        job.evaluate([*texts(8), {"input_ids": [99] * 5, "labels": 0}])
    job.evaluate()
    assert [cm.total for cm in run["val"]] == [21]


def test_attaching_again_replaces_and_detaching_restores():
    job = trainer()
    first, second = attach(job, verbose=False), attach(job, verbose=False)
    job.evaluate()
    second.detach()
    assert "eval_accuracy" not in job.evaluate()
    assert (len(first.run), len(second.run["val"])) == (0, 1)


def test_each_model_of_model_init_gets_a_run_of_its_own():
    arguments = models.arguments(num_train_epochs=1, eval_strategy="epoch")
    job = Trainer(None, arguments, None, texts(), texts(), model_init=lambda: bert())
    attach(job, log_dir="log", verbose=False)
    job.train()
    job.train()
    assert [moments(run) for run in Run.load_all("log")] == [[(0, 3)], [(0, 3)]]


def test_the_trainers_trackers_get_scores_and_pictures(monkeypatch, tmp_path):
    import mlflow
    import wandb

    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracked.mlflow_uri())
    monkeypatch.setenv("TENSORBOARD_LOGGING_DIR", "out/board")
    mlflow.set_tracking_uri(tracked.mlflow_uri())
    biases = wandb.init(dir=tmp_path)
    job = trainer(
        num_train_epochs=2, eval_strategy="epoch", report_to=["tensorboard", "mlflow", "wandb"]
    )
    run = attach(job, verbose=False).run
    with mlflow.start_run() as active:
        job.train()
    (events,) = Path("out").rglob("*tfevents*")
    tracked.assert_tracked(tracked.from_tensorboard(events.parent, "eval/macro_f1"), run)
    tracked.assert_tracked(tracked.from_mlflow(active.info.run_id, "eval_macro_f1"), run)
    tracked.assert_tracked(tracked.from_wandb(biases, "eval/macro_f1"), run)
