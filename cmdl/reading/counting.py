"""From a file's columns to a matrix."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.classes import ClassSpec, Name, class_names, find_class, listing
from cmdl.counting.counts import Counts
from cmdl.counting.spec import Options, several
from cmdl.errors import CmdlError
from cmdl.matrix import ConfusionMatrix
from cmdl.multilabel import MultilabelConfusionMatrix, as_matrix
from cmdl.reading import values
from cmdl.reading.columns import Table
from cmdl.reading.values import Labels


def count_table(table: Table, classes: ClassSpec | None, multilabel: bool, options: Options) -> Any:
    roles, columns = table.roles, table.columns
    if not len(columns[roles.truth]):
        raise CmdlError("It has a header but no rows.")
    if options.get("from_logits") is None and (roles.pred is None or _wants_scores(options)):
        options["from_logits"] = roles.from_logits
    extra = {"sample_weight": _weights(table)}
    if roles.ids is not None and options.get("keep_predictions"):
        extra["ids"] = values.ids(table, roles.ids)
    given = None if classes is None else class_names(classes)
    if multilabel or np.prod(columns[roles.truth].shape[1:]) > 1:
        source = next(iter(roles.scores), None) if roles.pred is None else roles.pred
        if source is None or columns[roles.truth].ndim == 1:
            raise CmdlError(
                "Multilabel needs lists or arrays of truth and predictions: use JSON Lines or .npz."
            )
        kind: Any = MultilabelConfusionMatrix if multilabel else ConfusionMatrix
        return kind.from_predictions(
            columns[roles.truth], columns[source], given, **extra, **options
        )

    truth = values.labels(table, roles.truth, "Fill in the true class, or remove the row.")
    if given is None:
        values.check_case(table, truth)
    ignored = [values.label(each) for each in several(options.get("ignore_index"))]
    scored = _scores(table, truth, ignored, options)
    if scored is None:
        assert roles.pred is not None
        pred = values.labels(
            table, roles.pred, "To count it as wrong, give it a label such as none."
        )
        names = given or _label_classes(truth, pred, ignored)
        answers = _positions(table, pred, names, ignored if given else pred.found)
    else:
        answers, names = _score_columns(*scored, truth, given, ignored)
    if options.get("positive") is not None:
        options["positive"] = find_class(
            names, *values.respell([values.label(options["positive"])], names)
        )
    if ignored:
        dropped = set(values.respell(ignored, names))
        options["ignore_index"] = [-1, *(at for at, name in enumerate(names) if name in dropped)]
    # The labels are positions by now, so the names go on after counting.
    matrix = ConfusionMatrix(len(names), **options)
    matrix.update(_positions(table, truth, names, ignored), answers, **extra)
    counts = matrix.counted
    if counts.kept and scored is None and (confidence := _confidence(table)) is not None:
        counts = Counts(counts.tables, {**counts.kept, "confidence": confidence.astype(np.float32)})
    return as_matrix(replace(matrix.spec, classes=tuple(names)), counts)


def _wants_scores(options: Options) -> bool:
    return (
        bool(options.get("curves") or options.get("top_k")) or options.get("threshold", 0.5) != 0.5
    )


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


def _scores(
    table: Table, truth: Labels, ignored: list[Name], options: Options
) -> tuple[NDArray[Any], list[Name] | None] | None:
    """The scores, with the classes that their columns name. None if labels are to be counted."""
    roles = table.roles
    places = roles.scores
    if roles.pred is not None:
        column = table.columns[roles.pred]
        if (
            np.prod(column.shape[1:]) > 1
            or column.dtype.names
            or values.holds_fractions(table, roles.pred, truth)
        ):
            places = {roles.pred: ""}
        elif not (places and _wants_scores(options)):
            return None
    elif not places:
        places = _named_after_classes(table, truth, ignored)
    first = table.columns[next(iter(places))]
    if isinstance(first, np.ndarray) and first.dtype.names:
        fields = first.dtype.names
        return np.column_stack([first[name] for name in fields]), list(map(values.label, fields))
    scores = np.column_stack([values.numbers(table, at) for at in places]).astype(
        np.float64, copy=False
    )
    if scores.shape[1] == 1 and options.get("from_logits") is None and (scores % 1 > 0).any():
        row = int((scores % 1 > 0).argmax())
        raise CmdlError(
            f"{table.place(row)}: {scores[row, 0]} is not a label. If the column holds scores, pass --probabilities or --logits."
        )
    named = [values.label(name, table.decimal_comma) for name in places.values()]
    return scores, named if scores.shape[1] == len(named) and "" not in named else None


def _named_after_classes(table: Table, truth: Labels, ignored: list[Name]) -> dict[int, str]:
    """Columns such as cat, dog and bird, or 0, 1 and 2, hold those classes' scores."""
    others = table.roles.others
    names = values.respell([values.label(table.header[at]) for at in others], truth.found)
    if len(others) < 2 or set(truth.found) - set(names) - set(ignored):
        raise CmdlError(
            f"No column holds the predictions, among {listing(table.header)}. Call it y_pred, "
            "prediction or predicted, or name it with --pred, or the scores with --scores."
        )
    numbered = all(isinstance(each, int) for each in truth.found)
    places = {
        at: name
        for at, name in zip(others, names, strict=True)
        if name in truth.found or (numbered and isinstance(name, int))
    }
    rest = [
        table.header[at]
        for at in others
        if at not in places and table.columns[at].dtype.kind == "f"
    ]
    if rest:
        raise CmdlError(
            f"{listing(rest)} may or may not be a class's scores. List them with --scores."
        )
    return {at: str(name) for at, name in places.items()}


