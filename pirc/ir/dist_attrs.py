"""How a distributed tensor is laid over a mesh of processes."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod
from typing import NamedTuple


def _spell_ints(numbers: tuple[int, ...]) -> str:
    return f"[{','.join(map(str, numbers))}]"


class Mesh(NamedTuple):
    """Processes arranged in a grid."""

    shape: tuple[int, ...]
    process_ids: tuple[int, ...] | None  # older builds leave them out

    def coordinate(self, rank: int, axis: int) -> int:
        """Return a rank's position along one axis of the mesh."""
        return (self.process_ids or ()).index(rank) // prod(self.shape[axis + 1 :]) % self.shape[axis]

    def line(self, rank: int, axis: int) -> tuple[int, ...]:
        """The ranks that differ from this one only along that axis, in their order."""
        ranks, stride = self.process_ids or (), prod(self.shape[axis + 1 :])
        return ranks[ranks.index(rank) - self.coordinate(rank, axis) * stride :: stride][: self.shape[axis]]


class Placement(NamedTuple):
    """What one mesh axis does with a tensor: `Replicate()`, `Shard(dim=0)` or `Partial(reduce_type=SUM)`."""

    kind: str
    arguments: str = ""

    def __str__(self) -> str:
        return f"{self.kind}({self.arguments})"

    @property
    def dim(self) -> int | None:
        """The tensor dimension that a `Shard` cuts."""
        key, _, number = self.arguments.partition(",")[0].partition("=")
        return int(number) if key == "dim" and number.isascii() and number.isdigit() and len(number) < 19 else None

    @property
    def reduction(self) -> str | None:
        """The reduction that is still pending for a `Partial`, such as `SUM`."""
        return self.arguments.removeprefix("reduce_type=") if self.kind == "Partial" else None


REPLICATE = Placement("Replicate")


class DistAttr(NamedTuple):
    """The layout of one distributed tensor."""

    mesh: Mesh
    dims_mapping: tuple[int, ...]  # the mesh axis of each tensor dimension, or -1
    partial: tuple[tuple[int, str], ...] = ()  # mesh axes with a pending reduction, such as (1, "SUM")
    placements: tuple[Placement, ...] | None = None  # older builds do not print them

    @property
    def axes(self) -> tuple[Placement, ...]:
        """What each mesh axis does. Only `placements` can say that two axes cut one dimension, so it comes first."""
        if self.placements is not None and len(self.placements) == len(self.mesh.shape):
            return self.placements
        found = {axis: Placement("Shard", f"dim={dim}") for dim, axis in enumerate(self.dims_mapping)}
        found |= {axis: Placement("Partial", f"reduce_type={reduction}") for axis, reduction in self.partial}
        return tuple(found.get(axis, REPLICATE) for axis in range(len(self.mesh.shape)))

    @property
    def is_replicated(self) -> bool:
        """Whether every process holds the whole tensor."""
        return not self.partial and all(axis == -1 for axis in self.dims_mapping)

    def replicated(self, rank: int) -> DistAttr:
        """Return the layout in which every process of this mesh holds a whole tensor of that rank."""
        placements = None if self.placements is None else (REPLICATE,) * len(self.mesh.shape)
        return DistAttr(self.mesh, (-1,) * rank, (), placements)

    def with_axes(self, placements: Iterable[Placement]) -> DistAttr:
        """Return the layout on the same mesh that has these placements."""
        axes = tuple(placements)
        first_cuts = {placement.dim: axis for axis, placement in reversed(list(enumerate(axes)))}
        mapping = tuple(first_cuts.get(dim, -1) for dim in range(len(self.dims_mapping)))
        partial = tuple((axis, each.reduction) for axis, each in enumerate(axes) if each.reduction)
        return DistAttr(self.mesh, mapping, partial, None if self.placements is None else axes)

    def local_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape on one process, rounded up where a dimension does not divide. The layout must be valid."""
        sizes = list(shape)
        for pieces, placement in zip(self.mesh.shape, self.axes, strict=True):
            if (dim := placement.dim) is not None and sizes[dim] > 0:
                sizes[dim] = -(-sizes[dim] // pieces)
        return tuple(sizes)

    def __str__(self) -> str:
        text = f"mesh_shape:{_spell_ints(self.mesh.shape)}"
        if self.mesh.process_ids is not None:
            text += f",process_ids:{_spell_ints(self.mesh.process_ids)}"
        text += f",dims_mappings:{_spell_ints(self.dims_mapping)}"
        if self.partial:
            text += ", " + ",".join(f"partial({axis},{reduction})" for axis, reduction in self.partial)
        if self.placements is not None:
            text += f", placements:[{', '.join(map(str, self.placements))}]"
        return text


# None is a dense value; a tuple has an item for each element of a vector.
SlotDistAttr = DistAttr | tuple[DistAttr | None, ...] | None


def _spell_slot(slot: SlotDistAttr) -> str:
    if slot is None:
        return "<#AttrNull>"
    return str(slot) if isinstance(slot, DistAttr) else f"[{','.join(map(_spell_slot, slot))}]"


class OpDistAttr(NamedTuple):
    """An `op_dist_attr`: the layout that an op wants of each operand and gives each result."""

    mesh: Mesh
    operands: tuple[SlotDistAttr, ...]
    results: tuple[SlotDistAttr, ...]
    chunk_id: int | None = -1

    def __str__(self) -> str:
        ids = "" if self.mesh.process_ids is None else f",process_ids:{_spell_ints(self.mesh.process_ids)}"
        parts = [f"mesh:{{shape:{_spell_ints(self.mesh.shape)}{ids}}}"]
        for side, slots in (("operand", self.operands), ("result", self.results)):
            parts += [f"{side}({index}):{{{_spell_slot(slot)}}}" for index, slot in enumerate(slots)]
        if self.chunk_id is not None:
            parts.append(f"chunk_id:{self.chunk_id}")
        return f"{{{','.join(parts)}}}"
