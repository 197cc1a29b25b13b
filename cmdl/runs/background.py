"""Work that training need not wait for: reports, pictures and trackers."""

import atexit
import concurrent.futures.thread  # noqa: F401 (SciPy imports it, which fails once Python exits)
import os
import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from cmdl.common.errors import survive

MOST_WAITING = 16  # jobs in a lane; past that, training waits
_FORK_PATIENCE = 30.0  # seconds


class ForkGuard:
    """Held while drawing, which imports modules and takes locks that a forked child would inherit.

    A data loader forks its workers just as an epoch's pictures are drawn, so the fork waits.
    """

    def __init__(self) -> None:
        self.renew()

    def renew(self) -> None:
        self._lock = threading.RLock()
        self._held_for_fork = False

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def before_fork(self) -> None:
        self._held_for_fork = self._lock.acquire(timeout=_FORK_PATIENCE)

    def after_fork(self) -> None:
        if self._held_for_fork:
            self._held_for_fork = False
            self._lock.release()


class Job(NamedTuple):
    description: str  # completes "cmdl could not ..."
    work: Callable[[], object]


class Lane:
    """Does jobs in order on a thread that lives only while there are any.

    It is no daemon, so Python waits for it before exiting. Failures are kept for the training
    thread to warn of, where the user's warning filters apply.
    """

    def __init__(self) -> None:
        self.renew()

    def renew(self) -> None:
        self._changed = threading.Condition()
        self._jobs: deque[Job] = deque()  # the first one is in progress
        self._failures: deque[tuple[str, Exception]] = deque()
        self._thread: threading.Thread | None = None

    def submit(self, job: Job) -> None:
        with self._changed:
            self._changed.wait_for(lambda: len(self._jobs) < MOST_WAITING)
            self._jobs.append(job)
            if len(self._jobs) > 1:
                return
            self._thread = threading.Thread(target=self._work, name="cmdl", daemon=False)
        try:
            self._thread.start()
        except RuntimeError:  # Python is exiting, or the system has no thread left
            self._thread = threading.current_thread()
            self._work()

    def _work(self) -> None:
        has_jobs = True
        while has_jobs:
            job = self._jobs[0]
            try:
                job.work()
            except Exception as error:
                self._failures.append((job.description, error))
            except SystemExit as error:  # some clients give up this way
                self._failures.append((job.description, RuntimeError(error)))
            finally:
                with self._changed:
                    self._jobs.popleft()
                    has_jobs = bool(self._jobs)
                    self._changed.notify_all()

    def wait(self) -> None:
        if threading.current_thread() is self._thread:  # a tracker has asked for `run.path`
            return
        with self._changed:
            self._changed.wait_for(lambda: not self._jobs)

    def warn_of_failures(self) -> None:
        while self._failures:
            description, error = self._failures.popleft()
            with survive(description):
                raise error


NO_FORK = ForkGuard()
# A slow server must not hold up the files.
FILES = Lane()
TRACKERS = Lane()


def warn_of_failures() -> None:
    FILES.warn_of_failures()
    TRACKERS.warn_of_failures()


def flush() -> None:
    """Wait for every job, and warn of those that failed."""
    FILES.wait()
    TRACKERS.wait()
    warn_of_failures()


def _start_afresh() -> None:
    """A forked child has none of its parent's threads, and must not repeat their jobs."""
    for each in NO_FORK, FILES, TRACKERS:
        each.renew()


atexit.register(flush)
if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(
        before=NO_FORK.before_fork, after_in_parent=NO_FORK.after_fork, after_in_child=_start_afresh
    )
