"""Each kind of model, against scikit-learn and seqeval."""

import datasets
import numpy as np
import pytest
import torch
import transformers
from seqeval import metrics as seqeval
from seqeval.scheme import IOB2
from sklearn import metrics

from cmdl import CmdlError, CmdlWarning
from cmdl.transformers import attach
from tests.adapters.transformers import models
from tests.adapters.transformers.models import NAMES, SIZES, TAGS, bert, texts, trainer
from tests.helpers import oracle


def evaluated(job, *classes, **options):
    confusion = attach(job, *classes, verbose=False, **options)
    return job.evaluate(), confusion.run["val"][-1]


def test_text():
    job = trainer()
    logged, cm = evaluated(job)
    truth, predicted = models.truth_and_predictions(job.model, texts())
    assert len(set(predicted)) > 1
    assert (cm.classes, cm.counts.tolist()) == (NAMES, oracle(truth, predicted, 3).tolist())
    expected = metrics.f1_score(truth, predicted, average="macro")
    assert logged["eval_macro_f1"] == pytest.approx(expected)
    assert job.state.log_history[-1]["eval_macro_f1"] == logged["eval_macro_f1"]


def test_images_and_names_that_repeat():
    torch.manual_seed(0)
    names = dict(enumerate(["crane", "crane", "fox"]))
    config = transformers.ViTConfig(image_size=4, patch_size=2, id2label=names, **SIZES)
    model = transformers.ViTForImageClassification(config)
    images = [{"pixel_values": torch.randn(3, 4, 4), "labels": at % 3} for at in range(10)]
    _, cm = evaluated(trainer(model, images))
    expected = oracle(*models.truth_and_predictions(model, images, "pixel_values"), 3)
    assert cm.classes == ["crane (0)", "crane (1)", "fox"]
    assert cm.counts.tolist() == expected.tolist()


def test_masks_that_are_larger_than_the_logits():
    torch.manual_seed(0)
    sizes = {"depths": [1], "sr_ratios": [1], "hidden_sizes": [4], "num_attention_heads": [1]}
    config = transformers.SegformerConfig(
        num_encoder_blocks=1, decoder_hidden_size=4, num_labels=3, **sizes
    )
    model = transformers.SegformerForSemanticSegmentation(config)
    masks = torch.tensor([0, 1, 2, 255])[torch.randint(4, (5, 12, 12))]
    images = [{"pixel_values": torch.randn(3, 12, 12), "labels": mask} for mask in masks]
    _, cm = evaluated(trainer(model, images), per_input=True)

    small = torch.tensor(np.array(models.logits_of(model, images, "pixel_values")))
    predicted = torch.nn.functional.interpolate(small, 12, mode="bilinear").argmax(1)
    assert cm.counts.tolist() == oracle(masks[masks != 255], predicted[masks != 255], 3).tolist()
    assert cm.per_input("dice").shape == (5, 3)


@pytest.mark.parametrize("strict", [None, False, True])
def test_tokens_and_entities(strict):
    model, rows = bert("TokenClassification", TAGS), models.sentences(60)
    truth, predicted = [], []
    for row, logits in zip(rows, models.logits_of(model, rows), strict=True):
        labels = np.array(row["labels"])
        truth.append([TAGS[label] for label in labels[labels >= 0]])
        predicted.append([TAGS[label] for label in logits.argmax(1)[labels >= 0]])

    job = trainer(model, rows, parts={"data_collator": models.pad})
    if strict is None:
        flat = np.concatenate(truth), np.concatenate(predicted)
        expected = metrics.confusion_matrix(*flat, labels=TAGS)
        assert evaluated(job)[1].counts.tolist() == expected.tolist()
        return
    logged, _ = evaluated(job, scheme="IOB2", strict=strict)
    mode = {"mode": "strict", "scheme": IOB2} if strict else {}
    assert 0 < logged["eval_micro_f1"] == pytest.approx(seqeval.f1_score(truth, predicted, **mode))


@pytest.mark.parametrize("settings", [{"problem_type": "multi_label_classification"}, {}])
def test_multilabel_is_read_from_the_model(settings):
    model = bert(**settings)
    rows = [{**row, "labels": [float(t % 2) for t in row["input_ids"][:3]]} for row in texts()]
    logged, cm = evaluated(trainer(model, rows), scores="hamming_loss")
    truth = np.array([row["labels"] for row in rows])
    predicted = np.array(models.logits_of(model, rows)) > 0
    assert cm.counts.tolist() == metrics.multilabel_confusion_matrix(truth, predicted).tolist()
    assert logged["eval_hamming_loss"] == pytest.approx(metrics.hamming_loss(truth, predicted))


