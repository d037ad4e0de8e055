"""Finds what `partition` cannot lower, and says why."""

from __future__ import annotations

from math import prod

from pirc.errors import PirError
from pirc.ir import DistAttr, DistTensorType, Operation, Program, ShapedType
from pirc.ir.dist_attrs import REPLICATE
from pirc.ops.collectives import REDUCTIONS, collective_of
from pirc.ops.distributed import (
    DIALECT,
    LAYOUTS_KEY,
    LOCAL_VIEWS,
    RESHARD,
    SHARD_TENSOR,
    dist_tensors,
    op_layouts,
    stated_layouts,
)


def require_partitionable(program: Program) -> None:
    """Raise PirError if `partition` cannot lower the program."""
    sound: set[object] = set()
    for op in program.walk():
        signature = op.name, op.attrs.text, *[value and value.type for value in (*op.operands, *op.results)]
        if signature not in sound and (fault := _op_fault(op)):
            raise PirError(program.locate(op), fault[0], remedy=fault[1])
        sound.add(signature)


def _op_fault(op: Operation) -> tuple[str, str | None] | None:
    layouts = op_layouts(op)
    if op.name == SHARD_TENSOR:
        return f"{op.name} is an annotation, which partition does not take", "run mix2dist first"
    is_unary = len(op.operands) == len(op.inputs) == len(op.results) == 1 and isinstance(op.inputs[0].type, ShapedType)
    if op.name.startswith(DIALECT) and not (is_unary and op.name in (RESHARD, *LOCAL_VIEWS)):
        return f"pirc cannot lower this {op.name}", None
    if op.name == RESHARD and not isinstance(op.result.type, DistTensorType):
        return f"{op.name} must give a pd_dist.tensor", None
    if LAYOUTS_KEY in op.attrs and layouts is None:
        return f"pirc cannot read the {LAYOUTS_KEY} of {op.name}", None
    if collective := collective_of(op):
        message = (
            f"{op.name} already communicates, on ring {collective.ring_id}, whose ranks the program does not state"
        )
        return message, "a program that is resharded already needs only dist2dense"
    laid = [(value, type, type.layout) for value in op.results for type in dist_tensors([value.type])]
    stated = (
        [*stated_layouts(op.operands, layouts.operands), *stated_layouts(op.results, layouts.results)]
        if layouts
        else []
    )
    for value, type, layout in (*laid, *stated):
        if isinstance(type, ShapedType) and (fault := _layout_fault(type.shape, layout)):
            return f"{value} {fault[0]}", fault[1]
    return None


def _layout_fault(shape: tuple[int, ...], layout: DistAttr) -> tuple[str, str | None] | None:
    if layout.mesh.process_ids is None:
        return "lies on a mesh whose processes this build of Paddle does not print", None
    for placement in layout.axes:
        is_plain_cut = placement.kind == "Shard" and placement.arguments == f"dim={placement.dim}"
        if not (is_plain_cut or placement == REPLICATE or placement.reduction in REDUCTIONS):
            return f"has the placement {placement}, which pirc does not know", None
    for dim, size in enumerate(shape):
        count = prod(pieces for pieces, axis in zip(layout.mesh.shape, layout.axes, strict=True) if axis.dim == dim)
        if size > 0 and size % count:
            return f"has a size of {size} that is cut unevenly, over {count} ranks", f"pad it to a multiple of {count}"
    return None
