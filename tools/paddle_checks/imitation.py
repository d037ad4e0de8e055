"""Compare `inplace{mode=paddle}` with Paddle's own pass on random programs.

usage: PADDLE_PYTHON=… python -m tools.paddle_checks.imitation FOLDER [COUNT]

The programs are kept in FOLDER, and made only if it is empty. Exit status 1 means that some result differs.
"""

from __future__ import annotations

import json
import sys

from pirc.analysis.context import AnalysisContext
from pirc.loading import parse
from pirc.passes.manager import PassManager
from pirc.passes.pipeline import parse_pipeline
from pirc.text.printer import print_program
from tools.paddle_checks.running import make_random_programs


def main() -> int:
    folder = make_random_programs(*sys.argv[1:])
    paths = sorted(folder.glob("*.json"))
    rewrites = differing = 0
    for path in paths:
        record = json.loads(path.read_text())
        program = parse(record["before"], path=str(path))
        context = AnalysisContext(program, record["version"], record["names"])
        # Unverified, since Paddle 3.0 may define a parameter inside a loop and use it outside.
        rewrites += PassManager(context, verifies=False).run(parse_pipeline("inplace{mode=paddle}"))[0].rewrites
        pairs = zip(print_program(program).split("\n"), record["after"].split("\n"), strict=True)
        if misses := [(ours, theirs) for ours, theirs in pairs if ours != theirs]:
            differing += 1
            ours, theirs = (line.partition(" {")[0].strip() for line in misses[0])
            print(f"{path.name}: Paddle has {theirs}, and pirc {ours}")
    print(f"{len(paths)} programs with {rewrites} rewrites, {differing} differ")
    return int(differing > 0 or not paths)


if __name__ == "__main__":
    sys.exit(main())