def _sorted(labels: set[Name]) -> tuple[Name, ...]:
    """Numbers in order, then text. If there is any text, every label becomes text."""
    ordered = sorted(labels, key=lambda each: (isinstance(each, str), each))
    return (
        class_names(map(str, ordered) if isinstance(ordered[-1], str) else ordered)
        if ordered
        else class_names([])
    )


def _label_classes(truth: Labels, pred: Labels, ignored: list[Name]) -> tuple[Name, ...]:
    in_truth, said = set(truth.found), set(values.respell(pred.found, truth.found))
    kinds = [{isinstance(each, str) for each in side} for side in (in_truth - set(ignored), said)]
    if kinds[0] and not kinds[0] & kinds[1]:
        raise CmdlError(
            f"The truth has labels such as {truth.found[0]!r}, but the predictions such as "
            f"{pred.found[0]!r}. List the names in the order of the numbers with --classes."
        )
    left_out = np.array([each in ignored for each in values.respell(truth.found, ignored)])
    if left_out.any():  # what was said of an ignored sample makes no class
        in_truth -= {each for each, out in zip(truth.found, left_out, strict=True) if out}
        counted = np.unique(pred.slots[~left_out[truth.slots]])
        said = set(values.respell([pred.found[at] for at in counted], truth.found))
    return _sorted(in_truth | said)


def _score_columns(
    scores: NDArray[Any],
    named: list[Name] | None,
    truth: Labels,
    given: tuple[Name, ...] | None,
    ignored: list[Name],
) -> tuple[NDArray[Any], tuple[Name, ...]]:
    """The scores with their columns in the order of the classes, and those classes."""
    in_truth, width = set(truth.found) - set(ignored), max(scores.shape[1], 2)
    if named is not None:
        named = values.respell(named, given or truth.found)
        if scores.shape[1] == 1 and len(pair := {*(given or in_truth), *named}) == 2:
            return scores, (*(pair - {*named}), *named)  # the score is the second class's
        names = given or _sorted(set(named))
        spelled = values.respell(named, names)
        if (
            len(named) == len(names)
            and set(spelled) == set(names)
            and set(values.respell(list(in_truth), names)) <= set(names)
        ):
            order = [spelled.index(name) for name in names]
            return scores if order == sorted(order) else scores[:, order], names
        if (
            scores.shape[1] > 1
            and not all(isinstance(each, int) for each in named)
            and given is None
            and not in_truth <= set(range(width))
        ):
            raise CmdlError(
                f"The scores are for {listing(named)}, but the truth has "
                f"{listing(sorted(in_truth - set(named), key=str))}. Give each class a column."
            )
        if scores.shape[1] > 1 and all(isinstance(each, int) for each in named):
            scores = scores[:, np.argsort(named)]
        elif scores.shape[1] > 1 and given is None:
            return scores, class_names(named)  # the truth counts along the columns
    if given is not None:
        return scores, given
    if in_truth <= set(range(width)):
        return scores, (False, True) if any(each is True for each in in_truth) else tuple(
            range(width)
        )
    if len(in_truth) == width and not any(isinstance(each, str) for each in in_truth):
        return scores, _sorted(in_truth)
    raise CmdlError(
        f"The scores are for {width} classes but do not say which of {listing(truth.found)}. List "
        "the classes in their order with --classes. A single score is the second class's."
    )


def _positions(
    table: Table, column: Labels, names: tuple[Name, ...], ignored: list[Name]
) -> NDArray[np.int64]:
    """Each row's place among the classes, or -1 for an ignored label that is not one."""
    places = dict.fromkeys(values.respell(ignored, column.found), -1)
    if not any(isinstance(values.label(name), int) for name in names):
        places = dict(enumerate(range(len(names)))) | places  # numbers count along the names
    places |= {name: at for at, name in enumerate(names)}
    found = values.respell(column.found, names)
    for each, spelled in zip(column.found, found, strict=True):
        if spelled not in places:
            raise CmdlError(
                f"{table.place(column.first_row(each))}: {each!r} is not among the classes "
                f"{listing(names)}. Add it to --classes, or leave it out with --ignore."
            )
    return np.array([places[each] for each in found])[column.slots]
