"""The peak in Paddle's default Executor, which starts each op as soon as its operands exist.

That is near the peak of the printed order wherever data forces that order. It is far above it where a program counts
on an op running late, as one with checkpoints does.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import accumulate
from math import inf
from typing import NamedTuple

from pirc.analysis.costs import flops_of
from pirc.ir import Operation, Value
from pirc.memory.buffers import Buffer, Demand

_FLOPS_PER_BYTE = 4  # the cost of each byte that an op makes, since moving data takes time too
_NOTABLE_RATIO = 1.25
_NOTABLE_BYTES = 64 << 10


class EarlyPeak(NamedTuple):
    """The estimated peak when each op runs as early as it can."""

    peak_bytes: int
    culprit: Operation | None  # the op with the largest result among those that run early

    def exceeds(self, peak_bytes: int) -> bool:
        """Whether the gap is more than the estimate's own error."""
        return self.peak_bytes > max(_NOTABLE_RATIO * peak_bytes, peak_bytes + _NOTABLE_BYTES)


def early_peak(demand: Demand) -> EarlyPeak:
    """Estimate the peak, taking each op's duration from its FLOPs and its size.

    The result is never below the peak of the printed order.
    """
    starts, ends = _times(demand)
    lives = [
        (starts[op := buffer.producer], max(ends[op], _last_read(buffer, demand, ends))) for buffer in demand.buffers
    ]
    changes: dict[float, int] = defaultdict(int)
    for buffer, (start, end) in zip(demand.buffers, lives, strict=True):
        changes[start] += buffer.size
        changes[end] -= buffer.size
    times = sorted(changes)
    peak, time = max(zip(accumulate(map(changes.__getitem__, times)), times, strict=True), default=(0, 0))
    if peak <= demand.peak_bytes:
        return EarlyPeak(demand.peak_bytes, None)
    # An op is early if one that is printed before it has not started.
    waiting = next((at for at, op in enumerate(demand.timeline.ops) if starts[op] > time), inf)
    alive = (buffer for buffer, (start, end) in zip(demand.buffers, lives, strict=True) if start <= time < end)
    largest = max((buffer for buffer in alive if buffer.start > waiting), key=lambda each: each.size, default=None)
    return EarlyPeak(peak, largest.producer if largest else None)


def executor_peak_bytes(demand: Demand) -> int:
    """Return the peak that a budget must cover: the printed order's, unless the estimate is clearly higher."""
    early = early_peak(demand)
    return early.peak_bytes if early.exceeds(demand.peak_bytes) else demand.peak_bytes


def _times(demand: Demand) -> tuple[dict[Operation, int], dict[Operation | None, int]]:
    """Estimate when each op starts and ends. The ops of a region run in turn, once all that they use exists."""
    made: dict[int, int] = defaultdict(int)
    for buffer in demand.buffers:
        made[buffer.start] += buffer.size
    starts: dict[Operation, int] = {}
    ends: dict[Operation | None, int] = {}
    time = demand.timeline.time

    def shape(value: Value | None) -> tuple[int, ...]:
        return demand.sizes.shape(value) or ()

    for op in demand.context.program.block:
        ops, now = op.walk() if op.regions else (op,), 0
        for each in ops:
            for operand in each.operands:
                if operand is not None and (end := ends.get(operand.op, 0)) > now:
                    now = end
        for each in ops:
            starts[each] = now
            if size := made.get(time[each]):
                now += _FLOPS_PER_BYTE * size + flops_of(each, shape)
            ends[each] = now
        ends[op] = now
    return starts, ends


def _last_read(buffer: Buffer, demand: Demand, ends: dict[Operation | None, int]) -> float:
    if buffer.is_output:
        return inf
    last = ends.get(buffer.reader, 0)
    for user, slot in buffer.tensors[0][0].uses:
        if ends[user] > last and demand.context.reads(user, slot):
            last = ends[user]
    return last
