"""Ops whose result can be far larger than their operands, and its size, so that the limit holds before it is made.

Kernels that are given their result's shape ask `Context.require_room` themselves.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pirc.interp.kernels.registry import Ints, scalar
from pirc.ops.registry import all_definitions, op_names
from pirc.ops.traits import BROADCASTING

Estimate = Callable[[Sequence[Any], Any], Ints]


def _broadcast(shapes: Sequence[Ints]) -> Ints:
    return shapes[0] if shapes.count(shapes[0]) == len(shapes) else np.broadcast_shapes(*shapes)


def _elementwise(operands: Sequence[Any], attrs: Any) -> Ints:
    return _broadcast([operand.shape for operand in operands])


def _product(operands: Sequence[Any], attrs: Any) -> Ints:
    x, y = (operand.shape for operand in operands[:2])
    rows = x[-1 if attrs.get("transpose_x") else -2] if len(x) > 1 else 1
    columns = y[-2 if attrs.get("transpose_y") or attrs.get("transpose_weight") else -1] if len(y) > 1 else 1
    return *_broadcast([x[:-2], y[:-2]]), rows, columns


def _gathered(operands: Sequence[Any], attrs: Any) -> Ints:
    x, index, axis = (*operands, attrs.get("axis"))[:3]
    return index.size, x.size // max(x.shape[int(scalar(axis))], 1)


def _contracted(operands: Sequence[Any], attrs: Any) -> Ints:
    terms, _, kept = attrs["equation"].partition("->")
    sizes: dict[str, int] = {}
    for term, operand in zip(terms.split(","), operands[0], strict=True):
        head, _, tail = term.partition("...")
        for label, size in [
            *zip(head, operand.shape, strict=False),
            *zip(tail[::-1], operand.shape[::-1], strict=False),
        ]:
            sizes[label] = max(sizes.get(label, 0), size)
    return [sizes.get(label, 1) for label in kept]


GROWTH: dict[str, Estimate] = {
    **dict.fromkeys(
        {name for name in all_definitions() if name in BROADCASTING}
        | op_names("fmax fmin atan2 complex heaviside nextafter dist masked_select"),
        _elementwise,
    ),
    **dict.fromkeys(op_names("matmul bmm linear_v2"), _product),
    **dict.fromkeys(op_names("gather index_select"), _gathered),
    "pd_op.einsum": _contracted,
    "pd_op.addmm": lambda operands, attrs: _product(operands[1:], attrs),
    "pd_op.concat": lambda operands, _: [sum(part.size for part in operands[0])],
    "pd_op.stack": lambda operands, _: [sum(part.size for part in operands[0])],
    "pd_op.embedding": lambda operands, _: (operands[0].size, *operands[1].shape[1:]),
    "pd_op.gather_nd": lambda operands, _: (
        math.prod(operands[1].shape[:-1]),
        *operands[0].shape[operands[1].shape[-1] :],
    ),
}
