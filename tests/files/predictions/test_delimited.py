import numpy as np
import pandas as pd
import pytest

import cmdl
from tests.files.predictions.files import read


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
        "predict,p0,p1,label\n0,0.9,0.1,0\n0,0.4,0.6,1\n1,0.2,0.8,1\n",
        "target,prediction_0,prediction_1\n0,0.9,0.1\n1,0.6,0.4\n1,0.2,0.8\n",
        'label,predicted_scores\n0,"[0.9, 0.1]"\n1,"[0.6, 0.4]"\n1,"[0.2, 0.8]"\n',
        "label,prediction\n0,[0.9 0.1]\n1,[0.6 0.4]\n1,[0. 1.]\n",
        "label,predicted_probability\n0.05,0.1\n0.95,0.4\n0.95,0.8\n",
        '"","","pred"\n"1",0,0\n"2",1,0\n"3",1,1\n',
        '"obs" "pred"\n"1" 0 0\n"2" 1 0\n"3" 1 1\n',
        "label,logit\n0,-1\n1,-0.2\n1,0.3\n",
        "y_true,y_pred,weight\n0,0,1\n1,0,1.0\n1,1,1\n",
    ],
)
def test_every_spelling_gives_the_clean_result(text):
    cm = read(text)
    assert (cm.classes, cm.counts.tolist()) == ([0, 1], [[1, 0], [1, 1]])


def test_missing_value_words_are_classes():
    cm = read("y_true,y_pred\nNA,NA\nNone,NA\nnull, None\n1,1.0\n")
    assert cm.classes == ["1", "NA", "None", "null"]
    assert cm.accuracy == 0.5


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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("y_true,y_pred\n", "no rows"),
        ("0,1\n1,1\n", "No column holds the truth.*truth="),
        ("y_true,note\n0,x\n", "No column holds the predictions.*pred="),
        ("label,target,y_pred\n0,1,1\n", "line 1.*'label', 'target'.*truth="),
        ("title\n\ny_true,y_pred\n0,0\n\n,1\n", "line 6 has no 'y_true'"),
        ("label,p_0,p_1\n0,0.5,0.5\n1,0.4", "line 3 has no 'p_1'"),
        ('x,y_true,y_pred\n"a\nb",0,0\nc,1\n', "line 4 has no 'y_pred'"),
        ("y_true,y_pred\n0,0\n1,0,5\n", "line 3 has more values"),
        ("t\ny_true,y_pred\n0,0\n1,0,5,5\n", "line 4 has more values"),
        ("y_true,y_pred\n1,0,5,5\n", "line 2 has more values"),
        ('y_true,y_pred\n0,0\n"1,1\n', "line 3 opens a quote"),
        ("y_true,y_pred\n0,0.2\n1,0.9\n", "line 2: 0.2 is not a label.*from_logits=False"),
        ("y_true,y_pred\ncat,0\ndog,1\n", "classes="),
        ("y_true,y_pred\ncat,cat\nCat,cat\n", "line 3: 'cat', 'Cat' could be one class or two"),
        ("y_true,y_pred\n0,0\n1,1\nTotal,2\n", "line 4: 'Total' stands alone"),
        ("y_true,y_pred\n0,0\n#N/A,1\n", "line 3 has no 'y_true'"),
        ("label,p_0,p_1\n0,0.5,0.5\n1,-2,3\n", "line 3: .*outside.*from_logits=True"),
        (",a,b\na,5,\nb,2,6\n", "looks like a saved confusion matrix"),
        ("a,b,label\n5,1,a\n2,6,b\n", "looks like a saved confusion matrix"),
        ("id,label,pred\n1,0,0\n,1,1\n", "line 3 has no 'id'.*ids=False"),
        ("label,pred_0,pred_1\n0,0,1\n1,1,1\n", "several models' labels"),
        ("y_true,y_pred,sample_weight\n0,0,1e308\n", "line 2: a weight"),
        ('x,y_true,y_pred\n"a\nb",0,0\n"c,1,1\nd,1,1\n', "line 4 opens a quote"),
        ("label,prob_yes,prob_no\n0,0.1,0.9\n1,0.8,0.2\n", "classes=.*scores="),
        ("y_true,y_pred\ncat,cat\ndog,dog\nAccuracy,0.67\n", "line 4: '0.67' stands alone"),
        ('t\ty_true\ty_pred\n"Hi\t0\t0\nb\t1\t1\n5" disk\t1\t0\n', "line 2 opens a quote"),
        ("y_true,y_pred\n07,7\n7,7\n", "line 3.*one class or two"),
        ("label,p_0,p_1\n0,0.5,0.5\n1,oops,1\n", "line 3: 'oops' in 'p_0' is not a number"),
        ("label,p_0,p_1\n0,0.5,0.5\n2,0,1\n", "line 3: .*2"),
        ("label,score\n0,0.2\n1,0.9\n", "from_logits=False"),
        ("label,prob\nham,0.2\nspam,0.9\n", "classes="),
        ("y_true,y_pred,sample_weight\n0,0,-1\n", "line 2: a weight"),
        ('y_true,y_pred,sample_weight\n0,0,"1,500"\n', "line 2.*thousands separator"),
        ("y_true,y_pred\né,é\n".encode("cp1252"), "encoding="),
        ("y_true,y_pred\n0,0\n".encode("utf-16"), "encoding="),
    ],
)
def test_a_doubtful_file_names_the_line_and_the_cause(text, message):
    with pytest.raises(cmdl.CmdlError, match=f"file.csv: .*{message}"):
        read(text)


