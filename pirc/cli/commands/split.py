"""`pirc split`: the forward and backward programs of a training program, or the ranks of a distributed one."""

from __future__ import annotations

import json
import os

import click

from pirc.analysis.context import AnalysisContext
from pirc.cli import console
from pirc.cli.options import command, json_option, program_option
from pirc.cli.paths import FILE, require_one_stdin
from pirc.cli.reports.ranks import report_ranks
from pirc.cli.reports.tables import format_bytes
from pirc.cli.terminal import Terminal
from pirc.errors import Source, counted
from pirc.files import blaming, write_files
from pirc.jobs.reading import Origin
from pirc.ops.table import table_for
from pirc.surgery.split.footprint import Footprint, footprint
from pirc.surgery.split.naming import parts_from_names
from pirc.surgery.split.programs import SplitPrograms, split_program
from pirc.surgery.split.spec import parts_from_spec
from pirc.text.decoding import display_name, read_text
from pirc.text.printer import print_program


@command(
    "pirc split whole.pir -o split",
    "pirc split train.pir --spec spec.json -o split",
    "pirc opt split/forward.pir -p inplace --no-need-buffer @split/split.json",
    "pirc split dist.pir --ranks -o ranks",
)
@click.argument("file", type=FILE)
@click.option("-o", "folder", metavar="DIR", type=click.Path(), required=True, help="Write the files here.")
@click.option("--ranks", "by_rank", is_flag=True, help="Write a distributed program's rankN.pir and rings.json.")
@click.option("--spec", metavar="S.json", type=FILE, help="The ranges, inputs, outputs and gradients.")
@program_option
@json_option
def split(
    file: str,
    folder: str,
    by_rank: bool,
    spec: str | None,
    choice: str | None,
    as_json: bool,
    paddle_version: str | None,
) -> None:
    """Split a program into forward and backward, or into its ranks.

    Writes forward.pir, backward.pir and split.json, which holds the no-need-buffer set. Without --spec, the parts are
    told from Paddle's names for the exports: output_N, grad_input_N and grad_output_N.
    """
    if by_rank and spec:
        raise click.UsageError("--spec is for the forward and backward split, not for --ranks")
    require_one_stdin(file, spec)
    program = Origin(file, choice).read_valid(paddle_version, Terminal())
    if by_rank:
        from pirc.jobs.ranks import write_ranks

        report_ranks(write_ranks(AnalysisContext(program, paddle_version), folder), as_json)
        return
    if spec is None:
        parts = parts_from_names(program)
    else:
        parts = parts_from_spec(program, Source(display_name(spec), read_text(spec)))
    programs = split_program(program, parts, table_for(program, paddle_version))
    console.warn(programs.warnings)
    memory = footprint(programs, paddle_version)
    report = {
        "no_need_buffers": programs.no_need_buffers,
        "middles": programs.middles,
        "outputs": programs.outputs,
        "output_grads": programs.output_grads,
        "gradients": [{"name": name, "of": source} for name, source in programs.gradients],
        "kept_bytes": memory.kept_bytes,
        "freed_bytes": memory.freed_bytes,
    }
    contents = {
        "forward.pir": print_program(programs.forward),
        "backward.pir": print_program(programs.backward),
        "split.json": json.dumps(report, indent=2) + "\n",
    }
    with blaming(folder, "create"):
        os.makedirs(folder, exist_ok=True)
    write_files({os.path.join(folder, name): text for name, text in contents.items()})
    if as_json:
        console.json_result(report)
    else:
        _show_summary(programs, memory)


def _show_summary(programs: SplitPrograms, memory: Footprint) -> None:
    forward_ops, backward_ops = (counted(len(part.walk()), "op") for part in (programs.forward, programs.backward))
    exports = f"{counted(len(programs.outputs), 'output')}, {counted(len(programs.middles), 'middle')}"
    arguments = counted(len(programs.backward.block.kwargs), "argument")
    kept, given, freed = map(format_bytes, (memory.kept_bytes, memory.given_bytes, memory.freed_bytes))
    lines = [
        f"forward:  {forward_ops}, {exports}",
        f"backward: {backward_ops}, {arguments}, {counted(len(programs.gradients), 'gradient')}",
        f"the forward program keeps {kept} for the backward one, {given} of it in inputs and parameters",
        f"the no-need-buffer set has {counted(len(programs.no_need_buffers), 'name')} and frees {freed}",
    ]
    if memory.has_dynamic_sizes:
        lines.append("each size of -1 is counted as 1")
    if memory.stacks:
        lines.append(f"not counted: {counted(memory.stacks, 'stack')}, filled as the control flow runs")
    console.result("\n".join(lines))
