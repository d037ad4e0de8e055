"""The report of `pirc stats`, as text and as JSON."""

from __future__ import annotations

from typing import Any

from pirc.analysis.costs import Size
from pirc.analysis.types.signature import Signature
from pirc.byte_sizes import format_bytes
from pirc.cli import console
from pirc.cli.reports.ranks import show_ranks
from pirc.cli.reports.tables import show_table
from pirc.errors import counted, spans
from pirc.jobs.stats import Statistics
from pirc.ops.versions import table_version

_MOST_PORTS = 20


def report_statistics(found: Statistics, layers: dict[tuple[str, ...], Size] | None, as_json: bool) -> None:
    """Print what a program holds. If there are `layers`, their table replaces that of the ops."""
    if as_json:
        rows = [{"layer": "/".join(path), **size._asdict()} for path, size in (layers or {}).items()]
        console.json_result(_statistics_json(found) | ({} if layers is None else {"layers": rows}))
    else:
        _show_statistics(found, layers or {})


def _statistics_json(found: Statistics) -> dict[str, object]:
    return {
        **found.counts,
        "paddle_version": found.paddle_version,
        "format_version": found.format_version,
        "ops_by_name": found.ops_by_name,
        "interface": _interface_json(found.interface),
        **found.distribution,
    }


def _show_statistics(found: Statistics, layers: dict[tuple[str, ...], Size]) -> None:
    unknown_count = found.counts["parameters_of_unknown_size"]
    unknown = f", and {unknown_count} of unknown size" if unknown_count else ""
    counts = ", ".join(counted(found.counts[noun + "s"], noun) for noun in ("op", "input", "output", "parameter"))
    console.result(f"{counts} ({format_bytes(found.counts['parameter_bytes'])}{unknown})")
    if found.format_version:
        console.result(f"saved by Paddle {table_version(found.format_version)}, in format {found.format_version}")
    _show_interface(found.interface)
    if found.ops_by_name:
        console.result()
    if layers:
        _show_layers(layers)
    else:
        show_table(["op", ">count"], list(found.ops_by_name.items()))
    if found.distribution:
        _show_distribution(found.distribution)


def _show_layers(layers: dict[tuple[str, ...], Size]) -> None:
    total = sum(size.flops for path, size in layers.items() if len(path) == 1)
    rows = [
        [
            "  " * (len(path) - 1) + path[-1],
            ops,
            format_bytes(weights) if weights else "",
            flops or "",
            f"{flops / total:.0%}" if flops else "",
        ]
        for path, (ops, weights, flops) in layers.items()
    ]
    show_table(["layer", ">ops", ">weights", ">FLOPs", ">share"], rows, crops=True)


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