def test_scores_must_agree_with_the_labels_they_replace():
    text = "y_true,y_pred,probability\n1,1,0.98\n0,0,0.97\n"
    assert read(text).accuracy == 1
    with pytest.raises(cmdl.CmdlError, match="line 3: the scores say 1"):
        read(text, curves=True)
    assert read(text, curves=True, threshold=0.975).accuracy == 1


def test_a_bare_weight_could_be_two_things():
    text = "patient,weight,label,prediction\n1,70,0,0\n2,85,1,0\n3,65,1,1\n"
    with pytest.raises(cmdl.CmdlError, match=r'weight="weight".*weight=False'):
        read(text)
    assert (read(text, weight="weight").total, read(text, weight=False).total) == (220, 3)
    assert read(text, slices="weight").total == 3


def test_an_empty_prediction_is_unanswered():
    for gap in "", "#N/A":
        with pytest.warns(cmdl.CmdlWarning):
            cm = read(f"label,prediction\n1,1\n2,{gap}\n2,2\n", from_logits=True)
        assert (cm.counts.tolist(), cm.unanswered.tolist()) == ([[1, 0], [0, 1]], [0, 1])


def test_class_columns_beside_labels_give_curves():
    text = "label,prediction,CAT,DOG\ncat,cat,0.9,0.1\ndog,dog,0.3,0.7\n"
    assert read(text, curves=True, from_logits=False).score("roc_auc") == 1


def test_row_names_that_are_the_truth():
    cm = read('"","cat","dog"\n"cat",0.9,0.1\n"dog",0.3,0.7\n"dog",0.6,0.4\n')
    assert (cm.classes, cm.counts.tolist()) == (["cat", "dog"], [[1, 0], [1, 1]])
    with pytest.raises(cmdl.CmdlError, match="No column holds the truth"):
        read('"","pred"\n"1",1\n"2",2\n"3",1\n')


def test_ids_clusters_and_slices():
    text = "id,patient,site,label,pred\n007,1,01,0,0\n7,1,1,1,0\nx,2.0,1,1,1\n"
    inputs = read(text, clusters="Patient", slices=["site"]).result.inputs
    assert inputs.ids.tolist() == ["007", "7", "x"]
    assert inputs.clusters.tolist() == [1, 1, 2]
    assert inputs.slices["site"].tolist() == ["01", "1", "1"]


