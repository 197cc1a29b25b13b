"""Ids, clusters, slices and pictures go only with the samples that they belong to."""

from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.metrics import accuracy_score, recall_score

import cmdl
from tests.adapters.keras.models import (
    LOSS,
    SEVERAL_STEPS,
    Batches,
    Echo,
    X,
    Y,
    evaluated,
    fit,
    mlp,
    quiet,
)
from tests.helpers import classified, oracle

IDS = [f"s{at}" for at in range(101)]
SITE = np.array(["north", "south", "east"])[np.arange(101) // 40]
PATIENT = np.arange(101) // 2
BATCHES = [(X[at : at + 16], Y[at : at + 16]) for at in range(0, 101, 16)]
PAIRS = torch.utils.data.TensorDataset(torch.from_numpy(X), torch.from_numpy(Y))


def tf_rows():
    import tensorflow as tf

    return tf.data.Dataset.from_tensor_slices((X, Y))


def tf_generator():
    import tensorflow as tf

    signature = tf.TensorSpec((None, 3)), tf.TensorSpec((None,), tf.int64)
    return tf.data.Dataset.from_generator(lambda: iter(BATCHES), output_signature=signature)


class Reshuffling(Batches):
    def on_epoch_end(self):
        self.batches = self.batches[::-1]


def forwards(rows):
    return torch.utils.data.default_collate(rows)


def by_label(rows):
    return forwards(sorted(rows, key=lambda row: int(row[1])))


IN_ORDER = {
    "tf.data": lambda: tf_rows().map(lambda x, y: (x, y), -1).batch(16).cache().prefetch(2),
    "DataLoader": lambda: torch.utils.data.DataLoader(PAIRS, 16),
    "collate_fn": lambda: torch.utils.data.DataLoader(PAIRS, 16, collate_fn=forwards),
    "PyDataset": lambda: Batches(BATCHES),
}
SHUFFLED = {
    "tf.data": lambda: tf_rows().shuffle(101).batch(16).prefetch(2),
    "DataLoader": lambda: torch.utils.data.DataLoader(PAIRS, 16, shuffle=True),
}
UNKNOWN = {
    "generator": lambda: (batch for batch in BATCHES),
    "from_generator": tf_generator,
    "shuffled once": lambda: tf_rows().shuffle(101, reshuffle_each_iteration=False).batch(16),
    "collate_fn": lambda: torch.utils.data.DataLoader(PAIRS, 16, collate_fn=by_label),
    "sampler": lambda: torch.utils.data.DataLoader(PAIRS, 16, sampler=range(100, -1, -1)),
    "PyDataset": lambda: Reshuffling(BATCHES),
}


@pytest.mark.parametrize("name", IN_ORDER)
def test_data_that_keeps_its_order(name):
    matrix = evaluated(Echo(), quiet(keep_predictions=True, ids=IDS), IN_ORDER[name]())
    wrong = np.flatnonzero(X.argmax(1) != Y)
    assert sorted(matrix.mistakes().ids) == sorted(IDS[at] for at in wrong)


@pytest.mark.parametrize("name", SHUFFLED)
@pytest.mark.parametrize("column", [{"ids": IDS}, {"clusters": PATIENT}, {"slices": {"s": SITE}}])
def test_shuffled_data_takes_no_columns(name, column):
    with pytest.raises(cmdl.CmdlError, match="shuffle=False"):
        evaluated(Echo(), quiet(in_order=True, **column), SHUFFLED[name]())


@pytest.mark.parametrize("name", SHUFFLED)
def test_shuffled_validation_is_refused_before_any_training(name):
    model = mlp()
    with pytest.raises(cmdl.CmdlError, match="shuffle=False"):
        fit(model, quiet(ids=IDS), validation_data=SHUFFLED[name]())
    assert int(model.optimizer.iterations) == 0


@pytest.mark.parametrize("name", UNKNOWN)
def test_data_of_unknown_order_is_counted_but_not_named(name):
    with pytest.raises(cmdl.CmdlError, match="in_order=True"):
        evaluated(Echo(), quiet(ids=IDS), UNKNOWN[name]())
    matrix = evaluated(Echo(), quiet(keep_predictions=True), UNKNOWN[name]())
    assert np.array_equal(matrix.counts, oracle(Y, X.argmax(1), 3))
    with pytest.raises(cmdl.CmdlError, match="shuffled"):
        matrix.mistakes(inputs=IDS).preview(0, 8)


def test_the_user_may_vouch_for_a_generator():
    callback = quiet(keep_predictions=True, ids=IDS, in_order=True)
    assert evaluated(Echo(), callback, UNKNOWN["generator"]()).predictions.ids.tolist() == IDS


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_folder_of_images(shuffle):
    for label, name in enumerate(["dark", "grey", "light"]):
        Path("images", name).mkdir(parents=True)
        for number in range(3):
            Image.new("L", (1, 1), 100 * label).save(f"images/{name}/{number}.png")
    data = keras.utils.image_dataset_from_directory(
        "images", batch_size=4, image_size=(1, 1), shuffle=shuffle, verbose=False
    )
    model = keras.Sequential([keras.Input((1, 1, 3)), keras.layers.Flatten()])
    model.compile(loss=LOSS)
    callback = quiet(data.class_names, keep_predictions=True, ids=data.file_paths)
    if shuffle:
        with pytest.raises(cmdl.CmdlError, match="image_dataset_from_directory"):
            evaluated(model, callback, data)
        return
    kept = evaluated(model, callback, data).predictions
    folders = [Path(path).parent.name for path in kept.ids]
    assert folders == [data.class_names[label] for label in kept.truth]


@pytest.mark.parametrize("options", [{}, {"shuffle": False, "steps_per_epoch": 3}])
def test_training_samples_get_no_pictures_unless_in_order(options):
    callback = quiet(train=True, keep_predictions=True)
    fit(mlp(), callback, **options)
    with pytest.raises(cmdl.CmdlError, match="shuffled"):
        callback.run.mistakes(split="train", inputs=IDS).preview(0, 8)
    mistakes = callback.run.mistakes(inputs=IDS)
    assert mistakes.preview(0, 8) == IDS[mistakes.index[0]]


def test_columns_by_split():
    ids = {"train": IDS, "val": IDS[:50]}
    sites = pd.DataFrame({"s": SITE[:50]})
    callback = quiet(train=True, keep_predictions=True, ids=ids, slices={"val": sites})
    model = mlp()
    fit(model, callback, shuffle=False, validation_data=(X[:50], Y[:50]))
    assert callback.run["train"][0].predictions.ids.tolist() == IDS
    assert callback.run["val"][0].by("s")["south"].total == 10
    assert evaluated(model, callback, X, Y).predictions.ids is None
    with pytest.raises(cmdl.CmdlError, match="shuffle=False"):
        fit(model, callback)
    with pytest.raises(cmdl.CmdlError, match="'validation'"):
        quiet(ids={"validation": IDS})


@pytest.mark.parametrize("length", [100, 102])
def test_columns_of_another_length(length):
    with pytest.raises(cmdl.CmdlError, match=f"{length} values of clusters"):
        evaluated(Echo(), quiet(clusters=np.arange(length)), X, Y)


@pytest.mark.parametrize("options", [{"keep_predictions": True}, {"per_input": True}, {}])
def test_columns_are_not_reused_for_other_data(options):
    model, callback = Echo(), quiet(ids=IDS, **options)
    evaluated(model, callback, X, Y)
    evaluated(model, callback, -X, Y, batch_size=7)
    with pytest.raises(cmdl.CmdlError, match="new callback for each data set"):
        evaluated(model, callback, X[::-1].copy(), Y[::-1].copy())


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize("steps", [1, SEVERAL_STEPS])
def test_slices_and_clusters_and_their_log_keys(steps):
    columns = {"clusters": PATIENT, "slices": {"site": SITE}}
    scores = ["recall[dog]", "worst_accuracy[site]"]
    callback = quiet(["cat", "dog", "fox"], scores=scores, train=True, **columns)
    model = mlp(steps_per_execution=steps)
    history = fit(model, callback)

    said = model.predict(X, verbose=0).argmax(1)
    by_site = {site: accuracy_score(Y[site == SITE], said[site == SITE]) for site in set(SITE)}
    matrix = callback.run["val"][0]
    assert {site: each.accuracy for site, each in matrix.by("site").items()} == by_site
    assert history["val_worst_accuracy_site"] == [min(by_site.values())]
    assert history["val_recall_dog"] == [recall_score(Y, said, average=None)[1]]
    assert "recall_dog" in history

    core = cmdl.ConfusionMatrix(3)
    core.update(Y, said, **columns)
    assert matrix.interval("accuracy") == core.interval("accuracy")


@pytest.mark.usefixtures("either_route")
def test_each_images_own_scores():
    truth, logits = classified((21, 4, 5), 3)
    truth[:, 0] = 255
    callback = quiet(per_input=True, ignore_index=255, background=0, ids=np.arange(21) + 100)
    matrix = evaluated(Echo(), callback, logits, truth, batch_size=8)
    for image, dice in enumerate(matrix.per_input("dice")):
        counts = oracle(truth[image, 1:], logits[image, 1:].argmax(-1), 3)
        assert dice == pytest.approx(2 * counts.diagonal() / (counts.sum(0) + counts.sum(1)))
    assert matrix.score("macro_dice") == pytest.approx(matrix.per_class("dice")[1:].mean())


@pytest.mark.usefixtures("either_route")
def test_entities():
    from seqeval.metrics import f1_score

    tags = np.array(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"])
    truth, logits = classified((21, 7), 5, skill=3)
    lengths = np.arange(21) % 7 + 1
    truth[np.arange(7) >= lengths[:, None]] = -100
    callback = quiet(tags.tolist(), scheme="IOB2", ignore_index=-100)
    matrix = evaluated(Echo(), callback, logits, truth, batch_size=8)
    sentences = [
        [tags[row[:length]].tolist() for row, length in zip(side, lengths, strict=True)]
        for side in (truth, logits.argmax(-1))
    ]
    assert matrix.score("micro_f1") == pytest.approx(f1_score(*sentences))


@pytest.mark.usefixtures("either_route")
def test_weighted_and_multilabel_intervals_equal_the_cores():
    weights = np.random.default_rng(0).random(101, "float32")
    matrix = evaluated(Echo(), quiet(weighted=True), X, Y, sample_weight=weights)
    core = cmdl.ConfusionMatrix(3)
    core.update(Y, X, weights)
    assert matrix.interval("accuracy") == pytest.approx(core.interval("accuracy"), rel=1e-5)

    tags = np.eye(3, dtype="int32")[Y]
    matrix = evaluated(Echo(), quiet(multilabel=True, from_logits=True), X, tags, batch_size=7)
    core = cmdl.MultilabelConfusionMatrix(3, from_logits=True)
    core.update(tags, X)
    assert matrix.interval("micro_f1") == core.interval("micro_f1")


@pytest.mark.usefixtures("either_route")
def test_an_unknown_predicted_label_can_be_a_wrong_answer():
    said = np.where(np.arange(101) < 5, 7, Y).astype("int32")
    assert evaluated(Echo(), quiet(unknown="unanswered"), said, Y).accuracy == 96 / 101
    with pytest.raises(cmdl.CmdlError, match="out of range"):
        evaluated(Echo(), quiet(), said, Y)
