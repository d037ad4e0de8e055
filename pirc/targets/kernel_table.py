"""Which dtypes each op has a kernel for in Paddle 3.3's CPU wheel. `tools/op_table/kernels.py` writes the table."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Kernels(NamedTuple):
    """The dtypes for which an op has a plain CPU kernel, and those for which it has one in oneDNN."""

    cpu: frozenset[str]
    onednn: frozenset[str]


@cache
def _table() -> dict[str, Kernels]:
    rows = json.loads(Path(__file__).with_name("kernels.json").read_bytes())
    groups = [(Kernels(frozenset(row["cpu"].split()), frozenset(row["onednn"].split())), row["ops"]) for row in rows]
    return {f"pd_op.{name}": kernels for kernels, names in groups for name in names.split()}


def kernels_of(op_name: str) -> Kernels | None:
    """Return an op's kernels, or None if it runs no kernel of its own or the release lacks it."""
    return _table().get(op_name)
