"""Train in Keras and in Lightning, then compare. With --seeds, the verdict is on the recipes."""

import subprocess
import sys
from pathlib import Path

import digits

import cmdl

parser = digits.parser("runs")
parser.add_argument("--seeds", type=int, default=1, help="how many runs in each framework")
args = parser.parse_args()
_, (images, _) = digits.load(args)


def train(framework, seed):
    """Run one of the training examples, and return its log_dir."""
    log_dir = args.log_dir / framework
    if args.seeds > 1:
        log_dir = args.log_dir / f"{framework}-seeds" / str(seed)
    script = Path(__file__).with_name(f"train_{framework}.py")
    options = ["--log-dir", log_dir, "--seed", str(seed), "--epochs", str(args.epochs)]
    if args.data:
        options += ["--data", args.data]
    if args.download:
        options.append("--download")
    print(f"\n=== {framework}, seed {seed} ===", flush=True)
    subprocess.run([sys.executable, script, *options], check=True)
    return log_dir


seeds = range(args.seed, args.seed + args.seeds)
sides = {name: [train(name, seed) for seed in seeds] for name in ("keras", "lightning")}

# Comparing needs no framework: it reads the run folders.
comparison = cmdl.compare(*sides.values(), names=list(sides))
print(f"\n=== comparison ===\n\n{comparison}\n")

comparison.plot().savefig(args.log_dir / "comparison.png")
print(f"Both heatmaps and their difference: {args.log_dir / 'comparison.png'}")
fours = cmdl.Run.load(sides["keras"][0]).mistakes(true=4, predicted=9, inputs=images)
fours.plot().savefig(args.log_dir / "4-taken-for-9.png")
print(f"The 4s that Keras took for 9s:      {args.log_dir / '4-taken-for-9.png'}")
page = comparison.page(inputs=images).save(args.log_dir / "comparison.html")
print(f"Open this page in a browser:        {page}")
