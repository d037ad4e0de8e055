"""`pirc stats`: what a program holds."""

from __future__ import annotations

from collections import Counter
from typing import Any

import click

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import program_inputs, program_outputs
from pirc.analysis.types import Types
from pirc.analysis.types.signature import Signature, signature
from pirc.analysis.verifier import require_analysable, require_valid
from pirc.analysis.verifier.layouts import check_layouts
from pirc.cli import console
from pirc.cli.options import Shapes, command, json_option, program_option, shapes_option
from pirc.cli.paths import FILE
from pirc.cli.reports.ranks import report_ranks, show_ranks
from pirc.cli.reports.tables import format_bytes, show_table
from pirc.cli.terminal import Terminal
from pirc.distributed.meshes import find_meshes, parameter_bytes_by_rank
from pirc.distributed.reshards import Reshard, find_reshards
from pirc.errors import PirError, counted, spans
from pirc.ir import Program, ShapedType, Value
from pirc.jobs.rank_files import rank_files, read_ranks
from pirc.jobs.reading import LoadOptions, Origin
from pirc.ops.table import OpTable
from pirc.ops.versions import format_version, table_version

_MOST_PORTS = 20


@command("pirc stats model.pir", "pirc stats train.log --program 3 --json")
@click.argument("file", type=FILE)
@shapes_option
@program_option
@json_option
def stats(file: str, shapes: Shapes, choice: str | None, as_json: bool, paddle_version: str | None) -> None:
    """Show the inputs and outputs, and count ops and parameter bytes.

    For a distributed program, also shows its meshes and reshards. For that, or for a folder of rank programs, it shows
    each rank's peak memory and the bytes that it sends.
    """
    if rank_files(file):
        from pirc.jobs.ranks import measure_ranks

        report_ranks(measure_ranks(read_ranks(file, paddle_version, Terminal()), paddle_version), as_json)
        return
    program = Origin(file, choice).read(Terminal())
    table = LoadOptions(paddle_version, shapes=shapes).context_for(program, Terminal()).table
    interface = _interface(program, table)
    by_name = Counter(op.name for op in program.walk())
    ranked = sorted(by_name.items(), key=lambda item: (-item[1], item[0]))
    inputs = {(port.kind, port.name): port.value for port in program_inputs(program)}
    parameters = [value for (kind, _), value in inputs.items() if kind == "parameter"]
    sizes = [value.type.byte_count if isinstance(value.type, ShapedType) else None for value in parameters]
    distribution = _distribution(program, parameters, paddle_version)
    report = {
        "ops": by_name.total(),
        "inputs": len(inputs) - len(parameters),
        "outputs": len(program_outputs(program, table)),
        "parameters": len(parameters),
        "parameter_bytes": sum(filter(None, sizes)),
        "parameters_of_unknown_size": sizes.count(None),
    }
    if as_json:
        console.json_result(
            {
                **report,
                "paddle_version": table.version,
                "format_version": format_version(program),
                "ops_by_name": dict(ranked),
                "interface": _interface_json(interface),
                **distribution,
            }
        )
        return
    unknown = f", and {sizes.count(None)} of unknown size" if None in sizes else ""
    counts = ", ".join(counted(report[noun + "s"], noun) for noun in ("op", "input", "output", "parameter"))
    console.result(f"{counts} ({format_bytes(report['parameter_bytes'])}{unknown})")
    if version := format_version(program):
        console.result(f"saved by Paddle {table_version(version)}, in format {version}")
    _show_interface(interface)
    if ranked:
        console.result()
    show_table(["op", ">count"], ranked)
    if distribution:
        _show_distribution(distribution)


def _interface(program: Program, table: OpTable) -> Signature:
    try:
        require_analysable(program)
    except PirError as error:
        console.warn([error.diagnostics[0]._replace(severity="warning", remedy="so the interface is left out")])
        return Signature([], [], [])
    return signature(Types(program, table))


def _interface_json(interface: Signature) -> dict[str, object]:
    inputs, outputs = ([port._asdict() for port in ports] for ports in (interface.inputs, interface.outputs))
    return {"inputs": inputs, "outputs": outputs, "conditions": interface.conditions}


def _show_interface(interface: Signature) -> None:
    for side, ports in (("input", interface.inputs), ("output", interface.outputs)):
        rows = [(port.name, port.dtype, "" if port.sizes is None else f"[{', '.join(port.sizes)}]") for port in ports]
        if rows:
            console.result()
        show_table([side, "dtype", "shape"], rows[:_MOST_PORTS])
        if rows[_MOST_PORTS:]:
            console.result(f"… and {len(rows) - _MOST_PORTS:,} more")
    if interface.conditions:
        console.result("\n" + "\n".join(map(console.one_line, interface.conditions)))


def _distribution(program: Program, parameters: list[Value], paddle_version: str | None) -> dict[str, Any]:
    """Empty unless the program is distributed."""
    meshes = find_meshes(program)
    if not meshes:
        return {}
    if fault := next(check_layouts(program), None):
        console.warn(
            [fault._replace(severity="warning", message=f"{fault.message}, so ranks and reshards are left out")]
        )
        return {}
    by_rank = parameter_bytes_by_rank(parameters, meshes)
    loads = _loads(program, paddle_version)
    return {
        "meshes": [mesh._asdict() for mesh in meshes],
        "ranks": [{"rank": rank, "parameter_bytes": count, **loads.get(rank, {})} for rank, count in by_rank.items()],
        "reshards": [_reshard_entry(reshard) for reshard in find_reshards(program.walk())],
    }


def _loads(program: Program, paddle_version: str | None) -> dict[int, dict[str, Any]]:
    from pirc.jobs.ranks import lower_ranks

    try:
        context = AnalysisContext(program.clone(), paddle_version)
        require_valid(context.program, context.table)
        return {each.rank: each.load._asdict() for each in lower_ranks(context)}
    except PirError as error:
        console.warn([error.diagnostics[0]._replace(severity="note", remedy="so what the ranks send is left out")])
        return {}


def _reshard_entry(reshard: Reshard) -> dict[str, Any]:
    source, target = reshard.describe()
    return {
        "line": reshard.op.line,
        "op": reshard.op.name,
        "value": reshard.value.name,
        "from": source,
        "to": target,
        "collectives": reshard.collectives,
        "bytes": reshard.sent_bytes,
    }


def _show_distribution(report: dict[str, Any]) -> None:
    console.result()
    meshes = [("x".join(map(str, mesh["shape"])), spans(mesh["process_ids"] or ())) for mesh in report["meshes"]]
    show_table(["mesh", "ranks"], meshes)
    if report["ranks"]:
        console.result()
        show_ranks(report["ranks"])
    console.result(f"\n{counted(len(report['reshards']), 'reshard')}")
    show_table([">line", "op", "value", "from", "to", "collective", ">bytes"], map(_reshard_row, report["reshards"]))


def _reshard_row(entry: dict[str, Any]) -> list[object]:
    collectives = ", ".join(entry["collectives"]) or "none (local)"
    size = "unknown" if entry["bytes"] is None else format_bytes(entry["bytes"])
    return [str(entry["line"]), *(entry[key] for key in ("op", "value", "from", "to")), collectives, size]
