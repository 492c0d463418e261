"""Run all benchmarks, or those named, in sequence. The machine should be otherwise idle."""

import subprocess
import sys

NAMES = ["votes", "paint", "pictures", "log", "fit", "entry_points", "pairing", "coverage", "voter_checks"]
NAMES += ["speeds", "replay", "top_right", "stuffing", "caches", "holds", "install"]
NAMES += ["intervals", "real_voters", "camps", "groups", "arena_intervals", "arena_votes"]
NAMES += ["learning", "learning_speeds"]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark is called {', '.join(unknown)}. There are: {', '.join(NAMES)}.")
failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    if subprocess.call([sys.executable, "-m", f"tests.benchmarks.{name}"]):
        failed.append(name)
sys.exit(f"Did not finish: {', '.join(failed)}" if failed else 0)
