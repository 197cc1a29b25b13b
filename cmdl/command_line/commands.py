"""What `cmdl report`, `cmdl compare` and `cmdl rank` work out."""

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from cmdl.command_line import outputs
from cmdl.common.errors import CmdlError
from cmdl.comparing.comparison import Comparison, compare
from cmdl.comparing.ranking import rank
from cmdl.comparing.sources import Group, LoneRun, open_group, open_sweep, paths_in
from cmdl.rendering.document import Printable, printable
from cmdl.rendering.matching import Lookup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cmdl.rendering.page import Page


class Answer(NamedTuple):
    """Everything that a command can print or write."""

    main: Printable
    look_up: Callable[[str], float]
    plot: Callable[[], "Figure"]
    page: Callable[[Lookup | None], "Page"]
    heading: str = ""
    record: dict[str, object] | None = None  # which split and epoch, for JSON
    slices: dict[str, Printable] | None = None

    def formatted(self, style: str) -> str:
        slices = self.slices or {}
        if style == "json":
            content = self.main.to_dict() | (self.record or {})
            if slices:
                content["slices"] = {name: part.to_dict() for name, part in slices.items()}
            return json.dumps(content, allow_nan=False) + "\n"
        parts = [self.main, *slices.values()]
        if style == "text":
            return self.heading + "\n".join(f"{part}\n" for part in parts)
        if style == "csv":  # one table, so the slices take the place of the classes
            parts = parts[-1:]
        return "\n".join(getattr(part, f"to_{style}")() for part in parts)


def answer(args: Namespace) -> Answer:
    if args.command == "compare":
        args.sources.insert(0, args.first)
    if args.format == "csv" and len(args.by) > 1:
        raise CmdlError("--csv prints one table. Pass --by once, or use --json.")
    outputs.check_targets(args, [path for source in args.sources for path in paths_in(source)])
    return {"report": _report, "compare": _compare, "rank": _rank}[args.command](args)


def _open(args: Namespace, open_source: Callable[..., Group]) -> list[Group]:
    given = {keyword: getattr(args, keyword) for keyword in args.file_flags}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    flags = [args.file_flags[keyword] for keyword in options]
    # Only a pairing or a page looks at single samples.
    options["keep_predictions"] = args.command != "report" or bool(args.html)
    options["slices"] = _slice_names(args)

    groups = [open_source(source, **options) for source in args.sources]
    has_files = any(isinstance(run, LoneRun) for group in groups for run in group.runs)
    if flags and not has_files:
        raise CmdlError(f"{flags[0]} is for predictions files. A saved run is already counted.")
    return groups


def _slice_names(args: Namespace) -> list[str]:
    return list(dict.fromkeys(name for crossing in args.by for name in crossing))


def _report(args: Namespace) -> Answer:
    (group,) = _open(args, open_group)
    source = outputs.shown(args.sources[0])
    if len(group.runs) > 1:
        raise CmdlError(
            f"{source} holds {len(group.runs)} runs. Name one, or use cmdl rank or cmdl compare."
        )
    (run,) = group.runs
    record = run.find(args.split, args.epoch)
    matrix = record.matrix

    def page(inputs: Lookup | None) -> "Page":
        from cmdl.runs.pages import run_page

        if isinstance(run, LoneRun):
            return matrix.page(inputs=inputs, title=source)
        return run_page(run, record, inputs)

    slices: dict[str, Printable] = {
        ",".join(names): matrix.by(*names).report(digits=args.digits, slicings=len(args.by))
        for names in args.by
    }
    report = matrix.report(intervals=args.intervals, digits=args.digits)
    found = Answer(report, matrix.score, matrix.plot, page, slices=slices)
    if isinstance(run, LoneRun):
        return found
    heading = printable(f"{source}: {record.title}") + "\n\n"
    return found._replace(heading=heading, record={"split": record.split, "epoch": record.epoch})


def _verdict_options(args: Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("split", "epoch", "score", "folds", "choose_on")}


def _compare(args: Namespace) -> Answer:
    groups = _open(args, open_group)
    by: Sequence[str] | None = _slice_names(args) or None
    comparison = compare(*groups, names=args.names, by=by, **_verdict_options(args))
    return Answer(
        comparison,
        lambda name: _compared_value(comparison, name),
        comparison.plot,
        lambda inputs: comparison.page(inputs=inputs),
    )


def _compared_value(comparison: Comparison, name: str) -> float:
    if name == "p":
        return comparison.p
    if name == "mcnemar_p":
        if comparison.mcnemar_p is None:
            raise CmdlError(f"There is no mcnemar_p. {comparison.evidence.method}")
        return comparison.mcnemar_p
    if name.startswith("delta_"):
        return comparison.difference(name.removeprefix("delta_"))
    return comparison.sides[-1].value(name)


def _rank(args: Namespace) -> Answer:
    groups = _open(args, open_sweep)
    sweep = groups[0]
    if len(groups) > 1:
        sweep = Group(None, [run for group in groups for run in group.runs])
    ranking = rank(sweep, **_verdict_options(args))

    def look_up(name: str) -> float:
        if name == "p":
            return ranking.p
        return ranking.ranking[0].value(name)

    return Answer(ranking, look_up, ranking.plot, lambda inputs: ranking.page(inputs=inputs))
