"""`python -m tests.gpu` checks an accelerator, and ends with the update benchmark.

It needs only torch, torchmetrics and pytest: no network, and no installed cmdl. Lightning, JAX and
Keras are checked if they are there.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import torch

from tests.helpers import ROOT, SOURCES

TEST_SECONDS, BENCHMARK_SECONDS = 220, 70

# Each part runs in a process of its own: its name, the package that it needs, and its tests.
PARTS = [
    ("cases", "torch", ["gpu/test_cases.py"]),
    ("updates", "torch", ["gpu/test_updates.py", "gpu/test_cuda.py"]),
    ("ranks", "torch", ["gpu/test_ranks.py"]),
    ("Lightning", "lightning", ["gpu/test_lightning.py"]),
    ("JAX", "jax", ["adapters/jax/test_cases.py"]),
    ("Keras", "keras", ["adapters/keras/test_cases.py"]),
]


def run(arguments, device, seconds):
    """Whether a Python command succeeded in time, and what it printed."""
    variables = {
        "PYTHONPATH": SOURCES,
        "CMDL_DEVICE": str(device),
        "KERAS_BACKEND": os.environ.get("KERAS_BACKEND", "torch"),
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # the parts share the device
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    with tempfile.TemporaryDirectory() as scratch:
        try:
            done = subprocess.run(
                [sys.executable, *map(str, arguments)],
                cwd=scratch,
                env=os.environ | variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired as late:
            return False, f"{(late.output or b'').decode()}\nStopped after {seconds} s."
    return done.returncode == 0, done.stdout.decode()


def check(part, device):
    name, package, paths = part
    if find_spec(package) is None:
        return True, f"{name}: not installed, so not checked"
    options = ["-q", "--tb=short", "--disable-warnings", "--noconftest", "-p", "no:cacheprovider"]
    if device.type != "cuda":
        options += ["-m", "not gpu"]
    tests = [ROOT / "tests" / path for path in paths]
    passed, output = run(["-m", "pytest", *options, *tests], device, TEST_SECONDS)
    if passed:
        return True, f"{name}: {output.strip().splitlines()[-1]}"
    return False, f"{name}: FAILED\n{output}"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.gpu", description=__doc__)
    parser.add_argument("--device", type=torch.device, help="cuda, mps, or lazy for a rehearsal")
    device = parser.parse_args().device
    if device is None and not torch.accelerator.is_available():
        parser.error("torch finds no accelerator. To rehearse on the CPU, pass --device lazy.")
    device = device or torch.accelerator.current_accelerator()
    title = torch.cuda.get_device_name(device) if device.type == "cuda" else device
    print(f"Checking {title} with torch {torch.__version__}.", flush=True)

    start = time.monotonic()
    outcomes = []
    with ThreadPoolExecutor(len(PARTS)) as pool:
        for passed, summary in pool.map(lambda part: check(part, device), PARTS):
            outcomes.append(passed)
            print(summary, flush=True)
    passed, table = run(["-m", "benchmarks.updates", "--device", device], device, BENCHMARK_SECONDS)
    outcomes.append(passed)
    print(table)
    print(f"{'Passed' if all(outcomes) else 'FAILED'} in {time.monotonic() - start:.0f} s.")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
