"""`fuse-linear-grad` against parsing and printing, on a transformer that accumulates each weight's gradient."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pirc
from benchmarks.measure import PIRC, best_of, pass_statistics, print_table, unpack
from pirc.ops.builder import Builder
from pirc.ops.table import table_for


def add_accumulators(path: Path) -> None:
    program = pirc.load(path)
    build = Builder(program, table_for(program))
    for layer in program.find("pd_op.matmul_grad"):
        gradient, weight = layer.results[1], layer.operand(1).op
        if weight is not None and weight.name == "builtin.parameter":
            name = f"{weight.attrs['parameter_name']}@ACC"
            accumulator = build.op(weight.name, [], [gradient.type], {"parameter_name": name, "persistable": [True]})
            total = build.op("pd_op.add_", [accumulator.result, None], [gradient.type])
            gradient.replace_uses_with(total.result)
            total.set_operand(1, gradient)
            program.block.insert_before(weight, accumulator)
            program.block.insert_before(layer.next, total)
    path.write_text(pirc.print_program(program))


def _rows(scratch: Path) -> Iterator[Sequence[object]]:
    for name in ("train_10k", "train_100k"):
        path = unpack(name, scratch)
        add_accumulators(path)
        (plain,) = best_of([*PIRC, "opt", path])
        fusion = min((pass_statistics(path, "fuse-linear-grad")[0] for _ in range(3)), key=lambda run: run["seconds"])
        seconds = fusion["seconds"]
        yield f"{fusion['ops_before']:,}", f"{fusion['rewrites']:,}", seconds, plain.seconds, seconds / plain.seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        headers = ["Ops", "Matches", "The pass (s)", "`opt` with no passes (s)", "Ratio"]
        print_table("`fuse-linear-grad`", headers, _rows(Path(scratch)))


if __name__ == "__main__":
    main()
