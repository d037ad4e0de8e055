"""The plan of Paddle's `memory_optimize_pass`: buffers whose lives do not overlap take turns in one cluster."""

from __future__ import annotations

from collections.abc import Sequence

from pirc.memory.spans import Span, compressed, leaf_count, nodes_between


def assign_clusters(spans: Sequence[Span]) -> list[int]:
    """Each span's cluster. They are taken by falling size, then by start, then in order.

    Paddle fills one cluster at a time, testing each pair. Giving each span the first cluster that is free for all its
    life comes to the same. Two spans overlap if one holds the other's start, so each is filed by its start and by
    its later times, in segment trees whose nodes are bit sets of clusters.
    """
    order = sorted(range(len(spans)), key=lambda index: (-spans[index][2], spans[index][0]))
    spans = compressed(spans)
    leaves = leaf_count(spans)
    starting, covering = [0] * (2 * leaves), [0] * (2 * leaves)
    clusters = [0] * len(spans)
    for index in order:
        start, end, _ = spans[index]
        leaf = node = start + leaves
        nodes = nodes_between(leaf + 1, end + leaves + 1) if end > start else ()
        taken = starting[leaf]
        while node:
            if covering[node]:
                taken |= covering[node]
            node >>= 1
        for node in nodes:
            taken |= starting[node]
        clusters[index] = (taken ^ (taken + 1)).bit_length() - 1
        bit = 1 << clusters[index]
        for node in nodes:
            covering[node] |= bit
        while leaf and not starting[leaf] & bit:
            starting[leaf] |= bit
            leaf >>= 1
    return clusters
