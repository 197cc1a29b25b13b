"""Sweeps, and what sides are called."""

import json
import uuid
from pathlib import Path

import numpy as np
import pytest

import cmdl
from cmdl import CmdlError, compare, rank
from tests.comparing.models import TRUTH, A, B, answers, matrix, run

ACCURACY_OF_LR = {0.1: 0.6, 0.01: 0.85, 0.001: 0.84}


def sweep(log_dir=None):
    return [
        run(answers(accuracy, 10 * at + seed), log_dir=log_dir, lr=lr, seed=seed, depth=3)
        for at, (lr, accuracy) in enumerate(ACCURACY_OF_LR.items())
        for seed in range(3)
    ]


@pytest.mark.parametrize(
    "log_dir", ["sweep", f"memory://{uuid.uuid4().hex}/sweep"], ids=["disk", "url"]
)
def test_seeds_are_one_recipe(log_dir):
    runs = sweep(log_dir)
    ranking = rank(log_dir)
    best, tied, last = ranking.entries
    assert ranking.settings == ["lr"]
    assert [entry.standing for entry in ranking.entries] == ["best", "tied", "behind"]
    assert (ranking.winner, ranking.tied, last.name) == (None, [tied.name], "lr=0.1")
    assert last.values.tolist() == [each["val"][-1].accuracy for each in runs[:3]]
    assert last.low < last.value < last.high
    assert last.behind == pytest.approx(best.value - last.value)
    assert last.p == pytest.approx(3 * compare(runs[:3], best.side.runs).p)
    assert f"cannot be told from {tied.name}. Clearly behind: lr=0.1 by" in ranking.verdict


def test_every_form():
    ranking = rank(sweep(), score="error_rate")
    frame = ranking.to_frame()
    assert frame.error_rate.is_monotonic_increasing
    assert (frame.lr.iloc[-1], set(frame.runs)) == (0.1, {3})
    assert json.loads(ranking.to_json())["ranking"][-1]["settings"] == {"lr": 0.1}
    assert r"& error\_rate &" in ranking.to_latex()
    assert ranking.to_csv().startswith("name,lr,runs,error_rate")


def test_runs_are_found_at_any_depth_and_grouped_by_their_folders():
    for name, accuracy in ("resnet18", 0.7), ("resnet50", 0.9):
        for seed in range(2):
            run(answers(accuracy, seed), log_dir=f"runs/{name}/seed-{seed}")
    Path("runs/notes.txt").write_text("not a run")
    for source in "runs", "runs/*", ["runs/resnet18", "runs/resnet50"]:
        ranking = rank(source)
        assert [(e.name, len(e.values)) for e in ranking.entries] == [
            ("resnet50", 2),
            ("resnet18", 2),
        ]


def test_equal_params_are_no_recipe_without_seeds():
    ranking = rank([run(pred, log_dir="sweep", lr=0.1) for pred in (A, B)])
    assert [entry.name for entry in ranking.entries] == ["run-002", "run-001"]
    assert 'params={"seed"' in str(ranking)


def test_an_unrecorded_difference_does_not_mix_recipes():
    runs = [
        run(answers(accuracy, seed), log_dir=f"{name}/{seed}", lr=0.1, seed=seed)
        for name, accuracy in (("small", 0.6), ("large", 0.9))
        for seed in range(3)
    ]
    assert rank(runs).winner == "large"


def test_where_output_goes_is_no_setting():
    runs = [run(answers(0.7, n), lr=0.1, data_seed=n, output_dir=f"out/{n}") for n in range(3)]
    (entry,) = rank(runs).entries
    assert entry.side.kind == "seeds"
    assert "only recipe" in rank(runs).verdict


def test_folds_in_a_sweep_are_pooled():
    runs = []
    for depth, pred in (2, A), (8, answers(0.95, 3)):
        for fold, ids in enumerate(np.array_split(np.arange(600), 5)):
            runs.append(cmdl.Run(params={"depth": depth, "fold": fold}))
            runs[-1].record("val", matrix(pred[ids], TRUTH[ids], ids=ids))
    ranking = rank(runs)
    assert (ranking.winner, ranking.entries[1].side.kind) == ("depth=8", "folds")


