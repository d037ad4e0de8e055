"""Puts the conditions on a program's input sizes into words, such as `x[2] must be a multiple of 32`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from pirc.analysis.types.inference import Types
from pirc.analysis.types.input_sizes import SCANNED_SIZES, input_conditions
from pirc.ops.checks import Condition

_RELATIONS = {
    "equal": "must equal {}",
    "broadcast": "must equal {}, unless one is 1",
    "at least": "must be at least {}",
}


def describe_conditions(types: Types) -> list[str]:
    """Describe what the inputs' sizes must meet, as in `x[2] must be a multiple of 32`. The list may be incomplete."""
    alone: dict[str, list[Condition]] = {}
    together: dict[frozenset[str], Condition] = {}
    for condition in input_conditions(types):
        if len(condition.symbols) == 1:
            alone.setdefault(min(condition.symbols), []).append(condition)
        elif _can_fail(condition):
            simplest = together.setdefault(condition.symbols, condition)
            together[condition.symbols] = min(simplest, condition, key=lambda each: len(str(each)))
    words = {key: _describe_axis(key, alone[key]) for key in types.input_symbols if key in alone}
    lines = [f"{types.label(key)} must be {text}" for key, text in words.items() if text]
    return lines + [
        f"{types.spell(first)} {_RELATIONS[kind].format(types.spell(second))}"
        for kind, first, second in together.values()
    ]


def _can_fail(condition: Condition) -> bool:
    """Whether some sampled sizes break the condition. Some conditions always hold, though their form hides it."""
    samples = (
        {key: 1 + (step * (3 + 4 * index) + index) % 97 for index, key in enumerate(sorted(condition.symbols))}
        for step in range(200)
    )
    return not all(map(condition.holds, samples))


def _describe_axis(key: str, conditions: list[Condition]) -> str:
    takes = [all(condition.holds({key: size}) for condition in conditions) for size in range(SCANNED_SIZES + 1)]
    accepted = [size for size in range(1, SCANNED_SIZES + 1) if takes[size]]
    if not accepted:
        return f"over {SCANNED_SIZES:,}, if the program takes any"
    if accepted[-1] < SCANNED_SIZES * 2 // 3:
        runs = list(islice(_runs(accepted), 4))
        spans = [f"from {low} to {high}" if low < high else str(low) for low, high in runs[:3]]
        return " or ".join(spans) + (", …" if runs[3:] else "")
    half = SCANNED_SIZES // 2
    period = next((step for step in range(1, half // 2) if takes[half:-step] == takes[half + step :]), None)
    if period is None:
        return f"one of {', '.join(map(str, accepted[:5]))}, …"
    residues = sorted({size % period for size in range(half, half + period) if takes[size]})
    # Small sizes may be refused, or pass by broadcasting from 1.
    refused = [size for size in range(1, half) if size % period in residues and not takes[size]]
    floor = f"at least {next(size for size in accepted if size > refused[-1])}" if refused else ""
    return ", and ".join(filter(None, [_describe_residues(residues, period), floor]))


def _describe_residues(residues: list[int], period: int) -> str:
    if period == 1:
        return ""
    multiple, below, above = f"a multiple of {period}", 0, 0
    while (-below - 1) % period in residues:
        below += 1
    while above + 1 in residues:
        above += 1
    if 0 not in residues or below + above + 1 != len(residues):
        spans = [f"{low} to {high}" if low < high else str(low) for low, high in _runs(residues)]
        return f"{multiple} plus {' or '.join(spans[:4])}{' …' * bool(spans[4:])}"
    slack = [f"{count} {side}" for count, side in ((below, "less"), (above, "more")) if count]
    return multiple + (f" (or up to {' or '.join(slack)})" if slack else "")


def _runs(numbers: list[int]) -> Iterator[tuple[int, int]]:
    low = numbers[0]
    for number, following in zip(numbers, [*numbers[1:], None], strict=True):
        if following != number + 1:
            yield low, number
            low = following or 0
