import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cmdl
from tests.helpers import classified, oracle


def read(text, name="file.csv", **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return cmdl.read_predictions(name, **options)


@pytest.mark.parametrize(
    "text",
    [
        "y_true,y_pred\n0,0\n1,0\n1,1\n",
        "\ufeffLabel;PREDICTION\r\n0;0\r\n1,0;0,0\r\n1;1",
        "actual\tPredicted\r0\t0\r1\t0\r1\t1\r",
        ",target,y_pred\n0,0,0.0\n1,1,0.0\n2,1,1.0\n",
        ' Y True , "y pred" ,\n 0 , "0",\n\n1,0 ,\n,,\n  \n1,1,\n',
        "My model, actual vs predicted\n\nsep=;\ny_true;y_pred\n0;0\n1;0\n1;1\n",
        "Actual,Predicted\nid,y_true,y_pred\n7,0,0\n8,1,0\n9,1,1\n",
        "y_true,y_pred\n0,0\n1,0\ny_true,y_pred\n1,1\n",
        "y_true y_pred\n0.000e+00 0\n1 0\n01.0 1\n",
        "y_true,y_pred\n0,FALSE\n1,false\n1,True\n",
        'note,y_true,y_pred\n"a,\nb",0,0\n,1,0\nx,1,1\n',
        "label,score_1,score_0\n0,0.1,0.9\n1,0.4,0.6\n1,0.8,0.2\n",
        "label;p0;p1\n0;0,9;0,1\n1;0,6;0,4\n1;2,0E-1;0,8\n",
        'label,prob_0,prob_1\n0,"0,9",10%\n1,"0,6",40%\n1,"0,2",80%\n',
        "label,prob_class_1,prob_class_0\n0,0.1,0.9\n1,0.4,0.6\n1,0.8,0.2\n",
        "id,y_true,y_pred\nP001,False,False\nP002,True,False\nP003,True,True\n",
        "label,0,1\n0,2,-1\n1,3,2\n1,-2,0\n",
        "label,probability\n0,0.1\n1,0.4\n1,0.8\n",
        "label,logit\n0,-1\n1,-0.2\n1,0.3\n",
        "y_true,y_pred,weight\n0,0,1\n1,0,1.0\n1,1,1\n",
    ],
)
def test_every_spelling_gives_the_clean_result(text):
    cm = read(text)
    assert (cm.classes, cm.counts.tolist()) == ([0, 1], [[1, 0], [1, 1]])


def test_missing_value_words_are_classes():
    cm = read("y_true,y_pred\nNA,NA\nNone,NA\nnull, None\nnan,nan\n1,1.0\n")
    assert cm.classes == ["1", "NA", "None", "nan", "null"]
    assert cm.accuracy == 0.6


def test_codes_that_look_like_numbers_stay_apart():
    assert read("y_true,y_pred\n1.1,1.10\n1.10,1.10\n").counts.tolist() == [[0, 1], [0, 1]]


def test_letter_case_in_labels():
    assert read("y_true,y_pred\ncat,Cat\ndog,DOG.\n").accuracy == 1
    assert read("y_true,y_pred\na,A\nA,A\n").classes == ["A", "a"]
    assert read("y_true,y_pred\ncat,cat\nCat,cat\n", classes=["cat"]).accuracy == 1


def test_scores_by_class_name():
    for header in "score_dog,score_cat", "P(dog),P(cat)", "Dog,Cat":
        cm = read(f"label,{header}\ncat,0.1,0.9\ndog,0.3,0.7\n")
        assert (cm.classes, cm.counts.tolist()) == (["cat", "dog"], [[1, 0], [1, 0]])
    spam = read("label,prob_junk\njunk,0.9\nmail,0.2\n")
    assert (spam.classes, spam.accuracy) == (["mail", "junk"], 1)


def test_options_name_other_columns_and_classes():
    text = "key,gold_tag,guess,label,w\nb,1,1,x,2\na,0,1,x,0.5\nc,-100,9,x,1\n"
    options = {
        "truth": "GOLD_TAG",
        "pred": "guess",
        "ids": "key",
        "weight": "w",
        "ignore_index": -100,
    }
    cm = read(text, **options)
    assert (cm.counts.tolist(), cm.predictions.ids.tolist()) == ([[0, 0.5], [0, 2]], ["b", "a"])
    assert (
        read("y_true,y_pred\ndog,1\ncat,1\n", classes=["cat", "dog"], positive="cat").score(
            "recall"
        )
        == 0
    )


def test_long_ids_survive_an_empty_row():
    cm = read("id,y_true,y_pred\n9007199254740993,0,0\n,,\n9007199254740992,1,1\n")
    assert cm.predictions.ids.tolist() == [2**53 + 1, 2**53]


def test_an_empty_score_is_unanswered():
    with pytest.warns(cmdl.CmdlWarning, match="NaN"):
        assert read("label,p_0,p_1\n0,,\n1,0.1,0.9\n").unanswered.tolist() == [1, 0]


def test_all_formats_agree():
    truth, logits = classified(50, 3)
    names = np.array(["cat", "dog", "fox"])
    np.savez("scores.npz", Y_TRUE=truth, y_pred=logits)
    np.savez("rows.npz", labels=np.eye(3)[truth], logits=logits)
    np.savez("names.npz", y_true=names[truth], y_pred=names[logits.argmax(1)])
    pd.DataFrame({"label": truth, "scores": logits.tolist()}).to_json(
        "lists.jsonl", orient="records", lines=True
    )
    rows = [
        {"label": names[t], "scores": dict(zip(names, s, strict=True))}
        for t, s in zip(truth, logits.tolist(), strict=True)
    ]
    Path("named.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    pd.DataFrame(logits).add_prefix("logit_").assign(target=truth).to_csv("table.tsv", sep="\t")
    for path in Path().iterdir():
        assert np.array_equal(
            cmdl.read_predictions(path).counts, oracle(truth, logits.argmax(1), 3)
        ), path
    assert cmdl.read_predictions("table.tsv", curves=True).score("macro_roc_auc") > 0.8


def test_multilabel():
    cm = read('{"labels": [1, 0], "probs": [0.9, 0.8]}', "file.jsonl", multilabel=True)
    assert cm.counts.tolist() == [[[0, 0], [0, 1]], [[0, 1], [0, 0]]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("y_true,y_pred\n", "no rows"),
        ("0,1\n1,1\n", "No column holds the truth.*--truth"),
        ("y_true,note\n0,x\n", "No column holds the predictions.*--pred"),
        ("label,target,y_pred\n0,1,1\n", "line 1.*'label', 'target'.*--truth"),
        ("title\n\ny_true,y_pred\n0,0\n\n,1\n", "line 6 has no 'y_true'"),
        ('x,y_true,y_pred\n"a\nb",0,0\nc,1\n', "line 4 has no 'y_pred'"),
        ("y_true,y_pred\n0,0\n1,0,5\n", "line 3 has more values"),
        ("t\ny_true,y_pred\n0,0\n1,0,5,5\n", "line 4 has more values"),
        ("y_true,y_pred\n1,0,5,5\n", "line 2 has more values"),
        ('y_true,y_pred\n0,0\n"1,1\n', "line 3 opens a quote"),
        ("y_true,y_pred\n0,0.2\n1,0.9\n", "line 2: 0.2 is not a label.*--probabilities"),
        ("y_true,y_pred\ncat,0\ndog,1\n", "--classes"),
        ("y_true,y_pred\ncat,cat\nCat,cat\n", "line 3: 'cat', 'Cat' could be one class or two"),
        ("y_true,y_pred\n0,0\n1,1\nTotal,2\n", "line 4: 'Total' stands alone"),
        ("y_true,y_pred\n0,0\n1,#N/A\n", "line 3 has no 'y_pred'"),
        ("label,prob_yes,prob_no\n0,0.1,0.9\n1,0.8,0.2\n", "--classes.*--scores"),
        ("y_true,y_pred\ncat,cat\ndog,dog\nAccuracy,0.67\n", "line 4: '0.67' stands alone"),
        ('t\ty_true\ty_pred\n"Hi\t0\t0\nb\t1\t1\n5" disk\t1\t0\n', "line 2 opens a quote"),
        ("y_true,y_pred\n07,7\n7,7\n", "line 3.*one class or two"),
        ("label,p_0,p_1\n0,0.5,0.5\n1,oops,1\n", "line 3: 'oops' in 'p_0' is not a number"),
        ("label,p_0,p_1\n0,0.5,0.5\n2,0,1\n", "line 3: 2 is not among the classes"),
        ("label,score\nham,0.2\nspam,0.9\n", "--probabilities"),
        ("label,prob\nham,0.2\nspam,0.9\n", "--classes"),
        ("y_true,y_pred,weight\n0,0,-1\n", "line 2: a weight"),
        ('y_true,y_pred,weight\n0,0,"1,500"\n', "line 2.*thousands separator"),
        ("y_true,y_pred\né,é\n".encode("cp1252"), "--encoding"),
        ("y_true,y_pred\n0,0\n".encode("utf-16"), "--encoding"),
    ],
)
def test_a_doubtful_file_names_the_line_and_the_cause(text, message):
    with pytest.raises(cmdl.CmdlError, match=f"file.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("{oops", "line 3 is not one JSON object"),
        ("[1, 2]", "line 3 is not one JSON object"),
        ('{"label": 1}', "line 3 has no 'pred'"),
        ('{"label": null, "pred": 1}', "line 3 has no 'label'"),
        ('{"label": 1, "pred": [1]}', "line 3.*another form"),
    ],
)
def test_doubtful_json_lines(second, message):
    with pytest.raises(cmdl.CmdlError, match=message):
        read(f'{{"label": 0, "pred": 0}}\n\n{second}\n', "file.jsonl")


def test_doubtful_arrays():
    np.savez("short.npz", y_true=[0, 1], y_pred=[0])
    np.savez("pickled.npz", y_true=np.array(["a"], object), y_pred=["a"])
    for name, message in ("short.npz", "differ in length"), ("pickled.npz", "str arrays"):
        with pytest.raises(cmdl.CmdlError, match=message):
            cmdl.read_predictions(name)


def test_scores_must_agree_with_the_labels_they_replace():
    text = "y_true,y_pred,probability\n1,1,0.98\n0,0,0.97\n"
    assert read(text).accuracy == 1
    with pytest.raises(cmdl.CmdlError, match="line 3: the scores say 1"):
        read(text, curves=True)
    assert read(text, curves=True, threshold=0.975).accuracy == 1
