"""Finds the names that Paddle only renumbered.

Paddle numbers parameters and layers as it creates them, so one new `Linear` turns `linear_3.w_0` into `linear_4.w_0`
and `/Linear_3/` into `/Linear_4/` in all the ops that follow.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from pirc.diff.differences import Change, OpDifference
from pirc.diff.names import Kind, kind_of_name, parameter_numbers, without_numbers
from pirc.errors import counted


class Renumbering(NamedTuple):
    """One name in the first program, and in the second."""

    kind: Kind
    before: str
    after: str


def split_off_renumberings(changes: list[Change], kept_names: Iterable[str]) -> tuple[list[Change], list[Renumbering]]:
    """Separate the renumbered names from the other changes. `kept_names` are the parameters that kept their name."""
    found = {each: None for change in changes for each in map(_renumbering, change.differences) if each}
    moves = {(each.before, each.after) for each in found if each.kind == "parameter"}
    if moves:
        for before, after in _reordered(moves | {(name, name) for name in kept_names}):
            found.pop(Renumbering("parameter", before, after), None)
    remaining = (
        change._replace(differences=[each for each in change.differences if _renumbering(each) not in found])
        for change in changes
    )
    return [change for change in remaining if change.differences], list(found)


def summary(renumberings: list[Renumbering]) -> str:
    """Summarise in one line, as in `Paddle renumbered 4 parameters, such as linear_0.w_0 → linear_1.w_0`."""
    counts = {kind: sum(each.kind == kind for each in renumberings) for kind in ("parameter", "layer")}
    what = " and ".join(counted(count, kind) for kind, count in counts.items() if count)
    example = min(renumberings, key=lambda each: (each.kind == "layer", len(each.before), each.before))
    return f"Paddle renumbered {what}, such as {example.before} → {example.after}"


def _renumbering(difference: OpDifference) -> Renumbering | None:
    kind, key, before, after = difference
    if before is None or after is None:
        return None
    if kind == "name" and before.startswith("%kwarg_"):
        key, before, after = "name", before.removeprefix("%kwarg_"), after.removeprefix("%kwarg_")
    elif kind != "attribute":
        return None
    named = kind_of_name(key, before)
    if named is None or without_numbers(named, before) != without_numbers(named, after):
        return None
    return Renumbering(named, before.strip('"'), after.strip('"'))


def _reordered(moves: set[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield the renames that swap, merge or split parameters. Renumbering never does that, so they are real changes."""
    families = defaultdict(list)
    for move in moves:
        old, new = map(parameter_numbers, move)
        families[without_numbers("parameter", move[0])].append((old, new, move))
    for family in families.values():
        # Where one name became two, the higher comes first, so that the two count as out of order.
        family.sort(key=lambda member: (member[0], [-number for number in member[1]]))
        numbers = [new for _, new, _ in family]
        highest, lowest = list(accumulate(numbers, max)), list(accumulate(reversed(numbers), min))[::-1]
        for index, (_, new, move) in enumerate(family):
            if (index and highest[index - 1] >= new) or (index + 1 < len(family) and lowest[index + 1] <= new):
                yield move
