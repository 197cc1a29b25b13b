"""Files of predictions: CSV, TSV, JSON Lines and .npz."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from cmdl.common import limits
from cmdl.common.names import ClassSpec
from cmdl.tables.spec import Options
from cmdl.common.errors import CmdlError


def read_predictions(
    path: str | PathLike[str],
    classes: ClassSpec | None = None,
    *,
    truth: str | None = None,
    pred: str | None = None,
    scores: Sequence[str] | None = None,
    ids: str | None = None,
    weight: str | None = None,
    multilabel: bool = False,
    encoding: str = "utf-8-sig",
    **options: Unpack[Options],
) -> Any:
    """The matrix of a file that has the truth, and predicted labels or scores.

    Columns with usual names are found in any letter case, and the keywords name others. The
    predictions are kept unless `keep_predictions=False`.
    """
    from cmdl.files.predictions import formats
    from cmdl.files.predictions.columns import Wanted
    from cmdl.files.predictions.counting import count_table

    wanted = Wanted(truth, pred, [scores] if isinstance(scores, str) else scores, ids, weight)
    options.setdefault("keep_predictions", True)
    file = Path(path).expanduser()
    try:
        limits.refuse_above(limits.FILE_BYTES, file.stat().st_size, "bytes", "Split the file.")
        return count_table(formats.read(file, wanted, encoding), classes, multilabel, options)
    except UnicodeError as error:
        cause = f"It is not {encoding.removesuffix('-sig')} text ({error})."
        fix = "Save it as CSV UTF-8, or name its encoding, as in --encoding cp1252 or utf-16."
        raise CmdlError(f"{path}: {cause} {fix}") from None
    except (CmdlError, OSError, LookupError) as error:
        raise CmdlError(f"{path}: {error}") from None
