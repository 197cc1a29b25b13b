"""The kinds of problem. A task owns its tables, its outcomes and its headline scores."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from cmdl.tables.arrays import Shape, Values, sum_by
from cmdl.tables.table import Tables

NOTHING = "nothing"  # the last row and column of a matrix of entities

# The first axis of the table "boundaries": entities that overlap one with other ends.
TRUE_ENTITY, PREDICTED_ENTITY = 0, 1


class Outcomes(NamedTuple):
    """Each class against the rest. An unanswered positive is a false negative."""

    tp: Values
    fp: Values
    fn: Values
    tn: Values
    positives: Values
    negatives: Values  # more than fp + tn if some went unanswered


class Summary(NamedTuple):
    """What most scores are made from. A stack of tables gives a stack of each."""

    outcomes: Outcomes
    unanswered: Values  # by true class
    right: Values  # samples without a mistake
    wrong: Values
    total: Values


class Task(ABC):
    """What differs between kinds of problem. Each has one instance, so `is` compares them."""

    name: str
    class_word: str  # what a row of the report is called
    sample_word: str
    accuracy_title: str
    is_square: bool  # whether the matrix has true classes in rows and predictions in columns
    headline: tuple[str, ...]  # the scores that are logged by default; the first decides verdicts

    @abstractmethod
    def answers(self, classes: int) -> int:
        """How many answers one decision can have."""

    @abstractmethod
    def decisions(self, classes: int) -> int:
        """How many decisions a model makes for one sample."""

    @abstractmethod
    def table_shapes(self, classes: int) -> dict[str, Shape]:
        """The tables that are always counted. The last column of "matrix" is for unanswered."""

    @abstractmethod
    def curve_count(self, classes: int) -> int:
        """How many histograms of scores `curves=True` keeps."""

    @abstractmethod
    def cost_shapes(self, classes: int) -> list[Shape]:
        """The shapes that a cost matrix may have."""

    @abstractmethod
    def summarise(self, tables: Tables) -> Summary: ...

    def __repr__(self) -> str:
        return f"<Task: {self.name}>"

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return task_named, (self.name,)


class SingleLabel(Task):
    """Each sample has one class."""

    name = "single_label"
    class_word = "class"
    sample_word = "sample"
    accuracy_title = "accuracy"
    is_square = True
    headline: tuple[str, ...] = ("accuracy", "macro_precision", "macro_recall", "macro_f1")

    def answers(self, classes: int) -> int:
        return classes

    def decisions(self, classes: int) -> int:
        return 1

    def table_shapes(self, classes: int) -> dict[str, Shape]:
        return {"matrix": (classes, classes + 1)}

    def curve_count(self, classes: int) -> int:
        """One for each class, and one for the winning score. Two classes share a single one."""
        if classes == 2:
            return 1
        return classes + 1

    def cost_shapes(self, classes: int) -> list[Shape]:
        return [(classes, classes)]

    def summarise(self, tables: Tables) -> Summary:
        matrix = tables["matrix"]
        classes = matrix.shape[0]
        rows, columns = matrix.coordinates
        is_right = rows == columns

        kinds = np.where(is_right, 0, 1 + (columns == classes))  # right, confused or unanswered
        by_kind = sum_by(kinds * classes + rows, matrix.values, 3 * classes)
        tp = by_kind[..., :classes]
        confused = by_kind[..., classes : 2 * classes]
        unanswered = by_kind[..., 2 * classes :]
        mistaken_for = np.where(is_right, classes, columns)
        fp = sum_by(mistaken_for, matrix.values, classes + 1)[..., :classes]

        fn = confused + unanswered
        positives = tp + fn
        total = positives.sum(-1, keepdims=True)
        negatives = total - positives
        unanswered_negatives = unanswered.sum(-1, keepdims=True) - unanswered
        tn = negatives - fp - unanswered_negatives
        if matrix.is_weighted:  # subtraction leaves a trace of a true zero
            tn = np.where(tn < 1e-14 * total, 0.0, tn)
        outcomes = Outcomes(tp, fp, fn, tn, positives, negatives)
        return Summary(outcomes, unanswered, tp.sum(-1), fn.sum(-1), total[..., 0])


class Entities(SingleLabel):
    """Tagged sequences, in which a sample is a whole entity and the last class is `NOTHING`."""

    name = "entities"
    class_word = "entity type"
    sample_word = "entity"
    headline = ("micro_f1", "micro_precision", "micro_recall", "macro_f1")

    def table_shapes(self, classes: int) -> dict[str, Shape]:
        return {**super().table_shapes(classes), "boundaries": (2, classes)}


class Multilabel(Task):
    """Each sample has a yes or a no for each label."""

    name = "multilabel"
    class_word = "label"
    sample_word = "sample"
    accuracy_title = "exact match"
    is_square = False
    headline = (*SingleLabel.headline, "micro_f1", "hamming_loss")

    def answers(self, classes: int) -> int:
        return 2

    def decisions(self, classes: int) -> int:
        return classes

    def table_shapes(self, classes: int) -> dict[str, Shape]:
        """The second table counts the samples with a wrong label, and then those without."""
        return {"matrix": (classes, 2, 3), "exact": (2,)}

    def curve_count(self, classes: int) -> int:
        return classes

    def cost_shapes(self, classes: int) -> list[Shape]:
        return [(2, 2), (classes, 2, 2)]

    def summarise(self, tables: Tables) -> Summary:
        """With only two answers, an unanswered label counts as the wrong one."""
        counts = tables["matrix"].dense()
        truly_no = counts[..., 0, :]
        truly_yes = counts[..., 1, :]
        tp = truly_yes[..., 1]
        fp = truly_no[..., 1] + truly_no[..., 2]
        fn = truly_yes[..., 0] + truly_yes[..., 2]
        tn = truly_no[..., 0]
        outcomes = Outcomes(tp, fp, fn, tn, tp + fn, fp + tn)

        exact = tables["exact"].dense()
        wrong, right = exact[..., 0], exact[..., 1]
        return Summary(outcomes, counts[..., 2].sum(-1), right, wrong, right + wrong)


SINGLE_LABEL = SingleLabel()
MULTILABEL = Multilabel()
ENTITIES = Entities()
TASKS = (SINGLE_LABEL, MULTILABEL, ENTITIES)


def task_named(name: str) -> Task:
    return {task.name: task for task in TASKS}[name]
