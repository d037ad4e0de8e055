"""Which sizes that print as -1 are provably equal at run time.

Each unknown size gets a symbol, and ops that are known to pass a size on pass its symbol on.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from pirc.dialects import corrections
from pirc.dialects.constants import constant_ints
from pirc.ir import Operation, Program, TensorType, Value

# A known size, or the value and axis at which an unknown one first appears.
Size = int | tuple[Value, int]
Shape = Sequence[Size | None]

_KEEP_SHAPE = (
    corrections.UNARY
    | corrections.UNARY_GRADIENTS
    | {f"pd_op.{name}" for name in ("softmax", "log_softmax", "layer_norm", "batch_norm", "group_norm", "tril", "triu")}
    | {f"pd_op.{name}" for name in ("share_data", "shadow_feed", "full_like", "softmax_grad", "layer_norm_grad")}
    | {f"pd_op.{name}" for name in ("scatter", "index_add", "index_put", "set_value", "set_value_with_tensor")}
)
_TWO_KEEP_SHAPE = {f"pd_op.{name}" for name in ("dropout", "fused_bias_residual_layernorm", "fused_rms_norm_quant")}
_KEEP_ROWS = {"pd_op.fc", "pd_op.fused_gemm_epilogue"}
_KEEP_BATCH = {f"pd_op.{name}" for name in ("conv2d", "depthwise_conv2d", "conv2d_transpose", "pool2d")}
_GRADIENTS_OF_TWO = {f"pd_op.{name}_grad" for name in ("add", "subtract", "multiply", "divide", "matmul", "conv2d")}


class SymbolicShapes:
    def __init__(self, program: Program) -> None:
        self._shapes: dict[Value, tuple[Size, ...]] = {}
        for op in program.walk():
            for result in op.results[:2]:
                if isinstance(result.type, TensorType) and -1 in result.type.shape and op.operands:
                    self._refine(result, self._inferred(op, result))

    def shape(self, value: Value | None) -> tuple[Size, ...] | None:
        if value is None or not isinstance(value.type, TensorType):
            return None
        known = self._shapes.get(value)
        return known or tuple(size if size >= 0 else (value, axis) for axis, size in enumerate(value.type.shape))

    def are_equal(self, first: Value, second: Value) -> bool:
        """Whether the two tensors have the same shape in every run, sizes of 1 in front aside."""
        a, b = self.shape(first), self.shape(second)
        return a is not None and b is not None and all(x == y for x, y in zip_longest(a[::-1], b[::-1], fillvalue=1))

    def _refine(self, result: Value, inferred: Shape | None) -> None:
        own = self.shape(result) or ()
        if inferred is not None and len(inferred) == len(own):
            pairs = zip(own, inferred, strict=True)
            self._shapes[result] = tuple(a if isinstance(a, int) or b is None else b for a, b in pairs)

    def _inferred(self, op: Operation, result: Value) -> Shape | None:
        name = op.name.removesuffix("_")
        if name in _GRADIENTS_OF_TWO and result.index < len(op.operands):
            return self.shape(op.operands[result.index])
        shapes = [self.shape(operand) for operand in op.operands]
        first = shapes[0]
        if first is None or (result.index > 0 and name not in _TWO_KEEP_SHAPE):
            return None
        if name in _KEEP_SHAPE or name in _TWO_KEEP_SHAPE or name in ("pd_op.reshape_grad", "pd_op.fused_dropout_add"):
            return first
        if name in _KEEP_ROWS and not op.attrs.get("trans_x"):
            return [*first[:-1], None]
        if name in _KEEP_BATCH:
            return [*first[:1], *[None] * (len(first) - 1)]
        if name == "pd_op.transpose":
            perm = op.attrs.get("perm")
            is_valid = type(perm) is tuple and set(perm) == set(range(len(first)))
            return [first[int(axis)] for axis in perm] if is_valid else None
        if name == "pd_op.embedding":
            return [*first, None]
        if name == "pd_op.reshape" and len(op.operands) > 1 and (sizes := constant_ints(op.operands[1])):
            return [first[axis] if size == 0 and axis < len(first) else None for axis, size in enumerate(sizes)]
        present = [shape for shape in shapes if shape is not None]
        if len(present) != len(shapes):
            return None
        if name in corrections.BROADCASTING:
            return _broadcast(present)
        if name == "pd_op.matmul" and len(present) == 2 and min(map(len, present)) >= 2:
            rows = first[-1 if op.attrs.get("transpose_x") else -2]
            columns = present[1][-2 if op.attrs.get("transpose_y") else -1]
            return [*_broadcast([shape[:-2] for shape in present]), rows, columns]
        return None


def _broadcast(shapes: list[tuple[Size, ...]]) -> Shape:
    columns = zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)
    # Two different symbols give nothing: either may turn out to be 1.
    sizes = [set(column) - {1} or {1} for column in columns]
    return [size.pop() if len(size) == 1 else None for size in reversed(sizes)]
