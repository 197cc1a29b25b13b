"""The end of an epoch, which every callback shares."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from cmdl.common.errors import CmdlError, survive, warn
from cmdl.common.names import several
from cmdl.runs import background, jobs, scoring
from cmdl.runs.header import now
from cmdl.runs.journal import Journal
from cmdl.runs.location import Address
from cmdl.runs.params import plain_params
from cmdl.runs.ranks import is_first_rank
from cmdl.runs.record import Record
from cmdl.runs.run import Run, journal_of, run_of, set_journal
from cmdl.runs.trackers import TrackerSpec
from cmdl.statistics.registry import find_score, headline_scores
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec

_MOST_PRINTED = 100  # classes


class Recorder:
    """Scores a callback's results, keeps them in its run, and prints the last ones."""

    def __init__(
        self,
        log_dir: Address | None,
        scores: str | Iterable[str] | None,
        verbose: bool,
        trackers: TrackerSpec = (),
        params: Mapping[str, object] | None = None,
        *,
        framework: str | None = None,
    ) -> None:
        self.run = Run(log_dir, trackers=trackers, params=params, framework=framework)
        self._journal.header = replace(self._journal.header, is_training=False)
        self._scores = None if scores is None else several(scores)
        self._monitored: list[str] = []
        self._verbose = verbose
        self._unprinted: dict[str, Record] = {}
        self._computed: set[str] = set()  # the chosen scores that some result has had
        self._latest: tuple[Result, dict[str, float]] | None = None

    @property
    def _journal(self) -> Journal:
        return journal_of(self.run)

    @property
    def run_key(self) -> str:
        """What a checkpoint stores to find this history again."""
        return self._journal.header.key

    def score_names(self, spec: Spec) -> list[str]:
        """The chosen scores that counts of this spec have. Another metric may have the rest."""
        chosen = headline_scores(spec) if self._scores is None else self._scores
        names = dict.fromkeys([*chosen, *self._monitored])
        return [name for name in names if _score_error(spec, name) is None]

    def also_log(self, name: str) -> None:
        """Add a score that the framework monitors."""
        self._monitored = [name]

    def _reported(self, result: Result) -> list[str] | None:
        """The scores to show in a report, or None for its usual ones."""
        if self._scores is None and set(self._monitored) <= set(headline_scores(result.spec)):
            return None
        return list(self.scores(result))

    def check_scores(self, specs: Sequence[Spec]) -> None:
        """Catch a mistyped name before an epoch has been spent."""
        for name in self._scores or []:
            errors = [_score_error(spec, name) for spec in specs]
            if errors[0] is not None and all(errors):
                raise errors[0]

    def scores(self, result: Result) -> dict[str, float]:
        """By name. A slice's score is left out for a split without that slice."""
        if self._latest is None or self._latest[0] is not result:
            self._latest = result, scoring.available(result, self.score_names(result.spec))
            self._computed.update(self._latest[1])
        return dict(self._latest[1])

    def describe(self, params: Mapping[str, object]) -> None:
        """Add the hyperparameters that the callback can see. The user's own outrank them."""
        header = self._journal.header
        with survive("read the hyperparameters"):
            # Those that a run began with are the ones that tell it from others.
            seen = plain_params(params) | header.seen_params
            self._journal.header = replace(header, seen_params=seen)

    def begin_fit(
        self,
        happened: Callable[[Record], bool] | None,
        specs: Iterable[Spec],
        *,
        run_key: str | None = None,
        fingerprint: str | None = None,
    ) -> None:
        """Start afresh or, when resuming, go on from the records that had `happened` by then.

        The history is the one that `run_key` names, or in which the weights had `fingerprint`.
        """
        present = journal = self._journal
        if present.header.is_training:
            journal = present.afresh()
        elif not present.records:
            journal.header = replace(present.header, started=now())
        if happened is not None:
            with survive("continue the earlier run"):
                background.FILES.wait()
                earlier = self._resumed(happened, specs, run_key, fingerprint)
                if earlier is not None:
                    journal = present.going_on_from(earlier, happened)
        journal.header = replace(journal.header, is_training=True)
        if journal is not present:
            self._show(journal)
        if happened is not None:
            journal.open_folder()
        self._unprinted = {}

    def _show(self, journal: Journal) -> None:
        """A run that holds records stays as it is, for whoever has kept it."""
        if self._journal.records:
            self.run = run_of(journal)
        else:
            set_journal(self.run, journal)

    def _resumed(
        self,
        happened: Callable[[Record], bool],
        specs: Iterable[Spec],
        run_key: str | None,
        fingerprint: str | None,
    ) -> Journal | None:
        present = self._journal
        if run_key is not None:
            return jobs.with_key(present, run_key)
        classes = {spec.classes for spec in specs}
        if fingerprint is not None:
            return jobs.with_weights(present, classes, fingerprint, happened)
        if present.header.is_training and present.records:
            return present
        return jobs.only_job(present, classes)

    def record(
        self,
        split: str,
        result: Result,
        *,
        epoch: int,
        step: int | None = None,
        fingerprint: str | None = None,
        tracked: Iterable[str] | None = None,
    ) -> None:
        """Add a checked result. `tracked` names the scores for the trackers, by default all."""
        record = Record(split, int(epoch), step, result, now(), fingerprint)
        values = self.scores(result)
        if tracked is not None:
            values = {name: values[name] for name in tracked if name in values}
        self._unprinted[split] = record
        self._journal.add(record, self._reported(result), scoring.by_log_key(record, values))

    def flush(self) -> None:
        background.flush()

    def finish(
        self,
        only: Callable[[str], bool] = lambda split: True,
        *,
        kept_epoch: int | None = None,
        kept_step: int | None = None,
    ) -> None:
        """Wait for the pictures and trackers, and print each split's report if it has a new one.

        If training went back to the weights of an earlier epoch or step, the reports are of those.
        """
        records = [self._unprinted.pop(split) for split in list(self._unprinted) if only(split)]
        self.flush()
        if not (records and is_first_rank()):
            return
        if self._verbose:
            with survive("print the report"):
                for record in records:
                    self._print(*self._kept(record, kept_epoch, kept_step))
                if self._journal.folder is not None:
                    _print_text(f"\nReports and heatmaps: {self._journal.folder}")
        self._warn_of_missing_scores(records[-1].result)

    def _kept(self, last: Record, epoch: int | None, step: int | None) -> tuple[Record, str]:
        """The record of the weights that were kept, and a title that says so."""
        records = self.run.records(last.split)
        if step is not None and step != last.step:
            kept = [record for record in records if record.step == step]
            kept_name, last_name = f"step {step}", f"step {last.step}"
        elif epoch is not None and epoch != last.epoch:
            kept = [record for record in records if record.epoch == epoch]
            kept_name, last_name = f"epoch {epoch}", f"epoch {last.epoch}"
        else:
            return last, last.title
        if not kept:
            return last, f"{last.title} (but the weights of {kept_name} were kept)"
        return kept[-1], f"{kept[-1].title} (the weights of {kept_name} were kept, not {last_name})"

    def _print(self, record: Record, title: str) -> None:
        from cmdl.rendering.document import printable
        from cmdl.rendering.report import Report

        report = Report(record.result, limit=_MOST_PRINTED, scores=self._reported(record.result))
        _print_text(f"\n{printable(title)}\n\n{report}")

    def _warn_of_missing_scores(self, result: Result) -> None:
        for name in self.score_names(result.spec):
            if name not in self._computed:
                try:
                    scoring.values_of(result, [name])
                except CmdlError as error:
                    warn(f"{name} was never logged. {error}")


def _print_text(text: str) -> None:
    """Characters that the console lacks are spelled out, so that the rest is not lost."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _score_error(spec: Spec, name: str) -> CmdlError | None:
    try:
        find_score(spec, name)
    except CmdlError as error:
        return error
    return None
