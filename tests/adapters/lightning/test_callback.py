import shutil
import warnings
from pathlib import Path

import lightning
import numpy as np
import pytest
import pytorch_lightning
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.strategies import SingleDeviceStrategy
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import cmdl
from cmdl.lightning import ConfusionMatrixCallback
from cmdl.torch import ConfusionMatrixMetric
from tests.adapters.lightning.models import (
    QUIET,
    Echo,
    FetchesForItself,
    LogsItself,
    Steps,
    loader,
    trainer,
)
from tests.helpers import ON_CPU, ROOT, classified, free_port, oracle, python, script

TRUTH, LOGITS = classified(40, 3)
EXPECTED = oracle(TRUTH, LOGITS.argmax(1), 3)
TRAIN, VAL = loader(TRUTH, LOGITS), loader(TRUTH[:10], LOGITS[:10])
RIGHT, WRONG = loader(TRUTH, TRUTH), loader(TRUTH, (TRUTH + 1) % 3)


def totals(run):
    return {split: [matrix.total for matrix in matrices] for split, matrices in run.items()}


def test_fit_logs_saves_and_prints(capsys):
    callback = ConfusionMatrixCallback(log_dir="log")
    checkpoint = ModelCheckpoint("best", monitor="val_macro_f1", mode="max")
    stop = EarlyStopping("val_accuracy", mode="max", patience=1)
    fitter = trainer(stop, checkpoint, callback, max_epochs=9, enable_checkpointing=True)
    module = Echo(phases=("train", "val"))
    fitter.fit(module, TRAIN, VAL)

    assert totals(cmdl.Run.load("log")) == {"val": [10, 10], "train": [40, 40]}
    assert np.array_equal(callback.run["train"][-1].counts, EXPECTED)
    assert checkpoint.best_model_score == pytest.approx(callback.run["val"][0].score("macro_f1"))
    assert fitter.callback_metrics["train_accuracy"] == pytest.approx(EXPECTED.trace() / 40)
    assert str(callback.run["val"][-1].report()) in capsys.readouterr().out
    saved = torch.load(checkpoint.best_model_path, weights_only=True)
    assert list(saved["state_dict"]) == ["weight"]


def test_validate_then_fit_then_test():
    callback, module = ConfusionMatrixCallback(scores="mcc"), Echo()
    fitter = trainer(callback, val_check_interval=2)
    assert list(fitter.validate(module, VAL)[0]) == ["val_mcc"]
    fitter.fit(module, TRAIN, VAL)
    assert module.confusion.matrix().total == 10
    assert fitter.test(module, TRAIN)[0]["test_mcc"] == pytest.approx(callback.run["test"][0].mcc)
    assert totals(callback.run) == {"val": [10, 10, 10], "test": [40]}
    assert [record.step for record in callback.run.records("val")] == [0, 2, 4]


@pytest.mark.parametrize(
    ("loaders", "names"), [([RIGHT, WRONG], "01"), ({"a": RIGHT, "b": WRONG}, "ab")]
)
def test_several_loaders(loaders, names):
    callback = ConfusionMatrixCallback()
    fitter = trainer(callback)
    fitter.fit(LogsItself(), TRAIN, loaders)
    assert [callback.run[f"val_{name}"][0].accuracy for name in names] == [1, 0]
    assert [fitter.callback_metrics[f"val_{name}_accuracy"] for name in names] == [1, 0]
    assert [fitter.callback_metrics[f"val_own_accuracy/dataloader_idx_{at}"] for at in "01"] == [
        1,
        0,
    ]


def test_several_metrics():
    class Heads(Echo):
        def __init__(self):
            super().__init__()
            self.heads = torch.nn.ModuleDict({"coarse": ConfusionMatrixMetric(2)})
            self.train_confusion = ConfusionMatrixMetric(3)

        def count(self, phase, batch):
            if phase == "train":
                self.train_confusion.update(*batch)
            else:
                self.confusion.update(*batch)
                self.heads["coarse"].update(batch[1] > 0, batch[1] > 0)

    callback = ConfusionMatrixCallback(scores=["accuracy", "recall"])
    fitter = trainer(callback)
    fitter.fit(Heads(), TRAIN, VAL)
    assert totals(callback.run) == {"val_confusion": [10], "val_heads_coarse": [10], "train": [40]}
    assert fitter.callback_metrics["val_heads_coarse_recall"] == 1


def test_a_module_may_read_and_reset_as_it_would_with_torchmetrics():
    class Manual(Echo):
        def on_validation_epoch_end(self):
            self.seen = self.confusion.compute().sum()
            self.confusion.reset()

    callback, module = ConfusionMatrixCallback(), Manual(phases=("train", "val"))
    trainer(callback, val_check_interval=2).fit(module, TRAIN, VAL)
    assert (module.seen, totals(callback.run)) == (10, {"val": [10, 10], "train": [40]})


