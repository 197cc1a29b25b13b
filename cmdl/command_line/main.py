"""The `cmdl` command: its streams and its exit status."""

import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence

from cmdl.command_line.arguments import make_parser
from cmdl.command_line.requirements import Requirement
from cmdl.command_line.wording import with_flags

FAILED_REQUIREMENT, BAD_INPUT, INTERRUPTED = 1, 2, 130

_LONGEST_MESSAGE = 1000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *rest, **more: _tell(f"warning: {message}")
            return _run(make_parser().parse_args(arguments))
    except (ValueError, OSError, ImportError) as error:
        _tell(f"error: {error}")
    except MemoryError:
        _tell("error: There is not enough memory. Split the input, or leave out --html.")
    except Exception as error:  # a traceback would exit with 1, as a failed requirement does
        _tell(f"error: {type(error).__name__}: {error}")
    except KeyboardInterrupt:
        return INTERRUPTED
    return BAD_INPUT


def _run(args: Namespace) -> int:
    from cmdl.command_line import commands, outputs  # slow to load, and --help needs neither

    requirements = [Requirement.parse(text) for text in args.require]
    answer = commands.answer(args)
    failures = list(filter(None, [each.failure(answer.look_up) for each in requirements]))
    text = answer.formatted(args.format)

    files = {}
    if args.html:
        images = outputs.inputs_to_show(args)
        files[args.html] = answer.page(images).html.encode()
    if args.plot:
        files[args.plot] = outputs.rendered(answer.plot(), args.plot)
    for address, content in files.items():
        outputs.write(address, content)
        _tell(f"wrote {outputs.shown(address)}")

    _print(text, for_a_person=args.format == "text")
    for failure in failures:
        _tell(f"requirement failed: {failure}")
    return FAILED_REQUIREMENT if failures else 0


def _print(text: str, for_a_person: bool) -> None:
    """A console shows what it can, and escapes the rest. A format for programs is UTF-8."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if for_a_person else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _tell(message: str) -> None:
    from cmdl.rendering.document import printable

    if len(message) > _LONGEST_MESSAGE:  # the fix is at the end
        half = _LONGEST_MESSAGE // 2
        message = f"{message[:half]} ... {message[-half:]}"
    print(f"cmdl: {printable(with_flags(message))}", file=sys.stderr)