def test_a_model_that_returns_more_than_logits():
    _, plain = evaluated(trainer())
    assert evaluated(trainer(bert(output_hidden_states=True)))[1] == plain
    with pytest.raises(CmdlError, match="output="):
        evaluated(trainer(bert(output_hidden_states=True)), output=1)


def test_no_logits_are_held():
    class Watched(transformers.Trainer):
        def evaluation_loop(self, *given, **named):
            self.output = super().evaluation_loop(*given, **named)
            return self.output

    job = trainer(kind=Watched)
    assert evaluated(job)[1].total == 21
    assert (job.output.predictions, job.output.label_ids) == (None, None)


@pytest.mark.parametrize("lengths", ["in order", "grouped"])
def test_kept_predictions_are_never_paired_with_other_inputs(lengths):
    model, rows = bert(), texts()
    for at, row in enumerate(rows):
        row["input_ids"] = row["input_ids"][: 2 + at % 4]

    def collate(batch):
        padded = models.pad([{**row, "labels": [row["labels"]]} for row in batch])
        return padded | {"labels": padded["labels"][:, 0]}

    grouping = {}
    if lengths == "grouped":
        grouping = models.GROUP_BY_LENGTH
    job = trainer(model, rows, parts={"data_collator": collate}, **grouping)
    _, cm = evaluated(job, keep_predictions=True)
    truth, predicted = models.truth_and_predictions(model, rows)
    assert cm.counts.tolist() == oracle(truth, predicted, 3).tolist()
    if cm.predictions.is_shuffled:
        assert lengths == "grouped"
        with pytest.raises(CmdlError, match="shuffled"):
            cm.mistakes(inputs=["text"] * len(rows))
    else:
        assert cm.predictions.predicted.tolist() == predicted[cm.predictions.index].tolist()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda: bert(names=["score"]), "regressor"),
        (lambda: transformers.BertLMHeadModel(bert(is_decoder=True).config), "generates text"),
        (models.Echo, "classes="),
    ],
)
def test_what_is_no_classifier_is_refused_at_once(model, cause):
    job = trainer(model())
    with pytest.raises(CmdlError, match=cause):
        attach(job)
    assert "prediction_step" not in vars(job)


def test_question_answering_is_refused():
    rows = [{"input_ids": [1, 2, 3], "start_positions": 0, "end_positions": 1}]
    with pytest.raises(CmdlError, match="several labels"):
        evaluated(trainer(bert("QuestionAnswering", NAMES[:2]), rows))


def test_data_without_labels():
    job = trainer()
    confusion = attach(job)
    unlabelled = [{"input_ids": row["input_ids"]} for row in texts()]
    assert job.predict(unlabelled).predictions.shape == (21, 3)
    with pytest.warns(CmdlWarning, match="no labelled sample"):
        job.evaluate(unlabelled)
    assert not confusion.run


def test_dropping_the_last_batch_is_told():
    with pytest.warns(CmdlWarning, match="drop_last also leaves 1 sample"):
        assert evaluated(trainer(dataloader_drop_last=True))[1].total == 20


def described(rows):
    columns = [{"name": f"r{at}", "patient": at // 3, "site": "ab"[at % 2]} for at in range(21)]
    return [row | more for row, more in zip(rows, columns, strict=True)]


@pytest.mark.parametrize("kind", [list, datasets.Dataset.from_list])
def test_ids_clusters_and_slices_are_columns_of_the_data(kind):
    job = trainer(data=kind(described(texts())), metric_for_best_model="worst_accuracy_site")
    columns = {"ids": "name", "clusters": "patient", "slices": "site"}
    logged, cm = evaluated(job, keep_predictions=True, scores="worst_accuracy[site]", **columns)
    truth, predicted = models.truth_and_predictions(job.model, texts())
    by_site = [metrics.accuracy_score(truth[at::2], predicted[at::2]) for at in range(2)]
    assert [cm.by("site")[site].accuracy for site in "ab"] == pytest.approx(by_site)
    assert logged["eval_worst_accuracy_site"] == pytest.approx(min(by_site))
    assert set(cm.mistakes().ids) == {f"r{at}" for at in np.flatnonzero(truth != predicted)}
    assert cm.predictions.to_frame().cluster.tolist() == [at // 3 for at in range(21)]


def test_columns_that_cannot_be_matched_are_refused():
    with pytest.raises(CmdlError, match="no column 'ward'"):
        evaluated(trainer(data=described(texts())), slices=["site", "ward"])
    with pytest.raises(CmdlError, match="without group_by_length"):
        evaluated(trainer(data=described(texts()), **models.GROUP_BY_LENGTH), slices="site")
    with pytest.raises(CmdlError, match="names of"):
        attach(trainer(), slices={"site": ["a", "b"]})