def test_a_run_that_died_early_is_named_and_left_out():
    run(A, log_dir="sweep", split="train", lr=1)
    run(A, log_dir="sweep", lr=2)
    run(B, log_dir="sweep", lr=3)
    ranking = rank("sweep")
    assert (ranking.winner, len(ranking.left_out)) == ("lr=3", 1)
    assert "run-001" in ranking.findings[-1]


def test_a_resumed_run_counts_once():
    run(A, log_dir="job")
    cmdl.Run.resume("job", 1).record("val", matrix(B))
    assert [entry.value for entry in rank("job").entries] == [(B == TRUTH).mean()]
    assert len(compare("job/*", matrix(A)).sides[0].runs) == 1


def test_nothing_to_rank():
    Path("empty").mkdir()
    for source, message in ("empty", "holds no run"), ("nowhere", "does not exist"), ([], "empty"):
        with pytest.raises(CmdlError, match=message):
            rank(source)


def names(*sides, **options):
    return [side.name for side in compare(*sides, **options).sides]


def test_numbered_runs_are_named_by_what_differs():
    first, second = run(A, log_dir="log", lr=0.1, seed=1), run(B, log_dir="log", lr=0.01, seed=2)
    assert names("log/run-001", "log/run-002") == names(first, second) == ["lr=0.1", "lr=0.01"]
    assert compare(first, second).verdict.startswith("lr=0.01 beats lr=0.1")
    assert names(first, second, names=["old", "new"]) == ["old", "new"]
    assert names(run(A, lr=0.1, seed=1), run(B, lr=0.1, seed=2)) == ["seed=1", "seed=2"]


def test_telling_paths_stay_and_show_their_settings():
    run(A, log_dir="base", lr=0.1)
    run(B, log_dir="tuned", lr=0.01)
    comparison = compare("base", "tuned")
    assert comparison.winner == "tuned"
    assert comparison.verdict.startswith("tuned (lr=0.01) beats base (lr=0.1)")


def test_many_settings_make_a_short_name_and_are_all_listed():
    first, second = (
        run(pred, **dict.fromkeys("pqrs", pred[0] + at)) for at, pred in enumerate((A, A))
    )
    comparison = compare(first, second)
    assert all(side.name.endswith(", ...") for side in comparison.sides)
    assert comparison.settings == list("pqrs")


@pytest.mark.parametrize("pattern", ["{}/{}", "{}_seed{}", "{}-{}", "{}/seed_{}"])
def test_digits_in_a_name_are_kept(pattern):
    sides = [[pattern.format(name, seed) for seed in (1, 10)] for name in ("resnet18", "resnet50")]
    for paths in sides:
        for seed, path in enumerate(paths):
            run(answers(0.7, seed), log_dir=path)
    assert names(*sides) == ["resnet18", "resnet50"]
    assert names(*([cmdl.Run.load(path) for path in paths] for paths in sides)) == names(*sides)
    assert names(sides[0][:1], sides[1][:1]) == [sides[0][0], sides[1][0]]


def test_folders_of_one_name_are_told_apart():
    assert names(run(A, log_dir="a/logs"), run(B, log_dir="b/logs")) == ["a/logs", "b/logs"]


def test_runs_that_are_no_seeds_are_pointed_out():
    runs = sweep()
    assert "were taken for one recipe, but differ in lr" in str(compare(runs[:6], runs[6:]))
    assert "taken for one recipe" not in str(compare(runs[:3], runs[6:]))


def test_a_password_in_a_url_is_never_shown():
    url = f"memory://someone:hunter2@{uuid.uuid4().hex}/sweep"
    run(A, log_dir=url, split="train")
    runs = [run(pred, log_dir=url) for pred in (A, B)]
    for found in rank(url), compare(*runs), compare(url, f"{url}/run-002"):
        assert "hunter2" not in str(found) + found.to_json() + found.to_csv()


def test_predictions_files_are_paired():
    for name, pred in ("old.csv", A), ("new.csv", B):
        rows = [f"{true},{answer}" for true, answer in zip(TRUTH, pred, strict=True)]
        Path(name).write_text("\n".join(["label,prediction", *rows]))
    comparison = compare("old.csv", "new.csv")
    assert (comparison.winner, comparison.p) == ("new.csv", compare(matrix(A), matrix(B)).p)
    assert rank("*.csv").winner == "new.csv"
    assert "params" not in str(rank("*.csv"))
