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

shared = ["--epochs", str(args.epochs), *["--download"] * args.download]
shared += ["--data", args.data] if args.data else []
sides = {"keras": [], "lightning": []}
for framework, folders in sides.items():
    for seed in range(args.seed, args.seed + args.seeds):
        folders.append(
            args.log_dir / (framework if args.seeds == 1 else f"{framework}-seeds/{seed}")
        )
        print(f"\n=== {framework}, seed {seed} ===", flush=True)
        script = Path(__file__).with_name(f"train_{framework}.py")
        subprocess.run(
            [sys.executable, script, "--log-dir", folders[-1], "--seed", str(seed), *shared],
            check=True,
        )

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