def test_scores_go_to_self_log_without_the_callback():
    fitter = trainer(max_epochs=2)
    fitter.fit(LogsItself(), TRAIN, TRAIN)
    assert fitter.callback_metrics["val_own_accuracy"] == pytest.approx(EXPECTED.trace() / 40)
    with pytest.raises(cmdl.CmdlError, match="would mix"):
        trainer().validate(LogsItself(), [RIGHT, WRONG])
    with pytest.raises(cmdl.CmdlError, match="would mix"):
        trainer().fit(LogsItself(phases=("train", "val")), TRAIN, VAL)


def test_bf16_true_does_not_stall():
    callback = ConfusionMatrixCallback()
    trainer(callback, precision="bf16-true").test(
        Echo(), loader(np.zeros(999, int), np.eye(3)[[0] * 999], 100)
    )
    assert callback.run["test"][0].counts[0, 0] == 999


class Crash(lightning.Callback):
    def __init__(self, step):
        self.step = step

    def on_train_batch_start(self, trainer, *rest):
        if trainer.global_step == self.step:
            raise RuntimeError("crash")


@pytest.mark.parametrize("step", [5, 7, 10])
def test_resuming(step):
    """From the end of an epoch of five steps, and from its middle."""
    saver = ModelCheckpoint("saved", "{step}", every_n_train_steps=1, save_top_k=-1)
    fitter = trainer(
        ConfusionMatrixCallback("log"), saver, Crash(12), max_epochs=3, enable_checkpointing=True
    )
    with pytest.raises(RuntimeError, match="crash"):
        fitter.fit(Echo(phases=("train", "val")), TRAIN, VAL)
    torch.load(f"saved/step={step}.ckpt", weights_only=True)
    fitter = trainer(ConfusionMatrixCallback("log"), max_epochs=3)
    fitter.fit(Echo(phases=("train", "val")), TRAIN, VAL, ckpt_path=f"saved/step={step}.ckpt")
    run = cmdl.Run.load("log")
    assert totals(run) == {"val": [10] * 3, "train": [40] * 3}
    assert [record.epoch for record in run.records("val")] == [0, 1, 2]


def test_a_second_fit_starts_a_new_run():
    callback = ConfusionMatrixCallback("log")
    trainer(callback, max_epochs=2).fit(Echo(), TRAIN, VAL)
    trainer(callback).fit(Echo(), TRAIN, TRAIN)
    assert [totals(cmdl.Run.load(path)) for path in ("log/run-001", "log")] == [
        {"val": [10, 10]},
        {"val": [40]},
    ]


def test_the_other_import_name():
    class Other(Steps, pytorch_lightning.LightningModule):
        pass

    callback = ConfusionMatrixCallback()
    pytorch_lightning.Trainer(callbacks=[callback], max_epochs=1, **QUIET).fit(
        Other(), TRAIN, TRAIN
    )
    assert np.array_equal(callback.run["val"][0].counts, EXPECTED)


def test_a_compiled_module():
    torch.compiler.reset()
    callback = ConfusionMatrixCallback()
    trainer(callback).fit(torch.compile(Echo(), backend="aot_eager"), TRAIN, TRAIN)
    assert np.array_equal(callback.run["val"][0].counts, EXPECTED)


def test_mistakes_in_the_setup_fail_early():
    with pytest.raises(cmdl.CmdlError, match="no score"):
        trainer(ConfusionMatrixCallback(scores="macro_f")).fit(Echo(), TRAIN, VAL)
    module = Echo()
    del module.confusion
    with pytest.raises(cmdl.CmdlError, match="no ConfusionMatrixMetric"):
        trainer(ConfusionMatrixCallback()).validate(module, VAL)


def test_an_unusable_folder_does_not_end_training():
    Path("file").touch()
    callback = ConfusionMatrixCallback("file/log")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        trainer(callback, max_epochs=2).fit(Echo(), TRAIN, VAL)
    assert sum("could not save" in str(each.message) for each in caught) == 2
    assert totals(callback.run) == {"val": [10, 10]}


@pytest.mark.parametrize("hook", ["on_validation_batch_end", "on_validation_epoch_end"])
def test_a_key_that_the_module_logs_stays_its_own(hook):
    module, fitter = Echo(), trainer(ConfusionMatrixCallback(), max_epochs=2)
    setattr(module, hook, lambda *args: module.log("val_accuracy", 0.125, prog_bar=True))
    fitter.fit(module, TRAIN, RIGHT)
    assert [fitter.callback_metrics[f"val_{name}"] for name in ("accuracy", "macro_f1")] == [
        0.125,
        1,
    ]
    (result,) = fitter.validate(module, RIGHT)
    assert (result["val_accuracy"], result["val_macro_f1"]) == (0.125, 1)


