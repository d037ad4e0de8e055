"""The roles of a whole program's ops and values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pirc.ir import BlockArgument, Value
from pirc.ops.structure import INPUTS, port_name


class Gradient(NamedTuple):
    """A gradient that the backward program exports."""

    name: str  # what the backward program exports it as, unless it has a name by then
    value: Value
    of: Value | None  # the input or parameter; None if that is not known


class Parts(NamedTuple):
    """Where a whole program is cut in two, and the values that cross the cut."""

    forward: range  # over the top-level ops
    backward: range
    sources: list[Value]  # inputs, then parameters
    outputs: list[Value]
    output_grads: list[Value | None]  # the seeds, by output
    gradients: list[Gradient]


def numbered_gradients(prefix: str, sources: Sequence[Value], values: Iterable[Value | None]) -> list[Gradient]:
    """Name each gradient by the position of its source. A missing gradient leaves a gap in the numbers."""
    pairs = enumerate(zip(sources, values, strict=False))
    return [Gradient(f"{prefix}_{index}", value, source) for index, (source, value) in pairs if value is not None]


def own_name(value: Value) -> str | None:
    """The name under which the caller gives a value."""
    if isinstance(value, BlockArgument):
        return value.keyword
    return port_name(value.op) if value.op is not None and value.op.name in INPUTS else None
