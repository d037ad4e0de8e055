"""python -m benchmarks [NAME ...]: print the tables that docs/performance.md quotes; by default all."""

import subprocess
import sys

NAMES = (
    "headline",
    "scaling",
    "fusion",
    "diff",
    "big_log",
    "page",
    "training",
    "ranks",
    "memory",
    "recompute",
    "interpreter",
    "saved_models",
    "pdmodel",
    "onnx",
    "mutants",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark is named {', '.join(sorted(unknown))}; choose from {', '.join(NAMES)}")
# A process each, so that one's memory is not counted against the next.
sys.exit(max([subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]) for name in sys.argv[1:] or NAMES]))