def test_counts_do_not_leak_into_a_trainer_without_the_callback():
    module = LogsItself()
    trainer(ConfusionMatrixCallback()).fit(module, TRAIN, RIGHT)
    assert trainer().test(module, WRONG)[0]["test_own_accuracy"] == 0


def test_resuming_continues_the_checkpoints_own_run():
    first = trainer(ConfusionMatrixCallback("log"), max_epochs=2)
    first.fit(Echo(), TRAIN, RIGHT)
    first.save_checkpoint("first.ckpt")
    trainer(ConfusionMatrixCallback("log"), max_epochs=2).fit(Echo(), TRAIN, WRONG)
    trainer(ConfusionMatrixCallback("log"), max_epochs=3).fit(
        Echo(), TRAIN, RIGHT, ckpt_path="first.ckpt"
    )
    assert cmdl.Run.load("log").history("accuracy").tolist() == [1, 1, 1]


def test_a_checkpoint_saved_on_an_exception_has_the_counts():
    saver, callback = (
        lightning.pytorch.callbacks.OnExceptionCheckpoint("saved"),
        ConfusionMatrixCallback(),
    )
    with pytest.raises(RuntimeError, match="crash"):
        trainer(ConfusionMatrixCallback(), Crash(3), saver, enable_checkpointing=True).fit(
            Echo(phases=("train",)), TRAIN, VAL
        )
    trainer(callback).fit(Echo(phases=("train",)), TRAIN, VAL, ckpt_path=saver.ckpt_path)
    assert totals(callback.run) == {"train": [40]}


def test_a_metric_that_no_step_updates_gets_a_warning():
    with pytest.warns(cmdl.CmdlWarning, match="No metric was updated"):
        trainer(ConfusionMatrixCallback()).fit(Echo(phases=()), TRAIN, VAL)


def test_a_step_that_fetches_for_itself_keeps_its_loaders_apart():
    loaders = [loader(TRUTH[:21], LOGITS[:21]), TRAIN]
    callback = ConfusionMatrixCallback()
    trainer(callback).validate(FetchesForItself(), loaders)
    assert totals(callback.run) == {"val_0": [21], "val_1": [40]}

    class TrainsLikewise(FetchesForItself):
        def training_step(self, dataloader_iter):
            return super().training_step(next(dataloader_iter)[0])

    trainer(callback, val_check_interval=2).fit(TrainsLikewise(phases=("train", "val")), TRAIN, VAL)
    assert totals(callback.run)["train"] == [40]

    class FetchesTwo(Echo):
        def validation_step(self, dataloader_iter):
            for batch, *_ in [next(dataloader_iter), next(dataloader_iter)]:
                self.count("val", batch)

    with pytest.raises(cmdl.CmdlError, match="which loader"):
        trainer(callback).validate(FetchesTwo(), loaders)


@pytest.mark.parametrize("is_same_trainer", [True, False])
def test_a_validation_that_raised_leaves_no_counts_behind(is_same_trainer):
    class Fails(LogsItself):
        failures = 1

        def on_validation_batch_end(self, outputs, batch, batch_idx):
            if batch_idx == 4 and self.failures:
                self.failures -= 1
                raise RuntimeError("crash")

    module, first = Fails(), trainer()
    with pytest.raises(RuntimeError, match="crash"):
        first.validate(module, WRONG)
    second = first if is_same_trainer else trainer()
    assert second.validate(module, RIGHT)[0]["val_own_accuracy"] == 1


def test_a_metric_that_is_never_reset_keeps_counting():
    module = Echo()
    for _ in range(2):
        trainer().test(module, TRAIN)
    assert module.confusion.matrix().total == 80


def test_logging_the_matrix_itself_is_refused():
    module = Echo()
    module.on_validation_batch_end = lambda *args: module.log("cm", module.confusion)
    with pytest.raises(cmdl.CmdlError, match=r"metric.score\("):
        trainer().validate(module, VAL)


