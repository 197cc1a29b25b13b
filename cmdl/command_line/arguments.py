"""The flags of the `cmdl` command."""

import argparse
from typing import NoReturn

from cmdl.common.errors import CmdlError
from cmdl.common.version import __version__


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CmdlError(f"{message}. See {self.prog} --help.")


def _commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cmdl", description="Report on, compare and rank classifiers.")
    parser.add_argument("--version", action="version", version=f"cmdl {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="{report,compare,rank}")

    report = commands.add_parser("report", help="report on one run or predictions file")
    add = report.add_argument
    add("sources", nargs=1, metavar="RUN", help="a run folder or a predictions file")
    add("--intervals", action="store_true", help="add 95%% confidence intervals")
    add("--digits", type=int, default=3, choices=range(1, 16), metavar="N", help="decimals to show")

    compare = commands.add_parser("compare", help="say whether one run beats another")
    add = compare.add_argument
    add("first", metavar="A", help="a run, a predictions file, or a folder of seeds or folds")
    add("sources", nargs="+", metavar="B", help="one or more others")
    add("--names", type=_commas, metavar="NAME,...", help="what to call the sides")

    rank = commands.add_parser("rank", help="list the runs of a sweep, best first")
    add = rank.add_argument
    add("sources", nargs="+", metavar="FOLDER", help="a folder of runs, or runs and files")

    for command in report, compare:
        command.add_argument(
            "--by",
            type=_commas,
            action="append",
            default=[],
            metavar="SLICE,...",
            help="also answer for each subgroup. Commas cross slices, and the flag can be repeated",
        )
        command.add_argument(
            "--inputs", metavar="FILE", help="a .npy file of the samples' images, for the page"
        )
        command.add_argument(
            "--in-order",
            action="store_true",
            help="vouch that the samples were counted in the order of --inputs",
        )
    rank.set_defaults(by=[], inputs=None, in_order=False)
    for command in compare, rank:
        _add_verdict_options(command)
    for command in report, compare, rank:
        _add_shared_options(command)
        command.set_defaults(file_flags=_add_file_options(command))
    return parser


def _add_verdict_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--score", metavar="NAME", help="the score that the verdict is on, by default accuracy")
    add("--choose-on", metavar="SPLIT", help="the split on which the best epoch is chosen")
    folds = command.add_mutually_exclusive_group().add_argument
    folds(
        "--folds",
        nargs="?",
        type=int,
        const=True,
        metavar="K",
        help="each side's runs are the folds of a cross-validation, in order",
    )
    folds("--no-folds", dest="folds", action="store_const", const=False, help="they are seeds")


def _add_shared_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--split", help="by default validation, or else test")
    add("--epoch", default="last", help="a number from 0, last, best or best:SCORE")
    add(
        "--require",
        action="append",
        default=[],
        metavar="CONDITION",
        help='exit with status 1 unless it holds, as in "macro_f1>=0.9"',
    )
    add("--html", metavar="FILE", help="write one self-contained page")
    add("--plot", metavar="FILE", help="write the figure, as .png, .pdf or .svg")
    formats = command.add_mutually_exclusive_group().add_argument
    for title in "JSON", "Markdown", "CSV", "LaTeX":
        name = title.lower()
        formats(f"--{name}", dest="format", action="store_const", const=name, help=f"print {title}")
    command.set_defaults(format="text")


def _add_file_options(command: argparse.ArgumentParser) -> dict[str, str]:
    """Add the keywords of `read_predictions`, and give the flag of each."""
    group = command.add_argument_group("predictions files")
    flags: dict[str, str] = {}

    def value(flag: str, keyword: str, metavar: str, purpose: str, kind: type = str) -> None:
        parse = _commas if kind is list else kind
        group.add_argument(flag, dest=keyword, metavar=metavar, type=parse, help=purpose)
        flags.setdefault(keyword, flag)

    def switch(flag: str, keyword: str, setting: bool, purpose: str) -> None:
        group.add_argument(flag, dest=keyword, action="store_const", const=setting, help=purpose)
        flags.setdefault(keyword, flag)

    value("--truth", "truth", "COLUMN", "the true labels")
    value("--pred", "pred", "COLUMN", "the predicted labels")
    value("--scores", "scores", "COLUMN,...", "the scores", list)
    value("--ids", "ids", "COLUMN", "the sample ids, for pairing")
    switch("--no-ids", "ids", False, "no column holds sample ids")
    value("--weight", "weight", "COLUMN", "the sample weights")
    switch("--no-weight", "weight", False, "no column holds sample weights")
    value("--cluster", "clusters", "COLUMN", "what samples share, such as a patient")
    value("--classes", "classes", "NAME,...", "the classes, in order", list)
    value("--ignore", "ignore_index", "LABEL,...", "true labels to leave out", list)
    value("--background", "background", "NAME,...", "classes to leave out of averages", list)
    value("--positive", "positive", "NAME", "the positive one of two classes")
    value("--unknown", "unknown", "unanswered", "count an answer that is no class as wrong")
    switch("--logits", "from_logits", True, "scores are logits")
    switch("--probabilities", "from_logits", False, "scores are probabilities")
    value("--threshold", "threshold", "P", "the probability above which a score is positive", float)
    value("--top-k", "top_k", "K", "add top-k accuracy", int)
    switch("--curves", "curves", True, "add ROC, precision-recall and calibration")
    switch("--multilabel", "multilabel", True, "a sample can have any number of labels")
    value("--class-axis", "class_axis", "N", "the axis of an array that runs over the classes", int)
    switch("--per-input", "per_input", True, "also score each image or sequence by itself")
    value("--scheme", "scheme", "NAME", "count whole entities, tagged in a scheme such as IOB2")
    switch("--strict", "strict", True, "count only entities that follow the scheme")
    value("--encoding", "encoding", "NAME", "the text's encoding, if it is not UTF-8")
    return flags
