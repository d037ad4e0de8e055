"""The report of `pirc mem`, as text and as JSON."""

from __future__ import annotations

import json

from pirc.analysis.types.input_sizes import spell_shape
from pirc.byte_sizes import format_bytes
from pirc.cli import console
from pirc.cli.reports.mem_chart import show_chart
from pirc.cli.reports.mem_wording import keeper, place
from pirc.cli.reports.tables import show_table
from pirc.errors import counted, listed
from pirc.jobs.memory import Figures
from pirc.memory.buffers import Demand, tensor_name
from pirc.memory.callers import callers_bytes
from pirc.memory.layers import peak_by_layer, rolled_up
from pirc.memory.plan import Plan
from pirc.ops.layers import GRADIENTS, NO_LAYER, layer_of

_MOST_LINES = 8  # under one heading


def _rows(figures: Figures, shows_padding: bool) -> dict[str, int]:
    rows = {"no reuse": figures.no_reuse, "clusters": figures.arenas["clusters"], "offsets": figures.arenas["offsets"]}
    padded = {f"peak, aligned to {figures.alignment}": figures.aligned_peak} if shows_padding else {}
    return {**rows, **padded, "peak (the bound)": figures.peak}


def _figures_json(figures: Figures, strategy: str) -> dict[str, object]:
    return {
        "peak_bytes": figures.peak,
        "arena_bytes": figures.arenas[strategy],
        "aligned_peak_bytes": figures.aligned_peak,
        "no_reuse_bytes": figures.no_reuse,
        "executor_peak_bytes": figures.early.peak_bytes,
        "workspace": {
            "engine": figures.workspace.engine,
            "op": (op := figures.workspace.op) and {"name": op.name, "line": op.line, "layer": layer_of(op)},
            "bytes": figures.workspace.byte_count,
            "peak_bytes": figures.workspace.peak_bytes,
        },
    }


def show_report(demand: Demand, figures: Figures, before: Figures | None, top: int) -> None:
    """Print the report of `mem`."""
    callers = callers_bytes(demand)
    console.result(
        f"{counted(len(demand.buffers), 'buffer')}, apart from {format_bytes(callers.inputs)} of inputs "
        f"and {format_bytes(callers.persistable)} of persistable values\n"
    )
    _show_figures(figures, before)
    if figures.early.exceeds(figures.peak):
        console.result(f"\n{console.one_line(_early_in_words(figures))}")
    if (op := figures.workspace.op) is not None:
        within = f", in {layer_of(op)}" if layer_of(op) else ""
        size, peak = map(format_bytes, (figures.workspace.byte_count, figures.workspace.peak_bytes))
        cause = console.one_line(f"{place(op)}{within}, takes {size} of workspace")
        console.result(f"\nWithout oneDNN, Paddle's CPU kernels raise the peak to {peak}: {cause}.")
    if demand.peak_bytes:
        console.result()
        show_chart(demand)
        _show_peak(demand, top)
        _show_layers(demand, top)
    unknown = [f"{value}: the size of this input, a {value.type}, is not known" for value in callers.unknown]
    for heading, items in (("Assumed", _context(demand)), ("Not counted", _omissions(demand) + unknown)):
        if items:
            lines = [f"  {console.one_line(item)}" for item in items[:_MOST_LINES]]
            if rest := items[_MOST_LINES:]:
                lines.append(f"  and {len(rest):,} more, which --json lists")
            console.result("\n".join(["", f"{heading}:", *lines]))


def _early_in_words(figures: Figures) -> str:
    example = f", such as {place(op)}" if (op := figures.early.culprit) else ""
    return (
        f"The peak is {format_bytes(figures.peak)} only in the printed order. Paddle's default Executor runs ops "
        f"early{example}, and needs about {format_bytes(figures.early.peak_bytes)}."
    )


def _show_figures(figures: Figures, before: Figures | None) -> None:
    shows_padding = figures.aligned_peak > figures.peak + figures.peak // 200
    rows = _rows(figures, shows_padding)
    ratios = [f"{size / figures.peak:.3f}" if figures.peak else "" for size in rows.values()]
    if before is None:
        cells = zip(rows, map(format_bytes, rows.values()), rows.values(), ratios, strict=True)
        show_table(["plan", ">size", ">bytes", ">× peak"], cells)
        return
    pairs = zip(rows, _rows(before, shows_padding).values(), rows.values(), ratios, strict=True)
    show_table(
        ["plan", ">before", ">after", ">change", ">× peak"],
        [
            (name, format_bytes(old), format_bytes(new), f"{new / old - 1:+.1%}" if old and new != old else "", ratio)
            for name, old, new, ratio in pairs
        ],
    )


