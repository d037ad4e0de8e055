"""Overrules the layouts under which an op would be wrong on its own piece, such as an embedding with its rows cut."""

from __future__ import annotations

from pirc.ir import DistAttr, Operation
from pirc.ir.dist_attrs import REPLICATE, SlotDistAttr
from pirc.ops.distributed import (
    LAYOUTS_KEY,
    op_layouts,
)
from pirc.rewrite.rewriter import Rewriter

# For each op, the operand and the dimension that it must see whole. An attribute may name it, and None means all.
_WHOLE_SIZES: dict[str, tuple[int, int | str | None]] = {
    "pd_op.embedding": (1, 0), "pd_op.embedding_grad": (1, 0), "pd_op.cross_entropy_with_softmax": (0, "axis"),
    "pd_op.cross_entropy_with_softmax_grad": (1, "axis"), "pd_op.shape": (0, None), "pd_op.shape64": (0, None),
    "pd_op.numel": (0, None),
}  # fmt: skip


def keep_sizes_whole(op: Operation, rewriter: Rewriter) -> None:
    """Replicate the op along each mesh axis that cuts a size which it must see whole."""
    layouts = op_layouts(op) if op.name in _WHOLE_SIZES else None
    if layouts is None:
        return
    slot, which = _WHOLE_SIZES[op.name]
    layout, dim = (*layouts.operands, None, None)[slot], op.attrs.get(which, -1) if isinstance(which, str) else which
    if not isinstance(layout, DistAttr) or not layout.dims_mapping:
        return
    dims = range(len(layout.dims_mapping)) if dim is None else [dim % len(layout.dims_mapping)]
    axes = [axis for axis, placement in enumerate(layout.axes) if placement.dim in dims]

    def widened(each: SlotDistAttr) -> SlotDistAttr:
        if not isinstance(each, DistAttr):
            return each
        return each.with_axes(REPLICATE if axis in axes else placement for axis, placement in enumerate(each.axes))

    if axes:
        operands, results = (tuple(map(widened, side)) for side in (layouts.operands, layouts.results))
        rewriter.set_attrs(op, op.attrs.updated({LAYOUTS_KEY: layouts._replace(operands=operands, results=results)}))
        rewriter.report.applied(op, "keep-whole", f"{op.name} would be wrong on a piece of {op.operands[slot]}")
