"""Fuzzes one reader with atheris: `python -m tools.fuzz.readers text --seconds 600`.

The folder keeps the inputs that reached new code, so a second run goes on from the first. libFuzzer ends a run
at a hang or at runaway memory, and leaves that input among the findings.
"""

from __future__ import annotations

import argparse
import copy
import json
import os
import random
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["pirc"]):
    import pirc.text.logs  # noqa: F401  (pirc imports these late, which would leave them without coverage)
    from tools.fuzz.findings import Findings, kind_of
    from tools.fuzz.targets import MOST_BYTES, TARGETS

_ODD_JSON: list[object] = [
    None,
    True,
    0,
    1,
    -1,
    1.5,
    1e400,
    1 << 31,
    1 << 63,
    10**400,
    "",
    "\ud800",
    '\x1b"\n',
    [],
    [[]],
    [None],
    {},
]

# The readers are mostly regular expressions, inside which coverage cannot guide a search.
_WORDS = [
    '\\"', " // ", ") -> ", "} : (", " { (s) }", "\n{\n", "\n}\n", "\n} else {\n", "\n^kw:\n", "\n^%arg_0\n",
    "%kwarg_x {}", "<<NULL VALUE>>", "<<NULL TYPE>>", " [id:1]", "(Int32)", "mesh_shape:", "vec[", "...",
    "\r\n", "\xa0", "\u2028",
]  # fmt: skip


def _slots(node: Any) -> list[tuple[Any, Any]]:
    keys = list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    return [slot for key in keys for slot in [(node, key), *_slots(node[key])]]


def _mutate_json(data: bytes, most_bytes: int, seed: int) -> bytes:
    """Changing bytes nearly always breaks JSON, so mostly change a node."""
    rng = random.Random(seed)
    try:
        document = json.loads(data)
        slots = _slots(document)
    except (ValueError, RecursionError):
        slots = []
    if not slots or rng.random() < 0.25:
        return bytes(atheris.Mutate(data, most_bytes))
    parent, key = rng.choice(slots)
    old, roll = parent[key], rng.random()
    if roll < 0.15:
        del parent[key]
    elif roll < 0.25 and isinstance(parent, list):
        parent.insert(key, old)
    elif roll < 0.5:
        parent[key] = rng.choice(_ODD_JSON)
    elif roll < 0.75 and isinstance(old, int):
        parent[key] = old + rng.randint(-4, 4)
    elif roll < 0.75 and isinstance(old, str):
        parent[key] = (
            f"%{rng.randrange(70)}"
            if old[:1] == "%"
            else atheris.Mutate(ascii(old)[1:-1].encode(), 60).decode("latin-1")
        )
    else:
        parent[key] = copy.deepcopy(rng.choice([node[at] for node, at in slots if type(node[at]) is type(old)]))
    return json.dumps(document, separators=(",", ":")).encode()[:most_bytes]


def _dictionary() -> str:
    """In libFuzzer's format."""
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in _WORDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "pirc-fuzz"))
    arguments = parser.parse_args()
    target, folder = TARGETS[arguments.target], arguments.folder / arguments.target
    findings, inputs = Findings(folder / "findings"), folder / "inputs"
    inputs.mkdir(exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (inputs / f"seed{number}").write_bytes(seed)

    def try_one(data: bytes) -> None:
        try:
            target.read(data)
        except Exception as error:
            findings.add(kind_of(error), data, traceback.format_exc())

    (folder / "words").write_text(_dictionary())
    flags = {
        "dict": folder / "words",
        "max_total_time": arguments.seconds,
        "max_len": MOST_BYTES,
        "timeout": 60,
        "rss_limit_mb": 2048,
        "print_final_stats": 1,
        "artifact_prefix": f"{findings.folder}{os.sep}",
    }
    command = [sys.argv[0], str(inputs), *(f"-{key}={value}" for key, value in flags.items())]
    atheris.Setup(command, try_one, **({"custom_mutator": _mutate_json} if target.is_json else {}))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
