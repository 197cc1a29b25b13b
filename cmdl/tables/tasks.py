"""The kinds of problem. A task owns its tables, its outcomes and its headline scores."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from cmdl.tables.arrays import Indices, Shape, Values, sum_by
from cmdl.tables.table import Table, Tables

NOTHING = "nothing"  # the last row and column of a matrix of entities

# The first axis of the table "boundaries": entities that overlap one with other ends.
TRUE_ENTITY, PREDICTED_ENTITY = 0, 1

_ENTITIES_HAVE_NO_SCORES = (
    "An entity has one type and no score, so scheme= cannot go with multilabel, top_k or curves. "
    "Count the tokens in a matrix of their own."
)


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
    bare_average: Literal["micro"] | None = None  # what a rate's name alone stands for
    has_given_samples = True  # False if each model finds its own
    refused_options: ClassVar[Mapping[str, str]] = {}  # with the reason for each

    @abstractmethod
    def answers(self, classes: int) -> int:
        """How many answers one decision can have."""

    @abstractmethod
    def decisions(self, classes: int) -> int:
        """How many decisions a model makes for one sample."""

    @abstractmethod
    def sample_shape(self, classes: int) -> Shape:
        """The shape of one kept sample's truth."""

    @abstractmethod
    def table_shapes(self, classes: int) -> dict[str, Shape]:
        """The tables that are always counted. The last column of "matrix" is for unanswered."""

    @abstractmethod
    def curve_count(self, classes: int) -> int:
        """How many histograms of scores `curves=True` keeps."""

    @abstractmethod
    def first_calibrated_curve(self, classes: int) -> int:
        """Calibration is about the curves from this one on."""

    @abstractmethod
    def cost_shapes(self, classes: int) -> list[Shape]:
        """The shapes that a cost matrix may have."""

    @abstractmethod
    def costs_in_order(self, costs: Values, order: Indices) -> Values:
        """The costs of these classes, in this order."""

    @abstractmethod
    def summarise(self, tables: Tables) -> Summary: ...

    @abstractmethod
    def moved(self, tables: Tables, targets: Indices, classes: int) -> Tables:
        """Its own tables, with each class at its target among so many, or dropped if that is -1."""

    def survives_regrouping(self, is_last_background: bool) -> bool:
        """Whether moved classes are still of this task. Otherwise they become single labels."""
        return True

    def true_labels(self, matrix: Table) -> Table:
        """What the truth alone decides of a matrix, or of one with leading axes."""
        return matrix.summed(len(matrix.shape) - 1)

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

    def sample_shape(self, classes: int) -> Shape:
        return ()

    def table_shapes(self, classes: int) -> dict[str, Shape]:
        return {"matrix": (classes, classes + 1)}

    def curve_count(self, classes: int) -> int:
        """One for each class, and one for the winning score. Two classes share a single one."""
        if classes == 2:
            return 1
        return classes + 1

    def first_calibrated_curve(self, classes: int) -> int:
        return self.curve_count(classes) - 1

    def cost_shapes(self, classes: int) -> list[Shape]:
        return [(classes, classes)]

    def costs_in_order(self, costs: Values, order: Indices) -> Values:
        return costs[np.ix_(order, order)]

    def moved(self, tables: Tables, targets: Indices, classes: int) -> Tables:
        with_unanswered = np.append(targets, classes)
        matrix = tables["matrix"].moved(with_unanswered, classes + 1, axis=-1)
        return {"matrix": matrix.moved(targets, classes, axis=-2)}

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
    bare_average = "micro"  # as the field reports it
    has_given_samples = False
    refused_options: ClassVar = dict.fromkeys(["top_k", "curves"], _ENTITIES_HAVE_NO_SCORES)

    def table_shapes(self, classes: int) -> dict[str, Shape]:
        return {**super().table_shapes(classes), "boundaries": (2, classes)}

    def moved(self, tables: Tables, targets: Indices, classes: int) -> Tables:
        boundaries = tables["boundaries"].moved(targets, classes, axis=-1)
        return {**super().moved(tables, targets, classes), "boundaries": boundaries}

    def survives_regrouping(self, is_last_background: bool) -> bool:
        """Entities stay entities as long as "nothing" stays the last class."""
        return is_last_background

    def true_labels(self, matrix: Table) -> Table:
        """The row of "nothing" holds what the model made up."""
        truth = super().true_labels(matrix)
        return truth.where(truth.coordinates[-1] < truth.shape[-1] - 1)


class Multilabel(Task):
    """Each sample has a yes or a no for each label."""

    name = "multilabel"
    class_word = "label"
    sample_word = "sample"
    accuracy_title = "exact match"
    is_square = False
    headline = (*SingleLabel.headline, "micro_f1", "hamming_loss")
    refused_options: ClassVar = {
        "top_k": "top_k needs one true class per sample, so it cannot go with multilabel.",
        "scheme": _ENTITIES_HAVE_NO_SCORES,
    }

    def answers(self, classes: int) -> int:
        return 2

    def decisions(self, classes: int) -> int:
        return classes

    def sample_shape(self, classes: int) -> Shape:
        return (classes,)

    def table_shapes(self, classes: int) -> dict[str, Shape]:
        """The second table counts the samples with a wrong label, and then those without."""
        return {"matrix": (classes, 2, 3), "exact": (2,)}

    def curve_count(self, classes: int) -> int:
        return classes

    def first_calibrated_curve(self, classes: int) -> int:
        return 0

    def cost_shapes(self, classes: int) -> list[Shape]:
        return [(2, 2), (classes, 2, 2)]

    def costs_in_order(self, costs: Values, order: Indices) -> Values:
        return np.broadcast_to(costs, (len(order), 2, 2))[order]

    def moved(self, tables: Tables, targets: Indices, classes: int) -> Tables:
        return {
            "matrix": tables["matrix"].moved(targets, classes, axis=-3),
            "exact": tables["exact"],
        }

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
