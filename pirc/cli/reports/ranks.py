"""What each rank holds and sends."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pirc.byte_sizes import format_bytes
from pirc.cli import console
from pirc.cli.reports.tables import show_table
from pirc.errors import spans

_SIZES = {"parameter_bytes": ">parameters on each", "peak_bytes": ">peak memory"}


def report_ranks(loads: Mapping[int, Any], as_json: bool) -> None:
    """Print the memory and the traffic of each rank."""
    entries = [{"rank": rank, **load._asdict()} for rank, load in sorted(loads.items())]
    if as_json:
        console.json_result({"ranks": entries})
    else:
        show_ranks(entries)


def show_ranks(entries: Sequence[Mapping[str, Any]]) -> None:
    """Print a table of ranks. Ranks that have the same figures share a row."""
    sizes = [key for key in _SIZES if all(key in entry for entry in entries)]
    kinds = sorted({kind for entry in entries for kind in entry.get("sent_bytes", ())})
    rows: dict[tuple[int, ...], list[int]] = {}
    for entry in entries:
        figures = (*(entry[key] for key in sizes), *(entry["sent_bytes"].get(kind, 0) for kind in kinds))
        rows.setdefault(figures, []).append(entry["rank"])
    head = ["ranks", *(_SIZES[key] for key in sizes), *(f">sent by {kind}" for kind in kinds)]
    show_table(head, [(spans(ranks), *map(format_bytes, figures)) for figures, ranks in rows.items()])
