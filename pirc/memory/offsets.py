"""Packs buffers into one arena, as near to the most bytes alive at once as a bounded search gets.

The problem is NP-hard, and no one greedy order suits every network. So there are three stages, each tried only while
the arena is above the bound: a sweep through time in each direction; first fit in several orders; and first fit again,
with the buffers that stuck out above the bound moved to the front. Effort is counted, not timed, so plans repeat.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Iterator, Sequence

from pirc.memory.occupancy import Occupancy
from pirc.memory.spans import Span, compressed, leaf_count, load_over_time

# The search ends within one part in this many of the bound, or when its effort is spent: a second or two.
_NEAR_ENOUGH = 1000
_BASE_EFFORT, _EFFORT_PER_SPAN, _EFFORT_OF_PLACING = 8_000_000, 100, 60
_MAX_ROUNDS = 40


def assign_offsets(spans: Sequence[Span]) -> list[int]:
    """Assign an offset to each span, in the unit of the sizes. The sizes must all be positive."""
    if not spans:
        return []
    spans = compressed(spans)
    load = load_over_time(spans, leaf_count(spans))
    best, least, bound = [], None, max(load)
    for offsets in _candidates(spans, load):
        height = max(offset + span[2] for offset, span in zip(offsets, spans, strict=True))
        if least is None or height < least:
            best, least = offsets, height
        if least - bound <= bound // _NEAR_ENOUGH:
            break
    return best


def _candidates(spans: Sequence[Span], load: list[int]) -> Iterator[list[int]]:
    yield _sweep(spans)
    yield _sweep([(-end, -start, size) for start, end, size in spans])
    bound, effort = max(load), _BASE_EFFORT + _EFFORT_PER_SPAN * len(spans)
    orders = [_sorted_by(range(len(spans)), list(map(key, spans))) for key in _priorities(load.index(bound))]
    for _ in range(_MAX_ROUNDS):
        for order in orders:
            occupancy, offsets = Occupancy(spans), [0] * len(spans)
            for index in order:
                offsets[index] = occupancy.place(*spans[index])
                effort -= _EFFORT_OF_PLACING
                if occupancy.work > effort:
                    return
            effort -= occupancy.work
            yield offsets
            is_within_bound = [offset + span[2] <= bound for offset, span in zip(offsets, spans, strict=True)]
            order[:] = _sorted_by(order, is_within_bound)


def _sorted_by(indices: Iterable[int], keys: Sequence[bool | tuple[int, ...]]) -> list[int]:
    return sorted(indices, key=keys.__getitem__)


def _priorities(peak: int) -> list[Callable[[Span], tuple[int, ...]]]:
    """Return the sort keys of the orders to try.

    The buffers that are alive at the peak must lie without gaps. Stacking them by their end or their start keeps the
    free space in one piece as they come and go.
    """
    return [
        lambda span: (-span[2], span[0]),
        lambda span: (0, span[0], -span[1]) if span[0] <= peak <= span[1] else (1, -span[2], -span[1]),
        lambda span: (0, -span[1], span[0]) if span[0] <= peak <= span[1] else (1, -span[2], span[0]),
        lambda span: (-span[2], -span[1]),
    ]


def _sweep(spans: Sequence[Span]) -> list[int]:
    """Assign offsets as a best-fit allocator would while the program runs."""
    offsets, heap = [0] * len(spans), _Heap()
    by_end = sorted(range(len(spans)), key=lambda index: spans[index][1], reverse=True)
    for index in sorted(range(len(spans)), key=lambda index: (spans[index][0], -spans[index][1], -spans[index][2])):
        start, _, size = spans[index]
        while spans[by_end[-1]][1] < start:
            ended = by_end.pop()
            heap.free(offsets[ended], offsets[ended] + spans[ended][2])
        offsets[index] = heap.take(size)
    return offsets


class _Heap:
    def __init__(self) -> None:
        self.top = 0
        self.holes: list[tuple[int, int]] = []  # size and low end, sorted
        self.high_of: dict[int, int] = {}
        self.low_of: dict[int, int] = {}

    def take(self, size: int) -> int:
        place = bisect_left(self.holes, (size, 0))
        if place == len(self.holes):
            self.top += size
            return self.top - size
        low = self.holes[place][1]
        high = self._close(low)
        if low + size < high:
            self._open(low + size, high)
        return low

    def free(self, low: int, high: int) -> None:
        if low in self.low_of:
            low = self.low_of[low]
            self._close(low)
        if high in self.high_of:
            high = self._close(high)
        if high == self.top:
            self.top = low
        else:
            self._open(low, high)

    def _open(self, low: int, high: int) -> None:
        self.high_of[low], self.low_of[high] = high, low
        insort(self.holes, (high - low, low))

    def _close(self, low: int) -> int:
        high = self.high_of.pop(low)
        del self.low_of[high], self.holes[bisect_left(self.holes, (high - low, low))]
        return high
