"""Where a distributed program changes a tensor's layout, and the communication that this takes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pirc.distributed.routes import is_same_layout, route
from pirc.ir import DistAttr, DistTensorType, Operation, ShapedType, Value, VectorType, tensor_type
from pirc.ir.dist_attrs import SlotDistAttr
from pirc.ops.distributed import RESHARD, layout_of, op_layouts, stated_layouts
from pirc.ops.registry import op_names
from pirc.ops.structure import WHILE, YIELD

# What Paddle puts around a collective as it lowers a reshard.
_MOVERS = op_names(
    "assign builtin.combine builtin.split concat full_like reshape scale share_data_ slice split split_with_num "
    "transpose"
)


class Reshard(NamedTuple):
    """One place where a value must change from one layout to another."""

    op: Operation
    value: Value
    tensor: ShapedType
    source: DistAttr
    target: DistAttr

    @property
    def is_implied(self) -> bool:
        """Whether the reshard follows from an op's layouts, with no `dist_op.reshard` to show it."""
        return self.op.name != RESHARD

    @property
    def collectives(self) -> list[str]:
        """The collectives that it takes: one for each mesh axis that needs one, and `send_recv` between meshes."""
        return route(self.source, self.target).collectives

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


def find_reshards(ops: Sequence[Operation]) -> Iterator[Reshard]:
    """Yield the reshards in the order of the ops, whose layouts must verify."""
    lowered = _of_lowered_reshards(ops)
    for op in (op for op in ops if op not in lowered):
        for value, type, target in stated_layouts(op.operands, operand_layouts(op)):
            if isinstance(type, ShapedType):
                source = actual_layout(type, target)
                if op.name == RESHARD or not is_same_layout(source, target):
                    yield Reshard(op, value, type, source, target)
        for value, type, source in stated_layouts(op.results, result_layouts(op)):
            if isinstance(type, DistTensorType) and not is_same_layout(source, type.layout):
                yield Reshard(op, value, type, source, type.layout)


def actual_layout(type: ShapedType, wanted: DistAttr) -> DistAttr:
    """Return the layout that a type has. A dense tensor is replicated on whichever mesh uses it."""
    return type.layout if isinstance(type, DistTensorType) else wanted.replicated(type.rank)


def operand_layouts(op: Operation) -> Sequence[SlotDistAttr]:
    """Return the layout that the op needs for each operand."""
    if op.name == RESHARD:
        return _declared(op.results)
    loop = op.parent if op.name == YIELD else op
    if loop is not None and loop.name == WHILE and loop.blocks:
        return [None, *_declared(loop.blocks[0].args)]
    if op.name == YIELD:
        return _declared(op.parent.results) if op.parent else []
    layouts = None if op.regions else op_layouts(op)
    return layouts.operands if layouts else []


def result_layouts(op: Operation) -> Sequence[SlotDistAttr]:
    """Return the layouts in which the op produces its results, whatever their types say."""
    if op.name == WHILE and op.blocks:
        return _declared(op.blocks[0].args)
    layouts = None if op.regions or op.name == RESHARD else op_layouts(op)
    return layouts.results if layouts else []


def _declared(values: Sequence[Value]) -> list[SlotDistAttr]:
    return [
        tuple(getattr(item, "layout", None) for item in value.type.items)
        if isinstance(value.type, VectorType)
        else layout_of(value)
        for value in values
    ]


def _of_lowered_reshards(ops: Sequence[Operation]) -> set[Operation]:
    """The ops that Paddle made of a reshard. They describe one mesh axis, or a layout between two steps."""
    pending = [op for op in ops if "ring_id" in op.attrs.text and "ring_id" in op.attrs]
    pending += [op for op in ops if op.name in _MOVERS and _is_along_one_axis(op)]
    found = set(pending)
    for op in pending:
        neighbours = [*(value.op for value in op.inputs), *(user for value in op.results for user in value.users)]
        movers = {each for each in neighbours if each and each.name in _MOVERS} - found
        found |= movers
        pending += movers
    return found


def _is_along_one_axis(op: Operation) -> bool:
    layouts, whole = op_layouts(op), layout_of(op.result) if op.results else None
    if layouts is None or whole is None or not 1 == len(layouts.mesh.shape) < len(whole.mesh.shape):
        return False
    return set(layouts.mesh.process_ids or ()) <= set(whole.mesh.process_ids or ())


def _describe(layout: DistAttr, names_mesh: bool) -> str:
    axes = ", ".join(re.sub(r"\w+=|\(\)", "", str(axis)) for axis in layout.axes)
    return f"[{axes}] on {list(layout.mesh.process_ids or ())}" if names_mesh else f"[{axes}]"
