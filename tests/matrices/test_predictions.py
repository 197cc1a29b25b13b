from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image

import cmdl
from cmdl import CmdlError, ConfusionMatrix, Predictions
from cmdl.rendering.matching import UnknownOrder
from tests.rendering.pictures import pixels

COUNT = 12
TRUTH = np.arange(COUNT) % 3
PREDICTED = np.where(np.arange(COUNT) % 2, TRUTH, (TRUTH + 1) % 3)
IMAGES = np.arange(COUNT, dtype=np.uint8)[:, None, None] * np.ones((4, 4), np.uint8)
TEXTS = [f"text {at}" for at in range(COUNT)]
SHUFFLE = np.random.default_rng(0).permutation(COUNT)
WRONG = [0, 2, 4, 6, 8, 10]


def counted(order=slice(None), ids=None, **of_inputs):
    """The data set's samples in this order. `of_inputs` is what an adapter would have noted."""
    cm = ConfusionMatrix(3, keep_predictions=True)
    cm.update(TRUTH[order], PREDICTED[order], ids=ids)
    inputs = replace(cm.result.inputs, **of_inputs)
    return ConfusionMatrix.holding(replace(cm.result, inputs=inputs))


def shown(mistakes):
    """Which of the data set's images each mistake is shown with."""
    numbers = [int(np.asarray(mistakes.preview(at)).flat[0]) for at in range(len(mistakes))]
    assert TRUTH[numbers].tolist() == mistakes.truth.tolist()
    return sorted(numbers)


def test_mistakes_come_most_confident_first():
    scores = [[0.4, 0.6], [0.9, 0.1], [0.1, 0.9], [0.7, 0.3], [0.2, 0.8]]
    cm = ConfusionMatrix(["cat", "dog"], keep_predictions=True, ignore_index=-1)
    cm.update([0, -1, 0, 1, 1], scores, ids=list("abcde"))
    assert cm.mistakes().ids.tolist() == ["c", "d", "a"]
    assert cm.mistakes(true="cat").index.tolist() == [2, 0]
    assert cm.mistakes(predicted="cat").names(0) == ("dog", "cat")
    assert len(cm.predictions) == 4
    assert "3 of 3 samples" in repr(cm.mistakes())


def test_multilabel_mistakes():
    cm = cmdl.MultilabelConfusionMatrix(["red", "big"], keep_predictions=True, from_logits=False)
    cm.update([[1, 0], [1, 1], [0, 1]], [[0.2, 0.1], [0.9, 0.9], [0.9, 0.8]])
    assert cm.mistakes().index.tolist() == [2, 0]
    assert cm.mistakes(true="red").names(0) == ("red", "none")
    assert cm.mistakes().to_frame()["predicted"].tolist() == [["red", "big"], []]


def test_they_need_kept_predictions():
    with pytest.raises(CmdlError, match="keep_predictions"):
        ConfusionMatrix(2).mistakes()


def test_as_a_frame():
    cm = ConfusionMatrix(["cat", "dog"], keep_predictions=True, unknown="unanswered")
    slices = {"site": ["n", "s", "s"], "true": [1, 2, 3]}
    cm.update(["cat", "dog", "dog"], ["cat", "cat", "?"], [1, 2, 3], ids=[7, 8, 9], slices=slices)
    frame = cm.mistakes().to_frame()
    assert frame.index.tolist() == [1, 2]
    assert frame.loc[1, ["id", "true", "predicted", "weight", "site", "slice true"]].tolist() == [
        8, "dog", "cat", 2, "s", 2
    ]  # fmt: skip
    assert pd.isna(frame.loc[2, "predicted"])


