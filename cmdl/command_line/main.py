"""The `cmdl` command."""

import argparse
import io
import json
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cmdl.command_line.arguments import make_parser
from cmdl.comparing.comparison import Comparison
from cmdl.comparing.sources import LONE_SPLIT, open_group, paths_in
from cmdl.common.errors import CmdlError
from cmdl.rendering.document import Printable, printable
from cmdl.command_line.requirements import Requirement

FAILED_REQUIREMENT, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _Result(NamedTuple):
    printable: Printable
    heading: str
    extra: dict[str, Any]
    look_up: Callable[[str], float]
    plot: Callable[[], Any]
    page: Callable[[Any], Any]


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *rest, **more: _tell(f"warning: {message}")
            return _run(make_parser().parse_args(arguments))
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ValueError, OSError, MemoryError) as error:
        _tell(f"error: {error or type(error).__name__}")
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def _tell(message: str) -> None:
    print(f"cmdl: {printable(message)}", file=sys.stderr)


def _run(args: argparse.Namespace) -> int:
    requirements = [Requirement.parse(text) for text in args.require]
    _check_paths(args)
    result = _report(args) if args.command == "report" else _compare(args)
    failures = [found for each in requirements if (found := each.failure(result.look_up))]
    if args.html:
        result.page(args.inputs and _open_inputs(args.inputs)).save(args.html)
        _tell(f"wrote {args.html}")
    if args.plot:
        args.plot.parent.mkdir(parents=True, exist_ok=True)
        result.plot().savefig(args.plot)
        _tell(f"wrote {args.plot}")
    if args.format == "json":
        print(json.dumps(result.printable.to_dict() | result.extra, allow_nan=False))
    elif args.format == "text":
        print(f"{result.heading}{result.printable}")
    else:
        print(getattr(result.printable, f"to_{args.format}")(), end="")
    for failure in failures:
        _tell(f"requirement failed: {failure}")
    return FAILED_REQUIREMENT if failures else 0


def _check_paths(args: argparse.Namespace) -> None:
    sources = [args.run] if args.command == "report" else [args.a, *args.b]
    files = [path.resolve() for source in sources for path in paths_in(source) if not path.is_dir()]
    for target in filter(None, [args.html, args.plot]):
        if target.resolve() in [*files, Path(args.inputs or "").resolve()]:
            raise CmdlError(f"{target} is an input. Write to another file.")
    if args.plot and not args.plot.suffix:
        raise CmdlError(f"Give {args.plot} an ending that says the format, such as .png.")
    if not files and (
        flags := [
            flag for name, flag in args.file_options.items() if getattr(args, name) is not None
        ]
    ):
        raise CmdlError(f"{flags[0]} is for predictions files. A saved run is already counted.")


def _open_inputs(path: str) -> Any:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise CmdlError(f"{path} is not an array saved with numpy.save ({error}).") from None


def _report(args: argparse.Namespace) -> _Result:
    runs = open_group(args.run, **_file_options(args)).runs
    if len(runs) > 1:
        raise CmdlError(f"{args.run} holds {len(runs)} runs. Name one, or use cmdl compare.")
    (run,) = runs
    record = run.find(args.split, args.epoch)
    from_file = record.split == LONE_SPLIT

    def page(inputs: Any) -> Any:
        from cmdl.rendering.page import run_page

        return run_page(run, record, inputs, args.run)

    return _Result(
        record.matrix.report(intervals=args.intervals, digits=args.digits),
        "" if from_file else f"{printable(f'{args.run}: {record.title}')}\n\n",
        {} if from_file else {"split": record.split, "epoch": record.epoch},
        record.matrix.score,
        record.matrix.plot,
        page,
    )


def _compare(args: argparse.Namespace) -> _Result:
    groups = [open_group(source, **_file_options(args)) for source in [args.a, *args.b]]
    comparison = Comparison(groups, args.split, args.epoch, args.score)

    def look_up(name: str) -> float:
        if name == "mcnemar_p" and comparison.mcnemar_p is None:
            raise CmdlError(f"There is no mcnemar_p. {comparison.evidence.method}")
        if name in ("p", "mcnemar_p"):
            return float(getattr(comparison, name))
        if name.startswith("delta_"):
            return comparison.difference(name.removeprefix("delta_"))
        return float(comparison.sides[-1].values(name).mean())

    return _Result(
        comparison, "", {}, look_up, comparison.plot, lambda x: comparison.page(inputs=x)
    )


def _file_options(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name) for name in args.file_options}
    # Only a pairing or a page looks at single samples.
    given["keep_predictions"] = args.command == "compare" or bool(args.html)
    return {name: value for name, value in given.items() if value is not None}
