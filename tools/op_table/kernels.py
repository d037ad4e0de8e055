"""Write which dtypes each op has a kernel for, in the CPU wheel that this interpreter has. Needs g++ and nm.

usage: PADDLE_PYTHON -m tools.op_table.kernels

The table goes to pirc/targets/kernels.json. An op that runs no kernel of its own, such as `if`, is left out.
"""

from __future__ import annotations

import json
import re
from pathlib import Path

from paddle.base import core

from tools.op_table.generate import registry_rows

TABLE = Path(__file__).resolve().parents[2] / "pirc" / "targets" / "kernels.json"


def dtypes(keys: list[str], backend: str) -> list[str]:
    """A key reads `(CPU, Undefined(AnyLayout), float32)`."""
    return sorted({key.rstrip(")").rpartition(", ")[2] for key in keys if key.startswith(f"({backend},")})


def main() -> None:
    registered, legacy = core._get_registered_phi_kernels("all"), core._get_all_register_op_kernels("fluid")
    table, op = {}, ""
    for kind, text, *_ in registry_rows():
        if kind == "op":
            op = text
        elif kind == "kernel" and text and re.fullmatch(r"pd_op\.\w+", op) and text not in legacy:
            keys = registered.get(text, [])
            table[op.removeprefix("pd_op.")] = [" ".join(dtypes(keys, backend)) for backend in ("CPU", "ONEDNN")]
    # Most ops share their dtypes with many others.
    groups: dict[tuple[str, ...], list[str]] = {}
    for op, both in sorted(table.items()):
        groups.setdefault(tuple(both), []).append(op)
    rows = [json.dumps({"cpu": cpu, "onednn": onednn, "ops": " ".join(ops)}) for (cpu, onednn), ops in groups.items()]
    TABLE.write_text("[\n" + ",\n".join(rows) + "\n]\n")


if __name__ == "__main__":
    main()
