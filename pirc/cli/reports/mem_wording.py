"""What the report and the pictures of `pirc mem` have in common: words for a buffer, and the axis of time."""

from __future__ import annotations

from bisect import bisect_right

from pirc.ir import Operation
from pirc.memory.buffers import Buffer, Demand
from pirc.ops.structure import INPUTS


def place(op: Operation) -> str:
    """Name an op and its line, for a report."""
    return f"{op.short_name}, line {op.line}"


def keeper(buffer: Buffer) -> str:
    """Name what keeps a buffer alive."""
    if buffer.is_output:
        return "the caller"
    return "nothing: never read" if buffer.reader is None else place(buffer.reader)


class Steps:
    """The time axis of a chart. It leaves out the ops that only name an input, which are half of many programs."""

    def __init__(self, demand: Demand) -> None:
        ops = demand.timeline.ops
        self.times = [time for time, op in enumerate(ops) if op.name not in INPUTS]
        self.ops = [ops[time] for time in self.times]
        self.live_bytes = [demand.live_bytes[time] for time in self.times]

    def at(self, time: int) -> int:
        """Return the last step at or before this time."""
        return bisect_right(self.times, time) - 1
