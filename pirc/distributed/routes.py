"""The cheapest way from one layout to another: a step for each mesh axis, and perhaps a move to another mesh."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from heapq import heappop, heappush
from math import prod
from typing import NamedTuple, TypeAlias

from pirc.distributed.communication import sent_share
from pirc.ir import DistAttr, Mesh, Placement
from pirc.ir.dist_attrs import REPLICATE

Axes: TypeAlias = tuple[Placement, ...]
# By the kinds of a placement before and after. From `Replicate`, each process has all that it needs.
_COLLECTIVES = {
    ("Partial", "Replicate"): "all_reduce",
    ("Partial", "Shard"): "reduce_scatter",
    ("Shard", "Replicate"): "all_gather",
    ("Shard", "Shard"): "all_to_all",
}


class Hop(NamedTuple):
    """A change of placement along one axis of a mesh."""

    mesh: Mesh
    axis: int
    before: Placement
    after: Placement

    @property
    def collective(self) -> str | None:
        """The collective that this step needs, or None if each process can do it alone."""
        return _COLLECTIVES.get((self.before.kind, self.after.kind))


class Route(NamedTuple):
    """The steps of a reshard, which may move the tensor to another mesh."""

    cost: float  # what one rank sends, as a share of the whole tensor
    leaving: tuple[Hop, ...]  # on the first mesh
    moves: tuple[tuple[int, int], ...] = ()  # for each rank of another mesh, who has its piece, and itself
    arriving: tuple[Hop, ...] = ()

    @property
    def collectives(self) -> list[str]:
        """The names of the collectives on the route, in order."""
        sends = ["send_recv"] * any(sender != receiver for sender, receiver in self.moves)
        names = [*(step.collective for step in self.leaving), *sends, *(step.collective for step in self.arriving)]
        return list(filter(None, names))


@lru_cache(maxsize=4096)
def route(source: DistAttr, target: DistAttr) -> Route:
    """The communication steps that turn one layout into another."""
    start, goal = _axes(source), _axes(target)
    if source.mesh == target.mesh:
        return Route(*_steps(source.mesh, start, goal))
    holders, takers = source.mesh.process_ids or (0,), target.mesh.process_ids or ()
    if source.mesh.shape == target.mesh.shape:
        # What is cut on either side travels in pieces.
        leaving = arriving = tuple(_in_transit(*pair) for pair in zip(start, goal, strict=True))
        if not _nests_alike(leaving, start, goal):
            leaving = arriving = goal
        moves = tuple(zip(holders, takers, strict=False))
    else:
        leaving, arriving = (REPLICATE,) * len(start), (REPLICATE,) * len(goal)
        moves = tuple((rank if rank in holders else holders[at % len(holders)], rank) for at, rank in enumerate(takers))
    (first_cost, first), (last_cost, last) = _steps(source.mesh, start, leaving), _steps(target.mesh, arriving, goal)
    is_sent = any(sender != receiver for sender, receiver in moves)
    return Route(first_cost + is_sent * _share(source.mesh, leaving) + last_cost, first, moves, last)


def is_same_layout(first: DistAttr, second: DistAttr) -> bool:
    """Whether each rank holds the same part of a tensor in both layouts."""
    return first == second or (first.mesh == second.mesh and _axes(first) == _axes(second))


def _axes(layout: DistAttr) -> Axes:
    """Return the placements. On an axis with one process all are equivalent, so that is `Replicate`."""
    return tuple(axis if size > 1 else REPLICATE for size, axis in zip(layout.mesh.shape, layout.axes, strict=True))


def _in_transit(before: Placement, after: Placement) -> Placement:
    if before.kind == "Shard" or before == after:
        return before
    return after if after.kind == "Shard" else REPLICATE


def _cutters(axes: Axes, dim: int | None) -> list[int]:
    """List the mesh axes that shard this dimension. Each cuts the pieces of those before it."""
    return [] if dim is None else [axis for axis, placement in enumerate(axes) if placement.dim == dim]


def _nests_alike(axes: Axes, start: Axes, goal: Axes) -> bool:
    """Whether each size is cut no finer than at one end, so that it is sure to divide."""
    return all(
        any(set(_cutters(axes, placement.dim)) <= set(_cutters(end, placement.dim)) for end in (start, goal))
        for placement in axes
    )


def _share(mesh: Mesh, axes: Axes) -> float:
    return 1 / prod(size for size, placement in zip(mesh.shape, axes, strict=True) if placement.kind == "Shard")


def _steps(mesh: Mesh, start: Axes, goal: Axes) -> tuple[float, tuple[Hop, ...]]:
    """Find the cheapest steps on one mesh. Their order matters: slicing first makes a collective smaller."""
    dims = {end.dim for pair in zip(start, goal, strict=True) if pair[0] != pair[1] for end in pair} - {None}
    movable = [axis for axis, placement in enumerate(start) if placement != goal[axis] or placement.dim in dims]
    pending: list[tuple[float, int, tuple[Hop, ...], Axes]] = [(0, 0, (), start)]
    seen = set()
    while (found := heappop(pending))[3] != goal:
        cost, count, steps, axes = found
        for step in () if axes in seen else _next_steps(mesh, axes, goal, movable):
            sent = _share(mesh, axes) * sent_share(step.collective, mesh.shape[step.axis]) if step.collective else 0
            moved = (*axes[: step.axis], step.after, *axes[step.axis + 1 :])
            heappush(pending, (round(cost + sent, 12), count + 1, (*steps, step), moved))
        seen.add(axes)
    return found[0], found[2]


def _next_steps(mesh: Mesh, axes: Axes, goal: Axes, movable: list[int]) -> Iterator[Hop]:
    for axis in movable:
        before, after = axes[axis], goal[axis]
        if _cutters(axes, before.dim)[-1:] not in ([], [axis]):
            continue
        if before != REPLICATE:
            yield Hop(mesh, axis, before, REPLICATE)
        is_next_cut = _cutters(axes, after.dim) == [outer for outer in _cutters(goal, after.dim) if outer < axis]
        if after.kind == "Shard" and is_next_cut and before.reduction in (None, "SUM", "AVG"):
            yield Hop(mesh, axis, before, after)
        # Reductions of different kinds do not commute, so a new one waits until the old ones are done.
        is_settled = all(own == wanted for own, wanted in zip(axes, goal, strict=True) if own.kind == "Partial")
        if after.kind not in ("Shard", "Replicate") and before == REPLICATE and is_settled:
            yield Hop(mesh, axis, before, after)
