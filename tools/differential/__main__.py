"""Build random models through Paddle's API, and judge pirc's interpreter and pipelines in Paddle's three engines.

    PADDLE_PYTHON=venv/bin/python python -m tools.differential FOLDER --count 1000

FOLDER keeps each model under its seed, for the next run and for `pirc reduce`. Exits 1 if there is a fault.
"""

from __future__ import annotations

import argparse
import os
import random
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pirc.engines import ENGINES
from pirc.engines.client import started_paddle
from pirc.passes.registry import Pass, all_passes
from tools.differential.formats import FORMATS, Exports
from tools.differential.judge import Judge, read_feeds
from tools.paddle_checks.running import paddle_python
from tools.paddle_checks.running import started_paddle as started_in_order

# On a processor without AVX-512, Paddle's fused norms die of an illegal instruction.
_HAS_AVX512 = (_CPU := Path("/proc/cpuinfo")).exists() and "avx512f" in _CPU.read_text()
_LATE_PASSES = ["simplify", "fuse-silu", "fuse-fc", *["fuse-add-norm"] * _HAS_AVX512, "schedule", "inplace{mode=max}"]
PIPELINES = ["simplify", "inplace", ",".join(_LATE_PASSES), "random"]
_BEFORE_EXPORTS = ["", "simplify", "random"]
_HANG_SECONDS = 10


def _drawable_passes() -> list[str]:
    """Those whose output CPU Paddle runs."""
    family = "pirc.passes.simplify."
    names = [each.name for each in all_passes() if isinstance(each, Pass) and each.run.__module__.startswith(family)]
    return [*sorted(names), *_LATE_PASSES]


def _variant(pipeline: str, seed: int, folder: Path) -> list[str]:
    if pipeline != "random":
        return ["-p", pipeline] if pipeline else []
    dice = random.Random(seed)
    shapes = [f"{name}={'x'.join(map(str, array.shape))}" for name, array in read_feeds(folder)[0].items()]
    fixed = [word for shape in shapes for word in ("--shape", shape)] if dice.random() < 0.4 else []
    return ["-p", ",".join(dice.choices(_drawable_passes(), k=dice.randint(2, 8))), *fixed]


@contextmanager
def _exporter() -> Iterator[Callable[[int, Path], None]]:
    command, pipe = [paddle_python(), "-m", "tools.differential.exporter"], subprocess.PIPE
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd=root) as process:

        def export(seed: int, folder: Path) -> None:
            assert process.stdin
            assert process.stdout
            folder.mkdir(parents=True)
            process.stdin.write(f"{seed} {folder.resolve()}\n".encode())
            if not process.stdout.readline():
                sys.exit(f"{' '.join(command)} has ended")

        yield export


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seeds", type=int, nargs="+", metavar="SEED", help="only these")
    parser.add_argument(
        "-p", dest="pipelines", action="append", metavar="PIPELINE",
        help=f"may be repeated; `random` draws passes, and at times fixes the sizes (default: {' '.join(PIPELINES)})",
    )  # fmt: skip
    parser.add_argument("--engine", dest="engines", action="append", choices=ENGINES, help="by default all")
    parser.add_argument("--target", metavar="T", help="for `pirc opt`; T's engine must then be right on every model")
    parser.add_argument("--target-paddle", metavar="PYTHON", help="the Paddle of T, if PADDLE_PYTHON has another")
    parser.add_argument(
        "--emit", dest="forms", action="append", choices=FORMATS,
        help="judge this export instead, by default with no passes, with simplify and with random ones; "
        "PADDLE_2_PYTHON must have Paddle 2.6 for a .pdmodel",
    )  # fmt: skip
    arguments = parser.parse_args()
    if "pdmodel" in (arguments.forms or ()) and "PADDLE_2_PYTHON" not in os.environ:
        parser.error("set PADDLE_2_PYTHON to a Python that has paddlepaddle 2.6")
    return arguments


def main() -> int:
    arguments, faulty = _arguments(), []
    with ExitStack() as stack:
        judge = Judge(stack.enter_context(started_in_order()), arguments.engines or ENGINES, arguments.target)
        judge.paddle.timeout_seconds = _HANG_SECONDS
        if arguments.target_paddle:
            judge.target_paddle = stack.enter_context(started_paddle(arguments.target_paddle, _HANG_SECONDS))
        exports = Exports(arguments.forms or (), judge.counts, os.environ.get("PADDLE_2_PYTHON"))
        judge.exports = exports.faults if exports.forms else None
        pipelines = arguments.pipelines or (_BEFORE_EXPORTS if exports.forms else PIPELINES)
        export = stack.enter_context(_exporter())
        for seed in arguments.seeds or range(arguments.first, arguments.first + arguments.count):
            folder = arguments.folder / str(seed)
            if not folder.exists():
                export(seed, folder)
            if not (folder / "feeds.npz").exists():
                judge.counts["models that Paddle cannot build"] += 1
                continue
            variants = [_variant(pipeline, seed, folder) for pipeline in pipelines]
            if faults := list(judge.faults(folder, variants)):
                faulty.append(seed)
                print(*(f"seed {seed}: {fault}" for fault in faults), sep="\n", flush=True)
            for written in () if faults else folder.glob("*/model.json"):
                shutil.rmtree(written.parent)
    for seed, fault in exports.old_faults():
        faulty += [seed] * (seed not in faulty)
        print(f"seed {seed}: {fault}", flush=True)
    print(*(f"{count:6} {what}" for what, count in sorted(judge.counts.items())), sep="\n")
    print(f"{len(faulty):6} with a fault", *faulty)
    return int(bool(faulty) or not judge.counts["models"])


if __name__ == "__main__":
    sys.exit(main())
