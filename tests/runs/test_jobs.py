"""A run holds its own history, and can be found again."""

import io
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from cmdl import CmdlError, CmdlWarning, ConfusionMatrix, Run
from cmdl.runs.recorder import Recorder
from tests.runs.filling import FIXTURES, filled, of_size, totals

SPEC = of_size(1).result.spec


def fit(*sizes, first_epoch=0, recorder=None, **resumed_from):
    """As a callback would. The weights' fingerprint is the epoch's total."""
    recorder = recorder or Recorder("log", None, False)
    happened = (lambda record: record.epoch < first_epoch) if first_epoch else None
    recorder.begin_fit(happened, [SPEC], **resumed_from)
    for epoch, size in enumerate(sizes, first_epoch):
        recorder.record("val", of_size(size).result, epoch=epoch, fingerprint=str(size))
    recorder.finish()
    return recorder


def evaluate(matrix, split="test", fingerprint=None, **options):
    recorder = Recorder("log", None, False, **options)
    recorder.record(split, matrix.result, epoch=0, fingerprint=fingerprint)
    recorder.finish()


def test_starting_afresh_keeps_the_earlier_run_apart():
    filled(1, 2, 3)
    filled(7)
    assert (totals(), totals("log/run-001")) == ([7], [1, 2, 3])


def test_resuming_continues_the_history():
    first = filled(1, 2, 3, run=Run("log", params={"lr": 1}))
    Run("log").record("test", of_size(5))
    run = filled(9, run=Run.resume("log", 2))
    assert (totals(), totals("log/run-001")) == ([1, 2, 9], [1, 2, 3])
    assert (run.id, run.params, run.started) == (first.id, {"lr": 1}, first.started)
    assert len(list(run.path.glob("val/*.png"))) == 3
    filled(8, run=Run.resume("log", 3))
    assert [totals(job) for job in Run.load_all("log")] == [[1, 2, 9, 8]]


def test_resuming_draws_what_a_killed_job_did_not():
    (filled(1, 2).path / "val/epoch-0001.png").unlink()
    assert len(list(filled(3, run=Run.resume("log", 2)).path.glob("val/*.png"))) == 3


def test_resuming_one_of_several_jobs_needs_its_folder_or_params():
    filled(1, 2, run=Run("log", params={"lr": 1}))
    filled(5, 6, run=Run("log", params={"lr": 2}))
    with pytest.warns(CmdlWarning, match="holds 2 jobs"):
        assert len(Run.resume("log", 2)) == 0
    assert totals(Run.resume("log", 2, params={"lr": 1})) == [1, 2]
    filled(9, run=Run.resume("log/run-001", 5))
    assert [record.epoch for record in Run.load("log").records()] == [0, 1, 5]


def test_a_format_1_run_can_be_resumed():
    shutil.copytree(FIXTURES / "format-1", "log")
    filled(9, run=Run.resume("log", 2))
    assert [totals(job) for job in Run.load_all("log")] == [[165, 5, 9]]


def test_the_weights_say_which_job_is_resumed():
    fit(1, 2)
    fit(5, 6, 7)
    assert totals(fit(3, first_epoch=2, fingerprint="2").run) == [1, 2, 3]
    assert totals(fit(8, first_epoch=3, fingerprint="6").run) == [5, 6, 7, 8]


def test_weights_from_elsewhere_get_no_history():
    fit(1, 2)
    with pytest.warns(CmdlWarning, match="without a history"):
        assert totals(fit(9, first_epoch=2, fingerprint="other").run) == [9]


def test_a_branch_is_not_taken_for_the_run_that_it_left():
    trunk = fit(1, 2, 3).run_key
    branch = fit(12, 13, first_epoch=1, run_key=trunk).run_key
    assert totals(fit(4, first_epoch=3, fingerprint="1").run) == [1, 2, 3, 4]
    assert totals(fit(5, first_epoch=3, run_key=trunk).run) == [1, 2, 3, 5]
    assert totals(fit(14, first_epoch=3, run_key=branch).run) == [1, 12, 13, 14]
    assert totals(fit(6, first_epoch=3, run_key="unknown").run) == [6]


def test_a_checkpoint_saved_before_the_first_new_record_finds_the_history():
    key = fit(first_epoch=2, run_key=fit(1, 2).run_key).run_key
    assert totals(fit(3, first_epoch=2, run_key=key).run) == [1, 2, 3]


def test_a_second_fit_goes_on_or_starts_afresh():
    recorder = Recorder("log", None, False)
    held = recorder.run
    fit(1, 2, recorder=recorder)
    fit(3, first_epoch=2, recorder=recorder, run_key=recorder.run_key)
    fit(7, recorder=recorder)
    assert (totals(held), totals(recorder.run)) == ([1, 2, 3], [7])
    assert [totals(job) for job in Run.load_all("log")] == [[1, 2, 3], [7]]


