"""Which folders of a `log_dir` belong to one job.

A job that was resumed has a folder for each attempt, and a later evaluation has one more.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TypeAlias

from cmdl.common.errors import warn
from cmdl.common.names import Name
from cmdl.runs.folder import RunFolder, Saved, runs_in
from cmdl.runs.journal import Journal
from cmdl.runs.location import Location
from cmdl.runs.record import Record

Classes: TypeAlias = Collection[tuple[Name, ...]]  # of each of a job's matrices


def folders_in(log_dir: Location | None) -> list[RunFolder]:
    if log_dir is None:
        return []
    return [RunFolder(location) for location in runs_in(log_dir)]


def opened(log_dir: Location | None, folder: RunFolder, *evaluations: RunFolder) -> Journal:
    """A saved run, with the records of later evaluations after its own."""
    header, history = folder.header, list(folder.history)
    for evaluation in evaluations:
        history += [_placed(saved, folder.records) for saved in evaluation.history]
    return Journal(log_dir, header, history, folder.location)


def _placed(saved: Saved, trained: Sequence[Record]) -> Saved:
    """A lone evaluation does not know its epoch. It is that of the same weights, or the last."""
    record = saved.record
    if record.epoch:
        return saved
    same_weights = _with_fingerprint(trained, record.fingerprint)
    return saved._replace(record=replace(record, epoch=(same_weights or trained)[-1].epoch))


def newest_job(log_dir: Location, folders: Sequence[RunFolder]) -> Journal:
    newest = folders[-1]
    if len(folders) == 1 or newest.is_training:
        return opened(log_dir, newest)
    return opened(log_dir, *next(job for job in _with_evaluations(folders) if newest in job))


def all_jobs(log_dir: Location, folders: Sequence[RunFolder]) -> list[Journal]:
    latest = set(_latest_attempts(folders))
    return [opened(log_dir, *job) for job in _with_evaluations(folders) if job[0] in latest]


def _latest_attempts(folders: Sequence[RunFolder]) -> list[RunFolder]:
    """In format 1, a resumed run has the key of the run that it goes on from."""
    by_key = {folder.header.key: folder for folder in folders}
    continued = {folder.header.continues for folder in folders}
    return [folder for key, folder in by_key.items() if key not in continued]


def _with_evaluations(folders: Sequence[RunFolder]) -> list[list[RunFolder]]:
    """Each training run followed by its later evaluations. Any other evaluation stands alone."""
    jobs: dict[RunFolder, list[RunFolder]] = {}
    trainings: list[RunFolder] = []
    for folder in folders:
        owner = None
        if folder.is_training:
            trainings.append(folder)
        elif folder.header.continues is None:
            owner = _evaluated(folder, trainings)
        jobs.setdefault(owner or folder, []).append(folder)
    return list(jobs.values())


def _evaluated(evaluation: RunFolder, trainings: Sequence[RunFolder]) -> RunFolder | None:
    """The run that made these weights or, if none is known to have, the one just before."""
    if not (trainings and evaluation.records):
        return None
    first = evaluation.records[0]
    makers = [run for run in trainings if _with_fingerprint(run.records, first.fingerprint)]
    training = (makers or trainings)[-1]
    given = training.header.params
    agrees = all(given.get(name) == value for name, value in evaluation.header.params.items())
    if agrees and _has_classes(training.records, [first.result.spec.classes]):
        return training
    return None


def _with_fingerprint(records: Sequence[Record], fingerprint: str | None) -> list[Record]:
    if fingerprint is None:
        return []
    return [record for record in records if record.fingerprint == fingerprint]


def _has_classes(records: Sequence[Record], classes: Classes) -> bool:
    last_of_each_split = {record.split: record for record in records}
    return any(last.result.spec.classes in classes for last in last_of_each_split.values())


def with_key(present: Journal, key: str) -> Journal | None:
    """The history that a checkpoint names. One of cmdl 0.1.0 names a run by its id."""
    if key == present.header.key and present.records:
        return present
    named = [folder for folder in folders_in(present.log_dir) if folder.header.key == key]
    if not named:
        return None
    return opened(present.log_dir, named[-1])


def with_weights(
    present: Journal, classes: Classes, fingerprint: str, happened: Callable[[Record], bool]
) -> Journal | None:
    """The history in which a model had these weights."""

    def has_them(records: Sequence[Record]) -> bool:
        found = _with_fingerprint(records, fingerprint)
        return any(map(happened, found)) and _has_classes(found, classes)

    if present.header.is_training and has_them(present.records):
        return present
    trainings = _trainings(present)
    matches = [folder for folder in trainings if has_them(folder.records)]
    # A run that only inherited the record may have gone another way since.
    keys = {folder.header.key for folder in matches}
    makers = [folder for folder in matches if folder.header.continues not in keys]
    if makers:
        return opened(present.log_dir, makers[-1])

    if not any(record.fingerprint for folder in trainings for record in folder.records):
        return only_job(present, classes)
    warn(
        f"No run in {present.log_dir} had this model's weights at the end of an epoch, so this "
        "one starts without a history. To continue a run, load the weights that it saved."
    )
    return None


def only_job(present: Journal, classes: Classes | None = None) -> Journal | None:
    """The history to resume when nothing names it, if there is no other that it could be."""
    candidates = _latest_attempts(_trainings(present))
    if classes is not None:
        candidates = [each for each in candidates if _has_classes(each.records, classes)]
    given = present.header.params
    if given and candidates and candidates[0].location != present.log_dir:
        candidates = [each for each in candidates if each.header.params in (given, {})]
    if len(candidates) == 1:
        return opened(present.log_dir, candidates[0])
    if candidates:
        warn(
            f"{present.log_dir} holds {len(candidates)} jobs, and nothing says which of them is "
            "being resumed, so this run starts without a history. Name its numbered folder as "
            "log_dir, or give each job a log_dir or params of its own."
        )
    return None


def _trainings(present: Journal) -> list[RunFolder]:
    return [folder for folder in folders_in(present.log_dir) if folder.is_training]
