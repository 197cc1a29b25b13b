import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]


def oracle(truth, pred, classes, **options):
    from sklearn.metrics import confusion_matrix  # the GPU check runs without it

    return confusion_matrix(np.ravel(truth), np.ravel(pred), labels=range(classes), **options)


def classified(size, classes, seed=0, skill=1.5):
    """True labels, and float32 logits that tend to agree."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=size)
    logits = rng.normal(size=(*truth.shape, classes)) + skill * (
        truth[..., None] == np.arange(classes)
    )
    return truth, logits.astype("float32")


def python(*arguments, executable=sys.executable, **variables):
    """Run Python to a clean end, and return what it printed."""
    return pythons([(arguments, variables)], executable)[0]


def pythons(jobs, executable=sys.executable):
    """Run several at once, as the ranks of one job."""
    processes = [
        subprocess.Popen(
            [executable, *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for arguments, variables in jobs
    ]
    try:
        outputs = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert not any(process.returncode for process in processes), "\n".join(
        o[-4000:] for o in outputs
    )
    return outputs


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def script(name):
    return "-m", f"tests.scripts.{name}"


SOURCES = os.pathsep.join([str(ROOT), str(ROOT / "adapters")])
ON_CPU = {"PYTHONPATH": SOURCES, "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": 1}


def torch_ranks(name, ranks, **variables):
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": ranks}
    shared |= (
        ON_CPU | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"} | variables
    )
    return pythons([(script(name), shared | {"RANK": r, "LOCAL_RANK": r}) for r in range(ranks)])
