"""`nox -s demo` trains and compares. `nox` lints and tests."""

import os
from concurrent.futures import ThreadPoolExecutor

import nox

nox.options.sessions = ["lint", "tests"]
nox.options.reuse_existing_virtualenvs = True
nox.options.error_on_missing_interpreters = True

PROJECT = nox.project.load_toml("pyproject.toml")
EXTRAS = PROJECT["project"]["optional-dependencies"]
EVERYTHING = f".[{','.join(EXTRAS)}]"
OLDEST_PYTHON = PROJECT["project"]["requires-python"].removeprefix(">=")
NEWEST_PYTHON = "3.14"
PINNED = ["--constraint", "constraints.txt"]
QUIET = {"TF_CPP_MIN_LOG_LEVEL": "3"}


def group(name):
    return nox.project.dependency_groups(PROJECT, name)


def run_tests(session):
    """Keras fixes its backend on import, so each backend gets a process of its own."""
    if session.posargs:
        session.run("pytest", *session.posargs)
        return
    jobs = [("tensorflow", "--ignore=tests/keras_callback")]
    jobs += [(backend, "tests/keras_callback") for backend in ("tensorflow", "jax", "torch")]

    def run(job):
        backend, selection = job
        command = (
            "pytest",
            "-q",
            "--tb=short",
            "--disable-warnings",
            "-p",
            "no:cacheprovider",
            selection,
        )
        print(session.run(*command, env={"KERAS_BACKEND": backend}, silent=True), flush=True)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, len(jobs))) as pool:
        for outcome in [pool.submit(run, job) for job in jobs]:
            outcome.result()


@nox.session
def demo(session):
    """Train on MNIST in Keras and in Lightning, and compare the two."""
    session.install(*PINNED, "-e", ".[keras,tensorflow,lightning,examples]")
    session.run("python", "examples/compare_frameworks.py", *session.posargs, env=QUIET)


@nox.session
def lint(session):
    """Run ruff on all the code, and mypy on the source."""
    session.install(*PINNED, "-e", ".[torch,jax]", *group("lint"))
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")


@nox.session
def tests(session):
    """Test against every framework. The page's tests need Chromium or Chrome."""
    session.install(*PINNED, "-e", EVERYTHING, *group("test"))
    run_tests(session)


@nox.session(python=OLDEST_PYTHON)
def lowest(session):
    """Test on the floor of every requirement."""
    required = PROJECT["project"]["dependencies"] + [r for each in EXTRAS.values() for r in each]
    floors = [requirement.replace(">=", "==") for requirement in required]
    floors.append("sqlalchemy<2.1")  # which the oldest MLflow needs but does not say
    session.install("-e", EVERYTHING, *floors, *group("test"))
    run_tests(session)


@nox.session(python=NEWEST_PYTHON)
def newest(session):
    """Test on the newest Python that the frameworks allow, with their newest releases."""
    # TensorFlow 2.22 fails to import beside NumPy 2.6.
    session.install("--upgrade", "numpy<2.6", "-e", EVERYTHING, *group("test"))
    run_tests(session)


@nox.session
def bench(session):
    """Time cmdl beside its peers. For a GPU: nox -s bench -- --device cuda."""
    session.install(*PINNED, "-e", ".[keras,tensorflow,jax,lightning]", *group("bench"))
    session.run("python", "-m", "benchmarks", *session.posargs)