def test_tensorboard_gets_one_event_file_with_the_same_steps_for_two_optimizers():
    class TwoOptimizers(Echo):
        def training_step(self, batch):
            self.count("train", batch)
            self.log("train_loss", 0.0, on_step=False, on_epoch=True)
            for optimizer in self.optimizers():
                optimizer.step()

        def on_validation_epoch_end(self):
            self.log("val_loss", 0.0)

        def configure_optimizers(self):
            return [torch.optim.SGD(self.parameters(), 0.1) for _ in range(2)]

    module, logger = TwoOptimizers(phases=("train", "val")), TensorBoardLogger("board")
    module.automatic_optimization = False
    trainer(ConfusionMatrixCallback(), max_epochs=2, logger=logger).fit(module, TRAIN, VAL)
    assert len(list(Path(logger.log_dir).rglob("events.*"))) == 1
    events = EventAccumulator(logger.log_dir).Reload()
    for key in "val_loss", "val_accuracy", "train_loss", "train_accuracy":
        assert [event.step for event in events.Scalars(key)] == [4, 9]
    assert events.Tags()["images"]


def test_a_run_holds_the_hyperparameters_but_no_secret(monkeypatch):
    monkeypatch.setenv("PL_GLOBAL_SEED", "7")
    module = Echo()
    module.hparams.update(width=32, dropout=0.1, api_key="abc123")
    trainer(ConfusionMatrixCallback("log", params={"width": 64})).fit(module, TRAIN, VAL)
    run = cmdl.Run.load("log")
    expected = {"width": 64, "dropout": 0.1, "seed": 7, "learning_rate": 0.1, "batch_size": 8}
    assert expected.items() <= run.params.items()
    assert "abc123" not in str(run.params)
    assert run.framework == "lightning"


def test_slices_and_single_classes_can_be_monitored():
    class Sliced(Echo):
        def count(self, phase, batch):
            self.confusion.update(*batch, slices={"zero": batch[1] == 0})

    fitter = trainer(ConfusionMatrixCallback(scores=["recall[cat]", "worst_accuracy[zero]"]))
    (logged,) = fitter.validate(Sliced(["cat", "dog", "fox"]), TRAIN)
    is_right = LOGITS.argmax(1) == TRUTH
    by_slice = is_right[TRUTH == 0].mean(), is_right[TRUTH > 0].mean()
    expected = {"val_recall_cat": by_slice[0], "val_worst_accuracy_zero": min(by_slice)}
    assert logged == pytest.approx(expected)


def test_a_shuffled_epoch_says_that_its_order_is_unknown():
    callback, module = (
        ConfusionMatrixCallback(),
        Echo(phases=("train", "val"), keep_predictions=True),
    )
    trainer(callback).fit(module, loader(TRUTH, LOGITS, shuffle=True), VAL)
    train, val = (callback.run[split][0].result.inputs for split in ("train", "val"))
    assert (train.is_shuffled, train.places) == (True, None)
    assert (val.is_shuffled, val.places.tolist()) == (False, list(range(10)))


@pytest.mark.parametrize("callbacks", [[], [ConfusionMatrixCallback()]])
def test_ranks_that_cannot_be_summed_are_refused(callbacks):
    strategy = SingleDeviceStrategy()
    strategy.world_size = 2  # as under XLA, which starts no process group
    with pytest.raises(cmdl.CmdlError, match="cannot sum"):
        trainer(*callbacks, strategy=strategy).validate(LogsItself(), VAL)


@pytest.mark.parametrize(("strategy", "splits"), [("ddp_spawn", 1), ("ddp_fork", 2)])
def test_the_run_comes_back_from_other_processes(strategy, splits):
    variables = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), **ON_CPU}
    python(*script("lightning_launcher"), strategy, **variables)
    assert list(totals(cmdl.Run.load("log")).values()) == [[11, 11], [11]][:splits]


@pytest.fixture
def old_checkpoint():
    """Two batches into the second epoch, with the run that it belongs to."""
    shutil.copytree(ROOT / "tests/fixtures/checkpoints-0.1.0", "old")
    return "old/lightning-step-7.ckpt"


def test_a_checkpoint_of_the_first_release_resumes_whole(old_checkpoint):
    classes = cmdl.Run.load("old/log")["val"][0].classes
    earlier = cmdl.Run.load("old/log")["val"][0].total
    module = Echo(classes, phases=("train", "val"), keep_predictions=True)
    fitter = trainer(ConfusionMatrixCallback("old/log"), max_epochs=2)
    fitter.fit(module, TRAIN, VAL, ckpt_path=old_checkpoint)
    run = cmdl.Run.load("old/log")
    assert totals(run) == {"train": [40, 40], "val": [earlier, 10]}
    assert run["train"][1].predictions.truth[:3].tolist() == [2, 1, 1]


def test_a_checkpoint_loads_even_if_the_metric_has_changed(old_checkpoint):
    callback, module = ConfusionMatrixCallback(), Echo(4, phases=("train",))
    with pytest.warns(cmdl.CmdlWarning, match="only the batches from here on"):
        trainer(callback, max_epochs=2).fit(module, RIGHT, VAL, ckpt_path=old_checkpoint)
    assert totals(callback.run) == {"train": [24]}
