"""Plans: an offset in one arena for each buffer."""

from __future__ import annotations

from itertools import accumulate
from typing import Literal, NamedTuple

from pirc.errors import InternalError, PirError
from pirc.memory.buffers import Buffer, Demand
from pirc.memory.checker import check_lifetimes, check_placement
from pirc.memory.clusters import assign_clusters
from pirc.memory.offsets import assign_offsets
from pirc.memory.spans import load_over_time

Strategy = Literal["offsets", "clusters"]
STRATEGIES: tuple[Strategy, ...] = ("offsets", "clusters")
DEFAULT_ALIGNMENT = 64
MAX_ALIGNMENT = 1 << 30


class Cluster(NamedTuple):
    """Buffers that take turns in one piece of memory."""

    size: int
    buffers: list[Buffer]


class Plan(NamedTuple):
    """An offset in one arena for each buffer. `clusters` is set only by that strategy."""

    demand: Demand
    offsets: list[int]  # one for each of `demand.buffers`
    arena_bytes: int
    clusters: list[Cluster] | None = None


def make_plans(demand: Demand, *strategies: Strategy, alignment: int = DEFAULT_ALIGNMENT) -> list[Plan]:
    """Make a plan with each strategy, and check it."""
    if not 0 < alignment <= MAX_ALIGNMENT or alignment & (alignment - 1):
        raise PirError(None, f"the alignment must be a power of two, from 1 to {MAX_ALIGNMENT:,}, not {alignment}")
    plans = [(_by_offsets if name == "offsets" else _by_clusters)(demand, alignment) for name in strategies]
    faults = check_lifetimes(demand)
    for plan in plans:
        faults += check_placement(demand.buffers, plan.offsets, plan.arena_bytes, alignment)
    if faults:
        raise InternalError(f"the memory plan is wrong: {faults[0].message}")
    return plans


def aligned_peak_bytes(demand: Demand, alignment: int) -> int:
    """The peak with each buffer padded to the alignment."""
    padded = [(start, end, _units(size, alignment) * alignment) for start, end, size in demand.spans]
    return max(load_over_time(padded, len(demand.timeline.ops)), default=0)


def _units(size: int, alignment: int) -> int:
    return -(-size // alignment)


def _by_offsets(demand: Demand, alignment: int) -> Plan:
    placed = iter(assign_offsets([(start, end, _units(size, alignment)) for start, end, size in demand.spans if size]))
    offsets = [next(placed) * alignment if buffer.size else 0 for buffer in demand.buffers]
    return Plan(demand, offsets, arena_bytes(demand.buffers, offsets))


def arena_bytes(buffers: list[Buffer], offsets: list[int]) -> int:
    """The size of the arena that holds the buffers at these offsets."""
    return max((offset + buffer.size for buffer, offset in zip(buffers, offsets, strict=True)), default=0)


def _by_clusters(demand: Demand, alignment: int) -> Plan:
    numbers = assign_clusters(demand.spans)
    members: list[list[Buffer]] = [[] for _ in range(max(numbers, default=-1) + 1)]
    for buffer, number in zip(demand.buffers, numbers, strict=True):
        members[number].append(buffer)
    clusters = [Cluster(_units(max(each.size for each in group), alignment) * alignment, group) for group in members]
    bases = [0, *accumulate(cluster.size for cluster in clusters)]
    return Plan(demand, [bases[number] for number in numbers], bases[-1], clusters)
