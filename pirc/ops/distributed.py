"""The distributed dialect: its ops, and the layouts that types and `op_dist_attr` carry."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from pirc.ir import DistAttr, DistTensorType, OpDistAttr, Operation, Type, Value, VectorType
from pirc.ir.dist_attrs import SlotDistAttr

DIALECT = "dist_op."
SHARD_TENSOR = "dist_op.shard_tensor"
RESHARD = "dist_op.reshard"
# These only change whether a tensor is seen whole or as one process's piece.
LOCAL_VIEWS = TO_LOCAL, FROM_LOCAL = "dist_op.dtensor_to_local", "dist_op.dtensor_from_local"
LAYOUTS_KEY = "op_dist_attr"


def op_layouts(op: Operation) -> OpDistAttr | None:
    """The op's `op_dist_attr`, if it has one."""
    layouts = op.attrs.get(LAYOUTS_KEY)
    return layouts if isinstance(layouts, OpDistAttr) else None


def layout_of(value: Value | None) -> DistAttr | None:
    """Return the layout of a distributed tensor, or None for any other value."""
    return value.type.layout if value is not None and isinstance(value.type, DistTensorType) else None


def dist_tensors(types: Iterable[Type]) -> Iterator[DistTensorType]:
    """Yield the distributed tensor types among these types, and inside their vectors."""
    for type in types:
        if isinstance(type, DistTensorType):
            yield type
        elif isinstance(type, VectorType):
            yield from dist_tensors(type.items)


def ranks_of(ops: Sequence[Operation]) -> set[int]:
    """Return the ranks that run one of the ops, or hold one of their operands or results."""
    types = {value.type for op in ops for value in (*op.inputs, *op.results)}
    meshes = {tensor.layout.mesh for tensor in dist_tensors(types)}
    meshes |= {layouts.mesh for layouts in map(op_layouts, {op.attrs.text: op for op in ops}.values()) if layouts}
    return {rank for mesh in meshes for rank in mesh.process_ids or ()}


def stated_layouts(
    values: Sequence[Value | None], slots: Sequence[SlotDistAttr]
) -> Iterator[tuple[Value, Type, DistAttr]]:
    """Yield the value, the type and the stated layout of each tensor on one side of an `op_dist_attr`.

    Paddle lists no operands for some ops, and gives an absent tensor a layout on an empty mesh. Both are skipped.
    """
    for value, slot in zip(values, slots, strict=False):
        if value is None or slot is None:
            continue
        types = value.type.items if isinstance(value.type, VectorType) else (value.type,)
        layouts = (slot,) * len(types) if isinstance(slot, DistAttr) else slot
        for type, layout in zip(types, layouts, strict=False):
            if layout is not None and layout.mesh.shape:
                yield value, type, layout
