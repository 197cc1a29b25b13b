"""Whole entities, against seqeval in both of its modes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval import scheme as seqeval_schemes
from seqeval.metrics import classification_report

import cmdl
from cmdl.tables.schemes import SCHEMES

pytestmark = pytest.mark.filterwarnings("ignore:::seqeval", "ignore:::sklearn", "ignore:::numpy")
IOB2 = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def tags_of(scheme):
    return ["O", *(f"{prefix}-{kind}" for kind in ("PER", "LOC") for prefix in SCHEMES[scheme])]


def sentences(scheme, seed):
    """Random tags, which break every scheme in every way, and predictions that mostly agree."""
    rng = np.random.default_rng(seed)
    tags = np.array(tags_of(scheme))
    truth = [rng.choice(tags, length) for length in rng.integers(1, 12, size=30)]
    pred = [np.where(rng.random(len(row)) < 0.2, rng.choice(tags, len(row)), row) for row in truth]
    return [row.tolist() for row in truth], [row.tolist() for row in pred]


def assert_scores_as_in(cm, report):
    for average in "micro", "macro", "weighted":
        for ours, theirs in ("precision", "precision"), ("recall", "recall"), ("f1", "f1-score"):
            assert cm.score(f"{average}_{ours}") == pytest.approx(report[f"{average} avg"][theirs])
    for position, name in enumerate(cm.classes[:-1]):
        assert cm.support[position] == report.get(name, {"support": 0})["support"]


@pytest.mark.parametrize("scheme", SCHEMES)
@settings(max_examples=15)
@given(seed=st.integers(0, 10**6))
def test_strict_mode(scheme, seed):
    truth, pred = sentences(scheme, seed)
    cm = cmdl.ConfusionMatrix(tags_of(scheme), scheme=scheme, strict=True)
    cm.update(truth, pred)
    options = {"mode": "strict", "scheme": getattr(seqeval_schemes, scheme)}
    assert_scores_as_in(cm, classification_report(truth, pred, output_dict=True, **options))


@pytest.mark.parametrize("scheme", SCHEMES)
@settings(max_examples=15)
@given(seed=st.integers(0, 10**6))
def test_default_mode(scheme, seed):
    truth, pred = sentences(scheme, seed)
    cm = cmdl.ConfusionMatrix.from_predictions(truth, pred, scheme=scheme)

    def in_iobes(rows):  # seqeval's default mode does not know BILOU's letters
        return [[tag.replace("L-", "E-").replace("U-", "S-") for tag in row] for row in rows]

    assert_scores_as_in(cm, classification_report(*map(in_iobes, (truth, pred)), output_dict=True))


def test_a_wrong_type_is_told_from_a_wrong_boundary():
    truth = [["B-PER", "I-PER", "O", "B-LOC", "O", "B-LOC", "O", "O"]]
    pred = [["B-PER", "O", "O", "B-PER", "O", "O", "O", "B-LOC"]]
    cm = cmdl.ConfusionMatrix.from_predictions(truth, pred, IOB2, scheme="IOB2")
    assert cm.classes == ["PER", "LOC", "nothing"]
    assert cm.counts.tolist() == [[0, 0, 1], [1, 0, 1], [1, 1, 0]]
    assert cm.result.tables["boundaries"].dense().tolist() == [[1, 0, 0], [1, 0, 0]]


def test_word_pieces_do_not_part_an_entity_and_sentences_do():
    truth = np.array([[1, -100, 2, 2], [2, 0, -100, -100]])
    scores = np.eye(5)[[[1, 0, 2, 2], [2, 0, 3, 3]]]
    cm = cmdl.ConfusionMatrix(IOB2, scheme="IOB2", ignore_index=-100)
    cm.update(truth, scores)
    assert cm.counts.tolist() == [[2, 0, 0], [0, 0, 0], [0, 0, 0]]


def test_batching_changes_nothing():
    truth, pred = sentences("IOB2", 0)
    whole = cmdl.ConfusionMatrix.from_predictions(truth, pred, IOB2, scheme="IOB2")
    streamed = cmdl.ConfusionMatrix(IOB2, scheme="IOB2")
    for number, sentence in enumerate(zip(truth, pred, strict=True)):
        streamed.update(*sentence)
        if number % 7 == 0:
            assert streamed.total >= 0
    assert streamed == whole
    assert np.array_equal(streamed.per_input("f1"), whole.per_input("f1"), equal_nan=True)


def test_a_long_sentence_is_not_cut_into_pieces():
    tags = np.r_[1, np.full(200_000, 2)]
    assert cmdl.ConfusionMatrix.from_predictions(tags, tags, IOB2, scheme="IOB2").total == 1


def test_weights_slices_and_kept_entities():
    truth = [["B-PER", "O", "B-LOC"], ["B-LOC"]]
    pred = [["B-PER", "B-PER", "B-LOC"], ["B-PER"]]
    cm = cmdl.ConfusionMatrix(IOB2, scheme="IOB2", keep_predictions=True)
    cm.update(truth, pred, [1.0, 3.0], ids=["a", "b"], slices={"genre": ["news", "web"]})
    assert cm.counts.tolist() == [[1, 0, 0], [3, 1, 0], [1, 0, 0]]
    assert cm.by("genre")["web"].counts.tolist() == [[0, 0, 0], [3, 0, 0], [0, 0, 0]]
    assert sorted(cm.mistakes().ids.tolist()) == ["a", "b"]


def test_an_entity_with_a_nan_score_is_unanswered():
    scores = np.eye(5)[[[1, 2, 0]]]
    scores[0, 1] = np.nan
    cm = cmdl.ConfusionMatrix(IOB2, scheme="IOB2")
    with pytest.warns(cmdl.CmdlWarning, match="NaN"):
        cm.update([[1, 2, 0]], scores)
    assert (cm.unanswered.tolist(), cm.score("micro_recall")) == ([1, 0, 0], 0)


@pytest.mark.parametrize(
    ("classes", "options", "message"),
    [
        (["O", "S-PER"], {"scheme": "IOB2"}, "not a tag of IOB2"),
        (5, {"scheme": "IOB2"}, "Pass the tags' names"),
        (IOB2, {"scheme": "BIO2"}, "scheme is one of"),
        (IOB2, {"strict": True}, "Pass a scheme"),
        (IOB2, {"scheme": "IOB2", "top_k": 2}, "cannot go with"),
    ],
)
def test_bad_options(classes, options, message):
    with pytest.raises(cmdl.CmdlError, match=message):
        cmdl.ConfusionMatrix(classes, **options)
