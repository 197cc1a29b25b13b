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

# Keras fixes its backend on import, so each backend gets a process of its own.
KERAS = "tests/adapters/keras"
AS_USERS_RUN_IT = ["tests/test_docs.py", "tests/test_examples.py", "tests/test_packaging.py"]
PARTS = [
    ("tensorflow", ["tests/adapters", f"--ignore={KERAS}"]),
    ("tensorflow", [f"--ignore={path}" for path in ["tests/adapters", *AS_USERS_RUN_IT]]),
    ("tensorflow", AS_USERS_RUN_IT),
    *((backend, [KERAS]) for backend in ("tensorflow", "jax", "torch")),
]
PUBLIC_MODULES = ["keras", "torch", "lightning", "transformers", "jax", "tensorflow"]


def group(name):
    return nox.project.dependency_groups(PROJECT, name)


def run_tests(session):
    """Run the parts of the suite side by side, one for each core."""
    if session.posargs:
        session.run("pytest", *session.posargs)
        return

    def run(part):
        backend, selection = part
        command = ["pytest", "-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"]
        variables = {"KERAS_BACKEND": backend, "OMP_NUM_THREADS": "1"}
        print(session.run(*command, *selection, env=variables, silent=True), flush=True)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, len(PARTS))) as pool:
        for outcome in [pool.submit(run, part) for part in PARTS]:
            outcome.result()


@nox.session
def demo(session):
    """Train on MNIST in Keras and in Lightning, and compare the two."""
    session.install(*PINNED, "-e", ".[keras,tensorflow,lightning,examples]")
    session.run("python", "examples/compare_frameworks.py", *session.posargs, env=QUIET)


@nox.session
def lint(session):
    """Run ruff on all the code, and check the source's types and layers."""
    session.install(*PINNED, "-e", ".[torch,jax]", *group("lint"))
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports", "--no-cache")


@nox.session
def tests(session):
    """Test against every framework. The page's tests need Chromium or Chrome."""
    session.install(*PINNED, "-e", EVERYTHING, *group("test"))
    run_tests(session)


@nox.session
def docs(session):
    """Build the API reference from the docstrings, into build/api."""
    session.install(*PINNED, "-e", EVERYTHING, *group("docs"))
    modules = [f"cmdl.{name}" for name in PUBLIC_MODULES]
    options = ["--docformat", "google", "--no-show-source", "--output-directory", "build/api"]
    session.run("pdoc", *options, "cmdl", *modules, env=QUIET)


@nox.session
def calibration(session):
    """Simulate every interval and verdict, and fail if one does not hold."""
    session.install(*PINNED, "-e", ".", "scikit-learn")
    session.run("python", "-m", "benchmarks.calibration", *session.posargs)


@nox.session(python=OLDEST_PYTHON)
def lowest(session):
    """Test on the floor of every requirement."""
    required = PROJECT["project"]["dependencies"] + [r for each in EXTRAS.values() for r in each]
    floors = [requirement.replace(">=", "==") for requirement in required]
    floors.append("sqlalchemy<2.1")  # which the oldest MLflow needs but does not say
    session.install("-e", EVERYTHING, *floors, *group("test"))
    # Without these, transformers 4 does not import beside Keras 3.
    session.env.update(USE_TF="0", USE_FLAX="0")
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
    extras = ".[keras,tensorflow,jax,lightning,transformers,fast,parquet]"
    session.install(*PINNED, "-e", extras, *group("bench"))
    session.run("python", "-m", "benchmarks", *session.posargs)
