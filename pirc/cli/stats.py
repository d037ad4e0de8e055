"""`pirc stats`: what a program holds."""

from __future__ import annotations

from collections import Counter

import click

from pirc.analysis.interface import program_inputs, program_outputs
from pirc.cli import common, console
from pirc.cli.tables import format_bytes, show_table
from pirc.dialects.table import table_for
from pirc.errors import counted
from pirc.ir import ShapedType


@common.command("pirc stats model.pir", "pirc stats train.log --program 3 --json")
@click.argument("file", type=common.FILE)
@common.program_option
@common.json_option
def stats(file: str, choice: str | None, as_json: bool, paddle_version: str | None) -> None:
    """Count a program's ops, inputs, outputs and parameter bytes."""
    program = common.read_program(file, choice)
    table = table_for(program, paddle_version)
    by_name = Counter(op.name for op in program.walk())
    ranked = sorted(by_name.items(), key=lambda item: (-item[1], item[0]))
    inputs = {(port.kind, port.name): port.value.type for port in program_inputs(program)}
    parameters = [type for (kind, _), type in inputs.items() if kind == "parameter"]
    sizes = [type.byte_count if isinstance(type, ShapedType) else None for type in parameters]
    report = {
        "ops": by_name.total(),
        "inputs": len(inputs) - len(parameters),
        "outputs": len(program_outputs(program, table)),
        "parameters": len(parameters),
        "parameter_bytes": sum(filter(None, sizes)),
        "parameters_of_unknown_size": sizes.count(None),
    }
    if as_json:
        console.json_result({**report, "paddle_version": table.version, "ops_by_name": dict(ranked)})
        return
    unknown = f", and {sizes.count(None)} of unknown size" if None in sizes else ""
    counts = ", ".join(counted(report[noun + "s"], noun) for noun in ("op", "input", "output", "parameter"))
    console.result(f"{counts} ({format_bytes(report['parameter_bytes'])}{unknown})\n")
    show_table(["op", ">count"], ranked)