@pytest.mark.parametrize(
    "cm",
    [
        counted(),
        counted(ids=np.arange(COUNT) + 1),
        counted(ids=np.arange(COUNT) // 2),
        counted(SHUFFLE, ids=SHUFFLE),
        counted(SHUFFLE, ids=SHUFFLE, is_shuffled=True),
        counted(SHUFFLE, places=SHUFFLE, is_shuffled=True),
        counted(SHUFFLE, ids=SHUFFLE, places=SHUFFLE),
        counted(np.array(WRONG), ids=WRONG),
        counted(np.array(WRONG[::-1]), places=np.array(WRONG[::-1])),
    ],
)
@pytest.mark.parametrize("inputs", [IMAGES, list(zip(IMAGES, TRUTH, strict=True))])
def test_each_sample_gets_its_own_picture(cm, inputs):
    assert shown(cm.mistakes(inputs=inputs)) == WRONG


@pytest.mark.parametrize(
    ("cm", "inputs", "message"),
    [
        (counted(SHUFFLE, is_shuffled=True), IMAGES, "shuffled"),
        (counted(SHUFFLE, ids=[f"#{at}" for at in SHUFFLE], is_shuffled=True), IMAGES, "shuffled"),
        (counted(ids=SHUFFLE, places=np.arange(COUNT)), IMAGES, "dict by id"),
        (counted(SHUFFLE), list(zip(IMAGES, TRUTH, strict=True)), "labels in inputs"),
    ],
)
def test_an_unknown_order_gives_no_picture(cm, inputs, message):
    with pytest.raises(UnknownOrder, match=message):
        cm.mistakes(inputs=inputs)


@pytest.mark.parametrize(
    "cm", [counted(), counted(SHUFFLE, ids=SHUFFLE), counted(SHUFFLE, places=SHUFFLE)]
)
@pytest.mark.parametrize("length", [COUNT - 1, COUNT + 1])
def test_the_inputs_of_another_split_are_refused(cm, length):
    with pytest.raises(CmdlError, match="this split"):
        cm.mistakes(inputs=np.zeros((length, 4, 4)))


@pytest.mark.parametrize("site", [np.arange(COUNT) // 4, np.arange(COUNT) % 3])
def test_a_slice_finds_its_pictures_among_all(site):
    cm = ConfusionMatrix.from_predictions(
        TRUTH, PREDICTED, slices={"site": site}, keep_predictions=True
    )
    mistakes = cm.by("site")[1].mistakes(inputs=IMAGES)
    assert shown(mistakes) == sorted(mistakes.index) == [at for at in WRONG if site[at] == 1]


def test_two_data_sets_do_not_share_one_set_of_pictures():
    one = counted(places=np.arange(COUNT))
    with pytest.raises(CmdlError, match="inputs"):
        (one + one).mistakes(inputs=IMAGES)


def test_an_index_is_only_called_so_if_it_is_one():
    assert sorted(counted(SHUFFLE, places=SHUFFLE).mistakes().index) == WRONG
    shuffled = counted(SHUFFLE, is_shuffled=True).mistakes()
    assert shuffled.is_shuffled
    assert repr(shuffled).split()[:2] == ["order", "counted"]


def test_ids_find_their_inputs_in_a_dict_or_an_index():
    ids = np.array([f"#{at}" for at in range(COUNT)])
    cm = counted(SHUFFLE, ids=ids[SHUFFLE], is_shuffled=True)
    assert shown(cm.mistakes(inputs=dict(zip(ids, IMAGES, strict=True)))) == WRONG
    assert shown(cm.mistakes(inputs=pd.Series(list(IMAGES), ids))) == WRONG
    with pytest.raises(CmdlError, match="no entry for"):
        cm.mistakes(inputs={"#0": IMAGES[0]})


def test_a_shuffled_frame_keeps_its_texts():
    column = pd.Series(TEXTS).iloc[SHUFFLE]
    mistakes = counted(SHUFFLE, ids=column.index).mistakes(inputs=column)
    texts = [mistakes.preview(at) for at in range(len(mistakes))]
    assert texts == [TEXTS[at] for at in mistakes.ids]


@pytest.mark.parametrize("kind", [str, Path])
def test_inputs_can_be_paths(kind):
    paths = [f"{at}.png" for at in range(COUNT)]
    for path, image in zip(paths, IMAGES, strict=True):
        Image.fromarray(image).save(path)
    cm = counted(SHUFFLE, ids=np.array(paths)[SHUFFLE], is_shuffled=True)
    assert shown(cm.mistakes(inputs=list(map(kind, paths)))) == WRONG


@pytest.mark.parametrize(
    "inputs",
    [
        np.array(TEXTS),
        np.array(TEXTS, bytes),
        pa.array(TEXTS),
        pd.DataFrame({"label": TRUTH, "text": TEXTS}),
        [{"tokens": text.split()} for text in TEXTS],
    ],
)
def test_texts_in_any_container(inputs):
    assert counted().mistakes(inputs=inputs).preview(1) == "text 2"


def test_what_is_no_image():
    Path("0.png").write_text("not a picture")
    mistakes = counted().mistakes()
    assert mistakes.with_inputs(["see a.png"] * COUNT).preview(0) == "see a.png"
    for inputs in ["0.png"] * COUNT, [Path("absent.png")] * COUNT, np.zeros((COUNT, 7)):
        with pytest.raises(CmdlError, match="image"):
            mistakes.plot(inputs)
    for inputs in None, "folder", iter(IMAGES):
        with pytest.raises(CmdlError, match="inputs"):
            mistakes.plot(inputs)


@pytest.mark.parametrize("shape", [(6, 5), (6, 5, 1), (1, 6, 5), (6, 5, 3), (3, 6, 5)])
def test_channels_can_be_anywhere(shape):
    images = np.random.default_rng(0).normal(size=(COUNT, *shape))
    picture = counted().mistakes(inputs=images).preview(0)
    assert (picture.size, np.asarray(picture).max()) == ((5, 6), 255)


def test_a_deep_image_is_stretched_and_the_users_own_is_untouched():
    scan = Image.fromarray(np.linspace(1000, 3000, 400).reshape(20, 20).astype(np.uint16))
    picture = counted().mistakes(inputs=[scan] * COUNT).preview(0, 10)
    assert (picture.size, scan.size) == ((10, 10), (20, 20))
    assert 100 < np.asarray(picture).mean() < 155


def test_a_pixel_is_shown_with_its_image_and_a_token_with_its_word():
    truth = np.zeros((3, 4), int)
    predicted = truth.copy()
    predicted[2, 1] = 1
    cm = ConfusionMatrix.from_predictions(truth, predicted, 5, keep_predictions=True)
    assert cm.mistakes(inputs=["a", "b", "c"]).preview(0) == "c"
    assert cm.mistakes(inputs=TEXTS).preview(0) == "text 9"


@pytest.mark.parametrize("inputs", [IMAGES, [f"$^{{ 猫 🦊 {text} " * 40 for text in TEXTS]])
def test_the_grid_says_what_it_leaves_out(inputs):
    figure = counted().mistakes().plot(inputs, limit=4)
    assert len(figure.axes) == 4
    assert figure.get_suptitle().startswith("4 of 6")
    assert figure.axes[1].get_title() == "2 → 0"
    assert pixels(figure).min() < 100


def test_selecting():
    every = Predictions.of(counted().result)
    assert len(every[[]]) == 0
    assert every[3].index.tolist() == [3]
    assert every[[1, 5]].truth.tolist() == [1, 2]
    assert every[every.wrong][1:3].rows.tolist() == [2, 4]


def test_a_slice_needs_the_inputs_of_the_whole_data_set():
    halves = {"half": np.arange(COUNT) // 6}
    cm = ConfusionMatrix.from_predictions(TRUTH, PREDICTED, slices=halves, keep_predictions=True)
    with pytest.raises(CmdlError, match="part of a larger data set"):
        cm.by("half")[1].mistakes(inputs=TEXTS[6:])


def test_frames_of_file_names_that_are_not_utf_8():
    odd, escaped = "caf\udce9", "caf\\udce9"
    names = [odd, "tea"]
    slices = {"folder": names, "drink": names}
    cm = ConfusionMatrix(names, keep_predictions=True)
    cm.update(names, names[::-1], ids=names, slices=slices)
    assert cm.mistakes().to_frame().id.tolist() == [escaped, "tea"]
    for shown in cm, cm.report(), cm.by("folder"):
        assert shown.to_frame().index[0] == escaped
    assert cm.by("folder", "drink").to_frame().index[0] == (escaped, escaped)
