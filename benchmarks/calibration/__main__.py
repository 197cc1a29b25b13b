"""Run the simulations, print their tables in Markdown, and fail if a row misses its standard."""

import argparse
import sys

from benchmarks.calibration import comparisons, single_models
from benchmarks.calibration.rows import TRIALS, Kind, Measured, measure

ROWS_OF = {"single_models": single_models.ROWS, "comparisons": comparisons.ROWS}

HEADINGS = {
    Kind.COVERAGE: "| Coverage of a 95% interval (at least 92%) | Measured |",
    Kind.FALSE_CLAIMS: "| False claims at the 5% level (at most 6.5%) | Measured |",
    Kind.POWER: "| Power (within 5 points of the reference) | Measured |",
}


def as_line(measured: Measured) -> str:
    figure = f"{measured.share:.1%}"
    if not measured.answered:
        figure = "declined"
    elif measured.answered < measured.trials:
        figure += f" of {measured.answered:,} answered"
    if measured.reference is not None:
        figure += f" against {measured.reference:.1%}"
    if not measured.passes():
        figure += " **MISS**"
    return f"| {measured.row.case} | {figure} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows that contain one of these")
    parser.add_argument("--trials", type=int, default=TRIALS, help="trials for each row")
    parser.add_argument("--part", choices=list(ROWS_OF), help="run only these rows")
    arguments = parser.parse_args()

    parts = [arguments.part] if arguments.part else list(ROWS_OF)
    rows = [row for part in parts for row in ROWS_OF[part]]
    if arguments.words:
        rows = [row for row in rows if any(word in row.case for word in arguments.words)]
    if not rows:
        parser.error("no row contains those words")

    misses = 0
    for kind, heading in HEADINGS.items():
        of_kind = [row for row in rows if row.kind is kind]
        if of_kind:
            print(f"\n{heading}\n|---|--:|")
        for row in of_kind:
            measured = measure(row, arguments.trials)
            misses += not measured.passes()
            print(as_line(measured), flush=True)
    print(f"\n{len(rows) - misses} of {len(rows)} rows pass, at {arguments.trials:,} trials each.")
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
