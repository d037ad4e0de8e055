"""Simulates dropping some activations: which ops run again and when, and how many bytes are then alive."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Set
from itertools import accumulate
from typing import NamedTuple

from pirc.memory.buffers import Buffer
from pirc.memory.recomputation.graph import Activation, Graph, Node


class Group(NamedTuple):
    """The copies that run just before the op at `time`, in their order."""

    time: int
    nodes: list[Node]
    gated: list[Node]  # those that wait for no other copy of the group, and so would run early


class Choice(NamedTuple):
    """The activations to drop, and what follows from that. Each op is copied at most once, as late as possible."""

    dropped: Set[Activation]
    groups: list[Group]
    peak_bytes: int
    flops: int


def simulate(graph: Graph, dropped: Set[Activation]) -> Choice:
    """Work out the copies and the peak for these dropped activations. The peak omits the gates' few bytes."""
    dropped = {each for each in dropped if all(graph.activations.get(cache) in dropped for cache in each.caches)}
    groups = _groups(graph, dropped)
    # A step is an op's time, and for a copy its place in the group before that op.
    stride = max((len(group.nodes) for group in groups), default=0) + 1
    steps = {node: time * stride - len(nodes) + at for time, nodes, _ in groups for at, node in enumerate(nodes)}
    ends: dict[Buffer, int] = {buffer: each.forward_end * stride for each in dropped for buffer in each.buffers}
    last_reads = {each: each.end * stride for each in dropped if each.backward_uses}
    changes: dict[int, int] = defaultdict(int)

    def add(start: int, end: int, size: int) -> None:
        changes[start] += size
        changes[end + 1] -= size

    for node, step in steps.items():
        for source in node.sources:
            if source in dropped:
                last_reads[source] = max(last_reads.get(source, 0), step)
        for buffer in (
            *node.held,
            *(each for source in node.sources if source not in dropped for each in source.buffers),
        ):
            ends[buffer] = max(ends.get(buffer, buffer.end * stride), step)
        add(step, step, node.made_bytes)
    for activation, end in last_reads.items():
        add(steps[activation.node] + 1, end, activation.size)
    for node in (node for group in groups for node in group.gated):
        add(steps[node], steps[node], node.gated_bytes)
    for buffer in graph.demand.buffers:
        add(buffer.start * stride, ends.get(buffer, buffer.end * stride), buffer.size)
    peak = max(accumulate(changes[step] for step in sorted(changes)), default=0)
    return Choice(dropped, groups, peak, sum(node.flops for node in steps))


def _groups(graph: Graph, dropped: Set[Activation]) -> list[Group]:
    groups, copied = [], set[Node]()
    for time, wanted in graph.needs.items():
        nodes, pending = set[Node](), list(wanted)
        while pending:
            activation = pending.pop()
            if activation in dropped and activation.node not in copied:
                copied.add(activation.node)
                nodes.add(activation.node)
                pending += activation.node.sources
        if nodes:
            ordered = sorted(nodes, key=lambda node: node.index)
            gated = [
                node for node in ordered if not any(each in dropped and each.node in nodes for each in node.sources)
            ]
            groups.append(Group(time, ordered, gated))
    return groups
