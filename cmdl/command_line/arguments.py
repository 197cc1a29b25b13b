"""The flags of the `cmdl` command."""

import argparse
from pathlib import Path
from typing import NoReturn

from cmdl.common.errors import CmdlError
from cmdl.common.version import __version__


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CmdlError(f"{message}. See {self.prog} --help.")


def _commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cmdl", description="Report on and compare classifiers.")
    parser.add_argument("--version", action="version", version=f"cmdl {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="{report,compare}")

    report = commands.add_parser("report", help="report on one run or predictions file")
    report.add_argument("run", metavar="RUN", help="a run folder or a predictions file")
    report.add_argument("--intervals", action="store_true", help="add 95%% confidence intervals")
    report.add_argument("--digits", type=int, default=3, choices=range(1, 16), metavar="N")

    compare = commands.add_parser("compare", help="say whether one run beats another")
    compare.add_argument("a", metavar="A", help="a run, a predictions file or a folder of seeds")
    compare.add_argument("b", metavar="B", nargs="+", help="one or more others")
    compare.add_argument("--score", default="accuracy", help="the score that the verdict is on")

    for command, formats in (report, ["json", "markdown", "csv"]), (compare, ["json", "markdown"]):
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
        add("--html", type=Path, metavar="FILE", help="write one self-contained page")
        add("--inputs", metavar="FILE", help="a .npy file of the samples' images, for the page")
        add("--plot", type=Path, metavar="FILE", help="write the heatmap, as .png, .pdf or .svg")
        choice = command.add_mutually_exclusive_group()
        for name in formats:
            choice.add_argument(
                f"--{name}", dest="format", action="store_const", const=name, help=f"print {name}"
            )
        command.set_defaults(format="text", file_options=_add_file_options(command))
    return parser


def _add_file_options(command: argparse.ArgumentParser) -> dict[str, str]:
    add = command.add_argument_group("predictions files").add_argument
    actions = [
        add("--truth", metavar="COLUMN", help="the true labels"),
        add("--pred", metavar="COLUMN", help="the predicted labels"),
        add("--scores", type=_commas, metavar="COLUMN,...", help="the scores"),
        add("--ids", metavar="COLUMN", help="the sample ids, for pairing"),
        add("--weight", metavar="COLUMN", help="the sample weights"),
        add("--classes", type=_commas, metavar="NAME,...", help="the classes, in order"),
        add(
            "--ignore",
            dest="ignore_index",
            type=_commas,
            metavar="LABEL,...",
            help="true labels to leave out",
        ),
        add("--positive", metavar="NAME", help="the positive one of two classes"),
        add(
            "--logits",
            dest="from_logits",
            action="store_const",
            const=True,
            help="scores are logits",
        ),
        add(
            "--probabilities",
            dest="from_logits",
            action="store_const",
            const=False,
            help="scores are probabilities",
        ),
        add(
            "--threshold",
            type=float,
            metavar="P",
            help="the probability above which a score is positive",
        ),
        add("--top-k", type=int, metavar="K", help="add top-k accuracy"),
        add(
            "--curves",
            action="store_const",
            const=True,
            help="add ROC, precision-recall and calibration",
        ),
        add(
            "--multilabel",
            action="store_const",
            const=True,
            help="each sample has a 0 or 1 for each label",
        ),
        add("--encoding", help="the text's encoding, if it is not UTF-8"),
    ]
    return {action.dest: action.option_strings[0] for action in actions}
