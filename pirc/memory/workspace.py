"""The memory that a kernel takes while it runs, beside its operands and results.

Without oneDNN, Paddle's CPU convolution unfolds one image and one group into a matrix with a column for each window.
"""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import NamedTuple

from pirc.ir import Operation, TensorType, Value
from pirc.memory.buffers import Demand
from pirc.ops.kernel import backend_of

_FORWARD = ("pd_op.conv2d", "pd_op.depthwise_conv2d", "pd_op.conv3d")
_TRANSPOSED = ("pd_op.conv2d_transpose", "pd_op.depthwise_conv2d_transpose", "pd_op.conv3d_transpose")
_UNFOLDING = [name + suffix for name in (*_FORWARD, *_TRANSPOSED) for suffix in ("", "_grad")]


class Workspace(NamedTuple):
    """The workspace of the op at which tensors and workspace together take the most memory."""

    engine: str
    op: Operation | None  # None if no workspace rises above the tensors' own peak
    byte_count: int
    peak_bytes: int  # with the tensors that are alive then


def unfolded_bytes(op: Operation, shape_of: Callable[[Value | None], tuple[int, ...] | None]) -> int:
    """Return the size of a convolution's unfolded matrix. A 1x1 filter without stride or padding needs none."""
    if len(op.operands) < 2 or op.operands[0] is None or not isinstance(type := op.operands[0].type, TensorType):
        return 0
    is_transposed = op.name.removesuffix("_grad") in _TRANSPOSED
    # A transposed convolution has a window for each element of its operand.
    # A gradient op's third operand has the shape of the forward result.
    windows = op.operands[:1] if is_transposed else op.operands[2:3] if op.name.endswith("_grad") else op.results[:1]
    weight, image = shape_of(op.operands[1]), shape_of(windows[0]) if windows else None
    if not weight or not image:
        return 0
    steps = {*weight[2:], *op.attrs.get("strides", ()), *op.attrs.get("dilations", ())}
    if not is_transposed and steps == {1} and not any(op.attrs.get("paddings", ())):
        return 0
    sizes = image[1:-1] if str(op.attrs.get("data_format")).endswith("C") else image[2:]
    return prod(weight[1:]) * prod(sizes) * type.dtype.byte_count


def workspace_of(demand: Demand, engine: str) -> Workspace:
    """Find the workspace that raises the peak most. oneDNN and GPU kernels are taken to need none."""
    highest = Workspace(engine, None, 0, demand.peak_bytes)
    for op in demand.context.program.find(*_UNFOLDING) if engine != "onednn" else ():
        if backend_of(op) in (None, "CPU"):
            size = unfolded_bytes(op, demand.sizes.shape)
            if (peak := demand.live_bytes[demand.timeline.time[op]] + size) > highest.peak_bytes:
                highest = Workspace(engine, op, size, peak)
    return highest
