"""CSV and TSV, as programs, spreadsheets and people save them."""

import warnings
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np
import pandas as pd

from cmdl.common.errors import CmdlError
from cmdl.common.progress import progress
from cmdl.counting.intake.columns import PLAIN_INTEGER
from cmdl.counting.intake.containers import object_array
from cmdl.files.predictions import lines
from cmdl.files.predictions.file import File
from cmdl.files.predictions.header import Header, find_header, has_decimal_commas, rows_below
from cmdl.files.predictions.roles import Wanted, key
from cmdl.files.predictions.sheet import Sheet
from cmdl.tables.arrays import Mask, Values

_HEAD_LINES = 200  # the header is among these, and they show how numbers are written
_HEAD_CHARACTERS = 2**20
_LONGEST_HEADER = 2**24
_MOST_COLUMNS = 100_000


def read_head(file: File) -> list[str]:
    """The first lines, and fewer if they are long."""
    head: list[str] = []
    length = 0
    with file.open_text() as text:
        while len(head) < _HEAD_LINES and (length < _HEAD_CHARACTERS or len(head) < 3):
            line = text.readline(_LONGEST_HEADER)
            if not line:
                break
            if "\0" in line:
                raise UnicodeError("it holds zero bytes")
            if max(map(line.count, ",;\t|")) > _MOST_COLUMNS or len(line) == _LONGEST_HEADER:
                raise CmdlError(
                    f"line {len(head) + 1} is too long for a row of at most {_MOST_COLUMNS:,} "
                    "columns. Check the line endings, or save the scores as .npz."
                )
            head.append(line)
            length += len(line)
    if not any(line.strip() for line in head):
        raise CmdlError("It is empty.")
    return head


def read(file: File, head: list[str], wanted: Wanted) -> Sheet:
    header = find_header(head, wanted)
    roles = header.roles
    width = len(header.names)
    decimal_comma = has_decimal_commas(head, header)

    # Labels are read as text, since 1.1 and 1.10 can be two classes.
    named = [roles.truth, roles.pred, roles.clusters, *roles.slices.values()]
    labels = [at for at in named if at is not None]
    as_text = list(labels)
    if roles.ids is not None and not _has_plain_integers(head, header, roles.ids):
        as_text.append(roles.ids)
    frame = _parse(file, header, decimal_comma, as_text)
    if roles.ids is not None and roles.ids not in as_text and frame[roles.ids].dtype.kind != "i":
        frame = _parse(file, header, decimal_comma, [*as_text, roles.ids])
    for at in set(labels):
        frame[at] = pd.Categorical.from_codes(*pd.factorize(frame[at]))

    rows = np.flatnonzero(~_without_data(frame, header))
    if len(rows) < len(frame):
        frame = frame.iloc[rows]
    last = max([*labels, *roles.scores])
    has_surplus = not _is_one_of(frame[width], "").all()
    if has_surplus or _has_gaps(frame[last]):
        lines.check_row_lengths(file, header, fewest=last + 1)
    if has_surplus:
        raise CmdlError(f"A row has more values than the header's {width}. Check the quotes.")

    def load(at: int) -> Values:
        if at in labels:
            return frame[at].array
        return frame[at].to_numpy()

    def place(row: int) -> str:
        return lines.place_of(file, header, rows[row])

    return Sheet(header.names, roles, load, place, decimal_comma=decimal_comma)


def _has_plain_integers(head: list[str], header: Header, at: int) -> bool:
    """Whether a column's first values lose nothing as numbers, as 007 would."""
    rows = rows_below(head, header.line, header.separator)
    return all(PLAIN_INTEGER.fullmatch(row[at]) for row in rows if at < len(row))


class _WatchedText:
    """A text file that reports its progress, notes any quote, and guards pandas' memory."""

    def __init__(self, text: IO[str], width: int, advance: Callable[[int], object]) -> None:
        self._text = text
        self._width = width
        self._advance = advance
        self._spare_cells = 2**22
        self.has_quotes = False

    def read(self, size: int = -1) -> str:
        piece = self._text.read(size)
        self._advance(len(piece))
        self.has_quotes = self.has_quotes or '"' in piece
        if "\0" in piece:
            raise UnicodeError("it holds zero bytes")
        if self._width > 16:  # pandas fills each short row to the header's width
            self._spare_cells += 8 * len(piece) - self._width * piece.count("\n")
            if self._spare_cells < 0:
                raise CmdlError(f"Most rows have far fewer values than the header's {self._width}.")
        return piece

    def __iter__(self) -> Iterator[str]:
        return iter(self._text)


def _parse(file: File, header: Header, decimal_comma: bool, as_text: list[int]) -> pd.DataFrame:
    width = len(header.names)
    with (
        progress("Reading", file.size) as advance,
        file.open_text() as text,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        for _ in range(header.line):
            text.readline()
        watched = _WatchedText(text, width, advance)
        try:
            frame = pd.read_csv(
                watched,
                sep=header.separator,
                names=range(width + 1),  # the extra column gives stray values a place to show up
                index_col=False,
                dtype=dict.fromkeys(as_text, object) | {width: "category"},
                decimal="," if decimal_comma and header.separator != "," else ".",
                keep_default_na=False,
                na_values={at: [""] for at in range(width) if at not in as_text},
                skipinitialspace=True,
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning, OverflowError) as error:
            # pandas gives no line that can be relied on, so the rows are walked again.
            lines.check_row_lengths(file, header, fewest=0)
            lines.check_quotes_close(file, header)
            raise CmdlError(f"Its rows cannot be told apart ({error}). Check its quotes.") from None
    if watched.has_quotes:
        lines.check_quotes(file, header, len(frame))
    return frame


def _has_gaps(column: pd.Series) -> bool:
    if column.dtype == "category":
        return "" in column.cat.categories or column.hasnans
    return column.hasnans


def _is_one_of(column: pd.Series, *texts: str) -> Mask:
    """Which cells spell one of the texts, in any case. A missing cell is empty text."""
    column = column.astype("category")
    wanted = set(map(key, texts))
    matches = np.array([key(str(cell)) in wanted for cell in [*column.cat.categories, ""]])
    return matches[column.cat.codes]


def _without_data(frame: pd.DataFrame, header: Header) -> Mask:
    """Empty rows, and the header again where files were joined."""
    truth = header.roles.truth
    is_suspect = _is_one_of(frame[truth], "", header.names[truth])
    if is_suspect.any():
        named = [at for at, name in enumerate(header.names) if name]
        suspects = frame[is_suspect].to_numpy(object)[:, named]
        codes, distinct = pd.factorize(suspects.reshape(-1))
        texts = object_array([*(key(str(cell)) for cell in distinct), ""])
        rows = texts[codes].reshape(suspects.shape)
        header_row = object_array([key(header.names[at]) for at in named])
        is_suspect[is_suspect] = (rows == "").all(1) | (rows == header_row).all(1)
    return is_suspect
