"""Records the predictor's final programs, against which the tests hold pirc's tables.

    PADDLE_PYTHON=venv/bin/python python -m tools.sweep.record

For each entry of each table it picks a graph of which pirc expects something else without that entry.
"""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.engines.client import Paddle, started_paddle
from pirc.engines.packing import missing_weights, packed
from pirc.ir import Program
from pirc.ops.structure import DATA, port_name
from pirc.targets import Target, fusion_envelopes, kernel_envelopes, layouts, predictor
from pirc.targets.faults import Breach
from pirc.targets.retarget import findings
from tools.paddle_checks.running import paddle_python
from tools.sweep import plans
from tools.sweep.graph import dtype_of, shape_of
from tools.sweep.prediction import PRINTS_PROGRAMS, final_ops, predicted_ops
from tools.sweep.steps import STEPS

_ROOT = Path(__file__).parents[2]
_LISTINGS = ("tests/targets/rare_ops.pir", "samples/faults/concat-fusion.pir")
RECORD = _ROOT / "tests" / "targets" / "final_programs.json"
_INPLACE = " inplace"  # ends the name of a graph whose ops were made inplace
_TABLES = {
    predictor: "PATTERNS PLACED PLACED_ONLY_AS_FLOATS",
    kernel_envelopes: "ENVELOPES NARROWER_RANKS TAKE_EMPTY MOVE_BYTES",
    fusion_envelopes: "ENVELOPES",
    layouts: "CONVOLUTIONS MAKE_PLAIN TAKE_ANY_LAYOUT",
}
_STEPS = {  # that may make an op, where that is not the one of its own name
    **dict.fromkeys(["add_n", "concat", "stack"], "join"),
    **dict.fromkeys(["bilinear_interp", "nearest_interp"], "interpolate"),
    **dict.fromkeys(["max", "mean", "min", "sum"], "reduce"),
    "fc": "linear",
    "log_softmax": "softmax",
    "split_with_num": "split",
}


class Entry(NamedTuple):
    module: ModuleType
    table: str
    key: Any

    def __str__(self) -> str:
        key = self.key if isinstance(self.key, str) else f"{self.key.pass_name}:{self.key.step}:{self.key.becomes}"
        return f"{self.module.__name__.rpartition('.')[2]}.{self.table} {key}"[:120]

    def removed(self) -> AbstractContextManager[object]:
        table = getattr(self.module, self.table)
        kept = [key for key in table if key is not self.key]
        rest = {key: table[key] for key in kept} if isinstance(table, Mapping) else type(table)(kept)
        return mock.patch.object(self.module, self.table, rest)


def entries() -> list[Entry]:
    tables = [(module, name) for module, names in _TABLES.items() for name in names.split()]
    return sorted((Entry(module, name, key) for module, name in tables for key in getattr(module, name)), key=str)


@cache
def model(name: str) -> Program | None:
    """A graph of the sweep, or a listing whose weights are all 1."""
    if name in _LISTINGS:
        listing = pirc.load(_ROOT / name)
        context = AnalysisContext(listing)
        weights = {port.name: np.ones(shape_of(port.value), np.float32) for port in missing_weights(context, {})}
        return packed(context, weights)
    if not set(name.partition("/")[0].split(",")) <= STEPS.keys():
        return None
    graph = plans.build(name.removesuffix(_INPLACE))
    if graph and name.endswith(_INPLACE):
        pirc.run_passes(graph.program, "inplace{mode=max}")
    return graph.program if graph else None


def expectation(program: Program) -> dict[str, list[str]]:
    """The ops that pirc expects in the final program, and the breaches that it finds."""
    context = AnalysisContext(program)
    older = kernel_envelopes.kernel_breaches(predictor.Predictor(context, Target("3.2", has_onednn=True)))
    found = findings(context, Target("3.3", has_onednn=True))
    return {"ops": predicted_ops(program), "breaches": list(map(_words, found)), "in 3.2": list(map(_words, older))}


def _words(breach: Breach) -> str:
    return f"{breach.op.short_name} {breach.fault.name}{'' if breach.is_certain else '?'}"


def final_program(paddle: Paddle, program: Program) -> list[str] | None:
    """None if Paddle fails before it has one."""
    ports = [(port_name(op), op.result) for op in program.find(DATA)]
    feed = {name: np.ones([abs(size) for size in shape_of(value)], str(dtype_of(value))) for name, value in ports}
    log = paddle.run(program, [feed], "onednn", flags=PRINTS_PROGRAMS).log
    return final_ops(log) if "optimization completed" in log else None


def _candidates(entry: Entry) -> Iterator[str]:
    """The likeliest first."""
    if not isinstance(entry.key, str) or entry.module is fusion_envelopes:
        last = "" if isinstance(entry.key, str) else "|".join(entry.key.chain[-1].split())
        yield from sorted([*plans.chains(1), *plans.pairs(1)], key=lambda name: not re.search(last, name))
        return
    op = entry.key.removeprefix("pd_op.").removesuffix("_")
    step = _STEPS.get(op, op)
    for draw in range(6):
        befores = ["", "sin,", "select,", "inception,", "conv2d,"]
        for steps in (f"{before}{step}{after}" for before in befores for after in ("", ",matmul", ",split")):
            for kind in ("any/float32", "4/float32", "0/float32", "6/float32", "3/uint8"):
                yield f"{steps}/{kind}/{draw}" + _INPLACE * entry.key.endswith("_")


def witnesses(entry: Entry, among: Container[str] | None = None) -> Iterator[tuple[str, Program]]:
    """The graphs of which pirc expects something else without the entry."""
    for name in (*_candidates(entry), *_LISTINGS):
        if (among is None or name in among) and (program := model(name)):
            expected = expectation(program)
            with entry.removed():
                differs = expectation(program) != expected
            yield from [(name, program)] * differs


def main() -> None:
    known, lines = {*json.loads(RECORD.read_text("utf-8")), *_LISTINGS}, {}
    with started_paddle(paddle_python(), 10) as paddle:
        for entry in entries():
            for name, program in chain(witnesses(entry, known), witnesses(entry)):
                if name not in lines and ((ops := final_program(paddle, program)) or name in _LISTINGS):
                    lines[name] = f"{json.dumps(name)}: {json.dumps({**expectation(program), 'ops': ops})}"
                if name in lines:
                    break
            else:
                print(f"no graph tells of {entry}", flush=True)
    RECORD.write_text("{\n" + ",\n".join(sorted(lines.values())) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
