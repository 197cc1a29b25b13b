"""Which way round a frame of counts is, where its titles or its names say so."""

import re
from collections.abc import Sequence

from cmdl.common.names import Name
from cmdl.counting.intake.frames import Frame

_PREDICTED = {"pred", "preds", "predict", "predicted", "prediction", "predictions", "yhat"}
_TRUE = {"true", "truth", "actual", "gold", "reference", "observed"}
_NEUTRAL = {"y", "class", "classes", "label", "labels", "ground"}


def has_predictions_in_rows(frame: Frame, rows: Sequence[Name], heads: Sequence[Name]) -> bool:
    """As in `pandas.crosstab(frame.pred, frame.label)`, or with rows such as "predicted cat"."""
    native = frame.to_native()
    row_title = getattr(getattr(native, "index", None), "name", None)
    if len(frame.columns) > len(heads):  # the first column holds the rows' names
        row_title = frame.columns[0]
    column_title = getattr(native.columns, "name", None)
    row_words = _title_words(row_title) | _shared_words(rows)
    column_words = _title_words(column_title) | _shared_words(heads)
    if row_words & _TRUE or column_words & _PREDICTED:
        return False
    return bool(row_words & _PREDICTED or column_words & _TRUE)


def _title_words(title: object) -> set[str]:
    """The words of a title such as "predicted class". A corner may name both sides instead."""
    words = _words(title)
    names_both = re.search(r"[/\\|]|^label", str(title).casefold())
    if names_both or not words <= _PREDICTED | _TRUE | _NEUTRAL:
        return set()
    return words


def _words(title: object) -> set[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", str(title))
    return set(re.findall("[a-z]+", spaced.casefold().replace("y_hat", "yhat")))


def _shared_words(names: Sequence[Name]) -> set[str]:
    """The words that every name has. A lone name, such as the class "true", says nothing."""
    if len(names) < 2:
        return set()
    shared = _words(names[0]) & (_PREDICTED | _TRUE)
    return {word for word in shared if all(word in _words(name) for name in names)}