def _show_peak(demand: Demand, top: int) -> None:
    op, alive = demand.timeline.ops[demand.peak_time], demand.alive_at(demand.peak_time)
    within = console.one_line(f", in {layer_of(op)}") if layer_of(op) else ""
    console.result(
        f"\nThe peak is at {console.one_line(place(op))}{within}, with {counted(len(alive), 'buffer')} alive."
    )
    if not top:
        return
    rows = [
        [buffer.name, format_bytes(buffer.size), place(buffer.producer), keeper(buffer), layer_of(buffer.producer)]
        for buffer in alive[:top]
    ]
    if rest := alive[top:]:
        rows.append([f"{len(rest):,} more", format_bytes(sum(buffer.size for buffer in rest)), "", "", ""])
    columns = 5 if any(row[4] for row in rows) else 4
    console.result()
    show_table(["buffer", ">size", "made by", "kept for", "layer"][:columns], [row[:columns] for row in rows])


def _show_layers(demand: Demand, top: int) -> None:
    sizes = peak_by_layer(demand)
    if not top or sizes.keys() <= {NO_LAYER, GRADIENTS}:
        return
    rows = list(rolled_up(sizes).items())
    if rest := rows[top:]:
        rows[top:] = [(f"{len(rest):,} more", sum(size for _, size in rest))]
    console.result()
    show_table(
        ["layer", ">at the peak", ">share"],
        [[name, format_bytes(size), f"{size / demand.peak_bytes:.0%}"] for name, size in rows],
    )


def _context(demand: Demand) -> list[str]:
    sizes, table = demand.sizes, demand.context.table
    items = []
    if sizes.assumed:
        shapes = [f"'{name}' is {spell_shape(shape)}" for name, shape in sizes.assumed.items()]
        items.append(f"{listed(shapes)} (set with --batch or --shape)")
    if sizes.guessed:
        largest = max(sizes.guessed, key=lambda tensor: sizes.byte_count(*tensor) or 0)
        items.append(
            f"the -1 in {counted(len(sizes.guessed), 'value')} is a guess; the largest is {tensor_name(largest)}, "
            f"taken as {spell_shape(sizes.shape(*largest) or ())} ({format_bytes(sizes.byte_count(*largest) or 0)})"
        )
    if opaque := dict.fromkeys(op.name for op in demand.context.program.select(lambda op: table.facts(op) is None)):
        items.append(f"the results of {listed(list(opaque))} are new, and may share memory with any operand")
    if demand.context.program.is_fragment:
        items.append("every value lives to the end, since unseen ops around this fragment may read it")
    return items


def _omissions(demand: Demand) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    per_iteration: dict[str, int] = {}
    for tensor, reason, byte_count in demand.unplanned:
        by_reason.setdefault(reason, []).append(tensor_name(tensor))
        if byte_count is not None:
            per_iteration[reason] = per_iteration.get(reason, 0) + byte_count
    return [
        listed(names)
        + (f" ({format_bytes(per_iteration[reason])} an iteration)" if reason in per_iteration else "")
        + f": {reason}"
        for reason, names in by_reason.items()
    ]


def report_json(plan: Plan, strategy: str, figures: Figures, before: Figures | None) -> str:
    """The report of `mem` as `--json` prints it."""
    demand = plan.demand
    callers, names = callers_bytes(demand), demand.value_names()
    op = demand.timeline.ops[demand.peak_time] if demand.buffers else None
    unplanned = [(tensor_name(tensor), reason, byte_count) for tensor, reason, byte_count in demand.unplanned]
    unplanned += [(value.name, "the size of this input is not known", None) for value in callers.unknown]
    report: dict[str, object] = {
        "strategy": strategy,
        "alignment": figures.alignment,
        **_figures_json(figures, strategy),
        **({} if before is None else {"before": _figures_json(before, strategy)}),
        "input_bytes": callers.inputs,
        "persistable_bytes": callers.persistable,
        "peak_op": op and {"index": demand.peak_time, "name": op.name, "line": op.line, "layer": layer_of(op)},
        "peak_by_layer": peak_by_layer(demand),
        "assumed_shapes": demand.sizes.assumed,
        "guessed": list(map(tensor_name, demand.sizes.guessed)),
    }
    lists: dict[str, list[dict[str, object]]] = {
        "unplanned": [{"value": name, "reason": why, "bytes_per_iteration": size} for name, why, size in unplanned],
        "buffers": [
            {"values": names[buffer], "size": buffer.size, "start": buffer.start, "end": buffer.end, "offset": offset}
            for buffer, offset in zip(demand.buffers, plan.offsets, strict=True)
        ],
    }
    if plan.clusters is not None:
        lists["clusters"] = [
            {"size": size, "values": [name for buffer in buffers for name in names[buffer]]}
            for size, buffers in plan.clusters
        ]
    # An entry a line: indenting all the way down is five times the text, and takes longer than planning.
    entries = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in report.items()]
    for key, items in lists.items():
        rows = ",".join([f"\n    {json.dumps(item)}" for item in items])
        entries.append(f'  "{key}": [{rows}\n  ]' if items else f'  "{key}": []')
    return "{\n" + ",\n".join(entries) + "\n}\n"
