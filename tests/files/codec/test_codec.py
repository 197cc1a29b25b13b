import dataclasses
import io
import json
import re

import numpy as np
import pytest
import torch

from cmdl import CmdlError, ConfusionMatrix, MultilabelConfusionMatrix, Run
from cmdl.counting import faults
from cmdl.files import codec
from cmdl.files.codec.specs import encode_spec
from cmdl.matrices.multilabel import as_matrix
from cmdl.tables.result import Note
from cmdl.tables.spec import Spec
from tests.files.codec.kinds import KINDS, contents, everything, plain
from tests.helpers import ROOT, oracle

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.mark.parametrize("kind", KINDS)
def test_all_of_a_result_comes_back(kind):
    result = kind().result
    assert contents(codec.from_bytes(codec.to_bytes(result))) == contents(result)


def test_what_adapters_add_comes_back():
    result = everything().result
    inputs = dataclasses.replace(result.inputs, places=np.arange(6)[::-1], is_shuffled=True)
    extras = {"notes": frozenset(Note), "faults": frozenset(["A label is wrong."])}
    result = dataclasses.replace(result, inputs=inputs, **extras)
    assert contents(codec.from_bytes(codec.to_bytes(result))) == contents(result)


def test_every_option_is_stored():
    stored = {*encode_spec(plain().result.spec), "costs"}
    assert stored == {field.name for field in dataclasses.fields(Spec)}


def test_large_counts_and_many_classes_stay_exact():
    cm = ConfusionMatrix(70_000, top_k=1)
    cm.update([69_999], np.arange(70_000.0)[None])
    for _ in range(40):
        cm = cm + cm
    assert contents(codec.from_bytes(codec.to_bytes(cm.result))) == contents(cm.result)


def test_one_long_id_does_not_widen_the_others():
    cm = ConfusionMatrix(2, keep_predictions=True)
    cm.update([0] * 5000, [0] * 5000, ids=["x" * 10_000, *map(str, range(4999))])
    with np.load(io.BytesIO(codec.to_bytes(cm.result))) as arrays:
        assert arrays["input_id"].nbytes < 50_000


@pytest.mark.parametrize(
    ("other", "cause"),
    [(ConfusionMatrix(3), "classes differ"), (ConfusionMatrix(["no", "yes"], top_k=1), "top_k")],
)
def test_a_checkpoint_is_refused_by_another_metric(other, cause):
    with pytest.raises(CmdlError, match=cause):
        codec.from_checkpoint_bytes(codec.to_bytes(plain().result), other.result.spec)


def test_format_1_always_opens():
    run = Run.load(FIXTURES / "format-1")
    first, second = run["val"]
    assert first.counts.tolist() == [[50, 10], [5, 100]]
    assert (second.classes, second.unanswered.tolist()) == (["no", "yes"], [1, 0])
    assert second.predictions.ids.tolist() == list("abcde")
    assert second.curves.at(0.3).counts.tolist() == [[1, 1], [0, 2]]
    scores = [second.score(name) for name in ("roc_auc", "top_1_accuracy", "cost")]
    assert scores == pytest.approx([0.5, 0.4, 1.4])
    assert run["tags/all"][0].counts.tolist() == [[[0, 1.5], [0, 0.5]], [[0, 0], [0, 2]]]
    assert run["tags/all"][0].exact_match == 0.25
    assert (run.params, run.framework, run.started, run.ended) == ({}, None, None, None)


def test_format_2_always_opens():
    run = Run.load(FIXTURES / "format-2")
    assert (run.params, run.framework) == ({"lr": 0.1, "layers": [64, 32]}, "jax")
    assert list(run) == [kind.__name__ for kind in KINDS]
    for kind in KINDS:
        assert run[kind.__name__] == [kind()]
    assert run["everything"][0].predictions.ids.tolist()[2:4] == [3, "4"]
    assert run["everything"][0].by("age")[2].total == 6
    assert run["groups"][0].by("site")["n"].unanswered.tolist() == [0, 0, 0.5]
    assert run["images"][0].per_input("dice")[1].tolist()[1:] == [1, 1]
    assert run["entities"][0].score("micro_f1") == pytest.approx(1 / 3)


