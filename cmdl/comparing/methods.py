"""How two sides were tested, in words."""

from collections.abc import Sequence

from cmdl.comparing.designs import CrossValidation, Design, Paired, Seeds, Unpaired, Untestable
from cmdl.comparing.matching import Unmatched
from cmdl.comparing.measures import measures_for
from cmdl.comparing.units import Units
from cmdl.rendering.document import counted


def describe_method(design: Design, names: Sequence[str]) -> str:
    """`names` are the scores that are shown, of which the first decides the verdict."""
    if isinstance(design, Untestable):
        return f"No test applies, because {design.reason}."
    if reason := design.why_untested(names[0]):
        return f"No test applies to {names[0]}, because {reason}."
    if isinstance(design, Unpaired):
        advice = "On the same samples, a paired test would be sharper."
        return f"Unpaired, because {design.reason}. {advice}"
    if isinstance(design, Paired):
        return _paired(design, names)
    if isinstance(design, Seeds):
        return _seeds(design)
    assert isinstance(design, CrossValidation)
    return _folds(design)


def _paired(design: Paired, names: Sequence[str]) -> str:
    first = design.sides[0]
    unpaired = []
    for measure in measures_for(first.originals[0].spec, names):
        if not design.can_pair(measure):
            unpaired += measure.names

    result = first.results[0]
    samples = counted(first.samples, result.spec.task.sample_word, result.matrix.is_weighted)
    method = f"Paired by {design.units.matched_by} on {samples}"
    if design.exact_scores(names[:1]):
        method += ", with McNemar's exact test."
    elif names[0] in unpaired:
        method += "."
    else:
        method += f", with a jackknife over {_units(design.units)}."
    if unpaired:
        method += f" For {', '.join(unpaired)} each side's own interval is used, which is stricter."
    return method


def _units(units: Units) -> str:
    word = "cluster" if units.matched_by == "cluster" else "input"
    if units.are_hashed:
        return f"the {word}s"
    return counted(units.count, word)


def _seeds(design: Seeds) -> str:
    method = "This allows for the spread between seeds, and for the "
    if isinstance(design.units, Unmatched):
        return (
            f"{method}sampling of each test set. That part is unpaired, and so strict, because "
            f"{design.units.reason}. If the runs are folds, pass folds=."
        )
    if design.units.mismatch(range(len(design.units.results))):
        return f"{method}sampling of the test sets, which are not the same for all runs."
    return f"{method}sampling of the test set, paired by {design.units.matched_by}."


def _folds(design: CrossValidation) -> str:
    correction = "Nadeau and Bengio's correction for their overlapping training sets"
    folds = design.sides[0].folds
    if design.is_paired and folds is not None:
        count = len(set(folds.test_sets))
        how = "by their ids" if folds.are_named else "in the order given"
        return f"The {count:,} folds are pooled, and paired {how}, with {correction}."
    return (
        f"The folds are pooled, with {correction}. The sides do not have the same folds, so they "
        "are unpaired. On the same folds, the test would be sharper."
    )
