"""Counting what a program holds."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from pirc.analysis.context import AnalysisContext
from pirc.analysis.interface import program_inputs, program_outputs
from pirc.analysis.types import Types
from pirc.analysis.types.signature import Signature, signature
from pirc.analysis.verifier import require_analysable, require_valid
from pirc.analysis.verifier.layouts import check_layouts
from pirc.distributed.meshes import find_meshes, parameter_bytes_by_rank
from pirc.distributed.reshards import Reshard, find_reshards
from pirc.errors import PirError
from pirc.formats import JSON
from pirc.ir import Program, ShapedType, Value
from pirc.jobs.reading import Listener, LoadOptions, Origin
from pirc.ops.table import OpTable
from pirc.ops.versions import format_version


class Statistics(NamedTuple):
    """Everything that `pirc stats` reports about one program."""

    counts: dict[str, int]  # of ops, inputs, outputs, parameters and their bytes
    ops_by_name: dict[str, int]  # the commonest first
    interface: Signature
    distribution: dict[str, Any]  # empty unless the program is distributed
    paddle_version: str
    format_version: int | None
    context: AnalysisContext


def file_statistics(origin: Origin, loading: LoadOptions, listener: Listener) -> Statistics:
    """Read a program and count it. One that does not verify is counted too, as far as it can be."""
    program = origin.read(loading.paddle_version, listener)
    context = loading.context_for(program, listener, sizes_only=True)
    table = context.table
    interface = _interface(program, table, listener)
    by_name = Counter(op.name for op in program.walk())
    inputs = {(port.kind, port.name): port.value for port in program_inputs(program)}
    parameters = [value for (kind, _), value in inputs.items() if kind == "parameter"]
    sizes = [value.type.byte_count if isinstance(value.type, ShapedType) else None for value in parameters]
    counts = {
        "ops": by_name.total(),
        "inputs": len(inputs) - len(parameters),
        "outputs": len(program_outputs(program, table)),
        "parameters": len(parameters),
        "parameter_bytes": sum(filter(None, sizes)),
        "parameters_of_unknown_size": sizes.count(None),
    }
    ranked = dict(sorted(by_name.items(), key=lambda item: (-item[1], item[0])))
    distribution = _distribution(program, parameters, loading.paddle_version, listener)
    is_json = program.saved is not None and program.saved.format == JSON.name
    version = format_version(program) if is_json else None
    return Statistics(counts, ranked, interface, distribution, table.version, version, context)


def _interface(program: Program, table: OpTable, listener: Listener) -> Signature:
    try:
        require_analysable(program)
    except PirError as error:
        listener.warn([error.diagnostics[0]._replace(severity="warning", remedy="so the interface is left out")])
        return Signature([], [], [])
    return signature(Types(program, table))


def _distribution(
    program: Program, parameters: list[Value], paddle_version: str | None, listener: Listener
) -> dict[str, Any]:
    """Report the meshes, ranks and reshards. The report is empty unless the program is distributed."""
    meshes = find_meshes(program)
    if not meshes:
        return {}
    if fault := next(check_layouts(program), None):
        listener.warn(
            [fault._replace(severity="warning", message=f"{fault.message}, so ranks and reshards are left out")]
        )
        return {}
    by_rank = parameter_bytes_by_rank(parameters, meshes)
    loads = _loads(program, paddle_version, listener)
    return {
        "meshes": [mesh._asdict() for mesh in meshes],
        "ranks": [{"rank": rank, "parameter_bytes": count, **loads.get(rank, {})} for rank, count in by_rank.items()],
        "reshards": [_reshard_entry(reshard) for reshard in find_reshards(program.walk())],
    }


def _loads(program: Program, paddle_version: str | None, listener: Listener) -> dict[int, dict[str, Any]]:
    from pirc.jobs.ranks import lower_ranks

    try:
        context = AnalysisContext(program.clone(), paddle_version)
        require_valid(context.program, context.table)
        return {each.rank: each.load._asdict() for each in lower_ranks(context)}
    except PirError as error:
        listener.warn([error.diagnostics[0]._replace(severity="note", remedy="so what the ranks send is left out")])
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
