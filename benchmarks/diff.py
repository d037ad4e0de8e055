"""`pirc diff` on two 100,000-op programs, as a ratio to one parse and print. The aim is at most 4."""

from __future__ import annotations

import random
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import pirc
from benchmarks.measure import PIRC, best_of, print_table, unpack
from pirc.ir import Program, Type, Value
from pirc.ops.builder import Builder
from pirc.ops.table import OpTable
from pirc.text.numbering import renumber

_EDITS = 100


def _add_a_few_ops(program: Program) -> None:
    builder = Builder(program, OpTable())
    for op in random.Random(0).sample(program.find("pd_op.add"), _EDITS):
        uses = list(op.result.uses)
        new = builder.op("pd_op.tanh", [op.result], [op.result.type])
        program.block.insert_before(op.next, new)
        for user, slot in uses:
            user.set_operand(slot, new.result)


def _run_inplace(program: Program) -> None:
    pirc.run_passes(program, "inplace")


def _rewire_everything(program: Program) -> None:
    """The same ops in the same order, so that each has many look-alikes and none has a true counterpart."""
    choose = random.Random(0).choice
    earlier: dict[Type, list[Value]] = {}
    for op in program.block:
        op.set_operands([operand and choose(earlier[operand.type]) for operand in op.operands])
        for result in op.results:
            earlier.setdefault(result.type, []).append(result)


def _edited(source: Path, edit: Callable[[Program], None]) -> str:
    program = pirc.load(source)
    edit(program)
    renumber(program)
    return pirc.print_program(program)


def _another_model(op_count: int) -> str:
    """Copies of a convolutional block, each with its own weights."""
    image, weight, flag = "tensor<8x64x7x7xf32>", "tensor<64x64x3x3xf32>", "stop_gradient:[false]"
    lines = [f'(%0) = "pd_op.data" () {{dtype:float32,name:"image",shape:[8,64,7,7],{flag}}} : () -> {image}']
    for x in range(0, op_count, 4):
        scope = f'{flag},struct_name:"/Block_{x // 4}/"'
        convolution = f'data_format:"NCHW",dilations:[1,1],groups:1,paddings:[1,1],{flag},strides:[1,1]'
        lines += [
            f'(%{x + 1}) = "builtin.parameter" () {{parameter_name:"conv2d_{x // 4}.w_0",{flag}}} : () -> {weight}',
            f'(%{x + 2}) = "pd_op.conv2d" (%{x}, %{x + 1}) {{{convolution}}} : ({image}, {weight}) -> {image}',
            f'(%{x + 3}) = "pd_op.add" (%{x + 2}, %{x}) {{{scope}}} : ({image}, {image}) -> {image}',
            f'(%{x + 4}) = "pd_op.relu" (%{x + 3}) {{{scope}}} : ({image}) -> {image}',
        ]
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, other = unpack("train_100k", Path(folder)), Path(folder, "other.pir")
        cases: dict[str, Callable[[], str]] = {
            "the same, renumbered": lambda: re.sub(r"%(\d)", r"%1\1", source.read_text()),
            f"nearly equal: {_EDITS} ops added": lambda: _edited(source, _add_a_few_ops),
            "after `inplace`": lambda: _edited(source, _run_inplace),
            "unrelated: another model": lambda: _another_model(100_000),
            "unrelated: every operand rewired": lambda: _edited(source, _rewire_everything),
        }

        def row(name: str) -> list[object]:
            other.write_text(cases[name]())
            base, diff = best_of([*PIRC, "opt", source], [*PIRC, "diff", source, other])
            return [name, base.seconds, diff.seconds, diff.seconds / base.seconds, round(diff.peak_megabytes)]

        headers = ["Second program", "Parse and print, s", "`pirc diff`, s", "Ratio", "Peak MB"]
        print_table("Diff of two 100,000-op programs", headers, map(row, cases))


if __name__ == "__main__":
    main()
