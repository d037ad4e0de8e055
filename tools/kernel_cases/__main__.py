"""Record the kernel cases with the Paddle that is installed: python -m tools.kernel_cases

Each case is built as a static program with its gradients, printed, and run on the CPU. The text, the inputs and the
results go to tests/interp/recorded/VERSION.jsonl.gz, so that the tests need no Paddle. Record the newest version first:
an older one keeps only the cases in which some op has other operands or attributes.
"""

import gzip
import json
import re
import sys
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import paddle

from tools.kernel_cases import buffers, elementwise, layers, models, structure, training  # noqa: F401
from tools.kernel_cases.case import CASES
from tools.kernel_cases.recorder import record

FOLDER = Path(__file__).parents[2] / "tests" / "interp" / "recorded"
OP_LINE = re.compile(r'\((.*?)\) = "(\S+)" \((.*?)\) \{(.*)\} :')
BOOKKEEPING = {"stop_gradient", "persistable", "is_persisable", "struct_name"}


def layouts(case: dict[str, Any]) -> set[tuple[object, ...]]:
    return {
        (name, results.count(","), operands.count(","), frozenset(re.findall(r"(\w+):", attributes)) - BOOKKEEPING)
        for results, name, operands, attributes in OP_LINE.findall(case["program"])
        if name.startswith("pd_op.")
    }


def recordings() -> Iterator[dict[str, Any]]:
    """The cases run in another process, since some crash an older Paddle."""
    pool = ProcessPoolExecutor(1, get_context("fork"))
    for index, case in enumerate(CASES):
        try:
            yield pool.submit(record_number, index).result()
        except Exception as error:
            print(f"{case.name}: not recorded: {' '.join(str(error).split())[-200:]}", file=sys.stderr)
            if isinstance(error, BrokenExecutor):
                pool = ProcessPoolExecutor(1, get_context("fork"))
    pool.shutdown()


def record_number(index: int) -> dict[str, Any]:
    return record(CASES[index])


def main() -> None:
    target = FOLDER / f"{paddle.__version__.rpartition('.')[0]}.jsonl.gz"
    newer = [path for path in FOLDER.glob("*.jsonl.gz") if path.name > target.name]
    lines = [line for path in newer for line in gzip.decompress(path.read_bytes()).splitlines()]
    known = {layout for line in lines for layout in layouts(json.loads(line))}
    kept = []
    for recorded in recordings():
        if not newer or not layouts(recorded) <= known:
            kept.append(json.dumps(recorded, separators=(",", ":")))
    FOLDER.mkdir(exist_ok=True)
    target.write_bytes(gzip.compress("\n".join(kept).encode(), mtime=0))
    print(f"{target.name}: {len(kept)} of {len(CASES)} cases")


main()
