"""From a file's columns to a matrix."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.common.names import ClassSpec, Name, class_names, find_class, listing
from cmdl.counting.counts import Counts
from cmdl.counting.layout import Batch, read_layout
from cmdl.counting.numpy_ops import NUMPY
from cmdl.counting.rules import prediction_codes
from cmdl.tables.spec import Options, Spec, several
from cmdl.common.errors import CmdlError
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.matrices.multilabel import MultilabelConfusionMatrix
from cmdl.files.predictions import classes, values
from cmdl.files.predictions.classes import Names, respell
from cmdl.files.predictions.columns import Table
from cmdl.files.predictions.values import Labels


def count_table(table: Table, given: ClassSpec | None, multilabel: bool, options: Options) -> Any:
    roles, columns = table.roles, table.columns
    if not len(columns[roles.truth]):
        raise CmdlError("It has a header but no rows.")
    if options.get("from_logits") is None and (roles.pred is None or _wants_scores(options)):
        options["from_logits"] = roles.from_logits
    extra = {"sample_weight": _weights(table)}
    if roles.ids is not None and options.get("keep_predictions"):
        extra["ids"] = values.ids(table, roles.ids)
    names = None if given is None else class_names(given)
    if not (multilabel or _has_rows(columns[roles.truth])):
        return _count_labels(table, names, extra, options)

    source = next(iter(roles.scores), None) if roles.pred is None else roles.pred
    if source is None or columns[roles.truth].ndim == 1:
        raise CmdlError("Multilabel takes a list of each for a sample: use JSON Lines or .npz.")
    options["ignore_index"] = [values.label(each) for each in several(options.get("ignore_index"))]
    kind: Any = MultilabelConfusionMatrix if multilabel else ConfusionMatrix
    return kind.from_predictions(columns[roles.truth], columns[source], names, **extra, **options)


def _count_labels(
    table: Table, given: Names | None, extra: dict[str, Any], options: Options
) -> ConfusionMatrix:
    """For a truth column with one label a row."""
    truth = values.labels(table, table.roles.truth, "Fill in the true class, or remove the row.")
    ignored = respell(map(values.label, several(options.get("ignore_index"))), truth.found)
    if given is None:
        classes.check_ends(table, truth, ignored)
        classes.check_case(table, truth)
    in_truth = [each for each in truth.found if each not in ignored]
    score_columns = _score_columns(table, truth, in_truth, options)
    if score_columns:
        scores, named = _scores(table, score_columns, options)
        answers, names = classes.of_scores(
            scores, named, in_truth, given, table.roles.scores_listed
        )
    else:
        assert table.roles.pred is not None
        if _wants_scores(options):
            raise CmdlError(
                "--threshold, --curves and --top-k need scores, and it has only labels."
            )
        fix = "To count it as wrong, give it a label such as none."
        pred = values.labels(table, table.roles.pred, fix)
        if given is None and any(map(values.is_fraction, pred.found[-1:])):
            classes.check_ends(table, pred, ignored)
        names = given or classes.of_labels(truth, pred, ignored)
        answers = classes.positions(table, pred, names, ignored if given else pred.found)

    # The labels are positions from here on, so the names go on after counting.
    if (positive := options.get("positive")) is not None:
        options["positive"] = find_class(names, *respell([values.label(positive)], names))
        if score_columns and answers.shape[1] == 1 and options["positive"] == 0:
            raise CmdlError(
                f"A single score is the second class's, here {names[1]!r}. To say that it is the "
                "positive class's, put that one second in --classes."
            )
    if ignored:
        dropped = set(respell(ignored, names))
        options["ignore_index"] = [-1, *(at for at, name in enumerate(names) if name in dropped)]
    matrix = ConfusionMatrix(len(names), **options)
    matrix.update(classes.positions(table, truth, names, ignored), answers, **extra)
    if (
        score_columns
        and table.roles.pred not in (None, *score_columns)
        and "threshold" not in options
    ):
        _check_agreement(table, names, matrix.spec, answers)
    counts = matrix.counted
    if counts.kept and not score_columns and (confidence := _confidence(table)) is not None:
        counts = Counts(counts.tables, {**counts.kept, "confidence": confidence.astype(np.float32)})
    return ConfusionMatrix.holding(replace(matrix.spec, classes=names), counts)


def _check_agreement(table: Table, names: Names, spec: Spec, scores: NDArray[Any]) -> None:
    """Scores that stand in for the predicted labels must give those labels."""
    assert table.roles.pred is not None
    pred = values.labels(table, table.roles.pred, "Fill it in, or count the scores with --scores.")
    stated = classes.positions(table, pred, names, pred.found)
    layout = read_layout(NUMPY, spec, Batch(stated, scores))
    implied = prediction_codes(NUMPY, spec, layout, scores)
    if len(differ := np.flatnonzero((stated != implied) & (implied < len(names)))):
        raise CmdlError(
            f"{table.place(differ[0])}: the scores say {names[implied[differ[0]]]!r}, but the "
            "predicted label does not. To count the scores, pass --scores or --threshold."
        )


def _has_rows(column: Any) -> bool:
    return bool(np.prod(column.shape[1:]) > 1)


def _fields(column: Any) -> tuple[str, ...]:
    """The class names of scores that came as JSON objects."""
    return getattr(column.dtype, "names", None) or ()


def _wants_scores(options: Options) -> bool:
    return bool(options.get("curves") or options.get("top_k") or "threshold" in options)


def _weights(table: Table) -> NDArray[Any] | None:
    if table.roles.weight is None:
        return None
    weights = values.numbers(table, table.roles.weight)
    if len(bad := np.argwhere(~((weights >= 0) & (weights < np.inf)))):
        raise CmdlError(f"{table.place(bad[0, 0])}: a weight must be a number of at least 0.")
    return None if (weights == 1).all() else weights


def _confidence(table: Table) -> NDArray[Any] | None:
    """Beside predicted labels: a column of that name, or else the highest of the class scores."""
    roles = table.roles
    places = list(roles.scores) if roles.confidence is None else [roles.confidence]
    if not places or any(table.columns[at].dtype.kind != "f" for at in places):
        return None
    scores = np.column_stack([table.columns[at] for at in places])
    return scores.max(1) if scores.shape[1] > 1 or roles.confidence is not None else None


def _score_columns(
    table: Table, truth: Labels, in_truth: list[Name], options: Options
) -> dict[int, str]:
    """The columns to take scores from, with their classes. None, if labels are to be counted."""
    roles = table.roles
    if roles.pred is None:
        return roles.scores or _named_after_classes(table, in_truth)
    pred = table.columns[roles.pred]
    if _has_rows(pred) or _fields(pred) or values.holds_fractions(table, roles.pred, truth):
        return {roles.pred: ""}
    return roles.scores if _wants_scores(options) else {}


def _named_after_classes(table: Table, in_truth: list[Name]) -> dict[int, str]:
    """Columns such as cat, dog and bird, or 0, 1 and 2, hold those classes' scores."""
    others = table.roles.others
    spelled = respell([values.label(table.header[at]) for at in others], in_truth)
    if len(others) < 2 or set(in_truth) - set(spelled):
        raise CmdlError(
            f"No column holds the predictions, among {listing(table.header)}. Call it y_pred, "
            "prediction or predicted, or name it with --pred, or the scores with --scores."
        )
    named = dict(zip(others, spelled, strict=True))
    found = {at: str(n) for at, n in named.items() if n in in_truth or isinstance(n, int)}
    doubtful = [at for at in others if at not in found and table.columns[at].dtype.kind == "f"]
    if doubtful:
        names = listing([table.header[at] for at in doubtful])
        raise CmdlError(f"{names} may or may not be a class. List the classes with --scores.")
    return found


def _scores(
    table: Table, places: dict[int, str], options: Options
) -> tuple[NDArray[Any], list[Name] | None]:
    """One row of scores for each sample, and the columns' classes if their names give them."""
    first = table.columns[next(iter(places))]
    if fields := _fields(first):
        return np.column_stack([first[name] for name in fields]), list(map(values.label, fields))
    columns = [values.numbers(table, at) for at in places]
    if columns[0].ndim > 1:
        scores, named = columns[0].reshape(len(first), -1), []
    else:
        scores = np.array(columns).T
        named = [values.label(name, table.decimal_comma) for name in places.values()]
    scores = scores if scores.dtype.kind == "f" else scores.astype(np.float64)
    if scores.shape[1] == 1 and options.get("from_logits") is None and (scores % 1 > 0).any():
        row = int((scores % 1 > 0).argmax())
        raise CmdlError(
            f"{table.place(row)}: {scores[row, 0]} is not a label. If the column holds scores, "
            "pass --probabilities or --logits."
        )
    return scores, named if named and "" not in named else None
