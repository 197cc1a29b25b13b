import argparse
import os
import subprocess
import sys
from importlib.metadata import version

import torch

from benchmarks import core_jobs, lightning_job, updates
from benchmarks.timing import table

PARTS = ["updates", "keras", "lightning", "jobs", "memory"]
LIBRARIES = "numpy torch torchmetrics pytorch-ignite torcheval lightning keras tensorflow jax"
LIBRARIES += " scikit-learn pandas"

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--device", type=torch.device, default="cpu", help="for example cuda")
parser.add_argument("--only", default="", help="time only the updates with this in their name")
args = parser.parse_args()


def in_own_process(module, **variables):
    environment = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3"} | variables
    if args.device.type == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = ""
    sys.stdout.flush()
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}"], env=environment, check=True)


used = LIBRARIES.split() if args.parts == PARTS else LIBRARIES.split()[:5]
print(f"Device {args.device}, {os.cpu_count()} cores, Python {sys.version.split()[0]},")
print(", ".join(f"{name} {version(name)}" for name in used) + ".")
if "updates" in args.parts:
    updates.run(args.device, args.only)
if "keras" in args.parts:
    columns = "no callback", "with it", "ratio", "target", "first call adds"
    table("Keras `evaluate` of 50,000 samples", "backend", *columns)
    for backend in "tensorflow", "jax", "torch":
        in_own_process("keras_job", KERAS_BACKEND=backend)
if "lightning" in args.parts:
    lightning_job.run(args.device)
if "jobs" in args.parts:
    core_jobs.run()
if "memory" in args.parts:
    table("Many classes", "job", "time", "extra memory", "target")
    in_own_process("many_classes")
