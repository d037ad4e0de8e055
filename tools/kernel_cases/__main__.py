"""Record the kernel cases with the Paddle that is installed: python -m tools.kernel_cases

Each case is built as a static program with its gradients, printed, and run on the CPU. The text, the inputs and the
results go to tests/interp/recorded/VERSION.jsonl.gz, so that the tests need no Paddle. Record the newest version first:
an older one keeps only the cases in which some op has other operands or attributes.
"""

import gzip
import json
import re
import sys
from pathlib import Path
from typing import Any

import paddle

from tools.kernel_cases.catalogue import CASES
from tools.kernel_cases.recorder import recordings

FOLDER = Path(__file__).parents[2] / "tests" / "interp" / "recorded"
OP_LINE = re.compile(r'\((.*?)\) = "(\S+)" \((.*?)\) \{(.*)\} :')
BOOKKEEPING = {"stop_gradient", "persistable", "is_persisable", "struct_name"}


def signatures(case: dict[str, Any]) -> set[tuple[object, ...]]:
    return {
        (name, results.count(","), operands.count(","), frozenset(re.findall(r"(\w+):", attributes)) - BOOKKEEPING)
        for results, name, operands, attributes in OP_LINE.findall(case["program"])
        if name.startswith("pd_op.")
    }


def main() -> None:
    target = FOLDER / f"{paddle.__version__.rpartition('.')[0]}.jsonl.gz"
    newer = [path for path in FOLDER.glob("?.?.jsonl.gz") if path.name > target.name]
    lines = [line for path in newer for line in gzip.decompress(path.read_bytes()).splitlines()]
    known = {signature for line in lines for signature in signatures(json.loads(line))}
    kept = []
    for case, recorded in recordings(CASES):
        if isinstance(recorded, Exception):
            print(f"{case.name}: not recorded: {' '.join(str(recorded).split())[-200:]}", file=sys.stderr)
        elif not newer or not signatures(recorded) <= known:
            kept.append(json.dumps(recorded, separators=(",", ":")))
    FOLDER.mkdir(exist_ok=True)
    target.write_bytes(gzip.compress("\n".join(kept).encode(), mtime=0))
    print(f"{target.name}: {len(kept)} of {len(CASES)} cases")


main()
