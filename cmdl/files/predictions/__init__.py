"""Tables of predictions: CSV, TSV, JSON, Parquet, .npz and data frames."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import TYPE_CHECKING, Literal, TypeAlias, Unpack, overload

from cmdl.common.errors import CmdlError
from cmdl.common.names import ClassSpec, several
from cmdl.files.predictions.roles import Wanted
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.matrices.multilabel import MultilabelConfusionMatrix
from cmdl.tables.options import Options

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame

Source: TypeAlias = "str | PathLike[str] | IntoDataFrame"
Names: TypeAlias = str | Sequence[str] | None
OptionalColumn: TypeAlias = str | Literal[False] | None


@overload
def read_predictions(
    path: Source,
    classes: ClassSpec | None = None,
    *,
    truth: str | None = None,
    pred: str | None = None,
    scores: Names = None,
    ids: OptionalColumn = None,
    weight: OptionalColumn = None,
    clusters: str | None = None,
    slices: Names = None,
    multilabel: Literal[False] = False,
    encoding: str = "utf-8-sig",
    **options: Unpack[Options],
) -> ConfusionMatrix: ...


@overload
def read_predictions(
    path: Source,
    classes: ClassSpec | None = None,
    *,
    truth: str | None = None,
    pred: str | None = None,
    scores: Names = None,
    ids: OptionalColumn = None,
    weight: OptionalColumn = None,
    clusters: str | None = None,
    slices: Names = None,
    multilabel: Literal[True],
    encoding: str = "utf-8-sig",
    **options: Unpack[Options],
) -> MultilabelConfusionMatrix: ...


def read_predictions(
    path: Source,
    classes: ClassSpec | None = None,
    *,
    truth: str | None = None,
    pred: str | None = None,
    scores: Names = None,
    ids: OptionalColumn = None,
    weight: OptionalColumn = None,
    clusters: str | None = None,
    slices: Names = None,
    multilabel: bool = False,
    encoding: str = "utf-8-sig",
    **options: Unpack[Options],
) -> ConfusionMatrix | MultilabelConfusionMatrix:
    """Count a file or a data frame that has the truth, and predicted labels or scores.

    Columns with usual names, such as "label", "prediction" and "prob_cat", are found in any
    letter case. The keywords name others. A CSV file may also hold a saved confusion matrix.

    Args:
        path: A path or an fsspec URL of CSV, TSV, JSON, JSON Lines, Parquet or .npz. Text may be
            compressed. Or else a data frame of pandas, polars or Arrow.
        classes: The class names in order. By default they are found in the table.
        truth: The column of true labels.
        pred: The column of predicted labels. An empty cell is unanswered.
        scores: The column of scores, or one for each class.
        ids: The column of sample ids, or False to use none. Ids that repeat are clusters.
        weight: The column of sample weights, or False to use none.
        clusters: The column that says which samples belong together, such as a patient's.
        slices: One or more columns that put each sample in a subgroup, for `by`.
        multilabel: Whether a sample can have any number of labels.
        encoding: The encoding of a text file.
        **options: See `Options`. Here `keep_predictions` is on by default.

    Returns:
        A `ConfusionMatrix`, or with `multilabel` a `MultilabelConfusionMatrix`.

    Raises:
        CmdlError: If the table cannot be read, or could be read in two ways. The message names
            the line, the cause and the fix.

    Example:
        >>> import cmdl, pandas
        >>> frame = pandas.DataFrame({"label": ["cat", "dog"], "prediction": ["cat", "cat"]})
        >>> cmdl.read_predictions(frame).accuracy
        0.5
    """
    from cmdl.files.predictions import formats  # loads pandas

    wanted = Wanted(truth, pred, several(scores), ids, weight, clusters, several(slices))
    request = formats.Request(wanted, classes, multilabel, encoding, options)
    if not isinstance(path, str | PathLike):
        return formats.count_frame(path, request)
    file = formats.File(fspath(path), encoding)
    try:
        return formats.count_file(file, request)
    except UnicodeError as error:
        cause = f"It is not {encoding.removesuffix('-sig')} text ({error})."
        fix = 'Save it as CSV UTF-8, or name its encoding, as in encoding="cp1252" or "utf-16".'
        raise CmdlError(f"{file}: {cause} {fix}") from None
    except (CmdlError, OSError) as error:
        raise CmdlError(f"{file}: {error}") from None
