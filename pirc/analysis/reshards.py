"""Where a distributed program changes a tensor's layout, and the communication that this takes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from pirc.ir import DistAttr, DistTensorType, Operation, Placement, ShapedType, Type, Value, tensor_type
from pirc.ops.distributed import RESHARD, layout_of, op_layouts, stated_layouts
from pirc.ops.structure import WHILE, YIELD

# By the kinds of a mesh axis's placement before and after. From `Replicate`, each process has all that it needs.
_COLLECTIVES = {
    ("Partial", "Replicate"): "all_reduce",
    ("Partial", "Partial"): "all_reduce",
    ("Partial", "Shard"): "reduce_scatter",
    ("Shard", "Replicate"): "all_gather",
    ("Shard", "Partial"): "all_gather",
    ("Shard", "Shard"): "all_to_all",
}


class Reshard(NamedTuple):
    op: Operation
    value: Value
    tensor: ShapedType
    source: DistAttr
    target: DistAttr

    @property
    def is_implied(self) -> bool:
        """Whether it comes of an op wanting another layout than its operand has, with no `dist_op.reshard`."""
        return self.op.name != RESHARD

    @property
    def collectives(self) -> list[str]:
        """One for each mesh axis that needs one, and `send_recv` between meshes; none for a local slice."""
        if self.source.mesh == self.target.mesh:
            return _axis_collectives(self.source, self.target)
        is_congruent = self.source.mesh.shape == self.target.mesh.shape
        steps = _axis_collectives(self.source, self.target if is_congruent else self.source.replicated(0))
        holders, takers = (set(layout.mesh.process_ids or ()) for layout in (self.source, self.target))
        return steps if not is_congruent and takers and takers <= holders else [*steps, "send_recv"]

    @property
    def sent_bytes(self) -> int | None:
        """The piece that one process puts into the first collective; None where a size is unknown."""
        if not self.collectives:
            return 0
        return tensor_type(self.source.local_shape(self.tensor.shape), self.tensor.element).byte_count

    def describe(self) -> tuple[str, str]:
        """The two layouts in short: `[Shard(0), Replicate]`, with the processes where the meshes differ."""
        names_mesh = self.source.mesh != self.target.mesh
        return _describe(self.source, names_mesh), _describe(self.target, names_mesh)


def find_reshards(ops: Iterable[Operation]) -> Iterator[Reshard]:
    """In the order of the ops. Their layouts must verify."""
    for op in ops:
        for value, type, target in _wanted_layouts(op):
            if isinstance(type, ShapedType):
                # A dense tensor is whole wherever it is used.
                source = type.layout if isinstance(type, DistTensorType) else target.replicated(type.rank)
                if op.name == RESHARD or _differ(source, target):
                    yield Reshard(op, value, type, source, target)


def _wanted_layouts(op: Operation) -> Iterator[tuple[Value, Type, DistAttr]]:
    if op.name == RESHARD:
        return stated_layouts(op.operands, list(map(layout_of, op.results)))
    if op.name == YIELD and op.parent is not None:
        carried = op.operands[1:] if op.parent.name == WHILE else op.operands
        return stated_layouts(carried, list(map(layout_of, op.parent.results)))
    layouts = op_layouts(op)
    return stated_layouts(op.operands, layouts.operands if layouts else ())


@lru_cache(maxsize=4096)
def _differ(source: DistAttr, target: DistAttr) -> bool:
    return source.mesh != target.mesh or bool(_changes(source, target))


def _changes(source: DistAttr, target: DistAttr) -> list[tuple[Placement, Placement]]:
    """An axis of one process is alike under every placement."""
    axes = zip(source.mesh.shape, source.axes, target.axes, strict=True)
    return [(before, after) for size, before, after in axes if size > 1 and before != after]


def _axis_collectives(source: DistAttr, target: DistAttr) -> list[str]:
    kinds = [(before.kind, after.kind) for before, after in _changes(source, target)]
    return [_COLLECTIVES[pair] for pair in kinds if pair in _COLLECTIVES]


def _describe(layout: DistAttr, names_mesh: bool) -> str:
    axes = ", ".join(re.sub(r"\w+=|\(\)", "", str(axis)) for axis in layout.axes)
    return f"[{axes}] on {list(layout.mesh.process_ids or ())}" if names_mesh else f"[{axes}]"
