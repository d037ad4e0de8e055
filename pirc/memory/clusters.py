"""The plan of Paddle's `memory_optimize_pass`: buffers whose lives do not overlap take turns in one cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from pirc.memory.spans import Span, compressed, leaf_count, nodes_between


def assign_clusters(spans: Sequence[Span]) -> list[int]:
    """Assign a cluster to each span. Larger spans choose first, and among equals the earlier one does.

    Paddle fills one cluster at a time, and tests each pair of spans. Giving each span the first cluster that is free
    throughout its life has the same result, and is faster.
    """
    by_size: dict[int, list[int]] = defaultdict(list)
    starts = [span[0] for span in spans]
    for index in sorted(range(len(spans)), key=starts.__getitem__):
        by_size[spans[index][2]].append(index)
    spans = compressed(spans)
    occupancy, clusters = _ClusterOccupancy(leaf_count(spans)), [0] * len(spans)
    for _, indices in sorted(by_size.items(), reverse=True):
        for index, cluster in zip(indices, occupancy.sweep([spans[index] for index in indices]), strict=True):
            clusters[index] = cluster
    return clusters


class _ClusterOccupancy:
    """Records which clusters are taken when, in two segment trees over time whose nodes are bit sets.

    Two spans overlap if one contains the other's start. So one tree files each span by its start, and the other by its
    later times.
    """

    def __init__(self, leaves: int) -> None:
        self._leaves = leaves
        self._starting, self._covering = [0] * (2 * leaves), [0] * (2 * leaves)

    def sweep(self, spans: Sequence[Span]) -> list[int]:
        """Assign a cluster to each of these spans, which must be sorted by their start."""
        starting, covering, clusters = self._starting, self._covering, []
        # `above[h]` holds the clusters that cover the current leaf at height h or higher. It stays valid, since a
        # new span covers only nodes further right.
        above, leaf = [0] * (self._leaves.bit_length() + 1), 0
        for start, end, _ in spans:
            previous, leaf = leaf, start + self._leaves
            for height in reversed(range((leaf ^ previous).bit_length())):
                above[height] = above[height + 1] | bits if (bits := covering[leaf >> height]) else above[height + 1]
            taken = above[0] | starting[leaf]
            nodes = nodes_between(leaf + 1, end + self._leaves + 1) if end > start else ()
            for node in nodes:
                if starting[node]:
                    taken |= starting[node]
            clusters.append((taken ^ (taken + 1)).bit_length() - 1)
            bit = 1 << clusters[-1]
            for node in nodes:
                covering[node] |= bit
            starting[leaf] |= bit
        # No span asks about a start before its own, so the nodes above the leaves can wait until now.
        stale = {start + self._leaves for start, _, _ in spans}
        while stale := {node >> 1 for node in stale if node > 1}:
            for node in stale:
                starting[node] = starting[2 * node] | starting[2 * node + 1]
        return clusters
