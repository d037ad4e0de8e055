"""Which addresses are taken when: a segment tree over time, whose nodes hold merged ranges of addresses."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from pirc.memory.spans import Span, leaf_count, nodes_between


class Occupancy:
    """Records the address ranges that are taken at each time.

    Two spans overlap if one contains the other's start. So each is filed twice: by its start, and by all its times. A
    node stores its ranges as one sorted list of bounds: low, high, low, high.
    """

    def __init__(self, spans: Sequence[Span]) -> None:
        self._leaves = leaf_count(spans)
        self._starting: list[list[int] | None] = [None] * (2 * self._leaves)  # spans that start in the node's times
        self._covering: list[list[int] | None] = [None] * (2 * self._leaves)  # spans that last through them
        self.work = 0  # ranges looked at so far

    def place(self, start: int, end: int, size: int) -> int:
        """Take the lowest `size` addresses that are free from `start` to `end`, and return the first."""
        starting, covering, leaf = self._starting, self._covering, start + self._leaves
        nodes = nodes_between(leaf + 1, end + self._leaves + 1)
        taken = [ranges for node in nodes if (ranges := starting[node])]
        if own := starting[leaf]:
            taken.append(own)
        node = leaf
        while node:
            if ranges := covering[node]:
                taken.append(ranges)
            node >>= 1
        low = self._lowest_gap(taken, size)
        high = low + size
        for node in nodes:
            _add(covering, node, low, high)
        # What a node already has, so has every node above it.
        while leaf and _add(starting, leaf, low, high):
            leaf >>= 1
        return low

    def _lowest_gap(self, taken: list[list[int]], size: int) -> int:
        low, has_moved = 0, True
        while has_moved:
            has_moved = False
            self.work += len(taken)
            for ranges in taken:
                if ranges[-1] > low:
                    index = bisect_right(ranges, low) & ~1
                    while index < len(ranges) and ranges[index] < low + size:
                        low, has_moved = ranges[index + 1], True
                        index += 2
                        self.work += 1
        return low


def _add(tree: list[list[int] | None], node: int, low: int, high: int) -> bool:
    """Merge a range into a node's ranges. Return False if the node already covered all of it."""
    ranges = tree[node]
    if ranges is None:
        tree[node] = [low, high]
        return True
    left, right = bisect_left(ranges, low), bisect_right(ranges, high)
    if (inside := bisect_right(ranges, low, left)) & 1 and high <= ranges[inside]:
        return False
    ranges[left:right] = (low, high)[left & 1 : 2 - (right & 1)]
    return True
