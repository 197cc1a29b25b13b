"""Time cmdl beside its peers. Each part runs in a process of its own, and prints Markdown."""

import argparse
import os
import subprocess
import sys
from importlib.metadata import distributions

# Each part's module, and the environment of each of its runs.
PARTS = {
    "updates": ("updates", [{"CMDL_FAST": "0"}, {"CMDL_FAST": "1"}]),
    "keras": ("keras_job", [{"KERAS_BACKEND": name} for name in ("tensorflow", "jax", "torch")]),
    "lightning": ("lightning_job", [{}]),
    "transformers": ("transformers_job", [{}]),
    "runs": ("runs_job", [{}]),
    "core": ("core_jobs", [{}]),
    "figures": ("figures_job", [{}]),
    "slices": ("slices_job", [{}]),
    "files": ("files_job", [{}]),
    "comparing": ("comparing_job", [{}]),
    "page": ("page_job", [{}]),
    "memory": ("many_classes", [{}]),
}
LIBRARIES = [
    *("numpy", "numba", "torch", "torchmetrics", "pytorch-ignite", "torcheval", "hotcoco", "monai"),
    *("lightning", "keras", "tensorflow", "jax", "transformers"),
    *("scikit-learn", "pandas", "fairlearn", "seqeval"),
]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--device", default="cpu", help="for example cuda")
    parser.add_argument("--only", default="", help="time only the updates with this in their name")
    arguments = parser.parse_args()
    flags = {
        "updates": ["--all", "--device", arguments.device, "--only", arguments.only],
        "lightning": ["--all", "--device", arguments.device],
    }
    shared = {"TF_CPP_MIN_LOG_LEVEL": "3"}
    if arguments.device == "cpu":
        shared["CUDA_VISIBLE_DEVICES"] = ""

    print_machine(arguments.device)
    for part in arguments.parts:
        module, environments = PARTS[part]
        for variables in environments:
            print(
                "\n##", part, *(f"{name}={value}" for name, value in variables.items()), flush=True
            )
            command = [sys.executable, "-m", f"benchmarks.{module}", *flags.get(part, [])]
            subprocess.run(command, env=os.environ | shared | variables, check=True)


def print_machine(device):
    versions = {each.name.lower(): each.version for each in distributions()}
    print(f"Device {device}, {os.cpu_count()} cores, Python {sys.version.split()[0]},")
    print(", ".join(f"{name} {versions[name]}" for name in LIBRARIES if name in versions) + ".")


if __name__ == "__main__":
    main()
