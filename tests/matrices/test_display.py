import base64
import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

import cmdl
from cmdl import CmdlError, ConfusionMatrix
from tests.rendering.pictures import pixels


def test_a_frame_equals_a_crosstab_and_reads_back():
    truth, predicted = pd.Series(list("aabbc"), name="true"), pd.Series(list("abbcc"))
    cm = ConfusionMatrix.from_predictions(truth, predicted)
    expected = pd.crosstab(truth, predicted.rename("predicted"))
    pd.testing.assert_frame_equal(cm.to_frame(), expected)
    assert ConfusionMatrix.from_counts(cm.to_frame()) == cm


def test_a_frame_loses_no_unanswered_sample():
    cm = ConfusionMatrix.from_counts([[1, 2], [3, 4]], ["a", "b"], unanswered=[0, 5])
    assert cm.to_frame().loc["b"].to_dict() == {"a": 3, "b": 4, "unanswered": 5}
    assert ConfusionMatrix.from_counts(cm.to_frame()) == cm


def test_a_multilabel_frame():
    truth = np.array([[1], [1], [1], [0], [0], [0], [0]]).repeat(2, axis=1)
    predicted = np.array([[1], [0], [0], [0], [0], [0], [0]]).repeat(2, axis=1)
    cm = cmdl.MultilabelConfusionMatrix.from_predictions(truth, predicted, ["red", "big"])
    assert cm.to_frame().loc["red"].to_dict() == {"tn": 4, "fp": 0, "fn": 2, "tp": 1}


def test_the_counts_as_latex():
    lines = ConfusionMatrix.from_counts([[1200, 2], [3, 4]], ["a_1", "b"]).to_latex().splitlines()
    assert lines[2] == r"true / predicted & a\_1 & b \\"
    assert lines[4] == r"a\_1 & 1,200 & 2 \\"


def test_a_huge_frame_is_refused():
    with pytest.raises(CmdlError, match="cells"):
        ConfusionMatrix(100_000).to_frame()


def test_in_a_real_kernel():
    cells = [
        "import cmdl\n"
        "cm = cmdl.ConfusionMatrix(['<b>cat', 'dog'], keep_predictions=True)\n"
        "cm.update([0, 0, 1], [0, 1, 1])\n"
        "cm",
        "cm.plot()",
        "cm.mistakes()",
        "cmdl.MultilabelConfusionMatrix.from_predictions([[1, 0]], [[1, 1]])",
        "cmdl.ConfusionMatrix(5000)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, timeout=120, kernel_name="python3").execute()
    outputs = [cell.outputs for cell in notebook.cells]
    assert [[each.output_type for each in cell] for cell in outputs] == [["execute_result"]] * 5
    matrix, figure, mistakes, multilabel, large = (cell[0].data for cell in outputs)

    html = matrix["text/html"]
    picture = base64.b64decode(re.search(r'base64,([^"]+)"', html)[1])
    assert pixels(picture).shape[0] > 200
    assert "Largest confusions: &lt;b&gt;cat taken for dog" in html
    assert "image/png" in figure
    assert "<table>" in mistakes["text/html"]
    assert "<img" in multilabel["text/html"]
    assert large["text/html"].count("<tr>") < 50
