"""The trackers as the Keras and Lightning callbacks drive them."""

import pytest
from lightning.pytorch import loggers

import cmdl
from cmdl.lightning import ConfusionMatrixCallback
from tests.adapters.keras.models import fit, mlp, quiet
from tests.adapters.lightning.models import Echo, loader, trainer
from tests.helpers import classified
from tests.runs import tracked

DATA = loader(*classified(40, 3))


def test_from_keras(tmp_path):
    import mlflow
    import wandb

    mlflow.set_tracking_uri(tracked.mlflow_uri())
    wandb_run = wandb.init(dir=tmp_path)
    callback = quiet(log_dir="log", trackers=["tensorboard", "mlflow", "wandb"])
    with mlflow.start_run() as mlflow_run:
        fit(mlp(), callback, epochs=2)
    tracked.assert_tracked(
        tracked.from_tensorboard(callback.run.path / "tensorboard"), callback.run
    )
    tracked.assert_tracked(tracked.from_mlflow(mlflow_run.info.run_id), callback.run)
    tracked.assert_tracked(tracked.from_wandb(wandb_run), callback.run)


def test_from_lightning(tmp_path):
    board = loggers.TensorBoardLogger("board")
    flow = loggers.MLFlowLogger(tracking_uri=tracked.mlflow_uri(), artifact_location="artifacts")
    biases = loggers.WandbLogger(save_dir=tmp_path, offline=True)
    callback = ConfusionMatrixCallback()
    trainer(callback, logger=[board, flow, biases], max_epochs=2).fit(Echo(), DATA, DATA)
    tracked.assert_tracked(tracked.from_tensorboard(board.log_dir), callback.run)
    tracked.assert_tracked(tracked.from_mlflow(flow.run_id), callback.run)
    tracked.assert_tracked(tracked.from_wandb(biases.experiment, "val_macro_f1"), callback.run)


def test_a_logger_that_is_down_does_not_end_training():
    class Down(loggers.CSVLogger):
        def log_metrics(self, metrics, step=None):
            if metrics:
                raise ConnectionError("refused")

    callback = ConfusionMatrixCallback()
    with pytest.warns(cmdl.CmdlWarning, match="Down.*refused"):
        trainer(callback, logger=Down("logs"), max_epochs=2).fit(Echo(), DATA, DATA)
    assert len(callback.run["val"]) == 2