def test_the_format_page_names_every_key_and_array():
    page = (ROOT / "docs/run-format.md").read_text("utf-8")
    for kind in KINDS:
        with np.load(io.BytesIO(codec.to_bytes(kind().result))) as arrays:
            keys = json.loads(arrays["meta"].item())
            names = [re.sub(r"^by_(input|group)_|_(at|count|squares)$|\d+$", "", n) for n in arrays]
        assert [name for name in [*keys, *names] if f"`{name}" not in page] == []


def old_checkpoint(name, cm):
    state = torch.load(FIXTURES / "checkpoints-0.1.0/persistent.pt")
    return codec.from_checkpoint_bytes(state[f"{name}.counts"].numpy().tobytes(), cm.result.spec)


def test_checkpoints_of_the_first_release():
    pixels = old_checkpoint("pixels", ConfusionMatrix(3, keep_predictions=True))
    expected = oracle(pixels.samples.truth, pixels.samples.predicted, 3).tolist()
    assert as_matrix(pixels).counts.tolist() == expected
    assert as_matrix(old_checkpoint("plain", ConfusionMatrix(3))).counts.tolist() == expected
    assert pixels.inputs.ids.tolist() == list(range(len(pixels.inputs)))
    assert (pixels.inputs.sizes > 1).all()

    options = {"curves": True, "from_logits": True, "keep_predictions": True}
    full = old_checkpoint("full", ConfusionMatrix(3, top_k=2, ignore_index=2, **options))
    total = full.samples.weight[full.samples.truth >= 0].sum()
    assert full.matrix.values.sum() == pytest.approx(total)
    assert full.tables["ranks"].values.sum() == pytest.approx(total)
    assert full.tables["curves"].values.sum() == pytest.approx(4 * total)

    tags = old_checkpoint("tags", MultilabelConfusionMatrix(3, keep_predictions=True))
    all_right = (tags.samples.truth == tags.samples.predicted).all(1)
    assert as_matrix(tags).exact_match == all_right.mean()


def test_a_faulty_checkpoint_of_the_first_release_loads_and_raises_when_read():
    with pytest.raises(CmdlError, match="out of range"):
        faults.checked(old_checkpoint("faulty", ConfusionMatrix(3)))


@pytest.mark.parametrize(
    "cm", [ConfusionMatrix(2), ConfusionMatrix(4), ConfusionMatrix(3, top_k=2)]
)
def test_a_checkpoint_of_the_first_release_is_not_misread(cm):
    with pytest.raises(CmdlError, match="other classes"):
        faults.checked(old_checkpoint("plain", cm))


def rewritten(data, **changes):
    with np.load(io.BytesIO(data)) as stored:
        arrays = {
            name: array for name, array in (dict(stored) | changes).items() if array is not None
        }
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"matrix_at": [[0, 0, 1, 1], [1, 0, 0, 1]]}, "out of order"),
        ({"matrix_at": [[0, 0, 1, 2], [0, 1, 0, 1]]}, "outside"),
        ({"matrix_count": [1, 2, 3, -4]}, "does not hold counts"),
        ({"matrix_count": [1, 2, 3, np.nan]}, "does not hold counts"),
        ({"matrix_count": [1e308] * 4}, "too large"),
        ({"matrix_count": None}, "missing"),
    ],
)
def test_a_table_that_cannot_be_is_refused(changes, cause):
    with pytest.raises(CmdlError, match=cause):
        codec.from_bytes(rewritten(codec.to_bytes(plain().result), **changes))


def test_pixels_of_the_first_release_are_not_taken_for_independent():
    state = torch.load(FIXTURES / "checkpoints-0.1.0/persistent.pt")
    without_ids = rewritten(state["pixels.counts"].numpy().tobytes(), **{"kept/id": None})
    spec = ConfusionMatrix(3, keep_predictions=True).result.spec
    result = codec.from_checkpoint_bytes(without_ids, spec)
    assert result.inputs.sizes.tolist() == [40]
    with pytest.raises(CmdlError):
        as_matrix(result).interval("accuracy")


@pytest.mark.parametrize("kind", ["S10", "M8[D]"])
def test_ids_of_any_type_that_the_first_release_took(kind):
    days = [f"2020-01-0{day}" for day in range(1, 6)]
    data = (FIXTURES / "format-1/run-001/val/epoch-0001.npz").read_bytes()
    result = codec.from_bytes(rewritten(data, sample_id=np.array(days, kind)))
    assert result.inputs.ids.tolist() == days
