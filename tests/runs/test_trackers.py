from pathlib import Path

import pytest

import cmdl
from cmdl import ConfusionMatrix, Run
from tests.runs import tracked
from tests.runs.filling import filled, of_size

EPOCHS = range(4)


def record(run, split, epoch):
    run.record(split, ConfusionMatrix.from_counts([[5, 1 + epoch], [2, 3]]))


@pytest.fixture(scope="module", autouse=True)
def stop_the_wandb_service():
    yield
    import wandb

    wandb.teardown()


@pytest.mark.parametrize("style", ["before", "after", "between", "no step", "nothing"])
def test_wandb_keeps_the_users_rows_and_ours(tmp_path, style):
    import wandb

    biases = wandb.init(dir=tmp_path)
    run = Run(trackers="wandb")
    for epoch in EPOCHS:
        moments = ["before", "train", "between", "val", "after", "no step"]
        for moment in moments:
            if moment in ("train", "val"):
                record(run, moment, epoch)
            elif moment == style:
                step = None if style == "no step" else epoch
                wandb.log({"loss": epoch, "epoch": epoch + 1}, step=step)
    rows = tracked.wandb_rows(biases)
    expected = [] if style == "nothing" else [(epoch, epoch + 1) for epoch in EPOCHS]
    assert [(row["loss"], row["epoch"]) for row in rows if "loss" in row] == expected
    for split in "train", "val":
        found = [row[key] for row in rows if (key := f"cmdl/{split}_accuracy") in row]
        assert found == run.history("accuracy", split).tolist()


def test_wandb_keeps_the_users_values_of_the_same_names(tmp_path):
    import wandb

    biases = wandb.init(dir=tmp_path)
    own = {"val_accuracy": -1, "val/epoch": -2, "val/report": -3, "val/heatmap": -4}
    wandb.log(own, step=0)
    record(Run(trackers="wandb"), "val", 0)
    record(Run(trackers=cmdl.trackers.WandB(prefix="")), "test", 0)
    (row,) = filter(None, tracked.wandb_rows(biases))
    assert {key: row[key] for key in own} == own
    assert row["cmdl/val_accuracy"] >= 0
    assert row["test_accuracy"] >= 0


def test_wandb_does_not_move_on_within_an_epoch(tmp_path):
    import wandb

    biases = wandb.init(dir=tmp_path)
    run = Run(trackers=cmdl.trackers.WandB(biases))
    for epoch in EPOCHS:
        for _ in range(3):
            run.record("val", of_size(1), epoch=epoch)
        wandb.log({"loss": epoch}, step=epoch)
    run.record("test", of_size(1))
    wandb.log({"final": 1}, step=EPOCHS[-1])
    rows = tracked.wandb_rows(biases)
    assert [row["loss"] for row in rows if "loss" in row] == list(EPOCHS)
    assert [row["final"] for row in rows if "final" in row] == [1]


def test_mlflow_records_stay_with_the_run_that_was_active():
    import mlflow

    mlflow.set_tracking_uri(tracked.mlflow_uri())
    run = Run(trackers="mlflow")
    with mlflow.start_run() as active:
        for epoch in EPOCHS:
            record(run, "val", epoch)
    run.flush()
    tracked.assert_tracked(tracked.from_mlflow(active.info.run_id), run)
    assert len(mlflow.search_runs(output_format="list")) == 1


@pytest.mark.parametrize("shared", [False, True])
def test_tensorboard_keeps_reading_the_users_own_events(shared):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter("board") as writer:
        place = {"writer": writer} if shared else {"log_dir": "board"}
        run = Run(trackers=cmdl.trackers.TensorBoard(**place))
        live = EventAccumulator("board")
        for epoch in EPOCHS:
            writer.add_scalar("loss", epoch, epoch)
            record(run, "val", epoch)
            run.flush()
            writer.flush()
            live.Reload()
    assert [event.value for event in live.Scalars("loss")] == list(EPOCHS)
    tracked.assert_tracked(tracked.from_tensorboard("board" if shared else "board/cmdl"), run)


def test_any_class_or_split_name_makes_a_valid_key():
    class Keys(cmdl.trackers.Tracker):
        def write(self, scores, renderings, step, run_path):
            self.keys = list(scores)

    tracker = Keys()
    cm = ConfusionMatrix.from_counts([[5, 1], [2, 3]], classes=["cat", "../<dog>"])
    Run(trackers=tracker).record("a/b", cm, scores=["recall[cat]", "recall[../<dog>]"])
    assert tracker.keys[0].endswith("_recall_cat")
    assert all(key.replace("-", "_").isidentifier() for key in tracker.keys)


def test_a_tracker_that_is_down_is_tried_ever_more_rarely():
    Path("file").touch()
    run = Run(trackers=cmdl.trackers.TensorBoard("file/events"))
    with pytest.warns(cmdl.CmdlWarning, match="TensorBoard") as caught:
        filled(*range(1, 21), run=run)
    assert (len(caught), len(run["val"])) == (6, 20)


def test_bad_trackers_fail_at_once():
    with pytest.raises(cmdl.CmdlError, match="tensorboard, mlflow, wandb"):
        cmdl.Run(trackers="comet")
    with pytest.raises(cmdl.CmdlError, match="log_dir"):
        cmdl.Run(trackers="tensorboard")
