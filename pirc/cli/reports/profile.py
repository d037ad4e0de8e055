"""Profiles and timings, as text and as JSON."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from pirc.cli import console
from pirc.cli.reports.tables import show_table
from pirc.errors import counted

if TYPE_CHECKING:
    from pirc.profiling.profile import Entry, Profile
    from pirc.profiling.race import Race


def _ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.{3 if seconds < 1e-3 else 2 if seconds < 0.1 else 1}f}"


def _name(entry: Entry) -> str:
    return entry.op.rpartition(".")[2]


def _remark(entry: Entry) -> str:
    remarks = ["scalar kernel"] * entry.is_scalar
    if entry.layout_seconds >= 0.2 * entry.seconds > 0:
        remarks.append(f"{entry.layout_seconds / entry.seconds:.0%} layout")
    if entry.calls > 1:
        remarks.append(f"{entry.calls:,} calls")
    if entry.fused:
        remarks.append(" + ".join(op.short_name for op in entry.fused))
    return ", ".join(remarks)


def show_profile(profile: Profile, top: int) -> None:
    """Print the total time, and then the `top` slowest ops, kinds of op and layers."""
    from pirc.memory.layers import rolled_up
    from pirc.ops.layers import NO_LAYER

    entries = profile.entries
    total = sum(entry.seconds for entry in entries) or 1.0

    def cost(seconds: float) -> list[str]:
        return [_ms(seconds), f"{seconds / total:.0%}"]

    console.result(
        f"A warm run takes {_ms(profile.seconds)} ms in {profile.title}, on {counted(profile.threads, 'thread')} "
        f"(the least of {profile.runs})."
    )
    if scalar := [entry.seconds for entry in entries if entry.is_scalar]:
        share = f"{_ms(sum(scalar))} ms ({sum(scalar) / total:.0%})"
        console.result(f"oneDNN has only a scalar kernel for {counted(len(scalar), 'op')}: {share}.")
    if layout := sum(entry.layout_seconds for entry in entries):
        console.result(f"Changing layout takes {_ms(layout)} ms ({layout / total:.0%}).")
    rows = [
        [
            *cost(entry.seconds),
            _name(entry),
            str(entry.source.line) if entry.source else "",
            _remark(entry),
            entry.layer,
        ]
        for entry in entries[:top]
    ]
    if rest := entries[top:]:
        rows.append([*cost(sum(entry.seconds for entry in rest)), f"{len(rest):,} more", "", "", ""])
    console.result()
    show_table([">ms", ">share", "op", ">line", "notes", "layer"], rows)
    by_kind, by_layer, counts = Counter[str](), Counter[str](), Counter(map(_name, entries))
    for entry in entries:
        by_kind[_name(entry)] += round(entry.seconds * 1e9)
        by_layer[entry.layer or NO_LAYER] += round(entry.seconds * 1e9)
    console.result()
    kinds = [[*cost(nanoseconds / 1e9), name, counts[name]] for name, nanoseconds in by_kind.most_common(top)]
    show_table([">ms", ">share", "kind", ">ops"], kinds)
    if by_layer.keys() - {NO_LAYER}:
        layers = [[*cost(nanoseconds / 1e9), name] for name, nanoseconds in rolled_up(by_layer).items()]
        console.result()
        show_table([">ms", ">share", "layer"], layers[:top])


def profile_json(profile: Profile) -> dict[str, object]:
    """The profile as `--json` prints it: every op that ran, the slowest first."""
    entries = [
        {
            "op": entry.op,
            "line": entry.source.line if entry.source else None,
            "layer": entry.layer or None,
            "seconds": entry.seconds,
            "calls": entry.calls,
            "fused_lines": [op.line for op in entry.fused],
            "kernels": entry.kernels,
            "scalar_kernel": entry.is_scalar,
            "layout_seconds": entry.layout_seconds,
        }
        for entry in profile.entries
    ]
    return {"engine": profile.engine, "threads": profile.threads, "seconds": profile.seconds, "profile": entries}


def _verdict(race: Race) -> str:
    if not race.is_above_noise:
        return "no difference above the noise"
    return (
        f"B is {race.speedup:.2f} times as fast"
        if race.speedup > 1
        else f"B takes {1 / race.speedup:.2f} times as long"
    )


def show_races(races: list[Race]) -> None:
    """Print the timings of two programs, with a row for each engine."""
    rows = [
        [
            race.engine,
            _ms(race.first_seconds),
            _ms(race.second_seconds),
            f"{race.low:.2f} to {race.high:.2f}",
            _verdict(race),
        ]
        for race in races
    ]
    if rows:
        console.result()
        show_table(["engine", ">A, ms", ">B, ms", ">A ÷ B", ""], rows)


def races_json(races: list[Race]) -> dict[str, object]:
    """The timings as `--json` prints them."""
    return {"timings": [race._asdict() | {"above_noise": race.is_above_noise} for race in races]}