def test_a_later_evaluation_joins_its_training_run():
    fit(1, 2, 3)
    evaluate(of_size(8))
    evaluate(of_size(9), "val")
    run = Run.load("log")
    assert (totals(run), totals(run, "test"), run.find("test").epoch) == ([1, 2, 3, 9], [8], 2)
    assert run.find("val", 0).matrix.total == 1
    assert len(Run.load_all("log")) == 1
    assert list(Run.load("log/run-002")) == ["test"]


def test_an_evaluation_joins_the_run_that_made_its_weights():
    fit(1, 2, 3)
    fit(5, 6)
    evaluate(of_size(8), fingerprint="2")
    assert (totals(), Run.load("log").find("test").epoch) == ([1, 2, 3], 1)
    assert [list(job) for job in Run.load_all("log")] == [["val", "test"], ["val"]]


def test_an_evaluation_of_something_else_stands_alone():
    fit(1, 2)
    evaluate(ConfusionMatrix.from_counts([[1]]))
    evaluate(of_size(8), params={"model": "other"})
    assert [list(job) for job in Run.load_all("log")] == [["val"], ["test"], ["test"]]


def test_a_fit_after_an_evaluation_is_a_training_run():
    fit(7)
    recorder = Recorder("log", None, False)
    recorder.record("test", of_size(4).result, epoch=0)
    fit(1, 2, recorder=recorder)
    assert (totals(), totals(split="test")) == ([1, 2], [4])


def test_a_sweep_reads_only_the_epochs_that_it_uses():
    run = filled(1, 2)
    (job,) = Run.load_all("log")
    (run.path / "val/epoch-0000.npz").write_bytes(b"")
    assert job.find().matrix.total == 2
    with pytest.raises(CmdlError, match=r"epoch-0000\.npz is damaged"):
        job.history("accuracy")


def test_the_users_params_outrank_those_that_were_seen():
    recorder = Recorder("log", None, False, params={"lr": 1}, framework="keras")
    recorder.describe({"lr": 2, "optimizer": {"name": "adam", "object": object()}})
    fit(1, recorder=recorder)
    run = Run.load("log")
    assert (run.params, run.framework) == ({"lr": 1, "optimizer.name": "adam"}, "keras")


def test_the_printed_report_shows_the_logged_scores(capsys):
    recorder = Recorder("log", ["macro_dice", "recall[b]"], True)
    cm = ConfusionMatrix.from_counts([[7, 1, 0], [3, 4, 0], [0, 0, 2]], classes=list("abc"))
    recorder.record("val", cm.result, epoch=0)
    recorder.finish()
    for text in capsys.readouterr().out, Path("log/run-001/val/epoch-0000.txt").read_text("utf-8"):
        assert "dice" in text.lower()
        assert f"{cm.score('macro_dice'):.3f}" in text


def test_the_report_is_of_the_epoch_that_was_kept(capsys):
    recorder = Recorder(None, None, True)
    for epoch, size in enumerate([111, 222]):
        recorder.record("val", of_size(size).result, epoch=epoch)
    recorder.finish(kept_epoch=0)
    printed = capsys.readouterr().out
    assert "val, epoch 0 (the weights of epoch 0 were kept, not epoch 1)" in printed
    assert "111" in printed
    assert "222" not in printed


def test_the_report_survives_a_console_without_its_characters():
    recorder = Recorder(None, None, True)
    cm = ConfusionMatrix.from_counts([[5, 1], [2, 3]], classes=["猫", "犬"])
    recorder.record("検証", cm.result, epoch=0)
    console = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    with redirect_stdout(console):
        recorder.finish()
    printed = console.buffer.getvalue().decode("cp1252")
    assert r"\u732b" in printed
    assert r"\u72ac" in printed
    assert "0.727" in printed


def test_a_slice_score_is_logged_where_there_are_slices_and_missed_aloud():
    recorder = Recorder(None, ["accuracy", "worst_accuracy[site]"], False)
    sliced = ConfusionMatrix.from_predictions([0, 1, 1], [0, 1, 0], slices={"site": list("aab")})
    recorder.record("train", of_size(1).result, epoch=0)
    with pytest.warns(CmdlWarning, match=r"worst_accuracy\[site\] was never logged"):
        recorder.finish()
    assert recorder.scores(of_size(1).result) == {"accuracy": 1}
    assert recorder.scores(sliced.result)["worst_accuracy[site]"] == 0


def test_a_resume_from_before_the_first_record_does_not_name_the_earlier_run():
    earlier = fit(1, 2).run_key
    recorder = Recorder("log", None, False)
    recorder.begin_fit(lambda record: False, [SPEC], run_key=earlier)
    assert totals(fit(9, first_epoch=2, run_key=recorder.run_key).run) == [9]


def test_a_job_with_other_classes_is_never_resumed():
    Run("log").record("val", ConfusionMatrix.from_counts([[1]]))
    assert totals(fit(9, first_epoch=1).run) == [9]