def test_ids_that_repeat_are_clusters_even_when_nothing_is_kept():
    patient = np.repeat(np.arange(40), 25)
    frame = pd.DataFrame({"id": patient, "label": 1, "pred": (patient % 4 > 0).astype(int)})
    text = frame.to_csv(index=False)
    low, high = read(text, keep_predictions=False).interval("accuracy")
    naive_low, naive_high = read(text, ids=False).interval("accuracy")
    assert high - low > 4 * (naive_high - naive_low)


def test_confidence_beside_labels():
    cm = read("label,pred,confidence\n0,1,0.25\n1,1,0.5\n")
    assert cm.predictions.confidence.tolist() == [0.25, 0.5]


def test_ignored_labels_of_any_kind():
    assert read("label,pred\n0,a\na,a\nb,a\na,b\n", ignore_index="0").total == 3
    assert read("label,pred\nvoid,9\n1,1\n2,1\n", ignore_index="void").classes == [1, 2]
    assert read("label,pred\n0,1\n1,1\n", classes=["a", "b"], ignore_index="a").total == 1


def test_lists_of_labels_in_cells():
    for truth, pred in ("red;round", "round"), ("\"['red', 'round']\"", "['round']"):
        cm = read(f"labels,pred\n{truth},{pred}\n{pred},[]\n", multilabel=True)
        assert (cm.classes, cm.recall.tolist()) == (["red", "round"], [0, 0.5])


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        (",cat,dog\ncat,5,1\ndog,2,6\n", ["cat", "dog"]),
        ("actual;dog;cat\r\ncat;1;5\r\ndog;6;2\r\n", ["cat", "dog"]),
        ("Prediction,cat,dog\ncat,5,2\ndog,1,6\n", ["cat", "dog"]),
        ('"cat" "dog"\n"cat" 5 1\n"dog" 2 6\n', ["cat", "dog"]),
        ("label,1,2,All\n1,5,1,6\n2,2,6,8\nAll,7,7,14\n", [1, 2]),
        ("My model,,,\n,,,\n,cat,dog,\ncat,5,1,\ndog,2,6,\nTotal,7,7,\n", ["cat", "dog"]),
        (",0,1\n0,5,1\n1,2,6\n", [0, 1]),
        ("5.0e+00 1.0e+00\n2.0e+00 6.0e+00\n", [0, 1]),
    ],
)
def test_a_saved_matrix(text, classes):
    cm = read(text)
    assert (cm.classes, cm.counts.tolist()) == (classes, [[5, 1], [2, 6]])


@pytest.mark.parametrize("classes", [["b", "a"], [2, 1], [0, 1]])
@pytest.mark.parametrize("unanswered", [[0, 0], [3, 0]])
def test_a_matrix_comes_back_from_its_own_frame(classes, unanswered):
    cm = cmdl.ConfusionMatrix.from_counts([[5, 1], [2, 6]], classes, unanswered=unanswered)
    assert read(cm.to_frame().to_csv()) == cmdl.ConfusionMatrix.from_counts(cm.to_frame()) == cm


@pytest.mark.parametrize(
    ("first", "second", "gap"),
    [("0", "1", gap) for gap in ("nan", "NA", "None", "NULL", "\\N")] + [("a", "b", "NaN")],
)
def test_a_printed_gap_is_no_class(first, second, gap):
    rows = f"label,pred\n{first},{first}\n{{}}\n{second},{second}\n"
    with pytest.warns(cmdl.CmdlWarning, match="unanswered"):
        cm = read(rows.format(f"{first},{gap}"))
    assert (len(cm.classes), cm.unanswered.tolist()) == (2, [1, 0])

    lacks_truth = rows.format(f"{gap},{first}")
    with pytest.raises(cmdl.CmdlError, match=r"line 3.*missing value"):
        read(lacks_truth)
    assert read(lacks_truth, ignore_index=gap).total == 2
    assert read(lacks_truth, classes=[first, second, gap]).total == 3


def test_printed_lists_of_labels_need_multilabel():
    text = "label,pred\n\"['a', 'b']\",['a']\n['b'],['b']\n"
    with pytest.raises(cmdl.CmdlError, match="multilabel=True"):
        read(text)
    assert read(text, multilabel=True).exact_match == 0.5
